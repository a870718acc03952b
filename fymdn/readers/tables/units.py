"""Per cent, fraction or relative: from a heading, an argument, or values that leave no doubt."""

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.quantities import YIELD
from fymdn.readers.tables.headings import Heading
from fymdn.table import CURVE

_ASK = (
    "Say which in the heading, as in 'Yield (%)', or pass unit='percent', 'fraction' or 'relative'"
)


def of_yields(
    source: str, rows: pd.DataFrame, stated: set[str], unit: str | None, fallback: str | None
) -> np.ndarray:
    """The unit of each row. The `fallback` is for a curve whose total does not tell."""
    stated = stated | ({"relative"} if "counts" in stated else set())
    heading = next((name for name in ("relative", "percent", "fraction") if name in stated), None)
    if heading and unit not in (None, heading, "relative"):
        raise ValueError(f"{source}: the yields are marked as {heading}, but unit={unit!r}")
    found = pd.Series(
        np.where(rows["scale"] == "relative", "relative", unit or heading or ""), rows.index, object
    )
    measured = (rows["quantity"] == YIELD) & rows["yield"].notna()
    for _, curve in rows[measured & (found != "relative")].groupby(CURVE, sort=False):
        peak = curve["yield"].max()
        declared = "fraction" if (curve["scale"] == "absolute").all() else fallback
        if declared == "fraction" and peak > 0.2:
            declared = None
        own = unit or heading or by_total(curve) or declared
        if own is None:
            raise ValueError(
                f"{source}: the yields sum to {curve['yield'].sum():.4g}, which does not tell "
                f"per cent from fractions. {_ASK}"
            )
        if peak > {"percent": 100, "fraction": 1}.get(own, np.inf):
            raise ValueError(
                f"{source}: a yield of {peak:g} is too large for the unit {own!r}. {_ASK}"
            )
        found[curve.index] = own
    # Masses and neutrons keep their size, whatever the yields are in.
    return np.where(
        rows["quantity"] == YIELD,
        found,
        np.where(rows["scale"] == "relative", "relative", "fraction"),
    )


def by_total(curve: pd.DataFrame) -> str | None:
    """A curve that holds one whole peak or both totals 1 or 2, as a sum or as an integral."""
    curve = curve.sort_values("mass")
    masses, values = curve["mass"].to_numpy(), curve["yield"].to_numpy()
    if np.ptp(masses) < 20 or max(values[0], values[-1]) > 0.35 * values.max():
        return None
    for total in (values.sum(), np.trapezoid(values, masses)):
        for name, size in (("fraction", 1), ("percent", 100)):
            if any(abs(total / (size * peaks) - 1) < 0.12 for peaks in (1, 2)):
                return name
    return None


def absolute_errors(
    where: str, heading: Heading, errors: Array, yields: Array, in_percent: np.ndarray
) -> tuple[Array, bool]:
    """Errors in the unit of their yields, and whether they were given as a share of them."""
    percent = "percent" in heading.units
    # "Arb. units" on both columns mean one unit, not a relative error.
    text = heading.text.lower()
    share = "relative" in heading.units and (percent or "rel" in text or "/" in text)
    share |= "fractional" in text
    relative = np.full(len(errors), share) | (percent & ~in_percent & ~heading.says("abs"))
    if percent and not share and not heading.says("abs") and in_percent.any():
        relative[in_percent] = _is_share(where, errors[in_percent], yields[in_percent])
    relative &= ~np.isnan(yields)
    errors = np.where(relative, errors * np.abs(yields) / (100 if percent else 1), errors)
    if "fraction" in heading.units and not percent and not share:
        errors = np.where(in_percent, 100 * errors, errors)
    elif percent and heading.says("abs"):
        errors = np.where(in_percent, errors, errors / 100)
    return errors, bool(relative.any())


def trend(errors: Array, yields: Array) -> float:
    """The power of the yield that the errors follow, or NaN if the yields vary too little."""
    known = (yields > 0) & (errors > 0)
    if known.sum() < 5 or yields[known].max() < 2 * yields[known].min():
        return np.nan
    return float(np.polyfit(np.log(yields[known]), np.log(errors[known]), 1)[0])


def _is_share(where: str, errors: Array, yields: Array) -> bool:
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
    raise ValueError(
        f"{where} may be relative ({size:.2g}% of the yield) or in per cent per fission "
        f"({100 * share:.2g}% of the yield). With columns=, name it 'dY/Y (%)' or 'dY'"
    )
