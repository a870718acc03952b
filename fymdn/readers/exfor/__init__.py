"""Which EXFOR data are mass yields, mean masses or prompt neutrons, and their rows."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.physics.charge import neutron_quantity
from fymdn.quantities import (
    DETECTOR,
    MASSLESS,
    MEAN_HEAVY,
    MEAN_LIGHT,
    MOMENTS,
    NEUTRONS,
    OF_MASSES,
    POST_NEUTRON,
    PRE_NEUTRON,
    QUANTITIES,
    RADIOCHEMISTRY,
    SEPARATOR,
    YIELD,
)
from fymdn.reactions import Reaction
from fymdn.readers.exfor import energies_and_charges
from fymdn.readers.exfor.fields import (
    PER_FISSION,
    Unusable,
    citation,
    energies,
    first_known,
    gates,
    merged_fields,
    uncertainty,
    values_of,
)
from fymdn.readers.exfor.records import Field, Subentry, subentries
from fymdn.readers.exfor.spectra import incident
from fymdn.table import COLUMNS

__all__ = ["Unusable", "classify", "energies", "gates", "merged_fields", "read"]

_NOT_YIELDS = ("NU", "KE", "AKE", "ZP")  # the other parameters that are read
_STATES = {"G": 0, "M": 1, "M1": 1, "M2": 2}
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


class _Code(NamedTuple):
    reaction: Reaction
    product: str
    branch: str
    parameter: str
    particle: str
    modifiers: list[str]


def read(path: Path) -> pd.DataFrame:
    parts: dict[str, pd.DataFrame] = {}
    skipped = []
    for subentry in subentries(path):
        for pointer, code in subentry.codes("REACTION"):
            name = f"{subentry.number}.{pointer}" if pointer else subentry.number
            try:
                columns = _dataset(subentry, pointer, _parse(code))
            except Unusable as reason:
                skipped.append(f"{name} ({code['code']}): {reason}")
                continue
            labels = {"dataset": name, "experiment": name[:5], **citation(subentry, pointer)}
            rows = pd.DataFrame(columns | labels)
            whole = (rows["mass"] > 0) | rows["quantity"].isin(MASSLESS)
            whole &= rows["yield"].notna() | rows["quantity"].isin(MOMENTS)
            whole &= rows["energy_mev"].notna()
            if not whole.all():
                skipped.append(f"{name}: {(~whole).sum()} rows without a mass, energy or value")
            if name in parts and not parts[name].equals(rows[whole]):
                raise ValueError(f"{path} holds two different versions of {name}")
            if whole.any():
                parts[name] = rows[whole]
    if not parts:
        held = "\n  ".join([*skipped[:12], *["…"][: len(skipped) > 12]]) or "no data subentry"
        raise ValueError(
            f"{path} has no mass yields or prompt neutrons, and no kinetic energies or charges. "
            f"It holds:\n  {held}"
        )
    table = pd.concat(parts.values(), ignore_index=True)
    table = table.reindex(columns=[*COLUMNS, *(c for c in table if c not in COLUMNS)])
    table.attrs["skipped"] = tuple(skipped)
    return table


def classify(code: dict[str, Any]) -> tuple[Reaction, str, str, str, list[str]]:
    """The reaction, product, parameter, particle and modifiers of measured pre-neutron yields."""
    reaction, product, branch, parameter, particle, modifiers = _parse(code)
    if parameter in _NOT_YIELDS:
        raise Unusable("another quantity")
    if branch != "PRE":
        raise Unusable(_meaning(branch) or "not coded as plain pre-neutron data")
    return reaction, product, parameter, particle, modifiers


def _parse(code: dict[str, Any]) -> _Code:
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
    return _Code(reaction, product, branch, parameter, particle, modifiers)


def _meaning(branch: str) -> str:
    return next((meaning for key, meaning in _BRANCHES.items() if key in branch.split("/")), "")


def _kind(code: _Code) -> tuple[str, re.Match[str]]:
    """The quantity that a code stands for, and what it says of the product."""
    for name, quantity in QUANTITIES.items():
        if match := re.fullmatch(quantity.exfor, f"{code.product},{code.branch},{code.parameter}"):
            sides = ("LF", "HF") if quantity.measures == OF_MASSES else ("LF+HF",)
            if code.particle not in ("", "FF", *sides):
                raise Unusable(f"given for the particle {code.particle}")
            return name, match
    if code.parameter == "FY/DE":
        raise Unusable("yields resolved in kinetic energy")
    if code.parameter == "NU":
        raise Unusable("not the prompt neutrons of binary fission, in all or by mass")
    if code.parameter in _NOT_YIELDS or "IND" in code.branch:
        raise Unusable("not the pre-neutron TKE, or the charges, of all fissions and all states")
    raise Unusable(_meaning(code.branch) or "not yields against mass, nor a mean mass")


def _dataset(subentry: Subentry, pointer: str, code: _Code) -> dict[str, Any]:
    kind, product = _kind(code)
    reaction = code.reaction
    delayed = re.search(r"(?i)\b(beta|EC|capture)\W+delayed\W+fission", subentry.title)
    # Such an entry may still hold its calibration with Cf-252.
    if delayed and reaction.spontaneous and str(reaction) != "Cf-252(sf)":
        raise Unusable("β-delayed fission, by its title, though coded as spontaneous")
    fields = merged_fields(subentry, pointer)
    if QUANTITIES[kind].measures != OF_MASSES:
        return energies_and_charges.columns(
            subentry, fields, (kind, product), reaction, code.modifiers
        )
    variables = [] if not code.product else ["MASS", "MASS-MIN", "MASS-MAX"]
    if after_neutrons := kind == YIELD and code.branch != "PRE":
        variables += ["ELEMENT", "ISOMER"]
    if gated := gates(fields, variables):
        raise Unusable(f"gated on {', '.join(gated)}")
    data = fields["DATA"]
    if data.unit not in (*PER_FISSION, "ARB-UNITS"):
        raise Unusable(f"in the unit {data.unit}")
    factor = PER_FISSION.get(data.unit, 1.0)
    # Without a unit, yields may be fractions, per cent or counts.
    unitless = data.unit == "ARB-UNITS" or (data.unit == "NO-DIM" and code.parameter == "FY")
    relative = kind != MEAN_HEAVY and (unitless or "REL" in code.modifiers)
    if kind == MEAN_HEAVY:
        # An entry's own errors in per cent are those of its yields, energies or targets.
        fields = {h: f for h, f in fields.items() if not (f.entry_wide and f.unit == "PER-CENT")}

    energy, spread = incident(fields, reaction, code.modifiers)
    mass, low, high = (values_of(fields, heading) for heading in ("MASS", "MASS-MIN", "MASS-MAX"))
    mass, values = first_known([mass, (low + high) / 2]), data.values * factor
    width = values_of(fields, "MASS-RSL", "NO-DIM")
    rows: dict[str, Any] = {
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
        "stage": PRE_NEUTRON,
        "instrument": DETECTOR,
        # No detector does better than 0.5 u, so a smaller number is some other error of the mass.
        "resolution": np.where((width >= 0.5) & (width <= 15), width, np.nan),
        "modifiers": " ".join(code.modifiers),
    }
    if kind == MEAN_HEAVY:
        if not code.particle and np.nanmin(np.abs(values - reaction.compound_mass / 2)) < 3:
            raise Unusable("a mean mass of both fragments together")
        quantity = np.where(values > reaction.compound_mass / 2, MEAN_HEAVY, MEAN_LIGHT)
        rows |= {"mass": values, "yield": np.nan, "quantity": quantity}
    elif kind == NEUTRONS:
        rows["quantity"] = neutron_quantity(reaction, float(np.nanmean(energy)), mass, values)
    elif after_neutrons:
        rows |= {"stage": POST_NEUTRON, "monitor_mass": _monitor(subentry, pointer, fields)}
        if code.product != "MASS":
            rows |= _nuclides(product, fields) | {"instrument": RADIOCHEMISTRY}
        else:
            rows["instrument"] = _instrument(subentry, pointer, code.branch)
        if rows["instrument"] != DETECTOR:
            rows["resolution"] = np.nan
    return rows


def _nuclides(product: re.Match[str], fields: dict[str, Field]) -> dict[str, Any]:
    """The nuclide of each cumulative yield, from the code or from the columns."""
    if product["mass"]:
        named = {"mass": float(product["mass"]), "charge": float(product["charge"])}
        return named | {"isomer": float(_STATES.get(product["state"], np.nan))}
    return {"charge": values_of(fields, "ELEMENT"), "isomer": values_of(fields, "ISOMER")}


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
