"""Bands that cannot be talked down, and verdicts that name what is wrong."""

import numpy as np
import pandas as pd
import pytest
from test_fit import CM, MASSES, curve, heavy_mass

import fymdn
from fymdn import catalogue
from fymdn.cf252 import measured_cf252
from fymdn.evaluation.inference.gaussian import Gaussian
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


CHAINS = [91, 95, 97, 99, 103, 105, 109, 131, 133, 135, 137, 140, 141, 143, 144, 147]


def chains(name, part=slice(None), seed=0):
    true = fymdn.predict(CM, 1.0, CHAINS, stage="post-neutron").mean
    values = true * np.random.default_rng(seed).normal(1, 0.03, len(true))
    rows = pd.DataFrame({"mass": CHAINS, "yield": values, "uncertainty": 0.03 * true})
    labels = {"stage": "post-neutron", "instrument": "separator", "experiment": "ours"}
    return rows.assign(dataset=name, reaction=CM, energy_mev=1.0, **labels)[part]


def test_a_set_that_has_grown_loses_no_point():
    model = fymdn.evaluate(chains("mine"), prior=fymdn.evaluate(chains("mine", slice(11))))
    assert "longer, by 5" in model.changes.replaced[0].reason
    np.testing.assert_allclose(
        model.predict(CM, 1).mean, fymdn.evaluate(chains("mine")).predict(CM, 1).mean
    )


def test_of_two_sets_that_overlap_each_point_counts_once():
    first = fymdn.evaluate(chains("first", slice(11)))
    model = fymdn.evaluate(chains("second", slice(6, None)), prior=first)
    assert sorted(model.added["mass"]) == CHAINS
    assert "but for 5 of its 10 points" in model.changes.repeated[0].reason
    assert len(fymdn.evaluate(chains("second", slice(6, None)), prior=model).added) == len(CHAINS)
    other = fymdn.evaluate(chains("other", slice(6, None), seed=1), prior=first)
    assert len(other.added) == 21


@pytest.mark.parametrize("factor", [1, 0.93])
def test_the_flanks_of_a_catalogued_set_are_known_again(entries, factor):
    held = catalogue.screened_whole().table.query("dataset == '13469004'").nsmallest(12, "yield")
    rows = held[["reaction", "energy_mev", "stage", "instrument", "mass", "yield"]]
    changes = fymdn.evaluate(rows.assign(dataset="a", **{"yield": factor * rows["yield"]})).changes
    assert not changes.added
    assert changes.repeated[0].earlier == "13469004"


def test_unlearning_some_rows_gives_the_posterior_of_the_rest():
    rng, sizes = np.random.default_rng(0), np.array([1.0, 2.0, 0.5])
    design, target = rng.normal(size=(8, 3)), rng.normal(size=8)

    def fitted(design, target, sizes):
        covariance = np.linalg.inv(np.diag(sizes**-2.0) + design.T @ design)
        return Gaussian(covariance @ design.T @ target, np.linalg.cholesky(covariance))

    whole = fitted(design, target, sizes)
    more, less = (
        fitted(design[:n] @ whole.root, target[:n] - design[:n] @ whole.mean, np.ones(3))
        for n in (6, 2)
    )
    rest = [0, 1, 6, 7]
    found, wanted = whole.without(more, less, sizes), fitted(design[rest], target[rest], sizes)
    np.testing.assert_allclose(np.column_stack(found), np.column_stack(wanted), atol=1e-10)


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
    # What it told of the terms that all nuclei share goes with it.
    was, now = (own.posterior.shared.std for own in (fymdn.shipped(), model))
    assert 1.001 < (now / was).max() < 1.2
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
