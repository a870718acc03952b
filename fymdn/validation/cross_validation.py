"""The cross-validation itself: hold out whole experiments, then whole reactions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from fymdn import catalogue
from fymdn.evaluation import fitting
from fymdn.evaluation.curves import EvaluatedCurves
from fymdn.evaluation.forward import Setup
from fymdn.evaluation.observations import SMALLEST_SPREAD_MEV
from fymdn.evaluation.result import Evaluation
from fymdn.evaluation.terms import DETECTORS, PRODUCTS
from fymdn.evaluation.truth import Truth
from fymdn.quantities import DETECTOR, MULTIPLICITIES, POST_NEUTRON, PRE_NEUTRON, YIELD
from fymdn.reactions import Reaction
from fymdn.screening import Screened
from fymdn.table import CURVE
from fymdn.validation import baselines, folds, libraries, scores, studies
from fymdn.validation.baselines import Asked, Forecast, Method

FOLDS = 10
# Each baseline with a setting tries them all, and is reported at its best.
NEAREST_WINDOWS_MEV = (0.0, 0.3, 1.0, 3.0)
Methods = dict[tuple[str, str], Method]


class Published(NamedTuple):
    """Files of other people's yields, each scored if it is given."""

    yamodel: Path | None = None
    libraries: Path | None = None
    gef: Path | None = None


def tasks(published: Published) -> dict[str, studies.Task]:
    """For each fold of experiments and each reaction, one task for fymdn and one for its rivals."""
    screened = catalogue.screened()
    curves = folds.scored_curves(screened)
    held_out = {
        f"experiments-{i}": ("experiment", names)
        for i, names in enumerate(folds.experiment_folds(curves, FOLDS))
    }
    held_out |= {name: ("reaction", [name]) for name in folds.held_out_reactions(curves)}
    ours = {name: partial(score_fymdn, screened, *fold) for name, fold in held_out.items()}
    theirs = {
        f"{name} rivals": partial(score_rivals, screened, *fold, published)
        for name, fold in held_out.items()
    }
    return {**ours, **theirs}


def split(
    screened: Screened, column: str, values: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to train on, and the held-out sets, with the curves that screening excluded."""
    training = screened.table[~screened.table[column].isin(values)]
    curves = folds.scored_curves(screened)
    curves = curves[curves[column].isin(values)][[*CURVE, "kind", "passed"]]
    every = pd.concat([screened.table.assign(passed=True), screened.excluded.assign(passed=False)])
    every = every[every["quantity"] == YIELD]
    kind = np.where(every["stage"] == PRE_NEUTRON, DETECTORS, PRODUCTS)
    return training, every.assign(kind=kind).merge(curves)


def score_fymdn(screened: Screened, column: str, values: Sequence[str]) -> pd.DataFrame:
    training, held = split(screened, column, values)
    evaluation = fitting.refit(training, seed=0, judged=False)
    parts = [
        score_curves(held, {("fymdn", "default"): forecaster(evaluation)}).assign(held_out=column)
    ]
    curves = held[held["kind"] == DETECTORS]
    if column == "reaction" and len(curves):
        # Give back all that was measured without a detector's yields.
        own = folds.within_range(screened.table[screened.table["reaction"].isin(values)])
        blurred = (own["instrument"] == DETECTOR) & ~own["quantity"].isin(MULTIPLICITIES)
        own = own[~own["experiment"].isin(own.loc[blurred, "experiment"])]
        evaluation = fitting.update(evaluation, own, judged=False) if len(own) else evaluation
        again = score_curves(curves, {("fymdn", "default"): forecaster(evaluation)})
        parts.append(again.assign(held_out="detectors"))
    return pd.concat(parts, ignore_index=True)


def score_rivals(
    screened: Screened, column: str, values: Sequence[str], published: Published
) -> pd.DataFrame:
    training, held = split(screened, column, values)
    in_range = folds.within_range(training)
    curves, products = (held[held["kind"] == kind] for kind in (DETECTORS, PRODUCTS))
    before: Methods = {}
    after: Methods = {}
    if len(curves):
        before["Gaussian process", "Matérn"] = baselines.gaussian_process(in_range)
        before["paper recipe", "all energies"] = baselines.paper_recipe(in_range, None)
        before["paper recipe", "nearest energies"] = baselines.paper_recipe(in_range, 1.0)
        for window in NEAREST_WINDOWS_MEV:
            name = "nearest measurements", f"within {window:g} MeV"
            before[name] = baselines.nearest_mean(in_range, window)
    if published.yamodel:
        before["CGMF", "three Gaussians"] = baselines.cgmf(published.yamodel)
    if published.gef:
        before["GEF 2016", "folded"] = libraries.gef(published.gef, PRE_NEUTRON)
        after["GEF 2016", "products"] = libraries.gef(published.gef, POST_NEUTRON)
    if published.libraries:
        after |= {(k, "products"): v for k, v in libraries.libraries(published.libraries).items()}
    scored = [score_curves(curves, before), score_curves(products, after)]
    return pd.concat(scored, ignore_index=True).assign(held_out=column)


def score_curves(held: pd.DataFrame, methods: Methods) -> pd.DataFrame:
    rows = []
    for (_, name, energy), curve in held.groupby(CURVE):
        reaction, first = Reaction.parse(name), curve.iloc[0]
        # Only empty bins lie this far out, beyond any model's support.
        curve = curve[(curve["mass"] - reaction.compound_mass / 2).abs() <= 65]
        labels = first[[*CURVE, "experiment", "kind", "passed", "energy_spread_mev"]].to_dict()
        how = first[["stage", "instrument", "energy_spread_mev"]]
        asked = Asked(reaction, energy, curve["mass"].to_numpy(), *how)
        for (method, variant), predict in methods.items():
            if len(curve) and (forecast := predict(asked)):
                score = scores.score(curve, forecast)
                rows.append(labels | {"method": method, "variant": variant} | score)
    return pd.DataFrame(rows)


def forecaster(evaluation: Evaluation) -> Method:
    """As a typical experiment of that kind would measure it. It is told no resolution or error."""

    def forecast(asked: Asked) -> Forecast:
        y = evaluation.predict(str(asked.reaction), asked.energy, stage=asked.stage)
        curves = cast(EvaluatedCurves, y.evaluated("a forecast"))
        truth, hotter = curves.truth, None
        if asked.energy_spread > SMALLEST_SPREAD_MEV:
            hotter = Truth.of(truth.model, truth.reaction, asked.energy + asked.energy_spread)
        view = Setup(
            truth,
            truth.masses,
            YIELD,
            asked.stage,
            asked.instrument,
            hotter=hotter,
            about=curves.coefficients.mean,
        )
        y = replace(y, _curves=replace(curves, view=view))
        return Forecast(
            y.mean_at(asked.masses), y.sample_measurements(baselines.DRAWS, asked.masses)
        )

    return forecast
