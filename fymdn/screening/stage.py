"""The mass balance that tells products from fragments, whatever the table calls them."""

import numpy as np

from fymdn.physics.chances import symmetric_mass
from fymdn.physics.charge import rough_nubar
from fymdn.physics.compound import in_range
from fymdn.reactions import SECOND_CHANCE_MEV
from fymdn.screening.curve import Curve

# The pre-neutron ⟨A_H⟩ at low energy against A_c, from the catalogue's U to Cf. Experiments
# scatter about it by 0.4 u, and it falls by 0.08 u per MeV.
_MEAN_HEAVY = {234: 139.0, 236: 139.3, 240: 139.6, 244: 140.0, 250: 141.9, 252: 143.3}
_ADVICE = 'so these look like post-neutron yields; if they are, give them stage="post-neutron"'


def check_stage(curve: Curve) -> None:
    """The two peaks' mean masses sum to A_c before the neutrons, and to A_c − ν̄ after them."""
    if curve.energy > 20 or curve.excluded:
        return
    nubar = rough_nubar(curve.reaction, curve.energy)
    early = curve.reaction.compound_mass - 2 * symmetric_mass(curve.reaction, curve.energy)
    missing = _missing_mass(curve)
    total = curve.reaction.compound_mass
    balance = (
        f"its two mean masses sum to {total - missing:.1f}, with A_c = {total} and ν̄ ≈ {nubar:.1f}"
    )
    if curve.products:
        # Masses from the ratio of two energies are symmetric, and often coded as products.
        if abs(missing) < 0.4 * nubar:
            curve.exclude("stage", f"{balance}, so these are not the masses of products")
    # Analyses subtract up to twice our number of neutrons before fission. Far more is a shift.
    elif 2 * early + 0.55 * (nubar - early) < missing < nubar + 2.5:
        curve.exclude("stage", f"{balance}, {_ADVICE}")
    elif reason := _heavy_half(curve):
        curve.exclude("stage", f"{reason}, {_ADVICE}")


def _missing_mass(curve: Curve) -> float:
    distances = [np.trapezoid(x * y, x) / np.trapezoid(y, x) for x, y in curve.peaks()]
    if len(distances) < 2:
        return np.nan
    return float(curve.reaction.compound_mass - 2 * curve.centre - distances[0] + distances[1])


def _heavy_half(curve: Curve) -> str:
    """One peak alone is weaker evidence than an EXFOR code, so it counts only without one."""
    reaction, masses, yields = curve.reaction, curve.masses, curve.yields
    # Spontaneous fission up to Pu favours lighter heavy fragments, and Th heavier ones.
    usual = reaction.charge >= (96 if reaction.spontaneous else 92)
    usual &= in_range(reaction, curve.energy) and curve.energy <= SECOND_CHANCE_MEV
    if not usual or curve.coded or len(masses) < 8:
        return ""
    whole_peak = max(yields[0], yields[-1]) < 0.15 * yields.max() and np.diff(masses).max() <= 5
    if masses[0] < curve.centre - 3 or not whole_peak:
        return ""
    mean = np.trapezoid(masses * yields, masses) / np.trapezoid(yields, masses)
    expected = np.interp(reaction.compound_mass, list(_MEAN_HEAVY), list(_MEAN_HEAVY.values()))
    expected -= 0.08 * curve.energy
    emitted = rough_nubar(reaction, curve.energy) / 2
    if max(0.75 * emitted, 1.0) < expected - mean < emitted + 1.5:
        return f"its mean heavy mass is {mean:.1f} u, where fragments have {expected:.1f} u"
    return ""
