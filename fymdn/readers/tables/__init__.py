"""From a user's blocks of columns to the long-form table."""

import pandas as pd

from fymdn import isobars
from fymdn.quantities import RATIOS, STAGES, YIELD
from fymdn.readers.tables import columns, contents, errors, keys, labels, layout, roles
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.cells import Grid
from fymdn.readers.tables.headings import BOOKKEEPING, MEASURED, PLACES
from fymdn.readers.tables.options import Options
from fymdn.table import COLUMNS, CURVE

# The columns of any other role are always read.
_MAY_BE_UNUSED = (None, "other", "gamma_line", "uncertainty", *MEASURED, *PLACES)


def read(grid: Grid, options: Options) -> tuple[pd.DataFrame, list[str]]:
    """The table, with the `factor` that each value was multiplied by; and each column's use."""
    uses: list[str] = []
    parts = [_block(contents.settled(b), uses) for b in _of_stage(layout.blocks(grid, options))]
    # Blocks that hold the same curve are runs of one experiment.
    curves = (part[[*CURVE, "quantity"]].drop_duplicates() for part in parts)
    if len(parts) > 1 and pd.concat(curves).duplicated().any():
        for n, part in enumerate(parts, 1):
            part["dataset"] += [f".{n}" if labels.is_subentry(d) else f" {n}" for d in part.dataset]
    table = pd.concat(parts, ignore_index=True).infer_objects()
    return table[list(dict.fromkeys([*COLUMNS, *table]))], list(dict.fromkeys(uses))


def _of_stage(blocks: list[Block]) -> list[Block]:
    """The blocks that stage= chooses, where the file has both stages."""

    def is_other(block: Block) -> bool:
        named = {heading.stage for heading in block.headings if heading.stage}
        stages = named or set(block.remarks.about(*STAGES))
        return bool(block.options.stage and stages and block.options.stage not in stages)

    chosen = [block for block in blocks if not is_other(block)] or blocks
    for block in (block for block in blocks if block not in chosen):
        block.grid.note(block.rows[0], "a block of another stage")
    return chosen


def _block(block: Block, told: list[str]) -> pd.DataFrame:
    every = roles.every_series(block)
    left = {s.column: f"{s.stage or STAGES[0]} yields, not asked for" for s in every}
    left |= {s.column: f"{s.quantity}, not asked for" for s in every if s.quantity != YIELD}
    owners = errors.owners(block, every, left)
    uses: dict[int, str] = {}
    parts, resolved = [], False
    for series in sorted(roles.chosen(block, every), key=lambda s: s.heading.role != YIELD):
        if resolved and series.heading.role not in (YIELD, *RATIOS):
            left[series.column] = "not used, since the rows are not whole masses"
            continue
        own = errors.parts(block, series, owners)
        roles.refuse_open_remarks(block, series, own)
        if len(rows := columns.points(block, series, alone=len(every) == 1)):
            grid = columns.energy_axis(block, series, rows)
            resolved |= bool(grid or block.find("nuclide")) or isobars.are_resolved(rows)
            parts.append(columns.finished(block, series, rows, own, grid, uses))
    if not parts:
        raise ValueError(f"{block.grid.source} has no row with a mass and a yield")
    table = pd.concat(parts, ignore_index=True).drop(columns="partner")
    keys.refuse_many_repeats(block, table)

    for role in () if block.is_saved else ("energy", "dataset", "resolution"):
        uses |= dict.fromkeys(block.find(role), role)
    told += [f"{block.name(i)} → {use}" for i, use in uses.items()]
    for i in block.find(*_MAY_BE_UNUSED, *BOOKKEEPING[1:] * (not block.is_saved)):
        if (heading := block.headings[i]).key == "skip":
            block.grid.notes.append(f"column {i + 1}: skipped, as asked")
        elif heading.text and i not in uses:
            keys.refuse_names(block, i)
            block.grid.notes.append(f"the column {heading.text!r}: {left.get(i, 'not used')}")
    return table
