"""Long studies: named tasks that run in parallel, and pick up where they stopped."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from fymdn.resources import bundled, fingerprint, source
from fymdn.storage import replacing

Task = Callable[[], pd.DataFrame]


def run(
    study: str,
    tasks: Mapping[str, Task],
    out: Path,
    *,
    jobs: int = -1,
    only: Sequence[str] = (),
    settings: bytes = b"",
) -> Path:
    """Run the tasks, join their tables in one CSV file in `out`, and return its path.

    A finished task is reused only while the code, the catalogue, the shipped evaluation and the
    `settings` are the same.
    """
    if unknown := set(only) - set(tasks):
        raise ValueError(f"there is no part {min(unknown)!r}; choose from {', '.join(tasks)}")
    inputs = [*source("**/*.py"), *sorted(bundled("notebooks").glob("studies/*.py"))]
    version = fingerprint([*inputs, bundled("data") / "evaluation.npz"], settings)
    folder = out / "parts" / f"{study}-{version}"
    paths = {name: folder / (re.sub(r"\W", "_", name) + ".csv") for name in only or tasks}
    waiting = [name for name, path in paths.items() if not path.exists()]
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(jobs, return_as="generator_unordered")
        done = parallel(delayed(_run_one)(name, tasks[name], paths[name]) for name in waiting)
        for _ in tqdm(done, total=len(paths), initial=len(paths) - len(waiting), desc=study):
            pass
    table = pd.concat([read(path) for path in paths.values()], ignore_index=True)
    # A part of a study must not take the place of the whole.
    _write(table, target := out / (f"{study}-partial.csv" if only else f"{study}.csv"))
    return target


def stored(study: str, folder: str = "") -> pd.DataFrame:
    """A study's scores from `folder`, or else the committed ones that come with the package."""
    return read((Path(folder) if folder else bundled("data") / "validation") / f"{study}.csv")


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"dataset": str, "experiment": str})


def _run_one(name: str, task: Task, path: Path) -> None:
    _write(task().assign(part=name), path)


def _write(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as file:
        table.to_csv(file, index=False, float_format="%.4g")
