from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fymdn
from fymdn import catalogue
from fymdn.cf252 import measured_cf252
from fymdn.metrics import shape_summary
from fymdn.physics.chances import Chances
from fymdn.reactions import Reaction
from notebooks.studies import simulation
from notebooks.studies.simulation import Scenario

CF, U, CM = "Cf-252(sf)", "U-235(n,f)", "Cm-247(n,f)"
WIDE, WINDOW = np.arange(80, 173), np.arange(90, 163)
TRUTH = fymdn.model_yields(CF, WINDOW)


def simulated(seed=0, **scenario):
    truth = fymdn.model_yields(CF, WIDE)
    return simulation.experiments(
        CF, 0, WIDE, truth, Scenario(**scenario), np.random.default_rng(seed)
    )


def alone(table, **options):
    return fymdn.evaluate(table, prior=None, **options).predict(CF, masses=WINDOW).as_measured()


def curium(name, shift):
    """A simulated measurement of a reaction that the catalogue lacks."""
    masses = np.arange(129, 166)
    yields = fymdn.predict(CM, 1).as_measured().mean_at(
        124 + (np.abs(masses - 124) - shift).clip(0)
    ) * np.random.default_rng(list(name.encode())).normal(1, 0.01, 37)
    labels = {"dataset": name, "reaction": CM, "energy_mev": 1.0, "mass": masses}
    return pd.DataFrame(labels | {"yield": yields, "uncertainty": 0.01 * yields})


@given(
    st.sampled_from(["Th-229(n,f)", U, "Pu-239(n,f)", "Am-242m(n,f)", "Cf-251(n,f)"]),
    st.floats(0, 20),
)
def test_every_prediction_keeps_the_constraints(reaction, energy):
    y = fymdn.predict(reaction, energy)
    drawn, chances = y.sample(20), Chances()(Reaction.parse(reaction), energy)
    assert drawn.min() >= 0
    np.testing.assert_allclose(drawn.sum(1), 2, atol=1e-12)
    assert np.allclose(drawn, drawn[:, ::-1], rtol=1e-9, atol=0) == (len(chances) == 1)
    assert np.abs(y.covariance.sum(1)).max() < 1e-16
    assert np.linalg.eigvalsh(y.covariance).min() > -1e-16


def test_the_moments_are_those_of_the_drawn_curves():
    y = fymdn.predict(U, 2, np.arange(85, 105))
    drawn = y.sample(20000, seed=1)
    assert np.abs((drawn.mean(0) - y.mean) / y.std).max() < 0.04
    np.testing.assert_allclose(drawn.std(0), y.std, rtol=0.03)


def test_the_shipped_curve_is_close_to_published_ones():
    hambsch = measured_cf252().query("dataset == 'Hambsch'")["yield"]
    assert np.abs(fymdn.predict(CF, masses=WINDOW).as_measured().mean - hambsch).mean() < 1.5e-3
    y = fymdn.predict(U, 2, np.arange(82, 155)).as_measured()
    assert np.abs(y.mean - fymdn.model_yields(U, y.masses, 2)).mean() < 2.5e-3


def test_the_physics_follows_excitation():
    def valley(reaction, energy=None):
        return (
            1 / shape_summary(fymdn.predict(reaction, energy)).loc["peak-to-valley ratio", "value"]
        )

    assert valley(U, 0) < valley(U, 6) < valley(U, 15)
    assert fymdn.predict("Pu-240(sf)").mean.max() > 1.1 * fymdn.predict("Pu-239(nth,f)").mean.max()
    hot = fymdn.predict(U, 18)
    assert 117 < hot.masses @ hot.mean / 2 < 117.6


def test_far_from_data_the_band_grows_and_the_result_says_so():
    near, hot, far = (
        fymdn.predict("Pu-239(n,f)", 0),
        fymdn.predict("Pu-239(n,f)", 20),
        fymdn.predict(CM, 20),
    )
    bands = [y.as_measured().std.sum() for y in (near, hot, far)]
    assert 2 * bands[0] < bands[1] < bands[2]
    assert "MeV away" in repr(hot)
    assert "Nearest product yields: Pu-239(n,f) at 1" in repr(hot)
    assert "No curve of Cm-247(n,f)" in repr(far)
    assert "true curve" in repr(near)


@pytest.mark.parametrize(
    ("reaction", "energy", "message"),
    [("Fm-256(sf)", None, "Z = 90–98"), ("Th-222(n,f)", 1, "227–236"), (U, 21, "ends at 20 MeV")],
)
def test_outside_its_range_it_refuses(reaction, energy, message):
    with pytest.raises(ValueError, match=message):
        fymdn.predict(reaction, energy)


def test_the_measurement_interval_is_wider_and_follows_the_experiment():
    y = fymdn.predict(U, 0, [118, 140])

    def width(**options):
        return np.diff(y.measurement_interval(**options), axis=0)[0]

    assert (width() > 1.5 * np.diff(y.as_measured().interval(), axis=0)[0]).all()
    np.testing.assert_allclose(width(uncertainty=0.1), 2 * 1.96 * 0.1, rtol=0.04)
    sharp, blurred = (
        np.mean(y.measurement_interval([124.5, 140], 0.1, resolution=r), 0) for r in (2, 9)
    )
    assert blurred[0] > 2 * sharp[0]
    assert blurred[1] < 0.95 * sharp[1]


def test_the_interval_holds_a_known_truth():
    assert (
        simulation.trials(partial(simulation.trial, Scenario()), range(6))["inside_95"].mean()
        > 0.88
    )


def test_more_experiments_narrow_the_band_and_near_the_truth():
    few, many = (alone(simulated(experiments=n)) for n in (2, 16))
    assert many.std.sum() < 0.5 * few.std.sum()
    assert np.abs(many.mean - TRUTH).mean() < 5e-4


def test_an_experiments_terms_are_recovered():
    table = simulated(
        experiments=7, shift_u=0, blur_u2=0, normalisation=0, distortion=0, noise=0.005
    )
    odd = table["dataset"] == "simulated 1"
    table.loc[odd, "yield"] = 1.05 * fymdn.model_yields(CF, 126 + np.abs(WINDOW - 126) - 0.8)
    fine = np.arange(40, 212, 0.25)
    kernel = np.exp(-0.5 * (WINDOW[:, None] - fine) ** 2 / 3)
    table.loc[table["dataset"] == "simulated 2", "yield"] = (
        kernel @ fymdn.model_yields(CF, fine) / kernel.sum(1)
    )
    found = fymdn.evaluate(table, prior=None, ignore="dependent").experiments.set_index(
        "experiment"
    )
    assert found.loc["simulated 1", "normalisation"] == pytest.approx(1.05, abs=0.015)
    assert found.loc["simulated 1", "shift_u"] == pytest.approx(0.8, abs=0.12)
    assert found["probability"].idxmin() == "simulated 1"
    blurred, usual = found.loc[["simulated 2", "simulated 3"], "resolution_fwhm_u"]
    assert blurred == pytest.approx(np.hypot(usual, 2.355 * 3**0.5), abs=0.4)
    assert found.loc["simulated 3", "chi2_per_point"] == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize(
    "wild",
    [
        fymdn.model_yields(CF, 126 + np.abs(WINDOW - 126) - 2.5),
        TRUTH * (1 + 0.3 * np.sin(WINDOW / 3)),
        TRUTH * (1 + 0.3 * np.cos((WINDOW - 126) / 3)),
    ],
)
def test_one_wild_set_does_not_drag_the_mean(wild):
    table = simulated()
    extra = table[:73].assign(dataset="wild", uncertainty=1e-5, **{"yield": wild})
    moved = np.abs(
        alone(pd.concat([table, extra]), ignore=["wild"]).mean - alone(table).mean
    ).mean()
    assert moved < 0.4 * np.abs(wild - TRUTH).mean() / 6


def test_a_duplicate_changes_nothing():
    table = simulated(experiments=3)
    doubled = alone(pd.concat([table, table[:73].assign(dataset="again")]))
    np.testing.assert_allclose(doubled.std, alone(table).std, rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t[t["mass"] <= 126],
        lambda t: t.assign(scale="relative", **{c: 1e5 * t[c] for c in ("yield", "uncertainty")}),
        lambda t: t.drop(columns="uncertainty"),
        lambda t: t.assign(
            **{"yield": t["yield"].where(t["mass"] != 90, 0).where(t["mass"] != 91, -1e-4)}
        ),
    ],
    ids=["half", "relative", "no errors", "zero and negative"],
)
def test_incomplete_data_give_the_same_curve(change):
    table = simulated()
    assert np.abs(alone(change(table)).mean - alone(table).mean).mean() < 2e-4


def test_a_supplied_covariance_counts():
    table = simulated(experiments=1, noise=0.01)
    tilt = TRUTH * 0.2 * (np.abs(WINDOW - 126) - 17) / 10
    white = np.diag(table["uncertainty"] ** 2)
    plain, loose = (
        alone(table, covariance={"simulated 1": white + k * np.outer(tilt, tilt)}) for k in (0, 1)
    )
    assert plain.std.sum() == pytest.approx(alone(table).std.sum(), rel=0.05)
    assert shape_summary(loose)["error"].iloc[0] > 1.3 * shape_summary(plain)["error"].iloc[0]
    with pytest.raises(ValueError, match=r"covariance\['simulated 1'\] has shape"):
        alone(table, covariance={"simulated 1": np.eye(3)})
    for wrong in (1e4 * white, 0 * white):
        with pytest.raises(ValueError, match="square of the yields' unit"):
            alone(table, covariance={"simulated 1": wrong})


def test_new_data_update_the_prior_and_only_once(tmp_path):
    before, table = fymdn.predict(CM, 1), pd.concat([curium("20240115", 0.8), curium("b", 0.7)])
    model = fymdn.evaluate(table)
    after = model.predict(CM, 1)
    old, new = (shape_summary(y).iloc[0, 0] for y in (before, after))
    # The prior and the two experiments, each with a shift of its own, meet part of the way.
    assert 0.25 * 0.75 < new - old < 0.75
    assert after.as_measured().std.sum() < 0.6 * before.as_measured().std.sum()
    far, was = model.predict(CF, masses=WINDOW), fymdn.predict(CF, masses=WINDOW)
    assert (np.abs(far.mean - was.mean) < 0.1 * was.std).all()

    model.save(path := tmp_path / "model.npz")
    again = fymdn.evaluate(table.replace({"dataset": {"20240115": "renamed"}}), prior=path)
    np.testing.assert_array_equal(again.predict(CM, 1).covariance, after.covariance)
    assert len(fymdn.evaluate(curium("20240115", 0.2), prior=path).sets) == len(model.sets) + 1


def test_sets_that_the_prior_holds_are_known_under_any_name():
    model = fymdn.evaluate(measured_cf252())
    assert (model.findings["rule"] == "prior").sum() == 4
    assert set(model.experiments.query("latest")["experiment"]) == {
        "14259",
        "22780",
        "23118",
        "23268",
    }
    np.testing.assert_array_equal(model.predict(CF).std, fymdn.predict(CF).std)


@pytest.mark.full
def test_no_catalogued_entry_counts_twice(entries):
    assert len(fymdn.evaluate(catalogue.as_reported()).sets) == len(fymdn.shipped().sets)


def test_with_no_prior_any_nucleus_works_near_its_data(tmp_path):
    masses = np.arange(100, 160)
    yields = 2 * np.exp(-0.5 * ((masses - 129.5) / 7) ** 2) / (7 * np.sqrt(2 * np.pi))
    table = pd.DataFrame(
        {"reaction": "Fm-258(n,f)", "energy_mev": 1.0, "mass": masses, "yield": yields}
    )
    with pytest.raises(ValueError, match="evaluate it with no prior"):
        fymdn.evaluate(table)
    fymdn.evaluate(table, prior=None).save(tmp_path / "model")
    model = fymdn.load(tmp_path / "model")
    assert np.abs(model.predict("Fm-258(n,f)", 1, masses).mean - yields).mean() < 1e-3
    with pytest.raises(ValueError, match="reaches only 1 MeV beyond"):
        model.predict("Fm-258(n,f)", 5)
