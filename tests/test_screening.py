from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fymdn
from fymdn import catalogue
from fymdn.screening import comparisons
from fymdn.screening.comparisons import is_copy
from fymdn.screening.curve import Curve
from fymdn.training_sets import draw_samples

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
    # They share one exact curve, as only the runs of one experiment could.
    screened = fymdn.screen(table.assign(experiment="ours"))
    assert screened.findings.empty
    np.testing.assert_array_equal(screened.table["yield"], table["yield"])


@given(st.sampled_from([1 / 3, 0.5, 1.5, 2, 3]), st.booleans(), st.sampled_from([76, 118]))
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
    assert actions(fymdn.screen(simulated(modifiers="DEROT"))) == [("a", "unexplained")]


def test_names_are_text_in_the_notebook_view():
    assert "<b>" not in fymdn.screen(simulated("<b>", factor=5))._repr_html_()


def products(name="a", masses=WHOLE, **columns):
    """Each fragment has lost 1.3 neutrons."""
    return simulated(name, masses, shift=-1.3, stage="post-neutron", **columns)


def nuclides(rows, name="a", **columns):
    table = pd.DataFrame(rows, columns=["charge", "mass", "isomer", "yield"], dtype=float)
    labels = {"dataset": name, "reaction": U, "energy_mev": 1.0, "stage": "post-neutron"}
    return table.assign(uncertainty=table["yield"] / 20, **labels | columns)


def neutrons(name="a", quantity="neutrons", factor=1.0):
    values = factor * (0.5 + 0.04 * ((WHOLE - 76) % 50))
    return simulated(name, quantity=quantity, **{"yield": values})


def test_gaps_and_fine_structure_of_products_pass_untouched():
    jagged = products("jagged")
    jagged.loc[58, "yield"] *= 3.2
    sparse = products("sparse", np.array([89.0, 91, 95, 99, 103, 111, 131, 133, 140, 147]))
    low = products("low", factor=0.85)
    table = pd.concat([jagged, sparse, low, products("2E", instrument="detector"), simulated("b")])
    # They share one exact curve, as only the runs of one experiment could.
    screened = fymdn.screen(table.assign(experiment="ours"))
    assert screened.findings.empty
    np.testing.assert_array_equal(screened.table["yield"], table["yield"])


@pytest.mark.parametrize(
    ("charge", "mass", "isomer", "becomes"),
    [
        (56, 140, None, "yield"),
        (55, 140, None, "cumulative_yield"),  # half a charge beyond Zp
        (55, 136, 0, "cumulative_yield"),  # behind stable Xe-136
        (51, 126, 0, "cumulative_yield"),  # behind Sn-126, which lives 200,000 years
        (52, 126, None, "cumulative_yield"),
        (54, 135, 1, "cumulative_yield"),
        (54, 135, 0, "yield"),
        (36, 85, 1, "yield"),
        (36, 85, None, None),  # the ground state has a fifth of what the isomer has
        (50, 125, 0, "cumulative_yield"),
        (56, 140, 1, None),
        (12, 28, None, None),
    ],
)
def test_a_nuclide_stands_for_its_mass_only_if_it_holds_its_chain(charge, mass, isomer, becomes):
    screened = fymdn.screen(nuclides([(charge, mass, isomer, 0.03), (42, 99, None, 0.06)]))
    assert screened.table.set_index("mass")["quantity"].get(mass) == becomes
    assert actions(screened) == [("a", "cumulative")] * (becomes != "yield")


def test_states_in_parallel_stay_apart_and_members_of_a_chain_average():
    rows = [(48, 115, 0, 1e-4), (48, 115, 1, 1e-5), (56, 140, None, 0.06), (57, 140, None, 0.062)]
    table = fymdn.screen(nuclides(rows)).table
    np.testing.assert_allclose(table[["mass", "yield"]], [[140, 0.061], [115, 1e-4], [115, 1e-5]])
    assert table["uncertainty"].iloc[0] == pytest.approx(0.003)


def test_chain_yields_replace_the_cumulative_ones_of_their_own_entry():
    rows = [(42, 99, None, 0.06), (56, 140, None, 0.061)]
    chain = products("99999003", np.array([140.0]), experiment="99999")
    own, other = (nuclides(rows, name, experiment=name[:5]) for name in ("99999002", "99998002"))
    kept = fymdn.screen(pd.concat([own, chain, other])).table.groupby("dataset")["mass"].agg(list)
    assert kept.to_dict() == {"99999002": [99], "99999003": [140], "99998002": [99, 140]}


def test_a_later_report_keeps_its_new_masses_and_joins_the_experiment():
    first = products("first", np.arange(131.0, 151))
    later = pd.concat([first[:12], products("x", np.array([95.0, 99]))]).assign(dataset="later")
    table = fymdn.screen(pd.concat([first, later])).table
    assert list(table.query("dataset == 'later'")["mass"]) == [95, 99]
    assert set(table["experiment"]) == {"first"}


@pytest.mark.parametrize(
    ("columns", "rule", "scale", "factor"),
    [
        ({"factor": 0.01}, "scale", "absolute", 1),
        ({"factor": 100}, "scale", "relative", 1),
        ({"factor": 2}, "scale", "relative", 1),
        ({"factor": 1.1, "monitor_mass": 140}, "monitor", "relative", 1.1),
    ],
)
def test_the_scale_of_products(columns, rule, scale, factor):
    screened = fymdn.screen(products(**columns))
    assert actions(screened) == [("a", rule)]
    assert set(screened.table["scale"]) == {scale}
    assert screened.table["yield"].sum() == pytest.approx(2 * factor, 0.02)


def test_fractions_of_a_chain_go_and_broken_masses_are_a_detectors():
    table = pd.concat([products("a", modifiers="FRC MXW"), products("b", WHOLE + 0.4)])
    screened = fymdn.screen(table)
    assert actions(screened) == [("a", "fractional"), ("b", "blurred")]
    assert set(screened.table["instrument"]) == {"detector"}


@pytest.mark.parametrize("masses", [WHOLE, HEAVY])
def test_products_never_pass_as_fragments(masses):
    screened = fymdn.screen(products(masses=masses).drop(columns="stage"))
    assert actions(screened) == [("a", "stage")]
    assert screened.table.empty


def test_a_symmetric_curve_never_passes_as_products():
    table = simulated(stage="post-neutron", instrument="detector")
    assert actions(fymdn.screen(table)) == [("a", "stage")]


def test_neutrons_lose_their_empty_bins_a_false_unit_and_their_sums():
    filled = neutrons("99999002")
    filled.loc[[0, 1], "yield"] = [0, 40]
    table = [filled, neutrons("99999003", "pair_neutrons", 2), neutrons("b", factor=0.01)[::2]]
    table[2].loc[:, "yield"] += 1e-3
    screened = fymdn.screen(pd.concat(table).assign(experiment=lambda t: t["dataset"].str[:5]))
    assert actions(screened) == [
        ("99999002", "impossible"),
        ("99999003", "duplicate"),
        ("b", "scale"),
    ]
    assert screened.table["yield"].between(0.5, 2.6).all()


def test_a_copy_is_known_in_every_quantity_and_only_at_its_own_stage():
    nubar = simulated(masses=WHOLE[:1]).assign(quantity="nubar", mass=np.nan, **{"yield": 2.5})
    yields = [
        table.assign(quantity="yield") for table in (simulated(), products(), products()[60:62])
    ]
    for table in (*yields, neutrons(), nubar):
        held = Curve(table.assign(screened=True), set())
        changed = table.assign(**{"yield": table["yield"] * np.resize([1.1, 0.9], len(table))})
        assert is_copy(held, Curve(table.assign(dataset="b"), set()))
        assert not is_copy(held, Curve(changed.assign(dataset="b"), set()))
    assert not is_copy(Curve(yields[1], set()), Curve(yields[1].drop(columns="stage"), set()))


def test_two_experiments_may_report_one_equal_number():
    table = pd.concat([nuclides([(56, 140, None, 0.062)], name) for name in "ab"])
    assert fymdn.screen(table).findings.empty


def test_a_table_named_after_an_excluded_subentry_is_excluded():
    names = ["21313008", "21313009 (old.csv)", "run 21313010"]
    screened = fymdn.screen(pd.concat(map(simulated, names)))
    assert set(screened.excluded["dataset"]) == set(names[:2])


def test_a_curve_of_too_many_points_is_refused():
    with pytest.raises(ValueError, match="a has a curve of 30,000 points, and the limit is 1,000"):
        fymdn.screen(simulated(masses=np.linspace(80, 160, 30_000)))


def test_samples_are_drawn_of_one_stage_of_yields():
    with pytest.raises(ValueError, match="mixes pre-neutron and post-neutron"):
        draw_samples(pd.concat([simulated(), products("b")]).assign(uncertainty=1e-3), 2)
    with pytest.raises(ValueError, match="neutron multiplicities"):
        draw_samples(neutrons().assign(uncertainty=0.1), 2)
    with pytest.raises(ValueError, match="needs pre-neutron"):
        draw_samples(products(uncertainty=1e-3), 2, symmetric=True)
    assert len(draw_samples(products(uncertainty=1e-3), 2)) == 2 * len(WHOLE)


def test_the_known_traps_of_the_real_products(entries):
    screened = catalogue.screened()
    assert set(actions(screened)) >= {
        *(("33158002", "duplicate"), ("33158006", "repeated"), ("22161002.2", "cumulative")),
        *(("13345002", "scale"), ("22650004", "scale")),
        *(("22746003", "stage"), ("21543012", "catalogue"), ("22985005", "superseded")),
    }
    first = screened.table.groupby("dataset").first()
    assert first["instrument"][["10964002", "22130003", "22299002", "10723002"]].tolist() == [
        *("detector", "separator", "separator", "radiochemistry")
    ]
    assert "33106002" in set(fymdn.measurements(quantity="fractional_cumulative_yield")["dataset"])
    assert first["reaction"]["33185005"] == "Cm-244(sf)"
    assert first["uncertainty"]["23054004"] < 0.1
    resolved = screened.table.query("instrument != 'detector'")
    assert not resolved.duplicated(["dataset", "energy_mev", "mass"]).any()
    assert fymdn.screen(screened.table).table.shape == screened.table.shape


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


@given(st.integers(0, 2**32))
def test_no_copy_escapes_the_search_for_suspects(seed):
    rng, base = np.random.default_rng(seed), simulated().assign(quantity="yield")
    curves = []
    for _ in range(6):
        rows = base[rng.random(len(base)) < rng.choice([0.1, 0.5, 1])].copy()
        noise = rng.choice([0, 0.002, 0.03]) * rng.normal(size=len(rows))
        rows["yield"] *= rng.choice([1, 3]) * (1 + noise) * (1 + (rng.random(len(rows)) < 0.1))
        rows["mass"] = rng.choice([rows["mass"], 236 - rows["mass"], rows["mass"] + 0.01])
        curves += [Curve(rows.sort_values("mass"), set())] if len(rows) else []
    copies = {pair for pair in combinations(curves, 2) if is_copy(*pair)}
    assert copies <= set(comparisons._suspects(curves))


def test_distinct_experiments_are_not_compared_pair_by_pair(monkeypatch):
    table = pd.concat(products(f"set {i}") for i in range(40))
    compared = []
    monkeypatch.setattr(comparisons, "is_copy", lambda *pair: compared.append(pair))
    assert fymdn.screen(table).table["experiment"].nunique() == 40
    assert len(compared) < 40
