"""Scores of a forecast on one held-out set, and their averages over experiments."""

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.physics.chances import symmetric_mass
from fymdn.quantities import DETECTOR, INDEPENDENT_YIELD, YIELD
from fymdn.reactions import Reaction

from .baselines import Forecast
from .folds import LEAST_YIELD, SCORED_YIELD, SET

ZONES = ("peaks", "valley", "tails")
LEVELS = (68, 95)
BOOTSTRAPS = 2000


def crps(draws: Array, values: Array) -> Array:
    """The continuous ranked probability score, E|X − y| − E|X − X′|/2, of each column."""
    n = len(draws)
    spread = (2 * np.arange(1, n + 1) - n - 1) @ np.sort(draws, axis=0) / (n * (n - 1))
    return np.abs(draws - values).mean(0) - spread


def score(rows: pd.DataFrame, forecast: Forecast) -> dict[str, float]:
    """Nothing is fitted to the set, except that a relative one takes the forecast's total."""
    if "quantity" not in rows or (rows["quantity"] == YIELD).all():
        return _of_yields(rows, forecast)
    values, (mean, draws, _) = rows["yield"].to_numpy(), forecast
    if rows["scale"].iloc[0] == "relative":
        values = values * mean.sum() / values.sum()
        draws = None if draws is None else draws * mean.sum() / draws.sum(1, keepdims=True)
    found = {"error": np.abs(values - mean).mean(), "points": len(values)}
    if "quantity" in rows and rows["quantity"].iloc[0] == INDEPENDENT_YIELD and values.max() > 0:
        ratios = mean.clip(LEAST_YIELD)[values > 0] / values[values > 0]
        found["log_error"] = np.abs(np.log10(ratios)).mean()
    if draws is not None:
        found |= {f"inside_{level}": _inside(draws, values, level).mean() for level in LEVELS}
    return found


def _inside(draws: Array, values: Array, level: int) -> np.ndarray:
    return np.abs((draws < values).mean(0) - 0.5) <= level / 200


def _of_yields(rows: pd.DataFrame, forecast: Forecast) -> dict[str, float]:
    first = rows.iloc[0]
    values = rows["yield"].to_numpy()
    resolved = first.get("instrument", DETECTOR) != DETECTOR
    if first["scale"] == "relative":
        # Single masses may come in any unit. A curve has been scaled to integrate to 2.
        used = (values > 0) if resolved else values > SCORED_YIELD
        scaled = values * forecast.mean[used].sum() / values[used].sum()
    else:
        scaled = values
    scored, values = (scaled if resolved else values) > SCORED_YIELD, scaled
    centre = symmetric_mass(Reaction.parse(first["reaction"]), first["energy_mev"])
    masses = rows["mass"].to_numpy()
    # A product is about one neutron lighter than its fragment, and a heavy one two.
    heavy = centre + np.abs(masses + resolved * np.where(masses > centre, 1.7, 1.2) - centre)
    # The zones depend on the mass alone, since choosing them by the yield would bias coverage.
    inner, outer = max(129.5, centre + 7), max(148.5, centre + 27)
    zones = dict(
        zip(ZONES, ((heavy >= inner) & (heavy <= outer), heavy < inner, heavy > outer), strict=True)
    )

    def log_error(where: np.ndarray) -> Array:
        return np.abs(np.log10(forecast.mean.clip(LEAST_YIELD / 10)[where] / values[where]))

    small = resolved & (values > LEAST_YIELD) & ~scored
    each = {
        "error": np.abs(forecast.mean - values)[scored],
        "log_error": log_error(small),
        "valley_log_error": log_error((heavy <= centre + 5) & (values > 0)),
    }
    if forecast.draws is not None:
        each["crps"] = crps(forecast.draws[:, scored], values[scored])
        reached = values > LEAST_YIELD if resolved else np.abs(masses - centre) <= 40
        for level in LEVELS:
            inside = _inside(forecast.draws, values, level)
            each[f"inside_{level}"] = inside[scored | small]
            each |= {
                f"inside_{level}_{zone}": inside[where & reached] for zone, where in zones.items()
            }
    if forecast.as_stated is not None:
        stated = (rows["uncertainty"] / rows["yield"])[scored].dropna()
        each["stated_error"] = np.array([stated.median()] if len(stated) else [])
        for level in LEVELS:
            each[f"as_stated_{level}"] = _inside(forecast.as_stated, values, level)[scored | small]
    return {name: float(own.mean()) for name, own in each.items() if len(own)}


def by_experiment(scores: pd.DataFrame, column: str) -> pd.Series:
    return scores.groupby("experiment")[column].mean().dropna()


def average(scores: pd.DataFrame, column: str) -> tuple[float, float, float]:
    """The mean over experiments of their means over curves, with its 90% bootstrap interval."""
    values = by_experiment(scores, column).to_numpy()
    low, high = np.quantile(values[_resamples(len(values))].mean(1), [0.05, 0.95])
    return values.mean(), low, high


def summary(found: pd.DataFrame) -> pd.DataFrame:
    """fymdn's mean error, and its share of points inside each interval, over the experiments.

    `pooled_95` is the share of all points, whichever experiment has them.
    """
    ours, by = found[found["method"] == "fymdn"], ["held_out", "quantity"]
    columns = ["error", *(f"inside_{level}" for level in LEVELS)]
    each = ours.groupby([*by, "experiment"])[columns].mean().groupby(by)
    counts = ours.assign(inside=ours["inside_95"] * ours["points"]).groupby(by)
    pooled = counts["inside"].sum() / counts["points"].sum()
    return each.mean().assign(pooled_95=pooled, experiments=each.size())


def compare(scores: pd.DataFrame, column: str, best_only: bool = True) -> pd.DataFrame:
    """fymdn against each baseline's best variant, on the curves that both predict."""
    ours = scores[scores["method"] == "fymdn"].set_index(SET)[column].rename("ours")
    rows = []
    for (method, variant), theirs in scores[scores["method"] != "fymdn"].groupby(
        ["method", "variant"]
    ):
        both = theirs.join(ours, on=SET).dropna(subset=[column, "ours"])
        if both.empty:
            continue
        a, b = (by_experiment(both, name).to_numpy() for name in ("ours", column))
        picks = _resamples(len(a))
        low, high = np.quantile(a[picks].mean(1) / b[picks].mean(1), [0.05, 0.95])
        rows.append((method, variant, len(a), a.mean(), b.mean(), a.mean() / b.mean(), low, high))
    table = pd.DataFrame(
        rows,
        columns=["baseline", "variant", "experiments", "fymdn", "theirs", "ratio", "low", "high"],
    )
    table = table.sort_values("ratio")
    return (table.groupby("baseline").tail(1) if best_only else table).set_index("baseline")


def _resamples(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(count, size=(BOOTSTRAPS, count))
