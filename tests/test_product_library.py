"""`fymdn.products`, and its ENDF-6 files as other people's readers see them."""

import endf
import numpy as np
import pandas as pd
import pytest
import sandy
from scipy.integrate import solve_ivp
from scipy.sparse import diags_array

import fymdn
from fymdn import decay, export
from fymdn.cli import main
from fymdn.physics import inventory
from notebooks.studies import integral, runner

U, CF = "U-235(n,f)", "Cf-252(sf)"
NAME = ["charge", "mass", "isomer"]


@pytest.fixture(scope="module")
def p():
    return fymdn.products(U, "thermal")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    out = tmp_path_factory.mktemp("library")
    options = ["--energy-mev", "thermal", "2", "--draws", "3", "--seed", "5", "--out", str(out)]
    assert main(["library", U, CF, *options]) == 0
    return out


def by_state(table):
    states = decay.library().find(*table[NAME].to_numpy(float).T)
    return np.bincount(states, table["yield"], len(decay.library().states))


def test_every_draw_conserves_mass_and_charge_and_is_that_of_the_mass_yields(p):
    table, draws = p.independent, p.sample(150, seed=3)
    np.testing.assert_allclose(draws @ table["charge"], 92, atol=1e-4)
    by_mass = draws @ (table["mass"].to_numpy()[:, None] == p.yields.masses)
    np.testing.assert_allclose(by_mass, p.yields.sample(150, seed=3), atol=2e-6)
    assert table["yield"] @ table["mass"] == pytest.approx(236 - p.yields.nubar.value, abs=1e-5)
    lost = (p.yields.mean - p.chains.mean) @ p.chains.masses
    assert lost == pytest.approx(p.delayed_neutrons.value, rel=0.01)
    np.testing.assert_allclose(p.chains.sample(5).sum(1), 2)


@pytest.mark.parametrize(
    ("name", "kind", "value", "error"),
    [  # ENDF/B-VIII.1, with its errors
        ("Te-134", "independent", 0.0622, 0.0025),
        ("Cs-136", "cumulative", 5.5e-5, 3.5e-5),
        ("Mo-99", "cumulative", 0.0611, 0.0009),
        ("Nd-147", "cumulative", 0.02247, 0.0003),
        ("Xe-135m", "cumulative", 0.0120, 0.0005),  # JEFF-4.0's, as it rests on the decay data
    ],
)
def test_single_nuclides_agree_with_the_evaluated_ones(p, name, kind, value, error):
    own = p[name]
    assert own[kind] == pytest.approx(value, abs=2 * np.hypot(error, own[f"{kind}_uncertainty"]))


def test_errors_covariances_and_draws_agree(p):
    names, table = ["Mo-99", "Xe-135m", "Ag-113"], p.cumulative.set_index("nuclide")
    matrix = p.covariance(names, cumulative=True)
    np.testing.assert_allclose(np.diag(matrix) ** 0.5, table.loc[names, "uncertainty"])
    draws = pd.DataFrame(p.sample(600, cumulative=True), columns=table.index)[names]
    np.testing.assert_allclose(draws.std(), table.loc[names, "uncertainty"], rtol=0.12)
    # Ag-113m decays to its ground state in 64 ± 7% of cases, which the error must include.
    fixed = decay.library().cumulative @ np.transpose(list(p.drawn_states(600, 0)))
    assert draws["Ag-113"].var() > 1.05 * fixed[decay.library().names == "Ag-113"].var(ddof=1)
    assert p.covariance(["Te-133", "Te-133m"]).iloc[0, 1] < 0


def test_decay_heat_solves_the_bateman_equations(p):
    library, times = decay.library(), np.array([0.3, 20, 4e3, 3e7])
    rates = np.log(2) / library.states["half_life_s"]
    change = (library.matrix() @ diags_array(rates) - diags_array(rates)).tocsc()
    start = by_state(p.independent)
    atoms = solve_ivp(
        lambda _, n: change @ n,
        (0, times[-1]),
        start,
        "BDF",
        times,
        jac=change,
        rtol=1e-6,
        atol=1e-14,
    ).y
    heat = p.decay_heat(times)
    for name in ("beta", "gamma"):
        np.testing.assert_allclose(
            heat[name], library.states[f"{name}_mev"] * rates @ atoms, rtol=1e-4
        )
    assert (heat["uncertainty"] / heat["total"]).between(0.002, 0.05).all()


def test_the_heats_slope_in_a_branching_is_its_finite_difference(p, monkeypatch):
    library, times, start = decay.library(), np.array([30.0]), by_state(p.independent)
    before = inventory.heat(start, times)
    branches, chosen = library.branches.copy(), np.abs(before.slopes[:, 0]).argmax()
    branches["ratio"][chosen] += 1e-3
    monkeypatch.setattr(decay, "library", lambda: decay.Decay(library.states, branches))
    after = inventory.heat(start, times)
    change = start @ (after.beta + after.gamma - before.beta - before.gamma)
    assert change / 1e-3 == pytest.approx(before.slopes[chosen], rel=1e-5)


def test_averages_mix_products_and_fragments(p):
    other = fymdn.products(CF)
    mixed = fymdn.average([p, other], [3, 1])
    assert mixed["Ru-106"]["cumulative"] == pytest.approx(
        0.75 * p["Ru-106"]["cumulative"] + 0.25 * other["Ru-106"]["cumulative"]
    )
    parts = fymdn.fragments(U, "thermal"), fymdn.fragments(CF)
    f = fymdn.average(parts, [3, 1])
    assert f.average_tke.value == pytest.approx(
        np.dot([0.75, 0.25], [own.average_tke.value for own in parts])
    )
    events = f.draw(2).events(20_000)
    assert (events["light_charge"] + events["heavy_charge"] == 98).mean() == pytest.approx(
        0.25, abs=0.015
    )
    assert f.charge_yields.sum() == pytest.approx(2) == f.nuclides()["yield"].sum()
    assert np.isfinite(f.as_measured().query("80 < mass < 160")).all(axis=None)
    assert f.pairs()["yield"].sum() == pytest.approx(1) and f.charge_covariance.trace() > 0
    with pytest.raises(ValueError, match="all from products"):
        fymdn.average([p, parts[0]], [1, 1])


def test_a_spectrum_is_the_average_over_its_fissions(tmp_path, capsys):
    energies = np.arange(1.5, 12, 0.5) + 0.15
    maxwell = np.sqrt(energies) * np.exp(-0.75 * energies)
    fine = fymdn.average(fymdn.predict("U-238(n,f)", list(energies)), maxwell)
    y = fymdn.predict("U-238(n,f)", "fission")
    np.testing.assert_allclose(y.at([100, 119, 140]).mean, fine.at([100, 119, 140]).mean, rtol=0.1)
    assert y.label == "U-238(n,f), fission spectrum"
    assert "fast spectrum" in repr(fymdn.products(U, "Fast")) and fymdn.fragments(U, "fast").notes
    assert main(["predict", U, "--energy-mev", "fast"]) == 0
    assert "fast spectrum" in capsys.readouterr().out
    (path := tmp_path / "mine.csv").write_text("Nuclide,CFY (%)\nMo-99,6.1\nBa-140,5.9\n")
    table = fymdn.read(path, reaction="U-238(n,f)", energy_mev="fission")
    assert table["energy_mev"][0] == pytest.approx(y.energy_mev, abs=0.01)
    assert table["energy_spread_mev"][0] > 1
    with pytest.raises(ValueError, match="is spontaneous"):
        fymdn.products(CF, "fast")


def test_it_shows_itself_and_names_bad_input(p):
    assert "<img" in p._repr_html_() and p["135mXe"].name == "Xe-135m"
    for name in ("Ba-140m", "Mo-9", "steel"):
        with pytest.raises(ValueError, match="is no product"):
            p[name]
    with pytest.raises(ValueError, match="none negative"):
        p.decay_heat([-1])


def test_endf_and_sandy_read_the_files(library, p):
    material = endf.Material(library / "U-235_nf.endf")
    assert (material.MAT, material[1, 451]["NSUB"]) == (9228, 11)
    for mt, table in ((454, p.independent), (459, p.cumulative)):
        thermal, fast = material[8, mt]["yields"]
        assert (thermal["E"], fast["E"]) == (0.0253, 2e6)
        np.testing.assert_allclose(
            [own["Y"] for own in thermal["products"]], table[["yield", "uncertainty"]], rtol=1e-5
        )
    theirs = sandy.Fy.from_endf6(sandy.Endf6.from_file(str(library / "Cf-252_sf.endf"))).data
    own = theirs.query("MT == 454")
    assert (set(own["MAT"]), set(own["E"])) == ({9861}, {0})
    assert (own["FY"].sum(), own["FY"] @ (own["ZAP"] // 10000)) == pytest.approx((2, 98), rel=2e-6)


def test_random_files_are_the_evaluations_draws(library, p):
    for i, drawn in enumerate(p.sample(3, seed=5)):
        material = endf.Material(library / "U-235_nf_random" / f"U-235_nf_{i:04d}.endf")
        independent, cumulative = (
            np.array([own["Y"][0] for own in material[8, mt]["yields"][0]["products"]])
            for mt in (454, 459)
        )
        np.testing.assert_allclose(independent, drawn, rtol=1e-5)
        expected = decay.library().cumulative @ by_state(p.independent.assign(**{"yield": drawn}))
        np.testing.assert_allclose(
            cumulative, expected[by_state(p.cumulative) > 0], rtol=1e-5, atol=1e-9
        )


def test_the_tables_hold_the_covariance(library, p):
    matrix = pd.read_csv(library / "U-235_nf_2.53e-08MeV_cumulative_covariance.csv", index_col=0)
    names = ["Mo-99", "Nd-147"]
    np.testing.assert_allclose(
        matrix.loc[names, names], p.covariance(names, cumulative=True), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("reaction", "material", "lowest_ev"),
    [("Th-232(n,f)", 9040, 3.1e6), ("Am-242m(n,f)", 9547, 0.0253), ("Np-237(n,f)", 9346, 2.5e6)],
)
def test_the_lowest_energy_is_one_at_which_a_reactor_splits_it(
    tmp_path, reaction, material, lowest_ev
):
    energy = export.endf.default_energies(fymdn.reactions.Reaction.parse(reaction))[0]
    (path,) = export.write_endf(fymdn.shipped(), reaction, tmp_path, energies_mev=[energy])
    found = endf.Material(path)
    assert material == found.MAT
    assert found[8, 454]["yields"][0]["E"] == pytest.approx(lowest_ev, rel=0.05)


def test_the_committed_integral_scores_meet_their_targets():
    ours = runner.stored("integral").query("method == 'fymdn'")
    heat = ours.query("part == 'decay heat'")["error"]
    assert len(heat) == 7 and heat.mean() < 0.035 and heat.max() < 0.05
    assert ours.query("part == 'delayed neutrons'")["error"].mean() < 0.12


@pytest.mark.full
def test_the_integral_study_repeats_the_committed_scores():
    from conftest import reference

    for part, task in integral.tasks(reference("integral"), None).items():
        committed = runner.stored("integral").query(f"method == 'fymdn' and part == {part!r}")
        np.testing.assert_allclose(task()["error"], committed["error"], atol=1e-3)
