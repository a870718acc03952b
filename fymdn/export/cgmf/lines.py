"""What the lines of both files have in common: their energies, their ZAID and their file."""

from os import PathLike
from pathlib import Path

import numpy as np

from fymdn.checks import Array
from fymdn.export.tables import file_stem
from fymdn.reactions import Reaction
from fymdn.storage import replacing

_INDUCED = ("U-233", "U-234", "U-235", "U-238", "Np-237", "Pu-239", "Pu-241")
_SPONTANEOUS = ("Pu-238", "Pu-240", "Pu-242", "Pu-244", "Cf-252", "Cf-254")
CGMF_REACTIONS = (*(f"{own}(n,f)" for own in _INDUCED), *(f"{own}(sf)" for own in _SPONTANEOUS))
_SHARES_OF_THE_RANGE = np.array([0, 1, 2.5, 4, 5.5, 9, 13, 16.5, 20]) / 20
_WEIGHT_MEV = 3.0  # a curve at this energy counts half, as the first chance's share falls


def energies_between(low: float, high: float) -> Array:
    """Most fissions that CGMF makes are at low energy, later chances included."""
    return np.unique(low + (high - low) * _SHARES_OF_THE_RANGE)


def weights_at(energies: Array) -> Array:
    return 1 / (1 + energies / _WEIGHT_MEV)


def zaid(reaction: Reaction) -> int:
    return (1000 * reaction.charge + reaction.compound_mass) * (-1 if reaction.spontaneous else 1)


def caveat(reaction: Reaction) -> str:
    """For the end of a line's comment."""
    return "" if str(reaction) in CGMF_REACTIONS else "; CGMF 1.1 cannot run this target"


def write(text: str, reaction: Reaction, name: str, folder: str | PathLike[str]) -> None:
    with replacing(Path(folder) / f"{file_stem(str(reaction))}_{name}.dat") as file:
        file.write(f"{text}\n".encode())
