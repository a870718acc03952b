"""Errors that a user declares complete, and the χ² that judges any stated errors."""

import numpy as np
import pandas as pd
import pytest
from test_fit import CM, curve

import fymdn
from fymdn.cli import main
from fymdn.evaluation import sources
from fymdn.table import measurement_table

U = "U-235(nth,f)"
CHAINS = np.array([97, 103, 132, 140, 144, 147])


def chains(reaction=CM, factors=(1.05, 0.96, 1.03, 0.95, 1.04, 1), error=0.004, energy=1.0):
    labels = {"dataset": "mine", "reaction": reaction, "energy_mev": energy}
    rows = pd.DataFrame(labels | {"mass": CHAINS, "yield": 0.05, "stage": "post-neutron"})
    values = fymdn.shipped().expected(rows)["expected"] * np.array(factors)
    return rows.assign(**{"yield": values, "uncertainty": error * values})


def mine(model):
    return model.experiments.query("experiment == 'mine'").iloc[0]


def products(model):
    return model.predict(CM, 1.0, CHAINS, stage="post-neutron").as_measured()


def true(model, table):
    """One row's value and error, without the bias that all experiments of its kind share."""
    setup, draws = model.setup(measurement_table(table))
    x = setup.typical(draws.mean)
    x[setup.error_places] = 0
    values, slopes = setup.linearise(x)
    slopes[:, setup.error_places] = 0
    return values[0], np.linalg.norm(slopes[0, : len(draws.mean)] @ draws.root)


def test_six_precise_chains_come_back_with_their_errors(tmp_path):
    table = chains()
    fymdn.evaluate(table, complete=["mine"]).save(tmp_path / "model.npz")
    model = fymdn.load(tmp_path / "model.npz")
    y = products(model)
    np.testing.assert_allclose(y.mean, table["yield"], rtol=0.001)
    np.testing.assert_allclose(y.std / y.mean, 0.004, rtol=0.05)
    np.testing.assert_allclose(y.sample(400).std(0) / y.mean, 0.004, rtol=0.2)
    np.testing.assert_allclose(model.predict(CM, 1.0, stage="post-neutron").sample(5).sum(1), 2)
    assert mine(model)["standing"] == "agrees" and np.isnan(mine(model)["normalisation"])


def test_by_default_a_set_counts_for_more_the_more_precise_it_says_it_is():
    precise, rough = (products(fymdn.evaluate(chains(error=e))) for e in (0.004, 0.05))
    np.testing.assert_allclose(precise.mean, chains()["yield"], rtol=0.025)
    assert (precise.std / precise.mean < 0.035).all() and (rough.std > 1.5 * precise.std).all()


def test_a_precise_experiment_is_expected_to_scatter_less():
    y = fymdn.predict(U, masses=[140], stage="post-neutron")
    low, high = y.measurement_interval([140], 0.683, uncertainty=0.005 * y.mean)
    assert 0.01 < (high - low) / 2 / y.mean < 0.025


def test_a_complete_covariance_comes_back():
    table = chains()
    relative = 0.003**2 * np.eye(6) + 0.004**2
    matrix = relative * np.outer(table["yield"], table["yield"])
    y = products(fymdn.evaluate(table, covariance={"mine": matrix}, complete="mine"))
    np.testing.assert_allclose(y.covariance, matrix, rtol=0.05)


@pytest.mark.parametrize(
    ("row", "error", "standing"),
    [
        ({"mass": 144, "yield": 0.055, "stage": "post-neutron"}, 0.00019, "agrees"),
        ({"mass": 144, "yield": 0.0565, "stage": "post-neutron"}, 0.00019, "conflicting"),
        ({"quantity": "nubar", "yield": 2.4253}, 0.002, "agrees"),
        ({"quantity": "mean_tke", "yield": 171.07}, 0.1, "agrees"),
    ],
)
def test_one_complete_value_gives_the_weighted_mean(row, error, standing):
    table = pd.DataFrame([{"dataset": "mine", "reaction": U, "uncertainty": error, **row}])
    model = fymdn.evaluate(table, complete="mine")
    before, after = (true(own, table) for own in (fymdn.shipped(), model))
    weights = np.array([before[1], error]) ** -2.0
    mean = np.average([before[0], row["yield"]], weights=weights)
    # The model is no longer linear over the 6σ of the conflict.
    off, wider = (1, 0.15) if standing == "conflicting" else (0.1, 0.03)
    assert after[0] == pytest.approx(mean, abs=off * error)
    assert after[1] == pytest.approx(weights.sum() ** -0.5, rel=wider)
    assert mine(model)["standing"] == standing
    notes = " ".join(model.predict(U).notes)
    assert ("conflict with mine" in notes) == (standing == "conflicting")


def test_a_value_with_an_error_is_no_copy_of_an_old_one_without():
    old = sources.sketched(fymdn.shipped().sets.query("dataset == '13362002'")).iloc[0]
    assert np.isnan(old["uncertainty"])
    row = {"reaction": U, "mass": old["mass"], "yield": old["yield"], "stage": "post-neutron"}
    assert fymdn.evaluate(pd.DataFrame([row])).changes.repeated
    assert fymdn.evaluate(pd.DataFrame([row | {"uncertainty": 0.00019}])).changes.added


def test_a_complete_detector_keeps_only_its_response():
    table = curve("mine", shift=0.3)
    usual, whole = (fymdn.evaluate(table, complete=names) for names in ([], ["mine"]))
    usual_error, error = (
        fymdn.metrics.shape_summary(model.predict(CM, 1.0))["error"].iloc[0]
        for model in (usual, whole)
    )
    assert error < 0.05 < 0.15 < usual_error
    assert mine(whole)["resolution_error_u"] > 0 and np.isnan(mine(whole)["shift_u"])


def test_complete_relative_data_fix_only_the_ratios():
    table = chains().assign(scale="relative")
    draws = products(fymdn.evaluate(table, complete="mine")).sample(400)
    ratios = draws[:, 0] / draws[:, 3]
    assert ratios.mean() == pytest.approx(table["yield"][0] / table["yield"][3], rel=0.002)
    assert ratios.std() / ratios.mean() == pytest.approx(0.004 * 2**0.5, rel=0.2)
    assert draws[:, 3].std() / draws[:, 3].mean() > 0.015


def test_declaring_a_set_later_or_mending_its_errors_replaces_it():
    model = fymdn.evaluate(chains())
    for error, reason in ((0.004, "now declared complete"), (0.008, "its errors are new")):
        model = fymdn.evaluate(chains(error=error), prior=model, complete="mine")
        assert reason in model.changes.replaced[0].reason
        np.testing.assert_allclose(products(model).std / products(model).mean, error, rtol=0.05)
    assert fymdn.evaluate(chains(error=0.008), prior=model, complete="mine").changes.repeated
    later = fymdn.evaluate(curve("other"), prior=model)
    np.testing.assert_allclose(products(later).std / products(later).mean, 0.008, rtol=0.05)


def test_a_budget_must_be_given_and_name_the_data():
    with pytest.raises(ValueError, match="mine is declared complete, so each"):
        fymdn.evaluate(chains().assign(uncertainty=np.nan), complete="mine")
    with pytest.raises(ValueError, match="complete names 'mien'"):
        fymdn.evaluate(chains(), complete="mien")


@pytest.mark.parametrize("case", [(U, None), ("Cf-252(sf)", None), (CM, 1.0)])
def test_chi2_is_the_square_of_the_scatter_over_the_stated_error(case):
    y = fymdn.predict(*case).as_measured()
    masses, values = y.masses[y.mean > 1e-4], y.mean[y.mean > 1e-4]
    normal = np.random.default_rng(0).standard_normal(len(masses))
    normal /= normal.std()
    found = []
    for scatter in (0, 0.02, 0.06):
        labels = {"dataset": "mine", "reaction": y.reaction, "energy_mev": y.energy_mev}
        rows = {"mass": masses, "yield": values * (1 + scatter * normal)}
        table = pd.DataFrame(labels | rows | {"uncertainty": 0.02 * values})
        found.append(mine(fymdn.evaluate(table)))
    none, honest, thrice = (row["chi2_per_point"] for row in found)
    assert none < 0.05 and 0.7 < honest < 1.1 and 6 < thrice < 10
    assert ["do not cover" in row["verdict"] for row in found] == [False, False, True]


def test_chi2_of_precise_chains_is_1_over_the_nuclei_that_the_prior_allows():
    table, found = chains(), []
    for truth in products(fymdn.shipped()).sample(12):
        rows = table.assign(**{"yield": truth, "uncertainty": 0.004 * truth})
        found.append(mine(fymdn.evaluate(rows))["chi2_per_point"])
    assert np.mean(found) == pytest.approx(1, abs=0.4)


def test_the_command_takes_complete(tmp_path):
    chains("U-235(n,f)", (1, 1, 1, 1.08, 1, 1)).to_csv(tmp_path / "chains.csv", index=False)
    command = ["evaluate", str(tmp_path / "chains.csv"), "--out", str(tmp_path / "out")]
    assert main([*command, "--complete", "mine"]) == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "conflicts with the rest, at full weight" in page and "little weight" not in page
    assert fymdn.load(tmp_path / "out" / "model.npz").added["complete"].all()


@pytest.mark.parametrize("error", [0.004, 0.1])
def test_relative_chains_are_shown_on_the_evaluations_scale(error):
    table = chains("U-235(n,f)", factors=1, error=error)
    model = fymdn.evaluate(table.assign(scale="relative", **(40 * table[["yield", "uncertainty"]])))
    np.testing.assert_allclose(model.data["yield"], table["yield"], rtol=0.003)


def test_the_normalisation_is_what_the_fit_took_out():
    table = chains("U-235(n,f)", factors=1.03, error=0.004)
    model = fymdn.evaluate(table)
    left = (table["yield"] / model.expected(table)["expected"]).mean()
    assert 1 < mine(model)["normalisation"] < left and mine(model)["normalisation_error"] < 0.005
