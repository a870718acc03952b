"""The ways to an evaluation: fit everything anew, or fit some reactions again on top of a prior."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from fymdn.evaluation import calibration, diagnostics, holdings
from fymdn.evaluation.belief import Belief
from fymdn.evaluation.fit import Data, Fit, Gaussian, fit
from fymdn.evaluation.model import Model
from fymdn.evaluation.own_modes import fit_line
from fymdn.evaluation.result import Evaluation
from fymdn.evaluation.scatter import Scatter
from fymdn.evaluation.systematics import OwnModes
from fymdn.evaluation.terms import EVALUATED, PRIVATE, TERMS, resized
from fymdn.physics.compound import HIGHEST_MEV, in_range
from fymdn.reactions import Reaction
from fymdn.table import of_masses

# A refit starts near its sizes. Data that disagree with a prior take longer to settle.
REFIT_PASSES, UPDATE_PASSES = 6, 10
# With no prior the first curve came from these same data, so it must not bind them.
_UNBINDING = {
    "nature: nucleus shift": 2.0,
    "nature: nucleus width": 5.0,
    "nature: nucleus valley": 1.5,
    "nature: nucleus broad": 0.3,
    "nature: nucleus smooth": 0.05,
    "nature: nucleus tails": 0.05,
    "nature: energy shift": 0.3,
    "nature: energy width": 1.5,
    "nature: energy valley": 0.4,
}


def refit(table: pd.DataFrame, seed: int, *, judged: bool = True) -> Evaluation:
    """Learn the systematics and the sizes of all terms from a screened table."""
    from fymdn.evaluation.network_fit import fit_systematics

    table = of_masses(table)
    cases = [(Reaction.parse(r), e) for r, e in table[["reaction", "energy_mev"]].to_numpy()]
    # Fm and No are beyond the evaluation's range, but they steady its trend towards Cf.
    asymmetric = [
        90 <= r.charge <= 102 and 226 <= r.compound_mass <= 256 and e <= HIGHEST_MEV
        for r, e in cases
    ]
    model = Model(fit_systematics(table[asymmetric], seed))
    inside = table[[in_range(*case) for case in cases]]
    tables = _by_reaction(inside)
    result = fit(Data.of(model, tables), REFIT_PASSES, [t.key for t in model.terms if t.learned])
    model = replace(model, terms=resized(model.terms, result.estimate.sizes))
    scatter = calibration.calibrated(result)
    beliefs = {str(r): Belief.of(*result.evaluated(r)).witnessed(model, r) for r in tables}
    experiments = diagnostics.experiments(result, scatter) if judged else _no_experiments()
    return Evaluation(
        model,
        scatter,
        Belief.of(*result.evaluated(None)),
        beliefs,
        holdings.listed(inside),
        experiments.assign(latest=False),
    )


def nothing() -> Evaluation:
    """The prior of an evaluation that has none."""
    terms = tuple(
        replace(term, learned=False) if term.level in EVALUATED else term
        for term in resized(TERMS, _UNBINDING)
    )
    unknown = Belief(np.zeros(0), np.zeros(0), np.zeros((0, 0), np.float16))
    model = Model(OwnModes({}), terms)
    return Evaluation(
        model, Scatter({}, {}), unknown, {}, holdings.listed(pd.DataFrame()), _no_experiments()
    )


def update(
    prior: Evaluation, new: pd.DataFrame, dropped: Collection[str] = (), *, judged: bool = True
) -> Evaluation:
    """Add these rows, and take these datasets out. Only their reactions change.

    All that users gave on a reaction is fitted together, on the belief from before they gave any.
    So the order in which data arrive does not matter.
    """
    gone = prior.sets["dataset"].isin(dropped)
    parts = [own for own in (_without(prior.added, dropped), new) if len(own)]
    added = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    tables = _by_reaction(added, prior)
    named = [*new.get("reaction", []), *prior.sets.loc[gone, "reaction"]]
    changed = dict.fromkeys(prior.fitted_as(Reaction.parse(name)) for name in named)
    given = _by_reaction(prior.added, prior)

    model, beliefs, before = prior.model, dict(prior.beliefs), dict(prior.before)
    fits: list[Fit] = []
    for reaction in changed:
        name = str(reaction)
        if reaction not in given and name in beliefs:
            before[name] = beliefs[name]
        beliefs.pop(name, None)
        if (kept := holdings.catalogued_without(prior, reaction, dropped)) is not None:
            before.pop(name, None)
            if len(kept):
                before[name] = _fitted(model, reaction, kept, prior.shared, REFIT_PASSES)[0]
        if reaction not in tables:
            beliefs |= {name: before.pop(name)} if name in before else {}
            continue
        if isinstance(model.systematics, OwnModes) and name not in before:
            lines = model.systematics.lines | {name: fit_line(reaction, tables[reaction])}
            model = replace(model, systematics=OwnModes(lines))
        beliefs[name], result = _fitted(
            model, reaction, tables[reaction], before.get(name, prior.shared)
        )
        fits.append(result)

    scatter, alone = prior.scatter, not model.systematics.general
    if alone and fits:
        scatter = calibration.uncalibrated(*fits)
    verdicts = [diagnostics.experiments(own, scatter, alone) for own in fits if judged]
    sets = pd.concat([prior.sets[~gone], holdings.listed(new)], ignore_index=True)
    latest = pd.concat([_no_experiments(), *verdicts], ignore_index=True)
    earlier = prior.experiments.assign(latest=False)
    earlier = earlier[_pairs(earlier).isin(_pairs(sets)) & ~_pairs(earlier).isin(_pairs(latest))]
    data = pd.concat([new[:0], *map(diagnostics.rows_with_pulls, fits)], ignore_index=True)
    return replace(
        prior,
        model=model,
        scatter=scatter,
        beliefs=beliefs,
        before=before,
        added=added,
        sets=sets,
        experiments=pd.concat([earlier, latest], ignore_index=True).infer_objects(),
        data=data,
    )


def _fitted(
    model: Model, reaction: Reaction, rows: pd.DataFrame, start: Belief, passes: int = UPDATE_PASSES
) -> tuple[Belief, Fit]:
    """With no belief to start from, the rows also say how much their experiments scatter."""
    model = start.model_for(model)
    learn = (
        []
        if len(start.mean) or model.systematics.general
        else [t.key for t in model.terms if t.learned and t.level in PRIVATE]
    )
    data = Data.of(model, {reaction: rows}, Gaussian(start.mean, start.root))
    result = fit(data, passes, learn, upwards=True)
    sizes = {key: result.estimate.sizes[key] for key in learn} or start.sizes
    return Belief.of(*result.evaluated(reaction), sizes).witnessed(model, reaction), result


def _by_reaction(
    table: pd.DataFrame, prior: Evaluation | None = None
) -> dict[Reaction, pd.DataFrame]:
    """Isomeric targets go with their ground states."""
    if table.empty:
        return {}
    parsed = {name: Reaction.parse(name) for name in table["reaction"].unique()}
    fitted_as = {
        k: prior.fitted_as(v) if prior else replace(v, isomer=False) for k, v in parsed.items()
    }
    return dict(list(table.groupby(table["reaction"].map(fitted_as))))


def _without(table: pd.DataFrame, datasets: Iterable[str]) -> pd.DataFrame:
    return table if table.empty else table[~table["dataset"].isin(datasets)]


def _pairs(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[["reaction", "experiment"]].astype(object))


def _no_experiments() -> pd.DataFrame:
    return pd.DataFrame(columns=diagnostics.EXPERIMENT_COLUMNS).astype(
        {"latest": bool, "verdict": str}
    )
