"""The report's sections, each as HTML that a notebook shows."""

import re
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

import fymdn
from fymdn import notebook, references
from fymdn.evaluation.results.figures import measured
from fymdn.quantities import ENERGIES_AND_CHARGES
from fymdn.reactions import Reaction, describe
from fymdn.screening.findings import EXCLUDED, JOINED, OVERRIDDEN, REPEATED, REPLACES

from . import changes, digits, figures
from .markup import Html, bullets, folded, joined, picture, tag
from .opening import identified, opening
from .panels import laid_out
from .run import Run

__all__ = ["data", "opening", "results", "sources", "verdicts"]

_MOST_UNFOLDED = 12
_ACTIONS = {
    REPLACES: "counted in place of the earlier version",
    OVERRIDDEN: "left as it is, as you asked",
    "none needed": "left as it is",
    JOINED: "counted with it as one experiment",
}
_EXFOR_NOTE = re.compile(r"(?P<file>.*): (?P<number>\d{8}\S*) \(\S+\): (?P<reason>.*)")


def verdicts(run: Run) -> Html:
    if run.experiments.empty:
        return tag("p", "No data were given, so there is nothing to judge.")
    rows = run.experiments.sort_values("probability", kind="stable")
    return joined(_verdict(run, row) for row in rows.itertuples())


def results(run: Run, figure_dir: str = "") -> Html:
    """The tables, notes and figures of each case. The figures are also saved."""
    parts, numbers = [], count(1)

    def shown(plot: figures.Plot) -> Html:
        wide, narrow = (laid_out(plot.title, plot.panels, columns) for columns in (2, 1))
        notebook.save_figure(wide, f"evaluation_{next(numbers)}", figure_dir)
        return picture(wide, narrow, plot.title, plot.caption.strip())

    if len(run.shown) < len(run.cases):
        some = (
            f"This shows {len(run.shown)} of the {len(run.cases)} cases. The files have them all."
        )
        parts.append(tag("p", some))
    for case in run.shown:
        parts.append(tag("h3", case.after().label))
        if not run.changes(case.reaction):
            parts.append(tag("p", "Nothing was new on this reaction."))
        parts += [changes.shape_table(case, stage) for stage in case.stages]
        parts.append(changes.singles_table(case))
        parts.append(bullets(map(run.spelt_out, case.after().notes)))
        parts += map(shown, figures.of_case(case))
    for reaction in run.reactions:
        parts += map(shown, figures.of_reaction(run, reaction))
    if len(rows := run.rows[run.rows["quantity"].isin(ENERGIES_AND_CHARGES)]):
        title, figure = "Kinetic energies and charges", measured(run.model.expected, rows)
        notebook.save_figure(figure, f"evaluation_{next(numbers)}", figure_dir)
        caption = "Your points, beside the evaluation that holds them."
        parts += [tag("h3", title), picture(figure, figure, title, caption)]
    return joined(parts) if parts else tag("p", "No curve is left.")


def data(run: Run, covariance: str = "") -> Html:
    """What was read, and why any of it was mended, joined, replaced or not counted."""
    read = [identified(path) for path in (*run.files, covariance) if path]
    if run.prior_name not in ("shipped", "none"):
        read.append(f"{identified(run.prior_name)} as the prior")
    parts = [tag("p", f"Read: {', '.join(read)}.")] if read else []
    if findings := _findings(run):
        parts.append(bullets(findings[:_MOST_UNFOLDED]))
        if more := findings[_MOST_UNFOLDED:]:
            parts.append(folded(digits.count(len(more), "more finding"), bullets(more)))
    else:
        parts.append(tag("p", "Screening found nothing to mend, and every set was counted."))
    if skipped := _skipped(run):
        parts.append(folded("What was left out or repaired in reading", bullets(skipped)))
    return joined(parts)


def sources(run: Run) -> Html:
    parts = []
    for reaction, case in {case.reaction: case for case in run.cases}.items():
        listed = references.listing(case.after().sources)
        items = bullets(map(_source, listed.itertuples()))
        summary = f"{reaction}: {digits.count(len(listed), 'source')}"
        if len(listed) > _MOST_UNFOLDED:
            parts.append(folded(summary, items))
        else:
            parts += [tag("p", summary), items]
    return joined(parts)


def _verdict(run: Run, row: Any) -> Html:
    own = run.rows[
        (run.rows["reaction"] == row.reaction) & (run.rows["experiment"] == row.experiment)
    ]
    sets = list(own["dataset"].unique())
    what = f"{row.reaction}, {digits.count(len(own), 'point')}"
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
    cited = [text for text in references.listing(own)["reference"] if text]
    return tag(
        "div",
        tag("p", tag("b", row.name), " · ", "; ".join([what, *cited])),
        tag("p", row.verdict),
        tag("p", " · ".join(terms), class_="aside"),
        class_=f"verdict {row.standing}",
    )


def _findings(run: Run) -> list[Html]:
    """One item for all the sets and energies that share a reason. Sets that count less lead."""
    if (findings := run.model.findings).empty:
        return []
    findings = findings[
        ~(findings["dataset"].isin(run.removed["dataset"]) & (findings["action"] == EXCLUDED))
    ]
    weighty = findings["rule"].isin(["prior", "dependent", "user"]) | (
        findings["action"] == EXCLUDED
    )
    findings = pd.concat([findings[weighty], findings[~weighty]])
    itself = (findings["action"] == REPEATED) & (findings["earlier"] == findings["dataset"])
    findings["reason"] = findings["reason"].mask(itself, "already in the prior")
    items = []
    for (rule, reason, action), rows in findings.groupby(["rule", "reason", "action"], sort=False):
        reason = "excluded at your request" if rule == "user" else run.spelt_out(reason)
        subject = tag("b", run.named(rows["dataset"], 6))
        outcome = _ACTIONS.get(action, action)
        items.append(
            joined(
                [
                    subject,
                    f"{_where(run, rows)}: {reason.rstrip('.')}. ",
                    f"{outcome[0].upper()}{outcome[1:]}. ",
                    tag("span", f"(Rule: {rule}.)", class_="aside")
                    if rule not in ("prior", "user")
                    else "",
                ]
            )
        )
    return items


def _where(run: Run, findings: pd.DataFrame) -> str:
    """Which energies of their sets the findings concern, if not all."""
    cases = findings[["reaction", "energy_mev"]].drop_duplicates()
    given = run.given[run.given["dataset"].isin(findings["dataset"])]
    if len(cases) >= given["energy_mev"].nunique() or given.empty:
        return ""
    if len(cases) > 1:
        return f", at {len(cases)} energies"
    return f", {describe(Reaction.parse(cases.iloc[0, 0]), cases.iloc[0, 1])}"


def _skipped(run: Run) -> list[str]:
    """EXFOR's subentries by reason and without their codes, and no file's folder."""
    subentries: dict[tuple[str, str], list[str]] = {}
    others = []
    for note in fymdn.skipped(run.given):
        if match := _EXFOR_NOTE.fullmatch(note):
            subentries.setdefault((match["file"], match["reason"]), []).append(match["number"][:8])
            continue
        for path in map(Path, run.files):
            note = note.replace(f": {path}, ", ", ").replace(str(path), path.name)
        others.append(note)
    return others + [
        f"{file}, {digits.some(list(dict.fromkeys(numbers)))}: {reason}."
        for (file, reason), numbers in subentries.items()
    ]


def _source(row: Any) -> Html:
    cited = ", ".join(filter(None, [row.authors, row.reference]))
    held = (
        f"{row.measured[0].upper()}{row.measured[1:]}"
        if row.measured[0].isascii()
        else row.measured
    )
    return joined(
        [
            tag("b", row.label),
            f". {cited}" * bool(cited),
            ". ",
            tag("span", f"{held}: {row.datasets}.", class_="aside"),
        ]
    )
