import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.mixture import GaussianMixture

from fymdn import MDN
from fymdn.mdn import objective, start, training
from fymdn.mdn.mixture import Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.targets import distinct_rows, pool, table_rows, tabulate


def sine(seed=0, repeats=40):
    x = np.repeat(np.linspace(0, 6, 40), repeats)
    return x, np.random.default_rng(seed).normal(np.sin(x), 0.05 + 0.02 * x)


@pytest.mark.parametrize("log_mean", [False, True])
@pytest.mark.parametrize(("components", "outputs"), [(1, 1), (1, 2), (3, 1), (3, 2)])
def test_the_likelihood_is_scipys(components, outputs, log_mean):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 6, (150, 2))
    y = rng.normal(50 + x[:, :outputs], 4)
    mdn = MDN(components, (4,), log_mean=log_mean, bayesian=False, max_steps=30).fit(x, y)
    weight, mean, width = (part[0] for part in mdn.mixtures(x))
    terms = [
        [multivariate_normal(m, np.diag(s**2)).logpdf(row) for m, s in zip(ms, ss, strict=True)]
        for row, ms, ss in zip(y, mean, width, strict=True)
    ]
    expected = logsumexp(terms, b=weight, axis=1)
    assert mdn.convergence.loss == pytest.approx(-expected.mean(), abs=1e-6)
    np.testing.assert_allclose(mdn.predict(x).log_prob(torch.tensor(y)), expected, atol=1e-9)


def test_with_a_constant_input_it_finds_scikit_learns_mixture():
    rng = np.random.default_rng(0)
    y = np.concatenate([rng.normal(-3, 0.5, 600), rng.normal(2, 1, 1400)])
    mdn = MDN(2, (2,)).fit(np.zeros_like(y), y)
    reference = GaussianMixture(2, tol=1e-9, random_state=0).fit(y[:, None])
    assert mdn.convergence.loss == pytest.approx(-reference.score(y[:, None]), abs=1e-4)


@given(st.integers(1, 3), st.integers(1, 2), st.booleans(), st.integers(0, 99))
def test_the_gradient_is_the_slope_of_the_loss(components, outputs, log_mean, seed):
    rng = np.random.default_rng(seed)
    index = np.array([0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2])
    arrange = pool if components == 1 else tabulate
    targets = arrange(index, rng.normal(1, 1, (11, outputs)), rng.uniform(1, 2, 11))
    mixture = Mixture(components, outputs, log_mean)
    at, way = torch.tensor(rng.normal(0, 0.4, (2, 1, mixture.size, targets.count.shape[1])))
    rise = (
        mixture.score(at + 1e-6 * way, targets).loss - mixture.score(at - 1e-6 * way, targets).loss
    )
    slope = (mixture.score(at, targets).gradient * way).sum()
    assert float(rise) / 2e-6 == pytest.approx(float(slope), rel=1e-5, abs=1e-6)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.booleans())
def test_the_jacobian_and_the_gradient_are_autograds(hidden, linear):
    network = Network(2, tuple(hidden), 3, (1,) if linear else ())
    rng = np.random.default_rng(0)
    weights, x = (
        torch.tensor(rng.normal(size=(1, network.size))),
        torch.tensor(rng.normal(size=(2, 5))),
    )
    full = torch.func.jacrev(lambda w: network.forward(w[None], x)[0])(weights[0])
    for output, ours in enumerate(network.jacobian(weights, x)[0]):
        own = network.readout(full[output])[:, output]
        torch.testing.assert_close(
            ours.T, torch.cat([full[output, :, : network.body_size], own], 1)
        )
    slope = torch.tensor(rng.normal(size=(1, 3, 5)))
    torch.testing.assert_close(
        network.backward(weights, x, slope)[0], torch.einsum("on,onw->w", slope[0], full)
    )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=40))
def test_every_sample_lands_in_one_cell_of_its_own_input(rows):
    x = np.array(rows, dtype=float)
    distinct, index = distinct_rows(x)
    np.testing.assert_array_equal(distinct, np.unique(x, axis=0))
    cells = tabulate(index, np.arange(len(x), dtype=float)[:, None], np.ones(len(x)))
    row, column = np.nonzero(cells.count[0].numpy())
    sample = cells.value[0, 0].numpy()[row, column].astype(int)
    assert sorted(sample) == list(range(len(x)))
    np.testing.assert_array_equal(distinct[table_rows(index)[row]], x[sample])


@pytest.mark.parametrize("hidden", [(10,), (6, 6), (5, 5, 5)])
def test_it_recovers_a_mean_and_a_varying_width(hidden):
    mdn = MDN(1, hidden).fit(*sine(repeats=200))
    x = np.linspace(0.2, 5.8, 30)
    np.testing.assert_allclose(mdn.predict(x).mean, np.sin(x), atol=0.025)
    np.testing.assert_allclose(mdn.predict(x).stddev, 0.05 + 0.02 * x, rtol=0.1)
    assert mdn.convergence
    assert str(mdn.convergence).startswith("Converged")


def test_it_finds_both_branches_of_an_inverse_problem():
    rng = np.random.default_rng(0)
    x = rng.uniform(0.5, 2, 1500)
    y = rng.normal(rng.choice([-1, 1], 1500) * np.sqrt(x), 0.05)
    truth = np.log((norm.pdf(y, np.sqrt(x), 0.05) + norm.pdf(y, -np.sqrt(x), 0.05)) / 2)
    assert MDN(2, (8,)).fit(x, y).convergence.loss == pytest.approx(-truth.mean(), abs=0.02)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("offsets", "widths"),
    [([0, -0.1, 0.1], [0.3, 0.01, 0.02]), ([-0.3, 0, 0.3], [0.1, 0.1, 0.1])],
    ids=["nested", "side by side"],
)
def test_a_few_steps_find_every_mode(offsets, widths, seed):
    x = np.linspace(0, 3, 20)[:, None]
    means = np.sin(x) + np.array(offsets) * np.cos(3 * x * (widths[0] > widths[1]))
    y = np.random.default_rng(seed).normal(means, widths, (60, 20, 3))
    truth = np.log(norm.pdf(y[..., None], means[:, None], widths).mean(-1))
    mdn = MDN(3, 24, max_steps=5).fit(np.broadcast_to(x, y.shape).ravel(), y.ravel(), seed=seed)
    assert mdn.convergence.loss < -truth.mean()


@pytest.mark.parametrize("bayesian", [pytest.param(False, marks=pytest.mark.full), True])
def test_the_first_order_path_fits_too(monkeypatch, bayesian):
    monkeypatch.setattr(training, "FISHER_WORK", 0)
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3000, 3))
    y = rng.normal(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], 0.1)
    mdn = MDN(1, (16, 16), members=1, bayesian=bayesian).fit(x, y)
    assert mdn.convergence.loss == pytest.approx(norm(0, 0.1).entropy(), abs=0.02)


def test_a_seed_fixes_the_fit_and_leaves_the_global_generators_alone():
    before = torch.get_rng_state()
    first, again, other = (MDN().fit(*sine(), seed=s).predict([1.5]).mean for s in (3, 3, 4))
    assert first == again != other
    assert torch.equal(before, torch.get_rng_state())


# Learning the prior amplifies rounding errors, so over a long fit equal problems drift apart.
EXACT = [{"bayesian": False}, {"max_steps": 60}]


@pytest.mark.parametrize("options", EXACT)
def test_weights_count_as_repeats(options):
    x, y = sine(repeats=5)
    counts = np.random.default_rng(0).integers(0, 4, len(x))
    weighted = MDN(**options).fit(x, y, weights=counts).predict(x)
    repeated = MDN(**options).fit(np.repeat(x, counts), np.repeat(y, counts)).predict(x)
    torch.testing.assert_close(weighted.mean, repeated.mean, atol=1e-5, rtol=0)


@pytest.mark.parametrize("options", EXACT)
def test_batches_and_chunks_do_not_change_a_fit(monkeypatch, options):
    data = [sine(seed) for seed in range(3)]
    together = MDN(hidden=10, **options).fit_many(data, seeds=range(3))
    monkeypatch.setattr(objective, "CHUNK", 500)
    for seed, (mdn, (x, y)) in enumerate(zip(together, data, strict=True)):
        alone = MDN(hidden=10, **options).fit(x, y, seed=seed)
        torch.testing.assert_close(mdn.predict(x).mean, alone.predict(x).mean, atol=1e-4, rtol=0)


@given(
    st.sampled_from([1e-12, 1.0, 1e12]),
    st.integers(1, 3),
    st.sampled_from([0, 1]),
    st.sampled_from([1, 2, 30]),
    st.booleans(),
)
def test_no_nan_or_collapsed_width_on_degenerate_data(scale, components, slope, rows, bayesian):
    x = np.arange(rows, dtype=float)
    mdn = MDN(components, (3,), bayesian=bayesian, max_steps=40).fit(x, scale * (1 + slope * x))
    weight, mean, width = mdn.mixtures(np.append(x, [-1e9, 1e9]))
    assert np.isfinite([weight[..., None], mean, width]).all()
    assert width.min() > 1e-7 * scale
    assert np.isfinite(mdn.quantiles(np.append(x, [-1e9, 1e9]), 0.9)).all()
    # Two samples cannot tell a slope from scatter.
    slack = float(mdn.predict(x).stddev.min()) if bayesian and rows == 2 else 0
    np.testing.assert_allclose(mdn.predict(x).mean, scale * (1 + slope * x), rtol=0.1, atol=slack)


def test_an_unfinished_fit_says_so():
    verdict = MDN(max_steps=3).fit(*sine()).convergence
    assert not verdict
    assert "Did not converge" in str(verdict)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.uniform(0, 1, 200), "b": rng.uniform(50, 90, 200)})
    sides = rng.choice([-1, 1], 200)
    return table.assign(u=rng.normal(sides + table["a"], 0.1), v=rng.normal(table["b"], 2))


@pytest.fixture(scope="module")
def named(table):
    return MDN(2, (3,), members=2, max_steps=20).fit(table[["a", "b"]], table[["u", "v"]])


def test_columns_are_matched_by_name(table, named):
    x, y = table[["a", "b"]].to_numpy(), table[["u", "v"]].to_numpy()
    reordered = table.iloc[:, ::-1]
    torch.testing.assert_close(
        named.predict(reordered).log_prob(reordered), named.predict(x).log_prob(y)
    )
    with pytest.raises(ValueError, match="x has no column 'b'; the fit had"):
        named.predict(table[["a", "u"]])
    with pytest.raises(ValueError, match="names must differ"):
        MDN().fit(table[["a", "a"]], table["u"])


def test_quantiles_invert_each_outputs_distribution(table, named):
    levels = np.array([1e-6, 0.3, 0.5, 0.975])
    found = named.quantiles(table[:7], levels)
    at = named.predict(table[:7])
    weight, gaussians = at.mixture_distribution.probs.numpy(), at.component_distribution
    below = weight[..., None] * norm.cdf(found[:, :, None], gaussians.mean, gaussians.stddev)
    np.testing.assert_allclose(below.sum(2), np.tile(levels[:, None, None], (7, 2)))


@pytest.mark.parametrize("fitted", [(-1,), (-1, 1)])
@pytest.mark.parametrize("given", [(-1,), (-1, 1)])
def test_one_target_a_row_gives_one_density_a_row(fitted, given):
    x, y = sine(repeats=2)
    mdn = MDN(bayesian=False, max_steps=10).fit(x, y.reshape(fitted))
    _, mean, width = (part.ravel() for part in mdn.mixtures(x))
    found = mdn.predict(x).log_prob(torch.tensor(y.reshape(given)))
    np.testing.assert_allclose(found, norm.logpdf(y, mean, width), strict=True)
    expected = norm.ppf(0.9, mean, width).reshape(fitted)
    np.testing.assert_allclose(mdn.quantiles(x, 0.9), expected, strict=True)


def test_a_sliced_start_solves_for_no_single_gaussian(monkeypatch):
    monkeypatch.setattr(start, "ridge_start", None)
    assert MDN(2, (3,), max_steps=5).fit(*sine()).convergence.steps == 5


def test_the_gpu_is_used_only_when_asked_for(monkeypatch):
    devices = []

    def record(network, mixture, problems, settings, advance):
        devices.append(settings.device.type)
        raise StopIteration

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(training, "train_in_batches", record)
    for options in ({}, {"device": "cuda"}):
        with pytest.raises(StopIteration):
            MDN(3, (80,), members=500, **options).fit(*sine())
    assert devices == ["cpu", "cuda"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("components", [1, 2])
def test_cuda_gives_the_cpus_fit(components):
    cpu, cuda = (MDN(components, device=name).fit(*sine()) for name in ("cpu", "cuda"))
    assert cuda.convergence.loss == pytest.approx(cpu.convergence.loss, abs=5e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MDN().fit([1, 2], [1, np.nan]), r"y\[1\] is nan"),
        (lambda: MDN().fit([1, 2, 3], [1, 2]), "x has 3 rows but y has 2"),
        (lambda: MDN().fit([], []), r"x has shape \(0,\)"),
        (lambda: MDN().fit([1, 2], [1, 2], weights=[1, -1]), "weights holds -1"),
        (lambda: MDN(log_mean=True).fit([1, 2], [-1, -2]), "y averages -1.5"),
        (lambda: MDN().fit([1, 2], [1, 2]).predict([[1, 2]]), "the fit had 1 inputs"),
        (lambda: MDN().predict([1]), "not fitted"),
        (lambda: MDN().fit([1, 2], [1, 2]).quantiles([1], [0.5, 95]), "levels holds 95"),
        (lambda: MDN(components=0), "components is 0"),
        (lambda: MDN(hidden=(10, 0)), "hidden is 0"),
        (lambda: MDN(device="tpu"), "device is 'tpu'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
