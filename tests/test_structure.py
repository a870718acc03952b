"""Single chains and nuclides: structure where it was measured, and none where it was not."""

import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.nature.fission import Fission
from fymdn.reactions import Reaction

U, AFTER = "U-235(n,f)", "post-neutron"


def test_the_best_measured_chain_of_thermal_uranium_holds_its_standard():
    y = fymdn.predict(U, "thermal", [144], stage=AFTER)
    assert abs(y.mean - 0.055) < 2 * np.hypot(y.std, 0.00019) and y.std < 0.01 * y.mean


def test_precise_data_can_put_a_dip_at_one_chain():
    reaction, masses = "Cm-247(nth,f)", [103, 104, 105]
    before = fymdn.predict(reaction, masses=masses, stage=AFTER).mean
    values = before * [1, 0.92, 1]
    rows = {"mass": masses, "yield": values, "uncertainty": 0.002 * values}
    table = pd.DataFrame({"reaction": reaction, "stage": AFTER} | rows)
    after = fymdn.evaluate(table).predict(reaction, masses=masses, stage=AFTER).mean / before
    assert after[1] < after[[0, 2]].mean() - 0.04


def test_even_neutron_numbers_are_favoured_only_after_the_neutrons():
    def excess(stage):
        rows = fymdn.fragments(U, "thermal").nuclides(stage)
        return rows["yield"] @ (1 - 2 * ((rows["mass"] - rows["charge"]) % 2)) / 2

    # ENDF/B-VIII.1 and JEFF-3.3 have 0.065.
    assert excess(AFTER) == pytest.approx(0.065, abs=0.025)
    assert abs(excess("pre-neutron")) < 0.02


@pytest.mark.parametrize("energy", [0.0, 14.0])
def test_the_nuclides_that_users_get_are_those_that_were_fitted(energy):
    model, reaction = fymdn.shipped(), Reaction.parse(U)
    rows = model.fragments(U, energy).draw(0).nuclides(AFTER).query("`yield` > 1e-4")
    x = model.draws(reaction)(1, np.random.default_rng(0))[0]
    fission = Fission.of(model.posterior.model, reaction, energy)
    masses, charges = (rows[name].to_numpy(float) for name in ("mass", "charge"))
    setup = Setup(fission, masses, "independent_yield", AFTER, "radiochemistry", charges=charges)
    np.testing.assert_allclose(rows["yield"], setup.expect(setup.typical(x))[0], rtol=1e-4)


@pytest.mark.parametrize("reaction", ["Th-232(sf)", "Th-233(sf)", "Pa-233(sf)", "U-231(sf)"])
def test_a_few_wild_draws_raise_no_shoulder(reaction):
    y = fymdn.predict(reaction)
    low, high = y.interval(0.8)
    assert ((low < y.mean) & (y.mean < high))[y.mean > 1e-4].all()
