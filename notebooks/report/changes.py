"""Before and after, in numbers."""

import numpy as np
import pandas as pd

from fymdn import digits, quantities
from fymdn.reactions import Reaction
from fymdn.yields import Value, Yields

from . import comparisons, markup
from .comparisons import Comparison
from .markup import Html
from .run import Case

MEAN, WIDTH = "mean heavy mass (u)", "width of the heavy peak (u)"
RATIO, VALLEY = "peak-to-valley ratio", "valley (per fission)"
_HEADINGS = {
    MEAN: "Mean heavy mass",
    WIDTH: "Heavy peak's σ",
    VALLEY: "Valley yield (%)",
    RATIO: "Peak-to-valley ratio",
}


def quoted(summary: pd.DataFrame, name: str) -> str:
    row = summary.loc[name]
    if name in (RATIO, VALLEY):
        return digits.interval(*row[["value", "low", "high"]] * (100 if name == VALLEY else 1))
    return digits.plus_minus(row["value"], row["error"])


def typical_error(y: Yields) -> float:
    """σ/Y, averaged over the fragments."""
    return float(y.std.sum() / y.mean.sum())


def overall(case: Case, part: str) -> dict[str, list[Value]]:
    """The numbers that sum up a part other than the masses: before, if there is one, and after."""
    if part == quantities.OF_NEUTRONS:
        return {"mean neutron number": [y.nubar for y in (case.before(), case.after()) if y]}
    if part == quantities.OF_ENERGIES:
        return {"mean TKE": [own.average_tke for own in case.fragments]}
    charges, total = case.fragments[0].charges, Reaction.parse(case.reaction).charge
    weights = {"mean heavy charge": (np.maximum(charges, total - charges) / 2, "")}
    if total % 2 == 0:
        weights["even–odd effect"] = 50.0 * (-1) ** charges, "%"
    known = [(own.charge_yields, own.charge_covariance) for own in case.fragments]
    return {
        name: [Value(w @ y, np.sqrt(w @ covariance @ w), unit) for y, covariance in known]
        for name, (w, unit) in weights.items()
    }


def as_emitted(case: Case) -> Html:
    """The true values, free of any instrument."""
    rows, touched = [], comparisons.parts(case)
    for part in touched:
        if part == quantities.OF_MASSES:
            rows += _shape(case, quantities.PRE_NEUTRON)
        else:
            rows += [_row(name, values) for name, values in overall(case, part).items()]
    tables = [_table("As emitted", rows, bool(case.before()))]
    for stage in case.stages[1:]:
        caption = "The mass yields after the prompt neutrons"
        tables.append(_table(caption, _shape(case, stage), bool(case.before(stage))))
    return markup.joined(tables)


def as_measured(case: Case) -> Html:
    """A row for each quantity, and then every point of those that have names."""
    each = comparisons.of(case)
    changed, rows = all("before" in own.times for own in each), []
    for own in each:
        name, *cells = _row(
            own.label + _place(row := own.telling), _values(own, row)[0 if changed else -1 :]
        )
        rows.append([name, _measured(own, row), *cells])
    caption = f"As an experiment would see them, where each {'moved most' if changed else 'peaks'}"
    tables = [_table(caption, rows, changed, "Measured")] if rows else []
    return markup.joined([*tables, *(_points(own) for own in each if _is_listed(own))])


def in_words(own: Comparison) -> str:
    row = own.telling
    *before, after = _values(own, row)
    subject = f"{own.where}: " * (len(own.case.run.cases) > 1) + digits.capitalised(own.label)
    place, several = _place(row), own.rows["name"].nunique() > 1
    if not before:
        return f"{subject} is {after}{place}."
    errors = (own.rows[f"{time}_error"].sum() for time in own.times)
    old, new = (digits.rounded(value.value, after.error) for value in (*before, after))
    to = digits.with_unit(new, after.unit)
    if old == new:
        moved = f"stayed at {to}{place}"
    elif several:
        moved = f"moved most{place}, from {old} to {to}"
    else:
        moved = f"went from {old} to {to}{place}"
    return f"{subject} {moved}. Its {'typical ' * several}error {digits.trend(*errors)}."


def _shape(case: Case, stage: str) -> list[list[str]]:
    results = [y for y in (case.before(stage), case.after(stage)) if y]
    summaries, rows = [case.summary(y) for y in results], []
    for name in (MEAN, WIDTH):
        values = [Value(own["value"][name], own["error"][name], "u") for own in summaries]
        rows.append(_row(_HEADINGS[name], values))
    for name in (VALLEY, RATIO):
        old, new = summaries[0].loc[name], summaries[-1].loc[name]
        errors = [50 * np.log(row["high"] / row["low"]) for row in (old, new)]  # per cent
        change = digits.rounded(100 * (new["value"] / old["value"] - 1), errors[1], "+") + "%"
        cells = [quoted(summary, name) for summary in summaries]
        rows.append([_HEADINGS[name], *cells, change, digits.trend(*errors)])
    errors = [typical_error(y) for y in results]
    cells = [f"{digits.rounded(100 * error, 100 * error)}%" for error in errors]
    return [*rows, ["Typical error of a yield", *cells, "", digits.trend(errors[0], errors[-1])]]


def _row(name: str, values: list[Value]) -> list[str]:
    old, new = values[0], values[-1]
    return [
        digits.capitalised(name) + f" ({new.unit})" * bool(new.unit),
        *(digits.plus_minus(*value) for value in values),
        digits.rounded(new.value - old.value, new.error, "+"),
        digits.trend(old.error, new.error),
    ]


def _table(caption: str, rows: list[list[str]], changed: bool, *first: str) -> Html:
    headings = ["", *first, *(["Before", "After", "Change", "Error"] if changed else ["Evaluated"])]
    return markup.table(caption, headings, [row[: len(headings)] for row in rows])


def _is_listed(own: Comparison) -> bool:
    by_nuclide = "charge" in own.rows and own.rows[["charge", "mass"]].notna().all(axis=1).any()
    return bool(by_nuclide or (len(own.rows) > 1 and own.along not in ("mass", "charge")))


def _points(own: Comparison) -> Html:
    rows, (_, unit) = own.rows, own.unit
    several, lines = rows["experiment"].nunique() > 1, []
    for _, row in rows.iterrows():
        names = filter(None, [row["name"], several and own.case.run.named([row["dataset"]])])
        values = (digits.plus_minus(*value) for value in _values(own, row))
        pull = digits.rounded(row["pull"], 1, "+") if pd.notna(row.get("pull")) else ""
        lines.append([", ".join(names), _measured(own, row), *values, pull])
    times = ["Before", "After"] if len(own.times) > 1 else ["Evaluated"]
    headings = ["", "Measured", *times, *["Pull"] * any(line[-1] for line in lines)]
    lines = [line[: len(headings)] for line in lines]
    which = f"{len(rows)} of {len(own.own)} points" if len(rows) < len(own.own) else "by point"
    caption = f"{digits.capitalised(own.label)}{f' ({unit})' * bool(unit)}, {which}"
    if len(lines) > markup.MOST_UNFOLDED:
        return markup.folded(caption, markup.table("", headings, lines))
    return markup.table(caption, headings, lines)


def _place(row: pd.Series) -> str:
    """Such as " at A = 140" or " for Xe-135m"."""
    name = row["name"]
    return f" {'for' if '-' in name.partition(' ')[0] else 'at'} {name}" if name else ""


def _measured(own: Comparison, row: pd.Series) -> str:
    return digits.plus_minus(own.unit[0] * row["yield"], own.unit[0] * row["uncertainty"])


def _values(own: Comparison, row: pd.Series) -> list[Value]:
    factor, unit = own.unit
    return [Value(factor * row[time], factor * row[f"{time}_error"], unit) for time in own.times]
