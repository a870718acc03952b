"""One block of a table: its headings, its rows of data and the remarks on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fymdn.checks import Array
from fymdn.readers.tables import cells
from fymdn.readers.tables.cells import Grid, Row
from fymdn.readers.tables.headings import Heading
from fymdn.readers.tables.remarks import Remarks


@dataclass(frozen=True)
class Block:
    grid: Grid
    headings: list[Heading]
    rows: list[Row]
    remarks: Remarks
    header: list[list[str]]  # the cells of the lines that gave the headings
    assumed: bool  # There were none.

    @property
    def is_saved(self) -> bool:
        """Whether fymdn wrote it, so that its units and roles need no judging."""
        names = {heading.text for heading in self.headings}
        marks = ({"dataset", "experiment", "quantity", "scale", "mass_min"}, {"low_95", "spread"})
        return {"reaction", "energy_mev", "mass", "yield"} <= names and any(
            m <= names for m in marks
        )

    def find(self, *roles: str) -> list[int]:
        return [i for i, heading in enumerate(self.headings) if heading.role in roles]

    def one(self, role: str) -> int | None:
        if len(found := self.find(role)) > 1:
            raise self.rivals(found, role)
        return found[0] if found else None

    def rivals(self, columns: list[int], role: str) -> ValueError:
        names = [self.headings[i].text for i in columns]
        return ValueError(
            f"{self.grid.source}: {names} all name the {role}; keep one, and with columns= "
            "name the others 'skip'"
        )

    def name(self, column: int) -> str:
        """A column, as a message calls it."""
        return f"column {column + 1}" if self.assumed else repr(self.headings[column].text)

    def texts(self, column: int | None) -> list[str]:
        return ["" if column is None else row.cells[column] for row in self.rows]

    def numbers(self, column: int | None, name: str) -> Array:
        return cells.numbers(self.grid, self.rows, self.texts(column), name)[0]

    def refuse(self, bad: Any, problem: str) -> None:
        if np.any(bad):
            raise self.grid.error(self.rows[int(np.argmax(bad))], problem)
