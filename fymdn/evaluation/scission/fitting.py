"""Fitting kinetic energies and charges on top of an evaluation, whose masses stay as they are."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd

from fymdn.evaluation import diagnostics, holdings
from fymdn.evaluation.belief import Belief
from fymdn.evaluation.fit import Data, Fit, Gaussian, fit
from fymdn.evaluation.observations import SET
from fymdn.evaluation.result import Evaluation
from fymdn.evaluation.scission import judging, witness
from fymdn.evaluation.scission.given import Given
from fymdn.evaluation.scission.model import Part, PartModel
from fymdn.evaluation.scission.observations import Observed
from fymdn.evaluation.scission.terms import (
    CHARGE,
    KINETIC_ENERGY,
    METHODS,
    NOISES,
    POINT_TAILS,
    TERMS,
    Laws,
)
from fymdn.evaluation.terms import resized
from fymdn.evaluation.truth import Truth
from fymdn.physics.compound import in_range
from fymdn.quantities import CHARGES, KINETIC, MEAN_TKE
from fymdn.reactions import Reaction
from fymdn.table import of_fragments, of_masses

QUANTITIES = {KINETIC_ENERGY: KINETIC, CHARGE: CHARGES}
# The problems are nearly linear, so the passes go to the sizes and the tails.
REFIT_PASSES, UPDATE_PASSES = 5, 8
_ENERGY_STEP_MEV = 0.1  # TKE moves by 0.04 MeV at most over it
_BANDS_PER_ROOT_MEV = 2.5  # the catalogue's mean TKEs are averaged in bands, finer at low energy

Cases = Callable[[Reaction, float], Given]


class _Data(Data):
    noises, point_tails = NOISES, POINT_TAILS

    def about(self, x: Any) -> Data:
        """The experiments' terms are shaped on Y(A), which this fit does not move."""
        return self


def cases_of(evaluation: Evaluation) -> Cases:
    """What the masses give at each reaction and energy, worked out once."""

    @cache
    def given(reaction: Reaction, steps: int) -> Given:
        own = evaluation.coefficients(reaction)
        return Given(Truth.of(own.model, reaction, steps * _ENERGY_STEP_MEV), own.mean)

    return lambda reaction, energy: given(
        evaluation.fitted_as(reaction), round(energy / _ENERGY_STEP_MEV)
    )


def attach(evaluation: Evaluation, table: pd.DataFrame | None = None) -> Evaluation:
    """The evaluation with its kinetic energies and charges fitted anew.

    `table` holds screened rows, and is by default the catalogue's. Without both kinds of data
    the result has neither part.
    """
    if table is None:
        from fymdn import catalogue

        table = catalogue.screened_fragments().table
    cases, base = cases_of(evaluation), replace(without_fragments(evaluation), scission={})
    table = of_fragments(table)
    inside = [in_range(Reaction.parse(r), e) for r, e in table[["reaction", "energy_mev"]].values]
    table = table[np.array(inside, bool)]
    if not all(table["quantity"].isin(own).any() for own in QUANTITIES.values()):
        return base
    parts, fits = zip(*(refit(method, table, cases) for method in METHODS), strict=True)
    verdicts = pd.concat(map(judging.experiments, fits)).assign(latest=False)
    return replace(
        base,
        scission=dict(zip(METHODS, parts, strict=True)),
        sets=pd.concat([base.sets, holdings.listed(table)], ignore_index=True),
        experiments=_joined(base.experiments, verdicts),
    )


def refit(method: str, table: pd.DataFrame, cases: Cases) -> tuple[Part, Fit]:
    """One part, with the sizes of its terms, from the rows of its quantities."""
    model = PartModel.of(method, TERMS[method], Laws())
    data = _data(model, _banded(table[table["quantity"].isin(QUANTITIES[method])]), cases)
    result = fit(data, REFIT_PASSES, [term.key for term in model.terms if term.learned])
    model = replace(model, terms=resized(model.terms, result.estimate.sizes))
    reactions = dict.fromkeys(reaction for reaction, _ in data.experiments)
    beliefs = {str(reaction): Belief.of(*result.evaluated(reaction)) for reaction in reactions}
    return Part(model, witness.of(model), Belief.of(*result.evaluated(None)), beliefs), result


def update(
    masses: Evaluation, prior: Evaluation, new: pd.DataFrame, dropped: Collection[str]
) -> Evaluation:
    """Add these rows to the prior's parts, and take these datasets out, given the new `masses`.

    As for the masses, all that users gave on a reaction is fitted together, on the belief from
    before they gave any.
    """
    if not prior.scission:
        return masses
    cases, sets, earlier = cases_of(masses), of_fragments(prior.sets), of_fragments(prior.added)
    gone = sets["dataset"].isin(dropped)
    kept = earlier[~earlier["dataset"].isin(dropped)] if len(earlier) else earlier
    added = pd.concat([kept, new], ignore_index=True)

    def on(table: pd.DataFrame, method: str, reaction: Reaction | None = None) -> pd.DataFrame:
        rows = table[table["quantity"].isin(QUANTITIES[method])] if len(table) else table
        if reaction is None or rows.empty:
            return rows
        return rows[[masses.fitted_as(Reaction.parse(r)) == reaction for r in rows["reaction"]]]

    parts, fits = dict(prior.scission), []
    for method, part in prior.scission.items():
        beliefs, before = dict(part.beliefs), dict(part.before)
        named = [*on(new, method).get("reaction", []), *on(sets[gone], method)["reaction"]]
        for reaction in dict.fromkeys(masses.fitted_as(Reaction.parse(name)) for name in named):
            witness.check(part)
            name, given = str(reaction), on(earlier, method, reaction)
            start = before.pop(name, None) if len(given) else beliefs.get(name)
            held = on(sets, method, reaction)
            held = held[~held["dataset"].isin(given.get("dataset", []))]
            if held["dataset"].isin(dropped).any():
                rest = _catalogued(held[~held["dataset"].isin(dropped)], reaction)
                start = _fitted(part.model, rest, cases, part.shared)[0] if len(rest) else None
            beliefs.pop(name, None)
            if len(rows := on(added, method, reaction)):
                beliefs[name], result = _fitted(part.model, rows, cases, start or part.shared)
                fits.append(result)
            if start:
                (before if len(rows) else beliefs)[name] = start
        parts[method] = replace(part, beliefs=beliefs, before=before)

    sets = pd.concat([sets[~gone], holdings.listed(new)], ignore_index=True)
    verdicts = prior.experiments[prior.experiments["measures"].isin(METHODS)].assign(latest=False)
    verdicts = pd.concat([verdicts, *map(judging.experiments, fits)], ignore_index=True)
    key = ["reaction", "experiment", "measures"]
    listed = sets.assign(measures=measures(sets))[key].drop_duplicates()
    return replace(
        masses,
        scission=parts,
        sets=pd.concat([masses.sets, sets], ignore_index=True),
        added=pd.concat([masses.added, added], ignore_index=True),
        experiments=_joined(
            masses.experiments, verdicts.drop_duplicates(key, keep="last").merge(listed)
        ),
        data=pd.concat([masses.data, *map(diagnostics.rows_with_pulls, fits)], ignore_index=True),
    )


def without_fragments(evaluation: Evaluation) -> Evaluation:
    """With the tables that the fit of the masses left."""
    experiments = evaluation.experiments
    if "measures" in experiments:
        experiments = experiments[~experiments["measures"].isin(METHODS)]
    return replace(
        evaluation,
        **{name: of_masses(getattr(evaluation, name)) for name in ("sets", "added", "data")},
        experiments=experiments.drop(columns=judging.COLUMNS, errors="ignore"),
    )


def measures(rows: pd.DataFrame) -> np.ndarray:
    """What each row's experiment is listed as measuring."""
    kinds = [rows["quantity"].isin(own) for own in QUANTITIES.values()]
    return np.select(kinds, list(QUANTITIES), "masses")


def _joined(of_the_masses: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    parts = [of_the_masses.assign(measures="masses"), others]
    return pd.concat(parts, ignore_index=True).infer_objects()


def _catalogued(sets: pd.DataFrame, reaction: Reaction) -> pd.DataFrame:
    from fymdn import catalogue

    task = f"to take a set out, {reaction} must be fitted again from the catalogue"
    try:
        table = catalogue.screened_fragments().table
    except catalogue.EntriesUnavailable as error:
        raise catalogue.EntriesUnavailable(f"{task}, but {error}") from None
    if missing := set(sets["dataset"]) - set(table["dataset"]):
        raise ValueError(f"{task}, which lacks its set {min(missing)}; evaluate your data anew")
    return _banded(table.merge(sets[holdings.SET]))


def _fitted(
    model: PartModel, rows: pd.DataFrame, cases: Cases, start: Belief
) -> tuple[Belief, Fit]:
    data = _data(model, rows, cases, Gaussian(start.mean, start.root))
    result = fit(data, UPDATE_PASSES)
    return Belief.of(*result.evaluated(data.sets[0].setup.truth.reaction)), result


def _data(
    model: PartModel, table: pd.DataFrame, cases: Cases, known: Gaussian | None = None
) -> Data:
    sets = [
        Observed.of(rows, model, cases(Reaction.parse(name), energy))
        for (name, _, energy, *_), rows in table.groupby(["reaction", *SET], sort=False)
    ]
    # They have all that the fit asks of a set of masses.
    return _Data.of_sets(model, cast(Any, sets), known)


def _banded(table: pd.DataFrame) -> pd.DataFrame:
    means = table[table["quantity"] == MEAN_TKE]
    bands = means.groupby(
        ["dataset", "reaction", np.floor(_BANDS_PER_ROOT_MEV * means["energy_mev"] ** 0.5)]
    )
    averages = bands[["energy_mev", "yield", "uncertainty"]].transform("mean")
    averages["uncertainty"] /= np.sqrt(bands["yield"].transform("size"))
    return pd.concat([table.drop(means.index), means.assign(**averages).loc[bands.head(1).index]])
