"""Numbers in words, with as many digits as their errors support."""

import math
from collections.abc import Sequence

# Below this, a change in an error is within the noise of the draws.
_UNCHANGED = 0.02


def rounded(value: float, error: float, sign: str = "") -> str:
    """The value to the second significant digit of the error.

    >>> rounded(139.5678, 0.0996), rounded(523.4, 699), rounded(-0.0001, 0.2, "+")
    ('139.57', '520', '0.00')
    """
    if not 0 < error < math.inf:
        return f"{value:{sign}.6g}".replace("-", "−")
    places = 1 - math.floor(math.log10(float(f"{error:.1e}")))
    value = round(value, places) + 0.0
    return f"{value:{sign if value else ''}.{max(places, 0)}f}".replace("-", "−")


def plus_minus(value: float, error: float, sign: str = "") -> str:
    if not 0 < error < math.inf:
        return rounded(value, error, sign)
    return f"{rounded(value, error, sign)}\N{NBSP}±\N{NBSP}{rounded(error, error)}"


def with_unit(number: str, unit: str) -> str:
    return f"{number}{' ' * (unit not in ('', '%'))}{unit}"


def interval(value: float, low: float, high: float) -> str:
    """
    >>> interval(262.3, 151.2, 704.9)
    '260 (150 to 700)'
    """
    middle, start, end = (rounded(x, min(value - low, high - value)) for x in (value, low, high))
    return f"{middle} ({start} to {end})"


def trend(before: float, after: float) -> str:
    """What became of an error."""
    change = after / before - 1
    if abs(change) < _UNCHANGED:
        return "did not change"
    return f"{'fell' if change < 0 else 'rose'} by {abs(change):.0%}"


def capitalised(label: str) -> str:
    """For the start of a sentence. A symbol such as ν(A) stays as it is."""
    return label if label[1:2] == "(" else label[:1].upper() + label[1:]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def some(names: Sequence[str], most: int = 4) -> str:
    """
    >>> some("abc"), some("abcdef", 2)
    ('a, b and c', 'a, b and 4 more')
    """
    *first, last = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names
    return f"{', '.join(first)} and {last}" if first else last
