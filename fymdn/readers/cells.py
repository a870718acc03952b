"""A user's table as rows of text cells, each row with the line it came from."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.readers import files

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([ed][+-]?\d+)?", re.IGNORECASE)
_MISSING = {"", "nan", "na", "n/a", "#n/a", "n.a.", "none", "null", "-", "--", "–", "—", "?"}


class Row(NamedTuple):
    line: Any
    cells: list[str]
    comment: bool = False


@dataclass(frozen=True)
class Grid:
    source: str
    rows: list[Row]
    place: str = "line"

    def where(self, row: Row) -> str:
        return f"{self.source}, {self.place} {row.line}"


def from_frame(frame: pd.DataFrame) -> Grid:
    labels = frame.index
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    rows = [
        Row(label, [_text(value) for value in values])
        for label, values in zip(labels, frame.itertuples(index=False), strict=True)
    ]
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    header = [] if unnamed else [Row("of headings", [str(name) for name in frame.columns])]
    return Grid("the DataFrame", [row for row in header + rows if any(row.cells)], "row")


def from_file(path: Path, sheet: str | None = None) -> Grid:
    return _from_workbook(path, sheet) if files.is_workbook(path) else _from_text(path)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_bare(cell)) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def numbers(grid: Grid, rows: list[Row], texts: list[str], name: str) -> Array:
    """One column's cells as floats, with NaN for blanks. The decimal mark is a point or a comma."""
    bare = ["" if is_missing(text) else _bare(text) for text in texts]
    for row, text, cell in zip(rows, texts, bare, strict=True):
        if not is_missing(text) and not _NUMBER.fullmatch(cell):
            raise ValueError(f"{grid.where(row)}: the {name} {text!r} is not a plain number")
    marked = {mark: [i for i, cell in enumerate(bare) if mark in cell] for mark in ",."}
    if all(marked.values()):
        i = min(marked.values(), key=len)[0]
        raise ValueError(
            f"{grid.where(rows[i])}: the {name} {texts[i]!r} has another decimal mark than the "
            "rest of its column"
        )
    if grid.place == "line" and (some := marked[","] or marked["."]):
        grouped = all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", bare[i]) for i in some)
        # Beside whole numbers in the hundreds, "1,234" may be a count.
        if grouped and name != "mass" and any(re.fullmatch(r"\d{3}", cell) for cell in bare):
            raise ValueError(
                f"{grid.where(rows[some[0]])}: the {name} {texts[some[0]]!r} may have a "
                "thousands separator; save the numbers without one"
            )
    values = np.array(
        [float(re.sub("[dD]", "e", cell.replace(",", ".")) or "nan") for cell in bare]
    )
    if np.isinf(values).any():
        raise ValueError(f"{grid.where(rows[np.isinf(values).argmax()])}: the {name} is infinite")
    return values


def _bare(cell: str) -> str:
    return cell.removesuffix("%").strip().replace("−", "-")


def _text(value: Any) -> str:
    return "" if np.ndim(value) == 0 and pd.isna(value) else str(value).strip()


def _from_text(path: Path) -> Grid:
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(files.text(path).split("\n"), 1):
        # A spreadsheet quotes a cell that holds a line break.
        if lines and lines[-1][1].count('"') % 2 and line.count('"') % 2:
            lines[-1] = lines[-1][0], f"{lines[-1][1]} {line}"
        elif line.strip():
            lines.append((number, line))
    data = [line for _, line in lines if not line.lstrip().startswith("#")]
    probe = data[:100] + data[100:][-100:]

    def evidence(delimiter: str) -> int:
        split = (_split(line, delimiter) for line in probe)
        return sum(sum(is_number(cell.split("±")[0]) for cell in cells) >= 2 for cells in split)

    try:
        # On a tie the earlier wins: in "90;0,27" the comma is a decimal mark.
        delimiter = max(["\t", ";", "|", ",", " "], key=evidence)
        # Columns lined up with runs of tabs are whitespace columns.
        if delimiter == "\t" and len({len(_split(line, "\t")) for line in probe[1:]}) > 1:
            even = len({len(line.split()) for line in probe[1:]}) == 1
            delimiter = " " if even else delimiter
        rows = [
            Row(n, _split(line.strip().lstrip("#") if note else line, delimiter), note)
            for n, line in lines
            for note in [line.lstrip().startswith("#")]
        ]
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}") from None
    return Grid(str(path), [row for row in rows if any(row.cells)])


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = re.sub(r"\s*(±|\+/-)\s*", "±", line.partition(" #")[0])
        # A unit belongs to the heading before it, as in "Yield (%)".
        cells = re.findall(r'"[^"]*"|\S+(?:\s+(?:\([^)]*\)|\[[^]]*\]|%(?!\S)))*', line)
        return [cell.strip('"') for cell in cells]
    cells = next(
        csv.reader([line.replace("+/-", "±")], delimiter=delimiter, skipinitialspace=True), []
    )
    if cells and is_number(number := cells[-1].partition(" #")[0]):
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

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not an xlsx workbook, or is damaged") from error
    if sheet is not None and sheet not in book.sheetnames:
        raise ValueError(f"{path} has no sheet {sheet!r}, only {book.sheetnames}")
    grids = {}
    for page in book.worksheets if sheet is None else [book[sheet]]:
        texts = [[shown(cell) for cell in cells] for cells in page.iter_rows()]
        rows = [
            Row(n, [cells[0].lstrip("# "), *cells[1:]], True)
            if cells[0].startswith("#")
            else Row(n, cells)
            for n, cells in enumerate(texts, 1)
            if any(cells)
        ]
        if any(sum(map(is_number, row.cells)) >= 2 for row in rows):
            grids[page.title] = Grid(f"{path}, sheet {page.title}", rows, "row")
    if len(grids) > 1:
        raise ValueError(f"{path} has tables on the sheets {list(grids)}; choose one with sheet=")
    return next(iter(grids.values()), Grid(str(path), [], "row"))
