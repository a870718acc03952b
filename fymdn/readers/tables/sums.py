"""Y(A) from a table that is also resolved in kinetic energy or in charge."""

import numpy as np
import pandas as pd

from fymdn.quantities import POST_NEUTRON, YIELD
from fymdn.readers.tables import units
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.roles import Series
from fymdn.table import CURVE

_POINT = [*CURVE, "mass"]


def resolved_in(block: Block, series: Series, rows: pd.DataFrame) -> list[int]:
    """The columns that the yields have to be summed over."""
    if block.is_saved or series.values is None or (rows["quantity"] != YIELD).any():
        return []
    heading = block.headings[series.values]
    said = set(block.remarks.about("cumulative", "independent"))
    said = {kind for kind in ("cumulative", "independent") if heading.says(kind[:3])} or said
    repeats = rows.duplicated(_POINT).mean()
    if said == {"independent"} and repeats < 0.3 and len(rows) < 30:
        raise ValueError(
            f"{block.grid.source} has independent yields of single nuclides, which are not the "
            "yields of their masses"
        )
    if said == {"cumulative"} or not repeats:
        return []
    points = rows.groupby(_POINT).ngroup()
    over = []
    for column in block.find("charge", "tke"):
        values = pd.Series(block.numbers(column, "charge or TKE"))[rows.index]
        spans = values.groupby(points).agg(np.ptp)
        if block.headings[column].role == "charge":
            over += [column] if (values % 1 == 0).all() and spans.max() > 0 else []
        # Mean energies of several runs repeat a mass too, but differ little.
        elif spans.median() >= 15 and repeats >= 0.6:
            over.append(column)
    cells = pd.DataFrame({i: block.texts(i) for i in over}, range(len(block.rows))).loc[rows.index]
    if over and (again := cells.assign(point=points).duplicated()).any():
        isomers = said == {"independent"} and not set(over) & set(block.find("tke"))
        if not isomers:
            raise block.grid.error(
                block.rows[again.idxmax()],
                "repeats a cell; name its set in a column 'dataset'",
            )
    if over and (rows["stage"] == POST_NEUTRON).any() and said != {"independent"}:
        whole = all(units.by_total(c) for _, c in summed(rows, series).groupby(CURVE))
        if not whole and set(over) <= set(block.find("charge")):
            raise ValueError(
                f"{block.grid.source} has several nuclides of one mass. With columns=, name "
                f"{block.name(series.values)} 'independent yield' to sum them, "
                "or 'cumulative yield'"
            )
    return over


def summed(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """One row for each mass, with the errors in quadrature."""
    points = rows.groupby(_POINT, sort=False)
    variance = (rows["uncertainty"] ** 2).groupby(points.ngroup()).transform("sum")
    # In a list of pairs, a symmetric split gives its mass two fragments.
    both = 1 + (rows["mass"] == rows["partner"]) if series.partner is not None else 1
    total = rows.assign(
        **{"yield": both * points["yield"].transform("sum")},
        uncertainty=both * np.sqrt(variance.where(variance > 0)),
    )
    return total.drop_duplicates(_POINT)
