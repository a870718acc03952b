"""A folder of results that a command can replace without harming anything else in it.

A run writes into a scratch folder, and its files move into place once all are there. A manifest
records each file's command and checksum, so a later run can tell them from the user's.
"""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

MANIFEST = ".fymdn-results.json"
# Holds the old files while the new ones move in. Only one run can make it, so it is the lock too.
_ASIDE = ".fymdn-replaced"
_WAIT_SECONDS = 10
# A run holds a lock in its scratch folder, which the system releases however the run ends.
_SCRATCH, _RUNNING = ".fymdn-run-", "running.lock"

# By path within the folder: the command that wrote the file, and its SHA-256.
Records = dict[str, dict[str, str]]


@contextmanager
def staged(
    out: Path, command: str, *, whole: bool, expected: Collection[str] = ()
) -> Iterator[Path]:
    """A scratch folder whose files move into `out` if the block succeeds.

    Args:
        whole: Remove all that this command wrote there before. Otherwise the files only add to
            the folder, and may not replace part of another command's results.
        expected: Files that the run is sure to write, so that a clash shows before the work.
    """
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    out.mkdir(parents=True, exist_ok=True)
    try:
        with ExitStack() as run:
            with _locked(out):
                _outgoing(out, _records(out), command, whole, expected)
                _remove_killed_runs(out)
                # Inside `out`, since only a move within one file system is a single step.
                own = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=out))
                run.callback(shutil.rmtree, own, ignore_errors=True)
                run.enter_context(FileLock(own / _RUNNING))
            (scratch := own / "results").mkdir()
            yield scratch
            with _locked(out):
                _move_in(scratch, out, command, whole)
    finally:
        _remove_empty(made)


def refuse_to_replace(inputs: Iterable[Path], out: Path) -> None:
    """An earlier result that a run reads must outlive that run."""
    recorded = {(out / name).resolve() for name in _records(out)}
    for path in inputs:
        if path.resolve() in recorded:
            raise _refusal(path, "is one of its inputs")


def _remove_killed_runs(out: Path) -> None:
    for folder in out.glob(f"{_SCRATCH}*"):
        # A lock that is held, or a folder of another user's, is an OSError.
        with suppress(OSError):
            if folder.is_dir() and not folder.is_symlink():
                with FileLock(folder / _RUNNING, timeout=0):
                    pass
                shutil.rmtree(folder)


def _move_in(scratch: Path, out: Path, command: str, whole: bool) -> None:
    records = _records(out)
    new = {name: _checksum(scratch / name) for name in _files(scratch)}
    # A file that already holds the same bytes can stay, whoever wrote it.
    there = {name for name in new if _checksum(out / name) == new[name]}
    if whole:
        there -= records.keys()
    incoming = sorted(new.keys() - there)
    outgoing = _outgoing(out, records, command, whole, incoming)
    kept = {name: own for name, own in records.items() if name not in outgoing}
    written = {name: {"command": command, "sha256": new[name]} for name in incoming}
    (scratch / MANIFEST).write_text(json.dumps(kept | written, indent=1), encoding="utf-8")

    old = [name for name in (MANIFEST, *outgoing) if (out / name).exists()]
    moves = [(out / name, out / _ASIDE / name) for name in old]
    moves += [(scratch / name, out / name) for name in (*incoming, MANIFEST)]
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(_move_back, target, source)
            shutil.move(source, target)
        undo.pop_all()
    for name in old:
        (out / _ASIDE / name).unlink()
    _remove_empty(out / folder for name in old for folder in Path(name).parents[:-1])


def _move_back(target: Path, source: Path) -> None:
    if not source.exists():
        shutil.move(target, source)


def _outgoing(
    out: Path, records: Records, command: str, whole: bool, incoming: Collection[str]
) -> set[str]:
    """The recorded files that must go. It is an error if anything else is in the way."""
    own = {name for name, record in records.items() if record["command"] == command}
    names = {*incoming, *own} if whole else set(incoming)
    for name in sorted(names):
        path = out / name
        for folder in path.parents[: len(Path(name).parts) - 1]:
            if os.path.lexists(folder) and not folder.is_dir():
                raise _refusal(folder, "is a file where the results need a folder")
        if not os.path.lexists(path):
            continue
        if name not in records:
            raise _refusal(
                path,
                "is not among the files that fymdn recorded writing there (its first release "
                "kept no record, so all results from that must be moved by hand)",
            )
        if _checksum(path) != records[name]["sha256"]:
            raise _refusal(path, "has changed since fymdn wrote it")
        if not whole and name not in own:
            raise _refusal(path, f"is part of the results of `fymdn {records[name]['command']}`")
    return names & records.keys()


def _refusal(path: Path, reason: str) -> FileExistsError:
    return FileExistsError(
        f"this run could overwrite {path}, which {reason}. Nothing was changed; "
        "move it, or choose another folder for --out"
    )


def _records(out: Path) -> Records:
    if not (path := out / MANIFEST).exists():
        return {}
    with suppress(ValueError, TypeError, AttributeError):
        records = json.loads(path.read_bytes())
        if all(
            own.keys() == {"command", "sha256"}
            and not (Path(name).anchor or ".." in Path(name).parts)
            for name, own in records.items()
        ):
            return records
    raise ValueError(f"{path} is damaged; choose another folder for --out")


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    aside, deadline = out / _ASIDE, time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            aside.mkdir()
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise FileExistsError(
                    f"a run was killed while it replaced the results in {out}. The earlier ones "
                    f"that it had moved are in {aside}; remove that folder to go on"
                ) from None
            time.sleep(0.05)
        except PermissionError:
            raise PermissionError(f"{out} is read-only; choose another folder for --out") from None
    try:
        yield
    finally:
        # If old files could not be moved back, they stay.
        if not _files(aside):
            shutil.rmtree(aside)


def _files(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _checksum(path: Path) -> str:
    """Empty for anything but a plain file."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
