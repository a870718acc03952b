"""The rules for kinetic energies and charges."""

import numpy as np

from fymdn import quantities
from fymdn.physics.charge import most_probable_charge
from fymdn.screening.curve import Curve

_FARTHEST_ZP = 1.5  # charges from the rough Zp, which is good to a quarter
# A nuclide this many charges beyond Zp is made in under 0.1% of fissions, let alone this many.
_FAR_CHARGES, _MOST_FAR_YIELD = 2.2, 0.01
_MOST = {quantities.PER_FISSION: 0.5, quantities.SHARE: 1.5}  # any more must be per cent
_WHOLE_HALF_U = 20  # heavy masses over this range make the light ones superfluous


def check_alone(curve: Curve) -> None:
    if curve.quantity in quantities.KINETIC:
        _check_energies(curve)
    else:
        _check_charges(curve)


def _check_energies(curve: Curve) -> None:
    if curve.stage != quantities.PRE_NEUTRON:
        curve.exclude("stage", "kinetic energies after the neutrons are not evaluated")
        return
    heavy = curve.masses[curve.masses >= curve.centre]
    if len(heavy) and np.ptp(heavy) >= _WHOLE_HALF_U:
        light = np.flatnonzero(curve.masses < curve.centre)
        curve.drop("mirror", "a pair has one TKE, which the heavy half gives", light)


def _check_charges(curve: Curve) -> None:
    relative = (curve.rows["scale"] == "relative").any()
    most = _MOST.get(quantities.QUANTITIES[curve.quantity].unit, np.inf)
    if not relative and curve.yields.max() > most:
        reason = f"a value of {curve.yields.max():.3g} must be in per cent"
        if curve.finds("scale", reason, "divided by 100"):
            curve.rescale(0.01)
    if curve.quantity == quantities.ELEMENT_YIELD:
        outside = curve.rows["charge"].to_numpy() >= curve.reaction.charge
        curve.drop("impossible", "a charge that no fragment has", np.flatnonzero(outside))
    elif curve.stage == quantities.POST_NEUTRON:
        usual = most_probable_charge(curve.reaction, curve.energy, curve.masses)
        if curve.quantity == quantities.MEAN_CHARGE:
            far = np.abs(curve.yields - usual) > _FARTHEST_ZP
            reason = f"over {_FARTHEST_ZP} charges from that of any such product"
            curve.drop("impossible", reason, np.flatnonzero(far))
        elif curve.quantity == quantities.INDEPENDENT_YIELD and not relative:
            far = curve.rows["charge"].to_numpy() - usual > _FAR_CHARGES
            reason = "so much yield so far beyond Zp is cumulative, not independent"
            curve.drop("cumulative", reason, np.flatnonzero(far & (curve.yields > _MOST_FAR_YIELD)))
    if curve.yields.max() <= 0:
        curve.exclude("impossible", "it has no positive value")
