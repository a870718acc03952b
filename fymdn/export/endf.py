"""Product yields for reactor codes: ENDF-6 files, and tables by nuclide with their covariance."""

import io
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fymdn import decay, spectra
from fymdn.checks import Array, whole_number
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.evaluation.results.products import Products
from fymdn.export.tables import case_stem, file_stem, write_table
from fymdn.physics.masses import mass_mev
from fymdn.reactions import ELEMENTS, THERMAL_MEV, Reaction, reaction_and_energy
from fymdn.storage import replacing

_ENERGIES_MEV = (THERMAL_MEV, 0.5, 2.0, 6.0, 14.0)
# The mass whose material number ends in 25. It rises by 3 for each further one.
_FIRST_MASSES = {90: 227, 91: 229, 92: 234, 93: 230, 94: 235, 95: 235, 96: 240, 97: 240, 98: 240}
_LINEAR = 2  # ENDF's law between energies, which keeps the sums
_NEUTRON_MEV = 939.56542
_LEAST_CORRELATED = 1e-7  # smaller yields are left out of the covariance files


def default_energies(reaction: Reaction) -> list[float]:
    """Codes take the lowest by default, so it is one at which a reactor splits this target.

    >>> default_energies(Reaction.parse("U-238(n,f)"))
    [3.0, 6.0, 14.0]
    """
    if reaction.spontaneous or not reaction.threshold_mev:
        return [0.0] if reaction.spontaneous else list(_ENERGIES_MEV)
    lowest = round(spectra.of_fissions(spectra.FISSION, reaction.threshold_mev)[0], 1)
    return [lowest, *(energy for energy in _ENERGIES_MEV if energy > lowest)]


def write_endf(
    model: Evaluation,
    reaction: str,
    folder: str | PathLike[str],
    draws: int = 0,
    *,
    energies_mev: Sequence[float | str] = (),
    seed: int = 0,
    tables: bool = False,
) -> list[Path]:
    """Write independent and cumulative yields as ENDF-6, and return the paths.

    Args:
        model: An evaluation with charges, such as `fymdn.shipped()`.
        reaction: Such as "U-235(n,f)" or "Cf-252(sf)".
        folder: Where `U-235_nf.endf` goes.
        draws: So many random files go to `U-235_nf_random` in it. With one `seed`, file i of every
            reaction is one draw of the whole evaluation.
        energies_mev: Numbers, or "thermal", "fast" or "fission". By default `default_energies`.
        tables: Also write the yields and their covariance at each energy, as CSV.
    """
    system, draws = Reaction.parse(reaction), whole_number("draws", draws, 0)
    seed, asked = whole_number("seed", seed, 0), list(energies_mev) or default_energies(system)
    if len(cases := {reaction_and_energy(reaction, own)[1]: own for own in asked}) < len(asked):
        raise ValueError(f"energies_mev has two at one mean energy: {asked}")
    energies, library = sorted(cases), decay.library()
    products = [model.products(reaction, cases[energy]) for energy in energies]
    both = [(own.independent, own.cumulative) for own in products]
    states = [library.find(*own[list(decay.NAME)].to_numpy(float).T) for own, _ in both]

    def write(path: Path, yields: Sequence[Sequence[Array]], remark: str) -> Path:
        lists = [
            [own.assign(**{"yield": y}) for own, y in zip(*pair, strict=True)]
            for pair in zip(both, yields, strict=True)
        ]
        with replacing(path) as file:
            file.write(_tape(system, energies, lists, remark).encode("ascii"))
        return path

    stem, means = file_stem(str(system)), [[own["yield"] for own in pair] for pair in both]
    paths = [write(Path(folder) / f"{stem}.endf", means, "The mean of the evaluation.")]
    for i, drawn in enumerate(
        zip(*(own.drawn_states(draws, seed) for own in products), strict=True)
    ):
        yields = [
            (y[rows], (library.cumulative @ y)[rows]) for y, rows in zip(drawn, states, strict=True)
        ]
        path = Path(folder) / f"{stem}_random" / f"{stem}_{i:04d}.endf"
        paths.append(write(path, yields, f"Random file: draw {i} of seed {seed}."))
    return paths + [path for own in products if tables for path in write_products(own, folder)]


def write_products(products: Products, folder: str | PathLike[str]) -> list[Path]:
    """Write the yields by nuclide, and the absolute covariance of those above 1e-7, as CSV."""
    stem, paths = Path(folder) / case_stem(products.yields), []
    for name, table in (("independent", products.independent), ("cumulative", products.cumulative)):
        paths.append(write_table(table, Path(f"{stem}_{name}.csv")))
        names = table.loc[table["yield"] > _LEAST_CORRELATED, "nuclide"].tolist()
        matrix = products.covariance(names, cumulative=name == "cumulative").to_numpy()
        np.savetxt(text := io.StringIO(), matrix, "%.7g", ",", header=",".join(names), comments="")
        lines = map(
            ",".join, zip(["nuclide", *names], text.getvalue().splitlines(True), strict=True)
        )
        with replacing(path := Path(f"{stem}_{name}_covariance.csv")) as file:
            file.write("".join(lines).encode())
        paths.append(path)
    return paths


def _tape(
    reaction: Reaction,
    energies: Sequence[float],
    lists: Sequence[Sequence[pd.DataFrame]],
    remark: str,
) -> str:
    """`lists` has the independent and the cumulative yields at each energy."""
    z, a, state = reaction.charge, reaction.target_mass, int(reaction.isomer)
    material = 100 * z + 25 + 3 * (a - _FIRST_MASSES[z]) + state
    common = {"MAT": material, "ZA": 1000.0 * z + a, "AWR": float(mass_mev(z, a)) / _NEUTRON_MEV}
    kind = "SPONTANEOUS" if reaction.spontaneous else "NEUTRON-INDUCED"
    text = [
        f"Fission product yields of {reaction}, by fymdn {version('fymdn')}.",
        remark,
        f"Isomers and cumulative yields follow the {decay.LIBRARY} decay data.",
        "Ternary particles are left out, so independent yields sum to 2.",
    ]
    records = [-(-4 * len(own) // 6) + 1 for own, _ in lists]
    zeros = ("NLIB", "NMOD", "ELIS", "LREL", "TEMP", "LDRV")
    general = dict.fromkeys(zeros, 0) | {
        **{"MF": 1, "MT": 451, "LRP": -1, "LFI": 1, "STA": 1.0, "LIS": state, "LISO": state},
        **{"NFOR": 6, "AWI": 1.0 * (not reaction.spontaneous), "EMAX": 1e6 * energies[-1]},
        **{"NSUB": 5 if reaction.spontaneous else 11, "NVER": 0, "NWD": 5 + len(text), "NXC": 3},
        "ZSYMAM": f"{z:3d}-{ELEMENTS[z]:2}-{a:3d}{'M' * state:1}",
        **{"ALAB": "fymdn".ljust(11), "AUTH": "fymdn".ljust(33), "REF": " " * 21},
        **dict.fromkeys(("EDATE", "DDATE", "RDATE"), " " * 10),
        "ENDATE": " " * 8,
        "HSUB": _numbered(
            line.ljust(66)
            for line in (
                f"----fymdn             MATERIAL {material}",
                f"-----{kind} FISSION PRODUCT YIELDS",
                "------ENDF-6 FORMAT",
            )
        ),
        "DESCRIPTION": _numbered(line.ljust(66) for line in text),
        **{
            "MFx": _numbered([1, 8, 8]),
            "MTx": _numbered([451, 454, 459]),
            "MOD": _numbered([0] * 3),
        },
        "NCx": _numbered([12 + len(text), *[1 + sum(records)] * 2]),
    }
    sections = {
        mt: common | _yields(mt, energies, [own[i] for own in lists])
        for i, mt in enumerate((454, 459))
    }
    first = {"MAT": 0, "MF": 0, "MT": 0, "TAPEDESCR": text[0].ljust(66)}
    lines = _writer().write({0: {0: first}, 1: {451: common | general}, 8: sections})
    return "\n".join(lines) + "\n"


def _yields(mt: int, energies: Sequence[float], tables: Sequence[pd.DataFrame]) -> dict[str, Any]:
    value = "YI" if mt == 454 else "YC"
    lists = {
        "ZAFP": [1000.0 * own["charge"] + own["mass"] for own in tables],
        "FPS": [1.0 * own["isomer"] for own in tables],
        value: [own["yield"] for own in tables],
        f"D{value}": [own["uncertainty"] for own in tables],
    }
    return {
        **{
            "MF": 8,
            "MT": mt,
            "LE": len(energies) - 1,
            "I": _numbered([_LINEAR] * (len(energies) - 1)),
        },
        "E": _numbered((1e6 * own for own in energies), 0),
        "NFP": _numbered(map(len, tables), 0),
        "NN": _numbered((4 * len(own) for own in tables), 0),
        **{name: _numbered((_numbered(e.tolist()) for e in own), 0) for name, own in lists.items()},
    }


def _numbered(values: Any, first: int = 1) -> dict[int, Any]:
    return dict(enumerate(values, first))


@cache
def _writer() -> Any:
    from endf_parserpy import EndfParserFactory

    return EndfParserFactory.create()
