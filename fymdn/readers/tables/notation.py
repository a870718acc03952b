"""The ways in which a number, with or without its error, is written in one cell."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from fymdn import nuclides

_DIGITS = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)"
_POWER = r"(?:[ed][+-]?\d{1,3})?"
_PLAIN = re.compile(rf"({_DIGITS}{_POWER}) ?(%?)")
# Fortran may drop the E. One digit before the point tells 6.31-2 from the range 80-84.
_FORTRAN = re.compile(r"([+-]?\d?\.\d+)([+-]\d{1,3})(?![\d.])")
_BRACKETS = re.compile(rf"({_DIGITS})({_POWER}) ?\((\d+(?:[.,]\d+)?)\)({_POWER}) ?(%?)")
_SHARED = re.compile(rf"\((.+±.+)\) ?({_POWER}) ?(%?)")
_SIGNS = str.maketrans("−–⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "---+0123456789")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "n.a.", "none", "null", "<na>", "?", "...", "…"}
_COMMANDS = {"pm": "±", "times": "×", "cdot": "×", "nu": "ν", "sigma": "σ", "delta": "δ"}


class Number(NamedTuple):
    value: float
    error: float = math.nan
    percent: bool = False


@lru_cache(maxsize=2**16)
def parse(cell: str) -> Number | None:
    """The number in a cell, or None if it holds anything else.

    >>> [parse(cell)[:2] for cell in ("6.09(12)", "6.31+0", "1.2D-3", "5 ± 2%")]
    [(6.09, 0.12), (6.31, nan), (0.0012, nan), (5.0, 0.1)]
    """
    text = joined(cell).lower()
    if match := _SHARED.fullmatch(text):
        inner, power = parse(match[1]), _float(f"1{match[2]}")
        return inner and Number(inner.value * power, inner.error * power, bool(match[3]))
    if match := _BRACKETS.fullmatch(text):
        digits, early, error, late, percent = match.groups()
        if early and late:
            return None
        # Without a decimal mark of its own, the error counts in the value's last digit.
        places = len(re.split("[.,]", f"{digits}.")[1]) if error.isdigit() else 0
        power = int((early or late or "e0")[1:])
        return Number(
            _float(f"{digits}e{power}"), _float(f"{error}e{power - places}"), bool(percent)
        )
    parts = [_PLAIN.fullmatch(_FORTRAN.sub(r"\1e\2", part)) for part in text.split("±")]
    if not all(parts) or "±-" in text:
        return None
    (value, percent), *errors = [(_float(part[1]), bool(part[2])) for part in parts if part]
    # In "6.2 ± 2%" only the error has the sign, so it is relative.
    sizes = [e * value / 100 if share and not percent else e for e, share in errors]
    return Number(value, math.hypot(*sizes) if sizes else math.nan, percent)


def is_number(cell: str) -> bool:
    return parse(cell) is not None


def is_datum(cell: str) -> bool:
    """Whether a cell is what rows of data are made of: a number, or the name of a product."""
    return is_number(cell) or nuclides.is_product(cell)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or not cell.strip("-–—")


def joined(text: str) -> str:
    """Text in which "6.1 +/- 0.2" and "1.2 × 10^-3" are one word each."""
    text = re.sub(r"\s*(±|\+/-|\+-)\s*", "±", text)
    text = re.sub(r"(?<=[\d)]) ?[x×*·] ?10(\^|\*\*|(?=[⁻⁺⁰¹²³⁴-⁹]))", "e", text)
    return text.translate(_SIGNS).strip() if re.search(r"\d", text) else text.strip()


def without_latex(text: str) -> str:
    r"""What LaTeX would print, near enough.

    >>> without_latex(r"$\Delta Y_\mathrm{pre}$ (\%)")
    'δ Y_pre (%)'
    """
    text = re.sub(r"\\(begin|end|cline|cmidrule|label|cite)(\[.*?\]|\{[^}]*\})+", "", text)
    text = re.sub(r"\\multicolumn\{1\}\{[^}]*\}|\\\\(\[.*?\])?", "", text)
    text = re.sub(r"\\([A-Za-z]+)", lambda command: _COMMANDS.get(command[1].lower(), ""), text)
    return re.sub(r"[${}\\]", "", re.sub(r"\\[,;! ]|~", " ", text))


def _float(text: str) -> float:
    return float(text.replace(",", ".").replace("d", "e"))
