"""Before and after, in numbers."""

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array
from fymdn.yields import Value, Yields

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
# The evaluation takes a most probable mass as the mean of this power of the curve.
_PEAK_POWER = 12
_DRAWS = 1000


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
    rows = []
    for row in case.rows[case.rows["quantity"].isin(SINGLES)].to_dict("records"):
        results = [y for y in (case.before(row["stage"]), case.after(row["stage"])) if y]
        if row["quantity"] == quantities.NUBAR:
            name, value, expected = "prompt neutrons", row["yield"], [y.nubar for y in results]
        else:
            name, value = f"{row['quantity'].replace('_', ' ')} (u)", row["mass"]
            resolution = row["resolution"] if row["resolution"] > 0 else None
            draws = [_moment(y.as_measured(resolution), row["quantity"]) for y in results]
            expected = [Value(own.mean(), own.std()) for own in draws]
        rows.append(
            [
                f"{case.run.named([row['dataset']])}: {name}",
                digits.plus_minus(value, row["uncertainty"]),
                *(digits.plus_minus(*pair) for pair in expected),
            ]
        )
    if not rows:
        return Html()
    headings = ["", "Measured", *(["Before", "After"] if case.before() else ["Evaluated"])]
    return markup.table("Single values, as an experiment would see them", headings, rows)


def _moment(y: Yields, quantity: str) -> Array:
    sign = -1 if quantity in (quantities.MEAN_LIGHT, quantities.PEAK_LIGHT) else 1
    power = _PEAK_POWER if quantity in (quantities.PEAK_HEAVY, quantities.PEAK_LIGHT) else 1
    centre = np.average(y.masses, weights=y.mean)
    weights = y.sample(_DRAWS) ** power * (sign * (y.masses - centre) + 0.5).clip(0, 1)
    mean, square = (weights @ y.masses**k / weights.sum(1) for k in (1, 2))
    return np.sqrt(square - mean**2) if quantity == quantities.WIDTH else mean
