"""The studies that `fymdn study` runs, by name."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from . import cross_validation, folds, integral, methods, runner, simulation, sparse_data
from .published import Published


def run(name: str, out: Path, jobs: int, only: Sequence[str], **files: Path | None) -> Path:
    measured = files.pop("integral", None)
    published = Published(**files)
    studies: dict[str, Callable[[], dict[str, runner.Task]]] = {
        "cross-validation": partial(cross_validation.tasks, published),
        "fragments": partial(cross_validation.tasks, published, folds.OF_FRAGMENTS),
        "simulation": simulation.tasks,
        "sparse-data": sparse_data.tasks,
        "methods": methods.tasks,
        "integral": partial(integral.tasks, measured, published.beside.get("nuclides")),
    }
    paths = [*filter(None, published), *published.beside.values()]
    paths += [measured / own for own in integral.FILES if measured]
    settings = b"".join(path.read_bytes() for path in paths)
    return runner.run(name, studies[name](), out, jobs=jobs, only=only, settings=settings)
