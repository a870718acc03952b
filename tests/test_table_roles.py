"""What a column holds: its stage, its quantity, its errors, and whether its values fit."""

import numpy as np
import pytest
from made_up_tables import NU, A, U, Y, assert_is_the_curve, reader, rows

import fymdn

POST = "post-neutron"
TWO, THREE, NUS = rows("{a} {y}"), rows("{a} {y} {e}"), rows("{a} {nu} 0.05")


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.mark.parametrize(
    "above",
    [
        "# Apost Ypost dY",
        "A Y_post dY",
        "A  Chain yield (%)  error",
        "A Y(A_post) dY",
        "Post-neutron mass yields",
        "# fission product yields\nA Y dY",
        "# quantity: cumulative yields\n# A Y dY",
        "# masses after neutron emission",
        "# (98-CF-252(0,F)MASS,CHN,FY)",
    ],
)
def test_post_neutron_yields_are_marked(read, above):
    text = f"{above}\n{THREE}"
    assert_is_the_curve(read(text), stage=POST)
    assert_is_the_curve(read(text, columns=["A", "Y", "dY"]), stage=POST)
    with pytest.raises(ValueError, match="contradicts stage='pre-neutron'"):
        read(text, stage="pre-neutron")


@pytest.mark.parametrize(
    ("above", "form"),
    [
        ("A Y_post dY Y_pre dY", "{a} {less} 0.001 {y} {e}"),
        ("A Y_post Y_pre dY_post dY_pre", "{a} {less} {y} 0.001 {e}"),
        ("Apre Ypre dY Apost Ypost dY", "{a} {y} {e} {a} {less} 0.001"),
        ("# product and fragment yields\nA FP_yield err FF_yield err", "{a} {less} .001 {y} {e}"),
        ("A,Yield,err,Yield,err\n,post,,pre,", "{a},{less},0.001,{y},{e}"),
    ],
)
def test_of_two_stages_the_pre_neutron_one_is_read_unless_asked(read, above, form):
    table = read(text := f"{above}\n{rows(form)}")
    assert_is_the_curve(table)
    assert any("post-neutron yields, not asked for" in note for note in fymdn.skipped(table))
    table = read(text, stage=POST)
    np.testing.assert_allclose(table["yield"], 0.009 * Y)
    np.testing.assert_allclose(table["uncertainty"], 1e-5)
    assert set(table["stage"]) == {POST}


@pytest.mark.parametrize(
    "above",
    [
        "# pre-neutron yields, from post-neutron energies",
        "# pre-neutron masses, iterated from provisional masses",
        "# not corrected for neutron emission",
        "# fission product yields\nA Y_pre dY",
    ],
)
def test_two_stages_in_the_remarks_need_the_argument(read, above):
    with pytest.raises(ValueError, match=r"line 1.*pass stage="):
        read(f"{above}\n{THREE}")
    assert_is_the_curve(read(f"{above}\n{THREE}", stage="pre-neutron"))


@pytest.mark.parametrize("above", ["# provisional masses", "# MASS,PRV,FY", "A_prov Y dY"])
@pytest.mark.parametrize("stage", [None, "pre-neutron"])
def test_provisional_masses_are_refused(read, above, stage):
    with pytest.raises(ValueError, match="provisional masses, which are not read"):
        read(f"{above}\n{THREE}", stage=stage)


def test_the_stage_chooses_among_blocks(read):
    text = "# pre-neutron\n" + rows("{a} {less}") + "# post-neutron\n" + THREE
    assert read(text, unit="percent")["dataset"].nunique() == 2
    assert_is_the_curve(table := read(text, stage=POST), stage=POST)
    assert fymdn.skipped(table)[0].endswith("line 2: a block of another stage")


def test_renaming_a_column_keeps_its_stage(read):
    text = "A,Ausbeute post,dY\n" + rows("{a},{y},{e}")
    assert_is_the_curve(read(text, columns={"Ausbeute post": "Y"}), stage=POST)


def test_stage_and_resolution_by_argument_or_column(read):
    table = read(THREE, stage=POST, resolution=4.5)
    assert_is_the_curve(table, stage=POST)
    assert set(table["resolution"]) == {4.5}
    text = "A,Y,stage,FWHM (u)\n" + rows("{a},{y},post,3")
    assert set(read(text)["resolution"]) == {3}
    for wrong in ({"resolution": 4}, {"stage": "pre-neutron"}, {"quantity": "neutrons"}):
        with pytest.raises(ValueError, match=f"contradicts {next(iter(wrong))}="):
            read(text, **wrong)
    with pytest.raises(ValueError, match="stage is 'late'"):
        read(THREE, stage="late")


@pytest.mark.parametrize(
    ("above", "options", "quantity"),
    [
        ("Fragment Mass (A) : Neutron Multiplicity ($\\nu$) : error", {}, "neutrons"),
        ("A ν(A) Δν", {}, "neutrons"),
        ("A nubar dnu", {"unit": "percent"}, "neutrons"),
        ("# prompt neutron multiplicity", {}, "neutrons"),
        ("# nu(A)\nMASS DATA ERR", {}, "neutrons"),
        ("", {"quantity": "neutrons"}, "neutrons"),
        ("A nu_tot err", {}, "pair_neutrons"),
        ("A nu err", {"quantity": "pair_neutrons"}, "pair_neutrons"),
    ],
)
def test_neutrons_are_never_yields(read, above, options, quantity):
    table = read(f"{above}\n{NUS}", **options)
    assert set(table["quantity"]) == {quantity}
    np.testing.assert_allclose(table["yield"], NU)
    np.testing.assert_allclose(table["uncertainty"], 0.05)
    if above:
        with pytest.raises(ValueError, match="contradicts quantity='yield'"):
            read(f"{above}\n{NUS}", quantity="yield")


def test_yields_and_neutrons_side_by_side(read):
    text = "A Y err nu err\n" + rows("{a} {y} {e} {nu} 0.05")
    table = read(text)
    assert_is_the_curve(table[: len(A)])
    np.testing.assert_allclose(table[len(A) :][["yield", "uncertainty"]], np.c_[NU, 0 * NU + 0.05])
    assert_is_the_curve(read(text, quantity="yield"))


def test_nubar_has_no_mass(read):
    table = read("En (MeV),nubar,err\nthermal,2.41,0.01\n2,2.65,0.02\n", reaction=U)
    assert set(table["quantity"]) == {"nubar"}
    np.testing.assert_allclose(
        table[["energy_mev", "mass", "yield"]], [[2.53e-8, np.nan, 2.41], [2, np.nan, 2.65]]
    )


ERRORS = {
    "stat and sys": ("A,Y,stat,sys", "{a},{y},{e},{e}", 0.02 * np.sqrt(2)),
    "several sys": ("A,Y,dY/Y stat (%),dY/Y sys1 (%),dY/Y sys2 (%)", "{a},{y},1,2,2", 0.03),
    "a total": ("A,Y,stat,sys,total error", "{a},{y},0.001,0.001,{e}", 0.02),
    "per cent that grows": ("A,Y (%),err (%)", "{a},{y},{e}", 0.02),
    "per cent too large to be absolute": ("A,Y (%),err (%)", "{a},{y},8", 0.08),
    "per cent of fractions": ("A,Y,err (%)", "{a},{f},2", 0.02),
    "before the yield": ("A,dY,Y", "{a},{e},{y}", 0.02),
    "after the tke": ("A,Y,TKE,dY", "{a},{y},{tke},{e}", 0.02),
    "each its own": ("A,err,Y,err,TKE,err", "{a},0.5,{y},{e},{tke},0.3", 0.02),
}


@pytest.mark.parametrize(("above", "form", "share"), ERRORS.values(), ids=ERRORS)
def test_errors(read, above, form, share):
    assert_is_the_curve(read(f"{above}\n{rows(form)}").query("quantity != 'tke'"), share)


def test_per_cent_errors_that_fall_with_the_yield_are_relative(read):
    lines = "".join(f"{a},{y},{2 / np.sqrt(y)}\n" for a, y in zip(A, Y, strict=True))
    assert_is_the_curve(read("A,Y (%),err (%)\n" + lines), 0.02 / np.sqrt(Y))


MISFITS = {
    "masses": ("A Y\n" + rows("{a} {light}"), "like masses"),
    "energies": (rows("{a} {tke} 9"), "like kinetic energies"),
    "neutrons": ("A Y dY\n" + NUS, r"like neutron multiplicities ν\(A\)"),
    "light neutrons": ("".join(f"{a} {0.07 * (a - 78):.2f}\n" for a in range(85, 125)), "ν"),
    "charges": ("".join(f"{z} {y}\n" for z, y in enumerate(Y[::3], 48)), "against the charge"),
    "logarithms": (rows("{a} -{nu}"), "logarithms"),
    "events": ("A,counts\n" + rows("{a}.37,1"), "list of events"),
    "a second curve": (rows("{a} {y} {less}"), "column 3 would be an error of about 90%"),
    "level per cent": ("A,Y (%),err (%)\n" + rows("{a},{y},1", slice(8, 26)), "may be relative"),
    "error of what": ("A,err,Y\n" + rows("{a},{e},{y}"), "'err' follows no yield"),
    "two errors": ("A,Y,dY\n" + rows("{a},{y} ± {e},{e}"), "line 2.*two errors"),
    "tke title": ("# average kinetic energy\n" + TWO, "line 1.*pass quantity="),
    "yields as neutrons": ("A nu\n" + TWO, "no number of neutrons"),
    "energies as neutrons": ("A,nu\n" + rows("{a},{tke}"), "no number of neutrons"),
    "two masses": ("m*,m,Y\n" + rows("{a},{a},{y}"), "all name the mass"),
    "energy first": (rows("0.5 {a} {y}"), "the mass 0.5"),
    "a marker": (TWO + "170 -999\n", "line 43.*may mark a gap"),
    "a gate": ("A,Y,TKE min\n" + rows("{a},{y},200"), "'TKE min' selects some"),
    "nuclides": ("Nuclide,A,Y\nBa-140,140,6.2\n", "single nuclides.*pass stage="),
    "charges of nuclides": ("Z,A,Y\n56,140,6.2\n55,137,6.1\n", "single nuclides.*pass stage="),
    "a resolution": ("# post-neutron, 4 u FWHM\n" + TWO, "line 1.*resolution="),
    "no pair": ("A_L A_H Y\n" + rows("100 {a} {y}"), "line 2.*not a pre-neutron pair"),
}


@pytest.mark.parametrize(("text", "message"), MISFITS.values(), ids=MISFITS)
def test_values_must_fit_their_role(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, unit=None if "(%)" in text else "relative")


def test_the_caller_may_insist_on_yields(read):
    table = read("A Y dY\n" + NUS, unit="percent", quantity="yield")
    np.testing.assert_allclose(table["yield"], NU / 100)


def test_a_fragment_energy_is_not_the_neutrons(read):
    with pytest.raises(ValueError, match="may be the fragments'"):
        read("A,Y,E (MeV)\n" + rows("{a},{y},{tke}"), reaction=U, unit="percent")


def test_cumulative_yields_keep_their_charge(read):
    table = read("Z,A,Cumulative yield (%)\n55,140,5.7\n56,140,6.2\n58,141,5.8\n")
    assert table["charge"].tolist() == [55, 56, 58]
    np.testing.assert_allclose(table["yield"], [0.057, 0.062, 0.058])
    assert set(table["stage"]) == {"post-neutron"}
