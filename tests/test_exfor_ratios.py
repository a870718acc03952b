"""Ratios, states and monitors in EXFOR. The entries are made up, unless a test says otherwise."""

import numpy as np
import pandas as pd
import pytest
from made_up_exfor import entry

import fymdn

U, PU, CF = "92-U-235(N,F)", "94-PU-239(N,F)", "98-CF-252(0,F)"
NAN, THERMAL = np.nan, 2.53e-8
VALUE = {"DATA NO-DIM": ["0.8"]}
XE = {"ELEMENT NO-DIM": ["54."], "MASS NO-DIM": ["135."], "ISOMER NO-DIM": ["1."]} | VALUE
CUMULATIVE, MO = "ELEM/MASS,CUM,FY", "42-MO-99,CUM,FY"


def ratio(*terms):
    if len(terms) == 4:
        return f"({ratio(*terms[:2])})//\n           ({ratio(*terms[2:])})"
    return f"({terms[0]})/\n           ({terms[1]})"


@pytest.fixture
def read(tmp_path):
    def read_entry(*arguments, **options):
        (path := tmp_path / "entry.x4").write_text(entry("99999", *arguments, **options))
        return fymdn.read(path)

    return read_entry


def assert_row(table, **expected):
    found = table.reindex(columns=list(expected)).iloc[0]
    pd.testing.assert_series_equal(
        found.astype(object), pd.Series(expected, dtype=object), check_names=False
    )


def under(**columns):
    return {f"denominator_{name}": value for name, value in columns.items()}


@pytest.mark.parametrize(
    ("code", "data", "quantity", "expected"),
    [
        (
            ratio(U + CUMULATIVE, U + MO),
            XE,
            "yield_ratio",
            {"mass": 135, "isomer": 1} | under(mass=99, charge=42, isomer=NAN, energy_mev=0.5),
        ),
        (
            ratio(U + MO, U + CUMULATIVE),
            XE,
            "yield_ratio",
            {"mass": 99, "isomer": NAN} | under(mass=135, charge=54, isomer=1),
        ),
        (
            ratio(PU + CUMULATIVE, f"{U}{CUMULATIVE},,MXW"),
            XE,
            "yield_ratio",
            {"energy_mev": 0.5} | under(reaction="U-235(n,f)", energy_mev=THERMAL, mass=135),
        ),
        (
            ratio(U + "MASS,CHN,FY", U + "MASS,CHN,FY"),
            {"MASS-NM NO-DIM": ["149."], "MASS-DN NO-DIM": ["147."]} | VALUE,
            "yield_ratio",
            {"mass": 149, "charge": NAN} | under(mass=147),
        ),
        (
            ratio(U + "ELEM/MASS,IND,FY", U + CUMULATIVE),
            XE,
            "yield_ratio",
            {"numerator_quantity": "independent_yield"} | under(quantity="yield"),
        ),
        (
            ratio(PU + CUMULATIVE, PU + MO, U + CUMULATIVE, U + MO),
            XE | {"EN-NM MEV": ["14."], "EN-DUM-DN EV": ["0.0253"]},
            "r_value",
            {"reaction": "Pu-239(n,f)", "energy_mev": 14, "mass": 135}
            | under(reaction="U-235(n,f)", energy_mev=THERMAL, mass=99),
        ),
        (
            U + "53-I-134-M/T,IND,FY/RAT",
            VALUE,
            "isomeric_ratio",
            {"charge": 53, "isomer": 1} | under(isomer=NAN, quantity="independent_yield"),
        ),
        (
            U + "48-CD-115-G/M,CUM,FY/RAT",
            VALUE,
            "isomeric_ratio",
            {"isomer": 0, "numerator_quantity": "yield"} | under(isomer=1),
        ),
        (
            ratio(U + ",PR,NU", CF + ",PR,NU"),
            VALUE,
            "nubar_ratio",
            {"mass": NAN} | under(reaction="Cf-252(sf)", energy_mev=0),
        ),
        (ratio(U + "ELEM/MASS,IND,FY", U + "MASS,CHN,FY"), XE, "fractional_yield", {"isomer": 1}),
        (ratio(U + CUMULATIVE, U + "MASS,CHN,FY"), XE, "fractional_cumulative_yield", {}),
        (f"{U}{CUMULATIVE},,FRC", XE, "fractional_cumulative_yield", {"charge": 54}),
    ],
)
def test_a_ratio_says_what_it_is_of_and_taken_to(read, code, data, quantity, expected):
    assert_row(read(code, data), quantity=quantity, scale="absolute", **{"yield": 0.8}, **expected)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (f"({U}{MO})+\n           ({U}{CUMULATIVE})", "a sum"),
        (ratio(U + CUMULATIVE, U + MO, PU + MO, PU + CUMULATIVE), "no R-value"),
        (U + "52-TE-134-L/G,IND,FY/RAT", "not the yield of a nuclide"),
    ],
)
def test_other_combinations_are_refused(read, code, reason):
    with pytest.raises(ValueError, match=reason):
        read(code, XE)


def test_an_independent_yield_keeps_the_state_in_its_code(read):
    table = read(U + "53-I-134-M,IND,FY", {"DATA PC/FIS": ["0.4"]})
    assert_row(table, quantity="independent_yield", mass=134, isomer=1, **{"yield": 0.004})


@pytest.mark.parametrize(
    ("monitor", "reaction", "energy", "scale"),
    [
        (f"{PU}{MO}", "Pu-239(n,f)", 0.5, "relative"),
        (f"(MONIT){U}{MO},,MXW", "U-235(n,f)", THERMAL, "absolute"),
    ],
)
def test_the_monitor_comes_with_its_assumed_value(read, monitor, reaction, energy, scale):
    data = {"ELEMENT NO-DIM": ["42.", "56."], "MASS NO-DIM": ["99.", "140."]}
    data |= {"DATA PC/FIS": ["6.1", "5.3"], "MONIT PC/FIS": ["6.1", "6.1"]}
    table = read(PU + CUMULATIVE, data, bib=[f"MONITOR    ({monitor})"])
    named = {"reaction": reaction, "energy_mev": energy, "mass": 99, "charge": 42, "yield": 0.061}
    assert_row(table, **{f"monitor_{name}": value for name, value in named.items()})
    # Only its own reaction's Mo-99 takes the set's scale away.
    assert set(fymdn.screen(table).table["scale"]) == {scale}


def test_an_outdated_normalisation_leaves_the_shape(read):
    table = read(U + "MASS,CHN,FY", bib=["STATUS     (OUTDT)", "METHOD     (RCHEM)"])
    screened = fymdn.screen(table)
    assert screened.table[["yield", "scale"]].values.tolist() == [
        [0.065, "relative"],
        [0.0625, "relative"],
    ]
    assert list(screened.findings["rule"]) == ["outdated"]


def test_a_ratio_is_fitted_beside_other_data(read):
    yields = read(U + "MASS,CHN,FY", bib=["METHOD     (RCHEM)"]).assign(dataset="mine")
    model = fymdn.evaluate(pd.concat([yields, read(ratio(U + CUMULATIVE, U + MO), XE)]))
    assert set(model.data["dataset"]) == {"mine", "99999002"}
    assert model.data["pull"].notna().all()


def test_real_isomeric_and_neutron_ratios_match_an_independent_count(exfor_folder, entries):
    kinds = pd.read_csv(exfor_folder / "more" / "kinds.csv", dtype={"entry": str})
    expected = kinds.set_index(["kind", "entry"])["points"]
    for kind, quantity, names in (
        ("isomeric ratio", "isomeric_ratio", ["12895", "33017", "33219"]),
        ("nubar ratio", "nubar_ratio", ["10759", "12833", "13101"]),
        ("R-value", "r_value", ["13059", "13255", "13445"]),
    ):
        for name in names:
            assert (fymdn.read(entries[name])["quantity"] == quantity).sum() == expected[kind, name]


def test_real_ratios_are_the_right_way_up(entries):
    ratios = pd.concat(fymdn.read(entries[name]) for name in ("13091", "13255", "13444"))
    ratios = ratios.query("reaction == 'U-235(n,f)' and quantity == 'r_value'")
    ratios = ratios.query(
        "energy_mev > 13 and denominator_energy_mev < 1e-6 and 109 <= mass <= 125"
    )
    fast, slow = (fymdn.predict("U-235(n,f)", e, stage="post-neutron") for e in (14.5, "thermal"))

    def gain(masses):
        return np.interp(masses, fast.masses, fast.mean) / np.interp(masses, slow.masses, slow.mean)

    expected = gain(ratios["mass"]) / gain(ratios["denominator_mass"])
    assert len(ratios) >= 10 and np.median(expected) > 50
    assert np.median(ratios["yield"] / expected) == pytest.approx(1, abs=0.2)


def test_ratios_are_not_among_the_catalogues_yields(entries):
    assert set(fymdn.measurements(stage="post-neutron")["quantity"]) == {"yield"}
    assert len(fymdn.measurements(quantity="isomeric_ratio")) > 200


def test_one_overrunning_row_costs_only_its_table(entries):
    table = fymdn.read(entries["14621"])
    assert any("14621017" in note and "line 1141" in note for note in fymdn.skipped(table))
    assert "14621016" in set(table["dataset"])
