"""Before and after, in numbers."""

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.yields import Yields

from . import digits, markup
from .markup import Html
from .run import SINGLES, Case

MEAN, WIDTH = "mean heavy mass (u)", "width of the heavy peak (u)"
RATIO, VALLEY = "peak-to-valley ratio", "valley (per fission)"
_HEADINGS = {
    MEAN: "Mean heavy mass (u)",
    WIDTH: "Heavy peak's σ (u)",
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


def shape_table(case: Case, stage: str) -> Html:
    after, before = case.after(stage), case.before(stage)
    results = [after] if before is None else [before, after]
    summaries = [case.summary(y) for y in results]
    rows = []
    for name in (MEAN, WIDTH, VALLEY, RATIO):
        old, new = summaries[0].loc[name], summaries[-1].loc[name]
        if name in (RATIO, VALLEY):
            errors = [50 * np.log(row["high"] / row["low"]) for row in (old, new)]  # per cent
            change = digits.rounded(100 * (new["value"] / old["value"] - 1), errors[1], "+") + "%"
        else:
            change = digits.rounded(new["value"] - old["value"], new["error"], "+")
            errors = [old["error"], new["error"]]
        cells = [quoted(summary, name) for summary in summaries]
        rows.append([_HEADINGS[name], *cells, change, digits.trend(*errors)])
    if (
        case.measured["quantity"].isin(quantities.MULTIPLICITIES).any()
        and stage == quantities.PRE_NEUTRON
    ):
        nubars = [y.nubar for y in results]
        first, last = nubars[0], nubars[-1]
        rows.append(
            [
                "Prompt neutrons a fission",
                *(digits.plus_minus(*nubar) for nubar in nubars),
                digits.rounded(last.value - first.value, last.error, "+"),
                digits.trend(first.error, last.error),
            ]
        )
    errors = [typical_error(y) for y in results]
    cells = [f"{digits.rounded(100 * error, 100 * error)}%" for error in errors]
    rows.append(["Typical error of a yield", *cells, "", digits.trend(errors[0], errors[-1])])

    caption = f"The {stage} yields as emitted"
    if before is None:
        return markup.table(caption, ["", "Evaluated"], [row[:2] for row in rows])
    return markup.table(caption, ["", "Before", "After", "Change", "Uncertainty"], rows)


def singles_table(case: Case) -> Html:
    """Measured mean masses, widths and ν̄, beside what the evaluation expects of them."""
    given = case.rows[case.rows["quantity"].isin(SINGLES)]
    if given.empty:
        return Html()
    models = [case.run.prior] * bool(case.before()) + [case.run.model]
    expected = [model.expected(given)[["expected", "expected_error"]] for model in models]
    rows = []
    for i, row in given.iterrows():
        quantity = quantities.QUANTITIES[row["quantity"]]
        rows.append(
            [
                f"{case.run.named([row['dataset']])}: {quantity.label} ({quantity.unit})",
                digits.plus_minus(row[quantity.column], row["uncertainty"]),
                *(digits.plus_minus(*own.loc[i]) for own in expected),
            ]
        )
    headings = ["", "Measured", *(["Before", "After"] if case.before() else ["Evaluated"])]
    return markup.table("Single values, as an experiment would see them", headings, rows)
