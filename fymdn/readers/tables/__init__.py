"""From a user's blocks of columns to the long-form table."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.quantities import MASSLESS, MOMENTS, PRE_NEUTRON, STAGES, YIELD
from fymdn.reactions import Reaction
from fymdn.readers.tables import (
    cells,
    energies_and_charges,
    labels,
    layout,
    notation,
    plausible,
    roles,
    sums,
    units,
)
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.cells import Grid
from fymdn.readers.tables.headings import BOOKKEEPING, CITATIONS, LABELS
from fymdn.readers.tables.options import Options
from fymdn.readers.tables.roles import Series
from fymdn.table import COLUMNS, CURVE

_AS_NAMED = (*LABELS, *CITATIONS, "year", "energy", "energy_spread_mev", "resolution")
_UNIT_NAMES = {"percent": "per cent", "fraction": "per fission", "relative": "relative"}


@dataclass
class Account:
    """What became of a file's columns, and what was left out."""

    uses: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def read(grid: Grid, name: str, options: Options) -> tuple[pd.DataFrame, Array, Account]:
    """The table, the factor that turned each row's yield into a fraction, and the account."""
    blocks, notes = layout.blocks(grid, options.columns)
    account = Account(skipped=notes)
    parts = [_block(b, name, options, account) for b in _of_stage(blocks, options, account)]
    table = pd.concat(_told_apart(parts), ignore_index=True)
    factors = table.pop("factor").to_numpy()
    table = table.reindex(columns=[*COLUMNS, *(c for c in table if c not in COLUMNS)])
    table["instrument"] = table["instrument"].where(table["instrument"].notna(), np.nan)
    return table, factors, Account(*(list(dict.fromkeys(v)) for v in vars(account).values()))


def _of_stage(blocks: list[Block], options: Options, account: Account) -> list[Block]:
    """The blocks that stage= chooses, where the file has both stages."""

    def stages(block: Block) -> set[str]:
        named = {heading.stage for heading in block.headings if heading.stage}
        return named or set(block.remarks.about(*STAGES))

    others = [b for b in blocks if options.stage and stages(b) and options.stage not in stages(b)]
    if len(others) == len(blocks):
        return blocks
    account.skipped += [f"{b.grid.where(b.rows[0])}: a block of another stage" for b in others]
    return [block for block in blocks if block not in others]


def _told_apart(parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Blocks that hold the same curve become runs of one experiment."""
    curves = pd.concat(part[[*CURVE, "quantity"]].drop_duplicates() for part in parts)
    if not curves.duplicated().any():
        return parts
    return [
        part.assign(
            dataset=[f"{d}.{n}" if labels.is_subentry(d) else f"{d} {n}" for d in part["dataset"]]
        )
        for n, part in enumerate(parts, 1)
    ]


def _block(block: Block, name: str, options: Options, account: Account) -> pd.DataFrame:
    if wanted := energies_and_charges.quantity(block, options):
        return _of_energies_or_charges(block, wanted, name, options, account)
    chosen, left = roles.series(block, options)
    left = dict.fromkeys(block.find("tke"), "not used; quantity='tke' reads it") | left
    used = set(block.find(*_AS_NAMED, "mass_min", "mass_max", "screened"))
    used |= set(block.find(*BOOKKEEPING) if block.is_saved else [])
    parts = []
    for series in chosen:
        rows = points(block, series, name, options, account, alone=len(chosen) == 1)
        if rows.empty:
            continue
        over = sums.resolved_in(block, series, rows)
        parts.append(_in_fractions(block, series, rows, over, options, account))
        used |= {i for i in (series.values, series.mass, series.partner) if i is not None}
        used |= {*series.errors, *over}
        if "charge" in parts[-1]:
            used |= set(block.find("charge"))
    if not parts:
        raise ValueError(f"{block.grid.source} has no row with a mass and a yield")
    account.uses += [
        f"{block.name(i)} → {block.headings[i].role}"
        for i in block.find("energy", "dataset", "resolution")
        if not block.is_saved
    ]
    account.skipped += [
        f"column {i + 1}: skipped, as asked"
        if heading.key == "skip"
        else f"the column {heading.text!r}: {left.get(i, 'not used')}"
        for i, heading in enumerate(block.headings)
        if heading.text and i not in used
    ]
    table = pd.concat(parts, ignore_index=True).drop(columns="partner")
    curves = table[~table["quantity"].isin([*MOMENTS, *MASSLESS])]
    point = [*CURVE, "quantity", "stage", "mass", *(["charge"] if "charge" in table else [])]
    if not block.is_saved:
        for _, curve in curves.groupby([*CURVE, "quantity"]):
            again = curve.duplicated(point).sum()
            if again > max(2, 0.15 * len(curve)) or curve["stage"].nunique() > 1:
                raise ValueError(
                    f"{block.grid.source}: many masses appear more than once. Tell the curves "
                    "apart with a column named 'dataset', 'En (MeV)', 'TKE' or 'Z'"
                )
    return table


def _of_energies_or_charges(
    block: Block, wanted: str, name: str, options: Options, account: Account
) -> pd.DataFrame:
    rows, uses = energies_and_charges.read(block, wanted, name, options)
    account.uses += [f"{block.name(i)} → {use}" for i, use in sorted(uses.items())]
    account.skipped += [
        f"the column {heading.text!r}: not used"
        for i, heading in enumerate(block.headings)
        if heading.text and i not in uses and heading.role not in _AS_NAMED
    ]
    return rows


def points(
    block: Block, series: Series, name: str, options: Options, account: Account, *, alone: bool
) -> pd.DataFrame:
    """The rows of one series in the file's own unit, indexed by their place in the block."""
    rows = labels.of_rows(block, series, name, options)
    rows["yield"], rows["uncertainty"] = cells.numbers(
        block.grid, block.rows, block.texts(series.values), series.quantity
    )
    for edge in ("mass_min", "mass_max"):
        rows[edge] = block.numbers(block.one(edge), "mass")
    block.refuse(rows["mass_min"] > rows["mass_max"], "has a bin that ends before it starts")
    rows["mass"], mass_errors = cells.numbers(
        block.grid, block.rows, block.texts(series.mass), "mass"
    )
    rows["mass"] = rows["mass"].fillna((rows["mass_min"] + rows["mass_max"]) / 2)
    rows["partner"] = block.numbers(series.partner, "mass")
    moment = rows["quantity"].isin(MOMENTS)
    rows["uncertainty"] = rows["uncertainty"].where(~moment, mass_errors)

    blank = rows["yield"].isna() & ~moment
    # Subtracting a background leaves small negative yields, but hardly -1 or -999.
    whole, highest = rows["yield"] % 1 == 0, rows["yield"].max()
    marker = whole & (rows["yield"] < (-highest if whole[~blank].all() else 0))
    block.refuse(marker & (highest > 0) & (not block.is_saved), "may mark a gap; delete the row")
    if alone:
        block.refuse(blank, f"has no {series.quantity}")
    block.refuse(rows["mass"].isna() & ~blank & ~rows["quantity"].isin(MASSLESS), "has no mass")
    compounds = {name: Reaction.parse(name).compound_mass for name in set(rows["reaction"])}
    compound = rows["reaction"].map(compounds)
    outside = ((rows["mass"] < 1) & ~moment) | (rows["mass"] <= 0) | (rows["mass"] >= compound)
    padding = outside & (rows["yield"] == 0)
    if (bad := outside & ~padding & ~blank).any():
        reaction, mass = rows.loc[bad.idxmax(), ["reaction", "mass"]]
        block.refuse(bad, f"has the mass {mass:g}, which no fragment of {reaction} has")
    lost = compound - rows["mass"] - rows["partner"]
    block.refuse(
        (
            (lost < -0.5)
            | (lost > np.where(rows["stage"] == PRE_NEUTRON, 0.5, 0) + rows["energy_mev"] / 5)
        )
        & ~padding,
        "has two masses that are not a pre-neutron pair of this reaction; with columns=, "
        "name one 'skip'",
    )
    for i in np.flatnonzero((blank & rows["mass"].notna()) | padding):
        what = "a row of zeros" if padding[i] else f"nothing in {block.name(series.values or 0)}"
        account.skipped.append(f"{block.grid.where(block.rows[i])}: {what}")
    return rows[~blank & ~padding]


def _in_fractions(
    block: Block,
    series: Series,
    rows: pd.DataFrame,
    over: list[int],
    options: Options,
    account: Account,
) -> pd.DataFrame:
    """The rows with their errors, summed `over` these columns, in fractions per fission."""
    source = block.grid.source
    curves = sums.summed(rows, series) if over else rows
    stated, fallback = _marks(block, series.values), _fallback(block)
    if set(over) & set(block.find("tke")):
        # The cells may be per MeV or per bin, so only a whole total tells their scale.
        stated, fallback = stated - {"percent", "fraction"}, "relative"
    if series.quantity != YIELD and stated & {"relative", "percent", "counts"}:
        if "relative" not in stated:
            raise ValueError(f"{source}: neutrons cannot be in {block.name(series.values or 0)}")
        rows = curves = rows.assign(scale="relative")
    if block.is_saved and options.unit is None:
        found = np.where(rows["scale"] == "relative", "relative", "fraction")
    else:
        where = f"{source}: {block.name(series.values or 0)}"
        plausible.check_values(where, curves, insisted=options.quantity == YIELD)
        unit = options.unit if series.quantity == YIELD else None
        found = units.of_yields(source, curves, stated, unit, fallback)
    unit_of = pd.Series(found, curves.index).reindex(rows.index)
    unit_of = (
        unit_of.groupby([rows[column] for column in CURVE]).transform("first") if over else unit_of
    )

    edges = block.find("mass_min", "mass_max")
    uses = [f"{block.name(i)} → mass" for i in (edges if series.mass is None else [series.mass])]
    if series.partner is not None:
        uses.append(f"{block.name(series.partner)} → its partner")
    if series.values is not None:
        what = ", ".join(rows["quantity"].unique())
        if (yields := rows["quantity"] == YIELD).any():
            what += f" ({' and '.join(_UNIT_NAMES[unit] for unit in unit_of[yields].unique())})"
        summed = f", summed over {' and '.join(map(block.name, over))}" if over else ""
        uses.append(f"{block.name(series.values)} → {what}{summed}")
    rows = rows.assign(uncertainty=_errors(block, series, rows, unit_of.to_numpy(), uses))
    account.uses += uses

    if over:
        rows = sums.summed(rows, series)
    elif len(charges := block.find("charge")) == 1:
        rows["charge"] = block.numbers(charges[0], "charge")[rows.index]
    rows["scale"] = np.where(found == "relative", "relative", "absolute")
    rows["factor"] = np.where(found == "percent", 0.01, 1.0)
    return rows.assign(**{c: rows[c] * rows["factor"] for c in ("yield", "uncertainty")})


def _marks(block: Block, column: int | None) -> set[str]:
    """The units in a column's heading and cells."""
    if column is None:
        return set()
    signed = any((n := notation.parse(text)) and n.percent for text in block.texts(column))
    return set(block.headings[column].units) | ({"percent"} if signed else set())


def _fallback(block: Block) -> str | None:
    if len(said := block.remarks.about("percent", "relative")) == 1:
        return next(iter(said))
    names = {heading.text for heading in block.headings}
    return "fraction" if {"dataset", "reaction", "energy_mev", "yield"} <= names else None


def _errors(
    block: Block, series: Series, rows: pd.DataFrame, unit_of: np.ndarray, uses: list[str]
) -> Array:
    """The errors in the values' cells and in their columns, in quadrature."""
    values, inline = rows["yield"].to_numpy(), rows["uncertainty"].to_numpy()
    variance = np.nan_to_num(inline) ** 2
    for i in series.errors:
        where, heading = f"{block.grid.source}: {block.name(i)}", block.headings[i]
        errors = block.numbers(i, "uncertainty")
        block.refuse(errors < 0, "has a negative uncertainty")
        errors = errors[rows.index]
        if (twice := (inline > 0) & (errors > 0)).any() and not heading.says("sys|stat"):
            raise block.grid.error(
                block.rows[rows.index[twice.argmax()]],
                f"has two errors; with columns=, name {block.name(i)} 'sys' or 'skip'",
            )
        heading = replace(heading, units=frozenset(_marks(block, i)))
        errors, relative = units.absolute_errors(
            where, heading, errors, values, unit_of == "percent"
        )
        if not block.is_saved:
            # Without a heading, a second curve would pass for errors of nearly 100%.
            plausible.check_errors(where, errors, values, 0.5 if block.assumed else 1)
        variance += np.nan_to_num(errors) ** 2
        uses.append(f"{block.name(i)} → {'relative ' * relative}error")
    if uses and not series.errors:
        uses[-1] += " with its errors" if variance.any() else " without errors"
    return np.where(variance > 0, np.sqrt(variance), np.nan)
