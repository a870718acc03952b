"""Sets that are not independent, though they are not copies; and how two versions differ."""

import re
from itertools import combinations

import numpy as np
from scipy.special import gammainc

from fymdn.checks import Array
from fymdn.physics.zones import zones
from fymdn.quantities import YIELD
from fymdn.screening.curve import Curve
from fymdn.screening.findings import JOINED

# How far independent detector experiments differ, rounded down from the shipped evaluation's
# sizes: in the position of the peaks (u), their variance (u²), and their shape (log Y).
_USUAL_DIFFERENCES = np.array([0.4, 2.8, 0.03])
# Two sets are joined if independent ones would agree as well this rarely.
_CHANCE = 0.025
_LEAST_MASSES, _TOP = 12, 0.05  # of the peak, where the curves are compared
# Versions differ if a zone does by this factor, and by more than yields are usually rounded to.
_REVISED, _ROUNDING = 1.1, 5e-5


def check_dependence(curves: list[Curve]) -> None:
    """Join the experiments of a user's curves that cannot have been made independently."""
    cases: dict[object, list[Curve]] = {}
    for curve in curves:
        if curve.quantity == YIELD and not (curve.products or curve.excluded):
            cases.setdefault(curve.reaction, []).append(curve)
    for alike in cases.values():
        # An EXFOR entry's text says who measured it.
        unknown = {
            curve for curve in alike if not curve.settled and not re.match(r"\d{8}", curve.dataset)
        }
        for first, second in combinations(alike if unknown else [], 2):
            if first.experiment == second.experiment or not unknown & {first, second}:
                continue
            if not first.same_energy(second, 0.1) or not (reason := _dependence(first, second)):
                continue
            kept, other = (first, second) if second in unknown else (second, first)
            if other.finds("dependent", reason.format(kept.dataset), JOINED):
                old = other.experiment
                for curve in curves:
                    if curve.experiment == old:
                        curve.rows = curve.rows.assign(experiment=kept.experiment)


def _dependence(first: Curve, second: Curve) -> str:
    light, heavy = sorted((first, second), key=lambda curve: curve.masses[0])
    middle = first.reaction.compound_mass / 2
    if (
        light.masses[-1] <= heavy.masses[0] <= light.masses[-1] + 2
        and abs(heavy.masses[0] - middle) <= 4
    ):
        return "it is the other half of {}"
    if chance_of_agreement(first.folded, second.folded) < _CHANCE:
        return "it agrees with {} more closely than independent experiments do"
    return ""


def chance_of_agreement(one: tuple[Array, Array], other: tuple[Array, Array]) -> float:
    """The probability that independent experiments differ as little in position, width and skew."""
    masses, yields = one
    theirs = np.interp(masses, *other, left=0, right=0)
    keep = (yields > _TOP * yields.max()) & (theirs > 0)
    if keep.sum() < _LEAST_MASSES:
        return 1.0
    masses, yields, logs = masses[keep], yields[keep], np.log(theirs[keep] / yields[keep])
    mean = np.average(masses, weights=yields)
    width = np.average((masses - mean) ** 2, weights=yields) ** 0.5
    # For a peak that is nearly Gaussian these are a scale, a shift, a blur and a skew.
    z, weight = (masses - mean) / width, np.sqrt(yields)
    shapes = np.column_stack([z**0, z / width, z**2 / (2 * width**2), (z**3 - 3 * z) / 6**0.5])
    design = shapes * weight[:, None]
    inverse = np.linalg.pinv(design)
    fitted = inverse @ (logs * weight)
    noise = ((logs * weight - design @ fitted) ** 2).sum() / (len(logs) - len(fitted))
    squares = ((fitted**2 + noise * (inverse**2).sum(1))[1:] / _USUAL_DIFFERENCES**2).sum()
    return float(gammainc(len(_USUAL_DIFFERENCES) / 2, squares / 2))


def difference(old: Curve, new: Curve) -> str:
    """Where two versions of a set of yields differ, once their peaks are matched. "" if nowhere."""
    if old.quantity != YIELD:
        return ""
    i, j = np.nonzero(np.abs(old.masses[:, None] - new.masses) < 0.02)
    if len(i) < 2 or (was := old.yields[i]).max() <= 0:
        return ""
    top = was >= was.max() / 2
    now = new.yields[j] * was[top].sum() / new.yields[j][top].sum()
    found = []
    for name, inside in zones(old.masses[i], old.centre, new.yields, new.masses).items():
        before, after = was[inside].sum(), now[inside].sum()
        visible = abs(after - before) > _ROUNDING * inside.sum() * (not old.resolved)
        if visible and min(before, after) > 0 and max(after / before, before / after) > _REVISED:
            found.append(
                f"its yields in the {name} are {after / before:.2g} times the earlier ones"
            )
    return "; ".join(found)
