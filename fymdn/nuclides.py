"""Fission products: the ways people write them, and which of their states make up a whole."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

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
# The masses of each element at which yields are reported by state.
_WITH_ISOMERS = {
    29: (68, 70, 76),
    30: (69, 71, 73, 77),
    31: (72, 74),
    32: range(71, 82, 2),
    33: (82, 84),
    34: range(77, 84, 2),
    35: (79, 80, 82, 84),
    36: range(79, 86, 2),
    37: (84, 86, 90, 98),
    38: (85, 87),
    39: (89, 90, 91, 93, 96, 97, 98, 100, 102),
    40: (89, 90),
    41: (93, 94, 95, 97, 98, 99, 100, 102, 104),
    43: (97, 99, 102),
    44: (103, 113),
    45: (*range(101, 107), *range(108, 117, 2)),
    46: range(107, 116, 2),
    47: range(107, 123),
    48: range(111, 126, 2),
    49: range(112, 132),
    50: (*range(117, 128, 2), 128, 129, 130, 131),
    51: (122, 124, 126, 128, 129, 130, 132, 134),
    52: range(123, 134, 2),
    53: (130, 132, 133, 134, 136),
    54: (129, 131, 132, 133, 134, 135),
    55: (134, 135, 136, 138, 144),
    56: (135, 136, 137),
    57: (146,),
    59: (142, 144, 148),
    61: (148, 152, 154),
    63: (152, 154),
}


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


def has_isomers(rows: pd.DataFrame) -> np.ndarray:
    places = zip(rows["charge"], rows["mass"], strict=True)
    return np.array([mass in _WITH_ISOMERS.get(charge, ()) for charge, mass in places], bool)


def sort_states(rows: pd.DataFrame, by: Sequence[str] = ()) -> tuple[pd.Series, pd.Series]:
    """Of yields that add up: the states whose total is given too, and those that lack a partner."""
    named = rows["isomer"].notna()
    kinds = pd.DataFrame({"total": ~named, "ground": rows["isomer"] == 0, "m": rows["isomer"] == 1})
    has = kinds.groupby([rows[c] for c in (*by, "mass", "charge")], dropna=False).transform("any")
    whole = has["ground"] & (has["m"] | ~has_isomers(rows))
    return named & has["total"], named & ~has["total"] & ~whole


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
