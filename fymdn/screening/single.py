"""The rules that look at one curve alone."""

import numpy as np

from fymdn.checks import Array
from fymdn.quantities import PER_FISSION, QUANTITIES
from fymdn.reactions import SECOND_CHANCE_MEV
from fymdn.screening.curve import Curve

# Digitised curves, and curves without their far tails, total 2 to about this share.
SCALE_TOLERANCE = 0.10
# A slipped decimal point is a factor of 10. Counting noise in a smooth stretch stays below 3.
SPIKE_FACTOR = 3.0
HIGHEST_YIELD = 0.25
_UNEXPLAINED = {
    "MSC": "coded MSC: only the entry's text says what these data are",
    "DERIV": "coded DERIV: derived from other data, not measured",
    "DEROT": "coded DEROT: derived by others from other data, not measured",
    "FCT": "coded FCT: multiplied by a factor that only the entry's text gives",
}


def check_status(curve: Curve) -> None:
    status = set() if curve.settled else curve.codes("status")
    if "SPSDD" in status:
        curve.exclude("superseded", "EXFOR marks it as superseded")
    elif "OUTDT" in status:
        reason = "EXFOR marks its normalisation as out of date"
        if QUANTITIES[curve.quantity].unit != PER_FISSION:
            curve.exclude("outdated", reason)
        elif curve.finds("outdated", reason, "treated as relative"):
            curve.rows = curve.rows.assign(scale="relative")
    if not curve.explained:
        for code in sorted(curve.codes("modifiers") & set(_UNEXPLAINED)):
            curve.exclude("unexplained", _UNEXPLAINED[code])


def check_spikes(curve: Curve) -> None:
    """A row far off a stretch of rows that are smooth without it."""
    positive = np.flatnonzero(curve.yields > 0)
    masses, logs = curve.masses[positive], np.log(curve.yields[positive])
    errors = np.nan_to_num(curve.errors[positive])
    labels, spikes = curve.rows.index[positive], []
    for i, mass in enumerate(masses if len(masses) >= 8 else []):
        near = np.argsort(np.abs(masses - mass), kind="stable")[:7]
        near = near[near != i]
        reach = np.abs(masses[near] - mass).max()
        empty_bins = (curve.yields[np.abs(curve.masses - mass) <= reach] <= 0).any()
        if reach > 14 or len(set(masses[near])) < 5 or empty_bins:
            continue
        fit = np.polyfit(masses[near] - mass, logs[near], 2)
        roughness = np.std(logs[near] - np.polyval(fit, masses[near] - mass), ddof=3)
        value, expected = np.exp(logs[i]), np.exp(fit[-1])
        # In the far tails single counts differ by such factors.
        counts_matter = max(value, expected) > 2e-3 * curve.yields.max()
        stands_out = abs(logs[i] - fit[-1]) > max(np.log(SPIKE_FACTOR), 7 * roughness)
        if stands_out and counts_matter and abs(value - expected) > 3 * errors[i]:
            spikes.append((roughness, i, value / expected))
    # A spike also bends the trend for the rows beside it, but leaves their stretch rougher.
    for roughness, i, ratio in spikes:
        if any(other < roughness and abs(j - i) <= 6 for other, j, _ in spikes):
            continue
        reason = f"the yield at A = {masses[i]:g} is {ratio:.2g} times its neighbours' trend"
        if curve.finds("spike", reason, "row dropped"):
            curve.rows = curve.rows.drop(index=labels[i])


def check_scale(curve: Curve) -> None:
    """Yields per unit mass integrate to 1 over each peak."""
    relative = (curve.rows["scale"] == "relative").any()
    widths = _bin_widths(curve)
    total = integral(curve)
    width = float(np.median(widths))
    binned = curve.rows["mass_min"].notna().any()

    if abs(width - 1) > 0.2 or np.ptp(widths) > 0:
        per_bin = abs(total / width / 2 - 1) < min(SCALE_TOLERANCE, abs(total / 2 - 1))
        if (per_bin and not relative) or (binned and (relative or np.isnan(total))):
            reason = f"the yields are per bin of {width:.3g} u"
            if curve.finds("grid", reason, "divided by the bin width"):
                curve.rescale(1 / widths)
                total = integral(curve)
        elif not relative and abs(total / 2 - 1) <= SCALE_TOLERANCE:
            curve.note(
                "grid",
                f"the grid is {width:.2g} u, and the yields are per unit mass",
                "none needed",
            )
        if np.isnan(total) and not relative and (binned or width < 0.8):
            reason = f"part of a curve in steps of {width:.3g} u may be per bin or per unit mass"
            if curve.finds("scale", reason, "treated as relative"):
                curve.rows = curve.rows.assign(scale="relative")

    if relative:
        curve.rows = curve.rows.assign(scale="relative")
        if total > 0:
            curve.rescale(2 / total)
    elif abs(total / 2 - 1) > SCALE_TOLERANCE and total > 0:
        reason = f"the whole curve would integrate to {total:.3g}, not 2"
        if curve.finds("scale", reason, "rescaled to 2 and treated as relative"):
            curve.rescale(2 / total)
            curve.rows = curve.rows.assign(scale="relative")
    elif curve.yields.max() > HIGHEST_YIELD:
        reason = f"a yield of {curve.yields.max():.3g} per fission is too high for one mass"
        if curve.finds("scale", reason, "treated as relative"):
            curve.rows = curve.rows.assign(scale="relative")


def integral(curve: Curve) -> float:
    """What the whole curve would integrate to, or NaN if it holds no whole peak."""
    peaks = curve.peaks()
    return float(2 * np.mean([np.trapezoid(y, x) for x, y in peaks])) if peaks else np.nan


def _bin_widths(curve: Curve) -> Array:
    low, high = (curve.rows[edge].to_numpy() for edge in ("mass_min", "mass_max"))
    steps = np.diff(np.unique(curve.masses))
    step = float(np.median(steps)) if len(steps) else 1.0
    if np.isnan(high - low).any():
        return np.full(len(low), _rounded(step))
    # The bins 80–84 and 85–89 are 5 u wide, as are 80–85 and 85–90.
    inclusive = (high == low).any() or (len(low) > 1 and np.median(low[1:] - high[:-1]) == 1)
    return (high - low + inclusive).round(6)


def _rounded(step: float) -> float:
    """A digitised or rounded step as it was meant: a simple fraction of 1 u, or tenths."""
    parts = round(1 / step)
    return 1 / parts if parts and abs(parts * step - 1) < 0.04 else round(step, 1) or step


def check_mirror(curve: Curve) -> None:
    """Where one half is a copy of the other, each pair of rows is one measurement."""
    compound, masses, yields = curve.reaction.compound_mass, curve.masses, curve.yields
    for total in compound + np.array([0, -1, 1, -0.5, -2, -1.5, -3]):
        partner = np.abs(masses[:, None] + masses - total) < 0.01
        light, heavy = np.nonzero(partner & (masses < total / 2)[:, None])
        copies = np.isclose(yields[light], yields[heavy], rtol=1e-3, atol=0)
        filled = yields[light] > 0
        if filled.sum() < 8 or copies[filled].mean() < 0.8:
            continue
        # Below second chance the two masses add up to A_c, so another total is a slip.
        slip = (compound - total) / 2 if curve.energy <= SECOND_CHANCE_MEV else 0
        reason = f"one half mirrors the other about A = {total / 2:g}"
        action = "light copy dropped" + (f", and masses moved by {slip:+g} u" if slip else "")
        if curve.finds("mirror", reason, action):
            rows = curve.rows.drop(index=curve.rows.index[light[copies]])
            curve.rows = rows.assign(
                **{c: rows[c] + slip for c in ("mass", "mass_min", "mass_max")}
            )
        return


def check_possible(curve: Curve) -> None:
    quantity = QUANTITIES[curve.quantity]
    if quantity.possible and curve.stage == quantity.stage:
        low, high = quantity.possible
        bad = np.flatnonzero((curve.yields < low) | (curve.yields > high))
        curve.drop("impossible", f"a {quantity.label} outside {low}–{high} {quantity.unit}", bad)
