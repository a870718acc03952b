"""The rules for prompt neutrons, by mass and in all."""

import numpy as np

from fymdn.physics.charge import neutron_quantity, rough_nubar, typical_neutrons
from fymdn.quantities import NUBAR
from fymdn.screening.curve import Curve

# No fragment or pair emits this many times the mean of a whole fission.
_MOST_OVER_NUBAR = 3.0


def check_size(curve: Curve) -> None:
    expected = rough_nubar(curve.reaction, curve.energy)
    if (curve.rows["scale"] == "relative").any():
        curve.exclude("scale", "neutron numbers in arbitrary units")
        return
    typical = typical_neutrons(curve.reaction, curve.masses, curve.yields)
    # Only an EXFOR code vouches that so few are prompt neutrons in the wrong unit.
    if curve.quantity == NUBAR and typical < 0.1 * expected and not curve.coded:
        curve.exclude("impossible", f"{typical:.2g} neutrons a fission are delayed, not prompt")
        return
    reason = f"{typical:.2g} neutrons: the numbers are headed per cent, and are not"
    if 0.002 < typical / expected < 0.015 and curve.finds("scale", reason, "multiplied by 100"):
        curve.rescale(100)
        if curve.quantity != NUBAR:
            kind = neutron_quantity(curve.reaction, curve.energy, curve.masses, curve.yields)
            curve.rows = curve.rows.assign(quantity=kind)
    values, errors = curve.yields, curve.errors
    empty = (values == 0) & np.isnan(errors)
    bad = np.flatnonzero(empty | (values < -1) | (values > _MOST_OVER_NUBAR * expected))
    curve.drop("impossible", "zeros that fill empty bins, or more neutrons than can be", bad)
