"""Product yields against measured decay heat and delayed neutrons, which no fit has seen."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fymdn
from fymdn import decay
from fymdn.checks import Array
from fymdn.physics import inventory
from fymdn.reactions import THERMAL_MEV, Reaction

from . import runner

FILES = ("decay_heat.csv", "delayed_neutrons_recommended.csv")
# All sets of yields miss Lowell's γ rays, and those of Akiyama's Th-232, by 15–42%.
_SCORED = {"U-235": ("Tobias", "Dickens", "Akiyama"), "U-238": ("Akiyama",)}
_SCORED["Pu-239"] = _SCORED["U-235"]


def tasks(folder: Path | None, libraries: Path | None) -> dict[str, runner.Task]:
    if folder is None:
        raise ValueError(f"this study needs --integral, a folder with {' and '.join(FILES)}")
    return {
        "decay heat": partial(decay_heat, folder / FILES[0], libraries),
        "delayed neutrons": partial(delayed_neutrons, folder / FILES[1], libraries),
    }


def decay_heat(path: Path, libraries: Path | None) -> pd.DataFrame:
    """For each curve after a pulse: the RMS and the mean of calculated / measured − 1."""
    table, rows = pd.read_csv(path).query("irradiation_s == 0 and component == 'total'"), []
    for (target, spectrum, author), own in table.groupby(["target", "spectrum", "author"]):
        reaction = Reaction.parse(f"{target}(n,f)")
        if author not in _SCORED.get(str(reaction).partition("(")[0], ()):
            continue
        times, measured = own["time_s"].to_numpy(), own["value_mev"].to_numpy()
        ours = fymdn.products(str(reaction), energy := _energy(reaction, spectrum)).decay_heat(
            times
        )
        found = {"fymdn": ours["total"].to_numpy()}
        for name, yields in _rivals(libraries, reaction, energy):
            heat = inventory.heat(yields, times)
            found[name] = yields @ (heat.beta + heat.gamma)
        errors = np.hypot(times * ours["uncertainty"], own["uncertainty_mev"].to_numpy())
        for method, values in found.items():
            misses = times * values / measured - 1
            scores = {"error": np.sqrt(np.mean(misses**2)), "bias": misses.mean()}
            if method == "fymdn":
                scores["inside_95"] = np.mean(np.abs(misses * measured) < 1.96 * errors)
            rows.append({"reaction": str(reaction), "author": author, "method": method, **scores})
    return pd.DataFrame(rows)


def delayed_neutrons(path: Path, libraries: Path | None) -> pd.DataFrame:
    """For each reaction: calculated / recommended − 1, and that in units of fymdn's error."""
    library, rows = decay.library(), []
    branches = library.branches
    for name, spectrum, recommended in pd.read_csv(path).itertuples(index=False):
        energy = _energy(reaction := Reaction.parse(name), spectrum)
        value, error = fymdn.products(name, energy).delayed_neutrons
        found = {"fymdn": {"bias": value / recommended - 1, "z": (value - recommended) / error}}
        for rival, yields in _rivals(libraries, reaction, energy):
            parents = (library.cumulative @ yields)[branches["parent"]]
            found[rival] = {
                "bias": parents @ (branches["ratio"] * branches["neutrons"]) / recommended - 1
            }
        rows += [
            {"reaction": name, "method": method, "error": abs(own["bias"]), **own}
            for method, own in found.items()
        ]
    return pd.DataFrame(rows)


def _energy(reaction: Reaction, spectrum: str) -> float:
    if reaction.spontaneous or spectrum == "thermal":
        return 0.0 if reaction.spontaneous else THERMAL_MEV
    return 2.0 if reaction.threshold_mev else 0.5


def _rivals(path: Path | None, reaction: Reaction, energy: float) -> Iterator[tuple[str, Array]]:
    """Each library's thermal or fast yields, on the states of the same decay data."""
    if path is None:
        return
    library, table = decay.library(), pd.read_csv(path)
    table = table[(table["reaction"] == str(reaction)) & (table["energy_mev"] < 1)]
    for name, own in table[(table["energy_mev"] > 0.1) == (energy > 0.1)].groupby("library"):
        charges, masses, isomers = own[["charge", "mass", "isomer"]].to_numpy(float).T
        states, grounds = (library.find(charges, masses, i) for i in (isomers, 0 * isomers))
        states = np.where(states < 0, grounds, states)
        yields = np.bincount(
            states[states >= 0], own["independent"][states >= 0], len(library.states)
        )
        yield name, library.into_listed @ yields
