"""What a value is of, and what it is taken relative to: a denominator, or a monitor."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from fymdn import nuclides, quantities
from fymdn.quantities import INDEPENDENT_YIELD, NUBAR, YIELD
from fymdn.readers.exfor.codes import Code, quantity_of, terms
from fymdn.readers.exfor.fields import Fields, values_of
from fymdn.readers.exfor.records import Subentry, Unusable
from fymdn.readers.exfor.spectra import incident

Subject = dict[str, Any]  # columns of the long table
_CASE, _PRODUCT = ("reaction", "energy_mev"), ("quantity", "mass", "charge", "isomer")
_ENERGY = re.compile("EN|KT")
_COMPARED = (YIELD, INDEPENDENT_YIELD, quantities.ELEMENT_YIELD, NUBAR)


def of_values(fields: Fields, codes: list[Code]) -> Subject:
    """The subject of the first term, with the quantity and the denominator of any ratio."""
    parts = [
        _subject(fields, code, "NM" if i < len(codes) / 2 else "DN", codes[0])
        for i, code in enumerate(codes)
    ]
    if len(parts) == 1:
        return parts[0]
    top, under, *rest = parts
    kinds = {part["quantity"] for part in parts}
    if not kinds <= set(_COMPARED) or "PRE" in {code.branch for code in codes}:
        raise Unusable("a ratio, but not of product yields or of prompt neutrons")
    kind = quantities.NUBAR_RATIO if kinds == {NUBAR} else quantities.YIELD_RATIO
    if rest:
        paired = _same(_PRODUCT, top, rest[0]) and _same(_PRODUCT, under, rest[1])
        if not (paired and _same(_CASE, top, under) and _same(_CASE, *rest)):
            raise Unusable("a ratio of ratios that is no R-value")
        kind, under = quantities.R_VALUE, rest[1]
    elif "charge" in top and _same((*_CASE, "mass"), top, under):
        if "charge" not in under:
            return top | {"quantity": quantities.SHARES[top["quantity"]]}
        if _same(("quantity", "charge"), top, under):
            kind = quantities.ISOMERIC_RATIO
    ratios = {"quantity": kind, "numerator_quantity": top["quantity"]}
    return top | ratios | _prefixed("denominator", under)


def monitor(subentry: Subentry, pointer: str, fields: Fields, code: Code) -> Subject:
    """The value that was assumed to set the scale, if the entry names just one."""
    found: dict[str, Subject] = {}
    for _, item in subentry.codes("MONITOR", pointer):
        with suppress(Unusable):
            own, *others = terms(item["reaction"]) if item["reaction"] else [None, None]
            if own and not others and own.branch != "PRE" and quantity_of(own)[0] in _COMPARED:
                assumed = fields.get(item["heading"] or "MONIT")
                named = _subject(fields, own, "NRM", code)
                named["yield"] = assumed.per_fission if assumed else np.nan
                found.setdefault(str(own), named)
    if len(found) != 1:
        return {"monitor_mass": values_of(fields, "MASS-NRM")}
    return _prefixed("monitor", *found.values())


def _subject(fields: Fields, code: Code, side: str, first: Code) -> Subject:
    """Headings that end in the term's `side` stand in for the common ones."""
    own = {
        heading.replace(f"-{side}", "").replace("ELEM", "ELEMENT").replace("DUM", "DUMMY"): field
        for heading, field in fields.items()
        if heading.endswith(f"-{side}")
    }
    thermal = "MXW" in code.modifiers and "MXW" not in first.modifiers
    if code is not first and (thermal or any(map(_ENERGY.match, own))):
        fields = {h: field for h, field in fields.items() if not _ENERGY.match(h)}
    fields = fields | own
    kind, named = quantity_of(code)
    energy, spread = incident(fields, code.reaction, code.modifiers)
    mass, charge, isomer = (values_of(fields, h) for h in ("MASS", "ELEMENT", "ISOMER"))
    found = {"quantity": kind, "reaction": str(code.reaction), "energy_mev": energy}
    found |= {"energy_spread_mev": spread, "mass": np.where("MASS" in code.product, mass, np.nan)}
    if named.get("mass"):
        state = nuclides.state(named["state"] or "")
        found |= {c: np.full_like(mass, named[c]) for c in ("mass", "charge")}
        listed = np.where((mass == found["mass"]) & (code is first), isomer, np.nan)
        found["isomer"] = listed if state is None else np.full_like(mass, state)
    elif "ELEM" in code.product and code.branch != "CHN":
        found |= {"charge": charge, "isomer": isomer}
    return found


def _same(columns: tuple[str, ...], one: Subject, other: Subject) -> bool:
    pairs = ((one.get(column, np.nan), other.get(column, np.nan)) for column in columns)
    return all(np.all((a == b) | ((a != a) & (b != b))) for a, b in pairs)


def _prefixed(prefix: str, named: Subject) -> Subject:
    return {f"{prefix}_{c}": values for c, values in named.items() if c != "energy_spread_mev"}
