"""Judging an experiment by how probable its data were, with itself left out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.experiments import noise
from fymdn.evaluation.experiments.observations import Observed
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.experiments.terms import SHIFT, TRANSLATION
from fymdn.physics.zones import zones
from fymdn.quantities import YIELD

AGREES, USABLE, DISCREPANT, UNJUDGED = "agrees", "usable", "discrepant", "unjudged"
CONFLICTING = "conflicting"  # discrepant, but with a complete budget, which keeps its weight
_DRAWS = 1000
# Below the first probability an experiment is discrepant, and below the second it gets a remark.
_RARE, _NOTABLE = 0.04, 0.12
_NAMED = 2.5  # a departure of this many standard deviations is named
_MOST_SETS, _MOST_REMARKS, _FEWEST_FOR_SHAPE = 12, 3, 8
_POPULATED = 0.05  # of the peak. Rows further out would drown the others in their noise.


class Verdict(NamedTuple):
    probability: float  # that a sound experiment would depart as far, somewhere
    standing: str
    words: str


ALONE = Verdict(np.nan, UNJUDGED, "Nothing to compare it with.")


class _Statistic(NamedTuple):
    """`away` is from the median of the simulated experiments. The real one comes first."""

    name: str
    away: Array
    remark: str


def drawn(root: Array, seed: int) -> Array:
    """As many departures with this root of their covariance as a verdict takes."""
    return np.random.default_rng([0, seed]).standard_normal((_DRAWS, root.shape[1])) @ root.T


def judge(sets: Sequence[Observed], evaluated: Array, scatter: Scatter) -> Verdict:
    """Compare the sets' worst departure with that of simulated experiments at the same rows.

    `evaluated` are drawn from the posterior without them.
    """
    scores, remarks = [], []
    for item in sets[:: -(-len(sets) // _MOST_SETS)]:
        # One seed for all, as an experiment's sets share most of their terms.
        rng, energy = np.random.default_rng(1), item.setup.fission.energy_mev
        draws = scatter.simulate(
            item.setup, evaluated, item.errors, rng, floor=True, laxity=item.laxity
        )
        values = np.vstack([item.values, draws])
        if item.relative:
            values *= item.values.sum() / values.sum(1, keepdims=True)
        compared = _of_yields if item.setup.quantity == YIELD else _level_and_shape
        for name, away, remark in compared(item, values):
            low, high = np.quantile(away[1:], [0.1587, 0.8413])
            scores.append(np.abs(away) / (np.where(away > 0, high, -low) + 1e-12))
            where = f" at {energy:.3g} MeV" * (len(sets) > 1 and energy > 0)
            remarks.append((scores[-1][0], name, remark + where))
    # Ranks put statistics with light and heavy tails on one footing. The size breaks ties.
    sizes = np.array(scores)
    worst = (sizes.argsort(1).argsort(1) + sizes / (1 + sizes)).max(0)
    probability = float(np.mean(worst >= worst[0]))
    if probability >= _NOTABLE:
        return Verdict(probability, AGREES, "Agrees within the usual scatter of experiments.")
    named: dict[str, str] = {}
    for score, name, remark in sorted(remarks, reverse=True):
        if score >= min(_NAMED, sizes[:, 0].max()):
            named.setdefault(name, remark)
    said = "; ".join(list(named.values())[:_MOST_REMARKS])
    if probability < _RARE and any(item.complete for item in sets):
        words = f"Conflicting: {said}. Its errors are declared complete, so it keeps its weight."
        return Verdict(probability, CONFLICTING, words)
    if probability < _RARE:
        return Verdict(probability, DISCREPANT, f"Discrepant: {said}.")
    return Verdict(probability, USABLE, f"Usable, but {said}.")


def _level_and_shape(item: Observed, values: Array) -> Iterator[_Statistic]:
    kind, usual = item.setup.kind, np.median(values[1:], axis=0)
    events = noise.population(item.setup, usual)
    departures = (item.scale(values) - item.scale(usual))[
        :, events >= min(_POPULATED, events.max())
    ]

    def amount(away: float) -> str:
        return f"{abs(away):.2g} {kind.unit}" if item.scale.knee is None else _amount(away)

    level, shape = _centred(departures.mean(1)), departures.std(1)
    remark = f"its {kind.label} is {amount(level[0])} too {_side(level[0])}"
    yield _Statistic(kind.label, level, remark)
    if kind.axes and departures.shape[1] > 1:
        # A shape cannot be too good.
        remark = f"the shape of its {kind.label} is {amount(shape[0])} off"
        yield _Statistic(f"shape of {kind.label}", _centred(shape).clip(0), remark)


def _of_yields(item: Observed, values: Array) -> Iterator[_Statistic]:
    setup, reference = item.setup, item.setup.reference
    # A detector's point may come out at zero or below.
    logs = np.log(values.clip(0) + np.array(item.scale.knee) / 10)
    for name, inside in zones(
        setup.masses, reference.centre, reference.yields, reference.masses
    ).items():
        if inside.any():
            away = _centred(logs[:, inside].mean(1))
            remark = f"its yields in the {name} are {_amount(away[0])} too {_side(away[0])}"
            yield _Statistic(name, away, remark)
    if setup.blurs and len(setup.masses) >= _FEWEST_FOR_SHAPE:
        at = setup.at()
        shapes = at @ np.hstack([SHIFT(reference), TRANSLATION(reference)])
        shift, translation = map(
            _centred, (values @ shapes / (at @ reference.yields @ shapes**2)).T
        )
        side = "out" if shift[0] > 0 else "in"
        yield _Statistic("shift", shift, f"its peaks lie {abs(shift[0]):.1f} u too far {side}")
        yield _Statistic("scale", translation, f"its mass scale is off by {translation[0]:+.1f} u")


def _centred(statistic: Array) -> Array:
    return statistic - np.median(statistic[1:])


def _side(away: float) -> str:
    return "high" if away > 0 else "low"


def _amount(log_ratio: float) -> str:
    factor = np.exp(abs(log_ratio))
    if factor < 2:
        return f"{abs(np.expm1(log_ratio)):.0%}"
    return f"{factor:.2g} times" if factor < 99 else "far"
