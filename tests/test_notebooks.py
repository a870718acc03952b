import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from matplotlib.figure import Figure

from fymdn.cli import main
from fymdn.notebook import parameters, runner, save_figure
from fymdn.reactions import THERMAL_MEV

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
CONVERGENCE = ROOT / "notebooks" / "01_convergence.ipynb"
QUICK = ["-p", "sizes", "[5, 50]", "-p", "deltas", "[1e-1]", "-p", "seeds", "2"]


def python(*arguments, cwd, path=None):
    env = {k: v for k, v in os.environ.items() if k != "FYMDN_FIGURE_DIR"}
    env |= {"PYTHONPATH": str(path)} if path else {}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


def printed(path):
    cells = nbformat.read(path, 4).cells
    return "".join(out.get("text", "") for cell in cells for out in cell.get("outputs", []))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_committed_notebook_is_executed_and_checked(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    tags = [tag for cell in code for tag in cell.metadata.get("tags", [])]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert code[0].metadata.tags == ["parameters"]
    assert "notebook.start(" in code[1].source
    assert "nbval-check-output" in tags
    assert "papermill" not in notebook.metadata
    assert "MISSED" not in printed(path)


def test_a_wheel_reproduces_outside_the_checkout(tmp_path):
    built = python("-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT, cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    run = python("-m", "fymdn", "reproduce", "1", *QUICK, "--out", "out", cwd=tmp_path, path=site)
    assert run.returncode == 0, run.stderr
    result = tmp_path / "out" / "01_convergence.ipynb"
    assert str(site) in nbformat.read(result, 4).metadata.papermill.input_path
    assert "8 of 8 fits converged" in printed(result)
    assert (tmp_path / "out" / "figures" / "fig1_convergence.png").exists()


def test_plain_papermill_works_from_any_folder(tmp_path):
    run = python("-m", "papermill", CONVERGENCE, "out.ipynb", *QUICK, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "8 of 8 fits converged" in printed(tmp_path / "out.ipynb")
    assert (tmp_path / "figures" / "fig1_convergence.png").exists()


def test_plain_papermill_refuses_a_misspelt_parameter(tmp_path):
    run = python("-m", "papermill", CONVERGENCE, "out.ipynb", "-p", "seedz", "2", cwd=tmp_path)
    assert run.returncode != 0
    assert "Did you mean 'seeds'? Valid parameters: deltas" in run.stderr


def test_a_failed_cell_keeps_the_partial_notebook(tmp_path, capsys):
    assert main(["reproduce", "01", "-p", "deltas", "[7]", "--out", str(tmp_path)]) == 1
    assert "delta is 7" in capsys.readouterr().err
    assert "Y(140)" in printed(tmp_path / "01_convergence.ipynb")


def test_nbval_goes_red_when_a_model_parameter_changes(tmp_path):
    for folder in ("fymdn", "data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    notebook = nbformat.read(CONVERGENCE, 4)
    checked = ["nbval-check-output" in cell.metadata.get("tags", []) for cell in notebook.cells]
    del notebook.cells[checked.index(True) + 1 :]
    nbformat.write(notebook, tmp_path / "start.ipynb")
    nbval = ("-m", "pytest", "--nbval-lax", "--nbval-current-env", "start.ipynb")
    assert python(*nbval, cwd=tmp_path, path=tmp_path).returncode == 0

    table = tmp_path / "data" / "three_gaussian.csv"
    table.write_text(table.read_text().replace("141.78", "141.79"))
    altered = python(*nbval, cwd=tmp_path, path=tmp_path)
    assert altered.returncode == 1
    assert "Cell outputs differ" in altered.stdout


def test_a_source_notebook_is_never_overwritten(tmp_path, capsys):
    copy = Path(shutil.copy(CONVERGENCE, tmp_path))
    assert main(["reproduce", "01", "--out", str(tmp_path)]) == 1
    assert "is a source notebook" in capsys.readouterr().err
    assert copy.read_bytes() == CONVERGENCE.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "sedes", "3"], "unknown parameter 'sedes'"),
        (["01", "-p", "seeds", "2.5"], "must be a whole number. Valid parameters: deltas"),
        (["01", "-p", "sizes", "5, 50"], "must be a list"),
        (["99"], "choose from 00_start, 01_convergence"),
    ],
)
def test_a_bad_request_runs_nothing(tmp_path, capsys, arguments, message):
    assert main(["reproduce", *arguments, "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_parameters_take_the_type_of_their_default():
    defaults = {"quick": True, "rates": [0.1], "name": "", "n": 1}
    given = {"quick": "false", "rates": "[1e-4, 2]", "name": 2026, "n": "1e3"}
    expected = {"quick": False, "rates": [1e-4, 2.0], "name": "2026", "n": 1000}
    assert parameters.checked(defaults, given) == expected
    for name, value in (("quick", "maybe"), ("n", True), ("rates", "[nan]")):
        with pytest.raises(ValueError, match=f"parameter {name} is"):
            parameters.checked(defaults, {name: value})


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("files", "my data.csv", ["my data.csv"]),
        ("files", "[run 1] a.csv", ["[run 1] a.csv"]),
        ("files", "[a.csv, ~/b.csv]", ["a.csv", str(Path.home() / "b.csv")]),
        ("files", Path("a.csv"), ["a.csv"]),
        ("exclude", 23268002, ["23268002"]),
        ("prior", None, "none"),
        ("covariance", None, ""),
        ("out", "~/results", str(Path.home() / "results")),
        ("energy_mev", "Thermal", THERMAL_MEV),
    ],
)
def test_parameters_take_what_people_type(name, typed, meant):
    defaults = runner.defaults(*runner.find(["evaluate"]))
    assert parameters.checked(defaults, {name: typed}) == {name: meant}


def test_only_an_energy_can_be_thermal():
    defaults = runner.defaults(*runner.find(["05"]))
    assert parameters.checked(defaults, {"trained_at": "[thermal, 1]"})["trained_at"][0] < 1e-7
    with pytest.raises(ValueError, match="parameter delta is 'thermal'"):
        parameters.checked(defaults, {"delta": "thermal"})


def write_notebook(path, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def test_parameters_edited_in_jupyter_are_converted_too(tmp_path):
    cells = nbformat.read(*runner.find(["evaluate"]), 4).cells
    defaults, start, *_ = (cell.source for cell in cells if cell.cell_type == "code")
    edits = "files = 'a.csv'; prior = None; energy_mev = 'thermal'; out = '~/b'"
    shown = "print(files, prior, energy_mev, out)"
    source = write_notebook(tmp_path / "in.ipynb", f"{defaults}\n{edits}", start, shown)
    runner.execute(source, {}, tmp_path / "out.ipynb")
    assert f"['a.csv'] none 2.53e-08 {Path.home() / 'b'}" in printed(tmp_path / "out.ipynb")


def test_a_run_makes_nothing_in_the_working_folder_and_takes_braces(tmp_path, monkeypatch):
    source = write_notebook(tmp_path / "{x}.ipynb", "import os; print(os.listdir())")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert main(["reproduce", str(source), "--out", "../res{y}"]) == 0
    assert printed(tmp_path / "res{y}" / "{x}.ipynb") == "[]\n"


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "notebooks").mkdir()
    return tmp_path


@pytest.mark.parametrize("folder", [".", "notebooks"])
def test_a_notebook_leaves_the_committed_figures_alone(clone, monkeypatch, folder):
    monkeypatch.delenv("FYMDN_FIGURE_DIR", raising=False)
    monkeypatch.chdir(clone / folder)
    save_figure(Figure(), "mine")
    assert list(clone.rglob("*.png")) == [clone / "build" / "figures" / "mine.png"]


def test_reproduce_leaves_the_committed_figures_alone(clone, monkeypatch):
    plans = []
    monkeypatch.setattr(runner, "execute", lambda notebook, plan, target: plans.append(plan))
    assert main(["reproduce", "01", "--out", str(clone)]) == 0
    assert plans == [{"figure_dir": str(clone / "build" / "figures")}]


def test_the_default_is_the_papers_five_notebooks():
    assert [path.name[:2] for path in runner.find([])] == ["01", "02", "03", "04", "05"]


def test_the_physics_and_the_command_line_do_not_load_torch(tmp_path):
    code = "import sys, fymdn.cli; fymdn.model_yields, fymdn.Yields; print('torch' in sys.modules)"
    assert python("-c", code, cwd=tmp_path).stdout.strip() == "False"


def test_an_interrupt_while_torch_loads_leaves_it_usable(tmp_path):
    code = """
import signal, sys, fymdn

class Interrupter:
    def find_spec(self, name, *_):
        if name == "torch.nn":
            sys.meta_path.remove(self)
            signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
try:
    fymdn.MDN
except KeyboardInterrupt:
    print("interrupted", "torch" in sys.modules)
print(fymdn.MDN().fit([1, 2, 3], [5, 5, 5]).predict([2]).mean.round().item())
"""
    run = python("-c", code, cwd=tmp_path)
    assert run.stdout.split() == ["interrupted", "True", "5.0"], run.stderr


def test_an_interrupted_fit_leaves_the_kernel_usable():
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        setup = "import numpy as np, fymdn, torch; x = np.linspace(0, 9, 99); y = np.sin(x)"
        client.execute_interactive(setup, timeout=120)
        client.execute(
            "fit = fymdn.MDN(members=8).fit; fit(x, y); print(flush=True)\nwhile True: fit(x, y)"
        )
        while client.get_iopub_msg(timeout=120)["msg_type"] != "stream":
            pass
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=120)["content"]["ename"] == "KeyboardInterrupt"
        check = (
            "assert torch.is_grad_enabled() and abs(fit(x, y).predict([2]).mean - np.sin(2)) < 0.01"
        )
        # A kernel discards the requests that reach it just after an error.
        replies = (
            client.execute_interactive(check, timeout=120)["content"]["status"] for _ in range(20)
        )
        assert next(status for status in replies if status != "aborted") == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_run_quietly(tmp_path):
    waiting = (
        "import os, signal, time; time.sleep(0.2); "
        "os.kill(os.getppid(), signal.SIGINT); time.sleep(60)"
    )
    source = write_notebook(tmp_path / "slow.ipynb", "", waiting)
    script = (
        "import signal, sys; from fymdn.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main(sys.argv[1:]))"
    )
    run = python("-c", script, "reproduce", source, "--out", "out", cwd=tmp_path)
    assert (run.returncode, "Traceback" in run.stderr) == (130, False), run.stderr
