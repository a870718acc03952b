import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_exfor import entry
from made_up_tables import reader

import fymdn
from fymdn.readers import files, read_files, summary
from fymdn.readers.tables import cells
from fymdn.table import correlation_of

CF, U = "Cf-252(sf)", "U-235(n,f)"
CLEAN = "A,Yield (%),dY\n107,6.08,0.01\n108,6.125,0.02\n109,5.97,\n"
MASSES = np.arange(90, 163)
CURVE = fymdn.model_yields(CF, MASSES)


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def assert_is_the_clean_table(table):
    assert list(table["mass"]) == [107, 108, 109]
    np.testing.assert_allclose(table["yield"], [0.0608, 0.06125, 0.0597])
    np.testing.assert_allclose(table["uncertainty"], [1e-4, 2e-4, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace("Yield (%)", '"Yield\n(%)"'),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", ", ").upper(),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Cf-252 mass yields, run 12, 2020\n\n" + CLEAN.replace("\n108", "\n,,\n\n108"),
        "# Cf-252 mass yields\n# A Y[%] err\n107 6.08 0.01\n108 6.125 0.02 # good\n109 5.97 nan\n",
        'Mass,Y,error\nu,%,%\n107,"6,08","0,01"\n108,"6,125","0,02"\n109,"5,97",\nTotal,18.175,\n',
        ",note,Mass (u),Y\n0,a,107,6.08% ± 0.01\n1,b,108,6.125% ± 0.02\n2,c,109,5.97%\n",
        f"A;Y/fis;dY/Y (%)\n107;0.0608;{1 / 6.08}\n108;6.125D-2;{2 / 6.125}\n109;.0597;0\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert_is_the_clean_table(read(text))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_names_stay_text(read, encoding):
    table = read("dataset,A,Y (%)\nGöök,108,6\n007,108,6\nNA,108,6\n", encoding)
    assert list(table["dataset"]) == ["Göök", "007", "NA"]


def test_a_no_break_space_splits_no_set(read):
    assert set(read("set,A,Y (%)\nrun 1,107,6\nrun\xa01,108,6\n")["dataset"]) == {"run 1"}


def test_a_workbook_with_percent_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["My run"],
        [],
        ["A", "Y", "dY"],
        [107, 0.0608, 1e-4],
        [108, 0.06125, 2e-4],
        [109, 0.0597],
    ):
        book.active.append(row)
    for row in book.active["B4:C6"]:
        for cell in row:
            cell.number_format = "0.00%"
    book.save(path := tmp_path / "mine.xlsx")
    assert_is_the_clean_table(fymdn.read(path, reaction=CF))
    book.copy_worksheet(book.active)
    book.save(path)
    with pytest.raises(ValueError, match="choose one with sheet="):
        fymdn.read(path, reaction=CF)
    assert_is_the_clean_table(fymdn.read(path, reaction=CF, sheet="Sheet Copy"))


@given(st.sampled_from([1, 100]), st.sampled_from([0, 36]), st.sampled_from([1, 2]))
def test_a_whole_peak_tells_its_own_unit(scale, start, step):
    frame = pd.DataFrame({"mass": MASSES, "y": scale * CURVE})[start::step]
    np.testing.assert_allclose(fymdn.read(frame, reaction=CF)["yield"], CURVE[start::step])


def test_no_header(read):
    text = "".join(f"{a} {100 * y:.12f}\n" for a, y in zip(MASSES, CURVE, strict=True))
    np.testing.assert_allclose(read("# mass yields\n" + text)["yield"], CURVE)


def test_many_energies_long_or_wide(read):
    long = "En (keV),A,Y (%),dY\nthermal,140,6.6,0.1\n500,140,6.5,0.2\n"
    wide = "A,Y thermal (%),dY,Y 0.5 MeV (%),dY\n140,6.6,0.1,6.5,0.2\n"
    pd.testing.assert_frame_equal(table := read(long, reaction=U), read(wide, reaction=U))
    np.testing.assert_allclose(table[["energy_mev", "uncertainty"]], [[2.53e-8, 1e-3], [0.5, 2e-3]])


def test_a_relative_error_in_the_cell_and_millielectronvolts(read):
    table = read("E (meV),A,Y (%)\n25.3,140,6.2 ± 2%\n", reaction=U)
    np.testing.assert_allclose(table[["energy_mev", "uncertainty"]], [[2.53e-8, 0.00124]])


def test_joined_tables_keep_their_separate_covariances(read):
    half = read("A,Y (%),dY\n107,6,0.1\n108,6,0.1\n", covariance=[[1, 0.5], [0.5, 1]])
    joined = pd.concat([half, read(CLEAN)[:1], half.assign(mass=[144, 145])], ignore_index=True)
    expected = np.eye(5)
    expected[[0, 1, 3, 4], [1, 0, 4, 3]] = 0.5
    np.testing.assert_allclose(correlation_of(joined), expected)


def test_its_own_table_reads_back(read, entries):
    table = fymdn.read(entries["21834"])
    pd.testing.assert_frame_equal(
        read(table.to_csv(), reaction=None), table, check_like=True, check_dtype=False
    )


def test_a_covariance_follows_its_rows(read, tmp_path):
    matrix = 1e-4 * np.array([[1, 1, 0], [1, 4, 0], [0, 0, 9]])
    pd.DataFrame(matrix, [107, 108, 109], [107, 108, 109]).to_csv(path := tmp_path / "cov.csv")
    for given_as in (matrix, path):
        table = read(CLEAN, covariance=given_as)
        np.testing.assert_allclose(table["uncertainty"], [1e-4, 2e-4, 3e-4])
        np.testing.assert_allclose(correlation_of(table.iloc[[1, 0]]), [[1, 0.5], [0.5, 1]])
    with pytest.raises(ValueError, match="square of the yields' unit"):
        read(CLEAN, covariance=matrix * 1e-4)
    with pytest.raises(ValueError, match=r"shape \(2, 2\)"):
        read(CLEAN, covariance=np.eye(2))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("6.125", "6.1o5"), {}, r"mine\.csv, line 3: the yield '6.1o5'"),
        (CLEAN.replace("6.125", ""), {}, "line 3.*has no yield"),
        (CLEAN.replace("108", ""), {}, "line 3.*has no mass"),
        (CLEAN.replace("6.125", "6,125"), {}, "line 3.*under no heading"),
        (CLEAN.replace("0.02", "-0.02"), {}, "line 3.*negative"),
        (CLEAN.replace("108", "308"), {}, "line 3.*mass 308"),
        (CLEAN + "bad detector from here\n", {}, "line 5"),
        (CLEAN.replace(" (%)", ""), {}, "does not tell per cent from fractions"),
        (CLEAN, {"unit": "fraction"}, "marked as percent"),
        (CLEAN.replace("Yield", "Ausbeute"), {}, "line 1.*names no mass and yield"),
        (CLEAN, {"reaction": None}, "reaction is missing"),
        (CLEAN, {"reaction": U}, "energy_mev is missing"),
        ("A;counts\n107;987\n108;1.234\n", {}, "line 3.*thousands"),
        ("E,A,Y (%)\n0.0253,140,6\n", {"reaction": U}, "may not be in MeV"),
        ("E,A,Y (%)\n2,140,6\n", {"reaction": U, "energy_mev": 3}, "contradicts"),
        ("T,A,Y (%)\n" + "1,140,6\n2,140,6\n" * 3, {}, "more than once"),
        ("A,Y (%),dY (%)\n107,6,5\n108,6,5\n", {}, "dY/Y"),
        ("1O7 6.08\n108 6.1\n", {"unit": "percent"}, "line 1"),
        ("E* (MeV),A,Y (%)\n8.5,140,6\n", {"reaction": U}, "excitation energy"),
        ("", {}, "no row"),
    ],
)
def test_doubt_and_damage_are_named(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


def test_columns_can_be_named_and_unused_ones_are_listed(read):
    text = CLEAN.replace("A,Yield (%),dY", "Masse,Ausbeute,Fehler")
    assert_is_the_clean_table(read(text, columns=["A", "Y (%)", "dY"]))
    renames = {"Masse": "A", "Ausbeute": "Y (%)"}
    with pytest.raises(ValueError, match="'Fehler' may hold errors"):
        read(text, columns=renames)
    assert_is_the_clean_table(read(text, columns=renames | {"Fehler": "dY"}))
    table = read(text, columns=renames | {"Fehler": "skip"})
    assert table["uncertainty"].isna().all()
    assert fymdn.skipped(table) == ["column 3: skipped, as asked"]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.LIMIT_MB * 2_000_000)
    with pytest.raises(ValueError, match="the limit is 50 MB"):
        fymdn.read(path)


def test_a_far_formatted_cell_adds_no_rows(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for row in ([], [None, "A", "Y (%)", "dY"], [None, 107, 6.08, 0.01], [None, 108, 6.125, 0.02]):
        book.active.append(row)
    book.active.append([None, 109, 5.97])
    book.active["D200000"].number_format = "0.00"
    book.save(path := tmp_path / "mine.xlsx")
    made, make = [], cells._row
    monkeypatch.setattr(cells, "_row", lambda *row: made.append(row) or make(*row))
    assert_is_the_clean_table(fymdn.read(path, reaction=CF))
    assert len(made) < 20


@pytest.mark.parametrize("energy", ["thermal", "Thermal", "0.0253 eV", "25.3 meV", "2.53e-8"])
def test_thermal_as_text(read, energy):
    assert read(CLEAN, reaction=U, energy_mev=energy)["energy_mev"][0] == 2.53e-8
    np.testing.assert_array_equal(
        fymdn.model_yields(U, MASSES, energy), fymdn.model_yields(U, MASSES, 2.53e-8)
    )


def test_an_energy_argument_is_questioned_unless_it_has_a_unit(read):
    for energy in (0.0253, 500):
        with pytest.raises(ValueError, match="may not be in MeV"):
            read(CLEAN, reaction=U, energy_mev=energy)
    assert read(CLEAN, reaction=U, energy_mev="0.0253 MeV")["energy_mev"][0] == 0.0253
    with pytest.raises(ValueError, match="write it like"):
        read(CLEAN, reaction=U, energy_mev="swift")


def test_every_kind_of_row_reads_back(read):
    text = (
        "dataset,quantity,stage,resolution,instrument,energy spread (keV),Z,A,Y,dY\n"
        "a,yield,post,4.5,detector,200,,140,0.06,0.001\n"
        "b,yield,post-neutron,,separator,,55,140,0.9,0.001\n"
        "c,neutrons,,,,,,140,1.5,0.1\nc,pair neutrons,,,,,,140,3.6,0.1\n"
        "d,nubar,,,,,,,2.4,0.01\ne,width,,,,,,5.5,,0.2\n"
    )
    table = read(text, reaction=U, energy_mev=1, unit="fraction")
    assert list(table["stage"][:3]) == ["post-neutron", "post-neutron", "pre-neutron"]
    assert table.loc[0, ["resolution", "energy_spread_mev"]].tolist() == [4.5, 0.2]
    np.testing.assert_allclose(table["yield"], [0.06, 0.9, 1.5, 3.6, 2.4, np.nan])
    np.testing.assert_allclose(table["uncertainty"], [0.001, 0.001, 0.1, 0.1, 0.01, 0.2])
    for index in (True, False):
        pd.testing.assert_frame_equal(read(table.to_csv(index=index), reaction=None), table)


def test_the_screened_catalogue_reads_back(read, entries):
    table = fymdn.measurements("Pu-239(n,f)")
    again = read(table.to_csv(), reaction=None)
    kept = ["dataset", "experiment", "energy_mev", "mass", "yield", "uncertainty", "screened"]
    pd.testing.assert_frame_equal(again[kept], table[kept], check_dtype=False)


def test_exported_yields_read_back_with_their_covariance(tmp_path):
    y = fymdn.predict(U, 2.0)
    yields, covariance, _ = fymdn.export.write_yields(y, tmp_path, draws=2)
    table = fymdn.read(yields, covariance=covariance)
    np.testing.assert_allclose(table["yield"], y.mean)
    errors = np.outer(table["uncertainty"], table["uncertainty"])
    np.testing.assert_allclose(correlation_of(table) * errors, y.covariance, atol=1e-14)
    frame = y.to_frame().assign(stage="post-neutron")[60:65]
    assert set(fymdn.read(frame)["stage"]) == {"post-neutron"}


def test_the_summary_has_a_line_for_each_file(tmp_path):
    (own := tmp_path / "mine.csv").write_text("A,Y (%),dY/Y,flag\n107,6,0.02,180\n0,0,0,0\n")
    (official := tmp_path / "entry.x4").write_text(entry())
    table = read_files([own, official], reaction=CF, stage="post-neutron", resolution=4)
    first, second = summary(table)
    assert first == (
        f"{own}: 1 set (mine), 1 point; Cf-252(sf); post-neutron; 'A' → mass, 'Y (%)' → yield "
        "(per cent), 'dY/Y' → relative error; left out or repaired: line 3: a row of zeros; "
        "the column 'flag': not used"
    )
    assert second.startswith(f"{official}: 1 set (99999002)")
    assert table.groupby("dataset")["stage"].first().to_dict() == {
        "99999002": "pre-neutron",
        "mine": "post-neutron",
    }
    assert table["resolution"][0] == 4


@pytest.mark.parametrize(
    ("name", "text", "called"),
    [
        ("a.txt", f"{' 9.223600+4 2.340000+2':44}{0:11}{0:11}9228 8454\n", "ENDF-6"),
        ("a.txt", '{"A": [107, 108], "Y": [6.0, 6.1]}', "JSON"),
        ("a.txt", '<?xml version="1.0"?>\n<values>107 6.0</values>', "XML"),
        ("a.dat", "<GEF>\n107 6.0\n", "GEF"),
        ("a.root", "root", "ROOT"),
        ("a.ods", "", "spreadsheet"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, name, text, called):
    (path := tmp_path / name).write_text(text)
    for reading in (fymdn.read, fymdn.read_counts):
        with pytest.raises(ValueError, match=f"{called}.*not read"):
            reading(path, reaction=CF)
