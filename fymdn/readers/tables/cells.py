"""A user's table as rows of text cells, each row with the line it came from."""

import csv
import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.readers import files, formats
from fymdn.readers.tables import notation
from fymdn.readers.tables.notation import is_datum, is_missing, is_number

_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]{3,5}[!?])|!|//|@)+| *%+")
_RULE = re.compile(r"[-=_+|:*&#\s]*|```\w*")
# A unit belongs to the heading before it, as in "Yield (%)".
WORD = re.compile(r'"[^"]*"|\S+(?:\s+(?:\([^)±]*\)|\[[^]]*\]|%(?!\S)))*')


class Row(NamedTuple):
    line: Any
    cells: list[str]
    text: str
    comment: bool = False
    after_gap: bool = False


@dataclass(frozen=True)
class Grid:
    source: str
    rows: list[Row]
    name: str  # of its dataset, if neither the table nor the caller gives one
    place: str = "line"
    spaced: bool = False  # Only spaces part the cells, so an empty cell leaves no trace.
    notes: list[str] = field(default_factory=list)  # on what was left out or repaired

    def note(self, row: Row, what: str) -> None:
        self.notes.append(f"{self.where(row)}: {what}")

    def error(self, row: Row, problem: str) -> ValueError:
        text = re.sub(r"\s+", " ", row.text.replace("\t", " | ")).strip()
        shown = text if len(text) <= 100 else f"{text[:100]}…"
        return ValueError(f"{self.where(row)}: {shown!r} {problem}")

    def where(self, row: Row) -> str:
        return f"{self.source}, {self.place} {row.line}"


def load(source: str | PathLike[str] | pd.DataFrame, sheet: str | None = None) -> Grid:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    path = Path(source).expanduser()
    return _from_workbook(path, sheet) if files.is_workbook(path) else _from_text(path)


def numbers(grid: Grid, rows: list[Row], texts: list[str], name: str) -> tuple[Array, Array]:
    """One column's values and the errors written with them, with NaN for blanks."""
    blank = notation.Number(np.nan)
    distinct = {text: blank if is_missing(text) else notation.parse(text) for text in set(texts)}
    parsed = [distinct[text] for text in texts]

    def refuse(i: int, problem: str) -> ValueError:
        return ValueError(f"{grid.where(rows[i])}: the {name} {texts[i]!r} {problem}")

    if None in distinct.values():
        hint = "; start a remark with #" * (name == "mass")
        raise refuse(parsed.index(None), f"is not a plain number{hint}")
    marked = {
        mark: [i for i, text in enumerate(texts) if mark in text and parsed[i] is not blank]
        for mark in ",."
    }
    if all(marked.values()):
        odd = min(marked.values(), key=len)[0]
        raise refuse(odd, "has another decimal mark than the rest of its column")
    if grid.place == "line" and name != "mass" and (some := marked[","] or marked["."]):
        grouped = all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", texts[i]) for i in some)
        # Beside whole numbers in the hundreds, "1,234" may be a count.
        if grouped and any(re.fullmatch(r"\d{3}", text) for text in texts):
            raise refuse(some[0], "may have a thousands separator; save the numbers without one")
    values, errors = np.array([number[:2] for number in parsed if number]).reshape(-1, 2).T
    if np.isinf(values).any():
        raise refuse(int(np.isinf(values).argmax()), "is infinite")
    return values, errors


def _text(value: Any) -> str:
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else str(value).strip()


def _filled(rows: Iterable[Row]) -> list[Row]:
    """The rows that hold anything, each marked if it follows one that does not."""
    kept, gap = [], False
    for row in rows:
        if filled := any(row.cells):
            kept.append(row._replace(after_gap=gap))
        gap = not filled
    return kept


def _row(line: Any, cells: list[str]) -> Row:
    if comment := bool(cells) and cells[0].startswith("#"):
        cells = [cells[0].lstrip("# "), *cells[1:]]
    return Row(line, cells, "\t".join(cells), comment)


def _from_frame(frame: pd.DataFrame) -> Grid:
    labels = frame.index
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    lines = [
        (label, [_text(value) for value in values])
        for label, values in zip(labels, frame.itertuples(index=False), strict=True)
    ]
    if list(frame.columns) != list(range(frame.shape[1])):
        lines.insert(0, ("of headings", [str(name) for name in frame.columns]))
    rows = (Row(label, cells, "\t".join(cells)) for label, cells in lines)
    return Grid("the DataFrame", _filled(rows), "data", "row")


def _from_text(path: Path) -> Grid:
    text = files.text(path)
    formats.refuse_by_text(path, text)
    latex = re.search(r"(?m)&.*\\\\", text) is not None
    lines: list[tuple[int, str, bool]] = []
    for number, line in enumerate(text.split("\n"), 1):
        mark = _COMMENT.match(line)
        line = line[mark.end() :] if mark else line
        if latex:
            line = notation.without_latex(line.replace("\t", " ")).replace("&", "\t")
        # A spreadsheet quotes a cell that holds a line break.
        if lines and lines[-1][1].count('"') % 2 and line.count('"') % 2 and not lines[-1][2]:
            lines[-1] = lines[-1][0], f"{lines[-1][1]} {line}", False
        else:
            lines.append((number, "" if _RULE.fullmatch(line) else line, bool(mark)))
    try:
        delimiter = _delimiter([line for _, line, comment in lines if line and not comment])
        rows = [Row(n, _split(line, delimiter), line, comment) for n, line, comment in lines]
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}") from None
    return Grid(str(path), _filled(rows), path.stem, spaced=delimiter == " ")


def _delimiter(lines: list[str]) -> str:
    probe = lines[:100] + lines[100:][-100:]

    def evidence(delimiter: str) -> tuple[int, int]:
        counts = [sum(map(is_datum, _split(line[:2000], delimiter))) for line in probe]
        return sum(count >= 2 for count in counts), sum(count >= 1 for count in counts)

    # On a tie the earlier wins: in "90;0,27" the comma is a decimal mark.
    delimiter = max(["\t", ";", "|", ",", " "], key=evidence)
    if delimiter == "\t":
        data = [line for line in probe if sum(map(is_datum, _split(line, " "))) >= 2]
        by_tabs, by_spaces = ([_split(line, mark) for line in data] for mark in "\t ")
        # Columns lined up with runs of tabs, or with tabs and spaces, are whitespace columns.
        lined_up = len(set(map(len, by_tabs))) > 1 or all("\t\t" in s.strip() for s in data)
        lined_up &= all(is_datum(cell) for cells in by_spaces for cell in cells)
        named = [_split(line, "\t") for line in probe if line not in data]
        one_each = any(
            all(cells) and len(cells) == max(map(len, by_tabs), default=0) for cells in named
        )
        if lined_up and len(set(map(len, by_spaces))) == 1 and not one_each:
            return " "
    return delimiter


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = notation.joined(re.split(r"\s[#!]", line)[0])
        return [cell.strip('"') for cell in WORD.findall(line)]
    if delimiter == "|":
        line = line.strip().removeprefix("|").removesuffix("|")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    if cells and " #" in cells[-1] and is_number(number := cells[-1].partition(" #")[0]):
        cells[-1] = number
    return [cell.strip() for cell in cells]


def _from_workbook(path: Path, sheet: str | None) -> Grid:
    import openpyxl

    def shown(cell: Any) -> str:
        if isinstance(cell.value, int | float) and "%" in re.sub(
            r'".*"|\\.', "", cell.number_format
        ):
            return f"{cell.value * 100:.15g}%"
        return _text(cell.value)

    def rows(page: Any) -> Iterable[Row]:
        # One formatted cell far away would otherwise pad the sheet to a million full rows.
        page.reset_dimensions()
        filled = False
        for number, cells in enumerate(page.iter_rows(), 1):
            if cells or filled:
                yield _row(number, [shown(cell) for cell in cells])
            filled = bool(cells)

    grids = {}
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            if sheet is not None and sheet not in book.sheetnames:
                raise ValueError(f"{path} has no sheet {sheet!r}, only {book.sheetnames}")
            for page in book.worksheets if sheet is None else [book[sheet]]:
                grid = Grid(f"{path}, sheet {page.title}", _filled(rows(page)), path.stem, "row")
                if any(sum(map(is_datum, row.cells)) >= 2 for row in grid.rows):
                    grids[page.title] = grid
    except (KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not an xlsx workbook, or is damaged") from error
    if len(grids) > 1:
        raise ValueError(f"{path} has tables on the sheets {list(grids)}; choose one with sheet=")
    return next(iter(grids.values()), Grid(str(path), [], path.stem))
