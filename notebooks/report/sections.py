"""The report's sections, each as HTML that a notebook shows."""

from itertools import count
from typing import Any

import pandas as pd

from fymdn import digits, notebook, quantities, references
from fymdn.evaluation.sources import VERDICT, among, with_measures

from . import changes, comparisons, figures, findings
from .markup import MOST_UNFOLDED, Html, bullets, folded, joined, listed, picture, tag
from .opening import STANDINGS, identified, opening
from .panels import laid_out
from .run import Case, Run

__all__ = ["data", "opening", "results", "sources", "verdicts"]


def verdicts(run: Run) -> Html:
    """A card for each experiment. The least probable lead."""
    if run.experiments.empty:
        return tag("p", "No data were given, so there is nothing to judge.")
    rows = run.experiments.sort_values("probability", kind="stable")
    return joined(_card(run, own) for _, own in rows.groupby("experiment", sort=False))


def results(run: Run, figure_dir: str = "") -> Html:
    """The tables, notes and figures of each case. The figures are also saved."""
    parts, numbers, said = [], count(1), set[str]()

    def new(lines: list[str]) -> list[str]:
        found = [line for line in dict.fromkeys(lines) if line not in said]
        said.update(found)
        return found

    def shown(plot: figures.Plot) -> Html:
        wide, narrow = (laid_out(plot.title, plot.panels, columns) for columns in (2, 1))
        notebook.save_figure(wide, f"evaluation_{next(numbers)}", figure_dir)
        sentences = [f"{own.strip(' .')}." for own in plot.caption.split(". ") if own.strip()]
        return picture(wide, narrow, plot.title, " ".join(new(sentences)))

    if len(run.shown) < len(run.cases):
        some = (
            f"This shows {len(run.shown)} of the {len(run.cases)} cases. The files have them all."
        )
        parts.append(tag("p", some))
    for case in run.shown:
        parts.append(tag("h3", case.after().label))
        if not run.changes(case.reaction):
            parts += [tag("p", line) for line in new([f"Nothing was new on {case.reaction}."])]
        parts += [changes.as_emitted(case), changes.as_measured(case)]
        parts.append(bullets(map(run.spelt_out, new(_notes(case)))))
        parts += map(shown, figures.of_case(case))
    return joined(parts) if parts else tag("p", "No curve is left.")


def data(run: Run, covariance: str = "") -> Html:
    """What was read, and why any of it was mended, joined, replaced or not counted."""
    read = [identified(path) for path in (*run.files, covariance) if path]
    if run.prior_name not in ("shipped", "none"):
        read.append(f"{identified(run.prior_name)} as the prior")
    parts = [tag("p", f"Read: {', '.join(read)}.")] if read else []
    if mended := findings.mended(run):
        parts.append(listed(mended, "finding"))
    elif run.table is not None:
        parts.append(tag("p", "Screening found nothing to mend in the data that count."))
    return joined(parts) if parts else tag("p", "No file was read.")


def sources(run: Run) -> Html:
    parts = []
    for reaction in dict.fromkeys(case.reaction for case in run.cases):
        every = references.listing(run.sources(reaction))
        items = bullets(map(_source, every.itertuples()))
        summary = f"{reaction}: {digits.count(len(every), 'source')}"
        if len(every) > MOST_UNFOLDED:
            parts.append(folded(summary, items))
        else:
            parts += [tag("p", summary), items]
    return joined(parts)


def _notes(case: Case) -> list[str]:
    touched = comparisons.parts(case)
    of_masses = [part in (quantities.OF_MASSES, quantities.OF_NEUTRONS) for part in touched]
    return [
        *(case.after().notes if any(of_masses) else ()),
        *(() if all(of_masses) else case.fragments[-1].notes),
    ]


def _card(run: Run, judged: pd.DataFrame) -> Html:
    name, experiment = judged[["name", "experiment"]].iloc[0]
    own = run.rows[run.rows["experiment"] == experiment]
    cited = dict.fromkeys(text for text in references.listing(own)["reference"] if text)
    worst = next(standing for standing in STANDINGS if standing in set(judged["standing"]))
    heading = tag("p", tag("b", name), f" · {'; '.join(cited)}" * bool(cited))
    lines = [_verdict(run, own, row) for row in judged.itertuples()]
    return tag("div", heading, *lines, class_=f"verdict {worst}")


def _verdict(run: Run, rows: pd.DataFrame, row: Any) -> Html:
    verdict = pd.DataFrame([row._asdict()])
    own = rows[among(with_measures(rows), verdict, VERDICT)]
    labels = [quantities.QUANTITIES[name].label for name in own["quantity"].unique()]
    sets, what = list(own["dataset"].unique()), digits.count(len(own), "point")
    what += f" in {digits.some(sets, 6)}" * (len(sets) > 1 or not row.name.startswith(sets[0]))
    if not own["dataset"].isin(run.counted["dataset"]).any():
        what += ", which the prior already held"
    terms = ["no stated errors, so typical ones stand in"] * bool(own["uncertainty"].isna().all())
    if row.probability >= 0:
        # It comes from 1,000 simulated experiments.
        chance = "under 1%" if row.probability < 0.01 else f"{row.probability:.0%}"
        terms.append(f"probability {chance}")
    if row.normalisation_error > 0:
        terms.append(
            f"normalisation {digits.plus_minus(row.normalisation, row.normalisation_error)}"
        )
    if row.shift_error_u > 0:
        terms.append(f"shift {digits.plus_minus(row.shift_u, row.shift_error_u, '+')} u")
    if row.tke_offset_error_mev > 0:
        offset = digits.plus_minus(row.tke_offset_mev, row.tke_offset_error_mev, "+")
        terms.append(f"TKE calibration {offset} MeV")
    if row.resolution_error_u > 0:
        fwhm = digits.plus_minus(row.resolution_fwhm_u, row.resolution_error_u)
        terms.append(f"resolution {fwhm} u FWHM")
    if row.chi2_per_point >= 0:
        terms.append(f"χ² {row.chi2_per_point:.{int(row.chi2_per_point < 10)}f} a point")
    subject = tag("i", f"{digits.capitalised(digits.some(labels))} of {row.reaction}.")
    aside = tag("p", " · ".join([what, *terms]), class_="aside")
    return joined([tag("p", subject, f" {row.verdict}"), aside])


def _source(row: Any) -> Html:
    cited = ", ".join(filter(None, [row.authors, row.reference]))
    sets = f": {row.datasets}" * (row.datasets != row.label)
    return joined(
        [
            tag("b", row.label),
            f". {cited}" * bool(cited),
            ". ",
            tag("span", f"{digits.capitalised(row.measured)}{sets}.", class_="aside"),
        ]
    )
