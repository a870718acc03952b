"""What the fields of an EXFOR subentry mean: its variables, energies, errors and citation."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from fymdn.checks import Array
from fymdn.reactions import THERMAL_MEV, Reaction
from fymdn.readers.exfor.records import PER_FISSION, Field, Subentry, Unusable

_MEV = {"GEV": 1e3, "MEV": 1.0, "KEV": 1e-3, "EV": 1e-6, "MILLI-EV": 1e-9, "MICRO-EV": 1e-12}
SPECTRA = {"FIS", "FST", "SPA", "EPI"}
# Any other heading is a variable that the data are gated on, such as E, TKE or ANG.
_HARMLESS = re.compile(
    r"[+-].*|(EN|KT|WVE-LN|DATA|ERR|MISC|MONIT|ASSUM|HL|RATIO)([-\d].*)?|.*-(ERR|RSL|NRM).*"
    r"|(MASS|ELEM|ISOMER)-(NM|DN)|FLAG|DECAY-FLAG|SPIN J|PARITY|THICKNESS|TEMP"
)

Fields = dict[str, Field]  # by heading


def merged_fields(subentry: Subentry, pointer: str) -> Fields:
    """The fields that apply to one pointer, with constants spread over the rows."""
    rows = len(subentry.columns[0].values) if subentry.columns else 0
    merged: Fields = {}
    for field in (*subentry.constants, *subentry.columns):
        if field.pointer not in ("", pointer) or np.isnan(field.values).all():
            continue
        unit, values = field.unit, np.broadcast_to(field.values, rows)
        if unit in _MEV:
            unit, values = "MEV", values * _MEV[unit]
        # A heading may repeat in another unit, each column filling some of the rows.
        if (earlier := merged.get(field.heading)) and earlier.unit == unit:
            several = np.abs(values - earlier.values) > 0
            if several.any() and field.heading.startswith("MASS"):
                raise Unusable("a sum over several masses")
            values = np.where(np.isnan(values), earlier.values, values)
            # Two states in one row are their sum.
            values[several & field.heading.startswith("ISOMER")] = np.nan
        merged[field.heading] = replace(field, pointer=pointer, unit=unit, values=values)
    if not rows or "DATA" not in merged:
        superseded = "SPSDD" in citation(subentry, pointer)["status"]
        raise Unusable("superseded, and without data" if superseded else "without data")
    return merged


def refuse_gates(fields: Fields, variables: Collection[str]) -> None:
    """Any heading beyond the expected `variables` selects some of the events."""
    if gated := [h for h in fields if h not in variables and not _HARMLESS.fullmatch(h)]:
        raise Unusable(f"gated on {', '.join(gated)}")


def energies(fields: Fields, reaction: Reaction, modifiers: Collection[str] = ()) -> Array:
    """The incident energy of each row in MeV: a range's midpoint, or a spectrum's cut-off."""
    if reaction.spontaneous:
        return np.zeros_like(fields["DATA"].values)

    def column(heading: str) -> Array:
        return values_of(fields, heading, "MEV")

    candidates = [column(heading) for heading in ("EN", "EN-APRX", "EN-MEAN", "EN-RES")]
    candidates.append((column("EN-MIN") + column("EN-MAX")) / 2)
    candidates += [column(heading) for heading in ("EN-DUMMY", "KT", "KT-DUMMY", "EN-MAX")]
    candidates += [column("EN-MIN")] * (not SPECTRA.isdisjoint(modifiers))
    candidates += [np.full_like(column("EN"), THERMAL_MEV)] * ("MXW" in modifiers)
    energy = first_known(candidates)
    if np.isnan(energy).all():
        raise Unusable("without a neutron energy")
    # Unit conversion leaves 0.0253 eV a last digit away from 2.53e-8 MeV.
    levels, index = np.unique(energy, return_inverse=True)
    return np.array([float(f"{level:.10g}") for level in levels])[index]


def uncertainty(fields: Fields, factor: float) -> Array:
    """The total error if it is given, else its parts in quadrature. Digitising errors stay out."""
    data = fields["DATA"]

    def combined(pattern: str) -> Array:
        variance = np.zeros_like(data.values)
        for heading, field in fields.items():
            if not re.fullmatch(rf"[+-]?({pattern})", heading):
                continue
            if field.unit == "PER-CENT":
                error = field.values / 100 * data.values * factor
            else:
                error = field.values * (
                    factor if field.unit == data.unit else PER_FISSION.get(field.unit, np.nan)
                )
            variance += np.nan_to_num(error) ** 2 * (0.5 if heading[0] in "+-" else 1)
        return np.where(variance > 0, np.sqrt(variance), np.nan)

    return first_known([combined(p) for p in ("ERR-T", "DATA-ERR", r"ERR-(S|SYS|\d+)|DATA-ERR\d")])


def values_of(fields: Fields, heading: str, unit: str | None = None) -> Array:
    """A field's values, or blanks if it is missing or in another unit."""
    if heading in fields and unit in (None, fields[heading].unit):
        return fields[heading].values
    return np.full_like(fields["DATA"].values, np.nan)


def first_known(candidates: list[Array]) -> Array:
    stacked = np.array(candidates)
    return stacked[np.isfinite(stacked).argmax(0), np.arange(stacked.shape[1])]


def citation(subentry: Subentry, pointer: str) -> dict[str, Any]:
    def codes(keyword: str) -> list[Any]:
        return [code for _, code in subentry.codes(keyword, pointer)]

    reference = next((code["code"] for code in codes("REFERENCE")), "")
    date = re.search(r",(\d{2,8})\)?$", reference)
    year = (
        None
        if not date
        else int(date[1][:4] if re.match(r"(19|20)\d\d", date[1]) else "19" + date[1][:2])
    )
    return {
        "author": ", ".join(next(iter(codes("AUTHOR")), [])),
        "year": year or np.nan,
        "reference": reference,
        "method": " ".join(dict.fromkeys(m for code in codes("METHOD") for m in code)),
        "status": " ".join(dict.fromkeys(s for code in codes("STATUS") for s in code["status"])),
    }
