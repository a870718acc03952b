"""Which curves are scored, and which fold holds each experiment out."""

import numpy as np
import pandas as pd

from fymdn.evaluation.terms import DETECTORS, PRODUCTS
from fymdn.physics.compound import in_range
from fymdn.quantities import DETECTOR, PRE_NEUTRON, YIELD
from fymdn.reactions import Reaction
from fymdn.screening import Screened
from fymdn.table import CURVE

SCORED_YIELD, LEAST_YIELD = 1e-3, 1e-6
WELL_MEASURED = 3  # experiments


def within_range(table: pd.DataFrame) -> pd.DataFrame:
    keep = [
        in_range(Reaction.parse(r), e)
        for r, e in zip(table["reaction"], table["energy_mev"], strict=True)
    ]
    return table[np.array(keep, bool)].reset_index(drop=True)


def scored_curves(screened: Screened) -> pd.DataFrame:
    """Every set to score in the evaluation's range, its `kind`, and whether it passed screening.

    Those are the pre-neutron curves with a yield above 1e-3, and the product sets that resolve
    single masses. Excluded product sets are mostly no chain yields at all, and are not scored.
    """
    parts = []
    for passed, table in ((True, screened.table), (False, screened.excluded)):
        rows = table[table["quantity"] == YIELD]
        curves = (rows["stage"] == PRE_NEUTRON) & (rows["yield"] > SCORED_YIELD)
        products = (rows["instrument"] != DETECTOR) & (rows["yield"] > LEAST_YIELD) & passed
        for kind, chosen in ((DETECTORS, curves), (PRODUCTS, products)):
            sets = within_range(rows[chosen].drop_duplicates(CURVE))
            parts.append(sets[[*CURVE, "experiment"]].assign(kind=kind, passed=passed))
    return pd.concat(parts, ignore_index=True)


def experiment_folds(curves: pd.DataFrame, count: int) -> list[list[str]]:
    """Deal the experiments out by their main reaction, so that no fold takes all of one's."""
    main = curves.groupby("experiment").agg(
        kind=("kind", "min"), passed=("passed", "any"), reaction=("reaction", lambda r: r.mode()[0])
    )
    order = main.sort_values(
        ["kind", "passed", "reaction"], ascending=[True, False, True], kind="stable"
    ).index
    return [list(order[fold::count]) for fold in range(count)]


def held_out_reactions(curves: pd.DataFrame) -> list[str]:
    """Those with a pre-neutron curve, or with products from several experiments."""
    passed = curves[curves["passed"]]
    counts = passed.groupby("reaction")["experiment"].nunique()
    measured = passed.loc[passed["kind"] == DETECTORS, "reaction"]
    return sorted({*measured, *counts.index[counts >= WELL_MEASURED]})
