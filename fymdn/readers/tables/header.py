"""Finding the columns' names among the lines above a block of numbers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fymdn.quantities import NEUTRONS, TKE, YIELD
from fymdn.readers.tables import headings
from fymdn.readers.tables.cells import WORD, Grid, Row
from fymdn.readers.tables.headings import MEASURED, PLACES
from fymdn.readers.tables.notation import is_number

USUAL = "Use headings such as A, Yield (%), dY; or name the columns with columns="
_NUMBERED = r"(?i)(?:\bcol(?:umn)?\.? ?#?(\d+) ?[:=)-]?|(?<!\S)[\[(]?(\d)[:=)\]])\s*"
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|u|amu|-*|1|no-dim|[mk]?ev|m?b|%.*|per ?cent|counts|arb.*|a\.u\.|fraction"
    r"|(1|pc|prt|n)?/?(per )?f(is|rag)\w*|[x×*]? ?1(0\^|e)[+-]?\d+"
)
# Such words make a line a phrase, as in "Cf-252 mass yields".
_PHRASE = re.compile(
    r"(?i)\bmass ([a-z-]{4,} )?(yield|distribution|data)|\bmass,\w*,fy"
    r"|\w (of|for|from|the|with|and|vs\.?|versus) \w"
    r"|^\W*(pre|post|primary|secondary|cumulative|independent)\S* \w"
)


class Header(NamedTuple):
    names: list[str]
    rows: list[Row]  # the lines that gave them


def find(grid: Grid, lead: list[Row], widths: range, renames: Mapping[str, str]) -> Header | None:
    """The headings among `lead`, for rows of so many cells. A line that may be them must fit."""

    def roles(names: Sequence[str]) -> list[str | None]:
        return [headings.parse(renames.get(name, name)).role for name in names]

    found, unfit = [], []
    for rows, splits in [*(([row], _splits(grid, row, widths)) for row in lead), _numbered(lead)]:
        naming = [names for names in splits if _names_a_table(roles(names))]
        if naming and not (rows[0].comment or grid.spaced) and naming[0] is rows[0].cells:
            found.append(Header(naming[0], rows))
            continue
        if len(rows) == 1 and _is_title(rows[0]):
            naming = [names for names in naming if len(names) in widths]
            naming = [names for names in naming if _is_surely_headings(names, roles(names))]
        if fitting := [names for names in naming if len(names) in widths]:
            found.append(Header(max(fitting, key=lambda n: sum(map(bool, roles(n)))), rows))
        elif mostly := [n for n in naming if 2 * sum(map(bool, roles(n))) > len(n)]:
            unfit.append((rows[0], mostly[0]))
    if not found:
        for row, names in unfit:
            raise grid.error(
                row, f"names {len(names)} columns, but the rows have {widths[0]}. {USUAL}"
            )
        return None
    header = max(found[::-1], key=lambda h: (not h.rows[0].comment, not _is_title(h.rows[0])))
    for row in lead[lead.index(header.rows[-1]) + 1 :]:
        header = _continued(grid, header, row)
    if missing := set(renames) - {*header.names, *header.rows[0].cells}:
        raise grid.error(header.rows[0], f"has no heading {min(missing)!r}")
    first = header.rows[0].cells + [""] * len(header.names)
    return header._replace(
        names=[
            renames.get(name) or (name.replace(own, renames[own], 1) if own in renames else name)
            for name, own in zip(header.names, first, strict=False)
        ]
    )


def refuse_unknown(grid: Grid, lead: list[Row], width: int) -> None:
    """Stop at a line that is laid out like headings, though it names no table that we know."""
    for row in lead:
        for names in _splits(grid, row, range(0)):
            names = [name for name in names if name]
            if len(names) < 2 or any(map(is_number, names)) or _is_title(row):
                continue
            roles = [headings.parse(name).role for name in names]
            apart = re.search(r"\S(\s\s+|\t)\S", row.text) if grid.spaced else not row.comment
            short = all(len(name) <= 3 for name in names)
            if len(names) == width and ((apart and row is lead[-1]) or short):
                raise grid.error(row, f"names no mass and yield. {USUAL}")
            if roles[0] in PLACES and (len(names) == width or any(roles[1:])):
                raise grid.error(row, f"names no mass and yield. {USUAL}")


def _names_a_table(roles: list[str | None]) -> bool:
    held = set(roles)
    if {"mass", "mass_min", "nuclide"} & held:
        return bool({*MEASURED, "quantity"} & held)
    # ν̄, the mean TKE and element yields need no mass.
    massless = {NEUTRONS, TKE} & held or (YIELD in held and {"charge", "quantity"} & held)
    return bool(massless and roles[0]) and 2 * sum(map(bool, roles)) > max(len(roles), 2)


def _is_surely_headings(names: list[str], roles: list[str | None]) -> bool:
    """Whether, though it reads as a phrase, each part names a column or has several words."""
    exfor_code = len(names) == 3 and names[2].lower() == "fy"
    distinct = all(roles) or any(" " in name for name in names[:2])
    return roles[0] in ("mass", "nuclide") and distinct and not exfor_code


def _is_title(row: Row) -> bool:
    return bool(_PHRASE.search(row.text)) and not re.match(r"(?i)\s*col\w*\s*[:=]", row.text)


def _splits(grid: Grid, row: Row, widths: range) -> list[list[str]]:
    """The ways to cut a line into headings. A comment need not use the data's separator."""
    text = re.sub(r"(?i)^\s*(col(umn)?s?|format|fields)( are)?\s*[:=]?\s", "", row.text).strip()
    splits = [row.cells] if text == row.text.strip() else []
    if row.comment or grid.spaced or len([cell for cell in row.cells if cell]) == 1:
        for mark in (r"\t+", r"\s\s+|\t", ":", ";", r"\|", r",(?![^(]*\))"):
            splits.append([name.strip() for name in re.split(mark, text)])
        words = WORD.findall(text)
        splits.append(words)
        if widths and widths[-1] < len(words) <= 20:
            # Headings of several words, if just one way to group them makes sense of all.
            ways = [
                way
                for way in _grouped(words, widths[-1])
                if _names_a_table([headings.parse(name).role for name in way])
            ]
            splits += ways if len(ways) == 1 else []
    return splits


def _grouped(words: list[str], count: int) -> Iterator[list[str]]:
    if not words and not count:
        yield []
    for size in range(1, min(4, len(words)) + 1 if count else 0):
        if headings.parse(name := " ".join(words[:size])).role:
            yield from ([name, *rest] for rest in _grouped(words[size:], count - 1))


def _numbered(lead: list[Row]) -> tuple[list[Row], list[list[str]]]:
    """Headings given as "column 1: A", on one line or on several."""
    rows, names = [], {}
    for row in lead:
        before, *parts = re.split(_NUMBERED, row.text)
        if parts and re.fullmatch(r"(?i)\W*(columns?\W*)?", before):
            rows.append(row)
            for long, short, name in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                names[int(long or short)] = name.strip(" \t,;")
    whole = sorted(names) in (list(range(start, len(names) + start)) for start in (0, 1))
    return rows, [[names[i] for i in sorted(names)]] if names and whole else []


def _continued(grid: Grid, header: Header, row: Row) -> Header:
    """With a further row of the header: units, or words such as those of Origin's comments."""
    count = len(header.names)
    cells = row.cells
    if grid.spaced:
        cells = re.findall(r"\([^)]*\)|\[[^]]*\]|per \w+|arb\S* units?|\S+", row.text)
    units = all(_UNIT.fullmatch(cell) for cell in cells)
    if (grid.spaced or row.comment) and len(cells) != count:
        # Masses, charges and states need no unit.
        needing = [headings.parse(name).role not in PLACES for name in header.names]
        if len(cells) != sum(needing):
            if units:
                raise grid.error(row, f"does not give each column a unit. {USUAL}")
            return header
        rest = iter(cells)
        cells = [next(rest) if needs else "" for needs in needing]
    names, understood = [], True
    for name, cell in zip(header.names, cells + [""] * count, strict=False):
        cell = "" if cell in ("1", "[]", "()") or not cell.strip("-[]()") else cell
        longer = f"{name} {cell}" if cell[:1] in ("(", "[") else f"{name} ({cell})"
        fits = headings.parse(longer).role is not None or _UNIT.fullmatch(cell)
        understood &= bool(fits)
        names.append(longer if cell and fits else name)
    if (grid.spaced or row.comment) and not understood:
        return header
    return Header(names, header.rows + [row] * understood)
