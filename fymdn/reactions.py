"""Fission reactions, and the ways people write them."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fymdn import spectra
from fymdn.checks import Array, finite_array

THERMAL_MEV = 2.53e-8
# Up to here second-chance fission is at most a few per cent for the major actinides.
SECOND_CHANCE_MEV = 5.5
MEV = {"mev": 1.0, "kev": 1e-3, "ev": 1e-6, "milliev": 1e-9}

_SYMBOLS = "Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs"
ELEMENTS = dict(enumerate(_SYMBOLS.split(), start=80))
_CHARGES = {symbol.lower(): z for z, symbol in ELEMENTS.items()}

_NUCLIDE = re.compile(
    r"(?:\d{2,3}-)?(?P<symbol>[a-z]{1,2})-?(?P<mass>\d{3})(?P<isomer>-?m1?)?"
    r"|(?P<mass2>\d{3})(?P<isomer2>m(?=[a-z]{2}|u))?-?(?P<symbol2>[a-z]{1,2})"
)
_SPONTANEOUS = {"sf", "s,f", "0,f"}
_THERMAL = {"nth,f", "nthermal,f"}


@dataclass(frozen=True, order=True)
class Reaction:
    """Spontaneous or neutron-induced fission of a target.

    >>> reaction = Reaction.parse("²³⁵U(nth,f)")
    >>> str(reaction), reaction.compound_mass
    ('U-235(n,f)', 236)
    """

    charge: int
    target_mass: int
    spontaneous: bool
    isomer: bool = False

    @classmethod
    def parse(cls, text: Any) -> Self:
        if isinstance(text, cls):
            return text
        nuclide, channel = _parts(text)
        match = _NUCLIDE.fullmatch(nuclide)
        if not match or channel not in {"n,f", *_SPONTANEOUS, *_THERMAL}:
            raise ValueError(
                f"unknown reaction {text!r}; write spontaneous or neutron-induced fission "
                "like 'Cf-252(sf)' or 'U-235(n,f)'"
            )
        charge = _CHARGES.get(match["symbol"] or match["symbol2"], 0)
        mass = int(match["mass"] or match["mass2"])
        if not 2.2 * charge < mass < 2.75 * charge:
            raise ValueError(f"unknown reaction {text!r}; its target is no known heavy nuclide")
        return cls(charge, mass, channel in _SPONTANEOUS, bool(match["isomer"] or match["isomer2"]))

    def __str__(self) -> str:
        target = f"{ELEMENTS[self.charge]}-{self.target_mass}{'m' if self.isomer else ''}"
        return f"{target}({'sf' if self.spontaneous else 'n,f'})"

    @property
    def compound_mass(self) -> int:
        """A_c, the mass number of the nucleus that fissions at first chance."""
        return self.target_mass + (not self.spontaneous)

    @property
    def nucleus(self) -> str:
        """That nucleus, as in "U-236"."""
        return f"{ELEMENTS[self.charge]}-{self.compound_mass}"

    @property
    def threshold_mev(self) -> float:
        """Roughly where fission sets in: at once if the neutron completes a pair."""
        if (self.target_mass - self.charge) % 2:
            return 0.0
        return 1.4 if self.charge**2 / self.compound_mass < 35.5 else 0.7

    def window(self, half_width: int = 36) -> Array:
        """The whole masses within A_c/2 ± 36, which the paper trains and scores on."""
        centre = self.compound_mass / 2
        return np.arange(np.ceil(centre - half_width), np.floor(centre + half_width) + 1)


def reaction_and_energy(text: Any, energy_mev: Any) -> tuple[Reaction, float]:
    """Parse a reaction and check its incident energy. "(nth,f)" needs none, nor does "(sf)"."""
    reaction = Reaction.parse(text)
    thermal = _parts(text)[1] in _THERMAL
    if energy_mev is None:
        if not (reaction.spontaneous or thermal):
            raise ValueError(f"energy_mev is missing; {reaction} needs the neutron energy in MeV")
        return reaction, THERMAL_MEV if thermal else 0.0
    energy = neutron_energy(energy_mev, reaction)
    if reaction.spontaneous and energy:
        raise ValueError(f"energy_mev is {energy:g}, but {reaction} is spontaneous: leave it out")
    if thermal and energy > 1e-6:
        raise ValueError(f"energy_mev is {energy:g}, but {text!r} says thermal")
    return reaction, energy


def neutron_energy(energy_mev: Any, reaction: Reaction | None = None) -> float:
    """An energy in MeV, from a number or from text. A spectrum gives the mean over its fissions.

    >>> neutron_energy("thermal"), neutron_energy("2.44"), neutron_energy("500 keV")
    (2.53e-08, 2.44, 0.5)
    """
    if name := spectra.name_of(energy_mev):
        return spectra.of_fissions(spectra.NAMED[name], reaction.threshold_mev if reaction else 0)[
            0
        ]
    if isinstance(energy_mev, str):
        text = lowered(energy_mev).strip()
        if text in ("thermal", "th"):
            return THERMAL_MEV
        match = re.fullmatch(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) *(milliev|[mk]?ev)?", text)
        if not match:
            raise ValueError(
                f"energy_mev is {energy_mev!r}; write it like 2.44, '500 keV' or 'thermal', "
                "or name the spectrum 'fast' or 'fission'"
            )
        energy_mev = float(f"{float(match[1]) * MEV[match[2] or 'mev']:.15g}")
    if np.ndim(energy_mev):
        raise ValueError(f"energy_mev has shape {np.shape(energy_mev)}; it must be one number")
    energy = float(finite_array("energy_mev", energy_mev))
    if energy < 0:
        raise ValueError(f"energy_mev is {energy:g}; it cannot be negative")
    return energy


def lowered(text: str) -> str:
    """Lower case, but for the one unit in which case matters: meV is not MeV."""
    return unicodedata.normalize("NFKC", text).replace("meV", "milliev").lower()


def describe(reaction: Reaction, energy_mev: float) -> str:
    """A label for plots and messages, such as "U-235(n,f) at 2.44 MeV"."""
    if reaction.spontaneous:
        return str(reaction)
    if abs(energy_mev - THERMAL_MEV) < 1e-9:
        return f"{reaction}, thermal"
    return f"{reaction} at {energy_mev:.4g} MeV"


def _parts(text: Any) -> tuple[str, str]:
    # NFKC turns superscripts and subscripts into plain characters.
    plain = unicodedata.normalize("NFKC", str(text)).lower()
    plain = re.sub(r"[‐-―−]", "-", re.sub(r"[\s_^{}$.]", "", plain)).replace(";", ",")
    match = re.fullmatch(r"([^()]+)\(([^()]+)\)|(.+?)(sf)", plain)
    return (match[1] or match[3], match[2] or match[4]) if match else ("", "")
