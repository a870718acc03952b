"""The smallest yields on the neutron-poor side of an isobar."""

import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn import catalogue, decay
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.nature.fission import Fission
from fymdn.reactions import Reaction

U = "U-235(n,f)"


def fission(name, energy):
    return Fission.of(fymdn.shipped().posterior.model, Reaction.parse(name), energy)


@pytest.mark.parametrize("case", [(U, 14.0), ("Th-232(sf)", 0.0)])
def test_wild_factors_leave_every_isobar_and_element_as_it_was(case):
    own = fission(*case)
    x = np.random.default_rng(0).normal(0, 2, (20, own.model.evaluated.size))
    before = np.tile(own.products.nuclides(0 * x[0])[0], (len(x), 1))
    after = own.products.shielded(x, before.copy())[0]
    for labels in decay.chart():
        sums = labels[:, None] == np.unique(labels)
        np.testing.assert_allclose(after @ sums, before @ sums, atol=1e-14)
    assert (after[before > 1e-9] > 0).all()
    assert np.abs(after - before).max() > 1e-3


def test_the_derivatives_are_those_of_finite_differences():
    masses, charges = np.array([[86.0, 37], [134, 55], [136, 55], [136, 54], [138, 55]]).T
    setup = Setup(fission(U, 0.0), masses, "independent_yield", "post-neutron", charges=charges)
    x = setup.typical(fymdn.shipped().draws(Reaction.parse(U)).mean)
    steps = np.random.default_rng(0).normal(0, 1e-6, (4, len(x)))
    differences = (setup.expect(x + steps)[0] - setup.expect(x - steps)[0]) / 2
    np.testing.assert_allclose(steps @ setup.linearise(x)[1].T, differences, rtol=1e-5)


@pytest.mark.parametrize(
    ("dataset", "charge", "mass"),
    [("10517003", 37, 86), ("21218004", 41, 96), ("10517003", 55, 136), ("13209004", 55, 136)],
)
def test_thermal_uranium_agrees_with_its_radiochemistry(entries, dataset, charge, mass):
    table = catalogue.screened_whole().table
    rows = table.query("dataset == @dataset and charge == @charge and mass == @mass")
    row = fymdn.shipped().expected(rows).iloc[0]
    error = np.hypot(row["uncertainty"], row["expected_error"])
    assert row["expected"] == pytest.approx(row["yield"], abs=2 * error)


@pytest.mark.parametrize("factor", [0.3, 3])
def test_one_measured_nuclide_counts_though_it_is_a_thousandth_of_its_chain(factor):
    labels = {"dataset": "mine", "reaction": "Cm-247(n,f)", "energy_mev": 1.0, "mass": 136}
    labels |= {"charge": 55, "quantity": "independent_yield", "stage": "post-neutron"}
    before = fymdn.shipped().expected(pd.DataFrame([labels | {"yield": 1e-4}])).iloc[0]
    value = factor * before["expected"]
    table = pd.DataFrame([labels | {"yield": value, "uncertainty": 0.05 * value}])
    usual, complete = (
        fymdn.evaluate(table, complete=names).expected(table).iloc[0] for names in ([], ["mine"])
    )
    assert np.log(usual["expected"] / before["expected"]) / np.log(factor) > 0.5
    assert complete["expected"] == pytest.approx(value, rel=0.03)
    assert complete["expected_error"] == pytest.approx(0.05 * value, rel=0.1)
