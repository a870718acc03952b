"""The rival methods side by side, on known truths and on held-out experiments."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd

from fymdn import catalogue
from fymdn.checks import Array
from fymdn.physics.three_gaussian import model_yields
from fymdn.quantities import YIELD
from fymdn.reactions import Reaction
from fymdn.table import CURVE

from . import fitters, runner, simulation
from .folds import SCORED_YIELD
from .simulation import Scenario

_COUNTING_ONLY = Scenario(shift_u=0, blur_u2=0, normalisation=0, distortion=0)
# (experiments, size of the truth's fine structure). Without any, the three-Gaussian form is exact.
TRUTHS = {
    "exact form, counting noise only": (_COUNTING_ONLY, 0.0),
    "exact form, discrepant experiments": (Scenario(), 0.0),
    "fine structure, discrepant experiments": (Scenario(), 0.04),
}
TRIALS = 8
REACTIONS = ("Cf-252(sf)", "U-235(n,f)")


def tasks() -> dict[str, runner.Task]:
    table = catalogue.measurements()
    table = table[(table["quantity"] == YIELD) & (table["energy_mev"] < 1e-3)]
    work: dict[str, runner.Task] = {}
    for i in range(TRIALS):
        work |= {
            f"{name} {i}": partial(known_truth, name, 100 * k + i) for k, name in enumerate(TRUTHS)
        }
    for reaction in REACTIONS:
        rows = table[table["reaction"] == reaction]
        work |= {
            f"{reaction} {name}": partial(held_out, rows, name)
            for name in rows["experiment"].unique()
        }
    return work


def known_truth(name: str, seed: int) -> pd.DataFrame:
    scenario, ripple = TRUTHS[name]
    reaction = Reaction.parse(REACTIONS[seed % 2])
    masses, window = reaction.window(45), reaction.window()
    truth = model_yields(reaction, masses, 0.0)
    truth *= 1 + ripple * np.cos(2 * np.pi * (masses - reaction.compound_mass / 2) / 5.5)
    table = simulation.experiments(
        str(reaction), 0.0, masses, truth, scenario, np.random.default_rng(seed)
    )
    target = truth[np.isin(masses, window)]
    return _compare(table, lambda fitted: [_score(fitted.true_curve(window), target)]).assign(
        case=name, experiment=seed
    )


def held_out(rows: pd.DataFrame, experiment: str) -> pd.DataFrame:
    held = rows[(rows["experiment"] == experiment) & (rows["yield"] > SCORED_YIELD)]

    def judge(fitted: fitters.Fitted) -> list[dict[str, float]]:
        scores = []
        for _, curve in held.groupby(CURVE):
            draws, values = fitted.measured(curve["mass"].to_numpy()), curve["yield"].to_numpy()
            relative = curve["scale"].iloc[0] == "relative"
            scores.append(
                _score(draws, values * (draws.mean(0).sum() / values.sum() if relative else 1))
            )
        return scores

    case = f"held-out {rows['reaction'].iloc[0]}"
    return _compare(rows[rows["experiment"] != experiment], judge).assign(
        case=case, experiment=experiment
    )


def _compare(
    table: pd.DataFrame, judge: Callable[[fitters.Fitted], list[dict[str, float]]]
) -> pd.DataFrame:
    rows = []
    for method, fit in fitters.METHODS.items():
        start = perf_counter()
        fitted = fit(table)
        timing = {"method": method, "seconds": perf_counter() - start}
        rows.append(timing | pd.DataFrame(judge(fitted)).mean().to_dict() | fitted.diagnostics)
    return pd.DataFrame(rows)


def _score(draws: Array, values: Array) -> dict[str, float]:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return {
        "error": np.abs(draws.mean(0) - values).mean(),
        "inside_95": np.mean((low <= values) & (values <= high)),
        "half_width": np.mean(high - low) / 2,
    }
