"""The rules that compare a curve with the other measurements of its reaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from statistics import median

import numpy as np

from fymdn.checks import Array
from fymdn.quantities import (
    CUMULATIVE_YIELD,
    ENERGIES_AND_CHARGES,
    FRACTIONAL_CUMULATIVE,
    FRACTIONAL_YIELD,
    INDEPENDENT_YIELD,
    MOMENTS,
    NEUTRONS,
    NUBAR,
    NUBAR_RATIO,
    PAIR_NEUTRONS,
    R_VALUE,
    YIELD,
    YIELD_RATIO,
)
from fymdn.reactions import SECOND_CHANCE_MEV
from fymdn.screening.curve import Curve
from fymdn.screening.suspects import Pool

# Sound experiments place the heavy peak within about 1.5 u of each other.
SHIFT_U = 3.0
# Copies differ by rounding. Repeated runs of one experiment differ by 1% or more.
COPY_TOLERANCE = 0.005
# Two mass spectrometers may agree that well, so a copy in another experiment must be closer.
RESOLVED_COPY_TOLERANCE = 0.001
# Kinetic energies of two experiments may agree to three digits, and copies do to five.
_SAME_DIGITS = 2e-5
COPIED_SHARE = 0.85  # of the rows, which makes a copy
# Fewer rows than this may be equal by chance.
TELLING_ROWS = 4
# What a report's data are kept as, what else it may give them as, and the words for the first.
_PER_FISSION = (YIELD, CUMULATIVE_YIELD, INDEPENDENT_YIELD)
_TWO_FORMS = (
    ((INDEPENDENT_YIELD,), (FRACTIONAL_YIELD,), "per fission"),
    ((CUMULATIVE_YIELD, INDEPENDENT_YIELD), (FRACTIONAL_CUMULATIVE,), "per fission"),
    ((FRACTIONAL_YIELD,), (FRACTIONAL_CUMULATIVE,), "as independent shares"),
    (_PER_FISSION, (YIELD_RATIO, R_VALUE), "per fission"),
    ((R_VALUE,), (YIELD_RATIO,), "as R-values"),
    ((NUBAR,), (NUBAR_RATIO,), "per fission"),
    ((NEUTRONS,), (PAIR_NEUTRONS,), "for each fragment"),
)


def _alike(curves: Iterable[Curve]) -> Iterable[list[Curve]]:
    """The curves that can be compared: of one reaction, quantity and stage."""
    groups = defaultdict(list)
    for curve in curves:
        groups[curve.reaction, curve.quantity, curve.stage].append(curve)
    return groups.values()


def check_shifts(curves: list[Curve]) -> None:
    # Only a detector has a mass scale that can be wrong.
    for group in _alike(c for c in curves if c.quantity == YIELD and not c.resolved):
        _check_shifts(group)


def _check_shifts(curves: list[Curve]) -> None:
    distances = {curve: found for curve in curves if (found := _peak_distances(curve))}
    centres = {curve: curve.centre + float(np.mean(found)) for curve, found in distances.items()}
    witnesses = [curve for curve in centres if not curve.excluded]
    for curve, own in centres.items():
        compound = curve.reaction.compound_mass
        if curve.settled or curve.energy > 20:
            continue
        # Above second chance, lost neutrons and the filling valley both lower the centroid.
        allowed = SHIFT_U + 2 * (curve.energy > SECOND_CHANCE_MEV)
        offset = np.ptp(distances[curve]) / 2
        if offset > allowed:
            curve.exclude("shift", f"its two peaks are centred {offset:.1f} u off symmetry")
            continue
        # Too few detectors have seen products for a majority to say where their peak belongs.
        if curve.products:
            continue
        others: dict[str, list[float]] = {}
        for other in witnesses:
            if abs(other.energy - curve.energy) <= 5:
                others.setdefault(other.experiment, []).append(centres[other])
        others.pop(curve.experiment, None)
        votes = [median(values) for values in others.values()]
        # From Th to Cf, shells hold the heavy peak near A = 139. That breaks ties.
        if 90 <= curve.reaction.charge <= 98 and 226 <= compound <= 254:
            votes.append(138.5 + 0.4 * max(compound - 241, 0))
        elif len(votes) < 2:
            continue
        usual = votes[0] if len(votes) == 1 else median([*votes, own])
        if abs(own - usual) > allowed + (len(votes) == 1):
            curve.exclude(
                "shift", f"the heavy peak is at {own:.1f} u, where {usual:.1f} u is usual"
            )


def _peak_distances(curve: Curve) -> list[float]:
    """How far from symmetry the top of each peak is centred. Tails and valley do not move it."""
    centres = []
    for distance, yields in curve.peaks():
        grid = np.arange(distance[0], distance[-1], 0.25)
        top = (np.interp(grid, distance, yields) - 0.4 * yields.max()).clip(0)
        centres.append(float(np.average(grid, weights=top)))
    return centres


def check_twice_given(curves: list[Curve]) -> None:
    """One report may give its data in two forms, of which one was worked out from the other."""
    reports = defaultdict(list)
    for curve in curves:
        # Other entries of an experiment may hold other runs.
        reports[curve.experiment, curve.dataset[:5], curve.reaction].append(curve)
    for report in reports.values():
        chains = [c for c in report if c.resolved and not c.cumulative]
        nuclides = [c for c in report if c.cumulative or c.quantity == CUMULATIVE_YIELD]
        for kept, other in _live_pairs(chains, nuclides):
            shared = np.flatnonzero(np.isin(other.masses, kept.masses))
            other.drop("duplicate", f"given again as chain yields in {kept.dataset}", shared)
        for first, second, how in _TWO_FORMS:
            forms = ([c for c in report if c.quantity in own] for own in (first, second))
            for kept, other in _live_pairs(*forms):
                twice = np.isin(np.nan_to_num(other.masses), np.nan_to_num(kept.masses))
                twice |= other.quantity == PAIR_NEUTRONS
                reason = f"given again {how} in {kept.dataset}"
                other.drop("duplicate", reason, np.flatnonzero(twice))


def _live_pairs(kept: list[Curve], others: list[Curve]) -> Iterable[tuple[Curve, Curve]]:
    for one, other in product(kept, others):
        if one.same_energy(other, 0.01) and not (one.excluded or other.excluded or other.settled):
            yield one, other


def check_duplicates(curves: list[Curve]) -> None:
    """Of two copies the one with more rows stays, and their experiments become one.

    Kinetic energies and charges are often borrowed, so a copy of those joins no experiments.
    """
    for group in _alike(curve for curve in curves if not curve.excluded):
        for first, second in _suspects(group):
            if first.excluded or second.excluded or not is_copy(first, second):
                continue
            kept, copy = sorted((first, second), key=lambda c: (not c.settled, -len(c.rows)))
            # A later report of single masses often repeats some and adds others.
            shared = np.isin(copy.masses, kept.masses) | (not copy.resolved)
            before = len(copy.rows)
            copy.drop("duplicate", f"a copy of {kept.dataset}", np.flatnonzero(shared))
            old, new = copy.experiment, kept.experiment
            acted = copy.excluded or len(copy.rows) < before
            if old != new and acted and copy.quantity not in ENERGIES_AND_CHARGES:
                for curve in curves:
                    if curve.experiment == old:
                        curve.rows = curve.rows.assign(experiment=new)


def _suspects(curves: list[Curve]) -> Iterator[tuple[Curve, Curve]]:
    """The pairs that `is_copy` has to look at, in order. Curves may lose rows on the way."""
    pool, kind = Pool([(curve.masses, curve.yields) for curve in curves]), curves[0]
    pre_neutron = kind.quantity == YIELD and not kind.products
    folded = Pool([curve.folded for curve in curves]) if pre_neutron else pool
    sizes, changed = [len(curve.masses) for curve in curves], np.zeros(len(curves), bool)
    for i, first in enumerate(curves[:-1]):
        flags = pool.share_values(first.yields, _SAME_DIGITS, COPIED_SHARE)
        views = [(pool, first.masses, first.yields)] * (kind.quantity not in ENERGIES_AND_CHARGES)
        if pre_neutron:
            mirrored = first.reaction.compound_mass - first.masses[::-1], first.yields[::-1]
            views += [(pool, *mirrored), (folded, *first.folded)]
        for others, masses, values in views:
            telling = _telling(values)
            flags |= others.share_shape(
                masses[telling], values[telling], COPY_TOLERANCE, COPIED_SHARE
            )
        for j in range(i + 1, len(curves)):
            if flags[j] or changed[j] or changed[i]:
                yield first, curves[j]
                changed[[i, j]] = [len(curves[k].masses) < sizes[k] for k in (i, j)]


def _telling(yields: Array) -> np.ndarray:
    """The smallest yields lose most of their digits when a table is retyped."""
    return yields > 0.01 * yields.max()


def is_copy(first: Curve, second: Curve) -> bool:
    """Whether two curves of one reaction hold the same measurement, of any quantity.

    Yields may differ by a factor and, before the neutrons, be mirrored or folded.
    """
    if (first.quantity, first.stage) != (second.quantity, second.stage):
        return False
    if not first.same_energy(second, 0.1):
        return False
    pre_neutron = first.quantity == YIELD and not first.products
    few = min(len(first.masses), len(second.masses)) < TELLING_ROWS
    if first.quantity in ENERGIES_AND_CHARGES:
        # Their rows may be mirrored, or have no mass, so the values alone must tell.
        short, long = sorted((first.yields, second.yields), key=len)
        same_run = (first.experiment, first.energy) == (second.experiment, second.energy)
        found = np.isclose(short[:, None], long, _SAME_DIGITS, 0).any(1)
        return (same_run or not few) and bool(found.mean() >= COPIED_SHARE)
    if first.quantity in (*MOMENTS, NUBAR) or (few and not pre_neutron):
        same_source = first.experiment == second.experiment or first.settled != second.settled
        return same_source and first.energy == second.energy and _contained(first, second)
    one, other = (first.masses, first.yields), (second.masses, second.yields)
    if not pre_neutron:
        strict = first.resolved and first.experiment != second.experiment
        tolerance = RESOLVED_COPY_TOLERANCE if strict else COPY_TOLERANCE
        return _contained(first, second) or _agree(one, other, tolerance)
    mirrored = first.reaction.compound_mass - second.masses, second.yields
    pairs = (one, other), (one, mirrored), (first.folded, second.folded)
    return any(_agree(*pair, COPY_TOLERANCE) for pair in pairs)


def _contained(first: Curve, second: Curve) -> bool:
    """Whether one curve has every row of the other."""
    short, long = sorted((first, second), key=lambda curve: (len(curve.masses), curve.settled))
    same = np.nan_to_num(short.masses)[:, None] == np.nan_to_num(long.masses)
    same &= np.abs(short.yields[:, None] - long.yields) <= 1e-9 * np.abs(long.yields)
    if first.quantity in MOMENTS:
        same &= np.nan_to_num(short.errors)[:, None] == np.nan_to_num(long.errors)
        same &= len(short.masses) == len(long.masses)
    elif len(short.masses) < TELLING_ROWS:
        # Errors that differ tell two measurements apart. One that a copy has dropped does not.
        same &= ~(np.abs(short.errors[:, None] - long.errors) > 0.01 * long.errors)
        if long.settled and not short.settled and short.experiment != long.experiment:
            same &= np.isnan(short.errors)[:, None] | ~np.isnan(long.errors)
    return bool(same.any(1).all())


def _agree(one: tuple[Array, Array], other: tuple[Array, Array], tolerance: float) -> bool:
    (masses, yields), (other_masses, other_yields) = one, other
    telling = _telling(yields)
    i, j = np.nonzero(np.abs(masses[telling, None] - other_masses) < 0.02)
    i, j = i[other_yields[j] > 0], j[other_yields[j] > 0]
    if not len(i):
        return False
    ratios = yields[telling][i] / other_yields[j]
    if len(i) < 8:
        # So few rows must all be there, and be the same numbers.
        return len(set(i)) == min(len(masses), len(other_masses)) and bool(
            np.allclose(ratios, 1, 1e-4)
        )
    close = np.abs(ratios / np.sort(ratios)[len(i) // 2] - 1) < tolerance
    return len(set(i[close].tolist())) >= COPIED_SHARE * len(set(i.tolist()))
