"""Take a reaction out of the prior, give back a little of one experiment, score on the rest."""

from functools import partial

import numpy as np
import pandas as pd

from fymdn import catalogue, evaluate
from fymdn.evaluation.nature.modes_from_data import shows_a_peak
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.physics.chances import symmetric_mass
from fymdn.quantities import MEAN_HEAVY
from fymdn.reactions import Reaction
from fymdn.screening import Screened
from fymdn.screening.curve import Curve
from fymdn.table import CURVE

from . import cross_validation, folds, runner
from .folds import DETECTORS, Fold

STEPS = ("nothing", "mean heavy mass", "five points", "one curve")
ALONE = "five points, no prior"
_CURVES_EACH = 3


def tasks() -> dict[str, runner.Task]:
    screened = catalogue.screened_whole()
    curves = folds.scored_sets(screened)
    curves = curves[curves["passed"] & (curves["kind"] == DETECTORS)]
    experiments = curves.groupby("reaction")["experiment"].nunique()
    return {
        name: partial(give_back, screened, name)
        for name in experiments.index[experiments >= folds.WELL_MEASURED]
    }


def give_back(screened: Screened, reaction: str) -> pd.DataFrame:
    """Each experiment that has a whole peak takes its turn as the donor."""
    fold = Fold("reaction", [reaction], (DETECTORS,))
    training, held = cross_validation.split(screened, fold)
    prior = cross_validation.refitted(training, fold)
    held = held[held["passed"]]
    by_experiment = {
        name: [
            rows
            for _, rows in own.sort_values("energy_mev", kind="stable").groupby(CURVE, sort=False)
        ]
        for name, own in held.groupby("experiment")
    }
    rng = np.random.default_rng(0)
    parts = []
    for donor, curves in by_experiment.items():
        whole = next((rows for rows in curves if Curve(rows, set()).peaks()), None)
        if whole is None:
            continue
        others = [
            own[:: -(-len(own) // _CURVES_EACH)]
            for name, own in by_experiment.items()
            if name != donor
        ]
        scored = pd.concat([rows for own in others for rows in own])
        # The whole curve fixed the scale of relative data, so single points of it are absolute.
        five = (
            whole[whole["yield"] > folds.SCORED_YIELD]
            .sample(5, random_state=rng)
            .assign(scale="absolute")
        )
        gifts = (mean_heavy_mass(whole), five, whole)
        models: dict[str, Evaluation] = {STEPS[0]: prior}
        models |= {
            step: evaluate(rows, prior=prior) for step, rows in zip(STEPS[1:], gifts, strict=True)
        }
        methods = {(step, ""): cross_validation.forecaster(model) for step, model in models.items()}
        parts.append(cross_validation.score_sets(scored, methods).assign(donor=donor))

        near = scored[(scored["energy_mev"] - whole["energy_mev"].iloc[0]).abs() <= 1]
        # With no prior, five points that miss the peak are refused, and there is nothing to score.
        if len(near) and shows_a_peak(Reaction.parse(reaction), five):
            alone = cross_validation.forecaster(evaluate(five, prior=None))
            parts.append(
                cross_validation.score_sets(near, {(ALONE, ""): alone}).assign(donor=donor)
            )
    return pd.concat(parts, ignore_index=True).drop(
        columns=["variant", "passed", "kind", "energy_spread_mev"]
    )


def mean_heavy_mass(rows: pd.DataFrame) -> pd.DataFrame:
    """⟨A_H⟩ of a measured curve, as the one row that a user would type."""
    first = rows.iloc[0]
    reaction = Reaction.parse(first["reaction"])
    means = [np.trapezoid(x * y, x) / np.trapezoid(y, x) for x, y in Curve(rows, set()).peaks()]
    both_sides = len(means) == 2
    centre = (
        symmetric_mass(reaction, first["energy_mev"]) if both_sides else reaction.compound_mass / 2
    )
    row = {"quantity": MEAN_HEAVY, "mass": centre + np.mean(means), "uncertainty": 0.1}
    return pd.DataFrame([first[CURVE].to_dict() | row])
