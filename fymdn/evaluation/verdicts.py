"""Judging an experiment by how probable its data were, with itself left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.fit import Gaussian
from fymdn.evaluation.observations import Observed
from fymdn.evaluation.scatter import Scatter
from fymdn.evaluation.shapes import DETECTABLE, Basis
from fymdn.physics.zones import zones
from fymdn.quantities import YIELD

DRAWS = 1000
# Below the first probability an experiment is discrepant, and below the second it gets a remark.
DISCREPANT, NOTABLE = 0.04, 0.12
_NAMED = 2.5  # a departure of this many standard deviations is named
_MOST_SETS, _MOST_REMARKS, _FEWEST_FOR_SHAPE = 12, 3, 8
_AGREES = "Agrees within the usual scatter of experiments."


class Verdict(NamedTuple):
    probability: float  # that a sound experiment would depart as far, somewhere
    words: str


def judge(sets: Sequence[Observed], without: Gaussian, scatter: Scatter) -> Verdict:
    """Compare the sets' worst departure with that of simulated experiments at the same masses."""
    rng = np.random.default_rng(0)
    root = (
        np.linalg.qr(without.root.T, mode="r") if without.root.shape[1] > DRAWS else without.root.T
    )
    evaluated = without.mean + rng.standard_normal((DRAWS, len(root))) @ root
    scores, remarks = [], []
    for item in sets[:: -(-len(sets) // _MOST_SETS)]:
        # One seed for all, as an experiment's sets share most of their terms.
        draws = scatter.simulate(
            item.setup, evaluated, item.errors, np.random.default_rng(1), floor=True
        )
        values = np.vstack([item.values, draws])
        if item.relative:
            values *= item.values.sum() / values.sum(1, keepdims=True)
        for words, statistic in _statistics(item, values):
            low, middle, high = np.quantile(statistic[1:], [0.1587, 0.5, 0.8413])
            away = statistic - middle
            scores.append(np.abs(away) / (np.where(away > 0, high - middle, middle - low) + 1e-12))
            energy = f" at {item.setup.truth.energy_mev:.3g} MeV" * (
                len(sets) > 1 and item.setup.truth.energy_mev > 0
            )
            remarks.append((scores[-1][0], words, _say(words, away[0]) + energy))
    # Ranks put statistics with light and heavy tails on one footing. The size breaks ties.
    sizes = np.array(scores)
    worst = (sizes.argsort(1).argsort(1) + sizes / (1 + sizes)).max(0)
    probability = float(np.mean(worst >= worst[0]))
    if probability >= NOTABLE:
        return Verdict(probability, _AGREES)
    named: dict[str, str] = {}
    for score, words, remark in sorted(remarks, reverse=True):
        if score >= min(_NAMED, sizes[:, 0].max()):
            named.setdefault(words, remark)
    said = "; ".join(list(named.values())[:_MOST_REMARKS])
    return Verdict(
        probability, f"Discrepant: {said}." if probability < DISCREPANT else f"Usable, but {said}."
    )


def _statistics(item: Observed, values: Array) -> list[tuple[str, Array]]:
    """What is compared, for (experiments, masses) values: a log ratio for yields, else a mean."""
    setup = item.setup
    if setup.quantity != YIELD:
        return [(f"value of {setup.quantity.replace('_', ' ')}", values.mean(1))]
    # A detector's point may come out at zero or below.
    logs, reference = np.log(values.clip(0) + item.knee / 10), setup.reference
    found = []
    for name, inside in zones(
        setup.masses, reference.centre, reference.yields, reference.masses
    ).items():
        if inside.any():
            found.append((name, logs[:, inside].mean(1)))
    if setup.blurs and len(setup.masses) >= _FEWEST_FOR_SHAPE:
        weight = np.interp(setup.masses, reference.masses, reference.yields)
        for kind in ("shift", "translation"):
            shape = np.interp(
                setup.masses, reference.masses, Basis(kind, floor=DETECTABLE)(reference)[:, 0]
            )
            found.append((kind, values @ shape / (weight @ shape**2)))
    return found


def _say(what: str, away: float) -> str:
    if what == "shift":
        return f"its peaks lie {abs(away):.1f} u too far {'out' if away > 0 else 'in'}"
    if what == "translation":
        return f"its mass scale is off by {away:+.1f} u"
    side = "high" if away > 0 else "low"
    if what.startswith("value"):
        return f"its {what} is {abs(away):.2g} too {side}"
    factor = np.exp(abs(away))
    amount = (
        f"{factor:.2g} times"
        if 2 <= factor < 99
        else f"{abs(np.expm1(away)):.0%}"
        if factor < 2
        else "far"
    )
    return f"its yields in the {what} are {amount} too {side}"
