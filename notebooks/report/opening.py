"""The report's title, and its result in three sentences."""

import hashlib
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from fymdn.evaluation.experiments.verdicts import AGREES, CONFLICTING, DISCREPANT, UNJUDGED, USABLE

from . import changes, digits
from .markup import Html, joined, tag
from .run import Run

_STANDINGS = {
    CONFLICTING: (
        "conflicts with the rest, at full weight",
        "conflict with the rest, at full weight",
    ),
    DISCREPANT: ("is discrepant and got little weight", "are discrepant and got little weight"),
    USABLE: ("is usable but departs in places", "are usable but depart in places"),
    AGREES: ("agrees within the usual scatter", "agree within the usual scatter"),
    UNJUDGED: ("has nothing to be compared with", "have nothing to be compared with"),
}


def opening(run: Run) -> Html:
    style = Html(Path(__file__).with_name("style.css").read_text(encoding="utf-8"))
    reactions = digits.some(run.reactions, 3)
    made = f"{datetime.now(UTC):%Y-%m-%d} · fymdn {_version()} · {_inputs(run)}"
    return joined(
        [
            tag("style", style),
            tag("h1", f"Evaluated mass yields of {reactions}"),
            tag("p", made, class_="aside"),
            tag("p", " ".join([_done(run), _found(run), _judged(run)]).strip(), class_="result"),
        ]
    )


def identified(path: str) -> str:
    """A file by its name and checksum. Its folder would mean nothing to a colleague."""
    digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return f"{Path(path).name} (SHA-256 {digest[:12]}…)"


def _version() -> str:
    try:
        return version("fymdn")
    except PackageNotFoundError:
        return "(not installed)"


def _inputs(run: Run) -> str:
    if run.files:
        return "from " + ", ".join(Path(path).name for path in run.files)
    return "from the built-in example" if len(run.rows) else "no input files"


def _prior(run: Run) -> str:
    return "the shipped evaluation" if run.prior_name == "shipped" else Path(run.prior_name).name


def _done(run: Run) -> str:
    new, deeds = run.counted, []
    if len(new):
        sets, experiments = (new[column].nunique() for column in ("dataset", "experiment"))
        what = f"{digits.count(sets, 'set')} from {digits.count(experiments, 'experiment')}"
        if run.prior.sets.empty:
            deeds.append(f"evaluates {what}, with no prior")
        else:
            deeds.append(f"adds {what} to {_prior(run)}")
        if revised := run.revised:
            deeds[0] += f", with {run.named(revised, 1)} in place of an earlier version"
    if len(run.removed):
        source = "it" if deeds else _prior(run)
        deeds.append(f"takes {run.named(run.removed['dataset'], 1)} out of {source}")
    if not deeds:
        held = run.named(run.rows["dataset"], 1)
        return f"Nothing was new: {_prior(run)} already holds {held}, and is unchanged."
    unused = set(run.given["dataset"]) - {*new["dataset"], *run.removed["dataset"]}
    rest = f"; {run.named(sorted(unused), 1)} did not count as new data" if unused else ""
    return f"This run {', and '.join(deeds)}{rest}."


def _found(run: Run) -> str:
    if not run.shown:
        return "No data are left on that reaction, so there is no curve."
    case = run.shown[0]
    after, before = case.after(), case.before()
    summary = case.summary(after)
    mean, ratio = (changes.quoted(summary, name) for name in (changes.MEAN, changes.RATIO))
    if before is None:
        return (
            f"For {after.label}, the mean heavy mass is {mean} u and the peak-to-valley ratio is "
            f"{ratio}."
        )
    trend = digits.trend(changes.typical_error(before), changes.typical_error(after))
    return (
        f"For {after.label}, the mean heavy mass is {mean} u (before: "
        f"{changes.quoted(case.summary(before), changes.MEAN)} u), the peak-to-valley ratio is "
        f"{ratio}, and the typical error of a yield {trend}."
    )


def _judged(run: Run) -> str:
    experiments = run.experiments
    if experiments.empty:
        left = run.model.sets.loc[run.model.sets["reaction"].isin(run.reactions), "experiment"]
        return (
            f"The result rests on the systematics and {digits.count(left.nunique(), 'experiment')}."
        )
    clauses = []
    for standing, (one, many) in _STANDINGS.items():
        own = experiments["standing"] == standing
        # An experiment on several reactions goes by its worst verdict.
        names = list(experiments.loc[own, "name"].unique())
        experiments = experiments[~experiments["name"].isin(names)]
        if names:
            clauses.append(f"{digits.some(names)} {one if len(names) == 1 else many}")
    return "; ".join(clauses) + "." if clauses else ""
