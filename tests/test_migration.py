from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.metrics import shape_summary

FROZEN, FROZEN_2 = (Path(__file__).parent / "frozen" / f"version_{n}" for n in (1, 2))
CM = "Cm-245(n,f)"
EXPECTED = pd.concat(
    [
        pd.read_csv(FROZEN / "yields.csv").assign(version=1, stage="pre-neutron"),
        pd.read_csv(FROZEN_2 / "yields.csv").assign(version=2),
    ]
).query("file != 'samples'")
CASES = EXPECTED.groupby(["version", "file", "reaction", "energy_mev", "stage"])


@pytest.fixture(scope="module")
def both_ways(tmp_path_factory):
    """A frozen evaluation as it is, and saved again."""

    @cache
    def load(version, name):
        model = fymdn.load((FROZEN, FROZEN_2)[version - 1] / f"{name}.npz")
        model.save(again := tmp_path_factory.mktemp("again") / "model.npz")
        return model, fymdn.load(again)

    return load


@pytest.mark.parametrize("case", list(CASES.groups), ids=str)
def test_an_earlier_evaluation_predicts_as_it_did(case, both_ways):
    (version, name, reaction, energy, stage), was = case, CASES.get_group(case)
    for model in both_ways(version, name):
        y = model.predict(reaction, energy, was["mass"], stage=stage)
        # Both are Monte Carlo moments, which agree least where the band is wide.
        assert (np.abs(y.mean - was["mean"]) < 0.03 * was["std"]).all()
        tall = (was["mean"] > 3e-3).to_numpy()
        np.testing.assert_allclose(y.mean[tall], was["mean"][tall], rtol=2e-3)
        np.testing.assert_allclose(y.std[tall], was["std"][tall], rtol=0.03)
    width = np.diff(y.measurement_interval(level=0.68), axis=0)[0]
    np.testing.assert_allclose(
        width[tall], (was["measured_high"] - was["measured_low"])[tall], rtol=0.12
    )
    assert ("4.5 u FWHM" in repr(y)) == (version == 1)


@pytest.mark.parametrize("reaction", ["Cf-252(sf)", "Cm-247(n,f)", "Am-241(n,f)", "Pu-243(n,f)"])
def test_a_version_2_evaluation_has_the_fragments_that_it_had(reaction, both_ways):
    was, charges = (
        pd.read_csv(FROZEN_2 / f"{name}.csv").query(
            "reaction == @reaction", local_dict={"reaction": reaction}
        )
        for name in ("energies", "charges")
    )
    for model in both_ways(2, "updated"):
        f = model.fragments(reaction, was["energy_mev"].iloc[0])
        now = f.to_frame().join(f.as_measured().add_prefix("measured_")).set_index("mass")
        for name in now.filter(like="tke"):
            tolerance = 0.03 if "uncertainty" in name else 2e-4
            np.testing.assert_allclose(now.loc[was["mass"], name], was[name], tolerance)
        assert f.average_tke.value == pytest.approx(was["average_tke_mev"].iloc[0], abs=0.01)
        assert f.average_tke.error == pytest.approx(was["average_tke_error_mev"].iloc[0], rel=0.03)
        places = f.charges.searchsorted(charges["charge"])
        assert (np.abs(f.charge_yields[places] - charges["mean"]) < 0.03 * charges["std"]).all()
        errors = f.charge_covariance.diagonal()[places] ** 0.5
        np.testing.assert_allclose(errors, charges["std"], rtol=0.08)


def test_a_version_2_prior_knows_what_it_was_before_its_users_rows(both_ways):
    old = both_ways(2, "updated")[0]
    without = fymdn.evaluate(None, prior=old, exclude=old.added["dataset"].unique())
    again = fymdn.evaluate(old.added, prior=without)
    for reaction in ("Cm-247(n,f)", "Am-241(n,f)"):
        was, bare, now = (
            m.predict(reaction, 1.0, np.arange(128, 156)) for m in (old, without, again)
        )
        assert bare.std.sum() > 1.02 * was.std.sum()
        assert (np.abs(now.mean - was.mean) < 0.15 * was.std).all()
        assert now.std.sum() == pytest.approx(was.std.sum(), rel=0.03)
    was, bare, now = (m.fragments("Cm-247(n,f)", 1.0).average_tke for m in (old, without, again))
    assert abs(now.value - was.value) < 0.2 * was.error < abs(bare.value - was.value)


@pytest.mark.parametrize(
    ("path", "reaction", "energy"),
    [
        (FROZEN / "updated.npz", CM, 1),
        (FROZEN / "updated.npz", "Cm-243(n,f)", 1),
        (FROZEN / "no_prior.npz", "Cf-252(sf)", 0),
        (FROZEN_2 / "updated.npz", "Cm-247(n,f)", 1),
        (FROZEN_2 / "updated.npz", "Cm-243(n,f)", 1),
        (FROZEN_2 / "no_prior.npz", "Cf-252(sf)", 0),
    ],
)
def test_an_earlier_evaluation_serves_as_a_prior(path, reaction, energy, tmp_path):
    before = fymdn.load(path).predict(reaction, energy)
    masses, drawn = before.masses[30:-30], before.as_measured().sample(40)[:, 30:-30]
    # Of the curves that the prior allows, one whose peaks lie far out.
    outermost = drawn[(drawn @ np.abs(masses - masses.mean())).argmax()]
    table = pd.DataFrame(
        {"reaction": reaction, "energy_mev": energy, "mass": masses, "yield": outermost}
    )
    fymdn.evaluate(table, prior=path).save(tmp_path / "new.npz")
    after = fymdn.load(tmp_path / "new.npz").predict(reaction, energy)
    old, new = (shape_summary(y).iloc[0] for y in (before, after))
    assert 0.2 < (new["value"] - old["value"]) / old["error"] < 3
    assert new["error"] < old["error"]


def test_a_version_1_prior_still_knows_its_sets_and_says_what_it_cannot_do():
    from fymdn.cf252 import measured_cf252

    old = fymdn.load(FROZEN / "updated.npz")
    assert (fymdn.evaluate(measured_cf252(), prior=old).findings["rule"] == "prior").sum() == 4
    with pytest.raises(ValueError, match="holds only pre-neutron yields"):
        old.predict(CM, 1, stage="post-neutron")
