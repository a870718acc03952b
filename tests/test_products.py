from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

import fymdn
from fymdn.metrics import shape_summary
from notebooks.studies import simulation

U, CF, CM = "U-235(n,f)", "Cf-252(sf)", "Cm-247(n,f)"
POST = "post-neutron"


@pytest.mark.parametrize(
    ("reaction", "energy", "total"), [(U, 0, 236), (CF, 0, 252), ("Th-232(n,f)", 20, 233)]
)
def test_products_sum_to_2_and_their_mass_agrees_with_nubar(reaction, energy, total):
    y = fymdn.predict(reaction, energy, stage=POST)
    drawn = y.sample(2000)
    np.testing.assert_allclose(drawn.sum(1), 2, atol=1e-12)
    assert total - y.mean @ y.masses == pytest.approx(y.nubar.value, abs=1e-3)
    assert (drawn @ y.masses).std() == pytest.approx(y.nubar.error, rel=0.1)


def test_well_known_values_come_out():
    # Prompt ν̄ from the IAEA's neutron standards, less the delayed neutrons.
    for reaction, nubar in ((U, 2.41), (CF, 3.76), ("Pu-239(n,f)", 2.87)):
        value, error = fymdn.predict(reaction, 0).nubar
        assert value == pytest.approx(nubar, abs=2.5 * error)
        assert error < 0.05
    chains = fymdn.predict(U, 0, [99, 134, 140, 147], stage=POST).as_measured()
    np.testing.assert_allclose(chains.mean, [0.0611, 0.0787, 0.0622, 0.0225], rtol=0.05)
    sawtooth = fymdn.predict(CF).neutrons.set_index("mass")["neutrons"]
    assert sawtooth[120] > 2.8 > 1 > sawtooth[130]


def test_the_true_curve_is_sharper_than_a_detector_sees_it():
    true = fymdn.predict(U, 0)
    assert true.at(72).mean < 3e-7
    assert true.as_measured().at(72).mean > 10 * true.at(72).mean
    widths = [shape_summary(y)["value"].iloc[1] for y in (true, true.as_measured())]
    assert widths[0] < 5.45 < 5.55 < widths[1]
    assert fymdn.predict(CF, masses=126).mean < 1.3e-3
    assert shape_summary(fymdn.predict("Th-229(n,f)", 0))["value"].iloc[0] == pytest.approx(
        141, abs=0.5
    )


def test_second_chance_makes_a_step_in_the_valley():
    def valleys(predict):
        return np.array([predict(e).at(116).mean[0] for e in (4, 5.8, 7, 9)])

    every = valleys(partial(fymdn.predict, "Th-232(n,f)"))
    first = valleys(lambda e: fymdn.predict("Th-233", excitation_mev=4.786 + e))
    assert every[0] < every[2] < every[1] < every[3]
    assert (np.diff(first) > 0).all()
    assert first[0] == pytest.approx(every[0], rel=1e-3)
    np.testing.assert_allclose(
        fymdn.predict("Cf-252", excitation_mev=0).mean, fymdn.predict(CF).mean
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reaction": U, "excitation_mev": 9}, "fissioning nucleus alone"),
        ({"reaction": "U-236", "excitation_mev": 40}, "from 0 to 26.5"),
        ({"reaction": "uranium", "excitation_mev": 9}, "unknown nucleus"),
        ({"reaction": CF, "stage": "post"}, "must be one of"),
    ],
)
def test_a_bad_request_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fymdn.predict(**arguments)


def test_the_notes_name_an_isomer_and_a_threshold():
    isomer = fymdn.predict("U-235m(n,f)", 0)
    np.testing.assert_array_equal(isomer.std, fymdn.predict(U, 0).std)
    assert "treated as its ground state" in repr(isomer)
    assert "below the fission threshold" in repr(fymdn.predict("U-238(n,f)", 0.1))
    assert "threshold" not in repr(isomer) + repr(fymdn.predict("U-238(n,f)", 2))


def blurred(fwhm, strays=0):
    y, core = fymdn.predict(U, 0), fwhm / 2.355 / np.sqrt(1 + strays * (2.5**2 - 1))
    both = [gaussian_filter1d(y.sample(1, seed=4)[0], own * core) for own in (1, 2.5)]
    yields = np.average(both, axis=0, weights=[1 - strays, strays])
    errors = np.sqrt(2e-6 * yields)
    rows = {
        "mass": y.masses,
        "yield": np.random.default_rng(0).normal(yields, errors),
        "uncertainty": errors,
    }
    return pd.DataFrame(rows)[yields > 2e-5].assign(reaction="U-235(nth,f)")


@pytest.mark.parametrize("fwhm", [1, 2.5, 4, 6])
@pytest.mark.parametrize(("strays", "sigmas"), [(0.08, 1), (0, 2)])
def test_a_resolution_comes_back_within_its_error(fwhm, strays, sigmas, request):
    found, stated = (
        fymdn.evaluate(blurred(fwhm, strays).assign(resolution=given)).experiments.iloc[0]
        for given in (np.nan, fwhm)
    )
    error = found["resolution_error_u"]
    assert found["resolution_fwhm_u"] == pytest.approx(fwhm, abs=sigmas * error)
    assert error < max(0.8, 2 - fwhm / 2)
    assert found["verdict"].startswith("Agrees")
    assert stated["resolution_error_u"] < min(0.2 * fwhm, error)
    if (fwhm, strays) == (2.5, 0):
        request.applymarker(pytest.mark.xfail(strict=True, reason="2.06σ: it is given strays"))
    assert stated["resolution_fwhm_u"] == pytest.approx(fwhm, abs=2 * stated["resolution_error_u"])


def test_products_and_neutrons_update_an_unmeasured_reaction():
    before = fymdn.predict(CM, 1, stage=POST)
    masses, truth = np.arange(86, 158, 2), before.as_measured().sample(1, seed=1)[0]
    chains = truth[before.masses.searchsorted(masses)]
    sawtooth = before.neutrons.query("100 <= mass <= 150")
    table = pd.concat(
        [
            pd.DataFrame(
                {
                    "dataset": "chains",
                    "stage": POST,
                    "mass": masses,
                    "yield": chains,
                    "uncertainty": 0.02 * chains,
                }
            ),
            pd.DataFrame(
                {
                    "dataset": "ν",
                    "quantity": "neutrons",
                    "mass": sawtooth["mass"],
                    "yield": sawtooth["neutrons"],
                    "uncertainty": 0.05,
                }
            ),
        ]
    )
    after = fymdn.evaluate(table.assign(reaction=CM, energy_mev=1)).predict(CM, 1, stage=POST)
    assert np.abs(after.mean - truth).sum() < 0.6 * np.abs(before.mean - truth).sum()
    assert (
        after.neutrons["uncertainty"][50:100].sum()
        < 0.8 * before.neutrons["uncertainty"][50:100].sum()
    )


def test_a_spectrum_says_less_of_the_valley_than_one_energy():
    valley = fymdn.predict(CM, 3, np.arange(119, 125), stage=POST)
    table = pd.DataFrame(
        {
            "reaction": CM,
            "energy_mev": 3,
            "stage": POST,
            "mass": valley.masses,
            "yield": valley.mean,
            "uncertainty": 0.03 * valley.mean,
        }
    )
    sharp, broad = (
        fymdn.evaluate(table.assign(energy_spread_mev=spread)).predict(CM, 3, [122], stage=POST)
        for spread in (np.nan, 2)
    )
    assert broad.std / broad.mean > 1.3 * sharp.std / sharp.mean


def test_with_detectors_alone_the_band_widens_and_still_holds():
    both, alone = (
        simulation.trials(partial(simulation.unfolding_trial, n), range(3)).mean() for n in (6, 0)
    )
    assert min(both["inside_95"], alone["inside_95"]) > 0.9
    assert alone["width_95"] > 1.2 * both["width_95"]
