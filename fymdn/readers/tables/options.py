"""What the caller says about a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fymdn.checks import finite_array
from fymdn.quantities import QUANTITIES, STAGES
from fymdn.reactions import neutron_energy

Columns = Sequence[str] | Mapping[str, str] | None
UNITS = ("percent", "fraction", "relative")
_SPELLINGS = {"%": "percent", "per cent": "percent", "pre": STAGES[0], "post": STAGES[1]}


@dataclass
class Options:
    reaction: str | None = None
    energy_mev: float | str | None = None
    unit: str | None = None
    dataset: str | None = None
    columns: Columns = None
    stage: str | None = None
    resolution: float | None = None
    quantity: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("unit", UNITS), ("stage", STAGES), ("quantity", (*QUANTITIES,))):
            value = getattr(self, name)
            setattr(self, name, value := _SPELLINGS.get(value, value))
            if value not in (None, *allowed):
                raise ValueError(f"{name} is {value!r}; it must be one of {allowed}")
        if isinstance(self.columns, str):
            raise ValueError(
                f"columns is {self.columns!r}; it must be a list of headings, or a dict"
            )
        if self.resolution is not None:
            self.resolution = float(finite_array("resolution", self.resolution))
            if not 0 <= self.resolution <= 30:
                raise ValueError(f"resolution is {self.resolution:g}; give an FWHM of 0 to 30 u")

    def energy(self) -> float | None:
        """The energy in MeV. One without a unit is questioned as it is in a column."""
        if self.energy_mev is None:
            return None
        energy = neutron_energy(self.energy_mev)
        if may_not_be_mev(energy) and not re.search("(?i)ev", str(self.energy_mev)):
            raise ValueError(
                f"energy_mev is {energy:g}, which may not be in MeV; write 'thermal', or give "
                f"the unit, as in '{energy:g} keV' or '{energy:g} MeV'"
            )
        return energy


def may_not_be_mev(energies: Any) -> Any:
    """0.0253 is thermal in eV, and few yields were measured above 30 MeV."""
    return (energies > 30) | (abs(energies - 0.0253) < 5e-4)
