import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import fymdn
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.nature.fission import Fission
from fymdn.physics import neutrons
from fymdn.physics.chances import Chances
from fymdn.reactions import Reaction

U = Reaction.parse("U-235(n,f)")
MASSES = np.array([80.0, 95.4, 107, 117.5, 131, 140, 155.2])
AFTER = {"stage": "post-neutron"}
SETUPS = {
    "detector": {},
    "stated resolution": {"resolution": 2.5},
    "bins": {"bin_widths": np.full(len(MASSES), 4.0)},
    "product detector": AFTER,
    "radiochemistry": AFTER | {"instrument": "radiochemistry"},
    "separator": AFTER | {"instrument": "separator"},
    **{
        name: {"quantity": name}
        for name in (
            "mean_heavy_mass",
            "peak_light_mass",
            "width",
            "neutrons",
            "pair_neutrons",
            "nubar",
        )
    },
}


def fission(energy):
    return Fission.of(fymdn.shipped().posterior.model, U, energy)


@pytest.mark.parametrize("energy", [0, 14])
@pytest.mark.parametrize("name", SETUPS)
def test_the_derivatives_are_those_of_finite_differences(name, energy):
    setup = Setup(fission(energy), MASSES, hotter=fission(energy + 1), **SETUPS[name])
    sizes = np.concatenate([np.full(len(own), t.size) for t, own in setup.layout.places.items()])
    x, steps = np.random.default_rng(0).normal(0, sizes / 2), np.diag(1e-3 * sizes)
    values, jacobian = setup.linearise(x)
    differences = (setup.expect(x + steps)[0] - setup.expect(x - steps)[0]).T / 2e-3
    np.testing.assert_allclose(
        jacobian * sizes / values[:, None], differences / values[:, None], rtol=1e-3, atol=2e-7
    )
    assert np.abs(differences / values[:, None]).max() > 1e-4


def variance(y):
    return np.cov(y.masses, aweights=y.mean, ddof=0)


@pytest.mark.parametrize("fwhm", [3, 6])
def test_a_detector_adds_its_variance_and_nothing_else(fwhm):
    y = fymdn.predict("Pu-239(n,f)", 1)
    seen = y.as_measured(fwhm)
    assert variance(seen) - variance(y) == pytest.approx((fwhm / 2.3548) ** 2, rel=0.01)
    assert np.abs(seen.mean - gaussian_filter1d(y.mean, fwhm / 2.3548)).max() < 1.5e-3
    np.testing.assert_allclose(seen.sample(3).sum(1), 2)
    assert y.as_measured(0) is y


def test_a_bin_is_the_mean_of_its_masses():
    own = fission(2)
    whole, binned = (
        Setup(own, own.masses),
        Setup(own, np.array([128.0, 140, 150]), bin_widths=np.full(3, 5.0)),
    )
    curve = whole.expect(x := np.zeros(whole.layout.size))[0]
    means = [curve[np.abs(own.masses - mass) <= 2].mean() for mass in binned.masses]
    np.testing.assert_allclose(binned.expect(x)[0], means, rtol=0.015)
    assert means[0] > 1.1 * curve[own.masses == 128]


def test_products_are_fragments_less_their_neutrons_event_by_event():
    own, rng = fission(2), np.random.default_rng(0)
    x = fymdn.shipped().draws(U).mean
    before, each = own.yields(x)[0], own.neutrons(x)[0]
    after = own.yields(x, "post-neutron")[0]
    assert after.sum() == pytest.approx(2)
    assert after @ own.masses == pytest.approx(236 - own.nubar(x)[0][0])
    # A binomial with the same mean stands in for P(n | A).
    events = rng.choice(len(before), 10**6, p=before / 2)
    counted = np.bincount(events - rng.binomial(5, each[events] / 5), minlength=len(before))
    assert np.abs(2e-6 * counted - after).max() < 3e-3 < np.abs(before - after).max() / 4


def test_the_multiplicities_have_the_mean_asked_for():
    mean, spread = np.array([0.2, 1.0, 3.5]), np.array([0.6, 0.8, 1.4])
    weights = neutrons.multiplicities(neutrons.location_for(mean, spread), spread)
    np.testing.assert_allclose(neutrons.COUNTS @ weights, mean, rtol=1e-6)


def test_the_chances_follow_cgmfs(cgmf):
    lines = (cgmf / "multichancefission.dat").read_text().splitlines()
    misses = []
    for fields in (line.split() for line in lines if not line.startswith("#")):
        if len(fields) == 3:
            reaction = Reaction(*divmod(int(fields[0]), 1000), spontaneous=False)
        elif len(fields) == 5 and sum(theirs := [float(f) / 100 for f in fields[1:]]) > 0.99:
            ours = {chance.lost: chance.share for chance in Chances()(reaction, float(fields[0]))}
            misses += [ours.get(lost, 0) - share for lost, share in enumerate(theirs)]
    assert len(misses) > 1000
    assert np.sqrt(np.mean(np.square(misses))) < 0.08


def test_each_nucleus_has_its_own_threshold():
    light, heavy = (Chances()(Reaction.parse(f"{name}(n,f)"), 5.5) for name in ("U-233", "Np-237"))
    assert light[1].share == pytest.approx(0.3, abs=0.05)
    assert (light[1].mass, len(heavy)) == (233, 1)
