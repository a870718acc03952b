"""Files to pass on: curves, covariances, samples and reports."""

import re
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fymdn.cgmf_line import CgmfLine, yamodel_line
from fymdn.evaluation.model import Evaluation
from fymdn.reactions import SECOND_CHANCE_MEV, Reaction
from fymdn.storage import replacing
from fymdn.yields import Yields


def write_yields(
    y: Yields, folder: str | PathLike[str], *, draws: int = 1000, seed: int = 0
) -> list[Path]:
    """Write the mean, the covariance, and drawn curves for Monte Carlo propagation, as CSV."""
    stem = _stem(y.reaction) + (
        "" if Reaction.parse(y.reaction).spontaneous else f"_{y.energy_mev:.6g}MeV"
    )
    covariance = pd.DataFrame(y.covariance, columns=y.masses)
    covariance.insert(0, f"mass (covariance of the {y.spread})", y.masses)
    samples = pd.DataFrame(y.sample(draws, seed=seed), columns=y.masses)
    samples.insert(0, f"draw (of the {y.spread})", range(draws))
    tables = {"yields": y.to_frame(), "covariance": covariance, "samples": samples}
    return [
        write_table(table, Path(folder) / f"{stem}_{name}.csv") for name, table in tables.items()
    ]


def write_yamodel(model: Evaluation, reaction: str, folder: str | PathLike[str]) -> CgmfLine | None:
    """Write CGMF's line for the first-chance energies that the evaluation reaches, if any."""
    system = Reaction.parse(reaction)
    low, high = model.energy_range(system)
    if low > SECOND_CHANCE_MEV:
        return None
    energies = np.unique(np.linspace(low, min(high, SECOND_CHANCE_MEV), 6))
    line = yamodel_line([model.predict(reaction, energy) for energy in energies])
    with replacing(Path(folder) / f"{_stem(str(system))}_yamodel.dat") as file:
        file.write(f"{line.text}\n".encode())
    return line


def write_table(table: pd.DataFrame, path: Path) -> Path:
    """Write CSV in which no text can run as a spreadsheet formula."""
    table = table.copy()
    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].map(
            lambda cell: re.sub(r"^(?=\s*[=+\-@])", "'", cell) if isinstance(cell, str) else cell
        )
    with replacing(path) as file:
        table.to_csv(file, index=False, encoding="utf-8")
    return path


def write_html(notebook: Path) -> Path:
    """An executed notebook as a page without its code, which loads nothing from the network."""
    from nbconvert import HTMLExporter

    exporter = HTMLExporter(
        exclude_input=True,
        exclude_output_prompt=True,
        mathjax_url="",
        require_js_url="",
        mermaid_js_url="",
        mermaid_layout_elk_js_url="",
    )
    with replacing(page := notebook.with_suffix(".html")) as file:
        file.write(exporter.from_filename(str(notebook))[0].encode())
    return page


def _stem(reaction: str) -> str:
    return reaction.replace("(", "_").replace(")", "").replace(",", "")
