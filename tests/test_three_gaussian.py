import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fymdn import model_yields
from fymdn.physics.three_gaussian import FirstChanceWarning
from fymdn.reactions import Reaction

U, CF = "U-235(n,f)", "Cf-252(sf)"
LINE = "-96244 -1 1 135 0 3 0 -1 -1 141 0 6 0 10 0"


def test_it_matches_cgmfs_compiled_code(cgmf):
    expected = pd.read_csv(cgmf / "expected.csv").fillna({"energy_mev": 0})
    for reaction, energy, mass, value in expected.itertuples(index=False):
        # Above thermal, CGMF's code and its documented symmetric width part ways in the valley.
        tolerance = 1e-5 if energy < 1e-6 else 0.0115 if mass <= 120 else 2e-4
        assert model_yields(reaction, [mass], energy)[0] == pytest.approx(value, rel=tolerance)


@pytest.mark.parametrize(("reaction", "energy"), [(CF, None), (U, 3), ("Pu-239(n,f)", 3)])
def test_the_built_in_parameters_are_cgmfs(cgmf, reaction, energy):
    masses = np.arange(60, 190)
    from_file = model_yields(reaction, masses, energy, yamodel=cgmf / "yamodel.dat")
    np.testing.assert_array_equal(model_yields(reaction, masses, energy), from_file)


@given(st.sampled_from([U, "Pu-239(n,f)"]), st.floats(0, 5.5))
def test_a_curve_is_symmetric_and_sums_to_two(reaction, energy):
    curve = model_yields(reaction, np.arange(1, Reaction.parse(reaction).compound_mass), energy)
    assert curve.sum() == pytest.approx(2, abs=1e-9)
    np.testing.assert_allclose(curve, curve[::-1], rtol=1e-9)


def test_it_warns_above_first_chance():
    with pytest.warns(FirstChanceWarning, match=r"8\.91 MeV"):
        model_yields(U, [140], 8.91)


def test_a_users_file_gives_the_closed_form(tmp_path):
    (path := tmp_path / "yamodel.dat").write_text(f"# Göök\r\n\r\n{LINE} # [1]\r\n", "utf-8-sig")
    w1 = 1 / (1 + np.e)
    expected = (w1 / 3 + (1 - w1) / 6 * np.exp(-0.5)) / np.sqrt(2 * np.pi)
    assert model_yields("244Cm(sf)", [135], yamodel=path)[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINE[:-2], "line 1: 14 fields"),
        (LINE.replace("135", "13x"), "line 1.*13x"),
        (f"{LINE}\n{LINE.replace('135', '136')}", "line 2.*listed twice"),
        ("# nothing", "no parameters"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, text, message):
    (path := tmp_path / "yamodel.dat").write_text(text)
    with pytest.raises(ValueError, match=message):
        model_yields("Cm-244(sf)", [135], yamodel=path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Xx-252(sf)", [140]), "unknown reaction 'Xx-252"),
        (("U-235(p,f)", [140], 1), "unknown reaction"),
        (("U-238(n,f)", [140], 1), "no three-Gaussian parameters for U-238"),
        ((U, [140]), "energy_mev is missing"),
        ((U, [140], -1), "energy_mev is -1"),
        ((U, [140], np.nan), "energy_mev is nan"),
        ((CF, [140], 2), "spontaneous"),
        (("U-235(nth,f)", [140], 2), "says thermal"),
        ((CF, [140, np.nan]), r"masses\[1\] is nan"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        model_yields(*arguments)


@pytest.mark.parametrize(
    ("standard", "spellings"),
    [
        (CF, ["252Cf(sf)", "Cf-252(0,F)", " cf252 (SF) ", "98-CF-252(0,F)", "²⁵²Cf(s.f.)"]),
        (U, ["U235(n,f)", "²³⁵U(nth,f)", "235U(n_th, f)", "U‑235(N,F)", "235-U(n,f)"]),
        ("Am-242m(n,f)", ["242mAm(n,f)", "95-AM-242-M(N,F)"]),
        ("Md-260(sf)", ["260Md(sf)"]),
    ],
)
def test_reactions_read_as_people_write_them(standard, spellings):
    assert {str(Reaction.parse(text)) for text in spellings} == {standard}
