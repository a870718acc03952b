"""Which EXFOR data are quantities of the registry, and their rows."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.physics.charge import neutron_quantity
from fymdn.quantities import (
    DETECTOR,
    MEAN_HEAVY,
    POST_NEUTRON,
    QUANTITIES,
    RADIOCHEMISTRY,
    SEPARATOR,
    YIELD,
)
from fymdn.readers.exfor import subjects
from fymdn.readers.exfor.codes import Code, quantity_of, terms
from fymdn.readers.exfor.fields import (
    Fields,
    citation,
    first_known,
    merged_fields,
    refuse_gates,
    uncertainty,
    values_of,
)
from fymdn.readers.exfor.records import PER_FISSION, Subentry, Unusable, subentries
from fymdn.table import COLUMNS

# Codes of METHOD, DETECTOR and FACILITY.
_ACTIVITY = {"ACTIV", "CHSEP", "RCHEM", "FPGAM", "BSPEC", "SITA"}
_SEPARATING = {"ASEP", "MASSP", "OLMS", "MAGSP", "SPECD", "FRS"}
_FRAGMENT_COUNTERS = {"IOCH", "SI", "SIBAR", "SOLST", "MCPLT", "MWPC", "PPAC", "TELES"}
_FRAGMENT_COUNTERS |= {"SISD", "IMPSI", "PSSSD", "PGAC", "TPC"}
_KINEMATIC = {"TOF", "TOFDE", "COINC", "PHD", "EDE", "SCIN", "FISCH"}
_GAMMA_RAYS = {"GSPEC", "GELI", "HPGE", "GE", "GE-IN"}
_WIDTH_WORDS = r"(?i)dispersion|deviation|width|rms|root.mean|sigma|variance"
_OTHER_WORDS = r"(?i)excitation|fwhm|skew|ratio|MISC"
# Whatever the text calls it, a median between these is a variance in MeV².
_VARIANCES_MEV2 = (30, 250)


def read(path: Path) -> pd.DataFrame:
    parts: dict[str, pd.DataFrame] = {}
    skipped: list[str] = []
    for name, rows in datasets(path, _dataset, skipped):
        whole = (rows["mass"] > 0) | rows["quantity"].isin(quantities.MASSLESS)
        whole &= rows["yield"].notna() | rows["quantity"].isin(quantities.MOMENTS)
        whole &= rows["energy_mev"].notna()
        whole &= ~rows["quantity"].isin(quantities.BY_ELEMENT) | (rows.get("charge", 0) > 0)
        if not whole.all():
            skipped.append(f"{name}: {(~whole).sum()} rows without a mass, energy or value")
        if name in parts and not parts[name].equals(rows[whole]):
            raise ValueError(f"{path} holds two different versions of {name}")
        if whole.any():
            parts[name] = rows[whole]
    if not parts:
        held = "\n  ".join([*skipped[:12], *["…"][: len(skipped) > 12]]) or "no data subentry"
        raise ValueError(f"{path} has no quantity that can be read. It holds:\n  {held}")
    table = pd.concat(parts.values(), ignore_index=True)
    table = table[list(dict.fromkeys([*COLUMNS, *table]))]
    table.attrs["skipped"] = tuple(skipped)
    return table


def datasets(
    path: Path, rows_of: Callable[..., pd.DataFrame], skipped: list[str], only: str | None = None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The name of each set that is of use, and the `rows_of` its subentry, pointer and terms."""
    for subentry in subentries(path):
        for pointer, code in subentry.codes("REACTION") if only in (None, subentry.number) else ():
            name = f"{subentry.number}.{pointer}".rstrip(".")
            try:
                yield name, rows_of(subentry, pointer, *terms(code)).assign(dataset=name)
            except Unusable as reason:
                skipped.append(f"{name} ({code['code']}): {reason}")


def _dataset(subentry: Subentry, pointer: str, code: Code, *others: Code) -> pd.DataFrame:
    kind, reaction = quantity_of(code)[0], code.reaction
    delayed = re.search(r"(?i)\b(beta|EC|capture)\W+delayed\W+fission", subentry.text("TITLE"))
    # Such an entry may still hold its calibration with Cf-252.
    if delayed and reaction.spontaneous and str(reaction) != "Cf-252(sf)":
        raise Unusable("β-delayed fission, by its title, though coded as spontaneous")
    fields = merged_fields(subentry, pointer)
    rows = subjects.of_values(fields, [code, *others])
    products = kind == YIELD and code.branch != "PRE" and not others
    kind, quantity, data = rows["quantity"], QUANTITIES[rows["quantity"]], fields["DATA"]
    if products or quantity.stage == POST_NEUTRON:
        rows |= {"stage": POST_NEUTRON, "instrument": RADIOCHEMISTRY}
    variables = ["MASS"] * ("mass" in quantity.axes)
    variables += ["MASS-MIN", "MASS-MAX"] * (bool(variables) and quantity.stage != POST_NEUTRON)
    variables += ["ELEMENT", "ISOMER"] * ("stage" in rows or "charge" in quantity.axes)
    refuse_gates(fields, variables)
    if data.unit not in (["MEV"] if quantity.unit == "MeV" else [*PER_FISSION, "ARB-UNITS"]):
        raise Unusable(f"in the unit {data.unit}")
    if quantity.unit == "MeV" and np.nanmax(data.values) < quantities.LEAST_TKE_MEV:
        raise Unusable("the kinetic energy of one fragment")
    if kind in quantities.BY_ELEMENT and np.isnan(rows["charge"]).all():
        raise Unusable("element or independent yields that do not name their elements")
    # Without a unit, yields may be fractions, per cent or counts.
    unitless = data.unit == "NO-DIM" and quantity.unit == quantities.PER_FISSION
    relative = unitless or data.unit == "ARB-UNITS" or "REL" in code.modifiers
    relative &= quantity.unit in (quantities.PER_FISSION, "neutrons", "")
    if code.parameter not in ("FY", "NU"):
        # An entry's own errors in per cent are those of its yields or targets.
        fields = {h: f for h, f in fields.items() if not (f.entry_wide and f.unit == "PER-CENT")}

    low, high = (values_of(fields, heading) for heading in ("MASS-MIN", "MASS-MAX"))
    factor, width = PER_FISSION.get(data.unit, 1.0), values_of(fields, "MASS-RSL", "NO-DIM")
    mass, values = first_known([rows["mass"], (low + high) / 2]), data.values * factor
    rows = {"stage": quantity.stage, "instrument": DETECTOR} | rows
    if products and code.product == "MASS":
        rows["instrument"] = _instrument(subentry, pointer, code.branch)
    # No detector does better than 0.5 u, so a smaller number is some other error of the mass.
    blurred = rows["instrument"] == DETECTOR and quantity.of_masses
    rows |= {
        "experiment": subentry.number[:5],
        "mass": mass,
        "mass_min": low,
        "mass_max": high,
        "yield": values,
        "uncertainty": uncertainty(fields, factor),
        "scale": "relative" if relative else "absolute",
        "resolution": np.where(blurred & (width >= 0.5) & (width <= 15), width, np.nan),
        "modifiers": " ".join(code.modifiers),
    }
    if kind == MEAN_HEAVY:
        if not code.particle and np.nanmin(np.abs(values - reaction.compound_mass / 2)) < 3:
            raise Unusable("a mean mass of both fragments together")
        sides = np.where(values > reaction.compound_mass / 2, MEAN_HEAVY, quantities.MEAN_LIGHT)
        rows |= {"mass": values, "yield": np.nan, "quantity": sides}
    elif kind == quantities.NEUTRONS:
        energy = float(np.nanmean(rows["energy_mev"]))
        rows["quantity"] = neutron_quantity(reaction, energy, mass, values)
    elif products or kind in (quantities.INDEPENDENT_YIELD, quantities.NUBAR):
        rows |= subjects.monitor(subentry, pointer, fields, code)
    table = pd.DataFrame(rows | citation(subentry, pointer))
    return _with_widths(subentry, fields, table) if kind == quantities.TKE else table


def _with_widths(subentry: Subentry, fields: Fields, rows: pd.DataFrame) -> pd.DataFrame:
    """And the width of the TKE at each mass, which only the text of a MISC column tells of."""
    _, *parts = re.split(r"\((MISC\d*)\)", subentry.text("MISC-COL"))
    for heading, words in dict(zip(parts[::2], parts[1::2], strict=True)).items():
        values, errors = values_of(fields, heading), values_of(fields, f"{heading}-ERR")
        is_width = re.search(_WIDTH_WORDS, words) and not re.search(_OTHER_WORDS, words)
        if not is_width or not (given := values > 0).any():
            continue
        errors = first_known(
            [values_of(fields, f"{heading}-ERR", "PER-CENT") * values / 100, errors]
        )
        if _VARIANCES_MEV2[0] <= np.median(values[given]) <= _VARIANCES_MEV2[1]:
            values = np.sqrt(np.where(given, values, np.nan))
            errors = errors / (2 * values)
        low, high = quantities.USUAL_TKE_WIDTHS_MEV
        if low <= np.median(values[given]) <= high:
            numbers = {"yield": values, "uncertainty": np.where(errors > 0, errors, np.nan)}
            widths = rows.assign(**numbers, quantity=quantities.TKE_WIDTH)[given]
            return pd.concat([rows, widths], ignore_index=True)
    return rows


def _instrument(subentry: Subentry, pointer: str, branch: str) -> str:
    """What took post-neutron yields. The apparatus tells: the branch is coded loosely."""
    used = {
        c for key in ("METHOD", "DETECTOR") for _, cs in subentry.codes(key, pointer) for c in cs
    }
    used |= {c for _, code in subentry.codes("FACILITY", pointer) for c in code["facility"]}
    in_flight = bool(used & _FRAGMENT_COUNTERS) or branch in ("SEC", "IND")
    if used & _ACTIVITY:
        return RADIOCHEMISTRY
    # Energy and time of flight also go by the name of a mass spectrometer.
    if used & _SEPARATING or ("SPECM" in used and "TOF" not in used):
        # Without a fragment counter it is mass spectrometry of an irradiated sample.
        return SEPARATOR if in_flight else RADIOCHEMISTRY
    if in_flight or (used & _KINEMATIC and not used & _GAMMA_RAYS):
        return DETECTOR
    return RADIOCHEMISTRY
