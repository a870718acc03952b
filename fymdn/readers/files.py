"""Opening users' files, within a size limit."""

import zipfile
from pathlib import Path

from charset_normalizer import from_bytes

LIMIT_MB = 50


def is_workbook(path: Path) -> bool:
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path}: {path.suffix} files are not read; save it as xlsx or CSV")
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
    # The threshold is off because columns of numbers look like noise to the library.
    decoded = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=99
    ).best()
    if decoded is None or "\0" in str(decoded):
        raise ValueError(f"{path} is not a text file")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def _check_size(path: Path, size: int) -> None:
    if size > LIMIT_MB * 1e6:
        raise ValueError(f"{path} holds {size / 1e6:.0f} MB; the limit is {LIMIT_MB} MB")
