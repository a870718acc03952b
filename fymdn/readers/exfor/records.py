"""The adapter around forexy, which parses EXFOR's records.

forexy is written as a command: it prints, exits, and keeps its state in module globals. Each file
here gets a private copy of its module, whose error reporters raise, and no e-mail address, so
that it never goes online. Subentries go in one by one, and their tables only when asked for.
"""

import importlib.util
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fymdn.checks import Array
from fymdn.readers import files

_KEYWORDS = [
    "AUTHOR",
    "REFERENCE",
    "REACTION",
    "METHOD",
    "STATUS",
    "DETECTOR",
    "FACILITY",
    "MONITOR",
]
# forexy also remarks on style. These remarks mean that numbers would be lost or wrong.
_DAMAGE = ("A real number", "An integer", "End of code string")

PER_FISSION = {"PC/FIS": 0.01, "PRT/FIS": 1.0, "PRD/FIS": 1.0, "PART/FIS": 1.0, "NO-DIM": 1.0}
Lines = list[tuple[int, str]]


class Unusable(Exception):
    """These data are something else. The argument says what."""


@dataclass(frozen=True)
class Field:
    """A column of a DATA table, or a constant of a COMMON block. Blanks are NaN."""

    heading: str
    pointer: str
    unit: str
    values: Array
    entry_wide: bool = False

    @property
    def per_fission(self) -> Array:
        return self.values * PER_FISSION.get(self.unit, np.nan)


class Subentry:
    def __init__(self, parser: "_Parser", lines: Lines, first: "Subentry | None") -> None:
        self.number = lines[0][1][11:22].strip()
        self._parser, self._lines, self._first = parser, lines, first
        keywords = [line[:10].rstrip() for _, line in lines]
        self._data_at = keywords.index("DATA") if "DATA" in keywords else None
        if "ENDCOMMON" in keywords and self._data_at is not None:
            after = keywords.index("ENDCOMMON")
            self._data_at = keywords.index("DATA", after) if "DATA" in keywords[after:] else None

    def codes(self, keyword: str, pointer: str | None = None) -> list[tuple[str, Any]]:
        """(pointer, coded information) under a keyword: its own, then the entry's."""
        own = [
            (item["pointer"].strip(), item["coded_information"])
            for item in self._head.get(keyword, [])
            if item["coded_information"]
            and (pointer is None or item["pointer"].strip() in ("", pointer))
        ]
        return own + (self._first.codes(keyword, pointer) if self._first else [])

    @cached_property
    def constants(self) -> list[Field]:
        """The entry's COMMON fields, then the subentry's."""
        common = self._head.get("COMMON")
        own = _fields(common, [common["value"]]) if common else []
        shared = self._first.constants if self._first else []
        return [replace(field, entry_wide=True) for field in shared] + own

    def text(self, keyword: str) -> str:
        """All that stands under a keyword: the entry's, then its own."""
        current, text = "", self._first.text(keyword) if self._first else ""
        for _, line in self._lines[: self._data_at]:
            current = line[:10].strip() or current
            text += f" {line[11:]}" * (current == keyword)
        return text

    @cached_property
    def columns(self) -> list[Field]:
        if self._data_at is None:
            return []
        number = self._lines[self._data_at][0]
        frame = [(number, line) for line in ("BIB                  0", "ENDBIB", "NOCOMMON")]
        table = self._parser.parse([self._lines[0], *frame, *self._lines[self._data_at :]])["DATA"]
        rows = table.get("value", [])
        # Each row takes whole lines of six fields, as do the headings and the units.
        lines_each = -(-table["N1"] // 6)
        if len(self._lines) - self._data_at - 3 != (len(rows) + 2) * lines_each:
            raise ValueError(
                f"{self._parser.path}, line {number}: a row of this table lacks a line"
            )
        return _fields(table, rows)

    @cached_property
    def _head(self) -> dict[str, Any]:
        if self._data_at is None:
            return self._parser.parse(self._lines)
        number = self._lines[self._data_at][0]
        return self._parser.parse(
            [*self._lines[: self._data_at], (number, "NODATA"), self._lines[-1]]
        )


def looks_like_exfor(text: str) -> bool:
    return re.search(r"(?m)^(ENTRY .{5} +\w{5}|SUBENT .{4} +\w{8})\b", text[:20_000]) is not None


def subentries(path: Path) -> Iterator[Subentry]:
    """The data subentries of a file that holds one entry or many."""
    parser = _Parser(path)
    first: Subentry | None = None
    current: Lines = []
    open_entry = False
    for number, record in enumerate(files.text(path).split("\n"), start=1):
        line = record[:66].rstrip()  # columns 67–80 number the records
        keyword = line[:10].rstrip()
        if keyword in ("ENTRY", "SUBENT", "NOSUBENT", "ENDENTRY"):
            # A SUBENT line with no body stands for a deleted subentry.
            if len(current) > 1:
                raise ValueError(f"{path}, line {current[0][0]}: this subentry has no ENDSUBENT")
            current = [(number, line)] if keyword == "SUBENT" else []
            if keyword in ("ENTRY", "ENDENTRY"):
                first, open_entry = None, keyword == "ENTRY"
        elif current:
            current.append((number, line))
            if keyword == "ENDSUBENT":
                if current[0][1][:22].endswith("001"):
                    first = Subentry(parser, current, None)
                else:
                    yield Subentry(parser, current, first)
                current = []
        elif open_entry and line:
            raise ValueError(f"{path}, line {number}: {line.strip()!r} is outside any subentry")
    if current or open_entry:
        raise ValueError(f"{path} ends before its ENDENTRY; the file is cut short")


def _fields(table: dict[str, Any], rows: list[list[float | None]]) -> list[Field]:
    labels = [table.get(key, []) for key in ("heading", "pointer", "unit")]
    values = np.array(rows, dtype=float).reshape(len(rows), len(labels[0]))
    return [Field(h, p, u.strip(), v) for h, p, u, v in zip(*labels, values.T, strict=True)]


class _Parser:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._line = 0
        spec = importlib.util.find_spec("forexy.x4_x4toj4")
        if not (spec and spec.loader and spec.origin):
            raise ImportError("reading EXFOR needs the forexy package")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self._forexy = vars(module)
        self._forexy.update(
            dict_json=_dictionary(Path(spec.origin).with_name("dict.json")),
            email=None,
            force=True,
            chkrid=False,
            add19=False,
            keepflg=False,
            outstr=False,
            print=lambda *_: None,
            check_character=lambda *_: None,
            print_error_fatal=lambda message, _: self._fail(message),
            print_error_1=lambda message, _: self._remark(message),
            print_error_3=lambda _, __, message, *___: self._remark(message),
        )

    def parse(self, lines: Lines) -> dict[str, Any]:
        def feed() -> Iterator[str]:
            yield f"ENTRY{lines[0][1][14:19]:>17}   20000101".ljust(66)
            for self._line, line in lines:
                yield line.ljust(66)

        result: dict[str, Any] = {"entries": []}
        self._forexy["x4_json"] = result
        try:
            self._forexy["read_system_identifier"](feed(), _KEYWORDS, None, "all")
        except (LookupError, TypeError, AttributeError, NameError):
            self._fail("this record, or the section that it ends, is malformed")
        return result["entries"][0]["subentries"][0]

    def _remark(self, message: str) -> None:
        # The library has such rows itself, and the entry's other tables are sound.
        if message.startswith("DATA N1"):
            raise Unusable(f"line {self._line} has more fields than the table has headings")
        if message.startswith(_DAMAGE):
            self._fail(message)

    def _fail(self, message: str) -> None:
        raise ValueError(f"{self.path}, line {self._line}: {message.splitlines()[0]}") from None


@cache
def _dictionary(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
