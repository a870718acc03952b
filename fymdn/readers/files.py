"""Opening users' files, within a size limit."""

import zipfile
from pathlib import Path

from bs4.dammit import UnicodeDammit

from fymdn.readers import formats

LIMIT_MB = 50
# Latin-1 takes the five bytes that Windows-1252 lacks, so the library never gets to guess.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]


def is_workbook(path: Path) -> bool:
    _check_size(path, path.stat().st_size)
    formats.refuse_by_name(path)
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return False
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is not an xlsx workbook, or is damaged")
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    return True


def text(path: Path) -> str:
    """The file's text, with plain newlines."""
    _check_size(path, path.stat().st_size)
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in decoded:
        raise ValueError(f"{path} is not a text file")
    return decoded.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def _check_size(path: Path, size: int) -> None:
    if size > LIMIT_MB * 1e6:
        raise ValueError(f"{path} holds {size / 1e6:.0f} MB; the limit is {LIMIT_MB} MB")
