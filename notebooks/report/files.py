"""The files that go with a report."""

from dataclasses import replace
from pathlib import Path

from fymdn import digits, export
from fymdn.export.tables import file_stem
from fymdn.quantities import KINETIC

from .markup import Html, bullets, joined, tag
from .run import Run, spread_over

# The joint covariance grows as the square of its energies: six make a file of 15 MB.
_MOST_JOINT = 6


def write(run: Run, out: str, draws: int = 1000) -> Html:
    """Write them into the folder `out`, and say what each holds."""
    if not out:
        return tag("p", "No files were written. To have them, set the parameter out to a folder.")
    items = []
    for reaction in dict.fromkeys(case.reaction for case in run.cases):
        cases = [case for case in run.cases if case.reaction == reaction]
        for stage in dict.fromkeys(stage for case in cases for stage in case.stages):
            curves = [case.after(stage) for case in cases if stage in case.stages]
            first, *_ = [export.write_yields(y, out, draws=draws) for y in curves]
            more = (
                f" Likewise at {len(curves) - 1} more of its energies." if len(curves) > 1 else ""
            )
            what = f"{curves[0].label}: the curve, its covariance and {draws:,} drawn curves."
            items.append(_item(what + more, *first))
            if len(curves) > 1:
                joint = spread_over(curves, _MOST_JOINT)
                energies = digits.some([f"{y.energy_mev:.4g}" for y in joint], _MOST_JOINT)
                what = f"The covariance between the curves at {energies} MeV."
                items.append(_item(what, export.write_joint_covariance(joint, out)))
        if line := export.write_yamodel(run.model, reaction, out):
            what = (
                f"CGMF's three Gaussians, fitted to the first-chance yields of {reaction}. They "
                f"miss the evaluation by {line.mean_residual:.2g} per fission on average, and by "
                f"{line.worst_residual:.2g} at most."
            )
            items.append(_item(what, Path(f"{file_stem(reaction)}_yamodel.dat")))
        if run.rows.loc[run.rows["reaction"] == reaction, "quantity"].isin(KINETIC).any():
            export.write_tkemodel(run.model, reaction, out)
            path = Path(f"{file_stem(reaction)}_tkemodel.dat")
            items.append(_item(f"CGMF's kinetic energies for {reaction}.", path))
        path = export.write_bibtex(replace(cases[0].after(), sources=run.sources(reaction)), out)
        items.append(_item(f"The sources for {reaction}, as BibTeX.", path))

    tables = {"experiments.csv": run.experiments, "findings.csv": run.model.findings}
    paths = [export.write_table(table, Path(out) / name) for name, table in tables.items()]
    run.model.save(saved := Path(out) / "model.npz")
    items.append(_item("The verdicts and the findings, as tables.", *paths))
    items.append(_item("The evaluation, for fymdn.load, --prior and predict --model.", saved))
    return bullets(items)


def _item(what: str, *paths: Path) -> Html:
    return joined([*(tag("div", tag("code", path.name)) for path in paths), what])
