"""The rules that turn reported product yields into one chain yield a mass."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fymdn.nuclides import has_isomers
from fymdn.physics import charge
from fymdn.physics.compound import in_range
from fymdn.quantities import DETECTOR
from fymdn.screening.curve import Curve
from fymdn.screening.single import HIGHEST_YIELD, integral

# With a charge width of 0.6, a nuclide this far beyond Zp holds 99% of its chain.
BEYOND_ZP = 1.0
# Anything lighter comes from ternary fission.
_LIGHTEST_PRODUCT = 60
# Every actinide yields from 1% to 10% at these masses.
_HEAVY_PEAK = (132, 147)


def check_masses(curve: Curve) -> None:
    """What resolves single masses reports whole numbers."""
    if not curve.resolved:
        return
    broken = curve.masses % 1 != 0
    broken |= (curve.rows["mass_max"] > curve.rows["mass_min"]).to_numpy()
    if broken.mean() <= 0.5 or len(broken) < 8:
        curve.drop("blurred", "sums of several masses, or no whole mass", np.flatnonzero(broken))
    elif curve.finds("blurred", "its masses are not whole numbers", "read as a detector's"):
        curve.rows = curve.rows.assign(instrument=DETECTOR)


def check_ternary(curve: Curve) -> None:
    reason = "particles of ternary fission"
    curve.drop("impossible", reason, np.flatnonzero(curve.masses < _LIGHTEST_PRODUCT))


def check_fractional(curve: Curve) -> None:
    if "FRC" in curve.codes("modifiers"):
        curve.exclude("fractional", "coded FRC: shares of a chain, not yields per fission")


def check_nuclides(curve: Curve) -> None:
    """A cumulative yield stands for its mass only if the whole chain passes through it."""
    if not curve.cumulative:
        return
    if "isomer" not in curve.rows:
        curve.rows = curve.rows.assign(isomer=np.nan)
    summed = _add_states(curve)
    summed |= _complete_ground_states(curve, summed)
    charges, isomers = (curve.rows[column].to_numpy(float) for column in ("charge", "isomer"))
    # Libraries number the one state of a nuclide that has no other.
    isomers = np.where((isomers == 0) & ~has_isomers(curve.rows), np.nan, isomers)
    beyond = charges - charge.most_probable_charge(curve.reaction, curve.energy, curve.masses)
    faults: dict[str, list[int]] = defaultdict(list)
    for row in np.flatnonzero(np.isfinite(charges)).tolist():
        nuclide = int(charges[row]), int(curve.masses[row])
        if nuclide[1] < _LIGHTEST_PRODUCT:
            faults["a particle of ternary fission"].append(row)
        elif beyond[row] <= BEYOND_ZP:
            faults["not over a charge beyond Zp"].append(row)
        elif beyond[row] > 10 or charge.is_shielded(*nuclide):
            faults["shielded by a stable or long-lived nuclide"].append(row)
        elif not (nuclide in summed and np.isnan(isomers[row])) and not charge.holds_chain(
            *nuclide, isomers[row]
        ):
            faults["a state that gets only part of its chain"].append(row)
    reasons = [f"{fault} at A = {_listed(curve.masses[rows])}" for fault, rows in faults.items()]
    curve.drop("cumulative", "; ".join(reasons), [row for rows in faults.values() for row in rows])


def _nuclides(curve: Curve) -> Iterator[tuple[int, float, float, float]]:
    rows = curve.rows
    return zip(rows.index, rows["charge"], curve.masses, rows["isomer"], strict=True)


def _add_states(curve: Curve) -> set[tuple[int, int]]:
    """Join a ground state and its isomer where each holds a part of the chain."""
    states = defaultdict(list)
    for label, z, a, state in _nuclides(curve):
        if state <= 1 and z > 0 and charge.divides_chain(int(z), int(a)):
            states[int(z), int(a)].append(label)
    summed = set()
    for nuclide, labels in sorted(states.items()):
        if len(labels) != 2 or (rows := curve.rows.loc[labels])["isomer"].sum() != 1:
            continue
        reason = f"two states share the chain at A = {nuclide[1]}"
        if curve.finds("cumulative", reason, "rows added"):
            total = [rows["yield"].sum(), np.hypot(*rows["uncertainty"]), np.nan]
            joined = curve.rows.drop(index=rows.index[1])
            joined.loc[rows.index[0], ["yield", "uncertainty", "isomer"]] = total
            curve.rows = joined
            summed.add(nuclide)
    return summed


def _complete_ground_states(curve: Curve, summed: set[tuple[int, int]]) -> set[tuple[int, int]]:
    """Scale up a ground state that is known to take a steady share of its chain."""
    completed = set()
    for nuclide, (share, scatter) in charge.GROUND_STATE_SHARES.items():
        if nuclide in summed or nuclide[1] not in curve.masses:
            continue
        own = [label for label, *named in _nuclides(curve) if named == [*nuclide, 0]]
        reason = f"the ground state at A = {nuclide[1]} takes about {share:.0%} of its chain"
        if own and curve.finds("cumulative", reason, "divided by that"):
            rows = curve.rows.copy()
            errors = np.hypot(rows.loc[own, "uncertainty"], scatter * rows.loc[own, "yield"])
            rows.loc[own, "uncertainty"], rows.loc[own, "isomer"] = errors / share, np.nan
            rows.loc[own, "yield"] /= share
            curve.rows = rows
            completed.add(nuclide)
    return completed


def check_repeats(curve: Curve) -> None:
    """Several nuclides or γ lines of one chain are one measurement of it."""
    masses, first, index, counts = np.unique(curve.masses, True, True, True)
    if counts.max() == 1:
        return
    reason = f"several rows give A = {_listed(masses[counts > 1])}"
    if not curve.finds("repeated", reason, "rows averaged"):
        return
    values, errors = curve.yields, curve.errors
    # Errors grow with the value, so weights from absolute ones would favour the low rows.
    shares = np.abs(errors / np.where(values == 0, np.nan, values))
    all_known = np.bincount(index, np.isnan(shares))[index] == 0
    weights = np.where(all_known, shares**-2.0, 1)
    weights /= np.bincount(index, weights)[index]
    mean = np.bincount(index, weights * values)
    # The rows share their sample and normalisation: no smaller an error than the best one's.
    best = pd.Series(errors).groupby(index).min().to_numpy()
    scatter = np.sqrt(np.bincount(index, weights * (values - mean[index]) ** 2))
    merged = {"yield": mean, "uncertainty": np.maximum(best, scatter)}
    curve.rows = curve.rows.iloc[first].assign(**merged)


def check_scale(curve: Curve) -> None:
    """Single masses are sparse and uneven, so only a gross error of scale shows."""
    if (curve.rows["scale"] == "relative").any():
        _as_relative(curve, normalise=True)
        return
    top = _top_of_heavy_peak(curve)
    reason = f"the heavy peak reaches only {top:.2g}: these are fractions headed per cent"
    if 1e-4 < top < 1e-3 and curve.finds("scale", reason, "multiplied by 100"):
        curve.rescale(100)
    for rule, reason in (("scale", _impossible(curve)), ("monitor", _monitor(curve))):
        if reason and curve.finds(rule, reason, "treated as relative"):
            _as_relative(curve, normalise=rule == "scale")
            return


def _as_relative(curve: Curve, normalise: bool) -> None:
    curve.rows = curve.rows.assign(scale="relative")
    if len(curve.rows) < 2:
        curve.exclude("scale", "one relative yield says nothing")
    elif normalise and (total := integral(curve)) > 0:
        curve.rescale(2 / total)


def _top_of_heavy_peak(curve: Curve) -> float:
    on_peak = curve.yields[(curve.masses >= _HEAVY_PEAK[0]) & (curve.masses <= _HEAVY_PEAK[1])]
    return on_peak.max() if len(on_peak) and in_range(curve.reaction, curve.energy) else np.nan


def _monitor(curve: Curve) -> str:
    # A monitor for each row, or of another reaction, is no one scale of this set's own.
    masses = curve.rows["monitor_mass"].unique() if "monitor_mass" in curve.rows else []
    own = curve.codes("monitor_reaction") <= {str(curve.reaction), "nan"}
    mass = masses[0] if own and len(masses) == 1 else np.nan
    # Without the monitor's row, the level that it lent the others is all that ties them down.
    if mass in curve.masses and len(curve.rows) > 1:
        return f"its scale comes from the yield assumed for A = {mass:g}"
    return ""


def _impossible(curve: Curve) -> str:
    masses, yields = curve.masses, curve.yields
    if yields.max() > HIGHEST_YIELD:
        return f"a yield of {yields.max():.3g} per fission is too high for one mass"
    most = max(yields[masses < curve.centre].sum(), yields[masses > curve.centre].sum())
    if most > 1.2:
        return f"the yields of one peak sum to {most:.3g}, which is more than 1"
    if (top := _top_of_heavy_peak(curve)) < 0.003:
        return f"the heavy peak reaches only {top:.2g} per fission"
    return ""


def _listed(masses: np.ndarray) -> str:
    return ", ".join(f"{mass:g}" for mass in np.unique(masses))
