from functools import partial

import numpy as np
import pandas as pd
import pytest
from conftest import reference
from scipy.stats import norm

from fymdn import catalogue
from fymdn.cli import main
from fymdn.reactions import Reaction
from fymdn.resources import bundled
from fymdn.table import CURVE
from notebooks.studies import cross_validation, folds, runner, scores, simulation
from notebooks.studies.baselines import Asked, Forecast
from notebooks.studies.published import Published


def test_crps_has_the_gaussians_closed_form():
    draws = norm.ppf((np.arange(4000) + 0.5) / 4000)[:, None]
    z = np.array([0.0, 1.3])
    exact = z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi)
    np.testing.assert_allclose(scores.crps(draws, z), exact, atol=1e-3)


def test_the_error_skips_small_yields_and_rescales_only_relative_curves():
    rows = pd.DataFrame(
        {
            "reaction": "Cf-252(sf)",
            "energy_mev": 0,
            "mass": [140, 141, 170],
            "yield": [0.04, 0.06, 1e-4],
        }
    )
    forecast = Forecast(np.array([0.02, 0.03, 0.5]))
    assert scores.score(rows.assign(scale="absolute"), forecast)["error"] == pytest.approx(0.025)
    assert scores.score(rows.assign(scale="relative"), forecast)["error"] == pytest.approx(0)


def test_each_experiment_weighs_the_same():
    table = pd.DataFrame({"experiment": ["a", "a", "a", "b"], "error": [1, 1, 1, 3]})
    assert scores.average(table, "error")[0] == 2


def test_the_committed_scores_cover_the_committed_list_of_curves(entries):
    listed = runner.read(bundled("data") / "validation" / "scored_sets.csv")
    pd.testing.assert_frame_equal(
        folds.scored_sets(catalogue.screened_whole()), listed, check_dtype=False
    )
    scored = runner.stored("cross-validation").query(
        "method == 'fymdn' and held_out == 'experiment'"
    )
    masses = [own.loc[own["kind"].isin(folds.OF_MASSES), "dataset"] for own in (scored, listed)]
    assert sorted(masses[0]) == sorted(masses[1])


def test_each_experiment_is_held_out_once_and_every_fold_was_scored():
    sets, committed = runner.stored("scored_sets"), runner.stored("cross-validation")
    every = folds.folds(sets)
    assert set(every) == set(committed.query("method == 'fymdn'")["part"])
    held = [name for own in every.values() if own.column == "experiment" for name in own.values]
    assert sorted(held) == sorted(set(sets["experiment"]))


def test_a_fold_holds_out_whole_experiments_and_their_copies(entries):
    screened = catalogue.screened_whole()
    (fold,) = [
        own for own in folds.folds(folds.scored_sets(screened)).values() if "40194" in own.values
    ]
    training, held = cross_validation.split(screened, fold)
    assert not training["dataset"].str.match("40194|40282|40284").any()
    assert {"40194008", "40284007", "40284013"} <= set(held["dataset"])
    assert training[CURVE].merge(held[CURVE]).empty


def test_the_later_experiments_are_unknown_to_the_fit(entries):
    screened = catalogue.screened_whole()
    training, held = cross_validation.split(
        screened, folds.folds(runner.stored("scored_sets"))["later"]
    )
    assert (training["year"] <= 1993).all() and (held["year"] > 1993).all()
    assert not {*training["experiment"]} & {*held["experiment"]}


def test_a_library_by_nuclide_is_summed_and_interpolated_in_each_way(tmp_path):
    labels = {"library": "mine", "reaction": "U-235(n,f)", "mass": 132, "charge": 52}
    rows = pd.DataFrame(labels | {"energy_mev": [1, 1, 3], "independent": [0.004, 0.006, 0.04]})
    rows.to_csv(tmp_path / "nuclide_yields.csv")
    rows[:0].assign(**{"yield": []}).to_csv(tmp_path / "masses.csv")
    held = labels | {"kind": "products", "instrument": "separator", "energy_spread_mev": np.nan}
    held = pd.DataFrame([held | {"quantity": "independent_yield", "stage": "post-neutron"}])
    asked = Asked(Reaction.parse("U-235(n,f)"), 2.0, np.array([132]), held)
    methods = Published(libraries=tmp_path / "masses.csv").methods()
    assert {variant: own(asked).mean[0] for (_, variant), own in methods.items()} == pytest.approx(
        {
            "nuclides": 0.025,
            "products, linear": 0.025,
            "products, linear in the root": 0.0225,
            "products, logarithmic": 0.02,
        }
    )


WIDE = pytest.mark.xfail(strict=True, reason="They hold 77%: see docs/evaluation.md")


@pytest.mark.parametrize("stated", ["< 0.03", pytest.param("> 0.08", marks=WIDE)])
def test_the_committed_intervals_hold_whatever_precision_is_stated(stated):
    ours = runner.stored("cross-validation").query("method == 'fymdn' and held_out == 'experiment'")
    assert 0.60 <= scores.average(ours.query(f"stated_error {stated}"), "as_stated_68")[0] <= 0.76


def assert_repeats(fresh, committed):
    """Error, CRPS and coverage of each method, as far as a study has them."""
    for column, tolerance in (
        ("error", 0.04),
        ("crps", 0.04),
        ("inside_68", 0.06),
        ("inside_95", 0.03),
    ):
        if column in committed:
            ours, theirs = (
                t.groupby(["method", "kind"])[column].mean() for t in (fresh, committed)
            )
            pd.testing.assert_series_equal(ours, theirs, rtol=tolerance, atol=0)


@pytest.mark.full
def test_a_fold_of_the_cross_validation_repeats_the_committed_scores(entries, tmp_path):
    assert (
        main(
            [
                "study",
                "cross-validation",
                "--only",
                "experiments-0",
                "--jobs",
                "1",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    committed = runner.stored("cross-validation").query("part == 'experiments-0'")
    fresh = runner.read(tmp_path / "cross-validation-partial.csv")
    assert_repeats(fresh, committed)
    found, expected = (
        scores.summary(own.query("quantity != 'yield'")) for own in (fresh, committed)
    )
    np.testing.assert_allclose(found["error"], expected["error"], rtol=0.02)
    np.testing.assert_allclose(found["inside_95"], expected["inside_95"], atol=0.03)


@pytest.mark.full
def test_the_rivals_repeat_their_committed_scores(entries, cgmf):
    files = (reference(name) / "mass_yields.csv" for name in ("libraries", "gef"))
    fresh = cross_validation.tasks(Published(cgmf / "yamodel.dat", *files))["later rivals"]()
    tables = fresh, runner.stored("cross-validation").query("part == 'later rivals'")
    assert_repeats(*(own.query("method != 'paper recipe'") for own in tables))


@pytest.mark.full
@pytest.mark.parametrize(
    ("study", "part"), [("sparse-data", "Th-232(n,f)"), ("methods", "U-235(n,f) 23764")]
)
def test_a_part_of_a_notebooks_study_repeats_the_committed_scores(entries, tmp_path, study, part):
    assert main(["study", study, "--only", part, "--jobs", "1", "--out", str(tmp_path)]) == 0
    tables = (
        runner.read(tmp_path / f"{study}-partial.csv"),
        runner.stored(study).query("part == @part"),
    )
    # The chain of MCMC and the start of a network differ from one CPU to the next.
    assert_repeats(
        *(t.query("method not in ('MCMC', 'paper recipe')").assign(kind="") for t in tables)
    )


@pytest.mark.full
@pytest.mark.parametrize(
    "part", ["five experiments", "three, updating the prior", "as emitted, detectors and products"]
)
def test_the_simulation_repeats_the_committed_scores(part):
    one, seeds = simulation.tasks()[part].args
    tables = (
        simulation.trials(one, seeds[:2]),
        runner.stored("simulation").query("part == @part")[:2],
    )
    assert_repeats(*(t.assign(method="", kind="") for t in tables))


def test_the_readme_quotes_the_committed_scores():
    text = (bundled("data").parent / "README.md").read_text(encoding="utf-8")
    every = runner.stored("cross-validation").query("passed")

    def chosen(kind, held_out):
        return every[(every["kind"] == kind) & (every["held_out"] == held_out)]

    def average(column, *which):
        return scores.average(chosen(*which).query("method == 'fymdn'"), column)[0]

    def ratio(name, column, kind, held_out="experiment"):
        return f"{scores.compare(chosen(kind, held_out), column)['ratio'][name]:.2f}"

    rows = {
        kind: [
            chosen(kind, "experiment")["experiment"].nunique(),
            *(f"{1e3 * average('error', kind, how):.1f}e-3" for how in ("experiment", "reaction")),
            "{:.0%}, {:.0%}".format(
                *(average(f"inside_{n}", kind, "experiment") for n in scores.LEVELS)
            ),
        ]
        for kind in ("detectors", "products")
    }
    for cells in rows.values():
        assert "| " + " | ".join(map(str, cells)) + " |" in text
    for name in ("ENDF/B-VIII.1", "JEFF-3.3", "JEFF-4.0", "JENDL-5"):
        assert f"{ratio(name, 'error', 'products', 'year')} of {name}'s" in text
    assert f"{ratio('CGMF', 'error', 'detectors')} of CGMF's" in text
    assert f"{ratio('nearest measurements', 'error', 'detectors')} of an average" in text
    assert f"{ratio('ENDF/B-VIII.1', 'error', 'products')} of ENDF/B-VIII.1's" in text
    assert f"{ratio('ENDF/B-VIII.1', 'log_error', 'products')} of it below" in text


def test_the_committed_energies_and_charges_beat_the_rivals_with_honest_intervals():
    committed = runner.stored("cross-validation").query("quantity != 'yield'")
    summary = scores.summary(committed)
    assert summary.loc[("experiment", "tke"), "error"] < 1.55
    assert summary.loc[("reaction", "tke"), "error"] < 2.1
    assert summary.loc["experiment", "pooled_95"].between(0.90, 0.98).all()
    for quantity, rivals in (("tke", 2), ("element_yield", 3)):
        own = committed[
            (committed["held_out"] == "experiment") & (committed["quantity"] == quantity)
        ]
        assert (scores.compare(own, "error")["ratio"] < 1).sum() == rivals


def test_later_cumulative_yields_are_foreseen_as_well_as_by_endf():
    later = runner.stored("cross-validation").query("held_out == 'year'")
    assert scores.compare(later, "error")["ratio"]["ENDF/B-VIII.1, cumulative"] < 1.05
    ours = later.query("method == 'fymdn' and kind in ['products', 'parts of chains']")
    assert 0.90 < scores.average(ours, "inside_95")[0] < 0.98


SHORT = pytest.mark.xfail(strict=True, reason="They hold 88% and 89%: see docs/products.md")


@pytest.mark.parametrize(
    "quantity",
    [
        *("tke", "tke_width", "mean_tke", "element_yield", "mean_charge"),
        *("independent_yield", "fractional_yield", "cumulative_yield"),
        pytest.param("fractional_cumulative_yield", marks=SHORT),
        pytest.param("isomeric_ratio", marks=SHORT),
    ],
)
def test_the_committed_intervals_hold_when_each_experiment_weighs_the_same(quantity):
    summary = scores.summary(runner.stored("cross-validation"))
    assert 0.90 < summary.loc[("experiment", quantity), "inside_95"] < 0.98


def test_a_resumed_study_notices_a_refit(tmp_path, monkeypatch):
    def count():
        runs.append(1)
        return pd.DataFrame({"runs": [len(runs)]})

    runs = []
    monkeypatch.setattr(runner, "bundled", lambda _: tmp_path)
    for contents in (b"first", b"first", b"refitted"):
        (tmp_path / "evaluation.npz").write_bytes(contents)
        runner.run("study", {"a": count}, tmp_path, jobs=1)
    assert len(runs) == 2


def test_a_study_resumes_after_a_failure(tmp_path):
    def task(name, log):
        log.append(name)
        if log == ["a", "b"]:
            raise RuntimeError("interrupted")
        return pd.DataFrame({"value": [len(log)]})

    log = []
    tasks = {name: partial(task, name, log) for name in "ab"}
    with pytest.raises(RuntimeError):
        runner.run("study", tasks, tmp_path, jobs=1)
    assert list(runner.read(runner.run("study", tasks, tmp_path, jobs=1))["value"]) == [1, 3]
    runner.run("study", tasks, tmp_path, jobs=1, settings=b"changed")
    assert log == ["a", "b", "b", "a", "b"]
