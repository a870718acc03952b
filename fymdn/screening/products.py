"""The rules that turn reported product yields into one chain yield a mass, and the rest."""

import numpy as np
import pandas as pd

from fymdn import decay
from fymdn.checks import Array
from fymdn.physics.charge import chain_shares
from fymdn.physics.compound import in_range
from fymdn.quantities import CUMULATIVE_YIELD, DETECTOR, ISOMERIC_RATIO, YIELD
from fymdn.screening.curve import Curve
from fymdn.screening.single import HIGHEST_YIELD, integral

_WHOLE_CHAIN = 0.975
# Reports that name no state often mean one alone. That matters if the ground state has less.
_ONE_STATE = 0.8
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
    """A yield needs a state that the decay data know, and must say which if that matters."""
    if "charge" not in curve.rows or not np.isfinite(curve.rows["charge"] + curve.masses).any():
        return
    if "isomer" not in curve.rows:
        curve.rows = curve.rows.assign(isomer=np.nan)
    library, masses = decay.library(), curve.masses
    charges, isomers = (curve.rows[column].to_numpy(float) for column in ("charge", "isomer"))
    state = library.find(charges, masses, np.nan_to_num(isomers))
    faults = {
        "a particle of ternary fission": masses < _LIGHTEST_PRODUCT,
        f"no state of {decay.LIBRARY}": (state < 0) | ~library.states["listed"][state],
    }
    if curve.quantity != ISOMERIC_RATIO and curve.codes("numerator_quantity") <= {YIELD, "nan"}:
        whole, ground = (_shares(curve, own) for own in (isomers, np.nan_to_num(isomers)))
        faults["no state is named, and they differ"] = ground < _ONE_STATE * whole
    bad, reasons = np.zeros(len(masses), bool), []
    for fault, rows in faults.items():
        if (rows := rows & np.isfinite(charges + masses) & ~bad).any():
            bad |= rows
            reasons.append(f"{fault} at A = {_listed(masses[rows])}")
    curve.drop("cumulative", "; ".join(reasons), np.flatnonzero(bad))


def check_resolved(curve: Curve) -> list[Curve]:
    """A cumulative yield stands for its mass only if the whole chain passes through it.

    The others are returned as a curve of their own, or become this one if they are all.
    """
    parts = np.zeros(len(curve.rows), bool)
    if curve.cumulative:
        parts = _shares(curve, curve.rows["isomer"].to_numpy(float)) < _WHOLE_CHAIN
        reason = f"only part of the chain passes at A = {_listed(curve.masses[parts])}"
        parts &= parts.any() and curve.finds("cumulative", reason, f"kept as {CUMULATIVE_YIELD}")
    rest = curve.rows[parts].assign(quantity=CUMULATIVE_YIELD)
    if parts.all():
        curve.rows = rest
        check_parts(curve)
        return []
    curve.rows = curve.rows[~parts]
    check_repeats(curve)
    before = curve.yields.max()
    check_scale(curve)
    if rest.empty:
        return []
    other = curve.with_rows(rest)
    if before > 0 and curve.yields.max() != before:
        other.rescale(curve.yields.max() / before)
        other.rows = other.rows.assign(scale=curve.rows["scale"].iloc[0])
    check_parts(other)
    return [other]


def check_parts(curve: Curve) -> None:
    reason = f"a yield of {curve.yields.max():.3g} per fission is too high for one nuclide"
    if (curve.rows["scale"] == "relative").any() or (
        curve.yields.max() > HIGHEST_YIELD and curve.finds("scale", reason, "treated as relative")
    ):
        _as_relative(curve, normalise=False)
    if not curve.excluded and curve.yields.max() <= 0:
        curve.exclude("impossible", "it has no positive value")


def _shares(curve: Curve, isomers: Array) -> Array:
    charges = curve.rows["charge"].to_numpy(float)
    return chain_shares(curve.reaction, min(curve.energy, 50), charges, curve.masses, isomers)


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
