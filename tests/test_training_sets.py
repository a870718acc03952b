import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.cf252 import measured_cf252
from fymdn.metrics import average_uncertainty, mean_difference
from fymdn.training_sets import draw_samples, model_table

CF = "Cf-252(sf)"
TABLE = model_table(CF, delta=0.1)


def curves(samples):
    return samples.pivot(index="draw", columns="mass", values="yield").to_numpy()


def test_independent_samples_have_the_spread_and_no_correlation():
    drawn = curves(draw_samples(TABLE, 4000))
    np.testing.assert_allclose(drawn.mean(0), TABLE["yield"], rtol=0.007)
    np.testing.assert_allclose(drawn.std(0), TABLE["uncertainty"], rtol=0.05)
    assert np.abs(np.corrcoef(drawn.T) - np.eye(73)).max() < 0.08


def test_constrained_samples_keep_the_mirror_and_the_windows_sum():
    drawn = curves(draw_samples(TABLE, 20, symmetric=True, normalised=True))
    np.testing.assert_array_equal(drawn, drawn[:, ::-1])
    np.testing.assert_allclose(drawn.sum(1), 1.9857, atol=5e-5)


def test_samples_follow_a_singular_covariance():
    table = model_table(CF, delta=0.1, masses=[100, 101, 102])
    covariance = 1e-6 * np.array([[2, -1, -1], [-1, 2, -1], [-1, -1, 2]])
    drawn = curves(draw_samples(table, 20000, covariance=covariance))
    np.testing.assert_allclose(np.cov(drawn.T), covariance, atol=6e-8)
    assert np.ptp(drawn.sum(1)) < 1e-8


def test_the_measured_sets_are_mirrored_as_published():
    yields = measured_cf252().set_index(["dataset", "mass"])
    assert len(yields) == 4 * 73
    assert yields.loc[("Zeynalov", 144), "yield"] == pytest.approx(0.066156)
    assert yields.loc[("Romano", 162), "yield"] == pytest.approx(0.000988)
    assert yields.loc[("Hambsch", 108), "uncertainty"] == pytest.approx(7.2e-5, rel=0.01)


def test_epsilon_uses_n_minus_one_inside_the_window():
    masses, yields = [100, 100, 140, 140, 89, 89], [0.01, 0.03, 0.04, 0.04, 0.001, 0.1]
    samples = pd.DataFrame({"reaction": CF, "mass": masses, "yield": yields})
    assert average_uncertainty(samples) == pytest.approx(np.sqrt(0.5) / 2)
    assert average_uncertainty(samples, cutoff=0.03) == 0


def test_the_mean_difference_ignores_masses_outside_the_window():
    table = model_table(CF, delta=0.05, masses=np.arange(85, 168))
    y = fymdn.fit_samples(draw_samples(table, 10), members=1).predict(CF)
    offsets = np.where(np.abs(y.masses - 126) <= 36, 1e-3 * (-1) ** y.masses, 1)
    assert mean_difference(y, y.mean + offsets) == pytest.approx(1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: model_table(CF, delta=5), "delta is 5"),
        (lambda: model_table(CF, delta=[0.1, 0.2]), r"delta has shape \(2,\)"),
        (lambda: draw_samples(TABLE, 0), "draws is 0"),
        (lambda: draw_samples(TABLE.assign(uncertainty=np.nan), 5), "uncertainty is nan"),
        (lambda: draw_samples(TABLE, 5, covariance=np.eye(3)), r"shape \(3, 3\)"),
        (lambda: draw_samples(TABLE, 5, covariance=-np.eye(73)), "eigenvalue -1"),
        (lambda: draw_samples(TABLE, 5, covariance={"typo": np.eye(73)}), "'typo'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
