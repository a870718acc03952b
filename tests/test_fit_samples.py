import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.cf252 import measured_cf252
from fymdn.training_sets import draw_samples, model_table

CF, U = "Cf-252(sf)", "U-235(n,f)"


def fit(table, draws=100, **options):
    return fymdn.fit_samples(draw_samples(table, draws), **{"members": 4, **options})


def test_the_default_returns_the_curve_and_its_spread(cf_model):
    y = cf_model.predict(CF)
    np.testing.assert_allclose(y.mean, fymdn.model_yields(CF, y.masses), rtol=0.012)
    np.testing.assert_allclose(y.std / y.mean, 0.05, rtol=0.04)


def test_only_the_paper_recipe_rescales_the_window(cf_samples, cf_model):
    paper = fymdn.fit_samples(cf_samples, recipe="paper")
    assert paper.predict(CF).mean.sum() == pytest.approx(2, abs=2e-3)
    assert cf_model.predict(CF).mean.sum() == pytest.approx(
        cf_samples["yield"].sum() / 50, abs=1e-3
    )
    assert paper.networks[CF].weight_count == 2 * 10 + 2 * 11


def test_very_wide_samples_give_positive_curves_with_the_same_width():
    samples = draw_samples(model_table(CF, delta=0.6), 400)
    assert samples["yield"].min() < 0
    drawn = fymdn.fit_samples(samples, members=4).predict(CF).sample(20000)
    assert drawn.min() > 0
    assert np.ptp(drawn.sum(1)) < 1e-9
    assert (drawn.std(0) / drawn.mean(0)).mean() == pytest.approx(0.6, rel=0.04)


def test_the_fixed_sum_does_not_blur_precise_masses():
    delta = 0.005 + 0.2 * np.exp(-0.5 * ((np.abs(np.arange(90, 163) - 126) - 16) / 5) ** 2)
    drawn = fit(model_table(CF, delta=delta), 1000).predict(CF).sample(20000)
    np.testing.assert_allclose(drawn.std(0) / drawn.mean(0), delta, rtol=0.1)


def test_a_half_curve_is_mirrored():
    y = fit(model_table(CF, delta=0.05, masses=np.arange(126, 163))).predict(CF)
    np.testing.assert_allclose(y.mean, fymdn.model_yields(CF, np.arange(90, 163)), rtol=0.02)


def test_a_flank_keeps_its_own_masses_and_a_free_sum():
    y = fit(model_table(CF, delta=0.05, masses=np.arange(148, 156))).predict(CF)
    assert list(y.masses) == list(range(148, 156))
    assert y.covariance.sum() == pytest.approx(np.sum(y.std**2), rel=0.05)


def test_fine_structure_gets_more_nodes():
    table = model_table(CF, delta=0.01)
    table["yield"] *= np.random.default_rng(0).normal(1, 0.03, 37)[abs(np.arange(-36, 37))]
    model = fit(table)
    assert model.networks[CF].hidden[0] > 10
    np.testing.assert_allclose(model.predict(CF).mean, table["yield"], rtol=0.005)


def test_one_row_a_mass_gives_an_interval_that_holds_the_masses_between():
    curve = measured_cf252().query("dataset == 'Zeynalov'")
    between = curve[1::2]
    model = fymdn.fit_samples(curve[::2])
    y = model.predict(CF, masses=between["mass"])
    low, high = y.interval(0.95)
    assert between["yield"].between(low, high).mean() > 0.9
    assert np.sqrt(np.mean((y.mean - between["yield"]) ** 2)) < 1.25e-3
    assert (high - low).mean() < 8e-3
    parts = model.uncertainty(CF, masses=between["mass"])
    np.testing.assert_allclose(np.hypot(parts["scatter"], parts["fit"]), y.std, rtol=0.2)


def test_the_fits_uncertainty_moves_the_masses_in_a_gap_together():
    samples = draw_samples(model_table(CF, delta=0.02), 20).query("not 134 < mass < 148")
    model = fymdn.fit_samples(samples, **FREE)
    y = model.predict(CF, masses=[140, 141])
    assert y.covariance[0, 1] / y.std.prod() > 0.5
    assert (np.abs(y.mean - fymdn.model_yields(CF, y.masses)) < 3 * y.std).all()
    parts = model.uncertainty(CF, masses=[110, 140])
    assert list(parts["fit"] > parts["scatter"]) == [False, True]


def test_two_datasets_get_a_mode_each():
    low = model_table(CF, delta=0.01)
    high = low.assign(dataset="high", **{"yield": 1.2 * low["yield"]})
    y = fit(pd.concat([low, high]), 50, members=2, normalised=False).predict(CF, masses=[140])
    ratio = y.sample(4000)[:, 0] / fymdn.model_yields(CF, [140])
    assert np.mean(np.abs(ratio - 1.0) < 0.04) == pytest.approx(0.5, abs=0.08)
    assert np.mean(np.abs(ratio - 1.2) < 0.04) == pytest.approx(0.5, abs=0.08)


def test_a_curved_energy_dependence_above_second_chance_is_followed():
    def curve(masses, energy):
        shift = 2 * (energy / 20) ** 2
        valley = 0.1 * (energy / 20) ** 2 * np.exp(-0.5 * ((masses - 117) / 8) ** 2) / 20
        return fymdn.model_yields(U, masses + shift, 0) + valley

    table = pd.concat([model_table(U, 0, delta=0.02).assign(energy_mev=e) for e in range(0, 21, 4)])
    table["yield"] = curve(table["mass"].to_numpy(), table["energy_mev"].to_numpy())
    y = fit(table.assign(uncertainty=0.02 * table["yield"]), 30, members=2).predict(U, 14)
    np.testing.assert_allclose(y.mean, curve(y.masses, 14), rtol=0.05)


def test_several_reactions_and_spellings_in_one_table():
    table = pd.concat([model_table(CF, delta=0.05), model_table(U, 2, delta=0.05)])
    samples = draw_samples(table, 50).replace({"reaction": {CF: "252Cf(sf)"}})
    model = fymdn.fit_samples(samples[["reaction", "energy_mev", "mass", "yield"]], members=2)
    for reaction, energy in ((CF, None), (U, 2)):
        y = model.predict(reaction, energy)
        np.testing.assert_allclose(
            y.mean, fymdn.model_yields(reaction, y.masses, energy), rtol=0.03
        )
    with pytest.raises(ValueError, match="every sample was at 2 MeV"):
        model.predict(U, 3)


FREE = {"symmetric": False, "normalised": False}
# The correlations of an error that is a fifth noise, and otherwise smooth over 6 u.
SMOOTH = 0.2 * np.eye(73) + 0.8 * np.exp(-0.5 * (np.subtract.outer(*[range(73)] * 2) / 6) ** 2)


def correlated(table, draws=200, **options):
    covariance = SMOOTH * np.outer(table["uncertainty"], table["uncertainty"])
    return draw_samples(table, draws, covariance=covariance, **options)


def curves(samples):
    return samples.pivot(index=["dataset", "draw"], columns="mass", values="yield").to_numpy()


def heavy_mean_error(drawn):
    return (drawn[:, 37:] @ np.arange(36) / drawn[:, 37:].sum(1)).std()


def miss(y, expected):
    return np.sqrt(np.mean((y.covariance / np.outer(y.std, y.std) - expected) ** 2))


@pytest.mark.parametrize("constrained", [False, True])
@pytest.mark.parametrize("delta", [0.05, 0.3])
def test_correlated_samples_give_their_error_of_the_mean_mass_within_the_constraints(
    constrained, delta
):
    samples = correlated(
        model_table(CF, delta=delta), symmetric=constrained, normalised=constrained
    )
    y = fymdn.fit_samples(samples, members=2).predict(CF)
    drawn = y.sample(40000)
    assert heavy_mean_error(drawn) == pytest.approx(heavy_mean_error(curves(samples)), rel=0.1)
    assert drawn.min() > 0
    np.testing.assert_array_equal(drawn, drawn[:, ::-1])
    np.testing.assert_allclose(drawn.sum(1), y.mean.sum(), rtol=1e-12)
    np.testing.assert_allclose(y.covariance.sum(1), 0, atol=1e-15)
    assert np.abs((drawn.mean(0) - y.mean) / y.std).max() < 0.025
    assert np.abs((np.cov(drawn.T) - y.covariance) / np.outer(y.std, y.std)).max() < 0.04


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.sample(frac=0.8, random_state=0),
        lambda s: s.assign(draw="curve " + s["draw"].astype(str)).drop(columns="dataset"),
        lambda s: s.assign(draw=s["draw"] % 100),
        lambda s: s.assign(draw=s["draw"].where(s["draw"] > 20)),
        lambda s: s[~s["mass"].isin([100, 131, 132])],
    ],
    ids=["shuffled with gaps", "named", "numbered twice", "partly numbered", "masses left out"],
)
def test_the_correlation_matrix_is_learned_from_200_draws(change):
    samples = change(correlated(model_table(CF, delta=0.05)))
    assert miss(fymdn.fit_samples(samples, members=2, **FREE).predict(CF), SMOOTH) < 0.1


def test_a_heavy_half_gives_the_correlations_of_all_its_masses():
    samples = correlated(model_table(CF, delta=0.05)).query("mass >= 126")
    y = fymdn.fit_samples(samples, members=1, normalised=False).predict(CF, masses=[125, 126, 128])
    assert miss(y, SMOOTH[np.ix_([1, 0, 2], [1, 0, 2])]) < 0.1


def test_the_paper_recipe_and_samples_without_draws_learn_no_correlations():
    samples = correlated(model_table(CF, delta=0.05))
    unnumbered = fymdn.fit_samples(samples.drop(columns="draw"), members=1, **FREE)
    assert "correlated" not in repr(unnumbered)
    # Only the fit's own uncertainty ties the masses, and that is a small share of the variance.
    assert miss(unnumbered.predict(CF), np.eye(73)) < 2e-3
    assert miss(fymdn.fit_samples(samples, recipe="paper").predict(CF), np.eye(73)) < 1e-12


@pytest.mark.parametrize("draws", [3, 12, 200])
@pytest.mark.parametrize("options", [{}, {"hidden": 2}], ids=["fitted", "missed"])
def test_no_correlations_are_invented(draws, options):
    table = model_table(U, [0, 2, 4], delta=0.05)
    for mirrored in (False, True):
        model = fymdn.fit_samples(
            draw_samples(table, draws, symmetric=mirrored), members=1, max_steps=40, **options
        )
        assert "correlated" not in repr(model)


def test_one_strongly_correlated_pair_is_found():
    table, matrix = model_table(CF, delta=0.05), np.eye(73)
    matrix[10, 50] = matrix[50, 10] = -0.9
    samples = draw_samples(table, 200, covariance=matrix * np.outer(*[table["uncertainty"]] * 2))
    y = fymdn.fit_samples(samples, members=1, **FREE).predict(CF, masses=[100, 140])
    assert y.covariance[0, 1] / y.std.prod() == pytest.approx(-0.9, abs=0.05)


def test_energies_pool_their_draws_and_the_trend_is_no_correlation():
    samples = pd.concat(correlated(model_table(U, e, delta=0.03), 50, seed=e) for e in range(4))
    y = fymdn.fit_samples(samples, members=1, hidden=20, **FREE).predict(U, 1.5)
    assert miss(y, SMOOTH) < 0.1
    np.testing.assert_allclose(y.mean, fymdn.model_yields(U, y.masses, 1.5), rtol=0.02)


def test_datasets_that_disagree_move_their_masses_together():
    samples = draw_samples(measured_cf252(), 50)
    y = fymdn.fit_samples(samples, members=1, hidden=80, **FREE).predict(CF)
    drawn, given = y.sample(20000), curves(samples)
    assert heavy_mean_error(drawn) == pytest.approx(heavy_mean_error(given), rel=0.1)
    assert miss(y, np.corrcoef(given.T)) < 0.1
    np.testing.assert_allclose(y.std, given.std(0), rtol=0.05)
    np.testing.assert_allclose(y.std, drawn.std(0), rtol=0.03)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.drop(columns="mass"), "no column 'mass'"),
        (lambda s: s.assign(**{"yield": s["yield"].where(s.index != 7)}), "row 7: yield is nan"),
        (lambda s: s.assign(**{"yield": 100 * s["yield"]}), "fractions per fission"),
        (lambda s: s.assign(reaction="Cf"), "unknown reaction 'Cf'"),
        (lambda s: s.assign(reaction=U, energy_mev=np.nan), "energy_mev is missing"),
        (lambda s: s.assign(reaction=U, energy_mev=-2.0), "energy_mev is -2"),
        (lambda s: s.assign(mass=s["mass"] + 100), "mass 252"),
        (lambda s: s[:0], "no rows"),
    ],
)
def test_bad_samples_are_named(cf_samples, change, message):
    with pytest.raises(ValueError, match=message):
        fymdn.fit_samples(change(cf_samples))


def test_bad_requests_are_named(cf_samples, cf_model):
    with pytest.raises(ValueError, match="recipe is 'Paper'"):
        fymdn.fit_samples(cf_samples, recipe="Paper")
    with pytest.raises(ValueError, match="not to U-235"):
        cf_model.predict(U, 1)
    with pytest.raises(ValueError, match="masses holds 60"):
        cf_model.predict(CF, masses=[100, 60])
