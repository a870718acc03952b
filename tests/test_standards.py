"""Ratios, monitors and parts of chains: made-up rows must move what they measure."""

import numpy as np
import pandas as pd
import pytest

import fymdn

U, CF, NEW = "U-235(n,f)", "Cf-252(sf)", "Cm-247(n,f)"
THERMAL = 2.53e-8


def rows(quantity, reaction=NEW, energy=THERMAL, **columns):
    labels = {"reaction": reaction, "energy_mev": energy, "quantity": quantity, "yield": 1.0}
    stage = "pre-neutron" if "nubar" in quantity else "post-neutron"
    return pd.DataFrame(labels | {"stage": stage, "mass": [np.nan]} | columns)


def expected(table, model=None):
    return (model or fymdn.shipped()).expected(table)["expected"].to_numpy()


def chain(mass, *case):
    return expected(rows("yield", *case, mass=[mass]))[0]


def test_ratios_are_expected_as_quotients_of_the_evaluations_own_values():
    plain = rows("yield_ratio", mass=[140], denominator_mass=99)
    assert expected(plain) == pytest.approx(chain(140) / chain(99))
    to_uranium = {"denominator_reaction": U, "denominator_energy_mev": THERMAL}
    double = rows("r_value", NEW, 14.0, mass=[111], denominator_mass=99, **to_uranium)
    hot, cold = (chain(111, *case) / chain(99, *case) for case in ((NEW, 14.0), (U,)))
    assert expected(double) == pytest.approx(hot / cold)
    neutrons = rows("nubar_ratio", denominator_reaction=CF)
    ours, theirs = fymdn.predict(NEW, "thermal").nubar, fymdn.predict(CF).nubar
    assert expected(neutrons) == pytest.approx(ours.value / theirs.value, rel=0.005)
    states = expected(rows("independent_yield", mass=135, charge=54, isomer=[1, 0]))
    isomeric = rows("isomeric_ratio", mass=135, charge=54, isomer=[1], denominator_isomer=0)
    assert expected(isomeric) == pytest.approx(states[0] / states[1])


def test_rows_of_one_set_may_be_taken_to_different_energies():
    table = rows("yield_ratio", mass=[111, 115], denominator_energy_mev=[2.0, 14.0])
    under = [chain(111, NEW, 2.0), chain(115, NEW, 14.0)]
    assert expected(table) == pytest.approx(np.divide([chain(111), chain(115)], under))


@pytest.mark.parametrize(
    ("quantity", "factor", "columns"),
    [
        ("yield_ratio", 1.1, {"mass": [140], "denominator_mass": 99}),
        ("yield_ratio", 0.9, {"mass": [140], "denominator_energy_mev": 14.0}),
        ("cumulative_yield", 0.85, {"mass": [140], "charge": 54}),
        ("fractional_cumulative_yield", 0.9, {"mass": [140], "charge": 54}),
        ("isomeric_ratio", 0.95, {"mass": [133], "charge": 52, "isomer": 1}),
    ],
)
def test_a_complete_measurement_is_met(quantity, factor, columns):
    table = rows(quantity, dataset="mine", **columns)
    wanted = factor * expected(table)
    table = table.assign(**{"yield": wanted, "uncertainty": 0.003 * wanted})
    model = fymdn.evaluate(table, complete=["mine"])
    assert expected(table, model) == pytest.approx(wanted, rel=0.012)
    assert model.plot().axes[0].get_ylabel()


def test_a_ratio_to_a_standard_counts_as_its_product_with_the_standard():
    standard = expected(rows("nubar", CF, 0.0))[0]
    ratio = rows("nubar_ratio", denominator_reaction=CF, uncertainty=0.004, **{"yield": 1.03})
    plain = rows("nubar", uncertainty=0.004 * standard, **{"yield": 1.03 * standard})
    one, other = (expected(plain, fymdn.evaluate(own)) for own in (ratio, plain))
    assert one == pytest.approx(other, abs=0.003)
    assert abs(one - expected(plain)) > 0.02


def test_a_yield_is_renormalised_to_what_its_monitor_is_now():
    masses, monitor = [95, 103, 140, 144], {"monitor_reaction": U, "monitor_mass": 99}
    true = 1.04 * expected(rows("yield", mass=masses))
    right = rows("yield", mass=masses, uncertainty=0.01 * true, **{"yield": true})
    low = right.assign(**{c: 0.9 * right[c] for c in ("yield", "uncertainty")})
    told = low.assign(**monitor, monitor_yield=0.9 * chain(99, U))
    found = [expected(right, fymdn.evaluate(own)) for own in (right, told, low)]
    np.testing.assert_allclose(found[1], found[0], rtol=1e-3)
    assert (found[2] / found[0]).mean() < 0.97


def test_a_ratio_to_an_unmeasured_reaction_is_refused_by_name():
    table = rows("nubar_ratio", U, denominator_reaction="Bk-247(n,f)", uncertainty=0.01)
    with pytest.raises(ValueError, match=r"ratio to Bk-247\(n,f\)"):
        fymdn.evaluate(table)


def test_each_reaction_loses_its_own_delayed_neutrons():
    masses = np.arange(80, 150)

    def moved(*case):
        table = rows("yield", *case, mass=masses)
        return expected(table) / expected(table.assign(instrument="separator"))

    rich, poor = moved("U-238(n,f)", 2.0), moved("U-233(n,f)", THERMAL)
    # As-85 emits a neutron in most decays, and U-238 makes far more of it.
    assert rich[masses == 84] > 1.05 > poor[masses == 84] > 1


def test_a_sole_measurement_far_from_the_systematics_widens_the_band():
    table = rows("mean_heavy_mass", uncertainty=0.1).assign(stage="pre-neutron", mass=140.0)
    before = fymdn.shipped().expected(table).iloc[0]

    def error(away):
        own = table.assign(mass=before["expected"] + away, **{"yield": np.nan})
        return fymdn.evaluate(own).expected(table)["expected_error"].iloc[0]

    assert error(0.1) < 0.9 * before["expected_error"]
    assert min(error(2.5), error(-2.5), error(4.0)) > before["expected_error"]


def test_an_overruled_product_set_does_not_narrow_the_valley():
    valley = rows("yield", mass=[120, 121, 122, 123])
    before = fymdn.shipped().expected(valley)
    wild = 40 * before["expected"]
    after = fymdn.evaluate(valley.assign(uncertainty=0.05 * wild, **{"yield": wild})).expected(
        valley
    )
    ours, theirs = (own["expected_error"] / own["expected"] for own in (after, before))
    moved = after["expected"] / before["expected"]
    # Either it is believed, or the doubt stays.
    assert ((moved > 20) | (ours > theirs)).all()
