"""One block of a table: its headings, its rows of data and the remarks on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.readers.tables import cells, notation
from fymdn.readers.tables.cells import Grid, Row
from fymdn.readers.tables.headings import Heading
from fymdn.readers.tables.options import Options
from fymdn.readers.tables.remarks import Remarks


@dataclass(frozen=True, eq=False)
class Block:
    grid: Grid
    options: Options
    headings: list[Heading]
    rows: list[Row]
    remarks: Remarks
    header: list[list[str]]  # the cells of the lines that gave the headings
    assumed: bool  # There were none.

    @cached_property
    def is_saved(self) -> bool:
        """Whether fymdn wrote it, so that its units and roles need no judging."""
        marks = ("dataset experiment quantity scale mass_min", "low_95 spread")
        return any(self.is_headed(f"reaction energy_mev mass yield {mark}") for mark in marks)

    def is_headed(self, names: str) -> bool:
        return set(names.split()) <= {heading.text for heading in self.headings}

    def find(self, *roles: str | None) -> list[int]:
        return [i for i, heading in enumerate(self.headings) if heading.role in roles]

    def one(self, role: str, among: list[int] | None = None) -> int | None:
        """The only column of this role, or `among` these."""
        if len(found := self.find(role) if among is None else among) > 1:
            names = [self.headings[i].text for i in found]
            advice = "keep one, and with columns= name the others 'skip'"
            raise self.error(None, f"{names} all name the {role}; {advice}")
        return found[0] if found else None

    def name(self, column: int) -> str:
        """A column, as a message calls it."""
        return f"column {column + 1}" if self.assumed else repr(self.headings[column].text)

    def texts(self, column: int | None) -> list[str]:
        return [""] * len(self.rows) if column is None else [r.cells[column] for r in self.rows]

    def holds(self, column: int | None, test: Callable[[str], object]) -> bool:
        """Whether a column has cells, and all of them pass."""
        filled = [text for text in set(self.texts(column)) if not notation.is_missing(text)]
        return bool(filled) and all(map(test, filled))

    def numbers(self, column: int | None, name: str) -> Array:
        return self.with_errors(column, name)[0]

    def with_errors(self, column: int | None, name: str) -> Any:
        """A column's values, and the errors that are written in the same cells."""
        if column is None:
            return np.full((2, len(self.rows)), np.nan)
        return cells.numbers(self.grid, self.rows, self.texts(column), name)

    def error(self, column: int | None, problem: str) -> ValueError:
        subject = "" if column is None else f"{self.name(column)} "
        return ValueError(f"{self.grid.source}: {subject}{problem}")

    def refuse(self, bad: Any, problem: str) -> None:
        """`bad` has a flag for each row, or is a Series that is indexed by their places."""
        if np.any(bad):
            place = bad.idxmax() if isinstance(bad, pd.Series) else np.argmax(bad)
            raise self.grid.error(self.rows[int(place)], problem)

    def refuse_remark(self, said: dict[Any, Row], problem: str) -> None:
        for row in said.values():
            raise self.grid.error(row, problem)
