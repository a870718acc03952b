"""The unit of a column: from its heading, an argument, or values that leave no doubt."""

from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.quantities import KINETIC, PER_FISSION, QUANTITIES, RATIOS, SHARE, YIELD
from fymdn.reactions import MEV
from fymdn.readers.tables import notation
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.headings import Heading

FACTORS = {"percent": 0.01, "fraction": 1.0, "relative": 1.0} | MEV
OF_YIELDS = [name for name, own in QUANTITIES.items() if own.unit in (PER_FISSION, SHARE)]
SURE_WIDTH = "width|fwhm|var|dispersion|2"  # these words are never used of an error
_ASK = "Say which in the heading, as in 'Y (%)', or pass unit='percent', 'fraction' or 'relative'"


def marks(block: Block, column: int | None) -> set[str]:
    """The units in a column's heading and cells."""
    if column is None:
        return set()
    signed = (notation.parse(text) for text in block.texts(column) if "%" in text)
    return set(block.headings[column].units) | {"percent" for n in signed if n and n.percent}


def of_energy(stated: Set[str]) -> str:
    return min(stated & set(MEV), default="mev")


def of_curve(block: Block, column: int, curve: pd.DataFrame, stated: set[str], grid: bool) -> str:
    """One of FACTORS. The cells of a `grid` may be per MeV, so only a whole total tells theirs."""
    quantity, scale, asked = curve["quantity"].iloc[0], set(curve["scale"]), block.options.unit
    named = [name for name in ("percent", "fraction") if name in stated and not grid]
    marked = "relative" if stated & {"relative", "counts"} else named[0] if named else None
    if quantity not in OF_YIELDS:
        if marked == "percent" and quantity not in RATIOS and not block.find("quantity"):
            raise block.error(column, f"cannot be in per cent, if it is {quantity}")
        if "relative" in (marked, *scale) or (marked and quantity in RATIOS):
            return "relative" if "relative" in scale else str(marked)
        return of_energy(stated) if quantity in KINETIC else "fraction"
    if marked and asked not in (None, marked, "relative"):
        raise block.error(column, f"is marked as {marked}, but unit={asked!r}")
    peak, said = curve["yield"].max(), list(block.remarks.about("percent", "relative"))
    # The long table's own headings are in its own unit.
    ours = block.is_headed("dataset reaction energy_mev yield")
    ours |= quantity != YIELD and block.is_headed("quantity yield")
    fallback = "relative" if grid else said[0] if len(said) == 1 else None
    if (scale == {"absolute"} or (ours and not fallback)) and (peak <= 0.2 or quantity != YIELD):
        fallback = "fraction"
    unit = "relative" if "relative" in scale else asked or marked or by_total(curve) or fallback
    if unit is None:
        problem = f"sums to {curve['yield'].sum():.4g}, which does not tell per cent from fractions"
        raise block.error(column, f"{problem}. {_ASK}")
    # A measured share of an isobar may come out a little above 1.
    if unit != "relative" and peak * FACTORS[unit] > 1 + (QUANTITIES[quantity].unit == SHARE) / 2:
        raise block.error(column, f"reaches {peak:g}, too large for the unit {unit!r}. {_ASK}")
    return unit


def by_total(curve: pd.DataFrame) -> str | None:
    """A curve that holds one whole peak or both totals 1 or 2, as a sum or as an integral."""
    quantity = QUANTITIES[curve["quantity"].iloc[0]]
    axis, span = quantity.axes[0], 20 if quantity.axes == ("mass",) else 8
    curve = curve.sort_values(axis)
    places, values = curve[axis].to_numpy(), curve["yield"].to_numpy()
    peaked = np.ptp(places) >= span and max(values[0], values[-1]) <= 0.35 * values.max()
    if peaked and len(quantity.axes) == 1:
        for total in (values.sum(), np.trapezoid(values, places)):
            for name, size in (("fraction", 1), ("percent", 100)):
                if any(abs(total / (size * peaks) - 1) < 0.12 for peaks in (1, 2)):
                    return name
    return None


def as_sigma(heading: Heading, widths: Array, errors: Any) -> tuple[Array, Any]:
    """Widths and their errors as standard deviations, from an FWHM or a variance."""
    if heading.says("fwhm"):
        return widths / np.sqrt(8 * np.log(2)), errors / np.sqrt(8 * np.log(2))
    if heading.says("var|2"):
        roots = np.sqrt(widths.clip(0))
        return roots, errors / (2 * np.where(roots > 0, roots, np.nan))
    return widths, errors
