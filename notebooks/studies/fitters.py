"""Five ways to turn measurements of one reaction at one energy into a curve with a band.

Each takes a screened table and returns a `Fitted`.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fymdn import evaluate
from fymdn.checks import Array
from fymdn.reactions import Reaction

DRAWS = 1000
# The logits of the symmetric mode and of mode 1, two heavy masses, and three widths.
_LOW = np.array([-12, -6, 128, 135, 1.5, 2, 3])
_HIGH = np.array([0, 6, 150, 160, 12, 12, 20])
_STARTS = [(-5, -1, 134, 141, 3, 5, 10), (-5, 0.5, 142, 146, 5.5, 8, 10)]


class Fitted(NamedTuple):
    """Draws at given masses, of the true curve and of a new experiment's points."""

    true_curve: Callable[[Array], Array]
    measured: Callable[[Array], Array]
    diagnostics: dict[str, float]


def _points(table: pd.DataFrame) -> tuple[float, Array, Array, Array]:
    """The centre, and the distances, yields and errors within 40 u of it."""
    centre = Reaction.parse(table["reaction"].iloc[0]).compound_mass / 2
    rows = table[(table["mass"] - centre).abs() <= 40]
    # A missing error is taken as 2% on the peak, growing as in counting.
    errors = rows["uncertainty"].fillna(0.02 * np.sqrt(0.06 * rows["yield"].clip(1e-4)))
    return (
        centre,
        (rows["mass"] - centre).abs().to_numpy(),
        rows["yield"].to_numpy(),
        errors.to_numpy(),
    )


def _form(parameters: Array, centre: float, distances: Array) -> Array:
    """The three-Gaussian form at one energy, for each row of parameters: (rows, distances)."""
    symmetric, first, mu1, mu2, sigma1, sigma2, sigma0 = np.atleast_2d(parameters).T[:7, :, None]
    w0, share = 1 / (1 + np.exp(-symmetric)), 1 / (1 + np.exp(-first))

    def pair(position: Any, width: Array) -> Array:
        both = sum(np.exp(-0.5 * ((distances - side * position) / width) ** 2) for side in (1, -1))
        return both / (np.sqrt(2 * np.pi) * width)

    asymmetric = share * pair(mu1 - centre, sigma1) + (1 - share) * pair(mu2 - centre, sigma2)
    return w0 * pair(0, sigma0) + (1 - w0) * asymmetric


def _minimise(cost: Callable[[Array], float]) -> Any:
    from iminuit import Minuit

    fits = [Minuit(cost, np.array(start, dtype=float)) for start in _STARTS]
    for fit in fits:
        fit.errordef, fit.limits = Minuit.LEAST_SQUARES, list(zip(_LOW, _HIGH, strict=True))
        fit.migrad()
    return min(fits, key=lambda fit: fit.fval or 0.0).hesse()


def chi_square(table: pd.DataFrame) -> Fitted:
    """Least squares on the stated errors, scaled up until χ² per degree of freedom is 1."""
    centre, distances, yields, errors = _points(table)
    fit = _minimise(
        lambda p: float(np.sum(((_form(p, centre, distances)[0] - yields) / errors) ** 2))
    )
    reduced = fit.fval / (len(yields) - len(_LOW))
    best, covariance, rng = (
        np.array(fit.values),
        np.array(fit.covariance) * max(reduced, 1),
        np.random.default_rng(0),
    )
    counting = np.median(errors**2 / _form(best, centre, distances)[0]) * max(reduced, 1)

    def true_curve(masses: Array) -> Array:
        at = np.abs(masses - centre)
        steps = 1e-5 * np.eye(len(best))
        slopes = (_form(best + steps, centre, at) - _form(best - steps, centre, at)) / 2e-5
        offsets = rng.multivariate_normal(0 * best, covariance, DRAWS, check_valid="ignore")
        return _form(best, centre, at) + offsets @ slopes

    def measured(masses: Array) -> Array:
        curves = true_curve(masses)
        return rng.normal(curves, np.sqrt(counting * curves.mean(0).clip(0)))

    return Fitted(true_curve, measured, {"chi2_per_dof": reduced, "converged": float(fit.valid)})


def mcmc(table: pd.DataFrame) -> Fitted:
    """The posterior of the same form, with a parameter for scatter beyond the stated errors."""
    import emcee

    centre, distances, yields, errors = _points(table)
    levels, index = np.unique(distances, return_inverse=True)
    low, high = np.r_[_LOW, -10], np.r_[_HIGH, 0]

    def log_posterior(parameters: Array) -> Array:
        curves = _form(parameters.clip(low, high), centre, levels)[:, index]
        variance = errors**2 + np.exp(2 * parameters[:, 7:].clip(-10, 0)) * curves
        inside = ((parameters > low) & (parameters < high)).all(1)
        return np.where(
            inside, -((curves - yields) ** 2 / variance + np.log(variance)).sum(1) / 2, -np.inf
        )

    start = _minimise(
        lambda p: -2 * float(log_posterior(np.r_[p.clip(_LOW + 1e-9, _HIGH - 1e-9), -5][None])[0])
    )
    rng = np.random.default_rng(0)
    walkers = (np.r_[start.values, -5] + rng.normal(0, 0.02, (24, 8))).clip(
        low + 0.03, high - 0.03
    ) + rng.normal(0, 0.005, (24, 8))
    sampler = emcee.EnsembleSampler(
        24, 8, log_posterior, vectorize=True, moves=emcee.moves.DEMove()
    )
    sampler.random_state = np.random.RandomState(0).get_state()
    # emcee's own rule for trusting a chain: 50 autocorrelation times.
    for _ in range(6):
        sampler.run_mcmc(
            None if sampler.iteration else walkers, 2000, skip_initial_state_check=True
        )
        burn = sampler.iteration // 4
        tau = float(sampler.get_autocorr_time(discard=burn, tol=0).max())
        if (lengths := (sampler.iteration - burn) / tau) >= 50:
            break
    posterior = rng.choice(sampler.get_chain(discard=burn, flat=True), DRAWS)
    counting = np.median(errors**2 / _form(posterior.mean(0), centre, distances)[0])

    def true_curve(masses: Array) -> Array:
        return _form(posterior, centre, np.abs(masses - centre))

    def measured(masses: Array) -> Array:
        curves = true_curve(masses)
        return rng.normal(curves, np.sqrt((counting + np.exp(2 * posterior[:, 7:])) * curves))

    checks = {
        "autocorrelation_steps": tau,
        "chain_in_autocorrelations": lengths,
        "acceptance": sampler.acceptance_fraction.mean(),
    }
    return Fitted(true_curve, measured, checks | {"converged": float(lengths >= 50)})


def gaussian_process(table: pd.DataFrame) -> Fitted:
    """A Matérn GP for √Y over the distance from symmetry, with fitted white noise."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel

    centre, distances, yields, _ = _points(table)
    kernel = 0.02 * Matern(10, (1, 100), nu=2.5) + WhiteKernel(1e-4, (1e-8, 1e-1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        gp = GaussianProcessRegressor(kernel).fit(distances[:, None], np.sqrt(yields.clip(0)))
    noise, rng = gp.kernel_.k2.noise_level, np.random.default_rng(0)

    def draws(masses: Array, less: float) -> Array:
        mean, std = gp.predict(np.abs(masses - centre)[:, None], return_std=True)
        return rng.normal(mean, np.sqrt((std**2 - less).clip(0)), (DRAWS, len(masses))).clip(0) ** 2

    return Fitted(lambda masses: draws(masses, noise), lambda masses: draws(masses, 0), {})


def paper_recipe(table: pd.DataFrame) -> Fitted:
    """The paper's network on mirrored samples. It has one band only, the spread of the samples."""
    from fymdn.samples.fit import fit_samples
    from fymdn.training_sets import draw_samples

    centre, distances, yields, errors = _points(table)
    name, energy = table["reaction"].iloc[0], table["energy_mev"].median()
    masses = centre + np.r_[distances, -distances].round(1)
    rows = pd.DataFrame(
        {
            "reaction": name,
            "energy_mev": energy,
            "mass": masses,
            "yield": np.tile(yields, 2),
            "uncertainty": np.tile(errors, 2),
        }
    )
    model = fit_samples(draw_samples(rows, 20), recipe="paper", components=4, progress=False)
    y = model.predict(name, energy)

    def draws(masses: Array) -> Array:
        return np.array([np.interp(masses, y.masses, curve) for curve in y.sample(DRAWS)])

    return Fitted(draws, draws, {"converged": float(bool(model.networks[name].convergence))})


def evaluation(table: pd.DataFrame) -> Fitted:
    """`evaluate` with no prior, so that it has the same data as the others.

    They unfold no resolution, so its curve is taken as a typical experiment sees it.
    """
    model = evaluate(table, prior=None)
    y = model.predict(table["reaction"].iloc[0], table["energy_mev"].median()).as_measured()

    def true_curve(masses: Array) -> Array:
        return np.exp([np.interp(masses, y.masses, curve) for curve in np.log(y.sample(DRAWS))])

    return Fitted(true_curve, lambda masses: y.sample_measurements(DRAWS, masses), {})


METHODS: dict[str, Callable[[pd.DataFrame], Fitted]] = {
    "χ² fit": chi_square,
    "MCMC": mcmc,
    "Gaussian process": gaussian_process,
    "paper recipe": paper_recipe,
    "evaluate": evaluation,
}
