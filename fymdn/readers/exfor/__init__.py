"""Which EXFOR data are quantities of the registry, and their rows."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fymdn import nuclides, quantities
from fymdn.checks import Array
from fymdn.physics.charge import neutron_quantity
from fymdn.quantities import DETECTOR, MEAN_HEAVY, QUANTITIES, RADIOCHEMISTRY, SEPARATOR, YIELD
from fymdn.reactions import Reaction
from fymdn.readers.exfor.fields import (
    PER_FISSION,
    Unusable,
    citation,
    first_known,
    merged_fields,
    refuse_gates,
    uncertainty,
    values_of,
)
from fymdn.readers.exfor.records import Field, Subentry, subentries
from fymdn.readers.exfor.spectra import incident
from fymdn.table import COLUMNS

_NOT_YIELDS = ("NU", "KE", "AKE", "ZP")  # the other parameters that are read
_BRANCHES = {
    "TER": "ternary fission",
    "PAR": "gated on part of the events",
    "SEC": "post-neutron masses",
    "CHN": "chain yields",
    "CUM": "cumulative yields",
    "IND": "independent yields",
    "PRV": "provisional masses",
}
# Codes of METHOD, DETECTOR and FACILITY.
_ACTIVITY = {"ACTIV", "CHSEP", "RCHEM", "FPGAM", "BSPEC", "SITA"}
_SEPARATING = {"ASEP", "MASSP", "OLMS", "MAGSP", "SPECD", "FRS"}
_FRAGMENT_COUNTERS = {"IOCH", "SI", "SIBAR", "SOLST", "MCPLT", "MWPC", "PPAC", "TELES"}
_KINEMATIC = {"TOF", "COINC", "PHD", "EDE", "SCIN", "FISCH"}
_GAMMA_RAYS = {"GSPEC", "GELI", "HPGE", "GE", "GE-IN"}
_WIDTH_WORDS = r"(?i)dispersion|deviation|width|rms|root.mean|sigma|variance"
_OTHER_WORDS = r"(?i)excitation|fwhm|skew|ratio|MISC"
# Whatever the text calls it, a median between these is a variance in MeV².
_VARIANCES_MEV2 = (30, 250)


class Code(NamedTuple):
    reaction: Reaction
    product: str
    branch: str
    parameter: str
    particle: str
    modifiers: list[str]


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
        wanted = "mass yields or prompt neutrons, and no kinetic energies or charges"
        raise ValueError(f"{path} has no {wanted}. It holds:\n  {held}")
    table = pd.concat(parts.values(), ignore_index=True)
    table = table[list(dict.fromkeys([*COLUMNS, *table]))]
    table.attrs["skipped"] = tuple(skipped)
    return table


def datasets(
    path: Path, rows_of: Callable[..., pd.DataFrame], skipped: list[str], only: str | None = None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The name of each set that is of use, and the `rows_of` its subentry, pointer and code."""
    for subentry in subentries(path):
        for pointer, code in subentry.codes("REACTION") if only in (None, subentry.number) else ():
            name = f"{subentry.number}.{pointer}".rstrip(".")
            try:
                yield name, rows_of(subentry, pointer, _parse(code)).assign(dataset=name)
            except Unusable as reason:
                skipped.append(f"{name} ({code['code']}): {reason}")


def _parse(code: dict[str, Any]) -> Code:
    match = re.fullmatch(r"([\w-]+)\(([^,()]+),([^()]+)\)([^,()]*),([^()]*)", code["code"])
    if not match:
        raise Unusable("a ratio or other combination of reactions")
    target, projectile, process, product, rest = match.groups()
    branch, parameter, particle, modifier, kind = [*rest.split(","), "", "", "", ""][:5]
    if process != "F" or not (parameter.startswith(("FY", "AP")) or parameter in _NOT_YIELDS):
        raise Unusable("another quantity")
    if projectile not in ("0", "N"):
        raise Unusable(f"fission by the projectile {projectile}")
    if kind in ("CALC", "EVAL", "RECOM"):
        raise Unusable("calculated or evaluated, not measured")
    try:
        reaction = Reaction.parse(f"{target}({projectile},F)")
    except ValueError:
        raise Unusable(f"the target {target} is not one heavy nuclide") from None
    if reaction.spontaneous and reaction.charge < 90:
        raise Unusable("β-delayed fission: nothing lighter than thorium fissions spontaneously")
    modifiers = [m for m in (*modifier.split("/"), kind) if m]
    return Code(reaction, product, branch, parameter, particle, modifiers)


def meaning(branch: str) -> str:
    return next((meaning for key, meaning in _BRANCHES.items() if key in branch.split("/")), "")


def _kind(code: Code) -> tuple[str, re.Match[str]]:
    """The quantity that a code stands for, and what it says of the product."""
    for name, quantity in QUANTITIES.items():
        if match := re.fullmatch(quantity.exfor, f"{code.product},{code.branch},{code.parameter}"):
            sides = ("LF", "HF") if quantity.measures == quantities.OF_MASSES else ("LF+HF",)
            if code.particle not in ("", "FF", *sides):
                raise Unusable(f"given for the particle {code.particle}")
            return name, match
    if code.parameter == "FY/DE":
        raise Unusable("yields resolved in kinetic energy")
    if code.parameter == "NU":
        raise Unusable("not the prompt neutrons of binary fission, in all or by mass")
    if code.parameter in _NOT_YIELDS or "IND" in code.branch:
        raise Unusable("not the pre-neutron TKE, or the charges, of all fissions and all states")
    raise Unusable(meaning(code.branch) or "not yields against mass, nor a mean mass")


def _dataset(subentry: Subentry, pointer: str, code: Code) -> pd.DataFrame:
    kind, product = _kind(code)
    quantity, reaction = QUANTITIES[kind], code.reaction
    delayed = re.search(r"(?i)\b(beta|EC|capture)\W+delayed\W+fission", subentry.text("TITLE"))
    # Such an entry may still hold its calibration with Cf-252.
    if delayed and reaction.spontaneous and str(reaction) != "Cf-252(sf)":
        raise Unusable("β-delayed fission, by its title, though coded as spontaneous")
    fields = merged_fields(subentry, pointer)
    products = kind == YIELD and code.branch != "PRE"
    variables = ["MASS", "MASS-MIN", "MASS-MAX"] * ("mass" in quantity.axes)
    variables = variables[:1] if quantity.part == quantities.OF_CHARGES else variables
    refuse_gates(
        fields, variables + ["ELEMENT", "ISOMER"] * (products or "charge" in quantity.axes)
    )
    data = fields["DATA"]
    if data.unit not in (["MEV"] if quantity.unit == "MeV" else [*PER_FISSION, "ARB-UNITS"]):
        raise Unusable(f"in the unit {data.unit}")
    if quantity.unit == "MeV" and np.nanmax(data.values) < quantities.LEAST_TKE_MEV:
        raise Unusable("the kinetic energy of one fragment")
    if kind == quantities.INDEPENDENT_YIELD and "FRC" in code.modifiers:
        kind = quantities.FRACTIONAL_YIELD
    # Without a unit, yields may be fractions, per cent or counts.
    unitless = data.unit == "ARB-UNITS" or (data.unit == "NO-DIM" and code.parameter == "FY")
    relative = unitless or "REL" in code.modifiers
    relative &= QUANTITIES[kind].unit in (quantities.PER_FISSION, "neutrons")
    if code.parameter not in ("FY", "NU"):
        # An entry's own errors in per cent are those of its yields or targets.
        fields = {h: f for h, f in fields.items() if not (f.entry_wide and f.unit == "PER-CENT")}

    energy, spread = incident(fields, reaction, code.modifiers)
    mass, low, high = (values_of(fields, heading) for heading in ("MASS", "MASS-MIN", "MASS-MAX"))
    factor, width = PER_FISSION.get(data.unit, 1.0), values_of(fields, "MASS-RSL", "NO-DIM")
    mass, values = first_known([mass, (low + high) / 2]), data.values * factor
    instrument = RADIOCHEMISTRY if products or kind in quantities.BY_ISOBAR else DETECTOR
    if products and code.product == "MASS":
        instrument = _instrument(subentry, pointer, code.branch)
    # No detector does better than 0.5 u, so a smaller number is some other error of the mass.
    blurred = instrument == DETECTOR and quantity.measures == quantities.OF_MASSES
    rows: dict[str, Any] = {
        "experiment": subentry.number[:5],
        "reaction": str(reaction),
        "energy_mev": energy,
        "energy_spread_mev": spread,
        "mass": mass,
        "mass_min": low,
        "mass_max": high,
        "yield": values,
        "uncertainty": uncertainty(fields, factor),
        "quantity": kind,
        "scale": "relative" if relative else "absolute",
        "stage": quantities.POST_NEUTRON if products else quantity.stage,
        "instrument": instrument,
        "resolution": np.where(blurred & (width >= 0.5) & (width <= 15), width, np.nan),
        "modifiers": " ".join(code.modifiers),
    }
    if kind == MEAN_HEAVY:
        if not code.particle and np.nanmin(np.abs(values - reaction.compound_mass / 2)) < 3:
            raise Unusable("a mean mass of both fragments together")
        sides = np.where(values > reaction.compound_mass / 2, MEAN_HEAVY, quantities.MEAN_LIGHT)
        rows |= {"mass": values, "yield": np.nan, "quantity": sides}
    elif kind == quantities.NEUTRONS:
        rows["quantity"] = neutron_quantity(reaction, float(np.nanmean(energy)), mass, values)
    if products:
        rows["monitor_mass"] = _monitor(subentry, pointer, fields)
    if (named := product.groupdict()).get("mass"):
        state = nuclides.state(named.get("state") or "")
        rows |= {"mass": float(named["mass"]), "charge": float(named["charge"])}
        rows["isomer"] = values_of(fields, "ISOMER") if state is None else state
    elif "ELEM" in code.product:
        rows |= {"charge": values_of(fields, "ELEMENT"), "isomer": values_of(fields, "ISOMER")}
        if not products and np.isnan(rows["charge"]).all():
            raise Unusable("element or independent yields that do not name their elements")
    table = pd.DataFrame(rows | citation(subentry, pointer))
    return _with_widths(subentry, fields, table) if kind == quantities.TKE else table


def _with_widths(subentry: Subentry, fields: dict[str, Field], rows: pd.DataFrame) -> pd.DataFrame:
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
    counts_fragments = bool(used & _FRAGMENT_COUNTERS)
    if used & _ACTIVITY:
        return RADIOCHEMISTRY
    if used & _SEPARATING:
        # Without a fragment counter it is mass spectrometry of an irradiated sample.
        return SEPARATOR if counts_fragments or branch == "SEC" else RADIOCHEMISTRY
    if counts_fragments or branch == "SEC" or (used & _KINEMATIC and not used & _GAMMA_RAYS):
        return DETECTOR
    return RADIOCHEMISTRY


def _monitor(subentry: Subentry, pointer: str, fields: dict[str, Field]) -> Array:
    """The mass whose assumed yield sets the scale of the others, if the entry names one."""
    own = subentry.codes("REACTION", pointer)[0][1]["code"].partition(")")[0]
    pattern = re.escape(own) + r"\)\d+-[A-Z]+-(\d+)[-\w]*,CUM,FY.*"
    codes = [
        (code["reaction"] or {}).get("code", "") for _, code in subentry.codes("MONITOR", pointer)
    ]
    masses = {float(match[1]) for code in codes if (match := re.fullmatch(pattern, code))}
    named = np.full_like(fields["DATA"].values, masses.pop() if len(masses) == 1 else np.nan)
    return first_known([values_of(fields, "MASS-NRM"), named])
