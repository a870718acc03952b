"""Which EXFOR data are the fragments' kinetic energies or charges, and their rows."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array
from fymdn.reactions import Reaction
from fymdn.readers.exfor.fields import (
    PER_FISSION,
    Unusable,
    first_known,
    gates,
    uncertainty,
    values_of,
)
from fymdn.readers.exfor.records import Field, Subentry
from fymdn.readers.exfor.spectra import incident

_WIDTH_WORDS = r"(?i)dispersion|deviation|width|rms|root.mean|sigma|variance"
_OTHER_WORDS = r"(?i)excitation|fwhm|skew|ratio|MISC"
# Whatever the text calls it, a median between these is a variance in MeV².
_VARIANCES_MEV2 = (30, 250)


def columns(
    subentry: Subentry,
    fields: dict[str, Field],
    kind: tuple[str, re.Match[str]],
    reaction: Reaction,
    modifiers: Collection[str],
) -> dict[str, Any]:
    quantity, code = kind
    variables = [] if quantity in quantities.MASSLESS else ["MASS"]
    variables += ["MASS-MIN", "MASS-MAX"] * (quantity == quantities.TKE)
    variables += ["ELEMENT", "ISOMER"] * (quantity in quantities.BY_ELEMENT)
    if gated := gates(fields, variables):
        raise Unusable(f"gated on {', '.join(gated)}")
    data, kinetic = fields["DATA"], quantities.QUANTITIES[quantity].unit == "MeV"
    if data.unit not in (["MEV"] if kinetic else [*PER_FISSION, "ARB-UNITS"]):
        raise Unusable(f"in the unit {data.unit}")
    if quantity not in quantities.BY_ELEMENT:
        # An entry's own errors in per cent are those of its yields.
        fields = {h: f for h, f in fields.items() if not (f.entry_wide and f.unit == "PER-CENT")}
    if quantity == quantities.INDEPENDENT_YIELD and "FRC" in modifiers:
        quantity = quantities.FRACTIONAL_YIELD
    unitless = data.unit in ("ARB-UNITS", "NO-DIM") or "REL" in modifiers
    relative = unitless and quantity in (quantities.ELEMENT_YIELD, quantities.INDEPENDENT_YIELD)

    factor = PER_FISSION.get(data.unit, 1.0)
    energy, spread = incident(fields, reaction, modifiers)
    mass, low, high = (values_of(fields, heading) for heading in ("MASS", "MASS-MIN", "MASS-MAX"))
    rows = pd.DataFrame(
        {
            "reaction": str(reaction),
            "energy_mev": energy,
            "energy_spread_mev": spread,
            "mass": first_known([mass, (low + high) / 2]),
            "mass_min": low,
            "mass_max": high,
            "yield": data.values * factor,
            "uncertainty": uncertainty(fields, factor),
            "quantity": quantity,
            "scale": "relative" if relative else "absolute",
            "stage": quantities.QUANTITIES[quantity].stage,
            "instrument": quantities.RADIOCHEMISTRY
            if quantity in quantities.BY_ISOBAR
            else quantities.DETECTOR,
            "modifiers": " ".join(modifiers),
        }
    )
    if kinetic and np.nanmax(data.values) < quantities.LEAST_TKE_MEV:
        raise Unusable("the kinetic energy of one fragment")
    if quantity == quantities.TKE:
        rows = pd.concat([rows, _widths(subentry, fields, rows)], ignore_index=True)
    elif quantity in quantities.BY_ELEMENT:
        rows = _with_charges(rows, fields, code.groupdict())
    return {str(name): column.to_numpy() for name, column in rows.items()}


def _widths(subentry: Subentry, fields: dict[str, Field], rows: pd.DataFrame) -> pd.DataFrame:
    """The width of the TKE at each mass, which only the text of a MISC column tells of."""
    for heading, words in subentry.miscellaneous.items():
        is_width = re.search(_WIDTH_WORDS, words) and not re.search(_OTHER_WORDS, words)
        if heading not in fields or not is_width:
            continue
        values, errors = fields[heading].values, values_of(fields, f"{heading}-ERR")
        if f"{heading}-ERR" in fields and fields[f"{heading}-ERR"].unit == "PER-CENT":
            errors = errors * values / 100
        if not (given := values > 0).any():
            continue
        if _between(values[given], _VARIANCES_MEV2):
            values = np.sqrt(np.where(given, values, np.nan))
            errors = errors / (2 * values)
        if _between(values[given], quantities.USUAL_TKE_WIDTHS_MEV):
            numbers = {"yield": values, "uncertainty": np.where(errors > 0, errors, np.nan)}
            return rows.assign(**numbers, quantity=quantities.TKE_WIDTH)[given]
    return rows[:0]


def _between(values: Array, limits: tuple[float, float]) -> bool:
    return bool(limits[0] <= np.median(values) <= limits[1])


def _with_charges(rows: pd.DataFrame, fields: dict[str, Field], named: Any) -> pd.DataFrame:
    """A row for each element or nuclide. Its states are added, and one state alone is no use."""
    if named.get("mass"):
        rows = rows.assign(mass=float(named["mass"]))
    rows = rows.assign(charge=float(named.get("charge") or "nan"))
    rows["charge"] = first_known([rows["charge"].to_numpy(), values_of(fields, "ELEMENT")])
    if rows["charge"].isna().all():
        raise Unusable("element or independent yields that do not name their elements")
    rows = rows.assign(state=values_of(fields, "ISOMER")).dropna(subset=["charge", "yield"])
    whole, nuclide = rows[rows["state"].isna()], ["energy_mev", "mass", "charge"]
    given = set(map(tuple, whole[nuclide].to_numpy()))
    parts = [whole]
    for key, own in rows.dropna(subset="state").groupby(nuclide):
        states = own.groupby("state")[["yield", "uncertainty"]].mean()
        if key not in given and {0, 1} <= set(states.index):
            error = np.linalg.norm(states["uncertainty"])
            parts.append(own[:1].assign(**{"yield": states["yield"].sum(), "uncertainty": error}))
    if (joined := pd.concat(parts)).empty:
        raise Unusable("independent yields of single states, or limits on them")
    return joined.drop(columns="state")
