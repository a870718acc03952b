"""Tables of single nuclides: their names, states, kinds and ratios, and how they are screened."""

import numpy as np
import pandas as pd
import pytest
from conftest import reference
from made_up_tables import U, reader

import fymdn
from fymdn import nuclides

NAN, POST = np.nan, "post-neutron"
NUCLIDE = ["charge", "mass", "isomer"]


@pytest.fixture
def read(tmp_path):
    read_text = reader(tmp_path)
    return lambda text, **given: read_text(text, **{"reaction": U, "energy_mev": "thermal"} | given)


def actions(screened):
    return list(zip(screened.findings["rule"], screened.findings["action"], strict=True))


@pytest.mark.parametrize(
    ("names", "nuclide"),
    [
        ("Cs-137|137Cs|CS137|¹³⁷Cs|cs 137|55-CS-137|$^{137}$Cs|Caesium-137|55137", (55, 137, NAN)),
        ("Xe-135m|135mXe|¹³⁵ᵐXe|Xe135_m1|54-XE-135-M|Xe-135(m)|135Xe-m|541351", (54, 135, 1)),
        ("Te-133g|133gTe|521330", (52, 133, 0)),
        ("99Mo|MO99", (42, 99, NAN)),
        ("148Pm", (61, 148, NAN)),
        ("148mPm", (61, 148, 1)),
        ("77Ge", (32, 77, NAN)),
        ("91mY", (39, 91, 1)),
        ("Sb-126m2", (51, 126, 2)),
        ("Te-133m+g", (52, 133, NAN)),
    ],
)
def test_a_nuclide_as_people_write_it(read, names, nuclide):
    for name in names.split("|"):
        table = read(f"Nuclide,Cumulative yield (%)\n{name},2.5\n")
        np.testing.assert_array_equal(table[[*NUCLIDE, "yield"]], [[*nuclide, 0.025]], name)


@pytest.mark.parametrize("text", ["Y", "run12", "Xe-13", "Qq-137", "Cs-137x", "sys1", "A1"])
def test_what_is_no_nuclide(text):
    assert nuclides.parse(text) is None


FORMS = {
    "names": "Isotope,CFY (%),dCFY\nZr-95,6.5,0.1\nXe-133m,0.2,0.01\nBa-140,6.25,0.2\n",
    "semicolons": "Product;Cumulative FPY (%)\n95Zr;6,5(1)\n133mXe;0,20(1)\n140Ba;6,25(20)\n",
    "spaces": "Nuclide Y_cum(%) err\nZr95 6.5 0.1\nXe133m 0.2 0.01\nBa140 6.25 0.2\n",
    "no headings": "# cumulative yields in %\nZr-95 6.5 0.1\nXe-133m 0.2 0.01\nBa-140 6.25 0.2\n",
    "state": "Z,A,State,CY (%),dY\n40,95,,6.5,0.1\n54,133,m,0.2,0.01\n56,140,,6.25,0.2\n",
    "index": ",A,CY (%),dY\nZr-95,95,6.5,0.1\nXe-133m,133,0.2,0.01\nBa-140,140,6.25,0.2\n",
    "M": "Z,A,M,CY (%),dY\n40,95,-1,6.5,0.1\n54,133,1,0.2,0.01\n56,140,-1,6.25,0.2\n",
    "symbols": "Element,A,iso,CY (%),dY\nZr,95,,6.5,0.1\nXe,133,1,0.2,0.01\nBa,140,,6.25,0.2\n",
    "kinds": "FP,Type,Y (%),dY\nZr-95,C,6.5,0.1\nXe-133m,C,0.2,0.01\nBa-140,cum,6.25,0.2\n",
    "γ lines": "Nuclide,T1/2,E (keV),CY (%),dY\nZr-95,64 d,757,6.5,0.1\n"
    "Xe-133m,2.2 d,233,0.2,0.01\nBa-140,12.8 d,537,6.25,0.2\n",
    "latex": "Nuclide & CFY (\\%) \\\\\n$^{95}$Zr & $6.5\\pm0.1$ \\\\\n"
    "$^{133m}$Xe & $0.2\\pm0.01$ \\\\\n$^{140}$Ba & $6.25\\pm0.2$ \\\\\n",
    "panels": "Nuclide,CY (%),dY,Nuclide,CY (%),dY\nZr-95,6.5,0.1,Ba-140,6.25,0.2\n"
    "Xe-133m,0.2,0.01,,,\n",
    "swapped headings, and units for some": "# cumulative yields\n## A Z ISO Yield dYield\n"
    "##    %/fission %/fission\n40 95 -1 6.5 0.1\n54 133 1.0e+00 0.2 0.01\n56 140 -1 6.25 0.2\n",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_cumulative_yields_however_they_are_laid_out(read, text):
    table = read(text)
    np.testing.assert_allclose(
        table[[*NUCLIDE, "yield", "uncertainty"]],
        [[40, 95, NAN, 0.065, 0.001], [54, 133, 1, 0.002, 1e-4], [56, 140, NAN, 0.0625, 0.002]],
    )
    assert {*table["quantity"], *table["stage"]} == {"yield", POST}
    assert fymdn.screen(table).table.query("quantity == 'yield'")["mass"].tolist() == [95, 140]


def test_a_librarys_ground_states_count_unless_an_isomer_takes_a_share(read):
    table = read("ZAI,CFY (%)\n420990,6.1\n551370,6.2\n501250,0.02\n551360,0.005\n")
    assert table["isomer"].tolist() == [0] * 4
    assert fymdn.screen(table).table.query("quantity == 'yield'")["mass"].tolist() == [99, 137]


def test_gamma_lines_are_repeats_and_no_neutron_energies(read):
    lines = [("Zr-95", 724, 6.4), ("Zr-95", 757, 6.6), ("Mo-99", 740, 6), ("Ba-140", 537, 6.2)]
    text = "Nuclide,Energy (keV),Branch,CFY (%)\n"
    text += "".join(f"{name},{e},{e / 10},{y}\n" for name, e, y in lines)
    assert fymdn.screen(read(text)).table["yield"].tolist() == pytest.approx([0.065, 0.06, 0.062])
    with pytest.raises(ValueError, match=r"energy_mev is missing.*γ lines"):
        read(text, energy_mev=None)
    text = "Nuclide,E (MeV),CFY (%)\n" + "".join(f"Mo-99,{e},6\n" for e in (1, 2, 3))
    assert read(text, energy_mev=None)["energy_mev"].tolist() == [1, 2, 3]


def test_a_few_independent_yields_stay_nuclides(read):
    table = read("Z,A,Independent yield (%)\n38,94,4.5\n39,94,0.4\n54,138,4.8\n55,138,0.5\n")
    assert set(table["quantity"]) == {"independent_yield"}
    assert fymdn.screen(table).table["yield"].tolist() == pytest.approx(
        [0.045, 0.004, 0.048, 0.005]
    )
    with pytest.raises(ValueError, match="single nuclides, not of their masses"):
        read("Z,A,Independent yield (%)\n38,94,4.5\n39,94,0.4\n", quantity="yield")


def test_only_whole_isobars_are_summed_and_a_total_counts_once(read):
    cells = ["Sb-133,2", "Te-133m+g,4", "Te-133m,3", "Te-133g,1", "I-133,0.5", "Sn-133,0.1"]
    cells += ["I-138,1.5", "Xe-138,4.5", "Cs-138m,0.25", "Cs-138g,0.25", "Ce-150,0.4"]
    text = "Nuclide,IFY (%),dY/Y\n" + "".join(f"{cell},0.1\n" for cell in cells)
    table = read(text)
    assert table["quantity"].tolist() == ["yield", "yield", "independent_yield"]
    np.testing.assert_allclose(table[["mass", "yield"]], [[133, 0.066], [138, 0.065], [150, 0.004]])
    assert table["uncertainty"][0] == pytest.approx(np.linalg.norm([2, 4, 0.5, 0.1]) / 1000)
    assert len(read(text, quantity="independent_yield")) == len(cells)
    for lost in ("Xe-138,4.5,0.1\n", "Cs-138g,0.25,0.1\n", "I-138,1.5,0.1\n"):
        assert 138 not in set(read(text.replace(lost, "")).query("quantity == 'yield'")["mass"])


def test_screening_leaves_only_whole_nuclides(read):
    cells = ["Te-131,0.1", "Te-131m,0.2", "Te-133m,3", "I-134m+g,0.9", "I-134m,0.4", "Xe-140,3.5"]
    table = read("Nuclide,IY (%),dY\n" + "".join(f"{cell},0.03\n" for cell in cells))
    np.testing.assert_array_equal(table["isomer"], [0, 1, 1, NAN, 1, NAN])
    assert fymdn.skipped(table)[0].endswith("line 2: read as the ground state")
    screened = fymdn.screen(table)
    np.testing.assert_allclose(
        screened.table[["mass", "isomer", "yield", "uncertainty"]],
        [[131, NAN, 0.003, 3e-4 * 2**0.5], [134, NAN, 0.009, 3e-4], [140, NAN, 0.035, 3e-4]],
    )
    assert actions(screened) == [("state", "row dropped")] * 2 + [("state", "rows added")]


def test_a_dataframe_of_fragments_by_charge_is_summed_or_set_aside():
    rows = {
        "mass": [140.0] * 3 + [141] * 2,
        "charge": [53, 54, 55, 53, 54],
        "reaction": "252Cf(sf)",
    }
    table = pd.DataFrame(rows | {"yield": [0.01, 0.04, 0.01, 0.001, 0.005]})
    np.testing.assert_allclose(fymdn.screen(table).table[["mass", "yield"]], [[140, 0.06]])
    assert actions(fymdn.screen(table[3:])) == [("isobar", "excluded")]


def test_each_kind_of_yield_in_one_table(read):
    text = "Nuclide,IFY (%),CFY (%),dIFY,dCFY,FCY\nXe-138,4.8,6.3,0.2,0.1,0.94\n"
    for table in (read(text), fymdn.screen(read(text.replace("Xe-138", "Cs-138"))).table):
        found = table.set_index("quantity")[["yield", "uncertainty"]]
        np.testing.assert_allclose(found.loc["independent_yield"], [0.048, 0.002])
    found = read(text).set_index("quantity")[["yield", "uncertainty"]]
    np.testing.assert_allclose(found.loc["fractional_cumulative_yield"], [0.94, NAN])
    np.testing.assert_allclose(
        read(text, quantity="yield")[["yield", "uncertainty"]], [[0.063, 0.001]]
    )
    mixed = read("Nuclide,Kind,Y (%)\nCs-136,I,0.005\nCs-137,C,6.2\n")
    assert mixed["quantity"].tolist() == ["independent_yield", "yield"]


@pytest.mark.parametrize(
    ("heading", "quantity", "expected"),
    [
        ("Fractional independent yield", "fractional_yield", {}),
        ("P(Z|A)", "fractional_yield", {}),
        ("Fractional cumulative yield", "fractional_cumulative_yield", {}),
        ("m/g", "isomeric_ratio", {"isomer": 1, "denominator_isomer": 0}),
        ("Isomeric ratio m/(m+g)", "isomeric_ratio", {"isomer": 1, "denominator_isomer": NAN}),
        ("Ratio to Mo-99", "yield_ratio", {"denominator_charge": 42, "denominator_mass": 99}),
        ("Y/Y(140)", "yield_ratio", {"denominator_charge": NAN, "denominator_mass": 140}),
        ("R-value to Mo-99", "r_value", {"denominator_mass": 99}),
    ],
)
def test_shares_and_ratios(read, heading, quantity, expected):
    table = read(f"Nuclide;{heading};err\nXe-135;0.75;0.02\n")
    expected = expected | {"mass": 135, "yield": 0.75, "uncertainty": 0.02}
    for own in (table, read(table.to_csv()), fymdn.screen(table).table):
        assert own[["quantity", "stage"]].values.tolist() == [[quantity, POST]]
        np.testing.assert_array_equal(own[list(expected)], [list(expected.values())])


def test_a_ratio_to_another_reaction_and_a_monitor(read):
    table = read("Nuclide;Ratio;denominator;denominator energy (MeV)\nMo-99;0.98;239Pu(n,f);2\n")
    assert table.loc[0, ["denominator_reaction", "denominator_energy_mev"]].tolist() == [
        "Pu-239(n,f)",
        2,
    ]
    table = read("Nuclide,CFY (%),Monitor,Monitor yield (%)\nZr-95,6.5,Ba-140,6.25\n")
    assert table.loc[0, ["mass", "monitor_mass", "monitor_yield"]].tolist() == [95, 140, 0.0625]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Nuclide,A,CFY (%)\nCs-137,136,6\n", {}, "line 2.*contradicts itself on the mass"),
        ("Nuclide,CFY (%)\nCs-137,6\nCs-l38,6\n", {}, "line 3.*names no product"),
        ("Z,A,state,CFY (%)\n54,135,high,1\n", {}, "line 2.*names no state"),
        ("A,isomer,CFY (%)\n135,1,1\n", {}, "a state but no charge"),
        ("Nuclide,Y (%)\nCs-137,6\n", {}, "single nuclides.*pass stage="),
        ("Nuclide,IY (%)\nTe-133,1\nTe-133,3\n", {}, "line 3.*repeats a cell.*'isomer'"),
        ("Nuclide,Isomeric ratio\nXe-135,0.7\n", {}, "ratio to what.*m/g"),
        ("Nuclide,FCY\nXe-138,0.9\n", {"quantity": "fractional_yield"}, "contradicts quantity="),
        ("# independent and cumulative yields\nZ A Y(%)\n55 137 6\n", {}, "either kind"),
        ("A,CFY (%),measured\n136,0.006,Cs-136\n", {}, "'measured'.*names each row's nuclide"),
    ],
)
def test_doubt_about_nuclides_is_named(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


def test_a_whole_library_gives_its_own_chain_yields():
    folder, case = reference("libraries"), f"library == 'JEFF-3.3' and reaction == '{U}'"
    nuclide, mass = (
        pd.read_csv(folder / f"{name}_yields.csv").query(f"{case} and energy_mev < 0.01")
        for name in ("nuclide", "mass")
    )
    chains = mass.set_index("mass")["yield"][lambda y: y > 1e-4].loc[70:]
    summed = fymdn.screen(fymdn.read(nuclide.drop(columns=["cumulative", "cumulative_unc"]))).table
    assert summed["mass"].min() >= 60
    np.testing.assert_allclose(summed.set_index("mass")["yield"][chains.index], chains, rtol=1e-3)
    both = fymdn.screen(fymdn.read(nuclide, unit="fraction")).table.groupby("quantity")
    assert both.get_group("independent_yield")["yield"].sum() == pytest.approx(2, abs=0.005)
    cumulative = both.get_group("yield").set_index("mass")["yield"]
    np.testing.assert_allclose(cumulative[[99, 133, 147]], chains[[99, 133, 147]], rtol=0.01)
