"""Which sets are scored, and which fold holds each out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.physics.compound import in_range
from fymdn.quantities import DETECTOR, ELEMENT_YIELD, PRE_NEUTRON, TKE, YIELD
from fymdn.reactions import Reaction
from fymdn.screening import Screened
from fymdn.table import CURVE

DETECTORS, PRODUCTS = OF_MASSES = ("detectors", "products")
OF_FRAGMENTS = (quantities.OF_ENERGIES, quantities.OF_CHARGES)
PARTS_OF_CHAINS = "parts of chains"
KINDS = (*OF_MASSES, *OF_FRAGMENTS, PARTS_OF_CHAINS)
SET = [*CURVE, "quantity"]
FOLDS = 10
LAST_YEAR = 1993  # of the measurements that ENDF/B's yields were fitted to
SCORED_YIELD, LEAST_YIELD = 1e-3, 1e-6
WELL_MEASURED = 3  # experiments
# Fewer elements are no distribution, and fewer relative values say little once they are scaled.
_LEAST_POINTS = 5


class Fold(NamedTuple):
    """All rows with these `values` in the `column` are held out, and those of `kinds` scored."""

    column: str
    values: Sequence[str | int]
    kinds: tuple[str, ...] = KINDS


def within_range(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the reactions and energies that the evaluation describes."""
    keep = [
        in_range(Reaction.parse(r), e)
        for r, e in zip(table["reaction"], table["energy_mev"], strict=True)
    ]
    return table[np.array(keep, bool)].reset_index(drop=True)


def with_kinds(table: pd.DataFrame) -> pd.DataFrame:
    """Mean masses, neutrons and their ratios have a `kind` that is not scored."""
    yields, before = table["quantity"] == YIELD, table["stage"] == PRE_NEUTRON
    parts = table["quantity"].map(lambda name: quantities.QUANTITIES[name].part)
    chosen = [yields & before, yields, table["quantity"] == quantities.CUMULATIVE_YIELD]
    return table.assign(kind=np.select(chosen, [*OF_MASSES, PARTS_OF_CHAINS], parts))


def scored_sets(screened: Screened) -> pd.DataFrame:
    """Every set to score in the evaluation's range, its `kind`, and whether it passed screening.

    Those are the pre-neutron curves with a yield above 1e-3, the product sets that resolve single
    masses or nuclides, and the kinetic energies and charges. Of the excluded sets only the curves
    are scored, as the others are mostly not what they are coded as.
    """
    parts = []
    for passed, table in ((True, screened.table), (False, screened.excluded)):
        rows = with_kinds(within_range(table))
        needs_several = (rows["quantity"] == ELEMENT_YIELD) | (rows["scale"] == "relative")
        enough = ~needs_several | (rows.groupby(SET)["kind"].transform("size") >= _LEAST_POINTS)
        chosen = {
            DETECTORS: rows["yield"] > SCORED_YIELD,
            PRODUCTS: (rows["instrument"] != DETECTOR) & (rows["yield"] > LEAST_YIELD) & passed,
            **dict.fromkeys((*OF_FRAGMENTS, PARTS_OF_CHAINS), enough & passed),
        }
        for kind, own in chosen.items():
            sets = rows[own & (rows["kind"] == kind)].drop_duplicates(SET)
            parts.append(sets[[*SET, "experiment", "kind"]].assign(passed=passed))
    return pd.concat(parts, ignore_index=True)


def folds(sets: pd.DataFrame) -> dict[str, Fold]:
    """Ten of whole experiments, one of later years, and one for each well-measured reaction."""
    masses = sets[sets["kind"].isin(OF_MASSES)]
    others = sets[~sets["experiment"].isin(masses["experiment"])]
    # Dealt first, the experiments with curves spread evenly over the folds.
    rank = others["kind"].map(KINDS.index) * 2 + ~others["quantity"].isin([TKE, ELEMENT_YIELD])
    dealt = zip(_dealt(masses), _dealt(others.assign(kind=rank)), strict=True)
    found = {f"experiments-{i}": Fold("experiment", a + b) for i, (a, b) in enumerate(dealt)}
    found["later"] = Fold("year", range(LAST_YEAR + 1, 2100))
    for name, own in sets[sets["passed"]].groupby("reaction"):
        kinds = [
            quantities.QUANTITIES[q].part for q in (TKE, ELEMENT_YIELD) if q in set(own["quantity"])
        ]
        counted = own.loc[own["kind"].isin(OF_MASSES), "experiment"].nunique()
        if counted >= WELL_MEASURED or (own["kind"] == DETECTORS).any():
            kinds += OF_MASSES
        if kinds:
            found[name] = Fold("reaction", [name], tuple(kinds))
    return found


def _dealt(sets: pd.DataFrame) -> list[list[str]]:
    """The experiments, by their main reaction, so that no fold takes all of one's."""
    main = sets.groupby("experiment").agg(
        kind=("kind", "min"), passed=("passed", "any"), reaction=("reaction", lambda r: r.mode()[0])
    )
    order = main.sort_values(
        ["kind", "passed", "reaction"], ascending=[True, False, True], kind="stable"
    ).index
    return [list(order[fold::FOLDS]) for fold in range(FOLDS)]
