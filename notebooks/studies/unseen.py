"""Real data with one value at each input, split into rows to fit and rows to predict."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import periodictable
from scipy.stats import norm

import fymdn
from fymdn.cf252 import measured_cf252
from fymdn.checks import Array
from fymdn.physics.masses import drop_binding_mev, mass_mev

LEVELS = np.array([0.025, 0.975])


class Split(NamedTuple):
    x: Array  # (rows, inputs)
    y: Array
    unseen_x: Array
    unseen_y: Array

    @classmethod
    def of(cls, x: pd.DataFrame, y: pd.Series, seen: np.ndarray) -> "Split":
        inputs, values = x.to_numpy(float), y.to_numpy(float)
        return cls(inputs[seen], values[seen], inputs[~seen], values[~seen])


class Forecast(NamedTuple):
    mean: Array
    low: Array  # the central 95% interval
    high: Array
    log_density: Callable[[Array], Array]


Predictor = Callable[[Array], Forecast]


def curves() -> dict[str, Split]:
    """The even masses of each measured Cf-252 curve, and the odd ones to predict."""
    return {
        name: Split.of(own[["mass"]], own["yield"], own["mass"].to_numpy() % 2 == 0)
        for name, own in measured_cf252().groupby("dataset")
    }


def binding_energies() -> pd.DataFrame:
    """For each nuclide from calcium up, AME2020's binding energy less a liquid drop's, in MeV."""
    elements = [element for element in periodictable.elements if 20 <= element.number <= 104]
    charge, mass = np.array([(own.number, a) for own in elements for a in own.isotopes]).T
    neutrons = mass - charge
    binding = charge * mass_mev(1, 1) + neutrons * mass_mev(0, 1) - mass_mev(charge, mass)
    excess = binding - drop_binding_mev(charge, neutrons)
    return pd.DataFrame({"Z": charge, "N": neutrons, "excess_mev": excess})


def nuclides(rows: int, seed: int) -> Split:
    """Binding energies of this many nuclides, chosen at random, and all the others to predict."""
    table = binding_energies()
    seen = np.random.default_rng(seed).permutation(len(table)) < rows
    return Split.of(table[["Z", "N"]], table["excess_mev"], seen)


def benchmark_splits(path: Path) -> list[Split]:
    """From a table of inputs x1, x2, …, a target y, and test0, test1, … to mark unseen rows."""
    table = pd.read_csv(path)
    tests = table.filter(regex=r"^test\d+$").to_numpy(bool).T
    return [Split.of(table.filter(regex=r"^x\d+$"), table["y"], ~test) for test in tests]


def network(mdn: fymdn.MDN) -> Predictor:
    def forecast(x: Array) -> Forecast:
        at = mdn.predict(x)
        low, high = mdn.quantiles(x, LEVELS)
        return Forecast(at.mean.numpy(), low, high, lambda y: at.log_prob(y).numpy())

    return forecast


def gaussian(mean: Array, std: Array) -> Forecast:
    at = norm(mean, std)
    low, high = at.ppf(LEVELS[:, None])
    return Forecast(mean, low, high, at.logpdf)


def gaussian_process(split: Split) -> Predictor:
    """A squared-exponential kernel with a length for each input, and one level of noise."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    centre, scale = split.x.mean(0), split.x.std(0)
    smooth = kernels.ConstantKernel() * kernels.RBF(np.full(len(centre), 0.3))
    kernel = smooth + kernels.WhiteKernel(0.01, (1e-8, 10))
    gp = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=2, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        gp.fit((split.x - centre) / scale, split.y)
    return lambda x: gaussian(*gp.predict((x - centre) / scale, return_std=True))


def score(predict: Predictor, split: Split) -> dict[str, Any]:
    """On the unseen rows: the share inside the 95% interval, the NLL and the RMS error."""
    found, y = predict(split.unseen_x), split.unseen_y
    return {
        "inside": np.mean((found.low <= y) & (y <= found.high)),
        "nll": -found.log_density(y).mean(),
        "rms": np.sqrt(np.mean((found.mean - y) ** 2)),
    }
