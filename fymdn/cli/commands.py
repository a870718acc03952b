"""What each subcommand of `fymdn` does. Each imports only what it needs."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import fymdn
from fymdn.cli import results


def predict(
    reaction: str,
    energies_mev: list[float | str],
    stage: str,
    excitation_mev: float | None,
    model: Path | None,
    out: Path | None,
) -> None:
    import pandas as pd

    from fymdn import export
    from fymdn.evaluation.results.evaluation import Evaluation

    source = fymdn.load(model, kinds=("evaluation", "samples")) if model else fymdn.shipped()
    energies: list[Any] = list(dict.fromkeys(energies_mev))
    if isinstance(source, Evaluation):
        options: dict[str, Any] = {"stage": stage, "excitation_mev": excitation_mev}
    elif stage != "pre-neutron" or excitation_mev is not None:
        raise ValueError(f"--stage and --excitation-mev need an evaluation, and {model} is none")
    else:
        options = {}
    curves = [source.predict(reaction, energy, **options) for energy in energies or [None]]
    print("\n".join(f"# {line.strip()}" for y in curves for line in repr(y).splitlines()))
    if out is None:
        table = pd.concat([y.to_frame() for y in curves])
        print(table.to_csv(index=False, float_format="%.6g", lineterminator="\n"), end="")
        return
    with results.staged(out, "predict", whole=False) as scratch:
        for y in curves:
            export.write_yields(y, scratch)
        if isinstance(source, Evaluation):
            export.write_yamodel(source, curves[0].reaction, scratch)
            export.write_bibtex(curves[0], scratch)
            if source.has_fragments:
                export.write_tkemodel(source, curves[0].reaction, scratch)
                export.write_talys(source, curves[0].reaction, scratch)
            if len(curves) > 1:
                export.write_joint_covariance(curves, scratch)
    print(f"The results are in {out}")


def library(
    reactions: list[str],
    energies_mev: list[float | str],
    model: Path | None,
    out: Path,
    **options: int,
) -> None:
    from fymdn import decay, export
    from fymdn.reactions import Reaction

    source = fymdn.load(model, kinds=("evaluation",)) if model else fymdn.shipped()
    systems = dict.fromkeys(map(Reaction.parse, reactions))
    # Whole, so that no random file of an earlier run passes for one of this.
    with results.staged(out, "library", whole=True) as scratch:
        for system in systems:
            energies = [] if system.spontaneous else energies_mev
            export.write_endf(
                source, str(system), scratch, energies_mev=energies, tables=True, **options
            )
    print(f"The library is in {out}. Use it with the decay data of {decay.LIBRARY}.")
    print("Ternary particles are left out.")


def evaluate(
    files: list[Path], out: Path, covariance: Path | None, prior: str, **options: Any
) -> None:
    from fymdn import export
    from fymdn.notebook import runner

    steering = ("complete", "ignore", "exclude")
    reading = {name: value for name, value in options.items() if name not in steering}
    _show_what_is_read(files, reading | {"covariance": covariance})
    results.refuse_to_replace([*files, *([covariance] if covariance else [])], out)

    (notebook,) = runner.find(["evaluate"])
    report, page = "report.ipynb", "report.html"
    with results.staged(out, "evaluate", whole=True, expected=[report, page]) as scratch:
        paths = {
            "files": [str(path) for path in files],
            "covariance": str(covariance or ""),
            "prior": prior,
            "out": str(scratch),
            "figure_dir": str(scratch / "figures"),
        }
        try:
            runner.execute(notebook, options | paths, scratch / report)
        except runner.NotebookError as error:
            # Elsewhere, so that it cannot pass for the report on the results in `out`.
            kept = shutil.move(error.partial, tempfile.mkdtemp(prefix="fymdn-failed-"))
            raise runner.NotebookError(error.reason, Path(kept)) from None
        export.write_html(scratch / report)
    print(f"The report is {out / page}, beside the results in {out}")


def _show_what_is_read(files: list[Path], options: dict[str, Any]) -> None:
    """A mistake in a file should show at once, not from inside a notebook."""
    from fymdn.readers import summary
    from fymdn.resources import beside_notebooks

    flags = {name: f"--{name.replace('_', '-')}" for name in options}
    if not files:
        if given := [flags[name] for name in options if options[name] not in (None, "", [])]:
            raise ValueError(f"{given[0]} describes a table, and no file was given")
        return
    try:
        table = beside_notebooks("report").inputs.read(files, **options)
    except ValueError as error:
        # The readers speak of their own arguments.
        named = [
            f"{name}= is {flags[name]}" for name in flags if re.search(rf"\b{name}=", str(error))
        ]
        hint = f" (on the command line, {' and '.join(named)})" if named else ""
        raise ValueError(f"{error}{hint}") from None
    print(*summary(table), sep="\n", flush=True)


def reproduce(
    notebooks: list[str], everything: bool, parameters: list[tuple[str, str]], out: Path
) -> None:
    from fymdn.notebook import runner

    runner.reproduce(runner.find(notebooks, everything), dict(parameters), out)
    print(f"The executed notebooks are in {out}")


def refit(out: Path, seed: int) -> None:
    from fymdn.evaluation.refit import refit

    model = refit(fymdn.catalogue.screened_whole().table, seed)
    model.save(out)
    print(f"{model}, saved as {out}")


def study(name: str, out: Path, jobs: int, only: list[str], **files: Path | None) -> None:
    from fymdn.resources import beside_notebooks

    path = beside_notebooks("studies.commands").run(name, out, jobs, only, **files)
    print(f"The scores are in {path}")
