"""Finding the headings and the data rows among a table's titles, comments and totals."""

import re
from collections.abc import Mapping, Sequence

from fymdn.readers import headings
from fymdn.readers.cells import Grid, Row, is_missing, is_number
from fymdn.readers.headings import Heading

_USUAL = "such as A, Yield (%), dY; or name the columns with columns="


def split(
    grid: Grid, columns: Sequence[str] | Mapping[str, str] | None
) -> tuple[list[Heading], list[Row], list[str]]:
    """The headings, the data rows with one cell for each, and notes on what was passed over."""
    first = next((i for i, row in enumerate(grid.rows) if _is_data(row)), None)
    if first is None:
        raise ValueError(f"{grid.source} has no row with a mass and a yield")
    renames = dict(columns) if isinstance(columns, Mapping) else {}

    def parsed(cells: Sequence[str]) -> list[Heading]:
        return [headings.parse(renames.get(cell, cell)) for cell in cells]

    # A title such as "Run, 12, 2020" looks like data, so the search goes a little past it.
    found = [i for i, row in enumerate(grid.rows[: first + 10]) if _names_both(parsed(row.cells))]
    found = [
        i
        for i in found
        if not grid.rows[i].comment or _fits(grid, i, first, parsed(grid.rows[i].cells))
    ]
    at = next((i for i in found if not grid.rows[i].comment), found[-1] if found else None)
    if at is not None and sum(_all_numbers(row) for row in grid.rows[:at]):
        at = None

    if at is None:
        header, start = None, first
        names = _assumed(grid, first, columns)
    else:
        header, start = grid.rows[at], at + 1
        names = header.cells
        if missing := set(renames) - set(names):
            raise ValueError(f"{grid.where(header)}: there is no heading {missing.pop()!r}")
        names = [renames.get(name, name) for name in names]
        if start < len(grid.rows) and _is_units(units := grid.rows[start]):
            names = [
                f"{n} ({u})" for n, u in zip(names, units.cells + [""] * len(names), strict=False)
            ]
            start += 1
    if columns is not None and not isinstance(columns, Mapping):
        names = list(columns)

    rows, notes = [], []
    for row in grid.rows[start:]:
        if row.comment or (header and row.cells == header.cells):
            continue
        if re.fullmatch(
            r"(grand )?(total|sum):?", next(c for c in row.cells if c).lower()
        ) and not _is_data(row, 3):
            notes.append(f"{grid.where(row)}: a total")
        elif any(row.cells[len(names) :]) or any(
            c for c, n in zip(row.cells[1:], names[1:], strict=False) if not n
        ):
            raise ValueError(
                f"{grid.where(row)}: {row.cells} has a cell under no heading; the headings "
                f"are {names}"
            )
        else:
            rows.append(row._replace(cells=(row.cells + [""] * len(names))[: len(names)]))
    if not rows:
        raise ValueError(f"{grid.source} has no rows under its headings")
    return [headings.parse(name) for name in names], rows, notes


def _is_data(row: Row, least: int = 2) -> bool:
    return not row.comment and sum(is_number(cell.split("±")[0]) for cell in row.cells) >= least


def _all_numbers(row: Row) -> bool:
    return _is_data(row) and all(is_number(cell) or is_missing(cell) for cell in row.cells)


def _names_both(parsed: list[Heading]) -> bool:
    roles = {heading.role for heading in parsed}
    return bool(roles & {"mass", "mass_min"}) and bool(roles & {"yield", "quantity"})


def _fits(grid: Grid, at: int, first: int, parsed: list[Heading]) -> bool:
    """Whether a comment is the headings, and not a sentence that happens to say "mass yields"."""
    cells = grid.rows[first].cells
    if (
        at > first
        or len(parsed) < len(cells)
        or len(parsed) > max(len(r.cells) for r in grid.rows[first:])
    ):
        return False
    masses = [c for c, h in zip(cells, parsed, strict=False) if h.role in ("mass", "mass_min")]
    return all(re.match(r"[1-9]\d|.*e\+?0*[12]$", cell.lower()) for cell in masses)


def _is_units(row: Row) -> bool:
    unit = r"[(\[]?(u|amu|-|no-dim|[mk]?ev|%|1?/?(per )?fis\w*|pc/fis|counts|arb.*|fraction|)[)\]]?"
    return all(re.fullmatch(unit, cell.lower()) for cell in row.cells)


def _assumed(
    grid: Grid, first: int, columns: Sequence[str] | Mapping[str, str] | None
) -> list[str]:
    """Headings for a table that has none that we know."""
    if columns is not None and not isinstance(columns, Mapping):
        return list(columns)
    width = max(i + 1 for i, cell in enumerate(grid.rows[first].cells) if cell)
    above = grid.rows[first - 1] if first else None
    if above and len([cell for cell in above.cells if cell]) >= 2:
        named = any(headings.parse(cell).role for cell in above.cells[:1])
        as_wide = width <= len(above.cells) <= len(grid.rows[first].cells) + 1
        if any(map(is_number, above.cells[:1])) and not above.comment:
            raise ValueError(f"{grid.where(above)}: {above.cells} is not a row of numbers")
        if ((as_wide or named) and not above.comment) or (as_wide and named):
            raise ValueError(
                f"{grid.where(above)}: {above.cells} names no mass and pre-neutron yield. "
                f"Use headings {_USUAL}"
            )
    if width > 3:
        raise ValueError(f"{grid.source} has {width} columns and no headings. Add some, {_USUAL}")
    return ["A", "Y", "dY"]
