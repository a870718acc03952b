"""The rules that hold in every quantity: keys, reactions, widths, remarks and saved tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_tables import CF, A, U, Y, assert_is_the_curve, reader, rows

import fymdn
from fymdn import catalogue
from fymdn.quantities import BY_ELEMENT, INSTRUMENTS, MASSLESS, MOMENTS, QUANTITIES, RATIOS, STAGES

THERMAL = {"reaction": U, "energy_mev": "thermal"}
CHAINS = "A,Chain yield (%)\n95,6.5\n140,6.2\n"


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def values(table, quantity):
    return table.loc[table["quantity"] == quantity, ["yield", "uncertainty"]].to_numpy()


def test_a_table_gives_every_quantity_that_it_holds(read):
    text = "A,Y,err,TKE,err,sigma,nu,err\n" + rows("{a},{y},{e},{tke},0.3,9,{nu},0.05")
    table = read(text)
    assert list(table["quantity"].unique()) == ["yield", "tke", "tke_width", "neutrons"]
    assert_is_the_curve(table[: len(A)])
    firsts = table.groupby("quantity", sort=False)[["yield", "uncertainty"]].first()[1:]
    np.testing.assert_allclose(firsts, [[195, 0.3], [9, np.nan], [0.6, 0.05]])
    assert set(read(text, quantity="tke")["quantity"]) == {"tke", "tke_width"}


def test_one_column_of_masses_has_one_stage(read):
    for above, stage in (("Y (%)", "pre-neutron"), ("Y_post (%)", "post-neutron")):
        assert read(f"A,{above},Zp,TKE\n140,6,54.4,180\n")["stage"].tolist() == [stage] * 3
    assert read("A,TKE_post,TKE_pre\n140,177,180\n")["yield"].tolist() == [180]


@pytest.mark.parametrize("heading", ["Entry", "Library", "Target"])
def test_a_heading_with_another_meaning_splits_no_set(read, heading):
    assert_is_the_curve(read(f"{heading},A,Y,dY\n" + rows("{i},{a},{y},{e}")))


def test_one_fragments_energy_beside_yields_is_listed_as_unused(read):
    table = read("A,Y,dY,Ekin\n" + rows("{a},{y},{e},80"))
    assert_is_the_curve(table)
    assert fymdn.skipped(table) == ["the column 'Ekin': not used"]


@pytest.mark.parametrize(
    ("headings", "cells", "error", "width"),
    [
        ("σ² (MeV²),dsigma", "81,3.6", np.nan, [9, 0.2]),
        ("variance", "81", np.nan, [9, np.nan]),
        ("dTKE,TKE FWHM,err", "0.3,21.193,0.471", 0.3, [9, 0.2]),
        ("FWHM", "21.193", np.nan, [9, np.nan]),
        ("rms,dTKE,dwidth", "9,0.3,0.2", 0.3, [9, 0.2]),
        ("sigma_TKE", "0.3", 0.3, None),
        ("FWHM (u)", "21.193", np.nan, None),
        ("dTKE/TKE (%)", "0.5", 0.9, None),
    ],
)
def test_a_width_is_a_standard_deviation_and_never_an_error(read, headings, cells, error, width):
    table = read(f"A,TKE,{headings}\n140,180,{cells}\n")
    np.testing.assert_allclose(values(table, "tke"), [[180, error]])
    np.testing.assert_allclose(values(table, "tke_width").ravel(), width or [], rtol=1e-3)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("A,Zp,sigma\n140,54.4,0.58\n", np.nan),
        ("A,Zp,sigma\n140,54.4,0.05\n", 0.05),
        ("A,Zp,sigma_Z,dZp\n140,54.4,0.58,0.05\n", 0.05),
        ("A,Zp,FWHM\n140,54.4,1.4\n", np.nan),
        ("En (MeV),TKE,sigma\n0,184,11.5\n", np.nan),
        ("En (MeV),nubar,sigma,dnu\n0,3.76,1.26,0.01\n", 0.01),
    ],
)
def test_the_width_of_another_mean_is_passed_over(read, text, error):
    np.testing.assert_allclose(read(text)[["uncertainty", "resolution"]], [[error, np.nan]])


TABLES = {
    "yield": "A,Y (%),err\n140,6,0.2\n",
    "neutrons": "A,nu,err\n140,1.5,0.2\n",
    "tke": "A,TKE,err\n140,180,0.2\n",
    "mean_charge": "A,Zp,err\n140,54.5,0.2\n",
    "element_yield": "Z,Y(Z) (%),err\n54,12,0.2\n",
    "independent_yield": "Nuclide,IFY (%),err\nXe-140,3,0.2\n",
}


@pytest.mark.parametrize(("quantity", "text"), TABLES.items(), ids=TABLES)
def test_a_remark_and_an_error_mean_the_same_in_each_quantity(read, quantity, text):
    for remark, message in [
        ("errors are relative", "bears on the errors"),
        ("gated on cold events", f"only some fissions.*quantity='{quantity}'"),
        ("values multiplied by 10", "may rescale"),
    ]:
        with pytest.raises(ValueError, match=f"line 1.*{message}"):
            read(f"# {remark}\n{text}")
    ((value, error),) = values(read(text, columns={"err": "rel. error"}), quantity)
    assert error == pytest.approx(0.2 * value)
    with pytest.raises(ValueError, match="'Fehler' may hold errors"):
        read(text.replace("err", "Fehler"))


@pytest.mark.parametrize("heading", ["Y(Z) (%)", "Charge yield", "Elemental yield"])
def test_element_yields(read, heading):
    shares = [1, 3, 8, 14, 22, 24, 15, 8, 4, 1]
    table = read(f"Z,{heading}\n" + "".join(f"{z},{y}\n" for z, y in enumerate(shares, 50)))
    np.testing.assert_allclose(values(table, "element_yield")[:, 0], np.array(shares) / 100)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,TKE,width\n140,180,22\n", "σ of 22 MeV.*'TKE FWHM'"),
        ("A,TKE,sigma\n140,180,90\n", "σ of 90 MeV.*'TKE variance'"),
        ("A,nu\n" + rows("{a},3.7"), "both fragments; pass quantity='pair_neutrons'"),
        ("En (MeV),nubar\n0,0.0086\n", "not of prompt ones"),
        ("# delayed neutrons per 100 fissions\nEn (MeV),nubar\n0,0.86\n", "line 1.*delayed"),
        ("A,Y (%),foil\n140,6,thin\n141,6,thin\n140,5,thick\n", "line 4.*differs in 'foil'"),
        ("Z,A,TKE\n54,140,185\n55,140,181\n", "line 3.*differs in 'Z'"),
        ("A,Y (%),sample\n140,6,U-238\n", "'sample'.*names each row's reaction"),
        ("A,Y (%),source\n140,6,39999002\n", "'source'.*names each row's entry"),
        ("A,Y (%)\n139,6\n#DIV/0!,6\n", "line 3.*not a plain number"),
    ],
    ids=range(10),
)
def test_what_would_be_misread_stops_the_read(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_columns_settles_what_a_column_tells_apart(read):
    text = "A,Y (%),foil\n140,6,thin\n140,5,thick\n"
    assert read(text, columns={"foil": "dataset"})["dataset"].tolist() == ["thin", "thick"]
    assert read(text, columns={"foil": "skip"})["yield"].tolist() == [0.06, 0.05]


def test_delayed_neutrons_in_a_dataframe_are_not_made_prompt():
    rows = {"reaction": [CF], "quantity": "nubar", "yield": 0.009}
    assert fymdn.screen(pd.DataFrame(rows)).table.empty


@pytest.mark.parametrize(
    ("heading", "cells", "experiments"),
    [
        ("Entry", ["39998-002-0", "39999.004"], ["39998", "39999"]),
        ("Author,Year", ["One,1970", "One,1990"], ["One 1970", "One 1990"]),
    ],
)
def test_entries_and_publications_are_experiments(read, heading, cells, experiments):
    table = read(f"{heading},A,Y (%)\n{cells[0]},107,6\n{cells[1]},140,6\n")
    assert table["experiment"].tolist() == experiments


@pytest.mark.parametrize(
    "text",
    [
        "Target,A,CFY (%)\nU-235,95,6.5\n239Pu,95,4.8\n",
        "Isotope,projectile,A,CFY (%)\nU235,n,95,6.5\nPu239,n,95,4.8\n",
        "A,U-235 (%),Y Pu-239 (%)\n95,6.5,4.8\n",
        "# n + 235U\nA Y(%)\n95 6.5\n# n + 239Pu\n95 4.8\n",
    ],
)
def test_two_targets_are_two_reactions(read, text):
    table = read(text, reaction=None, energy_mev="thermal")
    assert table[["reaction", "yield"]].values.tolist() == [[U, 0.065], ["Pu-239(n,f)", 0.048]]
    with pytest.raises(ValueError, match="contradicts reaction="):
        read(text, **THERMAL)


@pytest.mark.parametrize(
    ("remark", "message"),
    [
        ("235U(p,f)", "another reaction"),
        ("U-235(γ,f)", "another reaction"),
        ("Photofission yields", "another reaction"),
        ("p + 235U", "another reaction"),
        ("Yields of Pu-239", "contradicts reaction="),
        ("spontaneous fission", "contradicts reaction="),
        ("fast neutron fission", "fast neutrons"),
        ("E-incident = 1.40000E+01", "contradicts energy_mev="),
        ("U-235 at 14 MeV", "contradicts energy_mev="),
        ("14-MeV neutrons", "contradicts energy_mev="),
    ],
)
def test_a_remark_on_other_fission_stops_the_read(read, remark, message):
    with pytest.raises(ValueError, match=f"line 1.*{message}"):
        read(f"# {remark}\n{CHAINS}", **THERMAL)


@pytest.mark.parametrize(
    "remark",
    ["fission of 236U*", "En = 0.0253", "calibrated with Cf-252", "neutrons from bremsstrahlung"],
)
def test_a_remark_that_agrees_passes(read, remark):
    assert len(read(f"# {remark}\n{CHAINS}", **THERMAL)) == 2


def test_an_energy_that_is_given_once_leaves_spontaneous_fission_alone(read):
    table = read(f"# thermal\nreaction;A;Y (%)\n{U};95;6.5\n{CF};95;1.2\n", reaction=None)
    assert table["energy_mev"].tolist() == [2.53e-8, 0]


def test_a_remark_gives_the_reaction_and_an_energy_without_a_unit(read):
    table = read(f"# n + 238U\n# E-incident = 1.40000E+01\n{CHAINS}", reaction=None)
    assert table.loc[0, ["reaction", "energy_mev"]].tolist() == ["U-238(n,f)", 14]


def test_a_second_row_of_headings_may_leave_out_the_mass(read):
    text = "A  Yield  Yield\n   pre-neutron  post-neutron\n\n" + rows("{a}  {less}  {y}")
    assert_is_the_curve(read(text, stage="post-neutron"), np.nan, "post-neutron")


@pytest.mark.parametrize("byte", [0x81, 0x8D, 0x8F, 0x90, 0x9D, 0xE9])
def test_a_stray_byte_changes_nothing_else(read, byte):
    text = f"# run {chr(byte)}\nA,Y (%),dY/Y (%)\n" + rows("{a},{y},2", slice(3))
    table = read(text, "latin-1")
    np.testing.assert_allclose(values(table, "yield"), np.outer(Y[:3] / 100, [1, 0.02]))


def test_a_labelled_row_that_is_commented_out_is_listed(read):
    table = read("set,A,Y (%)\na,107,6\n#b,108,6\n")
    assert fymdn.skipped(table)[0].endswith("line 3: commented out")


def maybe(strategy):
    return st.just(np.nan) | strategy


@st.composite
def long_rows(draw):
    quantity, numbers = draw(st.sampled_from(list(QUANTITIES))), st.floats(1e-12, 300)
    words = st.text("aZ9é,;\"'.-/() ", min_size=1, max_size=8).map(lambda t: " ".join(t.split()))
    charged = quantity in BY_ELEMENT or (quantity == "yield" and draw(st.booleans()))
    mass = np.nan if quantity in MASSLESS else draw(st.integers(70, 170))
    low = draw(maybe(st.just(mass - 1)))
    return {
        "dataset": "s" + draw(words),
        "reaction": U,
        "energy_mev": draw(st.floats(0, 60)),
        "mass": mass,
        "yield": np.nan if quantity in MOMENTS else draw(numbers),
        "uncertainty": draw(maybe(numbers)),
        "experiment": "e" + draw(words),
        "quantity": quantity,
        "scale": draw(st.sampled_from(["absolute", "relative"])),
        "mass_min": low,
        "mass_max": low + 2,
        "stage": draw(st.sampled_from(STAGES)),
        "resolution": draw(maybe(st.floats(0, 30))),
        "instrument": draw(st.sampled_from(INSTRUMENTS)),
        "energy_spread_mev": draw(maybe(st.floats(0, 5))),
        "charge": draw(st.integers(28, 66)) if charged else np.nan,
        "isomer": draw(maybe(st.integers(0, 2))) if charged else np.nan,
        "monitor_mass": draw(maybe(st.integers(70, 170))),
        "monitor_yield": draw(maybe(numbers)),
        "denominator_reaction": CF if quantity in RATIOS else np.nan,
        "monitor_reaction": draw(maybe(st.just(CF))),
        "monitor_energy_mev": draw(maybe(numbers)),
        **{f"monitor_{c}": draw(maybe(st.integers(0, 2))) for c in ("charge", "isomer")},
        **{
            f"{c}_quantity": draw(maybe(st.sampled_from(["yield", "independent_yield"])))
            for c in ("numerator", "denominator", "monitor")
        },
        "denominator_energy_mev": draw(maybe(numbers)),
        **{
            f"denominator_{c}": draw(maybe(st.integers(0, 2))) for c in ("mass", "charge", "isomer")
        },
        "year": draw(maybe(st.integers(1940, 2030))),
        "screened": draw(st.booleans()),
        **{c: draw(words) for c in ("author", "reference", "method", "status", "modifiers")},
    }


def assert_reads_back(table, folder, index):
    table.to_csv(path := folder / "saved.csv", index=index)
    pd.testing.assert_frame_equal(
        fymdn.read(path), table, check_like=True, check_dtype=False, check_exact=True
    )


@given(st.lists(long_rows(), min_size=1, max_size=4), st.booleans())
def test_every_column_survives_saving(tmp_path_factory, rows, index):
    assert_reads_back(pd.DataFrame(rows), tmp_path_factory.getbasetemp(), index)


def test_every_column_of_the_catalogue_survives_saving(entries, tmp_path):
    screened = catalogue.screened_whole()
    table = pd.concat([screened.table, screened.excluded.assign(screened=False)])
    # Every set, and every row that names a state or a monitor.
    named = table[["isomer", "monitor_mass"]].notna().any(axis=1)
    some = table[named | ~table.duplicated(["dataset", "quantity"])].reset_index(drop=True)
    assert_reads_back(some, tmp_path, index=False)
