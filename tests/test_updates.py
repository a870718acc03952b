"""Bands that cannot be talked down, and verdicts that name what is wrong."""

import numpy as np
import pandas as pd
import pytest
from test_fit import CM, MASSES, curve, heavy_mass

import fymdn
from fymdn import catalogue
from fymdn.cf252 import measured_cf252
from fymdn.metrics import shape_summary

CF, PU = "Cf-252(sf)", "Pu-239(n,f)"


def error_alone(table):
    model = fymdn.evaluate(table, prior=None)
    return shape_summary(model.predict(*table[["reaction", "energy_mev"]].iloc[0]))["error"].iloc[
        0
    ], model


@pytest.mark.parametrize("kind", ["rounded copy", "halves", "six runs"])
def test_one_measurement_under_several_names_counts_once(kind):
    one = (
        curve("run 0", noise=0.02)
        if kind == "six runs"
        else measured_cf252().query("dataset == 'Hambsch'")
    )
    several = {
        "rounded copy": lambda: pd.concat([one, one.assign(dataset="copy").round({"yield": 4})]),
        "halves": lambda: one.assign(dataset=np.where(one["mass"] < 126, "light", "heavy")),
        "six runs": lambda: pd.concat([curve(f"run {i}", noise=0.02) for i in range(6)]),
    }[kind]()
    error, model = error_alone(several)
    assert error == pytest.approx(error_alone(one)[0], rel=0.25)
    assert set(model.findings["rule"]) & {"dependent", "duplicate"}
    assert model.sets["experiment"].nunique() == 1


def test_independent_experiments_stay_apart():
    assert "dependent" not in set(fymdn.screen(measured_cf252()).findings["rule"])


def test_the_order_in_which_data_arrive_does_not_matter(tmp_path):
    runs = [
        curve(f"at {e}", shift=0.4, energy=e).assign(experiment="ours")
        for e in (1.0, 2.0, 3.0, 4.0)
    ]
    prior = "shipped"
    for rows in runs:
        fymdn.evaluate(rows, prior=prior).save(prior := tmp_path / "model.npz")
    pd.testing.assert_series_equal(
        heavy_mass(fymdn.load(prior)),
        heavy_mass(fymdn.evaluate(pd.concat(runs))),
        atol=1e-3,
        rtol=0,
    )


def test_a_revised_set_replaces_the_earlier_one():
    first = curve("first")
    second = first.assign(
        dataset="second", **{"yield": first["yield"] * np.where(abs(MASSES - 124) < 3, 2, 1)}
    )
    model = fymdn.evaluate(second, prior=fymdn.evaluate(first))
    (finding,) = model.findings.query("rule == 'prior'").itertuples()
    assert "its yields in the valley are 1.4 times" in finding.reason
    assert "first" not in set(model.sets["dataset"])
    np.testing.assert_allclose(
        model.predict(CM, 1).mean, fymdn.evaluate(second).predict(CM, 1).mean
    )


def test_a_users_set_can_be_taken_out_again():
    first, second = curve("first", shift=0.5), curve("second", shift=-0.3)
    model = fymdn.evaluate(second, prior=fymdn.evaluate(first), exclude="first")
    np.testing.assert_allclose(
        model.predict(CM, 1).mean, fymdn.evaluate(second).predict(CM, 1).mean
    )
    empty = fymdn.evaluate(None, prior=model, exclude="second")
    np.testing.assert_allclose(empty.predict(CM, 1).std, fymdn.predict(CM, 1).std)


def test_a_catalogued_set_can_be_taken_out(entries, monkeypatch, tmp_path):
    reaction = "Pu-244(sf)"
    table = fymdn.measurements(reaction).query("quantity == 'yield'")
    model = fymdn.evaluate(table, exclude=table["dataset"].unique())
    before, after = (m.predict(reaction).as_measured() for m in (fymdn, model))
    assert after.std.sum() > 1.3 * before.std.sum()
    assert "No curve of" in repr(after)
    monkeypatch.setenv("FYMDN_EXFOR_DIR", str(tmp_path))
    with pytest.raises(
        catalogue.EntriesUnavailable, match="must be fitted again from the catalogue"
    ):
        fymdn.evaluate(table, exclude=table["dataset"].unique())


@pytest.mark.parametrize(
    ("fault", "words"),
    [("valley", "in the valley are"), ("energy", "in the valley are"), ("", "Agrees")],
)
def test_a_verdict_names_where_a_set_departs(fault, words):
    table = curve("mine", PU, energy=14.0 if fault == "energy" else 1.0).assign(energy_mev=1.0)
    if fault == "valley":
        table["yield"] *= 1 + 6 * np.exp(-0.5 * ((MASSES - 120) / 3.5) ** 2)
    model = fymdn.evaluate(table)
    verdict = model.experiments["verdict"].iloc[0]
    assert words in verdict
    assert (
        verdict.startswith("Discrepant")
        == bool(fault)
        == ("overruled mine" in repr(model.predict(PU, 1)))
    )


def test_a_skewed_ratio_is_given_by_its_median():
    y = fymdn.predict("Bk-249(sf)")
    ratio, drawn = shape_summary(y).loc["peak-to-valley ratio"], y.sample(4000, seed=9)
    ratios = drawn.max(1) / drawn[:, y.masses == 124][:, 0]
    assert ratio["value"] == pytest.approx(np.median(ratios), rel=0.1)
    assert 0 < ratio["value"] - ratio["low"] < ratio["high"] - ratio["value"]


def test_two_tables_of_one_name_stay_two_sets():
    first, second = curve("a").assign(dataset="data"), curve("b", shift=0.6).assign(dataset="data")
    model = fymdn.evaluate(second, prior=fymdn.evaluate(first))
    assert model.added.groupby("dataset").size().to_dict() == {"data": 74, "data (2)": 74}
    assert model.findings["action"].tolist() == ["added as data (2)"]


def test_halves_are_one_experiment_in_two_steps_too():
    whole = curve("a")
    light, heavy = (rows.assign(dataset=f"half {i}") for i, rows in whole.groupby(MASSES > 124))
    steps, once = (
        fymdn.evaluate(heavy, prior=fymdn.evaluate(light)),
        fymdn.evaluate(pd.concat([light, heavy])),
    )
    assert steps.added["experiment"].nunique() == 1
    pd.testing.assert_series_equal(heavy_mass(steps), heavy_mass(once), atol=1e-3, rtol=0)


def test_an_evaluation_without_a_prior_takes_a_further_reaction():
    parts = curve("a"), curve("b", PU)
    steps = fymdn.evaluate(parts[1], prior=fymdn.evaluate(parts[0], prior=None))
    once = fymdn.evaluate(pd.concat(parts), prior=None)
    pd.testing.assert_series_equal(heavy_mass(steps), heavy_mass(once), atol=1e-3, rtol=0)


def test_a_new_covariance_replaces_a_set_that_names_its_reference():
    rows = curve("a").assign(reference="my logbook")
    matrix = np.diag(rows["uncertainty"] ** 2) + 1e-3 * np.outer(rows["yield"], rows["yield"])
    model = fymdn.evaluate(rows, prior=fymdn.evaluate(rows), covariance={"a": matrix})
    (finding,) = model.changes.replaced
    assert finding.reason.endswith("its covariance is new")
    assert len(model.added) == len(rows)


def test_a_rough_value_does_not_spoil_a_precise_one_beside_it():
    labels = {"reaction": CM, "quantity": "nubar", "energy_mev": [1.0, 1.1]}
    rows = pd.DataFrame(labels | {"yield": [3.8, 4.4], "uncertainty": [0.01, 0.6]})
    alone, both = (fymdn.evaluate(own).predict(CM, 1).nubar for own in (rows[:1], rows))
    assert both == pytest.approx(alone, abs=0.02)
