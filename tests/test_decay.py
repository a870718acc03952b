"""The decay data, against SANDY's own algebra, a published library and closed forms."""

import numpy as np
import pandas as pd
import pytest
from conftest import reference
from scipy.integrate import quad

from fymdn import decay

NAME = ["charge", "mass", "isomer"]


@pytest.fixture(scope="module")
def library():
    return decay.library()


def weights(library, *row, cumulative=True):
    return library.counting(*np.array(row, float)[:, None], cumulative).toarray()[0]


def test_jeffs_independent_yields_decay_into_its_own_cumulative_ones(library):
    table = pd.read_csv(reference("libraries") / "nuclide_yields.csv")
    own = table.query("library == 'JEFF-4.0' and reaction == 'U-235(n,f)' and energy_mev < 0.1")
    own = own.assign(state=library.find(*own[NAME].to_numpy(float).T)).query("mass > 65")
    independent = np.bincount(own["state"].clip(0), own["independent"], len(library.states))
    own = own.query("cumulative > 1e-3")
    ours = (library.cumulative @ independent)[own["state"]]
    assert len(own) > 250
    np.testing.assert_allclose(ours, own["cumulative"], rtol=0.01)


def test_every_atom_ends_one_chain_and_only_neutrons_change_its_mass(library):
    np.testing.assert_allclose(library.chains.sum(0), 1)
    bromine = library.find(*np.array([[35.0], [87], [0]]))[0]
    ends = dict(zip(decay.MASSES, library.chains.toarray()[:, bromine], strict=True))
    assert (ends[86], ends[87]) == pytest.approx((0.025, 0.975), abs=0.002)


def test_an_atom_passes_a_nuclide_once_whichever_states_it_takes(library):
    iodine, isomer = library.find(*np.array([[53.0, 54], [135, 135], [0, 1]]))
    whole, ground, excited = (weights(library, 54, 135, state) for state in (np.nan, 0, 1))
    assert (whole[iodine], whole[isomer], ground[iodine]) == pytest.approx((1, 1, 1), abs=1e-4)
    assert excited[iodine] == pytest.approx(0.165, abs=0.01)
    assert weights(library, 54, 135, np.nan, cumulative=False).sum() == 2
    assert not weights(library, 56, 140, 0)[isomer] and not weights(library, 54, 135, 2).any()


def test_states_share_by_the_integral_of_the_spin_distribution(library):
    shares, slopes = library.shares(np.array(7.5))
    np.testing.assert_allclose(np.bincount(library.nuclide[library.split], shares).max(), 1)
    np.testing.assert_allclose(shares.sum(), len(set(library.nuclide[library.split])))

    def density(spin):
        return (2 * spin + 1) * np.exp(-((spin + 0.5) ** 2) / 7.5**2)

    # Xe-135 has the spins 3/2 and 11/2.
    isomer = library.split == library.find(*np.array([[54.0], [135], [1]]))
    assert shares[isomer] == pytest.approx(quad(density, 3.5, 99)[0] / quad(density, -0.5, 99)[0])
    higher = library.shares(np.array(7.5 * np.exp(1e-6)))[0]
    np.testing.assert_allclose((higher - shares) / 1e-6, slopes, atol=1e-5)


def test_a_damaged_cache_is_read_anew(library, tmp_path, monkeypatch):
    monkeypatch.setenv("FYMDN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(decay, "_read", lambda: library)
    decay.library.__wrapped__()
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:1000])
    assert decay.library.__wrapped__() is library
    np.testing.assert_array_equal(decay.library.__wrapped__().branches, library.branches)
