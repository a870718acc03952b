"""The three-Gaussian model of pre-neutron mass yields that CGMF uses (the paper's Eqs. 3–6)."""

import csv
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fymdn.checks import Array, finite_array
from fymdn.reactions import ELEMENTS, SECOND_CHANCE_MEV, Reaction, reaction_and_energy
from fymdn.resources import bundled


class FirstChanceWarning(UserWarning):
    """The model was used where neutrons are emitted before fission."""


def model_yields(
    reaction: str | Reaction,
    masses: Any,
    energy_mev: float | None = None,
    *,
    yamodel: str | PathLike[str] | None = None,
) -> Array:
    """Y(A) per fission. Over all masses it sums to 2.

    `masses` are in u and need not be whole. `energy_mev` is the neutron's.
    Cf-252(sf), U-235(n,f) and Pu-239(n,f) are built in. For another system, name a CGMF
    `yamodel.dat`. The model is first-chance only, and warns above 5.5 MeV.

    >>> model_yields("U-235(n,f)", [118, 140], energy_mev=2.0).round(5)
    array([0.00017, 0.06555])
    """
    system, energy = reaction_and_energy(reaction, energy_mev)
    grid = finite_array("masses", masses)
    if (grid <= 0).any():
        raise ValueError(f"masses holds {grid.min():g}; a mass must be positive")
    known = _built_in() if yamodel is None else read_yamodel(yamodel)
    if system not in known:
        hint = "; for others pass a CGMF file as yamodel=" if yamodel is None else ""
        names = ", ".join(map(str, known))
        raise ValueError(f"no three-Gaussian parameters for {system}, only for {names}{hint}")
    if energy > SECOND_CHANCE_MEV:
        warnings.warn(
            f"the three-Gaussian model is first-chance only, and {energy:g} MeV is above the "
            f"onset of second-chance fission (about {SECOND_CHANCE_MEV} MeV)",
            FirstChanceWarning,
            stacklevel=2,
        )
    return three_gaussians(known[system], system.compound_mass, grid, energy)


def three_gaussians(parameters: Array, compound_mass: int, masses: Array, energy: float) -> Array:
    """Two mirrored pairs of Gaussians and a symmetric one, from CGMF's 14 parameters.

    For each pair w = 1/(1 + exp((E − w_a)/w_b)), μ = μ_a + μ_b E and σ = σ_a + σ_b E. The
    symmetric mode has the weight that is left, 2 − 2w₁ − 2w₂, or none.
    """

    def gaussian(centre: float, width: float) -> Array:
        if width <= 0:
            raise ValueError(f"a mode's width is {width:g} at {energy:g} MeV; it must be positive")
        return np.exp(-0.5 * ((masses - centre) / width) ** 2) / (np.sqrt(2 * np.pi) * width)

    total, left = np.zeros_like(masses), 2.0
    for w_a, w_b, mu_a, mu_b, sigma_a, sigma_b in parameters[:12].reshape(2, 6):
        weight = np.exp(-np.logaddexp(0, (energy - w_a) / w_b))
        centre, width = mu_a + mu_b * energy, sigma_a + sigma_b * energy
        total = total + weight * (gaussian(centre, width) + gaussian(compound_mass - centre, width))
        left -= 2 * weight
    return total + max(left, 0) * gaussian(
        compound_mass / 2, parameters[12] + parameters[13] * energy
    )


def read_yamodel(path: str | PathLike[str]) -> dict[Reaction, Array]:
    """Read a CGMF `yamodel.dat`: the compound's ZAID (negative if spontaneous), then 14 numbers."""
    systems: dict[Reaction, Array] = {}
    # Only comments can hold text beyond ASCII, and they are not used.
    lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, start=1):
        fields = line.partition("#")[0].split()
        if not fields:
            continue
        where = f"{path}, line {number}"
        if len(fields) != 15:
            raise ValueError(f"{where}: {len(fields)} fields; a ZAID and 14 parameters are needed")
        values = finite_array(f"{where}: fields", fields)
        zaid = values[0]
        charge, mass = divmod(int(abs(zaid)), 1000)
        if charge not in ELEMENTS or zaid % 1:
            raise ValueError(f"{where}: {fields[0]} is not the ZAID of a heavy nuclide")
        if not (values[2] and values[8]):
            raise ValueError(f"{where}: w_b is 0, and the weight divides by it")
        system = Reaction(charge, mass - int(zaid > 0), spontaneous=bool(zaid < 0))
        if not np.array_equal(systems.setdefault(system, values[1:]), values[1:]):
            raise ValueError(f"{where}: {system} is listed twice, with different parameters")
    if not systems:
        raise ValueError(f"{path} holds no parameters")
    return systems


def _built_in() -> dict[Reaction, Array]:
    lines = (bundled("data") / "three_gaussian.csv").read_text(encoding="utf-8").splitlines()
    _, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    return {Reaction.parse(name): np.array(values, dtype=float) for name, *values in rows}
