"""The numbers of a square or triangular matrix, without its titles and labels."""

import re

import numpy as np

from fymdn.checks import Array
from fymdn.readers.tables import cells
from fymdn.readers.tables.cells import Grid, Row
from fymdn.readers.tables.notation import is_number


def read(grid: Grid, masses: Array) -> tuple[Array, str]:
    """The matrix, with zeros for a triangle that is left out, and the text around it."""
    size = len(masses)
    rows = [row for row in grid.rows if _is_numeric(row)]
    if not rows:
        raise ValueError(f"{grid.source} holds no matrix")
    words = [row for row in grid.rows if not _is_numeric(row)]
    for row in grid.rows[grid.rows.index(rows[0]) :]:
        if not row.comment and not _is_numeric(row):
            raise grid.error(row, "is not a row of numbers")

    def values(row: Row) -> Array:
        texts = [cell for i, cell in enumerate(row.cells) if cell and (i or is_number(cell))]
        return cells.numbers(grid, [row] * len(texts), texts, "covariance")[0]

    lines = [values(row) for row in rows]
    labels = [lines.pop(0)] if len(lines) == size + 1 and len(lines[0]) == size else []
    if len(lines) != size:
        raise ValueError(
            f"{grid.source} has {len(lines)} rows; the table's {size} points need {size}"
        )
    lengths = np.array([len(line) for line in lines])
    shapes = {
        "square": np.full(size, size),
        "lower": np.arange(size) + 1,
        "upper": size - np.arange(size),
    }
    shape, extra = min(
        ((shape, extra) for shape in shapes for extra in (0, 1)),
        key=lambda way: int((lengths != shapes[way[0]] + way[1]).sum()),
    )
    for row, length, wanted in zip(
        rows[len(labels) :], lengths, shapes[shape] + extra, strict=True
    ):
        if length != wanted:
            raise ValueError(f"{grid.where(row)}: {length} numbers, not {wanted}")
    if extra:
        labels.append(np.array([line[0] for line in lines]))
    for label in labels:
        if not any(
            np.allclose(label, own) for own in (masses, np.arange(size), np.arange(size) + 1)
        ):
            raise ValueError(
                f"{grid.source} is not labelled with the table's masses, in their order"
            )
    matrix = np.zeros((size, size))
    for i, line in enumerate(lines):
        start = i if shape == "upper" else 0
        matrix[i, start : start + len(line) - extra] = line[extra:]
    corner = "" if is_number(rows[0].cells[0]) else rows[0].cells[0]
    return matrix, " ".join([corner, *(row.text for row in words)])


def _is_numeric(row: Row) -> bool:
    """Numbers, but for a label in the first cell."""
    filled = [cell for cell in row.cells[1:] if cell]
    if row.comment or not any(map(is_number, row.cells)):
        return False
    return is_number(row.cells[0]) or not any(re.search(r"[^\W\d]{3}", cell) for cell in filled)
