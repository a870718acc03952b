import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.cli import main, results

U = "U-235(n,f)"
FROZEN = Path(__file__).parent / "frozen" / "version_1"


def contents(folder):
    """Each file's bytes, and None for each folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def run(out, files, command="evaluate", **options):
    with results.staged(out, command, whole=command == "evaluate", **options) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def test_a_run_replaces_the_earlier_one_whole_and_nothing_else(tmp_path):
    run(tmp_path, {"model": "1", "same": "1", "old": "1", "figures/old": "1"})
    run(tmp_path, {"curve": "p"}, "predict")
    (tmp_path / "notes").write_text("mine")
    run(tmp_path, {"model": "2", "same": "1"})
    found = contents(tmp_path)
    del found[results.MANIFEST]
    assert found == {"model": b"2", "same": b"1", "curve": b"p", "notes": b"mine"}
    run(tmp_path, {"model": "3"})
    assert not (tmp_path / "same").exists()


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda out: (out / "new").write_text("mine"), "new, which is not among the files"),
        (lambda out: (out / "new").mkdir(), "new, which is not among the files"),
        (lambda out: (out / "new").symlink_to("nowhere"), "new, which is not among the files"),
        (lambda out: (out / "figures").write_text("mine"), "where the results need a folder"),
        (lambda out: (out / "old").write_text("edited"), "old, which has changed"),
        (lambda out: (out / results.MANIFEST).write_text("[]"), "is damaged"),
    ],
)
def test_anything_else_in_the_way_stops_the_run(tmp_path, prepare, message):
    run(tmp_path, {"model": "1", "old": "1"})
    prepare(tmp_path)
    before = contents(tmp_path)
    with pytest.raises((OSError, ValueError), match=message):
        run(tmp_path, {"model": "2", "new": "2", "figures/a": "2"})
    assert contents(tmp_path) == before


def test_a_users_file_that_equals_a_result_stays_the_users(tmp_path):
    (tmp_path / "table").write_text("1")
    run(tmp_path, {"table": "1"})
    run(tmp_path, {"other": "2"})
    assert (tmp_path / "table").exists()


def test_predictions_add_up_but_replace_no_part_of_an_evaluation(tmp_path):
    run(tmp_path, {"curve": "e", "line": "e"})
    run(tmp_path, {"a": "1", "line": "e"}, "predict")
    run(tmp_path, {"b": "1"}, "predict")
    run(tmp_path, {"b": "2"}, "predict")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["1", "2"]
    with pytest.raises(FileExistsError, match="results of `fymdn evaluate`"):
        run(tmp_path, {"curve": "p"}, "predict")


@pytest.mark.parametrize("failing", range(6))
def test_an_interrupt_during_the_moves_restores_the_old_results(tmp_path, monkeypatch, failing):
    run(tmp_path, {"model": "1", "figures/a": "1"})
    before, move, count = contents(tmp_path), shutil.move, iter(range(99))

    def interrupted(source, target):
        if next(count) == failing:
            raise KeyboardInterrupt
        move(source, target)

    monkeypatch.setattr(shutil, "move", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, {"model": "2", "new": "2"})
    assert contents(tmp_path) == before


def test_of_two_overlapping_runs_the_last_to_end_stays_whole(tmp_path):
    with results.staged(tmp_path, "evaluate", whole=True) as scratch:
        (scratch / "slow").touch()
        run(tmp_path, {"quick": "1"})
    assert set(contents(tmp_path)) == {"slow", results.MANIFEST}


def test_evaluate_replaces_its_results_and_keeps_them_when_it_fails(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    masses, out = np.arange(118, 158), tmp_path / "res{y}"
    curve = pd.DataFrame({"A": masses, "Y (%)": 100 * fymdn.model_yields(U, masses, 0)})
    curve.to_csv(table := tmp_path / "mine.csv", index=False)
    run(out, {"earlier_yields.csv": "1"})
    command = ["evaluate", str(table), "--reaction", U, "--energy-mev", "thermal", f"--out={out}"]
    command += ["--prior", "none"]
    assert main(command) == 0
    before = contents(out)
    assert {"report.html", "model.npz", "figures/evaluation_1.png"} <= before.keys()
    (written,) = out.glob("*_yields.csv")
    assert pd.read_csv(written)["energy_mev"][0] == pytest.approx(2.53e-8)

    assert main([*command, "--prior", "absent.npz"]) == 1
    failed = re.search("The partial notebook is (.*)", capsys.readouterr().err)[1]
    assert "FileNotFoundError" in Path(failed).read_text(encoding="utf-8")
    assert contents(out) == before


def test_evaluate_does_not_start_over_results_that_have_no_record(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("fymdn.notebook.runner.execute", None)
    (tmp_path / "report.ipynb").write_text('{"metadata": {"papermill": {}}}')
    assert main(["evaluate", "--out", str(tmp_path)]) == 1
    assert "kept no record" in capsys.readouterr().err
    assert list(contents(tmp_path)) == ["report.ipynb"]


def test_evaluate_does_not_replace_its_own_input(tmp_path, capsys):
    masses = np.arange(118, 158)
    curve = pd.DataFrame({"A": masses, "Y (%)": 100 * fymdn.model_yields(U, masses, 0)})
    run(tmp_path, {"curve.csv": curve.to_csv(index=False)})
    table = str(tmp_path / "curve.csv")
    assert main(["evaluate", table, "--reaction", "U-235(nth,f)", "--out", str(tmp_path)]) == 1
    assert "is one of its inputs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "energies"),
    [
        (["--energy-mev", "2", U], [2]),
        (["--energy-mev", "thermal", "2", "2.0", U], [2.53e-8, 2]),
        ([U, "--energy-mev", "3", "--energy-mev", "1"], [3, 1]),
    ],
)
def test_predict_prints_one_table_for_all_energies(capsys, arguments, energies):
    assert main(["predict", *arguments]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), comment="#")
    assert table["energy_mev"].unique().tolist() == pytest.approx(energies)
    expected = [fymdn.predict(U, energy, [140]).mean[0] for energy in energies]
    np.testing.assert_allclose(table.query("mass == 140")["yield"], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--energy-mev", "2"], "needs a reaction"),
        ([U, "--energy-mev", "swift"], "'swift' is neither"),
    ],
)
def test_predict_names_a_missing_or_wrong_argument(capsys, arguments, message):
    with pytest.raises(SystemExit):
        main(["predict", *arguments])
    assert message in capsys.readouterr().err


def test_predict_writes_each_energy_and_spares_an_edited_file(tmp_path, capsys):
    command = ["predict", "--out", str(tmp_path), U, "--energy-mev", "1", "2"]
    assert main(command) == 0
    first, _ = sorted(tmp_path.glob("*_yields.csv"))
    assert "@article{Romano2010," in (tmp_path / "U-235_nf_sources.bib").read_text(encoding="utf-8")
    first.write_text("mine")
    assert main(command) == 1
    assert "has changed" in capsys.readouterr().err
    assert first.read_text() == "mine"


def test_predict_refuses_a_model_that_has_no_curve(capsys):
    assert main(["predict", "Cf-252(sf)", "--model", str(FROZEN / "mass_energy.npz")]) == 1
    assert "holds a model of kind 'mass-energy'" in capsys.readouterr().err


def test_a_killed_runs_folder_is_removed_and_a_live_ones_is_not(tmp_path):
    script = (
        "import sys, pathlib; from fymdn.cli import results\n"
        "with results.staged(pathlib.Path(sys.argv[1]), 'evaluate', whole=True) as scratch:\n"
        "    (scratch / 'half').touch(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as other:
        other.stdout.readline()
        run(tmp_path, {"model": "1"})
        assert len(list(tmp_path.glob(".fymdn-run-*/*/half"))) == 1
        other.kill()
    run(tmp_path, {"model": "2"})
    assert set(contents(tmp_path)) == {"model", results.MANIFEST}
