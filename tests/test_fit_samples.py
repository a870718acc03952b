import numpy as np
import pandas as pd
import pytest

import fymdn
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
