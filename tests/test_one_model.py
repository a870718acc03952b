"""Masses, neutrons, energies and charges as parts of one model, with one update."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from test_fit import curve, heavy_mass
from test_fragments import CM, curium, table

import fymdn
from fymdn import quantities
from fymdn.evaluation.experiments.forward import masses, repeated
from fymdn.metrics import shape_summary


def test_any_order_of_updates_gives_the_result_of_one_step(tmp_path):
    nubar = fymdn.predict(CM, 1).nubar
    parts = curium(), table("nubar", [nubar.value + nubar.error], dataset="nu", uncertainty=0.02)
    whole = fymdn.evaluate(pd.concat(parts, ignore_index=True))
    for first, second in permutations(parts):
        fymdn.evaluate(first).save(tmp_path / "first.npz")
        steps = fymdn.evaluate(second, prior=tmp_path / "first.npz")
        for case in ((CM, 1.0), ("Cm-248(sf)", None)):
            ours, theirs = (model.fragments(*case) for model in (steps, whole))
            assert ours.average_tke == pytest.approx(theirs.average_tke, abs=1e-3)
            assert ours.yields.nubar == pytest.approx(theirs.yields.nubar, abs=1e-4)


def test_a_draw_with_more_neutrons_has_less_kinetic_energy():
    f = fymdn.fragments(CM, 1.0)
    # The sum of the two masses falls by ν̄.
    nubar = 248 - fymdn.predict(CM, 1.0, stage="post-neutron").sample(40) @ f.masses
    drawn = [f.draw(i) for i in range(40)]
    tke = [own.mass_yields @ own.tke_mean / 2 for own in drawn]
    assert -11 < np.polyfit(nubar, tke, 1)[0] < -4  # a neutron costs about 7 MeV


def test_a_measurement_informs_other_nuclei():
    model = fymdn.evaluate(curium(3.0))
    for neighbour in ("Cm-248(sf)", "Bk-249(sf)"):
        old, new = (m.fragments(neighbour).average_tke for m in (fymdn, model))
        assert 0.005 < new.value - old.value < old.error
        assert new.error < old.error
    assert (
        np.abs(
            fymdn.evaluate(curve("a")).predict("Cm-248(sf)").mean - fymdn.predict("Cm-248(sf)").mean
        ).max()
        > 1e-6
    )


@pytest.fixture(scope="module")
def isobars():
    """The independent yields of three isobars, each a quarter above the prior's."""
    rows = fymdn.fragments(CM, 1.0).nuclides("post-neutron").query("135 <= mass <= 137")
    rows = rows[rows["yield"] > 1e-3].reset_index(drop=True)
    places = {name: rows[name] for name in ("mass", "charge")}
    return table(
        "independent_yield", 1.25 * rows["yield"], **places, uncertainty=rows["yield"] / 50
    )


def chains(model):
    return model.predict(CM, 1.0, [135, 136, 137], stage="post-neutron")


def test_independent_yields_inform_the_mass_yields(isobars):
    old, new = chains(fymdn), chains(fymdn.evaluate(isobars))
    assert ((new.mean > 1.05 * old.mean) & (new.mean < 1.25 * old.mean)).all()
    assert (new.std / new.mean < 0.7 * old.std / old.mean).all()


def test_an_experiments_isobars_count_once_beside_their_sums(isobars):
    sums = isobars.groupby("mass", as_index=False)[["yield", "uncertainty"]].sum()
    sums = table("yield", sums["yield"], **sums[["mass", "uncertainty"]], dataset="sums")
    sums = sums.assign(stage="post-neutron", instrument="separator", experiment="mine")
    alone, both, other = (
        chains(fymdn.evaluate(pd.concat([sums, *more], ignore_index=True))).std.sum()
        for more in ([], [isobars], [isobars.assign(experiment="another")])
    )
    assert other < 0.9 * alone
    assert both == pytest.approx(alone, rel=0.04)


def test_a_new_quantity_takes_an_entry_and_a_forward_function(monkeypatch):
    def offset(setup, x):
        """How far the mean heavy mass lies above the tin shell."""
        value, pull_back = masses.mean_heavy(setup, x)
        return repeated(len(setup.masses), value[..., :1] - 132, pull_back)

    entry = quantities.Quantity(
        "offset", "u", ("mass",), quantities.OF_MASSES, "masses:offset", errors=(0.2, 0.05)
    )
    monkeypatch.setitem(quantities.QUANTITIES, "offset", entry)
    monkeypatch.setattr(masses, "offset", offset, raising=False)
    typed = pd.DataFrame({"quantity": ["offset"], "A": 132, "value": 9.0, "error": 0.1})
    given = fymdn.read(typed, reaction=CM, energy_mev=1.0)
    model = fymdn.evaluate(given)
    known = fymdn.evaluate(table("mean_heavy_mass", [np.nan], mass=141.0, uncertainty=0.1))
    assert heavy_mass(model)["value"] == pytest.approx(heavy_mass(known)["value"], abs=0.01)
    assert heavy_mass(model)["error"] < 0.8 * heavy_mass(fymdn)["error"]
    assert model.experiments["standing"].iloc[0] == known.experiments["standing"].iloc[0]
    assert model.plot().axes[0].get_ylabel() == "Offset (u)"


def test_what_is_expected_of_rows_is_what_the_results_show():
    y, f = fymdn.predict(CM, 1.0).as_measured(), fymdn.fragments(CM, 1.0)
    rows = pd.concat(
        [
            table("mean_tke", [180.0]),
            table("yield", [0.05], mass=140),
            table("mean_heavy_mass", [np.nan], mass=141),
            table("nubar", [3.0]),
        ]
    )
    shape = shape_summary(y).iloc[0]
    shown = [f.average_tke, (*y.at(140).mean, *y.at(140).std), shape[["value", "error"]], y.nubar]
    found = fymdn.shipped().expected(rows)
    (values, errors) = np.array(shown, float).T
    assert (np.abs(found["expected"] - values) < 0.2 * errors).all()
    np.testing.assert_allclose(found["expected_error"], errors, rtol=0.1)


def test_exclude_takes_an_entry_with_no_table(entries):
    model = fymdn.evaluate(None, exclude=["14579"])
    gone = {finding.dataset for finding in model.changes.removed}
    assert gone == {name for name in fymdn.shipped().sets["dataset"] if name.startswith("14579")}
    assert "14579" not in {*model.sets["experiment"], *model.experiments["experiment"]}
    with pytest.raises(ValueError, match="'1457', which is no dataset, experiment or EXFOR entry"):
        fymdn.evaluate(None, exclude="1457")


def test_taking_out_a_set_that_hardly_counts_moves_nothing(entries):
    sets = fymdn.shipped().sets.query("reaction == 'Cf-252(sf)' and quantity == 'mean_heavy_mass'")
    old = fymdn.predict("Cf-252(sf)", masses=range(80, 173))
    new = fymdn.evaluate(None, exclude=sets["dataset"][:1]).predict("Cf-252(sf)", masses=old.masses)
    assert np.abs((new.mean - old.mean) / old.std).max() < 0.1
    np.testing.assert_allclose(new.std, old.std, rtol=0.1)


def test_the_users_own_experiments_lead_the_table():
    first = fymdn.evaluate(curium(dataset="earlier"))
    experiments = fymdn.evaluate(curve("mine"), prior=first).experiments
    assert list(experiments["experiment"][:2]) == ["mine", "earlier"]


def test_the_changes_are_records_and_a_revision_spares_its_datasets_other_sets(tmp_path):
    first = pd.concat([curve("mine"), curium(), curve("old", shift=0.5)], ignore_index=True)
    valley = np.where(abs(curve("mine")["mass"] - 124) < 3, 2, 1)
    revised = curve("mine").assign(**{"yield": lambda rows: rows["yield"] * valley})
    given = pd.concat([revised, curium(dataset="again")], ignore_index=True)
    model = fymdn.evaluate(given, prior=fymdn.evaluate(first), exclude="old")
    changes = model.changes
    assert changes.added == (("mine", CM, 1.0, "yield", "pre-neutron"),)
    assert [(own.dataset, own.earlier) for own in changes.replaced] == [("mine", "mine")]
    assert [(own.dataset, own.earlier) for own in changes.repeated] == [("again", "mine")]
    assert [own.dataset for own in changes.removed] == ["old"]
    assert sorted(model.added["quantity"].unique()) == ["tke", "yield"]
    model.save(tmp_path / "model.npz")
    loaded = fymdn.load(tmp_path / "model.npz")
    assert loaded.changes == changes
    assert len(loaded.plot().axes) == 3  # the yields on two scales, and the energies
