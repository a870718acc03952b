"""The catalogued EXFOR entries: fetched, checked, read, screened and cached."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

import pandas as pd

from fymdn.quantities import (
    CUMULATIVE_YIELD,
    ENERGIES_AND_CHARGES,
    MULTIPLICITIES,
    PRE_NEUTRON,
    QUANTITIES,
    RATIOS,
    STAGES,
)
from fymdn.reactions import Reaction
from fymdn.resources import bundled, cache_folder, fingerprint, source
from fymdn.screening import Screened, screen
from fymdn.storage import replacing

COMMIT = "211d7b5195fa426b40d29393b642975f75a0542a"
BASE_URL = f"https://raw.githubusercontent.com/IAEA-NDS/exfor_master/{COMMIT}/exforall"
_DOWNLOADS_AT_ONCE = 8
_ADVICE = (
    "Set FYMDN_EXFOR_DIR to a folder that holds the entries, such as a clone of "
    f"github.com/IAEA-NDS/exfor_master at commit {COMMIT[:10]}"
)


class EntriesUnavailable(OSError):
    """The entries are not on this computer and cannot be downloaded."""


def measurements(
    reaction: str | None = None, stage: str | None = PRE_NEUTRON, *, quantity: str | None = None
) -> pd.DataFrame:
    """The screened table of the catalogued measurements, or of one reaction's.

    Args:
        reaction: Such as "U-235(n,f)". None gives them all.
        stage: "pre-neutron" for fragment yields and mean masses, "post-neutron" for product
            yields, or None for both and the prompt neutrons.
        quantity: In place of a stage, the rows of one quantity, such as "tke",
            "independent_yield" or "r_value".
    """
    if quantity is not None and quantity not in QUANTITIES:
        raise ValueError(f"quantity is {quantity!r}; it must be one of {tuple(QUANTITIES)}")
    if stage is not None and stage not in STAGES:
        raise ValueError(f"stage is {stage!r}; it must be one of {STAGES}, or None for all data")
    wanted = None if reaction is None else str(Reaction.parse(reaction))
    everything = table = (screened_whole() if quantity else screened()).table
    if quantity is not None:
        everything = table = table[table["quantity"] == quantity]
    elif stage is not None:
        table = table[(table["stage"] == stage) & ~table["quantity"].isin(MULTIPLICITIES)]
    if wanted is None:
        return table.reset_index(drop=True)
    if wanted not in (known := sorted(set(table["reaction"]))):
        if wanted in set(everything["reaction"]):
            raise ValueError(f"the catalogue has no {stage} yields of {wanted}; try stage=None")
        raise ValueError(f"the catalogue has no {wanted}, only {', '.join(known)}")
    return table[table["reaction"] == wanted].reset_index(drop=True)


def screened() -> Screened:
    """The catalogue's masses and neutrons after screening, with what was excluded and why."""
    return _selected(set(QUANTITIES) - {*ENERGIES_AND_CHARGES, *RATIOS, CUMULATIVE_YIELD})


def screened_fragments() -> Screened:
    """The same for the kinetic energies and charges, which `fymdn.fragments` adds to the masses."""
    return _selected(set(ENERGIES_AND_CHARGES))


def screened_whole() -> Screened:
    """The same for every quantity, with the ratios and the yields of parts of chains."""
    paths = entry_paths()
    code = source("*.py", "physics/*.py", "readers/**/*.py", "screening/*.py")
    cached = cache_folder() / f"screened-{fingerprint(code, json.dumps(registry()).encode())}.json"
    with suppress(OSError, ValueError):
        return Screened(*(pd.DataFrame(part) for part in json.loads(cached.read_bytes())))
    parts = [part.to_dict("list") for part in vars(screen(_read(paths))).values()]
    # A read-only home folder makes the next load slow, and no worse.
    with suppress(OSError), replacing(cached) as file:
        file.write(json.dumps(parts).encode())
    return Screened(*map(pd.DataFrame, parts))


def _selected(quantities: set[str]) -> Screened:
    parts = (own[own["quantity"].isin(quantities)] for own in vars(screened_whole()).values())
    return Screened(*(part.reset_index(drop=True) for part in parts))


def as_reported() -> pd.DataFrame:
    """Every catalogued measurement before screening, to screen in another way."""
    return _read(entry_paths())


def registry() -> dict[str, str]:
    """The SHA-256 of each entry's file, by entry number."""
    lines = (bundled("data") / "exfor_entries.txt").read_text(encoding="utf-8").splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def entry_paths() -> dict[str, Path]:
    """Each entry's checked file, from $FYMDN_EXFOR_DIR or else from the IAEA's repository."""
    if folder := os.environ.get("FYMDN_EXFOR_DIR"):
        return _local(Path(folder).expanduser(), registry())
    return _downloaded(cache_folder() / COMMIT[:10], registry())


def _local(folder: Path, checksums: dict[str, str]) -> dict[str, Path]:
    if not folder.is_dir():
        raise EntriesUnavailable(f"FYMDN_EXFOR_DIR is {folder}, which is not a folder")
    found: dict[str, Path] = {}
    differing: dict[str, Path] = {}
    for path in sorted(folder.rglob("*.[xX]4")):
        if path.stem in checksums:
            (found if _digest(path) == checksums[path.stem] else differing)[path.stem] = path
    if missing := [entry for entry in checksums if entry not in found]:
        if missing[0] in differing:
            raise ValueError(
                f"{differing[missing[0]]} fails its checksum: it is damaged, or another "
                f"version. {_ADVICE}"
            )
        raise EntriesUnavailable(
            f"{folder} lacks {len(missing)} entries, such as {missing[0]}.x4. {_ADVICE}"
        )
    return {entry: found[entry] for entry in checksums}


def _downloaded(folder: Path, checksums: dict[str, str]) -> dict[str, Path]:
    paths = {entry: folder / f"{entry}.x4" for entry in checksums}
    missing = [
        e for e, path in paths.items() if not path.is_file() or _digest(path) != checksums[e]
    ]
    if not missing:
        return paths
    import pooch
    from tqdm.auto import tqdm

    folder.mkdir(parents=True, exist_ok=True)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    try:
        jobs = [pool.submit(_download, paths[entry], checksums[entry]) for entry in missing]
        with tqdm(desc="Downloading EXFOR entries", total=len(jobs), leave=False) as bar:
            for job in as_completed(jobs):
                job.result()
                bar.update()
    finally:
        # The first failure, or an interrupt, must not wait for hundreds more.
        pool.shutdown(cancel_futures=True)
        logger.setLevel(level)
    return paths


def _digest(path: Path) -> str:
    # git may have checked the file out with Windows line ends.
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _download(path: Path, checksum: str) -> None:
    import pooch
    import requests

    entry = path.stem
    url = f"{BASE_URL}/{entry[:3]}/{entry}.x4"
    downloader = pooch.HTTPDownloader(timeout=(3, 30))
    try:
        pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader)
    except requests.RequestException as error:
        raise EntriesUnavailable(
            f"could not download EXFOR entry {entry} ({type(error).__name__}). {_ADVICE}"
        ) from None
    except ValueError:
        raise ValueError(
            f"{url} fails its checksum, and was not kept. Try again, or: {_ADVICE}"
        ) from None


def _read(paths: dict[str, Path]) -> pd.DataFrame:
    from tqdm import tqdm

    from fymdn.readers import read

    entries = tqdm(paths.values(), desc="Reading EXFOR entries", leave=False, delay=1)
    table = pd.concat([read(path) for path in entries], ignore_index=True)
    table.attrs = {}
    return table
