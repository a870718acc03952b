"""The report's title, its result in a few sentences, and what it did not use."""

import hashlib
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from fymdn import digits, quantities
from fymdn.evaluation.experiments.verdicts import AGREES, CONFLICTING, DISCREPANT, UNJUDGED, USABLE

from . import changes, comparisons, findings
from .markup import Html, bullets, joined, listed, tag
from .run import PARTS, Run, parts_of

_MOST_UNUSED = 5
# From the worst to the best, for one subject and for several.
STANDINGS = {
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
    touched = parts_of({*run.rows["quantity"], *run.removed["quantity"]})
    what = digits.some([PARTS[part] for part in touched])
    first = {own.label: own for case in run.shown[::-1] for own in comparisons.of(case)[::-1]}
    result = [
        tag("p", " ".join([_done(run), _judged(run)]).strip()),
        tag("p", _found(run)),
        bullets(changes.in_words(own) for own in reversed(first.values())),
    ]
    parts = [
        tag("style", style),
        tag("h1", f"Evaluated {what} of {reactions}"),
        tag("p", made, class_="aside"),
        tag("div", *result, class_="result"),
    ]
    if unused := findings.unused(run):
        heading = tag("p", tag("b", "Not used, or repaired in reading"))
        parts.append(tag("div", heading, listed(unused, "note", _MOST_UNUSED), class_="unused"))
    return joined(parts)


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
    return f"This run {', and '.join(deeds)}."


def _found(run: Run) -> str:
    if not run.shown:
        return "No data are left on that reaction, so there is no curve."
    case, clauses = run.shown[0], []

    def said(name: str, after: str, before: str = "") -> None:
        clauses.append(f"the {name} is {after}" + f" (before: {before})" * bool(before))

    for part in comparisons.parts(case):
        if part != quantities.OF_MASSES:
            for name, values in changes.overall(case, part).items():
                if name not in (own.label for own in comparisons.of(case)):
                    said(name, *map(str, values[::-1]))
            continue
        summaries = [case.summary(y) for y in (case.after(), case.before()) if y]
        said("mean heavy mass", *(f"{changes.quoted(own, changes.MEAN)} u" for own in summaries))
        said("peak-to-valley ratio", changes.quoted(summaries[0], changes.RATIO))
    return f"For {case.after().label}, {digits.some(clauses, len(clauses))}." if clauses else ""


def _judged(run: Run) -> str:
    experiments = run.experiments
    if experiments.empty:
        left = run.model.sets.loc[run.model.sets["reaction"].isin(run.reactions), "experiment"]
        rest = f"and {digits.count(left.nunique(), 'experiment')}" if len(left) else "alone"
        return f"The result rests on the systematics {rest}."
    # An experiment on several reactions goes by its worst verdict on each part.
    ranks = experiments["standing"].map(list(STANDINGS).index)
    worst = experiments.loc[ranks.sort_values(kind="stable").index].drop_duplicates(
        ["name", "measures"]
    )
    mixed, sentences = worst.groupby("name")["standing"].transform("nunique") > 1, []
    for name, own in worst[mixed].groupby("name", sort=False):
        clauses = [
            f"the {digits.some(list(parts.map(PARTS)))} {STANDINGS[standing][1]}"
            for standing, parts in own.groupby("standing", sort=False)["measures"]
        ]
        sentences.append(f"Of {name}, {'; '.join(clauses)}.")
    for standing, names in worst[~mixed].groupby("standing", sort=False)["name"].unique().items():
        sentences.append(f"{digits.some(list(names))} {STANDINGS[standing][len(names) > 1]}.")
    return " ".join(sentences)
