"""Which column of values each error belongs to, and how large it is in that column's unit."""

import re

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.quantities import QUANTITIES
from fymdn.reactions import MEV
from fymdn.readers.tables import notation, units
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.headings import MEASURED, Heading
from fymdn.readers.tables.roles import Series


def owners(block: Block, every: list[Series], left: dict[int, str]) -> dict[int, int]:
    """The value column of each error: the one that it names, or else the one that it follows."""
    unknown = [j for j in block.find(None, "other") if any(map(notation.is_number, block.texts(j)))]
    found, measured = {}, unknown + block.find(*MEASURED, "mass", "gamma_line")
    for i in block.find("uncertainty"):
        error = block.headings[i]
        fitting = [s.column for s in every if _fits(error, s)]
        before = max((j for j in measured if j < i), default=None)
        named = error.error_of or error.stage or error.reaction or error.energy_mev is not None
        if named and fitting:
            found[i] = max((j for j in fitting if j < i), default=fitting[0])
        elif before in fitting or (block.find("quantity") and fitting):
            found[i] = before if before in fitting else fitting[0]
        elif error.error_of or error.units & set(MEV):
            left[i] = "the error of something else"
        elif before is None or (before in block.find("mass") and block.find("uncertainty") == [i]):
            advice = "With columns=, name it 'dY' if it is the yields' error, and else 'skip'"
            raise block.error(i, f"follows no yield. {advice}")
        else:
            left[i] = f"taken for the error of {block.name(before)}; name it 'dY' if it is not"
    return found


def _fits(error: Heading, series: Series) -> bool:
    own = series.heading
    return (
        (not error.error_of or bool({own.role, series.quantity} & set(error.error_of)))
        and (not error.units & set(MEV) or QUANTITIES[series.quantity].unit == "MeV")
        and error.stage in (None, series.stage)
        and error.kinds - {"fractional"} <= own.kinds
        and error.side in (None, own.side)
        and error.energy_mev in (None, own.energy_mev)
        and error.reaction in ("", own.reaction)
    )


def parts(block: Block, series: Series, found: dict[int, int]) -> list[int]:
    """The columns to add in quadrature: a total, or statistical and systematic parts."""
    columns = [i for i, owner in found.items() if owner == series.column]
    total = [i for i in columns if block.headings[i].says("tot")]
    block.one("uncertainty", total or [i for i in columns if not block.headings[i].says("sys")])
    # Values must not lose their errors because we do not know the heading.
    if not columns and (after := series.column + 1) in block.find(None):
        cells = zip(block.texts(series.values), block.texts(after), strict=True)
        pairs = [(notation.parse(value), notation.parse(error)) for value, error in cells]
        small = [0 < e.value < v.value for v, e in pairs if v and e and np.isnan(v.error)]
        if small and np.mean(small) > 0.7:
            name = block.headings[after].text
            advice = f"pass columns={{{name!r}: 'err'}}, or {{{name!r}: 'skip'}}"
            raise block.error(after, f"may hold errors; {advice}")
    return total or columns


def of_rows(block: Block, columns: list[int], rows: pd.DataFrame, uses: dict[int, str]) -> Array:
    """The errors in the values' cells and in these columns together, in the values' unit."""
    values, inline = rows["yield"].to_numpy(), rows["uncertainty"].to_numpy()
    total = np.nan_to_num(inline)
    for i in columns:
        errors = block.numbers(i, "uncertainty")
        block.refuse(errors < 0, "has a negative uncertainty")
        errors = errors[rows.index]
        if not block.headings[i].says("sys|stat"):
            advice = f"with columns=, name {block.name(i)} 'sys' or 'skip'"
            block.refuse((rows["uncertainty"] > 0) & (errors > 0), f"has two errors; {advice}")
        errors, relative = _absolute(block, i, errors, values, rows["factor"].to_numpy())
        known = (values > 0) & (errors > 0) & (not block.is_saved)
        share = np.median(errors[known] / values[known]) if known.any() else 0
        # Without a heading, a second curve would pass for errors of nearly 100%.
        if share > (0.5 if block.assumed else 1):
            advice = "With columns=, name it 'dY/Y (%)' if it is relative, or else 'skip'"
            raise block.error(i, f"would be an error of about {100 * share:.0f}%. {advice}")
        total = np.hypot(total, np.nan_to_num(errors))
        uses[i] = f"{'relative ' * relative}error"
    return np.where(total > 0, total, np.nan)


def trend(errors: Array, yields: Array) -> float:
    """The power of the yield that the errors follow, or NaN if the yields vary too little."""
    known = (yields > 0) & (errors > 0)
    if known.sum() < 5 or yields[known].max() < 2 * yields[known].min():
        return np.nan
    return float(np.polyfit(np.log(yields[known]), np.log(errors[known]), 1)[0])


def _absolute(
    block: Block, column: int, errors: Array, values: Array, factors: Array
) -> tuple[Array, bool]:
    """Errors in the unit of their values, and whether they were given as a share of them."""
    heading, marks = block.headings[column], units.marks(block, column)
    percent, in_percent = "percent" in marks, factors == units.FACTORS["percent"]
    # "Arb. units" on both columns mean one unit, not a relative error.
    text = heading.text.lower()
    share = "relative" in marks and (percent or "rel" in text or "/" in text)
    share |= bool(re.search("fractional(?!.*(yield|cum|ind))", text))
    doubtful = percent and not share and not heading.says("abs") and "fis" not in text
    relative = share | (doubtful & ~in_percent)
    if doubtful and in_percent.any():
        relative[in_percent] = _is_share(block, column, errors[in_percent], values[in_percent])
    relative &= ~np.isnan(values)
    own = "percent" if percent else min(marks & {"fraction", *MEV}, default=None)
    absolute = errors * (units.FACTORS[own] / factors) if own else errors
    absolute = np.where(np.isnan(values), errors, absolute)
    shares = errors * np.abs(values) / (100 if percent else 1)
    return np.where(relative, shares, absolute), bool(relative.any())


def _is_share(block: Block, column: int, errors: Array, yields: Array) -> bool:
    """Whether "err (%)" beside yields in per cent is relative.

    Absolute errors grow with the yield, and relative ones stay level or fall.
    """
    known = (yields > 0) & (errors > 0)
    if not known.any():
        return False
    errors, yields = errors[known], yields[known]
    share, power, size = np.median(errors / yields), trend(errors, yields), np.median(errors)
    if power > 0.2:
        if share <= 0.5:
            return False
    elif share > 1 or (power < -0.2 and share > 0.25):
        return True
    elif size < 0.5 and share <= 0.25 and not power < -0.2:
        return False
    raise block.error(
        column,
        f"may be relative ({size:.2g}% of the yield) or in per cent per fission "
        f"({100 * share:.2g}% of the yield). With columns=, name it 'dY/Y (%)' or 'dY'",
    )
