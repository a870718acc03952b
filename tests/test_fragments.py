"""Y(A, Z, TKE): its events, its uncertainties, and updating it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import periodictable
import pytest
from scipy.stats import skew

import fymdn
from fymdn.metrics import shape_summary
from fymdn.physics.masses import drop_binding_mev, mass_mev
from fymdn.reactions import Reaction
from fymdn.table import measurement_table

U, CF, CM = "U-235(n,f)", "Cf-252(sf)", "Cm-247(n,f)"
HEAVY = np.arange(126, 160)
MEV_PER_U = 931.49410


def table(quantity, values, reaction=CM, **columns):
    given = {"dataset": "mine", "reaction": reaction, "energy_mev": 1.0, "quantity": quantity}
    return pd.DataFrame(given | {"yield": values} | columns)


def curium(offset=1.5, dataset="mine"):
    """What a typical detector would see of an unmeasured nucleus, moved by `offset` MeV."""
    seen = fymdn.fragments(CM, 1.0).as_measured().set_index("mass").loc[HEAVY, "tke_mean_mev"]
    return table("tke", seen.to_numpy() + offset, mass=HEAVY, uncertainty=0.2, dataset=dataset)


def atom_mev(charge, mass):
    element = periodictable.elements[charge]
    return element[mass].mass * MEV_PER_U if mass in element.isotopes else np.nan


@pytest.mark.parametrize(
    ("reaction", "energy", "parents"),
    [(CF, None, {252}), ("Np-237(n,f)", 1.0, {238}), ("U-238(n,f)", 14.0, {237, 238, 239})],
)
def test_events_conserve_all_and_have_the_reported_marginals(reaction, energy, parents):
    f, n, system = fymdn.fragments(reaction, energy), 400_000, Reaction.parse(reaction)
    events = f.events(n)
    assert set(events["light_mass"] + events["heavy_mass"]) == parents
    assert set(events["light_charge"] + events["heavy_charge"]) == {system.charge}
    assert (events["light_mass"] <= events["heavy_mass"]).all()

    # What went in less the fragments and the neutrons that left first, from the mass table itself.
    tops = events.groupby(list(events)[:4])["tke_mev"].max()
    neutron = periodictable.constants.neutron_mass * MEV_PER_U
    total = atom_mev(system.charge, system.target_mass) + (neutron + energy if energy else 0)
    room = [
        total - atom_mev(zl, al) - atom_mev(zh, ah) - neutron * (system.compound_mass - al - ah)
        for al, zl, ah, zh in tops.index
    ]
    assert 0 < np.nanmin(room - tops) < 5

    np.testing.assert_allclose(f.mass_yields, fymdn.predict(reaction, energy).mean, atol=1e-8)
    for name, places, yields in (
        ("mass", f.masses, f.mass_yields),
        ("charge", f.charges, f.charge_yields),
    ):
        counts = np.bincount(np.r_[events[f"light_{name}"], events[f"heavy_{name}"]], None, 300)
        assert yields.sum() == pytest.approx(2)
        assert (np.abs(counts[places] - n * yields) < 5 * np.sqrt(2 * n * yields) + 3).all()
    tke = pd.concat([events["tke_mev"]] * 2).groupby(
        np.r_[events["light_mass"], events["heavy_mass"]]
    )
    full = n * f.mass_yields > 2000
    error = 5 * (f.tke_width / np.sqrt(n * f.mass_yields / 2))[full]
    assert (np.abs(tke.mean()[f.masses[full]] - f.tke_mean[full]) < error).all()
    assert (np.abs(tke.std()[f.masses[full]] - f.tke_width[full]) < error).all()


@pytest.fixture(scope="module")
def drawn_and_counted(entries):
    counts = fymdn.read_counts(entries["23268"], "23268002").query("140 <= mass <= 146")
    measured = np.repeat(counts["tke_mev"], counts["counts"].astype(int))
    drawn = fymdn.fragments(CF).events(500_000).query("140 <= heavy_mass <= 146")["tke_mev"]
    return drawn, measured


def test_events_have_the_skew_of_counts_that_were_not_fitted(drawn_and_counted):
    drawn, measured = drawn_and_counted
    assert skew(drawn) == pytest.approx(skew(measured), abs=0.12)
    assert drawn.std() < measured.std()


def test_events_have_nearly_the_width_of_those_counts(drawn_and_counted):
    drawn, measured = drawn_and_counted
    assert 0.85 < drawn.std() / measured.std() < 1


def test_a_seed_repeats_and_bad_arguments_are_named():
    f = fymdn.fragments(CF)
    pd.testing.assert_frame_equal(f.events(50, seed=3), f.events(50, seed=3))
    assert not f.events(50, seed=3).equals(f.events(50, seed=4))
    assert "<img" in f._repr_html_()
    for call, message in ((f.events, "n is -1"), (f.draw, "index is -1"), (f.nuclides, "stage is")):
        with pytest.raises(ValueError, match=message):
            call(-1)


def test_draws_have_the_reported_covariances_and_go_with_those_of_the_masses():
    f, count = fymdn.fragments(CM, 1.0), 120
    draws = [f.draw(i, seed=5) for i in range(count)]
    np.testing.assert_allclose(draws[7].mass_yields, f.yields.sample(9, seed=5)[7], atol=1e-12)
    for name, covariance, wanted in (
        ("tke_mean", f.tke_covariance, f.mass_yields > 1e-2),
        ("charge_yields", f.charge_covariance, f.charge_yields > 1e-2),
    ):
        spread = np.std([getattr(own, name) for own in draws], axis=0)
        np.testing.assert_allclose(spread[wanted] ** 2 / covariance.diagonal()[wanted], 1, atol=0.5)
    hotter = fymdn.fragments(CM, 2.0)
    levels = [[own.draw(i).tke_mean[86] for i in range(12)] for own in (f, hotter)]
    assert np.corrcoef(levels)[0, 1] > 0.8
    events = draws[0].events(200_000)["tke_mev"]
    assert events.mean() == pytest.approx(draws[0].average_tke.value, abs=0.12)


@pytest.mark.parametrize(
    ("reaction", "energy", "recommended"),
    [(CF, None, 184.1), (U, "thermal", 170.5), ("Pu-239(n,f)", "thermal", 177.9)],
)
def test_the_mean_tke_is_near_the_calibration_standards(reaction, energy, recommended):
    assert fymdn.fragments(reaction, energy).average_tke.value == pytest.approx(
        recommended, abs=1.3
    )


def test_a_detector_sees_wider_energies_than_are_emitted():
    f = fymdn.fragments(U, "thermal")
    peaks = f.mass_yields > 1e-2
    assert (f.as_measured()["tke_width_mev"][peaks] > f.tke_width[peaks] + 0.2).all()


def test_the_even_odd_effect_fades_with_fissility_and_excitation():
    def effect(reaction, energy):
        f = fymdn.fragments(reaction, energy)
        return f.charge_yields @ (-1) ** f.charges / 2

    cold = [effect(name, "thermal") for name in ("Th-229(n,f)", U, "Pu-239(n,f)", "Cf-249(n,f)")]
    assert cold == sorted(cold, reverse=True)
    assert cold[1] == pytest.approx(0.22, abs=0.04)  # 23.7% at Lohengrin
    assert 0 < effect(U, 5.0) < cold[1] / 1.5
    assert effect("Np-237(n,f)", 1.0) == pytest.approx(0, abs=1e-9)


def test_nuclides_sum_to_the_yields_of_either_stage():
    f = fymdn.fragments(U, 8.0)
    for stage in ("pre-neutron", "post-neutron"):
        nuclides, y = f.nuclides(stage), fymdn.predict(U, 8.0, stage=stage)
        by_mass, by_charge = (nuclides.groupby(key)["yield"].sum() for key in ("mass", "charge"))
        np.testing.assert_allclose(by_mass.reindex(y.masses).fillna(0), y.mean, atol=1e-6)
        # The top nuclide has about half of its chain, and the charges' own errors besides.
        top = nuclides.query("mass == 140").nlargest(1, "yield").iloc[0]
        assert 0.3 < top["uncertainty"] / y.at(140).std[0] < 3
        np.testing.assert_allclose(
            by_charge.reindex(f.charges).fillna(0), f.charge_yields, atol=1e-6
        )


def test_masses_beyond_the_table_follow_the_drop():
    """The rule that extends the table, tried on the last two isotopes that it has."""
    misses = []
    for charge in range(32, 62):
        last = max(periodictable.elements[charge].isotopes)
        drop = np.diff(drop_binding_mev(charge, np.array([last - 2, last, last + 2]) - charge))
        steps = np.diff(mass_mev(charge, np.array([last - 2, last, last + 2]))) - 2 * mass_mev(0, 1)
        assert steps[1] == pytest.approx(-drop[1])
        assert mass_mev(charge, last) == pytest.approx(atom_mev(charge, last))
        misses.append(steps[0] + drop[0])
    assert np.abs(misses).mean() < 2


@pytest.mark.parametrize(
    "rows",
    [
        table("tke", 170.0, U, mass=[100, 119.5, 133, 150]),
        table("tke_width", 9.0, U, mass=[100, 119.5, 133, 150], resolution=3.0),
        table("mean_tke", [170.0], U),
        table("element_yield", 0.1, U, charge=[37, 50, 54]),
        table("mean_charge", 50.0, U, mass=[95, 130]),
        table("independent_yield", 0.01, U, mass=[95, 131, 140], charge=[38, 50, 55]),
        table("fractional_yield", 0.3, U, mass=[95, 131, 140], charge=[38, 50, 55]),
    ],
    ids=lambda rows: rows["quantity"][0],
)
def test_the_derivatives_match_finite_differences(rows):
    setup = fymdn.shipped().setup(measurement_table(rows.assign(energy_mev=9.0)))[0]
    rng = np.random.default_rng(0)
    sizes = np.concatenate([np.full(len(own), t.size) for t, own in setup.layout.places.items()])
    x = np.minimum(0.05, sizes) * rng.standard_normal(setup.layout.size)
    jacobian = setup.linearise(x)[1]
    for term, places in setup.layout.places.items():
        step = np.zeros_like(x)
        step[places] = 1e-5 * rng.standard_normal(len(places))
        change = (setup.linearise(x + step)[0] - setup.linearise(x - step)[0]) / 2
        np.testing.assert_allclose(jacobian @ step, change, 1e-4, 1e-11, err_msg=term.key)


@pytest.fixture(scope="module")
def updated():
    return fymdn.evaluate(curium())


def test_a_tke_curve_moves_its_own_tke_and_little_else(updated):
    old, new = fymdn.fragments(CM, 1.0), updated.fragments(CM, 1.0)
    assert 0.4 < new.average_tke.value - old.average_tke.value < 1.5
    assert new.average_tke.error < 0.9 * old.average_tke.error
    assert (
        np.abs(new.charge_yields - old.charge_yields)
        <= 0.2 * old.charge_covariance.diagonal() ** 0.5
    ).all()
    assert (np.abs(new.yields.mean - old.yields.mean) <= 0.2 * old.yields.std).all()
    assert new.yields.notes == old.yields.notes
    far = [m.fragments(CF).average_tke for m in (updated, fymdn)]
    assert abs(far[0].value - far[1].value) < 0.1 * far[1].error

    (row,) = updated.experiments.query("latest").itertuples()
    assert (row.experiment, row.measures, row.verdict[:6]) == ("mine", "kinetic energy", "Agrees")
    moved = new.average_tke.value - old.average_tke.value
    assert row.tke_offset_mev + moved == pytest.approx(1.5, abs=0.4)
    assert updated.sets["dataset"].iloc[-1] == new.sources["dataset"].item() == "mine"
    assert len(updated.data) == len(HEAVY)


def test_it_survives_saving_and_a_set_counts_once_and_can_be_taken_out(updated, tmp_path):
    updated.save(path := tmp_path / "model.npz")
    again = fymdn.evaluate(curium(dataset="renamed"), prior=path)
    assert again.findings["action"].tolist() == ["not counted again"]
    np.testing.assert_array_equal(
        again.fragments(CM, 1.0).tke_mean, updated.fragments(CM, 1.0).tke_mean
    )
    other = curium(-1.03, "other")
    swapped, direct = fymdn.evaluate(other, prior=path, exclude=["mine"]), fymdn.evaluate(other)
    np.testing.assert_allclose(*(m.fragments(CM, 1.0).tke_mean for m in (swapped, direct)))
    assert "mine" not in {*swapped.sets["dataset"], *swapped.experiments["experiment"]}


def test_a_wild_calibration_is_named_and_overruled():
    seen = fymdn.fragments(U, 1.0).as_measured().query("126 <= mass < 160")
    model = fymdn.evaluate(table("tke", seen["tke_mean_mev"] + 12, U, mass=seen["mass"]))
    verdict = model.experiments.query("latest")["verdict"].item()
    assert verdict == "Discrepant: its TKE(A) is 12 MeV too high."
    f = model.fragments(U, 1.0)
    assert f.average_tke.value == pytest.approx(fymdn.fragments(U, 1.0).average_tke.value, abs=0.2)
    assert "overruled mine" in f.notes[-1]
    assert "overruled" not in repr(f.yields)


def test_element_yields_teach_a_stronger_even_odd_effect_and_the_report_shows_them():
    old = fymdn.fragments(CM, 1.0)
    light, even = (old.charge_yields > 0.01) & (old.charges < 48), (-1) ** old.charges
    given = (old.charge_yields * (1 + 0.1 * even))[light]
    rows = table("element_yield", given, charge=old.charges[light], uncertainty=0.01 * given)
    others = [
        table("mean_tke", [185.0, 184.5], energy_mev=[1.0, 3.0], dataset="means"),
        table("tke_width", 9.0 + 0 * HEAVY, mass=HEAVY, dataset="widths"),
        table("mean_charge", [39.3, 54.6], mass=[100, 140], dataset="zp"),
        table("independent_yield", [0.03, 0.02], mass=[139, 140], charge=54, dataset="xenon"),
    ]
    model = fymdn.evaluate(pd.concat([rows, *others], ignore_index=True))
    gain = (model.fragments(CM, 1.0).charge_yields - old.charge_yields) @ even / 2
    assert 0.01 < gain < 0.1
    panels = {ax.get_ylabel(): ax for ax in model.plot().axes}
    assert len(panels) == 5
    drawn = panels["Y(Z) (per fission)"].containers[0][0].get_ydata()
    np.testing.assert_allclose(np.array(drawn, float), given)
    with pytest.raises(ValueError, match="holds no rows of yours"):
        fymdn.shipped().plot()


def test_a_catalogued_set_is_known_and_can_be_taken_out(entries):
    held = fymdn.evaluate(fymdn.read(entries["14579"]))
    assert set(held.findings.query("rule == 'prior'")["action"]) == {"not counted again"}
    assert set(held.experiments.query("latest")["measures"]) == {"masses", "kinetic energy"}
    without = fymdn.evaluate(curium(), exclude=["14579003"])
    old, new = (m.fragments("Cm-246(sf)") for m in (fymdn.shipped(), without))
    assert new.sources.empty
    assert new.tke_covariance.trace() > old.tke_covariance.trace()
    was, now = (shape_summary(f.yields)[:2] for f in (old, new))
    assert ((now["value"] - was["value"]).abs() < 0.5 * was["error"]).all()


def test_without_a_prior_they_are_set_aside_with_a_reason():
    masses = np.arange(90, 163)
    curve = table("yield", fymdn.model_yields(CF, masses), CF, mass=masses, energy_mev=0.0)
    tke = table("mean_tke", [184.0], CF, energy_mev=0.0, dataset="tke")
    model = fymdn.evaluate(pd.concat([curve, tke]), prior=None)
    assert model.sets["quantity"].tolist() == ["yield"]
    with pytest.raises(ValueError, match="need a prior that has them"):
        fymdn.evaluate(tke, prior=None)
    old = fymdn.load(Path(__file__).parent / "frozen" / "version_1" / "updated.npz")
    for own in (model, old):
        with pytest.raises(ValueError, match="has no kinetic energies or charges"):
            own.fragments(CF)


def test_terms_that_mean_something_else_are_refused():
    model = fymdn.shipped()
    laws = model.posterior.model.scission._replace(taper_u=5.0)
    changed = replace(model.posterior, model=replace(model.posterior.model, scission=laws))
    with pytest.raises(ValueError, match="no longer give the curves"):
        replace(model, posterior=changed).fragments(CF)


def test_a_supplied_covariance_counts():
    """An error that all points share leaves the level as open as it was."""
    rows, common = curium(), 0.04 * np.eye(len(HEAVY)) + 25
    model = fymdn.evaluate(rows, covariance={"mine": common})
    old, new = (m.fragments(CM, 1.0).average_tke for m in (fymdn.shipped(), model))
    assert abs(new.value - old.value) < 0.3
    assert new.error > 0.9 * old.error
