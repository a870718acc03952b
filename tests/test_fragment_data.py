"""Reading and screening kinetic energies and charges."""

import numpy as np
import pandas as pd
import pytest
from made_up_exfor import entry

import fymdn
from fymdn import catalogue
from fymdn.quantities import ENERGIES_AND_CHARGES

U = "U-235(n,f)"
A = np.arange(120, 156)
TKE = (180 - 0.05 * (A - 131) ** 2).round(2)
CURVE = {"MASS NO-DIM": ["132.", "140."], "DATA MEV": ["180.", "170."]}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (path := tmp_path / "mine.txt").write_text(text, encoding="utf-8")
        return fymdn.read(path, **options)

    return read_text


def rows(form):
    return "".join(form.format(a=a, tke=tke) + "\n" for a, tke in zip(A, TKE, strict=True))


def table(quantity, values, **columns):
    given = {"reaction": U, "energy_mev": 1.0, "quantity": quantity, "yield": values}
    return pd.DataFrame(given | columns)


def test_the_entries_match_an_independent_parser(exfor_folder):
    index = pd.read_csv(exfor_folder / "index.csv", dtype={"subentry": str, "pointer": str})
    kinds = {
        "tke": r"MASS,PRE,KE,LF\+HF(,MXW)?$",
        "mean_tke": r",PRE,AKE,LF\+HF(,MXW)?$",
        "element_yield": r"ELEM,CHG,FY(,,MXW)?$",
        "mean_charge": r"MASS,SEC,ZP(,,MXW)?$",
    }
    paths = {path.stem: path for path in exfor_folder.glob("*/*.x4")}
    for quantity, code in kinds.items():
        expected = index[index["code"].str.match(code)].fillna({"pointer": ""})
        assert len(expected) > 10
        for row in expected.drop_duplicates("reaction").head(5).itertuples():
            found = fymdn.read(paths[row.subentry[:5]], quantity=quantity).query("energy_mev <= 20")
            found = found[found["dataset"] == f"{row.subentry}.{row.pointer}".rstrip(".")]
            assert (len(found), *set(found["reaction"])) == (row.points, row.reaction), row
            assert found["yield"].sum() == pytest.approx(row.sum, rel=1e-5), row


@pytest.mark.parametrize(
    ("words", "cells", "width"),
    [
        ("Standard deviation of TKE", ["9.", "8."], [9, 8]),
        ("Dispersion, MeV**2", ["81.", "64."], [9, 8]),
        ("Variance of the TKE", ["9.", "8."], [9, 8]),
        ("Skewness", ["9.", "8."], []),
        ("Dispersion of the excitation energy", ["81.", "64."], []),
    ],
)
def test_the_text_and_the_size_tell_a_width(read, words, cells, width):
    data, bib = CURVE | {"MISC MEV": cells}, [f"MISC-COL   (MISC) {words}"]
    found = read(entry(reaction="92-U-235(N,F)MASS,PRE,KE,LF+HF", data=data, bib=bib))
    assert found.query("quantity == 'tke'")["yield"].tolist() == [180, 170]
    assert found.query("quantity == 'tke_width'")["yield"].tolist() == width


@pytest.mark.parametrize(
    ("code", "data", "reason"),
    [
        ("MASS,PRE,KE,FF", CURVE | {"DATA MEV": ["79.", "69."]}, "one fragment"),
        ("MASS,SEC,KE,LF+HF", CURVE, "not the pre-neutron TKE"),
        ("MASS,PRE,KE,G", CURVE, "particle G"),
        ("MASS,,ZP", {"MASS NO-DIM": ["95."], "DATA NO-DIM": ["38."], "E MEV": ["99."]}, "gated"),
    ],
)
def test_other_energies_and_gated_charges_are_refused(read, code, data, reason):
    with pytest.raises(ValueError, match=reason):
        read(entry(reaction=f"92-U-235(N,F){code}", data=data))


def test_a_nuclides_states_are_added_and_one_alone_is_left_out(read):
    data = {
        "ELEMENT NO-DIM": ["53.", "53.", "52.", "54."],
        "MASS NO-DIM": ["134.", "134.", "133.", "138."],
        "ISOMER NO-DIM": ["0.", "1.", "1.", ""],
        "DATA PC/FIS": ["0.5", "0.25", "3.", "4.75"],
    }
    reported = read(entry(reaction="92-U-235(N,F)ELEM/MASS,IND,FY", data=data))
    np.testing.assert_array_equal(reported["isomer"], [0, 1, 1, np.nan])
    found = fymdn.screen(reported).table
    np.testing.assert_allclose(
        found[["charge", "mass", "yield"]], [[53, 134, 0.0075], [54, 138, 0.0475]]
    )
    assert set(found["stage"]) == {"post-neutron"}


@pytest.mark.parametrize(
    ("text", "options", "errors", "width"),
    [
        ("A,TKE\n" + rows("{a},{tke}"), {}, np.nan, None),
        ("A,Mean TKE (MeV),err\n" + rows("{a},{tke},0.2"), {}, 0.2, None),
        ("A,TKE,dTKE,TKE width,err\n" + rows("{a},{tke},0.2,8,0.5"), {}, 0.2, 8),
        ("A TKE sigma\n" + rows("{a} {tke} 8"), {}, np.nan, 8),
        ("A TKE sigma\n" + rows("{a} {tke} 0.2"), {}, 0.2, None),
        ("A,TKE,σ_TKE\n" + rows("{a},{tke}(20),8"), {}, None, 8),
        ("A,TKE (keV),err (keV)\n" + rows("{a},{tke}e3,200"), {}, 0.2, None),
        ("A,Y (%),TKE,dY\n" + rows("{a},3,{tke},0.2"), {"quantity": "tke"}, np.nan, None),
    ],
)
def test_a_table_of_tke(read, text, options, errors, width):
    found = read(text, reaction=U, energy_mev=1, **options)
    means, widths = (found[found["quantity"] == own] for own in ("tke", "tke_width"))
    np.testing.assert_allclose(means[["mass", "yield"]], np.column_stack([A, TKE]))
    if errors is not None:
        np.testing.assert_allclose(means["uncertainty"], errors)
    assert widths["yield"].tolist() == [width] * len(A) * bool(width)


@pytest.mark.parametrize(
    ("text", "options", "quantity", "expected"),
    [
        ("En (MeV),TKE,err\n1,171,0.1\n", {}, "mean_tke", [np.nan, np.nan, 171, 0.1]),
        ("Z,Y (%),dY\n54,20,1\n", {}, "element_yield", [np.nan, 54, 0.2, 0.01]),
        ("A,Zp,dZp\n140,54.5,0.1\n", {}, "mean_charge", [140, np.nan, 54.5, 0.1]),
        (
            "Z,A,Y (%),dY/Y\n54,140,4,0.1\n",
            {"quantity": "independent_yield"},
            "independent_yield",
            [140, 54, 0.04, 0.004],
        ),
    ],
)
def test_other_tables_and_their_saved_form(read, text, options, quantity, expected):
    found = read(text, reaction=U, energy_mev=1, **options)
    again = read(found.to_csv(index=False))
    for own in (found, again):
        assert own["quantity"].tolist() == [quantity]
        numbers = own.reindex(columns=["mass", "charge", "yield", "uncertainty"])
        np.testing.assert_allclose(numbers.iloc[0], expected)
    assert again["stage"].tolist() == found["stage"].tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,Ekin\n95,100\n140,70\n", "too low"),
        ("A,TKE\n" + 3 * "140,170\n140,160\n", "list of events"),
        ("Z,Y\n54,20\n", "'Y' sums to 20, which does not tell per cent from fractions"),
        ("Z,Y (%)\n54.5,20\n", "no whole charge"),
        ("A,TKE\n240,170\n", "mass 240, which no fragment"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, reaction=U, energy_mev=1)


def test_a_dataframe_of_element_yields_needs_charges_and_no_masses():
    assert len(fymdn.screen(table("element_yield", [0.2], charge=54)).table) == 1
    with pytest.raises(ValueError, match="charge is nan"):
        fymdn.screen(table("element_yield", [0.2]))


def test_screening_keeps_each_pair_once_and_drops_placeholders():
    values = np.r_[TKE[:-1], 0.1]
    both = table("tke", np.r_[values, TKE], mass=np.r_[A, 236 - A])
    assert fymdn.screen(both).table["mass"].tolist() == list(A[:-1])


def test_only_the_same_numbers_are_a_copy():
    sets = {"one": TKE, "mirrored": TKE, "other": TKE + 0.213}
    masses = {"mirrored": 236 - A}
    given = [table("tke", v, mass=masses.get(k, A), dataset=k) for k, v in sets.items()]
    assert set(fymdn.screen(pd.concat(given)).table["dataset"]) == {"one", "other"}


@pytest.mark.parametrize(
    ("given", "rule"),
    [
        (table("tke", TKE, mass=A, stage="post-neutron"), "stage"),
        (table("independent_yield", [0.06], mass=140, charge=57), "cumulative"),
        (table("mean_charge", [50.0], mass=140), "impossible"),
    ],
)
def test_what_is_something_else_is_excluded(given, rule):
    screened = fymdn.screen(given)
    assert screened.table.empty
    assert screened.findings["rule"].tolist() == [rule]


def test_the_catalogue_keeps_them_apart_from_the_masses(entries):
    masses, fragments = catalogue.screened(), catalogue.screened_fragments()
    assert not {*masses.table["quantity"], *masses.excluded["quantity"]} & {*ENERGIES_AND_CHARGES}
    assert set(fragments.table["quantity"]) == {*ENERGIES_AND_CHARGES}
    widths = fymdn.measurements("Cf-252(sf)", quantity="tke_width")
    assert {"12709004", "23268004"} <= set(widths["dataset"])  # a variance, and a σ
    assert widths.groupby("dataset")["yield"].median().between(8, 12).all()
