"""The cross-validation of all quantities: hold out whole experiments, years or reactions."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd

import fymdn
from fymdn import catalogue
from fymdn.checks import Array
from fymdn.evaluation.experiments import noise
from fymdn.evaluation.experiments.forward.masses import seen
from fymdn.evaluation.inference.iterate import Stop
from fymdn.evaluation.refit import refit
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.evaluation.update import update
from fymdn.quantities import DETECTOR, ENERGIES_AND_CHARGES, MOMENTS, OF_ENERGIES, SEPARATOR, YIELD
from fymdn.reactions import Reaction
from fymdn.screening import Screened
from fymdn.table import rescaled

from . import baselines, folds, runner, scores
from .baselines import DRAWS, Asked, Forecast, Method
from .folds import DETECTORS, PRODUCTS, SET, Fold
from .published import Published

# Each baseline with a setting tries them all, and is reported at its best.
NEAREST_WINDOWS_MEV = (0.0, 0.3, 1.0, 3.0)
_PEAK_YIELD = 1e-2  # TKE(A) and its width are scored above it
# Forty converged fits would take hours. docs/validation.md says how little stopping early changes.
PASSES = {"experiment": 8, "year": 8, "reaction": 3}
Methods = dict[tuple[str, str], Method]


def tasks(published: Published, kinds: tuple[str, ...] = folds.KINDS) -> dict[str, runner.Task]:
    """For each fold, one task for fymdn and one for its rivals."""
    screened, ours, theirs = catalogue.screened_whole(), {}, {}
    for name, fold in folds.folds(folds.scored_sets(screened)).items():
        if own := tuple(kind for kind in fold.kinds if kind in kinds):
            fold = fold._replace(kinds=own)
            ours[name] = partial(score_fymdn, screened, fold)
            theirs[f"{name} rivals"] = partial(score_rivals, screened, fold, published)
    return {**ours, **theirs}


def split(screened: Screened, fold: Fold) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to train on, and the held-out sets, with the curves that screening excluded."""
    # A set of unknown year is neither earlier nor later.
    known = screened.table[screened.table[fold.column].notna()]
    training = known[~known[fold.column].isin(fold.values)]
    sets = folds.scored_sets(screened)
    sets = sets[sets["kind"].isin(fold.kinds)]
    every = pd.concat([screened.table.assign(passed=True), screened.excluded.assign(passed=False)])
    # A series that began before the cut is not a later experiment.
    unseen = fold.column != "year" or ~every["experiment"].isin(training["experiment"])
    every = every[every[fold.column].isin(fold.values) & unseen]
    held = folds.with_kinds(every).merge(sets[[*SET, "kind", "passed"]])
    masses = held["quantity"] == YIELD
    return training, pd.concat([held[masses], _with_scored(held[~masses])], ignore_index=True)


def _with_scored(rows: pd.DataFrame) -> pd.DataFrame:
    """The shipped evaluation says which rows count, as choosing by the values would bias coverage.

    It also gives relative sets a scale, so that their errors have one.
    """
    if rows.empty:
        return rows
    model = fymdn.shipped()
    expected = model.expected(rows)["expected"]
    scored = expected > folds.SCORED_YIELD
    by_mass = (rows["kind"] == OF_ENERGIES) & rows["mass"].notna()
    for (name, energy), own in rows[by_mass].groupby(["reaction", "energy_mev"]):
        y = model.predict(name, energy)
        scored[own.index] = np.interp(own["mass"], y.masses, y.mean) > _PEAK_YIELD
    return rescaled(rows, expected, rows["scale"] == "relative", SET)[scored]


def refitted(training: pd.DataFrame, fold: Fold) -> Evaluation:
    return refit(training, judged=False, stop=Stop(passes=PASSES[fold.column]))


def score_fymdn(screened: Screened, fold: Fold) -> pd.DataFrame:
    """A reaction is scored again after all is given back but one kind of its data."""
    training, held = split(screened, fold)
    evaluation = refitted(training, fold)
    trials = {fold.column: (held, training[:0])}
    if fold.column == "reaction":
        own = folds.within_range(screened.table[screened.table["reaction"].isin(fold.values)])
        blurred = (own["instrument"] == DETECTOR) & own["quantity"].isin([YIELD, *MOMENTS])
        others = own[~own["experiment"].isin(own.loc[blurred, "experiment"])]
        trials["detectors"] = held[held["kind"] == DETECTORS], others
        trials["energies and charges"] = (
            held[held["quantity"].isin(ENERGIES_AND_CHARGES)],
            own[~own["quantity"].isin(ENERGIES_AND_CHARGES)],
        )
    parts = []
    for name, (scored, given) in trials.items():
        model = evaluation
        if len(scored) and len(given):
            model = update(evaluation, given, evaluation.sets[:0], judged=False)
        parts.append(
            score_sets(scored, {("fymdn", "default"): forecaster(model)}).assign(held_out=name)
        )
    return pd.concat(parts, ignore_index=True)


def score_rivals(screened: Screened, fold: Fold, published: Published) -> pd.DataFrame:
    training, held = split(screened, fold)
    fitted: Methods = {}
    if len(curves := held[held["kind"] == DETECTORS]):
        in_range = folds.within_range(training)
        fitted["Gaussian process", "Matérn"] = baselines.gaussian_process(in_range)
        fitted["paper recipe", "all energies"] = baselines.paper_recipe(in_range, None)
        fitted["paper recipe", "nearest energies"] = baselines.paper_recipe(in_range, 1.0)
        for window in NEAREST_WINDOWS_MEV:
            name = "nearest measurements", f"within {window:g} MeV"
            fitted[name] = baselines.nearest_mean(in_range, window)
    # Published values do not depend on the fold, and a reaction's are compared only for curves.
    asked = curves if fold.column == "reaction" else held
    scored = [score_sets(curves, fitted), score_sets(asked, published.methods())]
    return pd.concat(scored, ignore_index=True).assign(held_out=fold.column)


def score_sets(held: pd.DataFrame, methods: Methods) -> pd.DataFrame:
    found = []
    for (_, name, energy, _), rows in held.groupby(SET):
        reaction, first = Reaction.parse(name), rows.iloc[0]
        # Only empty bins lie this far out, beyond any model's support.
        rows = rows[~((rows["mass"] - reaction.compound_mass / 2).abs() > 65)]
        labels = first[[*SET, "experiment", "kind", "passed", "energy_spread_mev"]].to_dict()
        precision = (rows["uncertainty"] / rows["yield"].where(rows["yield"] > 0)).to_numpy()
        masses, told = rows["mass"].to_numpy(), rows.drop(columns="yield")
        asked = Asked(reaction, energy, masses, told, precision)
        for (method, variant), predict in methods.items():
            if len(rows) and (forecast := predict(asked)):
                score = scores.score(rows, forecast)
                found.append(labels | {"method": method, "variant": variant} | score)
    return pd.DataFrame(found)


def forecaster(evaluation: Evaluation) -> Method:
    """As an experiment of that kind would measure it.

    Of mass yields it is told no resolution, bin or error, as the rivals have no use for them.
    A product set gets a second interval, for the typical precision that it states.
    """

    @lru_cache(maxsize=8)
    def drawn(reaction: Reaction) -> Array:
        return evaluation.draws(reaction)(DRAWS, np.random.default_rng(1))

    def forecast(asked: Asked) -> Forecast:
        rows, rng = asked.rows, np.random.default_rng(0)
        if of_masses := asked.first["quantity"] == YIELD:
            rows = rows.assign(**dict.fromkeys(["resolution", "uncertainty", "mass_min"], np.nan))
        setup, draws = evaluation.setup(rows)
        mean = setup.expect(setup.typical(draws.mean))[0]
        if of_masses:
            # The decay, which is slow to draw, is taken at the mean coefficients.
            plain = replace(setup, instrument=SEPARATOR) if setup.decayed else setup
            curve = seen(plain, plain.typical(draws.for_moments))[0].mean(0)
            decay = mean / plain.expect(plain.typical(draws.mean))[0] if setup.decayed else 1
            mean = decay * np.exp(np.interp(asked.masses, setup.fission.masses, np.log(curve)))
        errors = rows["uncertainty"].to_numpy(float)
        scatter = evaluation.posterior.scatter
        evaluated = drawn(setup.fission.reaction)
        simulated = partial(scatter.simulate, setup, evaluated, errors, rng, floor=True)
        blind = simulated()
        if asked.first["kind"] != PRODUCTS:
            return Forecast(mean, blind)
        laxity = noise.laxity(setup, mean, mean * asked.precision)
        return Forecast(mean, blind, simulated(laxity=laxity))

    return forecast
