import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.metrics import shape_summary
from notebooks.studies import fitters, methods, simulation

CM = "Cm-247(nth,f)"


def summary(rows=None):
    model = fymdn if rows is None else fymdn.evaluate(pd.DataFrame(rows).assign(reaction=CM))
    return shape_summary(model.predict(CM).as_measured())[["value", "error"]]


@pytest.mark.parametrize(
    ("quantity", "row", "step"), [("mean_heavy_mass", 0, 0.5), ("width", 1, 0.3)]
)
def test_a_moment_moves_the_curve_as_a_gaussian_update_would(quantity, row, step):
    old, old_error = summary().iloc[row]
    new, new_error = summary(
        [{"quantity": quantity, "mass": old + step, "uncertainty": 0.05}]
    ).iloc[row]
    assert new_error < 0.85 * old_error
    assert new - old == pytest.approx(step * (1 - (new_error / old_error) ** 2), abs=0.2 * step)


def test_a_light_mean_is_the_mirror_of_a_heavy_one_and_its_error_counts():
    heavy, light, vague = (
        summary([{"quantity": quantity, "mass": mass, "uncertainty": error}]).iloc[0, 0]
        for quantity, mass, error in (
            ("mean_heavy_mass", 142, 0.1),
            ("mean_light_mass", 106, 0.1),
            ("mean_heavy_mass", 142, 30),
        )
    )
    assert light == pytest.approx(heavy, abs=1e-3)
    assert vague == pytest.approx(summary().iloc[0, 0], abs=0.02)


def test_a_most_probable_mass_is_not_taken_for_a_mean():
    y = fymdn.predict(CM, masses=np.arange(124, 160)).as_measured()
    top, mean = y.masses[y.mean.argmax()], summary().iloc[0, 0]
    as_peak, as_mean = (
        summary([{"quantity": q, "mass": top}]).iloc[0, 0]
        for q in ("peak_heavy_mass", "mean_heavy_mass")
    )
    assert abs(as_peak - mean) < 0.3 * abs(as_mean - mean)


def test_a_typed_file_mixes_moments_and_points(tmp_path):
    (path := tmp_path / "scraps.csv").write_text(
        "quantity,A,Y (%),err\nmean heavy mass,141.2,,0.2\n,140,5.5,0.1\n"
    )
    table = fymdn.read(path, reaction=CM)
    assert table[["quantity", "uncertainty"]].to_numpy().tolist() == [
        ["mean_heavy_mass", 0.2],
        ["yield", 0.001],
    ]
    assert len(fymdn.evaluate(table).data) == 2
    path.write_text("quantity,mass,uncertainty\nwidth,6.5,0.2\n")
    assert fymdn.read(path, reaction=CM).loc[0, "uncertainty"] == 0.2


def test_with_no_prior_a_lone_flank_is_refused():
    with pytest.raises(ValueError, match="do not show where its peak is"):
        fymdn.evaluate(
            pd.DataFrame({"reaction": CM, "mass": [146, 150, 160], "yield": [0.04, 0.02, 0.001]}),
            prior=None,
        )


def test_chi_square_and_mcmc_agree_where_theory_says_they_must():
    masses, window = np.arange(73, 164), np.arange(82, 155)
    truth = fymdn.model_yields("U-235(n,f)", masses, 0)
    scenario, _ = methods.TRUTHS["exact form, counting noise only"]
    table = simulation.experiments(
        "U-235(n,f)", 0, masses, truth, scenario, np.random.default_rng(1)
    )
    least_squares, chain = fitters.chi_square(table), fitters.mcmc(table)
    assert least_squares.diagnostics["chi2_per_dof"] == pytest.approx(1, abs=0.2)
    assert chain.diagnostics["chain_in_autocorrelations"] >= 50
    a, b = least_squares.true_curve(window), chain.true_curve(window)
    assert np.median(a.std(0) / b.std(0)) == pytest.approx(1, abs=0.15)
    assert np.abs((a.mean(0) - truth[9:-9]) / a.std(0)).max() < 3.5
