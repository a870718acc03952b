"""The data behind a result, as BibTeX."""

import re
import unicodedata
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

from fymdn import references
from fymdn.export.tables import file_stem
from fymdn.storage import replacing
from fymdn.yields import Yields

# BibTeX counts a brace even after a backslash, so braces go by name.
_NAMED = {
    **{"\\": "backslash", "{": "braceleft", "}": "braceright", "~": "asciitilde"},
    **{"^": "asciicircum", "<": "less", ">": "greater", "|": "bar"},
}
_ESCAPES = str.maketrans(
    {sign: rf"\text{name}{{}}" for sign, name in _NAMED.items()}
    | {sign: f"\\{sign}" for sign in "$&#%_"}
)


def write_bibtex(y: Yields, folder: str | PathLike[str]) -> Path:
    """Write an entry for each publication behind an evaluated result, and return the path.

    Args:
        y: The result. Its sources are the same at every energy and stage of its reaction.
        folder: Where to write `<reaction>_sources.bib`, in UTF-8.
    """
    y.evaluated("a list of sources")
    sources, keys = references.listing(y.sources), Counter[str]()
    parts = [
        f"% The measurements of {y.reaction} in this fymdn evaluation: {len(sources)} sources.\n"
        "% Systematics that were learned from other reactions are not listed.\n"
    ]
    for source in sources.itertuples():
        key = re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", source.label)) or "data"
        # BibTeX takes keys that differ only in case for the same.
        keys[key.lower()] += 1
        count = keys[key.lower()]
        parts.append(_entry(key if count == 1 else f"{key}-{count}", source))
    stem = file_stem(y.reaction).replace(" ", "")
    with replacing(path := Path(folder) / f"{stem}_sources.bib") as file:
        file.write("\n".join(parts).encode())
    return path


def _entry(key: str, source: Any) -> str:
    reference = references.parse(source.code, source.year)
    compiled = re.fullmatch(r"(\d{8}(\.\w+)?(, |$))+", source.datasets)
    plain = {
        "title": "" if source.authors else source.label,
        **reference.fields,
        "year": source.year,
        "note": f"{'EXFOR' if compiled else 'Data:'} {source.datasets}",
    }
    # Only EXFOR is sure to put commas between authors, and not within one.
    listed = source.authors.removesuffix(" et al.")
    authors = listed.split(", ") if reference.text != source.code else [listed]
    fields = {"author": " and ".join(_author(name) for name in authors if name)}
    fields["author"] += " and others" * (listed != source.authors)
    fields |= {name: _escaped(text) for name, text in plain.items()}
    lines = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items() if text)
    return f"@{reference.kind}{{{key},\n{lines}}}\n"


def _author(name: str) -> str:
    initials, surname = references.split_name(name)
    if not initials or re.search(r",|\band\b", name):
        return f"{{{_escaped(name)}}}"
    spaced = re.sub(r"\.(?=\w)", ". ", initials)
    return f"{_escaped(surname)}, {_escaped(spaced)}"


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)
