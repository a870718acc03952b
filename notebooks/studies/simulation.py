"""Simulated experiments with a known truth. They share no code with the evaluation's own model."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.stats import binom

from fymdn import evaluate, predict
from fymdn.checks import Array
from fymdn.physics.three_gaussian import model_yields
from fymdn.reactions import Reaction
from fymdn.yields import Yields

from . import runner


class Scenario(NamedTuple):
    experiments: int = 5
    shift_u: float = 0.3
    blur_u2: float = 1.5
    normalisation: float = 0.02
    distortion: float = 0.02
    noise: float = 0.02  # on the peak
    prior: bool = False


SCENARIOS = {
    "five experiments": Scenario(),
    "three experiments": Scenario(experiments=3),
    "ten experiments": Scenario(experiments=10),
    "shifts and normalisations only": Scenario(blur_u2=0, distortion=0, noise=0.01),
    "very discrepant": Scenario(shift_u=0.6, blur_u2=2, normalisation=0.03, distortion=0.05),
    "three, updating the prior": Scenario(experiments=3, blur_u2=2.5, prior=True),
}
UNFOLDINGS = {"as emitted, detectors and products": 6, "as emitted, detectors alone": 0}
VERDICTS = {
    "a sound set": "",
    "a valley 7 times too high": "valley",
    "14 MeV given as 1 MeV": "energy",
}
TRIALS = 45
_VALLEY_U = 5  # from symmetry
_MODELLED = [("Cf-252(sf)", 0.0), ("U-235(n,f)", 2.0), ("Pu-239(n,f)", 1.0)]
_UNMEASURED = [("Cm-245(n,f)", 1.0), ("Pa-231(n,f)", 3.0), ("Cf-250(sf)", 0.0)]


def experiments(
    reaction: str,
    energy: float,
    masses: Array,
    truth: Array,
    scenario: Scenario,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Measurements on A_c/2 ± 36 of a true curve that is given on a wider range of masses."""
    system = Reaction.parse(reaction)
    grid, centre = system.window(), system.compound_mass / 2
    distance, log_truth = np.abs(grid - centre), CubicSpline(masses, np.log(truth))
    parts = []
    for i in range(scenario.experiments):
        at = centre + distance - rng.normal(0, scenario.shift_u)
        # To first order, folding in a variance v adds v·Y″/2.
        curvature = log_truth(at, 2) + log_truth(at, 1) ** 2
        yields = np.exp(log_truth(at)) * (1 + rng.normal(0, scenario.blur_u2) * curvature / 2).clip(
            0.1
        )
        yields *= rng.normal(1, scenario.normalisation) * np.exp(
            scenario.distortion * _waves(distance, rng)
        )
        errors = scenario.noise * np.sqrt(0.06 * yields)
        labels = {
            "dataset": f"simulated {i + 1}",
            "reaction": reaction,
            "energy_mev": energy,
            "mass": grid,
        }
        parts.append(
            pd.DataFrame(labels | {"yield": rng.normal(yields, errors), "uncertainty": errors})
        )
    return pd.concat(parts, ignore_index=True)


def trial(scenario: Scenario, seed: int) -> dict[str, float]:
    """How often one evaluation's intervals hold a truth at a typical resolution."""
    reaction, energy = (_UNMEASURED if scenario.prior else _MODELLED)[seed % 3]
    system = Reaction.parse(reaction)
    masses = system.window(45)
    # A prior can be right only about truths that it allows, so there the truth is drawn from it.
    truth = (
        predict(reaction, energy, masses).as_measured().sample(1, seed=seed)[0]
        if scenario.prior
        else model_yields(reaction, masses, energy)
    )
    table = experiments(reaction, energy, masses, truth, scenario, np.random.default_rng(seed))
    model = evaluate(table, prior="shipped" if scenario.prior else None)
    return _scores(
        model.predict(reaction, energy, system.window()).as_measured(), masses, truth, seed
    )


def unfolding_trial(radiochemists: int, seed: int) -> dict[str, float]:
    """The same for the yields as emitted, with fine structure that no detector resolves."""
    rng, (reaction, energy) = np.random.default_rng(seed), _MODELLED[seed % 3]
    system = Reaction.parse(reaction)
    masses = system.window(55)
    truth = model_yields(reaction, masses, energy)
    ripple = rng.normal(0, 0.05, len(masses))
    truth *= np.exp((ripple + ripple[::-1]) / 2**0.5)
    truth *= 2 / truth.sum()
    labels = {"reaction": reaction, "energy_mev": energy}
    common = (
        rng.normal(0, 0.2),
        rng.normal(0, 0.12),
    )  # the shift and log resolution of all detectors
    sets = [
        detector(
            masses, truth, 4.1 * rng.lognormal(common[1], 0.25), rng.normal(common[0], 0.3), rng
        )
        for _ in range(4)
    ]
    after = products(
        masses, truth, 3.76 if system.spontaneous else 2.7 + 0.4 * (system.charge > 92), rng
    )
    sets += [radiochemistry(masses, after, rng) for _ in range(radiochemists)]
    table = pd.concat(
        [own.assign(dataset=f"simulated {i}", **labels) for i, own in enumerate(sets)]
    )
    y = evaluate(table, prior=None).predict(reaction, energy, system.window())
    return _scores(y, masses, truth, seed)


def detector(
    masses: Array, truth: Array, fwhm: float, shift: float, rng: np.random.Generator
) -> pd.DataFrame:
    """200,000 fragments, moved outwards by `shift` and blurred, one in 20 far more."""
    events, centre = rng.choice(masses, 200_000, p=truth / truth.sum()), masses.mean()
    widths = fwhm / 2.355 * np.where(rng.random(len(events)) < 0.05, 2.5, 1)
    seen = rng.normal(events + shift * np.sign(events - centre), widths)
    counts = np.histogram(seen, np.r_[masses - 0.5, masses[-1] + 0.5])[0]
    waves = np.exp(0.02 * _waves(np.abs(masses - centre), rng)) * 2 / len(events)
    rows = {"mass": masses, "yield": counts * waves, "uncertainty": np.sqrt(counts) * waves}
    return pd.DataFrame(rows)[np.abs(masses - centre) <= 40]


def products(masses: Array, truth: Array, nubar: float, rng: np.random.Generator) -> Array:
    """The yields after a binomial number of neutrons, about a wavy sawtooth."""
    top = min(masses.mean() - 4, 120)
    neutrons = np.interp(masses, [78, top, 130, 160], [0.35, 0.35 + (top - 78) / 20, 0.45, 2.3])
    neutrons = (neutrons + 0.1 * _waves(masses, rng)).clip(0.1)
    neutrons *= nubar / (truth @ neutrons)
    share = neutrons.clip(0, 4.5) / 5
    return np.sum([np.roll(truth * binom.pmf(n, 5, share), -n) for n in range(6)], axis=0)


def radiochemistry(masses: Array, yields: Array, rng: np.random.Generator) -> pd.DataFrame:
    """Thirty masses with errors of 4% on the peak, and an unstated normalisation."""
    some = np.sort(rng.choice(np.flatnonzero(yields > 1e-6), 30, replace=False))
    error = 0.04 * (0.06 / yields[some]) ** 0.15
    measured = yields[some] * rng.lognormal(rng.normal(0, 0.03), error)
    rows = {"mass": masses[some], "yield": measured, "uncertainty": error * measured}
    return pd.DataFrame(rows | {"stage": "post-neutron", "instrument": "separator"})


def verdict_trial(fault: str, seed: int) -> dict[str, float]:
    """Whether a Pu-239 curve said to be at 1 MeV is called discrepant, if it has this fault."""
    rng, reaction = np.random.default_rng(seed), "Pu-239(n,f)"
    y = predict(reaction, 14.0 if fault == "energy" else 1.0, Reaction.parse(reaction).window(55))
    masses, truth = y.masses.astype(float), y.sample(1, seed=seed)[0]
    rows = detector(masses, truth, 4.1 * rng.lognormal(0, 0.25), rng.normal(0, 0.3), rng)
    if fault == "valley":
        factor = 1 + 6 * np.exp(-0.5 * ((rows["mass"] - masses.mean()) / 4) ** 2)
        rows = rows.assign(**{c: rows[c] * factor for c in ("yield", "uncertainty")})
    model = evaluate(rows.assign(reaction=reaction, energy_mev=1.0, screened=True))
    return {
        "seed": seed,
        "discrepant": float(model.experiments["standing"].iloc[0] == "discrepant"),
    }


def _waves(at: Array, rng: np.random.Generator) -> Array:
    """A smooth random function of unit variance."""
    return (
        sum(rng.normal() * np.cos(at * k / 12 + rng.uniform(0, 2 * np.pi)) for k in (1, 2, 3))
        / 1.5**0.5
    )


def _scores(y: Yields, masses: Array, truth: Array, seed: int) -> dict[str, float]:
    truth = truth[np.isin(masses, y.masses)]
    scores = {"seed": seed, "error": np.abs(y.mean - truth).mean()}
    for level in (68, 95):
        low, high = y.interval(level / 100)
        scores[f"width_{level}"] = np.mean(high - low)
        scores[f"inside_{level}"] = np.mean((low <= truth) & (truth <= high))
    valley = np.abs(y.masses - masses.mean()) <= _VALLEY_U
    low, high = y.interval(0.95)
    logs = np.log(y.sample(400, seed=seed)[:, valley])
    scores["inside_95_valley"] = np.mean(((low <= truth) & (truth <= high))[valley])
    scores["z2_valley"] = np.mean(((np.log(truth[valley]) - logs.mean(0)) / logs.std(0)) ** 2)
    return scores


def trials(one: Callable[[int], dict[str, float]], seeds: range) -> pd.DataFrame:
    return pd.DataFrame([one(seed) for seed in seeds])


def tasks() -> dict[str, runner.Task]:
    """Every scenario, each on its own seeds."""
    every = {name: partial(trial, scenario) for name, scenario in SCENARIOS.items()}
    every |= {name: partial(unfolding_trial, count) for name, count in UNFOLDINGS.items()}
    every |= {name: partial(verdict_trial, fault) for name, fault in VERDICTS.items()}
    return {
        name: partial(trials, one, range(1000 * i, 1000 * i + TRIALS))
        for i, (name, one) in enumerate(every.items(), start=1)
    }
