"""Sets that are not independent, though they are not copies; and how two versions differ."""

import re
from collections.abc import Iterator, Sequence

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
        experiments = {curve: curve.experiment for curve in alike}
        for first, second, reason in _dependent(alike, unknown) if unknown else ():
            kept, other = (first, second) if second in unknown else (second, first)
            old, new = experiments[other], experiments[kept]
            if old != new and other.finds("dependent", reason.format(kept.dataset), JOINED):
                experiments |= {c: new for c in curves if experiments.get(c, c.experiment) == old}
        for curve in (curve for curve in experiments if curve.experiment != experiments[curve]):
            curve.rows = curve.rows.assign(experiment=experiments[curve])


def _dependent(curves: list[Curve], unknown: set[Curve]) -> Iterator[tuple[Curve, Curve, str]]:
    for i, first in enumerate(curves):
        others = [c for c in curves[i + 1 :] if first in unknown or c in unknown]
        others = [other for other in others if first.same_energy(other, 0.1)]
        chances = chance_of_agreement(first.folded, [other.folded for other in others])
        for second, chance in zip(others, chances, strict=True):
            if _are_halves(first, second) or _are_halves(second, first):
                yield first, second, "it is the other half of {}"
            elif chance < _CHANCE:
                yield (
                    first,
                    second,
                    "it agrees with {} more closely than independent experiments do",
                )


def _are_halves(light: Curve, heavy: Curve) -> bool:
    end, start = light.masses[-1], heavy.masses[0]
    return bool(end <= start <= end + 2 and abs(start - light.reaction.compound_mass / 2) <= 4)


def chance_of_agreement(one: tuple[Array, Array], others: Sequence[tuple[Array, Array]]) -> Array:
    """How often independent experiments differ as little in position, width and skew."""
    masses, yields = (values[one[1] > _TOP * one[1].max()] for values in one)
    theirs = np.array([np.interp(masses, *other, left=0, right=0) for other in others])
    theirs, chances = theirs.reshape(len(others), len(masses)), np.ones(len(others))
    enough = (theirs > 0).sum(1) >= _LEAST_MASSES
    theirs = theirs[enough]
    weights, logs = yields * (theirs > 0), np.log(np.where(theirs > 0, theirs / yields, 1))
    shares = weights / weights.sum(1, keepdims=True)
    offsets = masses - (shares @ masses)[:, None]
    width = np.sqrt((shares * offsets**2).sum(1, keepdims=True))
    # For a peak that is nearly Gaussian these are a scale, a shift, a blur and a skew.
    z = offsets / width
    shapes = np.stack([z**0, z / width, z * z / (2 * width**2), z * (z * z - 3) / 6**0.5], 1)
    weighted = shapes * weights[:, None]
    inverse = np.linalg.inv(weighted @ shapes.mT)
    fitted = inverse @ weighted @ logs[..., None]
    residuals = logs - (fitted * shapes).sum(1)
    noise = (weights * residuals**2).sum(1) / ((theirs > 0).sum(1) - shapes.shape[1])
    variances = fitted[..., 0] ** 2 + noise[:, None] * inverse.diagonal(0, 1, 2)
    squares = (variances[:, 1:] / _USUAL_DIFFERENCES**2).sum(1)
    chances[enough] = gammainc(len(_USUAL_DIFFERENCES) / 2, squares / 2)
    return chances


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
