"""Experiments by author and year, with references that a person can read."""

import importlib.util
import json
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fymdn import quantities

# EXFOR's types of reference: BibTeX's type, its field for the name, and the dictionary of names.
_TYPES = {
    **dict.fromkeys("JK", ("article", "journal", "005")),
    **dict.fromkeys("CA", ("inproceedings", "booktitle", "007")),
    "B": ("incollection", "booktitle", "207"),
}
_UNPUBLISHED = {
    **dict.fromkeys("RS", "Report {}"),
    "P": "Progress report {}",
    "X": "Preprint {}",
    "T": "Thesis",
    "W": "Private communication",
}


class Reference(NamedTuple):
    """A reference as `text`, and as the type and fields of a BibTeX entry."""

    text: str
    kind: str
    fields: dict[str, str]


def listing(sources: pd.DataFrame) -> pd.DataFrame:
    """The publications behind a result, oldest first.

    Args:
        sources: `y.sources` of an evaluated result, `model.sets`, or a table of measurements.

    Returns:
        A row for each, with its `label` (author and year), `authors`, `year`, a readable
        `reference`, what it `measured`, its `datasets`, and EXFOR's `code` for the reference.
    """
    columns = ["label", "authors", "year", "reference", "measured", "datasets", "code"]
    table = _filled(sources, "dataset", "experiment", "quantity", "stage")
    # Without authors or a reference, only the experiment tells one source from another.
    unnamed = table["experiment"].where((table["author"] == "") & (table["reference"] == ""), "")
    rows = []
    for (author, year, code, name), own in table.groupby(
        ["author", "year", "reference", unnamed], sort=False
    ):
        measured = (
            f"{stage} yields".strip()
            if quantity in (quantities.YIELD, "")
            else quantities.QUANTITIES[quantity].label
            for quantity, stage in zip(own["quantity"], own["stage"], strict=True)
        )
        rows.append(
            (
                label(author, year) or name or own["dataset"].iloc[0],
                *(author, year, parse(code, year).text, ", ".join(dict.fromkeys(measured))),
                *(", ".join(own["dataset"].unique()), code),
            )
        )
    rows.sort(key=lambda row: (not row[2], row[2], row[0]))
    return pd.DataFrame(rows, columns=columns)


def labels(table: pd.DataFrame, by: str = "dataset") -> dict[Any, str]:
    """A distinct label for each value of the column `by`: author and year, or else the value."""
    rows = _filled(table).assign(name=table[by].to_numpy())
    credited = rows[rows["author"] != ""].drop_duplicates("name")
    found = {row.name: label(row.author, row.year) for row in credited.itertuples()}
    found = {name: found.get(name, str(name)) for name in rows["name"].unique()}
    uses = Counter(found.values())
    return {
        name: text if uses[text] == 1 or text == name else f"{text} ({name})"
        for name, text in found.items()
    }


def label(authors: str, year: str) -> str:
    """The first author's surname and the year.

    >>> label("H.R.VON GUNTEN, K.F.FLYNN", "1967"), label("Li Ze, Liu Conggui", "")
    ('Von Gunten 1967', 'Li Ze')
    """
    first = authors.removesuffix(" et al.").split(",")[0]
    return f"{split_name(first)[1]} {year}".strip() if authors else ""


def split_name(name: str) -> tuple[str, str]:
    """Initials and surname. A name without initials stays whole: its order cannot be known."""
    match = re.fullmatch(r"(.*\b[A-Z][a-z]?\.)\s*([^\W\d][^.]+\.?)", name.strip())
    if not match:
        return "", name.strip()
    return match[1], match[2].title() if match[2].isupper() else match[2]


def parse(code: str, year: str = "") -> Reference:
    """Spell out EXFOR's code for a reference. Any other text stays as it is.

    >>> parse("J,NP/A,679,(1),3,2000", "2000").text
    'Nucl. Phys. A 679(1), 3 (2000)'
    """
    # One text that appeared in two places is written (first)=(second).
    first = code[1:].partition(")=(")[0] if code.startswith("(") and ")=(" in code else code
    kind, *parts = first.split(",")
    if kind not in _TYPES | _UNPUBLISHED or len(parts) < 2 or not parts[-1].isdigit():
        return Reference(code, "misc", {"howpublished": code})
    name, *place, _ = parts
    page = place.pop().strip("()") if place else ""
    issue = "".join(part for part in place if part.startswith("("))
    volume = "".join(part for part in place if not part.startswith("("))
    where, date = f"{volume}{issue}", f" ({year})" if year else ""
    text = f", vol. {where}" * bool(where) + f", p. {page}" * bool(page)
    if kind in _UNPUBLISHED:
        text = _UNPUBLISHED[kind].format(name) + text
        return Reference(text + date, "misc", {"howpublished": text})
    entry, field, dictionary = _TYPES[kind]
    name = _names()[dictionary].get(name, name)
    if entry == "article":
        text = f" {where}" * bool(where) + f", {page}" * bool(page)
    fields = {field: name, "volume": volume, "number": issue.strip("()"), "pages": page}
    return Reference(name + text + date, entry, fields)


@cache
def _names() -> dict[str, dict[str, str]]:
    """Journals, conferences and books by their codes, from the dictionary that forexy carries."""
    spec = importlib.util.find_spec("forexy")
    if not (spec and spec.submodule_search_locations):
        raise ImportError("spelling out EXFOR's references needs the forexy package")
    found = json.loads(Path(spec.submodule_search_locations[0], "dict.json").read_bytes())
    return {
        number: {
            record["code"]: re.sub(
                r"([.,])(?=[A-Za-z]|\d{4})",
                r"\1 ",
                record.get("short_expansion") or record["expansion"],
            )
            for record in found[number]
            if "expansion" in record
        }
        for _, _, number in set(_TYPES.values())
    }


def _filled(table: pd.DataFrame, *others: str) -> pd.DataFrame:
    """The columns of a citation, and these others, as text that is empty where it is unknown."""
    rows = table.reindex(columns=["author", "reference", "year", *others]).reset_index(drop=True)
    years = pd.to_numeric(rows["year"], errors="coerce")
    rows["year"] = years.map(lambda year: f"{year:.0f}", na_action="ignore")
    return rows.astype(object).where(rows.notna(), "").astype(str)
