"""A plot that shows once pyplot is awake may show nothing before, so each gets a fresh kernel."""

import nbformat
import pytest

from fymdn.notebook import runner

_Y, _MINE = "fymdn.predict('Cm-245(nth,f)')", "fymdn.cf252.measured_cf252()[:73]"


@pytest.mark.parametrize(
    "shown",
    [
        _Y,
        f"{_Y}.plot()",
        f"fymdn.plots.band({_Y})",
        f"y = {_Y}; fymdn.plots.density(y.masses, y.sample(50))",
        f"y = {_Y}; fymdn.plots.correlation(y.masses, y.covariance)",
        f"fymdn.plots.points({_MINE})",
        f"fymdn.evaluate({_MINE}, prior=None).plot()",
        *(
            f"fymdn.{of}('Cf-252(sf)'){how}"
            for of in ("fragments", "products")
            for how in ("", ".plot()")
        ),
    ],
)
def test_it_shows_one_figure_in_a_fresh_kernel(tmp_path, monkeypatch, shown):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    cells = [nbformat.v4.new_code_cell(f"import fymdn\n{shown}")]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, tmp_path / "in.ipynb")
    runner.execute(tmp_path / "in.ipynb", {}, tmp_path / "out.ipynb")
    outputs = [
        own.get("data", {}) for own in nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs
    ]
    assert sum("image/png" in own or "<img" in own.get("text/html", "") for own in outputs) == 1
