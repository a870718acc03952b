"""From the yields of nuclides to those of their masses, in rows of the long-form table."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from fymdn import decay
from fymdn.quantities import YIELD
from fymdn.table import CURVE

POINT = [*CURVE, "mass"]
_CHARGES = NormalDist(0, 0.6)  # of an isobar, about their mean
_WHOLE = 0.95


def has_isomers(rows: pd.DataFrame) -> np.ndarray:
    return decay.library().has_isomers(*rows[["charge", "mass"]].to_numpy(float).T)


def sort_states(rows: pd.DataFrame, by: Sequence[str] = ()) -> tuple[pd.Series, pd.Series]:
    """Of yields that add up: the states whose total is given too, and those that lack a partner."""
    named = rows["isomer"].notna()
    kinds = pd.DataFrame({"total": ~named, "ground": rows["isomer"] == 0, "m": rows["isomer"] == 1})
    has = kinds.groupby([rows[c] for c in (*by, "mass", "charge")], dropna=False).transform("any")
    whole = has["ground"] & (has["m"] | ~has_isomers(rows))
    return named & has["total"], named & ~has["total"] & ~whole


def are_resolved(rows: pd.DataFrame) -> bool:
    """Whether some mass has several charges."""
    return "charge" in rows and rows.drop_duplicates([*POINT, "charge"]).duplicated(POINT).any()


def summed(rows: pd.DataFrame, keep: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each mass, and for each value of the columns to `keep`. Errors add in squares."""
    if "isomer" in rows and not keep:
        rows = rows[~sort_states(rows, CURVE)[0]].assign(quantity=YIELD)
    points = rows.groupby([*POINT, *keep], sort=False, dropna=False)
    variance = (rows["uncertainty"] ** 2).groupby(points.ngroup()).transform("sum")
    total = {
        "yield": points["yield"].transform("sum"),
        "uncertainty": np.sqrt(variance.where(variance > 0)),
    }
    lost = [column for column in ("charge", "isomer") if column in rows and column not in keep]
    return rows.assign(**total).drop_duplicates([*POINT, *keep]).drop(columns=lost)


def are_whole(curve: pd.DataFrame) -> pd.Series:
    """Which rows of one curve of independent yields lie in an isobar that is all there.

    None does unless most of the yield does: such a curve is one of single nuclides.
    """
    spare, lone = sort_states(curve)
    yields, masses = curve["yield"].clip(lower=0).where(~spare, 0), curve["mass"]
    complete = np.ptp(masses) >= 20 and min(abs(yields.sum() / n - 1) for n in (1, 2)) < 0.01
    # Libraries leave out the isomers to which they give no yield.
    lone &= ~((curve["isomer"] == 0) & complete)

    def by_mass(values: pd.Series) -> pd.Series:
        return values.groupby(masses).transform("sum")

    # The share of its isobar that should fall on each of these charges.
    offset = curve["charge"] - by_mass(yields * curve["charge"]) / by_mass(yields)
    shares = (offset + 0.5).map(_CHARGES.cdf) - (offset - 0.5).map(_CHARGES.cdf)
    share = by_mass(shares.where(~lone & ~curve.duplicated(["mass", "charge"]), 0))
    whole = (share >= _WHOLE) | (by_mass(yields) == 0)
    if yields[whole].sum() > 0.8 * yields.sum():
        return whole
    # Narrower isobars lack nothing, if they already add up to whole peaks.
    return pd.Series(complete, curve.index)
