"""The rules for ratios."""

import numpy as np

from fymdn import decay
from fymdn.quantities import ELEMENT_YIELD, R_VALUE, YIELD
from fymdn.reactions import THERMAL_MEV
from fymdn.screening.curve import Curve
from fymdn.table import PRODUCT, subject

_ABUNDANCE = {YIELD}, {ELEMENT_YIELD}


def check_denominators(curve: Curve) -> None:
    rows = curve.rows
    if (rows["scale"] == "relative").any():
        curve.exclude("scale", "a ratio in arbitrary units")
    named = rows.reindex(columns=["denominator_reaction", "denominator_mass"]).notna()
    if curve.quantity == R_VALUE and not named["denominator_mass"].all():
        curve.exclude("denominator", "an R-value needs the nuclide that it is taken to")
    elif curve.quantity == R_VALUE and not named["denominator_reaction"].any():
        reason = "its R-values name no reference reaction"
        if curve.finds("denominator", reason, "thermal U-235, by convention"):
            usual = {"denominator_reaction": "U-235(n,f)", "denominator_energy_mev": THERMAL_MEV}
            curve.rows = rows = rows.assign(**usual)
    if (curve.codes("numerator_quantity"), curve.codes("denominator_quantity")) == _ABUNDANCE:
        curve.exclude("denominator", "abundances among the stable isotopes of an element")
    if curve.excluded:
        return
    masses, charges, isomers = subject(rows, "denominator")[list(PRODUCT)].to_numpy(float).T
    unknown = np.isfinite(masses + charges) & (decay.library().find(charges, masses, isomers) < 0)
    reason = f"it is taken to no state of {decay.LIBRARY}"
    curve.drop("denominator", reason, np.flatnonzero(unknown))
    if not curve.excluded:
        curve.drop("impossible", "a ratio of zero or less", np.flatnonzero(curve.yields <= 0))
