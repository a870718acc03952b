import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.cf252 import measured_cf252
from fymdn.cli import main

U, PU = "U-235(n,f)", "Pu-239(n,f)"


def mean_heavy_masses(y, n=2000):
    heavy = y.sample(n, seed=3) * (y.masses > y.masses.mean())
    return heavy @ y.masses / heavy.sum(1)


def correlation(*cases, n=2000):
    return np.corrcoef(*(mean_heavy_masses(fymdn.predict(*case), n) for case in cases))[0, 1]


def test_a_row_is_one_draw_at_every_reaction_and_energy():
    assert correlation((U, 4.5), (U, 4.75)) > 0.9
    assert correlation((U, 4.5), (U, 4.75)) > correlation((U, 4.5), (U, 14)) + 0.3
    assert abs(correlation((U, 0), (PU, 0))) < 0.3
    # Unmeasured neighbours have the error of the systematics in common.
    assert correlation(("Bk-249(n,f)", 1), ("Bk-250(n,f)", 1), n=20_000) > 0.3
    y = fymdn.predict(U, 2)
    np.testing.assert_allclose(y.sample(50, seed=1)[:5], y.sample(5, seed=1))


def test_the_cross_covariance_is_that_of_the_drawn_curves():
    first, second = (
        fymdn.predict(U, 2, [95, 134, 150]),
        fymdn.predict(U, 2.5, [94, 133], stage="post-neutron"),
    )
    drawn = np.corrcoef(first.sample(20000, seed=5).T, second.sample(20000, seed=5).T)[:3, 3:]
    ours = fymdn.cross_covariance(first, second) / np.outer(first.std, second.std)
    np.testing.assert_allclose(ours, drawn, atol=0.03)
    assert np.abs(drawn).max() > 0.2
    np.testing.assert_allclose(fymdn.cross_covariance(first, first), first.covariance, atol=1e-18)


def test_an_average_keeps_the_correlations():
    parts, weights = (
        [fymdn.predict(U, 1), fymdn.predict(U, 2), fymdn.predict(PU, 1)],
        [0.5, 0.3, 0.2],
    )
    mixed = fymdn.average(parts, [5, 3, 2])
    assert (mixed.masses[0], mixed.masses[-1], mixed.mean.sum()) == (48, 190, pytest.approx(2))
    cut = [y.at([100, 140]) for y in parts]
    pairs = [
        (a * b, y, z)
        for a, y in zip(weights, cut, strict=True)
        for b, z in zip(weights, cut, strict=True)
    ]
    exact = sum(weight * fymdn.cross_covariance(y, z) for weight, y, z in pairs)
    np.testing.assert_allclose(mixed.at([100, 140]).covariance, exact)
    np.testing.assert_allclose(
        fymdn.average(cut, weights).sample(4, seed=2),
        np.tensordot(weights, [y.sample(4, seed=2) for y in cut], 1),
    )
    assert mixed.nubar.value == pytest.approx(np.dot(weights, [y.nubar.value for y in parts]))
    assert np.diff(mixed.as_measured().measurement_interval([140]), axis=0) > 0
    assert "20.0% of fissions" in repr(mixed)


def test_what_cannot_be_combined_is_refused(cf_model):
    y, own = fymdn.predict("Cf-252(sf)"), fymdn.evaluate(measured_cf252(), prior=None)
    for other, message in (
        (own.predict("Cf-252(sf)"), "different evaluations"),
        (cf_model.predict("Cf-252(sf)"), "spread of samples"),
        (fymdn.predict("Cf-252(sf)", stage="post-neutron"), "mixes the stages"),
        (y.at([140]), "same masses"),
    ):
        with pytest.raises(ValueError, match=message):
            fymdn.average([y, other], [1, 1])
    with pytest.raises(ValueError, match="none negative"):
        fymdn.average([y, y], [2, -1])


def test_several_energies_come_with_their_joint_covariance(tmp_path):
    assert main(["predict", U, "--energy-mev", "1", "3", "--out", str(tmp_path)]) == 0
    joint = pd.read_csv(
        tmp_path / "U-235_nf_joint_covariance.csv", index_col=["energy_mev", "mass"]
    )
    expected = fymdn.cross_covariance(fymdn.predict(U, 1, [140]), fymdn.predict(U, 3, [96]))
    assert joint.loc[(1, 140), "3 MeV, 96"] == pytest.approx(expected.item())
    assert np.linalg.eigvalsh(joint).min() > -1e-15
