"""Fission products: the ways people write them."""

import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

TOTAL = -1.0  # all states together, where a table says so. The long table has NaN for it.
_STATES = {"g": 0.0, "gs": 0.0, "ground": 0.0, "m": 1.0, "m1": 1.0, "m2": 2.0, "m3": 3.0}
_STATES |= dict.fromkeys(("m+g", "g+m", "t", "tot", "total", "sum"), TOTAL)
_STATE = r"m\+g|g\+m|m[123]?|gs?"
_NAMES = (
    re.compile(rf"(?:\d\d?-)?(?P<element>[a-z]+)-?(?P<mass>\d{{1,3}})-?(?P<state>{_STATE})?"),
    re.compile(rf"(?P<mass>\d{{1,3}})-?(?P<element>[a-z]+?)-?(?P<state>{_STATE})?"),
    re.compile(r"(?P<mass>\d{1,3})-?(?P<element>[a-z]+)(?P<state>)"),
    re.compile(rf"(?P<mass>\d{{1,3}})(?P<state>{_STATE})-?(?P<element>[a-z]+)"),
)
_HEAVY = r"(?<![\w.])(2\d\d\}?-?[a-z]{1,3}|[a-z]{1,2}-?2\d\dm?)\b( ?\((sf|[^()]{1,9}, ?f)\))?"


class Nuclide(NamedTuple):
    charge: float
    mass: float
    isomer: float = math.nan  # if no state is named


@lru_cache(maxsize=2**13)
def parse(text: str) -> Nuclide | None:
    """The nuclide of this name, or None if it is no name of one.

    >>> [tuple(parse(name)) for name in ("Cs-137", "¹³³ᵐXe", "99Mo", "52-TE-133-G")]
    [(55, 137, nan), (54, 133, 1.0), (42, 99, nan), (52, 133, 0.0)]
    """
    plain = _plain(text[:40])
    for match in filter(None, (name.fullmatch(plain) for name in _NAMES)):
        charge, mass = element(match["element"]), int(match["mass"])
        if charge and 2 * charge - 2 < mass <= 3 * charge + 2:
            return Nuclide(charge, mass, _STATES.get(match["state"], math.nan))
    return None


def name(charge: int, mass: int, isomer: int = 0) -> str:
    """
    >>> name(54, 135, 1), name(51, 126, 2)
    ('Xe-135m', 'Sb-126m2')
    """
    import periodictable

    return f"{periodictable.elements[charge].symbol}-{mass}{('', 'm', 'm2', 'm3')[isomer]}"


def product(text: str, with_state: bool = False) -> Nuclide | None:
    """A product by its name or code. An element has no mass, and a bare mass no charge.

    >>> tuple(product("55137")), tuple(product("541351", with_state=True)), tuple(product("Xe"))
    ((55.0, 137.0, nan), (54.0, 135.0, 1.0), (54, nan, nan))
    """
    if not re.fullmatch(r"\d+([.,]0*)?|\d\.\d+[eE]\+?\d+", text):
        charge = element(text)
        return parse(text) if is_product(text) else Nuclide(charge, math.nan) if charge else None
    code = float(text.replace(",", "."))
    code, isomer = divmod(code, 10) if with_state else (code, math.nan)
    z, mass = divmod(code, 1000)
    valid = mass % 1 == 0 and not isomer > 3 and (not z or z <= mass <= 3 * z + 2)
    return Nuclide(z or math.nan, mass, isomer) if valid else None


def is_product(text: str) -> bool:
    """Whether this names a nuclide that is lighter than any target."""
    return (nuclide := parse(text)) is not None and nuclide.charge < 80


def heavy(text: str) -> list[str]:
    """The targets that a text names, each with any reaction that follows it, in lower case.

    >>> heavy("Mo-99 from ²³⁵U(n,f) and Pu239")
    ['235u(n,f)', 'pu239']
    """
    found = re.finditer(_HEAVY, unicodedata.normalize("NFKC", text).lower())
    return [match[0] for match in found if (own := parse(match[1])) and own.charge >= 88]


def element(text: str) -> int | None:
    """The charge of a symbol or a name."""
    return _charges().get(text.lower())


def state(text: str) -> float | None:
    """0 for the ground state, 1 to 3 for an isomer, or TOTAL. None if it is no state."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return _STATES.get(_plain(text).replace(".", ""))
    return number if number in _STATES.values() else None


def _plain(text: str) -> str:
    # NFKC turns superscripts into plain characters. The rest is left by LaTeX.
    plain = unicodedata.normalize("NFKC", text).lower()
    return re.sub(r"[‐-―−]", "-", re.sub(r"[\s_^{}$()\[\]]", "", plain))


@cache
def _charges() -> dict[str, int]:
    import periodictable

    elements = [own for own in periodictable.elements if own.number]
    names = {name.lower(): own.number for own in elements for name in (own.symbol, own.name)}
    return names | {"caesium": 55}
