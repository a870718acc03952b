"""Curves, covariances and drawn curves as CSV."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fymdn.averages import cross_covariance
from fymdn.quantities import POST_NEUTRON, PRE_NEUTRON
from fymdn.reactions import Reaction
from fymdn.storage import replacing
from fymdn.yields import Yields

_STAGES = {PRE_NEUTRON: "", POST_NEUTRON: "_post-neutron"}


def write_yields(
    y: Yields, folder: str | PathLike[str], *, draws: int = 1000, seed: int = 0
) -> list[Path]:
    """Write the mean, the covariance, and drawn curves for Monte Carlo propagation, as CSV.

    Yields are per fission. With one `seed`, row i of every file is one draw of the evaluation.
    Returns the three paths in `folder`.
    """
    stem = case_stem(y) + _STAGES[y.stage]
    covariance = pd.DataFrame(y.covariance, columns=y.masses)
    covariance.insert(0, f"mass (covariance of the {y.spread})", y.masses)
    samples = pd.DataFrame(y.sample(draws, seed=seed), columns=y.masses)
    samples.insert(0, f"draw (of the {y.spread})", range(draws))
    tables = {"yields": y.to_frame(), "covariance": covariance, "samples": samples}
    return [
        write_table(table, Path(folder) / f"{stem}_{name}.csv") for name, table in tables.items()
    ]


def write_joint_covariance(curves: Sequence[Yields], folder: str | PathLike[str]) -> Path:
    """Write the covariance of one reaction's curves at several energies, as one CSV matrix.

    It is absolute, with a row for each energy in MeV and mass in u. Returns its path in `folder`.
    """
    labels = pd.concat([y.to_frame()[["energy_mev", "mass"]] for y in curves], ignore_index=True)
    matrix = np.block([[cross_covariance(first, second) for second in curves] for first in curves])
    names = [f"{energy:.6g} MeV, {mass}" for energy, mass in labels.itertuples(index=False)]
    stem = file_stem(curves[0].reaction) + _STAGES[curves[0].stage]
    return write_table(
        labels.join(pd.DataFrame(matrix, columns=names)),
        Path(folder) / f"{stem}_joint_covariance.csv",
    )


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


def case_stem(y: Yields) -> str:
    if y.title:
        return re.sub(r"[^\w.+-]+", "_", file_stem(y.title))
    energy = "" if Reaction.parse(y.reaction).spontaneous else f"_{y.energy_mev:.6g}MeV"
    return file_stem(y.reaction) + energy


def file_stem(reaction: str) -> str:
    return reaction.replace("(", "_").replace(")", "").replace(",", "")
