"""Titles, comments, headings, notations and blocks."""

import numpy as np
import pytest
from made_up_tables import CF, A, U, Y, assert_is_the_curve, reader, rows

import fymdn
from fymdn.readers import read_files
from fymdn.readers.tables import notation
from fymdn.screening import annotations

TWO, THREE, CSV = rows("{a} {y}"), rows("{a} {y} {e}"), rows("{a},{y},{e}")
SHARES, TABS = rows("{a} {y} 0.02"), rows("{a}\t{y}\t{e}")


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


WITH_ERRORS = {
    "title of three words": "Second spring campaign\n" + THREE,
    "title that names both": "Mass yield distribution\n" + THREE,
    "title with a word between": "# mass resolved yields\n" + THREE,
    "title with a stage": "# pre-neutron masses\n" + THREE,
    "exfor code": "# MASS,PRE,FY\n" + THREE,
    "headings like a title": "Mass Yield Error\n" + THREE,
    "title with a nuclide": "# Cf-252 mass yields\n" + THREE,
    "title that starts with yields": "# Yields of Cf252\n" + THREE,
    "title with numbers": "Run 7 of March 2020\n" + THREE,
    "title like data": "Run, 12, 2020\nA,Y,dY\n" + CSV,
    "title like a labelled row": "Run, 12, 2020\nset,A,Y,dY\n" + rows("a,{a},{y},{e}"),
    "title below headings": "# A Y dY/Y\n# mass yield data\n" + SHARES,
    "title above headings": "Mass yields\n\nA Y dY\n--- --- ---\n" + THREE,
    "keys and values": "Author,Nobody\nYear,2020\n\nA,Y,dY\n" + CSV,
    "count of rows": f"Spring campaign\n{len(A)}\n" + THREE,
    "listed in a comment": "# columns: A, Y (%), dY/Y\n" + SHARES,
    "numbered comments": "# column 1: mass\n# column 2: yield\n# column 3: rel. error\n" + SHARES,
    "numbered on one line": "# 1:A 2:Y(%) 3:dY/Y\n" + SHARES,
    "colons": "Fragment Mass Number (A_f) : Probability : error\n" + THREE,
    "words in headings": "mass number fragment yield stat. error\n" + THREE,
    "comment with spaces over commas": "# A Y dY/Y\n" + rows("{a},{y},0.02"),
    "commas over spaces": "A, Y, dY/Y\n" + SHARES,
    "other comment marks": "! spring\n% A Y dY/Y\n// checked\n" + SHARES,
    "origin": "A\tYield\tError\namu\t%\t%\n\tmy run\t\n" + TABS,
    "units in a comment": "## A Y dY\n## [] [%] [%]\n" + THREE,
    "units without the mass's": "A Y dY/Y\n  (%) (%)\n" + rows("{a} {y} 2"),
    "exfor-like": "MASS DATA DATA-ERR\nNO-DIM PC/FIS PC/FIS\n" + THREE,
    "markdown": "| A | Y (%) | dY |\n|---|---:|---|\n" + rows("| {a} | {y} | {e} |"),
    "latex": "\\begin{tabular}{cc}\n\\toprule\n$A$ & $Y_\\mathrm{pre}$ (\\%) \\\\ \\midrule\n"
    + rows("{a} & ${y} \\pm {e}$ \\\\")
    + "\\hline\n\\end{tabular}\n",
    "latex powers": rows("{a} & $({y} \\pm {e}) \\times 10^{{-2}}$ \\\\"),
    "plus or minus": rows("{a} {y} +- {e}"),
    "two errors in a cell": "A;Y\n" + rows("{a};{y} ± 1.2% ± 1.6%"),
    "fortran": rows("{a:.4E} {y:.5E} {e:.5E}").replace("E", ""),
    "double precision": rows("{a}. {f:.5E} {e:.6f}E-2").replace("E", "D"),
    "runs of tabs": "A\tY\t\tdY\n" + rows("{a}\t\t{y}\t{e}"),
    "even runs of tabs": rows("{a}\t\t{y}\t\t{e}"),
    "empty first column": rows(",{a},{y},{e}"),
    "index column": "#,A,Y,dY\n" + rows("{i},{a},{y},{e}"),
    "closing zeros": THREE + "0 0.0 0.0\n",
    "remark beside a row": "A Y_exp 1σ\n" + THREE.replace("\n", " ! checked\n", 1),
    "closing word": THREE + "END\n",
    "grace": '@ title "spring"\n@type xydy\n' + THREE + "&\n",
    "pages": "A Y dY\n"
    + rows("{a} {y} {e}", slice(20))
    + "\n# page 2\nA Y dY\n"
    + rows("{a} {y} {e}", slice(20, None)),
    "panels": "A Y dY A Y dY\n"
    + "".join(
        f"{left} {right}\n"
        for left, right in zip(THREE.splitlines()[:21], THREE.splitlines()[21:], strict=True)
    ),
    "calibration": "# calibrated with U-235(nth,f)\n# corrected with nu(A)\nA Y dY\n" + THREE,
    "post-processing": "# post-processed in May\n" + THREE,
}


@pytest.mark.parametrize("text", WITH_ERRORS.values(), ids=WITH_ERRORS)
def test_the_curve_however_it_is_laid_out(read, text):
    assert_is_the_curve(read(text))


WITHOUT_ERRORS = {
    "title": "Spring campaign, second half\n" + TWO,
    "colons": "Mass Number (A) : Probability\n" + TWO,
    "heading with a space": "#  A    Yield    Mean TKE    dTKE\n" + rows("{a} {f} {tke} 9"),
    "single spaces": "# A Yield Mean TKE dTKE\n" + rows("{a} {f} {tke} 9"),
    "closing zeros": TWO + "0 0.0\n",
    "tke's error": "A,Y,TKE,err (MeV)\n" + rows("{a},{y},{tke},0.01"),
    "tke's width": "A Y TKE sigma\n" + rows("{a} {y} {tke} 0.01"),
    "mass's error": "A dA Y\n" + rows("{a} 0.01 {y}"),
    "both masses": rows("{light} {a} {y}"),
    "both masses, headed": "A_H,A_L,Y\n" + rows("{a},{light},{y}"),
}


@pytest.mark.parametrize("text", WITHOUT_ERRORS.values(), ids=WITHOUT_ERRORS)
def test_no_other_column_passes_for_the_error(read, text):
    assert_is_the_curve(read(text).query("quantity != 'tke'"), np.nan)


@pytest.mark.parametrize(
    ("cell", "value", "error"),
    [
        ("6.09(12)", 6.09, 0.12),
        ("0.304 (6)", 0.304, 0.006),
        ("16,1(1,2)", 16.1, 1.2),
        ("120(15)", 120, 15),
        ("6.09(12)E-2", 0.0609, 0.0012),
        ("6.09e-2(12)", 0.0609, 0.0012),
        ("1.20000-1", 0.12, np.nan),
        ("1.2×10⁻³", 0.0012, np.nan),
        ("−0.5 +/- 0.7", -0.5, 0.7),
    ],
)
def test_notations(cell, value, error):
    np.testing.assert_allclose(notation.parse(cell)[:2], [value, error])


@pytest.mark.parametrize("cell", ["80-84", "<0.01", "6.1(2)(3)", "1.2.3", "6.1+0.2-0.3", "6±-1"])
def test_what_is_no_number(cell):
    assert notation.parse(cell) is None


def test_a_short_row_goes_by_where_its_cells_stand(read):
    text = "A     Y(%)   stat   sys\n138   6.31   0.3    0.4\n139   6.68          0.2\n"
    np.testing.assert_allclose(read(text)["uncertainty"], [0.005, 0.002])


@pytest.mark.parametrize("between", ["\n\n", "# run 2\n", "Run 2\n", "A Y dY\n"])
def test_a_second_block_is_a_second_run_of_the_experiment(read, between):
    table = read("A Y dY\n" + THREE + between + rows("{a}.5 {y} {e}", slice(2, 36)))
    assert table.groupby("dataset").size().to_dict() == {"mine 1": len(A), "mine 2": 34}
    assert set(table["experiment"]) == {"mine"}


def test_each_block_has_its_own_energy_stage_and_headings(read):
    text = f"# U-235(n,f)\n# En = 500 keV\n{THREE}\n# En = 2 MeV\n{THREE}"
    text += "# chain yields at 14 MeV\n# A dY Y\n" + rows("{a} {e} {y}")
    table = read(text, reaction=None)
    assert set(table["reaction"]) == {U}
    for energy, stage in ((0.5, "pre-neutron"), (2, "pre-neutron"), (14, "post-neutron")):
        assert_is_the_curve(table[table["energy_mev"] == energy], stage=stage)


def test_a_remark_may_give_the_unit(read):
    assert read("# yields in per cent\n140 6\n141 5\n")["yield"].tolist() == [0.06, 0.05]


def test_a_row_that_is_commented_out_is_listed(read):
    table = read(THREE.replace("\n130", "\n#130"))
    assert len(table) == len(A) - 1
    assert fymdn.skipped(table)[0].endswith("line 4: commented out")


REFUSED = {
    "empty cell": ("A    Y(%)  dY\n138  6.31  0.12\n139        0.13\n", "line 3.*has no yield"),
    "short row": ("A Y(%) stat sys TKE\n138 6.3 .1 .1 180\n139 6.6 .1 180\n", "line 3.*write nan"),
    "too many names": ("# A Y stat sys\n" + THREE, "line 1.*names 4 columns.*columns="),
    "too few names": ("# A Y\n" + THREE, "line 1.*names 2 columns"),
    "unknown names": ("# A  sigma_f  w\n" + THREE, "line 1.*names no mass and yield"),
    "symbols": ("# x  f  w\n" + THREE, "line 1.*names no mass and yield"),
    "logarithm": ("A,log Y\n" + rows("{a},{y}"), "line 1.*names no mass and yield"),
    "unknown unit": ("A,Y,dY\nu,mb,mb\n" + CSV, "line 2|no column holds yields"),
    "prose on columns": ("# the third column is the model\n" + THREE, "line 1.*columns="),
    "prose on errors": ("# errors are relative\nA Y dY\n" + SHARES, "line 1.*dY/Y"),
    "two sigma": ("A Y dY\n" + THREE + "# quoted at 2 sigma\n", "line 44.*1σ"),
    "factor": ("# values multiplied by 100\nA Y\n" + TWO, "line 1.*unit="),
    "gate": ("# TKE > 200 MeV\nA Y\n" + TWO, "line 1.*only some fissions"),
    "other reaction": ("# 235U(n,f)\n" + TWO, "line 1.*contradicts reaction="),
    "text among rows": (THREE.replace("\n140", "\ndetector changed\n140"), "line 14"),
    "damaged first row": ("A Y dY\n" + THREE.replace("127", "l27"), "line 2"),
    "wrong count of rows": ("50\n" + THREE, "line 1"),
    "one column": (rows("{a}.3"), "line 1.*list of events"),
    "four columns": (rows("{a} {y} {e} {e}"), "4 columns and no headings"),
    "runs with no break": (THREE + rows("{a} {y} {e}", slice(15)), "more than once"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_a_line_that_is_not_understood_stops_the_read(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_named_argument_settles_it(read):
    assert_is_the_curve(read("# errors are relative\nA Y dY\n" + SHARES, columns={"dY": "dY/Y"}))
    text = "# the third column is the model\n" + THREE
    assert_is_the_curve(read(text, columns=["A", "Y", "skip"]), np.nan)
    assert_is_the_curve(read("# values multiplied by 100\n" + THREE, unit="percent"))


def test_an_energy_in_a_remark_must_agree(read):
    text = "# E-incident [MeV]: 2.0\n" + THREE
    assert set(read(text, reaction=U)["energy_mev"]) == {2}
    with pytest.raises(ValueError, match=r"line 1.*contradicts energy_mev=3"):
        read(text, reaction=U, energy_mev=3)


@pytest.mark.parametrize(
    ("remark", "dataset", "experiment"),
    [
        ("EXFOR 39999002", "39999002", "39999"),
        ("Subentry: 39999-002.3", "39999002.3", "39999"),
        ("Nobody (39999002)", "39999002", "39999"),
        ("EXFOR entry 39999", "mine", "39999"),
        ("saved 20201005 from 10000000 events", "mine", "mine"),
        ("EXFOR 39999002, retrieved 20201005", "39999002", "39999"),
    ],
)
def test_a_subentry_in_the_header_names_the_set(read, remark, dataset, experiment):
    table = read(f"# {remark}\n{THREE}")
    assert (table["dataset"][0], table["experiment"][0]) == (dataset, experiment)


def test_the_catalogue_excludes_a_table_of_an_excluded_subentry(tmp_path):
    record = next(
        r for r in annotations.records()["exclusion"] if len(r) == 2 and len(r["sets"][0]) == 8
    )
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"# EXFOR {record['sets'][0]}\n{THREE}")
    screened = fymdn.screen(read_files(sorted(tmp_path.iterdir()), reaction=CF))
    assert screened.table.empty
    assert list(screened.findings["reason"]).count(record["reason"]) == 2
    np.testing.assert_allclose(screened.excluded["yield"].sum(), 2 * Y.sum() / 100)
