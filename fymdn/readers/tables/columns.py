"""From one column of values to rows of the long-form table, whatever its quantity."""

import numpy as np
import pandas as pd

from fymdn import isobars, quantities
from fymdn.quantities import INDEPENDENT_YIELD, QUANTITIES, TKE_WIDTH, YIELD
from fymdn.readers.tables import errors, keys, labels, places, plausible, units
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.roles import Series
from fymdn.table import CURVE

_UNIT_NAMES = {"percent": "per cent", "fraction": "per fission", "relative": "relative"}


def points(block: Block, series: Series, *, alone: bool) -> pd.DataFrame:
    """The rows in the file's own unit, indexed by their place in the block."""
    given = labels.of_rows(block, series) | places.of_rows(block, series)
    given["yield"], given["uncertainty"] = block.with_errors(series.values, series.quantity)
    rows = pd.DataFrame(given)
    if (moment := rows["quantity"].isin(quantities.MOMENTS)).any():
        rows.loc[moment, "uncertainty"] = block.with_errors(series.mass, "mass")[1][moment]
    blank = rows["yield"].isna() & ~moment
    if QUANTITIES[series.quantity].of_masses and not block.is_saved:
        # Subtracting a background leaves small negative yields, but hardly -1 or -999.
        whole, highest = rows["yield"] % 1 == 0, rows["yield"].max()
        marker = whole & (rows["yield"] < (-highest if whole[~blank].all() else 0))
        block.refuse(marker & (highest > 0), "may mark a gap; delete the row")
        block.refuse(blank & alone, f"has no {series.quantity}")
    for i in np.flatnonzero(blank):
        block.grid.note(block.rows[i], f"nothing in {block.name(series.column)}")
    return places.completed(block, series, rows[~blank] if blank.any() else rows)


def energy_axis(block: Block, series: Series, rows: pd.DataFrame) -> list[int]:
    """The column of TKE, if these yields are the cells of a grid in it."""
    axes = block.find("tke") if series.quantity in units.OF_YIELDS else []
    if not axes or rows.duplicated(isobars.POINT).mean() < 0.6:
        return []
    masses = rows.assign(tke=block.numbers(axes[0], "TKE")[rows.index]).groupby(isobars.POINT)
    # Mean energies of several runs repeat a mass too, but differ little.
    return axes[:1] * bool((masses["tke"].max() - masses["tke"].min()).median() >= 15)


def finished(
    block: Block,
    series: Series,
    rows: pd.DataFrame,
    error_columns: list[int],
    grid: list[int],
    uses: dict[int, str],
) -> pd.DataFrame:
    """The rows with their errors and in the table's units, summed over a `grid` and isobars."""
    adds_up = series.adds_up and isobars.are_resolved(rows)
    # Cumulative yields in the same table already give the masses.
    summing = adds_up and block.options.quantity != INDEPENDENT_YIELD
    summing &= not any("cumulative" in heading.kinds for heading in block.headings)
    keys.refuse_merging(block, rows, grid + block.find("gamma_line"), bool(grid) or summing)
    found = _units(block, series, rows, bool(grid), adds_up)

    uses |= dict.fromkeys([*series.masses, *block.find("mass_min", "mass_max")], "mass")
    nuclide = block.find("nuclide", "charge", "isomer") if "charge" in rows else []
    uses |= {i: str(block.headings[i].role) for i in nuclide} | dict.fromkeys(grid, "summed over")
    named = [_UNIT_NAMES[unit] for unit in found[rows["quantity"].isin(units.OF_YIELDS)].unique()]
    use = ", ".join(rows["quantity"].unique()) + f" ({' and '.join(named)})" * bool(named)
    inline = " with its errors" if rows["uncertainty"].notna().any() else " without errors"
    uses[series.column] = use + inline * (not error_columns)

    scale = np.where(found == "relative", "relative", "absolute")
    rows = rows.assign(factor=found.map(units.FACTORS), scale=scale)
    values, sigmas = rows["yield"].to_numpy(), errors.of_rows(block, error_columns, rows, uses)
    if series.quantity == TKE_WIDTH:
        values, sigmas = units.as_sigma(series.heading, values, sigmas)
    # In a list of pairs, a symmetric split gives its mass two fragments.
    factor = rows["factor"] * (1 + (rows["mass"] == rows["partner"]) * bool(grid or summing))
    rows["yield"], rows["uncertainty"] = values * factor, sigmas * factor
    if grid:
        rows = isobars.summed(rows, [column for column in ("charge", "isomer") if column in rows])

    whole = pd.Series(False, rows.index)
    for _, curve in rows.groupby(CURVE) if summing else ():
        # Products of an unnamed kind may be cumulative, unless their total is that of the masses.
        products = not series.kinds and curve["stage"].iloc[0] == quantities.POST_NEUTRON
        if not products or units.by_total(isobars.summed(curve)):
            whole[curve.index] = isobars.are_whole(curve)
    if whole.any():
        uses[series.column] += ", with whole isobars summed to their masses"
        parts = isobars.summed(rows[whole]), rows[~whole].assign(quantity=INDEPENDENT_YIELD)
        return pd.concat([part for part in parts if len(part)])
    few = series.kinds == "independent" and ("charge" in rows or len(rows) < 30)
    if series.quantity == YIELD and (adds_up or few):
        advice = "name it 'cumulative yield' with columns=, or pass quantity='independent_yield'"
        raise block.error(series.column, f"is of single nuclides, not of their masses; {advice}")
    return rows


def _units(
    block: Block, series: Series, rows: pd.DataFrame, grid: bool, adds_up: bool
) -> pd.Series:
    """The unit of each row, once its curve has shown that it can be what it is read as."""
    if block.is_saved and block.options.unit is None:
        return rows["scale"].where(rows["scale"] == "relative", "fraction")
    marks, found = units.marks(block, series.values), pd.Series("", rows.index, object)
    for (*_, quantity), own in rows.groupby([*CURVE, "quantity"], sort=False):
        curve = isobars.summed(own) if grid or adds_up else own
        values = curve["yield"].to_numpy()
        if series.quantity == TKE_WIDTH:
            values = units.as_sigma(series.heading, values, np.nan)[0]
        if quantity in quantities.KINETIC:
            values = values * units.FACTORS[units.of_energy(marks)]
        scaled = quantity == YIELD or "relative" not in (*marks, *curve["scale"])
        if problem := scaled and plausible.problem(curve, values, block.options.quantity):
            raise block.error(series.column, problem)
        found[own.index] = units.of_curve(block, series.column, curve, marks, grid)
    return found
