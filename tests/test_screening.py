from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fymdn
from fymdn import catalogue

U = "U-235(n,f)"
WHOLE, HEAVY = np.arange(76.0, 161), np.arange(118.0, 161)


def simulated(name="a", masses=WHOLE, factor=1.0, shift=0.0, **columns):
    noise = np.random.default_rng(list(name.encode())).normal(1, 0.02, len(masses))
    yields = factor * noise * fymdn.model_yields(U, masses - shift, 1)
    labels = {"dataset": name, "reaction": U, "energy_mev": 1.0}
    return pd.DataFrame(labels | {"mass": masses, "yield": yields} | columns)


def actions(screened):
    acted = screened.findings.query("action != 'none needed'")
    return list(zip(acted["dataset"], acted["rule"], strict=True))


def truth_over(table):
    return np.median(fymdn.model_yields(U, table["mass"], 1) / table["yield"])


def test_sound_data_pass_untouched():
    table = pd.concat([simulated("a"), simulated("b", HEAVY), simulated("tail", HEAVY[-12:])])
    screened = fymdn.screen(table)
    assert screened.findings.empty
    np.testing.assert_array_equal(screened.table["yield"], table["yield"])


@given(st.sampled_from([0.5, 1.5, 2, 3]), st.booleans(), st.sampled_from([76, 118]))
def test_any_grid_ends_up_per_unit_mass(step, per_bin, start):
    table = fymdn.screen(
        simulated(masses=np.arange(start, 161, step), factor=step if per_bin else 1)
    ).table
    assert truth_over(table) == pytest.approx(1, abs=0.02)
    assert set(table["scale"]) == {"absolute"}


def test_counts_in_uneven_bins():
    edges = np.r_[118:130:4, 130:146:2, 146:163:4]
    counts = [1e5 * fymdn.model_yields(U, np.arange(a, b), 1).sum() for a, b in pairwise(edges)]
    bins = {"mass_min": edges[:-1], "mass_max": edges[1:] - 1, "scale": "relative", "yield": counts}
    table = fymdn.screen(simulated(masses=(edges[:-1] + edges[1:] - 1) / 2, **bins)).table
    assert truth_over(table[table["yield"] > 0.02]) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("factor", [0.01, 0.5, 1.2, 100])
def test_a_wrong_scale_is_mended(factor):
    screened = fymdn.screen(simulated(factor=factor))
    assert actions(screened) == [("a", "scale")]
    assert truth_over(screened.table) == pytest.approx(1, abs=0.02)


@given(st.integers(0, len(HEAVY) - 6), st.sampled_from([0.1, 10]))
def test_a_slipped_decimal_point_costs_one_row(row, factor):
    table = simulated(masses=HEAVY)
    table.loc[row, "yield"] *= factor
    assert list(fymdn.screen(table).table["mass"]) == list(np.delete(HEAVY, row))


def test_a_mirrored_half_counts_once():
    heavy = simulated(masses=HEAVY)
    screened = fymdn.screen(pd.concat([heavy, heavy[1:].assign(mass=236 - HEAVY[1:])]))
    assert list(screened.table["mass"]) == list(HEAVY)


def test_a_retyped_mirrored_copy_is_found_and_joins_the_experiment():
    original = simulated("a")
    copy = original[WHOLE >= 118].assign(dataset="b", mass=236 - HEAVY, experiment="other")
    copy["yield"] = [float(f"{value:.3g}") for value in copy["yield"]]
    copy.loc[60, "yield"] *= 1.1
    screened = fymdn.screen(pd.concat([copy, original, simulated("c", experiment="other")]))
    assert actions(screened) == [("b", "duplicate")]
    assert set(screened.table["experiment"]) == {"a"}


def test_of_two_sets_the_shifted_one_goes_unless_the_user_says_otherwise():
    table = pd.concat([simulated("bad", HEAVY - 6, shift=-6), simulated("good", HEAVY)])
    assert actions(fymdn.screen(table)) == [("bad", "shift")]
    assert set(fymdn.screen(table).excluded["dataset"]) == {"bad"}
    overridden = fymdn.screen(table, ignore=["bad:shift"], exclude=["good"])
    assert set(overridden.table["dataset"]) == {"bad"}
    assert "none: overridden" in set(overridden.findings["action"])
    assert fymdn.screen(overridden.table).excluded.empty
    with pytest.raises(ValueError, match="'bda' names no dataset"):
        fymdn.screen(table, ignore=["bda"])


def test_an_offset_of_the_whole_mass_scale_is_found():
    assert actions(fymdn.screen(simulated(masses=WHOLE + 5, shift=5))) == [("a", "shift")]


def test_datasets_may_be_numbers():
    table = pd.concat([simulated("a").assign(dataset=1), simulated("b").assign(dataset=2)])
    assert set(fymdn.screen(table, exclude=[2]).table["dataset"]) == {"1"}


def test_superseded_and_unexplained_sets_go():
    table = pd.concat([simulated("a", status="TABLE SPSDD"), simulated("b", modifiers="MSC")])
    assert actions(fymdn.screen(table)) == [("a", "superseded"), ("b", "unexplained")]


def test_names_are_text_in_the_notebook_view():
    assert "<b>" not in fymdn.screen(simulated("<b>", factor=5))._repr_html_()


def test_the_known_traps_of_the_real_entries(entries):
    screened = catalogue.screened()
    assert set(actions(screened)) >= {
        *(("30719005", "scale"), ("14612002", "scale"), ("23716009", "scale")),
        *(("21661004", "shift"), ("21661005", "shift")),
        *(("40112010", "spike"), ("40282005.1", "spike")),
        *(("23118002", "mirror"), ("14259008", "mirror")),
        *(("40284007", "duplicate"), ("40284008", "duplicate"), ("40282002.1", "duplicate")),
    }
    kept = screened.table.groupby("dataset")
    assert not set(kept.groups) & {"41425015", "41425016", "33082002", "22413030", "23213017"}
    assert set(kept.groups) >= {"21834012", "21981005", "23717005", "40235016"}
    assert kept["energy_mev"].max()["23164006"] == 5
    assert kept["experiment"].first()["40284013"] == kept["experiment"].first()["40194008"]
    assert not [pair for pair in actions(screened) if pair[0] == "22799003"]
