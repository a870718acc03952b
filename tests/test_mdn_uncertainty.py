from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import reference
from scipy.stats import multivariate_normal, norm
from sklearn.datasets import load_diabetes
from sklearn.linear_model import BayesianRidge

from fymdn import MDN
from fymdn.mdn import evidence, prior
from fymdn.mdn.mixture import Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.objective import Objective
from fymdn.mdn.posterior import Fisher, Posterior
from fymdn.mdn.targets import pool
from fymdn.resources import beside_notebooks

unseen = beside_notebooks("studies.unseen")


def scores(splits, **options):
    fits = (unseen.network(MDN(**options).fit(own.x, own.y)) for own in splits)
    return pd.DataFrame(map(unseen.score, fits, splits))


def noisy_sine(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3, rows)
    return x, rng.normal(np.sin(2 * x), 0.1)


def random_objective(network, points=30):
    rng = np.random.default_rng(0)
    x = torch.tensor(rng.normal(size=(network.inputs, points)))
    targets = pool(np.arange(points), rng.normal(size=(points, 1)), np.ones(points))
    weights = torch.tensor(rng.normal(0, 0.5, (1, network.size)))
    stiffness = torch.tensor(rng.uniform(0.5, 2, (1, network.size)))
    return Objective(network, Mixture(1, 1, False), x, targets, 0 * weights, stiffness), weights


@pytest.mark.parametrize("network", [Network(2, (3, 2), 2, (1,)), Network(6, (3,), 2, (1,))])
def test_the_blocks_give_what_the_dense_matrix_does(network):
    objective, weights = random_objective(network)
    information = objective.score(weights).information
    jacobian = torch.func.jacrev(lambda w: network.forward(w[None], objective.x)[0])(weights[0])
    dense = torch.einsum("ona,on,onb->ab", jacobian, information[0], jacobian)
    dense += objective.stiffness[0].diag()
    covariance = dense.inverse()

    factor = Fisher.at(objective, weights, information).factor(objective.stiffness)
    posterior = factor.posterior()
    torch.testing.assert_close(factor.solve(weights)[0], covariance @ weights[0])
    torch.testing.assert_close(factor.log_determinant()[0], dense.logdet())
    torch.testing.assert_close(posterior.weight_variances()[0], covariance.diag())
    expected = torch.einsum("ona,ab,onb->on", jacobian, covariance, jacobian)
    torch.testing.assert_close(posterior.variances(network, weights, objective.x)[0], expected)
    scores = posterior.draws(network, weights, objective.x, 4000)[:, 0, 0]
    shared = jacobian[0] @ covariance @ jacobian[0].T
    correlation = shared / torch.outer(*[expected[0].sqrt()] * 2)
    torch.testing.assert_close(scores.T @ scores / 8000, correlation, atol=0.06, rtol=0)


def test_with_all_else_held_the_readout_is_bayesian_linear_regression():
    network = Network(2, (6,), 2)
    objective, weights = random_objective(network)
    features = network.features(weights, objective.x)[0].T.numpy()
    y, stiffness = objective.targets.value.ravel().numpy(), torch.full_like(weights, 1e14)
    network.readout(stiffness)[:, 0] = 2.0
    network.readout(weights)[:, 1] = 0  # a width of 1
    covariance = np.linalg.inv(features.T @ features + 2 * np.eye(7))
    network.readout(weights)[0, 0] = torch.tensor(covariance @ features.T @ y)
    objective = replace(objective, stiffness=stiffness, anchor=weights * (stiffness > 2))

    fisher = Fisher.at(objective, weights, objective.score(weights).information)
    posterior, found = evidence._laplace(objective, weights, fisher)
    exact = multivariate_normal(cov=features @ features.T / 2 + np.eye(30)).logpdf(y)
    assert float(found) == pytest.approx(exact, abs=1e-6)
    for own in (posterior, Posterior.of_readout(objective, weights)):
        variances = own.variances(network, weights, objective.x)[0, 0]
        np.testing.assert_allclose(variances, (features @ covariance * features).sum(1), rtol=1e-6)


def test_the_learned_prior_switches_off_an_idle_input(monkeypatch):
    learned, relearned = [], prior.relearned
    monkeypatch.setattr(prior, "relearned", lambda *a: learned.append(relearned(*a)) or learned[-1])
    x, y = noisy_sine(200)
    idle = np.random.default_rng(1).normal(size=200)
    MDN(members=1).fit(np.c_[x, idle], y)
    used, unused = learned[-1][0, :2]
    assert unused > 100 * used


def test_the_band_widens_between_and_beyond_the_data_and_its_parts_add_up():
    x, y = noisy_sine(200)
    outside = np.abs(x - 1.5) > 0.5
    mdn, at = MDN().fit(x[outside], y[outside]), [0.5, 2.5, 1.5, 4]
    scatter, fit = mdn.uncertainty(at)
    np.testing.assert_allclose(scatter[:2], 0.1, rtol=0.25)
    assert fit[:2].max() < 0.04 < 0.1 < fit[2] < fit[3]
    np.testing.assert_allclose(np.hypot(scatter, fit), mdn.predict(at).stddev)
    assert (np.abs(mdn.predict(at).mean.numpy() - np.sin(2 * np.array(at))) < 3 * fit).all()


def test_the_error_of_a_mean_is_the_textbooks():
    y = np.random.default_rng(0).normal(5, 2, 25)
    scatter, fit = MDN().fit(np.zeros(25), y).uncertainty([0])
    assert scatter == pytest.approx(y.std(ddof=1), rel=0.03)
    assert fit == pytest.approx(y.std(ddof=1) / 5, rel=0.01)


@pytest.mark.parametrize("log_mean", [False, True])
def test_draws_keep_each_members_mean_and_error(log_mean):
    x, y = noisy_sine(40)
    mdn = MDN(members=1, log_mean=log_mean).fit(x, y + 3)
    drawn = mdn.mixtures(x, draws=4)[1][..., 0, 0]
    np.testing.assert_allclose(drawn.mean(0), mdn.predict(x).mean)
    np.testing.assert_allclose(drawn.std(0), mdn.uncertainty(x).fit, rtol=0.01)


def test_intervals_hold_on_the_measured_curves_at_no_cost_in_accuracy():
    found = scores(list(unseen.curves().values()))
    assert 0.9 <= found["inside"].mean() <= 0.99
    assert (found["rms"] < 1.25 * np.array([3.7e-4, 6.2e-4, 5.8e-4, 9.5e-4])).all()


@pytest.mark.parametrize(
    "options", [{}, {"components": 3}, pytest.param({"hidden": 50}, marks=pytest.mark.full)]
)
def test_intervals_hold_on_binding_energies(options):
    found = scores([unseen.nuclides(150, seed) for seed in range(2)], **options).mean()
    assert 0.9 <= found["inside"] <= 0.99
    assert found["nll"] < 1.2


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "published"),
    [("yacht", 1.25), ("energy", 1.21), ("concrete", 2.93), ("wine", 0.93), ("kin8nm", -1.14)],
)
def test_the_regression_benchmark(name, published):
    found = scores(unseen.benchmark_splits(reference("regression") / f"{name}.csv")).mean()
    assert 0.9 <= found["inside"] <= 0.99
    assert found["nll"] < published + 0.15


@pytest.mark.parametrize(("hidden", "slack"), [(20, 0.05), ((64, 64), 0.15)])
def test_on_noisy_data_it_is_as_good_as_a_linear_model(hidden, slack):
    x, y = load_diabetes(return_X_y=True)
    split = unseen.Split(x[:300], y[:300], x[300:], y[300:])
    linear = norm(*BayesianRidge().fit(split.x, split.y).predict(split.unseen_x, return_std=True))
    found = scores([split], hidden=hidden).mean()
    assert found["nll"] < -linear.logpdf(split.unseen_y).mean() + slack
    assert found["inside"] >= 0.9


def test_each_of_several_outputs_gets_its_own_interval():
    x, y = noisy_sine(1200)
    y = np.c_[y, np.random.default_rng(1).normal(100 * x, 30)]
    mdn = MDN(2).fit(x[:200], y[:200])
    low, high = mdn.quantiles(x[200:], [0.025, 0.975])
    np.testing.assert_allclose(((low < y[200:]) & (y[200:] < high)).mean(0), 0.95, atol=0.045)
    np.testing.assert_allclose(mdn.uncertainty([1.5]).scatter, [[0.1, 30]], rtol=0.25)


def test_a_mixture_is_used_only_where_the_data_call_for_it():
    x, y = noisy_sine(150)
    single, mixed = (MDN(components).fit(x, y).predict(x).log_prob(y) for components in (1, 3))
    torch.testing.assert_close(mixed, single)
    sides = np.random.default_rng(1).choice([-1, 1], 150)
    new_x, new_y = noisy_sine(150, seed=1)
    single, mixed = (
        MDN(k).fit(x, y + sides).predict(new_x).log_prob(new_y + sides) for k in (1, 3)
    )
    assert (mixed - single).mean() > 1  # the true density would gain 1.6


def test_no_component_shrinks_onto_a_rounded_value():
    x, y = noisy_sine(300)
    ratings = np.random.default_rng(1).normal(y, 0.5).round()
    assert MDN(3, members=1).fit(x, ratings).mixtures(x)[2].min() > 0.1


def test_a_fit_uses_one_thread_and_gives_the_others_back(monkeypatch):
    seen, train = [], evidence.train
    monkeypatch.setattr(
        evidence, "train", lambda *a: seen.append(torch.get_num_threads()) or train(*a)
    )
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        MDN(max_steps=1).fit(*noisy_sine(20))
        assert (seen, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(before)
