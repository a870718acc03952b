"""What was not used, and what was mended, in words."""

import re
from pathlib import Path

import pandas as pd

import fymdn
from fymdn import digits
from fymdn.reactions import Reaction, describe
from fymdn.screening.findings import EXCLUDED, JOINED, OVERRIDDEN, REPEATED, REPLACES, TAKEN_OUT

from .markup import Html, joined, tag
from .run import Run

_ACTIONS = {
    REPLACES: "counted in place of the earlier version",
    OVERRIDDEN: "left as it is, as you asked",
    "none needed": "left as it is",
    JOINED: "counted with it as one experiment",
}
_EXFOR_NOTE = re.compile(r"(?P<file>.*): (?P<number>\d{8}\S*) \(\S+\): (?P<reason>.*)")


def unused(run: Run) -> list[str]:
    """All in the given files that did not count, from screening and from reading."""
    return [*_worded(run, lost=True), *dict.fromkeys(_skipped(run))]


def mended(run: Run) -> list[Html]:
    return _worded(run, lost=False)


def _worded(run: Run, lost: bool) -> list[Html]:
    """One item for all the sets and energies that share a reason. Sets that count less lead."""
    if (findings := run.model.findings).empty:
        return []
    actions = findings["action"]
    # The opening has said what was taken out of the prior, or that nothing was new.
    told = findings["dataset"].isin(run.removed["dataset"]) & actions.isin([EXCLUDED, TAKEN_OUT])
    told |= (actions == REPEATED) & run.counted.empty & run.removed.empty
    uncounted = actions.isin([EXCLUDED, REPEATED]) | actions.str.contains("dropped")
    findings = findings[~told & (uncounted == lost)]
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
        outcome = digits.capitalised(run.spelt_out(_ACTIONS.get(action, action)))
        items.append(
            joined(
                [
                    subject,
                    f"{_where(run, rows)}: {reason.rstrip('.')}. ",
                    f"{outcome}. ",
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
            subentries.setdefault((match["file"], run.spelt_out(match["reason"])), []).append(
                match["number"][:8]
            )
            continue
        for path in map(Path, run.files):
            note = note.replace(f": {path}, ", ", ").replace(str(path), path.name)
        others.append(note)
    return others + [
        f"{file}, {digits.some(list(dict.fromkeys(numbers)))}: {reason}."
        for (file, reason), numbers in subentries.items()
    ]
