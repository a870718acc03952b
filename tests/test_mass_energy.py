import numpy as np
import pandas as pd
import pytest
from made_up_exfor import entry
from scipy.stats import skew, skewnorm

import fymdn

U = "U-238(n,f)"
SKEWED = skewnorm(-4, scale=12)


def location(mass, energy):
    return 190 - 0.8 * (mass - 130) - 0.5 * energy


@pytest.fixture(scope="module")
def counts():
    axes = {"energy_mev": [1.0, 3, 5], "mass": np.arange(130, 150), "tke_mev": np.arange(110, 215)}
    cells = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    expected = (
        1e3
        * (cells["mass"] - 125)
        * SKEWED.pdf(cells["tke_mev"] - location(cells["mass"], cells["energy_mev"]))
    )
    return cells.assign(reaction=U, counts=np.random.default_rng(0).poisson(expected))


@pytest.fixture(scope="module")
def model(counts):
    return fymdn.fit_mass_energy(counts, nodes=4)


def test_it_recovers_the_moments_between_the_energies(model):
    moments = model.moments(2)
    np.testing.assert_allclose(
        moments["tke_mean_mev"], location(moments["mass"], 2) + SKEWED.mean(), atol=0.15
    )
    np.testing.assert_allclose(moments["tke_width_mev"], SKEWED.std(), rtol=0.02)
    np.testing.assert_allclose(moments["yield"], 2 * (moments["mass"] - 125) / 290, rtol=0.04)


def test_drawn_events_have_the_skew_and_the_yields(model):
    events = model.sample(100_000, 2)
    offsets = events["tke_mev"] - location(events["mass"], 2)
    assert skew(offsets) == pytest.approx(SKEWED.stats("s"), abs=0.1)
    assert events["mass"].mean() == pytest.approx(
        np.average(np.arange(130, 150), weights=np.arange(5, 25)), abs=0.08
    )
    density = model.log_density(events["mass"], events["tke_mev"], 2)
    assert -density.mean() == pytest.approx(SKEWED.entropy(), abs=0.01)


def test_it_saves_and_refuses_other_energies(model, tmp_path):
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(fymdn.load(tmp_path / "model").sample(5, 3), model.sample(5, 3))
    with pytest.raises(ValueError, match="cover 1 to 5 MeV"):
        model.moments(6)
    with pytest.raises(ValueError, match="energy_mev is missing"):
        model.moments()


def test_fractions_are_not_counts(counts):
    with pytest.raises(ValueError, match="numbers of events"):
        fymdn.fit_mass_energy(counts.assign(counts=counts["counts"] / counts["counts"].sum()))


def test_an_energy_column_is_the_total_only_if_it_is_that_large(tmp_path):
    def read(energies):
        data = {"E MEV": energies, "MASS NO-DIM": ["139.", "140."], "DATA NO-DIM": ["3.", "5."]}
        (path := tmp_path / "joint.x4").write_text(
            entry(reaction="92-U-238(N,F)MASS,PRE,FY/DE,,RAW", data=data)
        )
        return fymdn.read_counts(path)

    assert read(["170.", "171."]).iloc[1].tolist() == ["99999002", U, 0.5, 140, 171, 5]
    with pytest.raises(ValueError, match="of one fragment"):
        read(["70.", "71."])
