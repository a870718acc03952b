"""Run the shipped notebooks through papermill."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from traitlets import default
from traitlets.config import Config

from fymdn.notebook import figures, parameters
from fymdn.resources import bundled

PAPER_NOTEBOOKS = slice(1, 6)
# The longest path of a Unix socket is 103 bytes on macOS. Jupyter adds a number to ours.
_SOCKET_PATH_BYTES = 100


class NotebookError(RuntimeError):
    """A cell failed. The notebook was kept as far as it ran."""

    def __init__(self, reason: str, partial: Path) -> None:
        super().__init__(f"{reason}\nThe partial notebook is {partial}")
        self.reason, self.partial = reason, partial


class _ThisPython(AsyncKernelManager):
    """Ignores installed kernels: a user's "python3" may be an environment without fymdn."""

    @default("kernel_spec_manager")
    def _no_installed_kernels(self) -> KernelSpecManager:
        return KernelSpecManager(kernel_dirs=[])

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        # Asked to stop in mid-cell, a kernel closes its sockets and then fails to reply on them.
        interrupted = isinstance(sys.exception(), KeyboardInterrupt)
        await super().shutdown_kernel(now or interrupted, restart)


def find(names: Sequence[str], everything: bool = False) -> list[Path]:
    """Notebooks by number, name or path. No names means those of the paper, or `everything`."""
    known = sorted(bundled("notebooks").glob("[0-9]*.ipynb"))
    found = []
    for name in names:
        stem = Path(name).stem
        matches = [p for p in known if stem in (p.stem, p.stem[3:]) or stem.zfill(2) == p.stem[:2]]
        if name.endswith(".ipynb") and Path(name).is_file():
            matches = [Path(name)]
        if not matches:
            raise ValueError(
                f"no notebook {name!r}; choose from {', '.join(p.stem for p in known)}"
            )
        found.append(matches[0])
    if found and everything:
        raise ValueError("name some notebooks or pass --all, not both")
    return found or (known if everything else known[PAPER_NOTEBOOKS])


def defaults(notebook: Path) -> dict[str, Any]:
    cells = nbformat.read(notebook, as_version=4).cells
    tagged = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    return parameters.assignments("\n".join(tagged))


def reproduce(notebooks: Sequence[Path], given: Mapping[str, Any], out: Path) -> None:
    """Run each notebook into `out`, with those of the given parameters that it has."""
    declared = [defaults(notebook) for notebook in notebooks]
    parameters.checked({k: v for own in declared for k, v in own.items()}, given)
    given = {"figure_dir": str(figures.default_folder(out)), **given}
    plans = [
        parameters.checked(own, {k: v for k, v in given.items() if k in own}) for own in declared
    ]
    for notebook in notebooks:
        refuse_to_overwrite(notebook, out / notebook.name)
    for notebook, plan in zip(notebooks, plans, strict=True):
        execute(notebook, plan, out / notebook.name)


def execute(notebook: Path, values: Mapping[str, Any], target: Path) -> None:
    refuse_to_overwrite(notebook, target)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _private_sockets() as config:
            papermill.execute_notebook(
                _literal(notebook),
                _literal(target),
                parameters=dict(values),
                kernel_name="python3",
                kernel_manager_class=_ThisPython,
                config=config,
                progress_bar={"desc": notebook.stem},
            )
    except papermill.PapermillExecutionError as error:
        reason = f"{notebook.stem} failed with {error.ename}: {error.evalue}"
        raise NotebookError(reason, target) from None
    except DeadKernelError:
        raise NotebookError(f"the kernel of {notebook.stem} died", target) from None


def _literal(path: Path) -> str:
    """papermill fills in {fields} in a path, and reads some beginnings as addresses."""
    return str(path.absolute()).replace("{", "{{").replace("}", "}}")


@contextmanager
def _private_sockets() -> Iterator[Config]:
    """Keep a kernel off the network, and out of the working folder, which other runs share."""
    with tempfile.TemporaryDirectory(prefix="fymdn-") as folder:
        stem = os.path.join(folder, "kernel")
        usable = sys.platform != "win32" and len(os.fsencode(stem)) <= _SOCKET_PATH_BYTES
        yield Config({"KernelManager": {"transport": "ipc", "ip": stem} if usable else {}})


def refuse_to_overwrite(notebook: Path, target: Path) -> None:
    """Only an earlier run's output may be replaced."""
    if not target.exists():
        return
    try:
        is_output = "papermill" in json.loads(target.read_bytes()).get("metadata", {})
    except ValueError:
        is_output = False
    if target.samefile(notebook) or not is_output:
        raise ValueError(f"{target} is a source notebook; choose another folder for --out")
