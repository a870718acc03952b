"""The cross-validation of kinetic energies and charges. The masses are not fitted again in it."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import pandas as pd

from fymdn import catalogue, quantities
from fymdn.checks import Array
from fymdn.evaluation import shipped_evaluation
from fymdn.evaluation.fit import Gaussian
from fymdn.evaluation.scission import fitting, judging
from fymdn.evaluation.scission.observations import Observed
from fymdn.reactions import Reaction
from fymdn.table import CURVE
from fymdn.validation import folds, fragment_folds, fragment_rivals, scores, studies
from fymdn.validation.cross_validation import Published
from fymdn.validation.fragment_rivals import Rival

SCORED_MASS_YIELD = 1e-2  # TKE(A) and its width are scored on the peaks
SCORED_CHARGE_YIELD = 1e-3
_SET = [*CURVE, "quantity"]


def tasks(published: Published) -> dict[str, studies.Task]:
    """A task for each fold of experiments and for each reaction, with the rivals' scores too."""
    rows, rivals = catalogue.screened_fragments().table, fragment_rivals.of(published)
    return {
        name: partial(score_fold, rows, *fold, rivals)
        for name, fold in fragment_folds.held_out(fragment_folds.scored_sets(rows)).items()
    }


def score_fold(
    rows: pd.DataFrame,
    kind: str,
    column: str,
    values: list[str],
    rivals: Mapping[tuple[str, str], Rival],
) -> pd.DataFrame:
    """Fit without the rows that have these `values` in the `column`, and score their sets."""
    training = folds.within_range(rows[~rows[column].isin(values)])
    part = fitting.refit(kind, training, _cases())[0]
    sets = fragment_folds.scored_sets(rows)
    held = rows.merge(sets[(sets["kind"] == kind) & sets[column].isin(values)])
    found = []
    for (_, name, energy, _), own in held.groupby(_SET):
        given = _cases()(Reaction.parse(name), energy)
        item, known = Observed.of(own, part.model, given), part.coefficients(given.reaction)
        line, draws = judging.simulate(item, Gaussian(known.mean, known.root), {})
        if not (scored := _scored(item, line.expected)).any():
            continue
        labels = own.iloc[0][[*_SET, "experiment"]].to_dict() | {"held_out": column}
        rank = (draws < line.residual).mean(0)[scored]
        inside = {f"inside_{n}": np.mean(np.abs(rank - 0.5) <= n / 200) for n in scores.LEVELS}
        ours = {"method": "fymdn", "variant": "default", **_errors(item, line.expected, scored)}
        found.append(labels | ours | inside | {"points": scored.sum()})
        for (method, variant), rival in rivals.items():
            if (theirs := rival(own)) is not None:
                named = {"method": method, "variant": variant}
                found.append(labels | named | _errors(item, theirs, scored))
    return pd.DataFrame(found)


def summary(found: pd.DataFrame) -> pd.DataFrame:
    """fymdn's mean error, and its share of points inside each interval, over the experiments.

    `pooled_95` is the share of all points, whichever experiment has them.
    """
    ours = found[found["method"] == "fymdn"]
    columns = ["error", *(f"inside_{level}" for level in scores.LEVELS)]
    each = ours.groupby(["held_out", "quantity", "experiment"])[columns].mean()
    by_quantity = each.groupby(["held_out", "quantity"])
    counts = ours.assign(inside=ours["inside_95"] * ours["points"])
    counts = counts.groupby(["held_out", "quantity"])[["inside", "points"]].sum()
    pooled = counts["inside"] / counts["points"]
    return by_quantity.mean().assign(pooled_95=pooled, experiments=by_quantity.size())


@cache
def _cases() -> fitting.Cases:
    return fitting.cases_of(shipped_evaluation())


def _scored(item: Observed, expected: Array) -> np.ndarray:
    """Chosen by the model's yields, since choosing by the measured ones would bias coverage."""
    setup = item.setup
    if setup.quantity in (quantities.TKE, quantities.TKE_WIDTH):
        yields = np.interp(setup.masses, setup.truth.truth.masses, setup.truth.yields.sum(0))
        return yields > SCORED_MASS_YIELD
    return expected > SCORED_CHARGE_YIELD


def _errors(item: Observed, expected: Array, scored: np.ndarray) -> dict[str, float]:
    """Nothing is fitted to the set, except that a relative one takes the forecast's total."""
    values, expected = item.values[scored], expected[scored]
    if item.relative:
        values = values * expected.sum() / values.sum()
    return {"error": np.abs(values - expected).mean(), "bias": (values - expected).mean()}
