"""Each of the model's safeguards, on data whose right answer is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.cf252 import measured_cf252
from fymdn.evaluation.experiments import calibration
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.refit import fit
from fymdn.metrics import shape_summary
from fymdn.reactions import Reaction
from fymdn.table import measurement_table

CM, BK = "Cm-247(n,f)", "Bk-249(n,f)"
MASSES = np.arange(88.0, 162)


def curve(name, reaction=CM, shift=0.0, energy=1.0, noise=0.01):
    """The expected measurement, with both peaks moved outwards."""
    y = fymdn.predict(reaction, energy).as_measured()
    centre = y.mean @ y.masses / 2
    yields = y.mean_at(centre + (np.abs(MASSES - centre) - shift).clip(0))
    errors = noise * np.sqrt(0.06 * yields)
    values = np.random.default_rng(list(name.encode())).normal(yields, errors)
    labels = {"dataset": name, "reaction": reaction, "energy_mev": energy, "mass": MASSES}
    return pd.DataFrame(labels | {"yield": values, "uncertainty": errors})


def fitted(table):
    shipped, table = fymdn.shipped().posterior, measurement_table(table)
    tables = {Reaction.parse(name): rows for name, rows in table.groupby("reaction")}
    return fit(shipped.model, tables, {None: shipped.shared.gaussian})


def heavy_mass(model, energy=1.0):
    return shape_summary(model.predict(CM, energy)).iloc[0]


def test_low_counts_do_not_pull_the_curve_down():
    y = fymdn.predict(CM, 1).as_measured()
    masses = np.arange(85, 163, 0.1)
    expected, per_event = y.mean_at(masses), 3e-3
    few, ratios = (expected < 6 * per_event) & (expected > 1.5 * per_event), []
    for seed in range(6):  # one curve's ratio scatters by 2%
        counts = np.random.default_rng(seed).poisson(expected / per_event)
        rows = {
            "mass": masses,
            "yield": counts * per_event,
            "uncertainty": np.sqrt(counts.clip(1)) * per_event,
        }
        result = fitted(pd.DataFrame(rows).assign(reaction=CM, energy_mev=1))
        line = result.lines[0]
        ratios.append(line.expected[few].sum() / (per_event * counts[few].sum()))
    # Weights from the counts themselves would put it low by about one count, a third or more here.
    assert np.mean(ratios) == pytest.approx(1, rel=0.06)
    high = counts * per_event > line.expected
    variance = (
        line.stated / result.problem.observations[0].scale.slope(line.expected)
    ) ** 2 / line.expected
    assert np.median(variance[few & high]) == pytest.approx(
        np.median(variance[few & ~high]), rel=0.25
    )


def test_wide_bins_are_not_taken_for_a_poor_resolution():
    whole = curve("a", noise=0.003)[:72]
    bins = whole.groupby(np.arange(72) // 6).agg(
        mass=("mass", "mean"),
        mass_min=("mass", "min"),
        mass_max=("mass", "max"),
        y=("yield", "mean"),
    )
    binned = bins.rename(columns={"y": "yield"}).assign(reaction=CM, energy_mev=1, uncertainty=1e-4)
    widths = [
        shape_summary(fymdn.evaluate(t.assign(resolution=4.5, screened=True)).predict(CM, 1))[
            "value"
        ].iloc[1]
        for t in (whole, binned)
    ]
    # The bins add 2.9 u² to a variance of 50.
    assert widths[1] == pytest.approx(widths[0], abs=0.07)


def test_a_wild_experiment_pulls_less_than_a_mild_one():
    sound = [curve(name, shift=shift) for name, shift in (("a", -0.2), ("b", 0.0), ("c", 0.2))]
    none, mild, wild = (
        heavy_mass(fymdn.evaluate(pd.concat(sound + extra), ignore=["shift", "dependent"]))["value"]
        for extra in ([], [curve("d", shift=0.7)], [curve("d", shift=2.8)])
    )
    assert abs(wild - none) < 1.5 * (mild - none)  # Gaussian terms would give 4 times


def test_an_apparatus_takes_its_shift_from_one_target_to_the_next():
    def moved(name):
        known = [
            curve(own, BK, shift)
            for own, shift in (("a", -0.1), ("b", 0.0), ("c", 0.1), ("odd", 0.9))
        ]
        result = fitted(pd.concat([*known, curve("e", shift=0.9).assign(experiment=name)]))
        fission = result.problem.observations[-1].setup.fission
        assert str(fission.reaction) == CM
        return (
            fission.yields(result.posterior(fission.reaction).mean)[0]
            @ np.abs(fission.masses - 124)
            / 2
        )

    assert moved("odd") < moved("another") - 0.04


def test_the_calibration_recovers_the_scatter_that_made_the_data():
    shipped = fymdn.shipped()
    scatter = Scatter({"detectors": np.array([[4e-7, 1e-10]])}, {})
    made = replace(shipped, posterior=replace(shipped.posterior, scatter=scatter))
    draws = made.predict("Cf-252(sf)").sample_measurements(40, MASSES, seed=1)
    table = pd.DataFrame(
        {
            "dataset": np.repeat(range(40), len(MASSES)),
            "mass": np.tile(MASSES, 40),
            "yield": draws.ravel(),
        }
    )
    scatter = calibration.calibrated(fitted(table.assign(reaction="Cf-252(sf)")))
    assert scatter.factors["detectors"] == pytest.approx(1, abs=0.25)


def test_the_shipped_measurement_interval_fits_real_experiments():
    table = measured_cf252()
    low, high = fymdn.predict("Cf-252(sf)").measurement_interval(table["mass"], 0.68)
    assert 0.55 < table["yield"].between(low, high).mean() < 0.9


def test_correlations_between_energies_are_used():
    table = pd.concat([curve("a", energy=e) for e in (1.0, 4.0)], ignore_index=True)
    tilt = 0.15 * table["yield"].to_numpy() * (np.abs(table["mass"].to_numpy() - 124) - 17) / 7
    same = (table["energy_mev"].to_numpy()[:, None] == table["energy_mev"].to_numpy()) * 1.0
    errors = []
    for link in (same, 1):
        matrix = np.diag(table["uncertainty"] ** 2) + link * np.outer(tilt, tilt)
        model = fymdn.evaluate(table, covariance={"a": matrix})
        cold, hot = (
            model.predict(CM, e).sample(2000) @ np.abs(np.arange(-70, 71)) / 2 for e in (1, 4)
        )
        errors.append((hot - cold).std())
    # An error that both energies share cancels in their difference.
    assert errors[1] < 0.8 * errors[0]


def test_a_supplied_covariance_counts_in_full_in_chi_square():
    table = curve("a").assign(screened=True)
    table["yield"] *= 1 + 0.08 * np.cos(MASSES / 1.5)
    white, yields = np.diag(table["uncertainty"] ** 2), table["yield"].to_numpy()
    plain, loose = (
        fymdn.evaluate(table, covariance={"a": white + k * np.outer(yields, yields)})
        .experiments["chi2_per_point"]
        .iloc[0]
        for k in (0, 0.04)
    )
    assert plain > 8
    assert loose == pytest.approx(plain, rel=0.2)
