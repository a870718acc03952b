"""Sorting every line of a table: data, headings, a remark, or a note on what is left out."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from fymdn import nuclides
from fymdn.quantities import MULTIPLICITIES, STAGES
from fymdn.readers.tables import header, headings, notation
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.cells import WORD, Grid, Row
from fymdn.readers.tables.headings import KINDS, LABELS, PLACES, PROVISIONAL
from fymdn.readers.tables.notation import is_datum, is_missing, is_number
from fymdn.readers.tables.options import Options
from fymdn.readers.tables.remarks import Remarks

_TOPICS = ((*STAGES, PROVISIONAL, *MULTIPLICITIES[:2]), (*KINDS,))
_KEYS = ("energy", "charge", "isomer", "tke", "dataset", "reaction", *LABELS)


def blocks(grid: Grid, options: Options) -> list[Block]:
    stretches, closing = _stretches(grid)
    found: list[Block] = []
    between: list[Row] = []
    for lead, rows in stretches:
        last = found[-1] if found else None
        block = _block(grid, lead, rows, options, last)
        if last is None or _is_new(block, last):
            found.append(block)
            continue
        between += block.remarks.own
        last.rows.extend(block.rows)
        last.remarks.own.extend(block.remarks.own)
    for row in (row for row in between + closing if not row.comment):
        raise grid.error(row, "is neither data nor a heading; start a remark with #")
    shared = found[0].remarks.own + closing
    owns = [shared, *(block.remarks.own for block in found[1:])]
    return [
        _unfolded(replace(block, remarks=Remarks(own, shared)))
        for block, own in zip(found, owns, strict=True)
    ]


def _stretches(grid: Grid) -> tuple[list[tuple[list[Row], list[Row]]], list[Row]]:
    """Unbroken runs of data rows, each with the lines above it; and the lines below."""
    is_clean, is_data = _judges(grid)
    first = next((i for i, row in enumerate(grid.rows) if is_clean(row)), None)
    if first is None:
        first = next((i for i, row in enumerate(grid.rows) if is_data(row)), None)
    if first is None:
        raise ValueError(f"{grid.source} has no row with a mass and a yield")
    while first and is_data(grid.rows[first - 1]) and not grid.rows[first].after_gap:
        first -= 1
    named = [i for i, row in enumerate(grid.rows[:first]) if _names_mass(row)]
    # A title such as "Run, 12, 2020" looks like data, but headings follow it.
    titled = first + 1 < len(grid.rows) and not is_datum(grid.rows[first].cells[0] or "0")
    if not named and titled and _names_mass(grid.rows[first + 1]) and first + 2 < len(grid.rows):
        first += 2
    if named:
        first = next(
            i for i in range(named[-1] + 1, first + 1) if i == first or is_data(grid.rows[i])
        )

    stretches: list[tuple[list[Row], list[Row]]] = []
    lead, model = [], [*map(is_datum, grid.rows[first].cells)]
    for i, row in enumerate(grid.rows):
        filled = [cell for cell in row.cells if cell]
        data = [*map(is_datum, row.cells)] if row.comment else []
        if sum(data) > 1 and (sum(data) == len(filled) or data == model):
            grid.note(row, "commented out")
        elif (
            i > first
            and re.fullmatch(r"(grand )?(total|sum):?|end", filled[0].lower())
            and sum(map(is_number, filled)) < 3
            and not is_clean(row)
        ):
            grid.note(row, f"a closing line, {' '.join(filled)!r}")
        elif i == first and filled == [str(sum(map(is_data, grid.rows[i + 1 :])))]:
            grid.note(row, "the number of rows")
        elif i < first or not is_data(row):
            lead.append(row)
        else:
            if lead or row.after_gap or not stretches:
                stretches.append((lead, []))
            stretches[-1][1].append(row)
            lead = []
    return stretches, lead


def _names_mass(row: Row) -> bool:
    roles = (headings.parse(cell).role for cell in row.cells)
    wordy = not row.comment and not any(map(is_number, row.cells))
    return wordy and any(role in ("mass", "nuclide") for role in roles)


def _judges(grid: Grid) -> tuple[Callable[[Row], bool], Callable[[Row], bool]]:
    """Tests for a faultless row of data, and for any row that is meant as data."""
    some = [row for row in grid.rows[:2000] if not row.comment]
    places = [{i for i, cell in enumerate(row.cells) if is_datum(cell)} for row in some]
    places = [place for place in places if len(place) >= 2]
    counts = Counter(i for place in places for i in place)
    usual = [i for i, count in counts.items() if 2 * count >= len(places)]

    def in_usual(row: Row) -> list[str]:
        return [row.cells[i] for i in usual if i < len(row.cells) and not is_missing(row.cells[i])]

    def is_clean(row: Row) -> bool:
        return not row.comment and len(cells := in_usual(row)) >= 2 and all(map(is_datum, cells))

    def is_data(row: Row) -> bool:
        if row.comment or not any(map(is_number, row.cells)):
            return not row.comment and len(row.cells) > 1 and nuclides.is_product(row.cells[0])
        if is_clean(row) or not grid.spaced:
            return True
        wordy = sum(bool(re.search(r"[^\W\d]{2}", c)) and not is_missing(c) for c in row.cells)
        return not wordy or sum(map(is_datum, in_usual(row))) > wordy

    return is_clean, is_data


def _block(
    grid: Grid, lead: list[Row], rows: list[Row], options: Options, last: Block | None
) -> Block:
    sizes = [max(i + 1 for i, cell in enumerate(row.cells) if cell) for row in rows]
    usual = max(sorted(set(sizes), reverse=True), key=sizes.count)
    widths = range(usual, max(sizes if grid.spaced else [len(row.cells) for row in rows]) + 1)
    names, assumed, used, columns = None, False, [], options.columns
    if columns is not None and not isinstance(columns, Mapping):
        names = list(columns)
        # Headings that repeat above a later stretch are replaced as the first were.
        used = [row for row in lead if last and row.cells in [r.cells for r in last.remarks.own]]
    elif last and (again := [row for row in lead if row.cells in last.header]):
        used = again
    elif found := header.find(grid, lead, widths, columns or {}):
        names, used = found
        # A new name must not hide what the old one says, such as "post".
        old = [name for name, new in (columns or {}).items() if new != "skip"]
        lead = [*lead, used[0]._replace(cells=old, text="; ".join(old))] if old else lead
    else:
        header.refuse_unknown(grid, lead, usual)
        if columns and not last:
            raise ValueError(f"{grid.source}: columns= leaves no mass and yield. {header.USUAL}")
        if not last or (last.assumed and usual > len(last.headings)):
            names, assumed = _assumed(grid, rows), True
    remarks = Remarks([row for row in lead if row not in used], [])
    if names is None and last:
        rows = _even(grid, rows, last.headings, last.rows)
        return replace(last, rows=rows, remarks=remarks)
    parsed = [headings.parse(name) for name in names or []]
    rows = _even(grid, rows, parsed, [])
    return Block(grid, options, parsed, rows, remarks, [row.cells for row in used], assumed)


def _panel_width(names: list[headings.Heading]) -> int:
    """How many columns one panel has, where a printed table repeats them side by side."""
    meanings = [(h.role, h.units, h.stage, h.kinds, h.energy_mev, h.reaction) for h in names]
    for width in range(2, len(names) // 2 + 1):
        if names[0].role in PLACES and meanings == meanings[:width] * (len(names) // width):
            return width
    return len(names)


def _unfolded(block: Block) -> Block:
    width = _panel_width(block.headings)
    rows = [
        row._replace(cells=cells)
        for start in range(0, len(block.headings), width)
        for row in block.rows
        if not all(map(is_missing, cells := row.cells[start : start + width]))
    ]
    return replace(block, headings=block.headings[:width], rows=rows)


def _assumed(grid: Grid, rows: list[Row]) -> list[str]:
    """Headings for a table without any: A, Y and dY, unless the values show something else."""
    filled = sorted({i for row in rows for i, cell in enumerate(row.cells) if cell})
    if len(filled) == 1:
        raise grid.error(
            rows[0], "has one column. If it is a list of events, histogram it; give A and Y"
        )
    # A grid for gnuplot has a gap after each mass, so the whole file is judged.
    full = [[notation.parse(c) for c in row.cells if c] for row in grid.rows if not row.comment]
    values = np.array([[n.value for n in r[:3] if n] for r in full if len(r) > 2 and all(r[:3])])
    names = ["Nuclide" if nuclides.is_product(rows[0].cells[filled[0]]) else "A", "Y", "dY"]
    if len(values) >= 5:
        first, second, _ = values.T
        repeats = len(set(first)) <= len(first) / 2
        if np.ptp(first + second) == 0 and second.min() > 50:
            names = ["A_L", "A_H", *names[1:]]
            names[:2] = names[:2] if first.mean() < second.mean() else names[1::-1]
        elif repeats and first.min() > 15 and first.max() < 80 and (second > 2 * first).all():
            names = ["Z", *names]
        elif repeats and second.min() > 15 and second.max() < 80 and (first > 2 * second).all():
            names.insert(1, "Z")
        elif (
            max(len(set(first)), len(set(second))) <= len(first) / 3
            and 120 < np.median(second) < 230
        ):
            names.insert(1, "TKE")
    if len(filled) > len(names):
        widest = max(rows, key=lambda row: sum(map(bool, row.cells)))
        raise grid.error(widest, f"has {len(filled)} columns and no headings. {header.USUAL}")
    placed = dict(zip(filled, names, strict=False))
    return [placed.get(i, "") for i in range(filled[-1] + 1)]


def _even(
    grid: Grid, rows: list[Row], names: list[headings.Heading], earlier: list[Row]
) -> list[Row]:
    """The rows with one cell for each heading."""
    count, even = len(names), []
    model = next((r for r in [*rows, *earlier[:1]] if len(WORD.findall(r.text)) == count), None)
    for row in rows:
        cells = row.cells
        if any(cells[count:]) or any(
            cell for cell, name in zip(cells[1:], names[1:], strict=False) if not name.text
        ):
            texts = [name.text for name in names]
            raise grid.error(row, f"has a cell under no heading; the headings are {texts}")
        if grid.spaced and len(cells) < count:
            cells = _by_position(grid, row, model, names)
        elif grid.spaced:
            model = row
        even.append(row._replace(cells=(cells + [""] * count)[:count]))
    return even


def _by_position(
    grid: Grid, row: Row, model: Row | None, names: list[headings.Heading]
) -> list[str]:
    """A short row's cells, each in the column of a full row that it stands under."""
    if not re.search(r"\S(\s\s|\t)|^\s{4}", row.text.rstrip()) or model is None:
        no_error = len(row.cells) == len(names) - 1 and names[-1].role in ("uncertainty", None)
        if no_error or len(row.cells) % _panel_width(names) == 0:
            return row.cells
    else:
        own, full = ([m.span() for m in WORD.finditer(r.text.expandtabs())] for r in (row, model))
        under = [
            [i for i, (a, b) in enumerate(full) if a < end and start < b] for start, end in own
        ]
        places = [columns[0] for columns in under if len(columns) == 1]
        if len(full) == len(names) and len(set(places)) == len(own) == len(row.cells):
            placed = dict(zip(places, row.cells, strict=True))
            return [placed.get(i, "") for i in range(len(names))]
    raise grid.error(
        row, f"has {len(row.cells)} cells for {len(names)} columns; write nan in an empty one"
    )


def _is_new(block: Block, last: Block) -> bool:
    """Whether these rows are another table or curve, and not the last one going on."""
    if block.headings != last.headings:
        return True
    for topics in (*_TOPICS, ["target"], ["energy"], ["reaction"], ["entry"]):
        if (own := block.remarks.about(*topics)) and own.keys() != last.remarks.about(
            *topics
        ).keys():
            return True
    if len(block.rows) == 1:
        return False
    masses = block.find("mass") or block.find("mass_min", "nuclide")
    keys = masses[:1] + [i for role in _KEYS for i in block.find(role)]
    if len(block.rows) == len({row.cells[i] for row in block.rows for i in masses[:1]}):
        # With one row for each mass, a TKE is a mean value, unless it is the block's constant.
        keys = [i for i in keys if i not in block.find("tke") or len(set(block.texts(i))) == 1]
    new, old = ({tuple(row.cells[i] for i in keys) for row in b.rows} for b in (block, last))
    if min(len(new), len(old)) > 1 and 2 * len(new & old) >= min(len(new), len(old)):
        return True
    if len(keys) > 1 or not block.find("mass", "mass_min") or min(len(new), len(old)) < 3:
        return False
    # Two runs on different grids share no mass, but the second starts over.
    after, before = (b.numbers(masses[0], "mass") for b in (block, last))
    rising = (np.diff(after) > 0).all() and (np.diff(before) > 0).all()
    return bool(rising and after[1] < before[-2] and after[-2] > before[1])
