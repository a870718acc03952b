import numpy as np
import pandas as pd
import pytest
from made_up_exfor import YIELDS, entry

import fymdn
from fymdn.cf252 import measured_cf252

MASSES = {"MASS NO-DIM": ["139.", "140."]}
PLAIN = MASSES | {"DATA PC/FIS": ["6.5", "6.25"]}


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (path := tmp_path / "download.txt").write_bytes(text.encode())
        return fymdn.read(path, **options)

    return read_text


def test_all_the_curves_match_an_independent_parser(exfor_folder):
    expected = pd.read_csv(exfor_folder / "expected.csv", dtype={"subentry": str, "pointer": str})
    files = sorted({subentry[:5] for subentry in expected["subentry"]})
    table = pd.concat([fymdn.read(exfor_folder / "yields" / f"{name}.x4") for name in files])
    assert len(expected) == 243
    for row in expected.fillna({"energy_mev": 0, "pointer": ""}).itertuples():
        rows = table[table["dataset"] == f"{row.subentry}.{row.pointer}".rstrip(".")]
        rows = rows[np.isclose(rows["energy_mev"], row.energy_mev, rtol=1e-6, atol=0)]
        assert len(rows) == row.points, row
        assert set(rows["reaction"]) == {row.reaction}
        ends = rows["mass"].agg(["min", "max"])
        np.testing.assert_allclose(ends, [row.mass_min, row.mass_max], rtol=5e-6)  # six digits
        assert rows["yield"].sum() == pytest.approx(row.sum, rel=1e-5)
        assert set(rows["scale"]) == {"relative" if row.scale == "relative" else "absolute"}


def test_products_and_neutrons_match_an_independent_parser(exfor_folder):
    index = pd.read_csv(exfor_folder / "index.csv", dtype={"subentry": str, "pointer": str})
    kinds = r"(?:MASS,(?:CHN|SEC),FY|[^,]+,CUM,FY|MASS,[A-Z/]*,NU|,PR,NU)(?:,|$)"
    index = index[index["code"].str.match(kinds)].fillna({"pointer": ""})
    # Natural uranium is no one target, and these were taken at single kinetic energies.
    gated = "2105406|2105407|31797|31798|31799|33035|41693"
    index = index[(index["reaction"] != "U-0(n,f)") & ~index["subentry"].str.match(gated)]
    assert len(index) > 950
    paths = {path.stem: path for path in exfor_folder.glob("*/*.x4")}
    for name, expected in index.groupby(index["subentry"].str[:5]):
        sets = fymdn.read(paths[name]).query("energy_mev <= 20").groupby("dataset")
        for row in expected.itertuples():
            rows = sets.get_group(f"{row.subentry}.{row.pointer}".rstrip("."))
            assert set(rows["reaction"]) == {row.reaction}
            assert set(rows["stage"]) == {"post-neutron" if ",FY" in row.code else "pre-neutron"}
            assert len(rows) == row.points, row
            assert rows["yield"].sum() == pytest.approx(row.sum, rel=1e-5), row


def test_an_entry_gives_the_published_values_and_its_citation(entries):
    rows = fymdn.read(entries["22780"]).query("90 <= mass <= 162 and quantity == 'yield'")
    published = measured_cf252().query("dataset == 'Hambsch'")
    np.testing.assert_allclose(rows["yield"], published["yield"], rtol=1e-4)
    np.testing.assert_allclose(rows["uncertainty"], published["uncertainty"], rtol=0.01)
    assert "Hambsch" in rows["author"].iloc[0]
    assert rows["year"].iloc[0] == 1997


@pytest.mark.parametrize(
    ("name", "held"), [("23799", "β-delayed"), ("D0582", "projectile P"), ("G0025", "projectile G")]
)
def test_real_entries_outside_the_scope_say_what_they_hold(exfor_folder, name, held):
    with pytest.raises(ValueError, match=held):
        fymdn.read(exfor_folder / "other" / f"{name}.x4")


def test_a_web_retrieval_of_several_entries_reads_like_clean_files(read, capsys):
    clean = entry("99998") + entry("99999")
    lines = ["REQUEST           1001   20200101", *clean.splitlines(), "ENDREQUEST           2"]
    saved = "".join(f"{line:<66}99999002{n:>5} \r\n" for n, line in enumerate(lines))
    table = read(saved)
    pd.testing.assert_frame_equal(table, read(clean))
    assert list(table["dataset"]) == ["99998002"] * 2 + ["99999002"] * 2
    assert list(table["yield"]) == [0.065, 0.0625] * 2
    first = table.iloc[0]
    assert (first["energy_mev"], first["year"], first["method"]) == (0.5, 1997, "COINC")
    assert capsys.readouterr() == ("", "")


def test_pointers_touching_fields_and_rows_of_two_lines(read):
    data = MASSES | {
        "DATA PC/FIS 1": ["6.50000E+00", "6.25000+00"],
        "ERR-S PER-CENT 1": ["2.00000E+00", "0."],
        "DATA MEV 2": ["170.", "169."],
        "ERR-S MEV 2": ["1.", "1."],
        "DATA PRT/FIS 3": ["6.4-2", ""],
        "ERR-S PC/FIS 3": ["0.3", ""],
        "ERR-SYS PRT/FIS 3": ["0.004", ""],
    }
    bib = [
        f"REACTION  1({YIELDS})",
        "          2(92-U-235(N,F)MASS,PRE,KE,LF+HF)",
        f"          3({YIELDS})",
    ]
    table = read(entry(reaction=None, bib=bib, data=data))
    assert list(table["dataset"]) == [f"99999002.{pointer}" for pointer in "11223"]
    np.testing.assert_allclose(table["yield"], [0.065, 0.0625, 170, 169, 0.064])
    np.testing.assert_allclose(table["uncertainty"], [0.0013, np.nan, 1, 1, 0.005])
    assert [note.split()[0] for note in fymdn.skipped(table)] == ["99999002.3:"]


@pytest.mark.parametrize(
    ("common", "energy"),
    [
        ({"EN-DUMMY EV": ["0.0253"]}, 2.53e-8),
        ({"EN-MIN KEV": ["500."], "EN-MAX MEV": ["1.5"]}, 1.0),
        ({"EN-MAX EV": ["35."]}, 3.5e-5),
    ],
)
def test_energies_come_in_many_forms(read, common, energy):
    assert set(read(entry(common=common))["energy_mev"]) == {energy}


def test_bins_relative_data_and_mean_masses(read):
    bins = {"MASS-MIN NO-DIM": ["130."], "MASS-MAX NO-DIM": ["135."], "DATA ARB-UNITS": ["812."]}
    mean = {"DATA NO-DIM": ["139.6"], "DATA-ERR NO-DIM": ["0.1"]}
    table = read(entry("99998", data=bins) + entry(reaction="92-U-235(N,F),PRE,AP,HF", data=mean))
    assert table.loc[0, ["mass", "mass_min", "yield", "scale"]].tolist() == [
        132.5,
        130,
        812,
        "relative",
    ]
    assert table.loc[1, ["quantity", "mass", "uncertainty"]].tolist() == [
        "mean_heavy_mass",
        139.6,
        0.1,
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"reaction": "92-U-235(N,F)ELEM/MASS,IND,FY"}, "independent"),
        ({"reaction": "92-U-235(N,F)MASS,PR/TER,NU"}, "binary fission"),
        (
            {"reaction": "92-U-235(N,F)MASS,CHN,FY", "data": PLAIN | {"E MEV": ["90.", "90."]}},
            "gated on E",
        ),
        ({"reaction": "80-HG-180(0,F)MASS,PRE,FY"}, "β-delayed"),
        (
            {
                "reaction": "96-CM-232(0,F)MASS,PRE,FY",
                "bib": ["TITLE      Electron-capture-delayed fission of Bk-232"],
            },
            "β-delayed",
        ),
        ({"reaction": "92-U-235(N,F)MASS,PRV,FY"}, "provisional"),
        ({"reaction": "92-U-235(N,F)MASS,PRE/TER,FY"}, "ternary"),
        ({"reaction": "92-U-235(N,F)MASS,PRE,FY,,,CALC"}, "calculated"),
        ({"reaction": "92-U-0(N,F)MASS,PRE,FY"}, "not one heavy nuclide"),
        ({"reaction": "(92-U-235(N,F)MASS,PRE,FY)/(92-U-233(N,F)MASS,PRE,FY)"}, "ratio"),
        ({"data": PLAIN | {"TKE MEV": ["170.", "170."]}}, "gated on TKE"),
        ({"common": {"EN MEV": ["1."], "ANG ADEG": ["90."]}}, "gated on ANG"),
        ({"common": {}}, "without a neutron energy"),
        ({"common": {"EN-MIN MEV": ["5."]}}, "without a neutron energy"),
        ({"reaction": "92-U-235(N,F)ELEM/MASS,IND/CRN,FY"}, "pairs of fragments"),
    ],
)
def test_other_data_are_refused_with_their_reason(read, options, reason):
    with pytest.raises(ValueError, match=f"(?s)no quantity that can be read.*{reason}"):
        read(entry(**options))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("6.25", "6.2x"), "line 23: A real number"),
        (lambda text: text[: text.index("6.25")], "cut short"),
        (lambda text: text.replace("ENDBIB\nNOCOMMON", "NOCOMMON"), "line 17"),
        (lambda text: text + text.replace("6.25", "6.26"), "two different versions"),
    ],
)
def test_a_damaged_entry_is_an_error_and_not_an_exit(read, damage, message):
    with pytest.raises(ValueError, match=message):
        read(damage(entry()))


def test_reaction_and_energy_select(read):
    text = entry("99998") + entry(reaction="94-PU-239(N,F)MASS,PRE,FY")
    assert set(read(text, reaction="239Pu(n,f)")["dataset"]) == {"99999002"}
    with pytest.raises(ValueError, match=r"U-235\(n,f\) at 0.5"):
        read(text, energy_mev=14)


@pytest.mark.parametrize(
    ("branch", "bib", "instrument"),
    [
        ("CHN", ["METHOD     (CHSEP)", "DETECTOR   (FISCH)"], "radiochemistry"),
        ("CHN", ["METHOD     (ASEP)"], "radiochemistry"),
        ("CHN", ["DETECTOR   (HPGE)"], "radiochemistry"),
        ("CHN", ["METHOD     (ASEP)", "DETECTOR   (IOCH)"], "separator"),
        ("SEC", ["FACILITY   (OLMS)", "DETECTOR   (IOCH)"], "separator"),
        ("CHN", ["METHOD     (TOF)", "DETECTOR   (SIBAR)"], "detector"),
        ("SEC", [], "detector"),
        ("CHN", ["DETECTOR   (PSSSD)", "METHOD     (GSPEC)"], "detector"),
        ("SEC", ["FACILITY   (SPECM)", "DETECTOR   (IOCH)"], "separator"),
        ("SEC", ["FACILITY   (SPECM)", "METHOD     (TOF)"], "detector"),
    ],
)
def test_the_apparatus_and_not_the_branch_gives_the_instrument(read, branch, bib, instrument):
    data = PLAIN | {"MASS-RSL NO-DIM": ["3.", "3."]}
    table = read(entry(reaction=f"92-U-235(N,F)MASS,{branch},FY", bib=bib, data=data))
    assert set(zip(table["stage"], table["instrument"], strict=True)) == {
        ("post-neutron", instrument)
    }
    assert (table["resolution"] == 3).all() == (instrument == "detector")


def test_cumulative_yields_keep_their_nuclide_and_monitor(read):
    columns = {"ELEMENT NO-DIM": ["54.", "56."], "ISOMER NO-DIM": ["1.", ""]} | PLAIN
    monitor = ["MONITOR    (92-U-235(N,F)56-BA-140,CUM,FY)"]
    table = read(
        entry("99998", "92-U-235(N,F)ELEM/MASS,CUM,FY", columns, bib=monitor)
        + entry("99999", "92-U-235(N,F)48-CD-115-G,CUM,FY", {"DATA PC/FIS": ["0.01"]})
    )
    np.testing.assert_array_equal(
        table[["mass", "charge", "isomer", "monitor_mass"]],
        [[139, 54, 1, 140], [140, 56, np.nan, 140], [115, 48, 0, np.nan]],
    )
    assert set(table["instrument"]) == {"radiochemistry"}


@pytest.mark.parametrize(
    ("values", "quantity"), [(["1.1", "1.3"], "neutrons"), (["2.4", "2.5"], "pair_neutrons")]
)
def test_the_size_tells_a_fragments_neutrons_from_a_pairs(read, values, quantity):
    table = read(entry(reaction="92-U-235(N,F)MASS,PR,NU", data=MASSES | {"DATA PRT/FIS": values}))
    assert set(table["quantity"]) == {quantity}
    assert list(table["yield"]) == [float(value) for value in values]


def test_nubar_has_no_mass_and_passes_screening(read):
    data = {"EN MEV": ["1.", "5."], "DATA PRT/FIS": ["2.5", "3.1"]}
    table = fymdn.screen(read(entry(reaction="92-U-235(N,F),PR,NU", data=data, common={}))).table
    assert table[["quantity", "yield"]].values.tolist() == [["nubar", 2.5], ["nubar", 3.1]]
    assert table["mass"].isna().all()


@pytest.mark.parametrize(
    ("target", "modifier", "common", "mean", "spread"),
    [
        (235, "SPA", {"EN-DUMMY EV": ["0.0253"]}, 2.53e-8, np.nan),
        (235, "AV", {"EN-MIN EV": ["1."], "EN-MAX EV": ["3."]}, 2e-6, np.nan),
        (235, "", {"EN MEV": ["3."], "EN-ERR MEV": ["0.2"]}, 3, np.nan),
        (235, "", {"EN MEV": ["3."], "EN-RSL-FW PER-CENT": ["10."]}, 3, 0.127),
        (235, "", {"EN-MIN MEV": ["2."], "EN-MAX MEV": ["8."]}, 5, 1.73),
        # A Maxwellian has σ = √(2/3) of its mean.
        (235, "FIS", {"EN-DUMMY MEV": ["1."]}, 2, 1.63),
        (235, "SPA", {"EN-MEAN MEV": ["0.7"]}, 0.7, 1.2),
        # Only the fast tail of a reactor's spectrum is above the threshold.
        (238, "FST", {"EN-MEAN MEV": ["0.4"]}, 3.0, 1.55),
        (238, "EPI", {"EN-MIN EV": ["0.5"]}, 3.0, 1.55),
        (235, "EPI", {"EN-MIN EV": ["0.5"]}, 5e-7, np.nan),
        (235, "MXW", {}, 2.53e-8, np.nan),
    ],
)
def test_a_spectrum_has_a_mean_and_a_spread(read, target, modifier, common, mean, spread):
    code = f"92-U-{target}(N,F)MASS,PRE,FY,,{modifier}".rstrip(",")
    row = read(entry(reaction=code, common=common)).iloc[0]
    np.testing.assert_allclose([row["energy_mev"], row["energy_spread_mev"]], [mean, spread], 0.02)


def test_an_entrys_per_cent_error_applies_to_yields_and_not_to_a_mean_mass(read):
    common = {"EN MEV": ["1."], "ERR-1 PER-CENT": ["2."]}
    mean = {"DATA NO-DIM": ["139.6"], "ERR-S NO-DIM": ["0.05"]}
    text = entry("99998", common=common) + entry("99999", "92-U-235(N,F),PRE,AP,HF", mean, common)
    np.testing.assert_allclose(read(text)["uncertainty"], [0.0013, 0.00125, 0.05])


@pytest.mark.parametrize("quantity", ["MASS,SEC,FY", "MASS,CHN,FY", "MASS,PRE/PR,NU"])
def test_only_pre_neutron_yields_are_joint_counts(tmp_path, quantity):
    cells = {
        "MASS NO-DIM": ["140.", "140."],
        "TKE MEV": ["170.", "180."],
        "DATA NO-DIM": ["9.", "7."],
    }
    (path := tmp_path / "joint.x4").write_text(entry(data=cells))
    assert fymdn.read_counts(path)["counts"].tolist() == [9, 7]
    path.write_text(entry(reaction=f"92-U-235(N,F){quantity}", data=cells))
    with pytest.raises(ValueError, match="no counts against mass and TKE"):
        fymdn.read_counts(path)
