"""Fission fragments for TALYS's `fymodel 4` with `ffmodel 0`."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import truncnorm

from fymdn.checks import Array
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.export.tables import file_stem
from fymdn.physics.compound import excitation_mev
from fymdn.reactions import Reaction
from fymdn.storage import replacing

# TALYS interpolates linearly between them. The last leaves room to round the excitation upwards.
_NEUTRON_ENERGIES_MEV = (0, 1, 2, 4, 6, 9, 12, 16, 19.9)
_LOWEST_CENTRE = 0.1
_MOST_PAIRS = 2000  # the length of TALYS's arrays
_LEAST_YIELD = 1e-8  # all the rarer pairs together are under 1e-6 of the fissions


def write_talys(model: Evaluation, reaction: str, folder: str | PathLike[str]) -> Path:
    """Write a compound nucleus's first-chance fragments, at neutron energies to 20 MeV.

    Args:
        model: An evaluation with kinetic energies, such as `fymdn.shipped()`.
        reaction: Such as "U-235(n,f)".
        folder: The files go to `U-235_nf_talys/U236` in it, which is the result. Copy that
            into TALYS's `structure/fission/ff/user`.
    """
    system = Reaction.parse(reaction)
    name = system.nucleus.replace("-", "")
    target = Path(folder) / f"{file_stem(str(system))}_talys" / name
    # A file's name holds three digits of its energy, so the list must hold no more.
    energies = dict.fromkeys(f"{excitation_mev(system, e):.2e}" for e in _NEUTRON_ENERGIES_MEV)
    for energy in energies:
        pairs = model.fragments(system.nucleus, excitation_mev=float(energy)).pairs()
        with replacing(target / f"{name}_{energy}MeV_user.ff") as file:
            file.write(_text(system, energy, pairs).encode())
    with replacing(target / f"{name}_user.E") as file:
        file.write("".join(f"{energy}\n" for energy in energies).encode())
    return target


def _before_the_cut(widths: Array) -> tuple[Array, Array]:
    """The Gaussians that have a mean of 1 and these widths once TALYS has cut them at zero.

    No centre goes to zero, so the widest come out narrower than they should.
    """
    centres = np.geomspace(1000, _LOWEST_CENTRE, 400)  # in standard deviations
    means, variances = truncnorm.stats(-centres, np.inf, centres)
    centre = np.interp(widths, np.sqrt(variances) / means, centres)
    mean = np.interp(-centre, -centres, means)
    return centre / mean, 1 / mean


def _text(reaction: Reaction, energy: str, pairs: pd.DataFrame) -> str:
    pairs = pairs[pairs["yield"] > _LEAST_YIELD].nlargest(_MOST_PAIRS, "yield").sort_index()
    light, heavy = pairs["light_excitation_mev"], pairs["heavy_excitation_mev"]
    # TALYS draws the two excitations independently, so their variances must add up to the TKE's.
    width = pairs["tke_width_mev"] / np.hypot(light, heavy)
    nuclides = pairs[["light_charge", "light_mass", "heavy_charge", "heavy_mass"]].to_numpy()
    centre, width = _before_the_cut(width.to_numpy())
    excitations = [factor * own for own in (light, heavy) for factor in (centre, width)]
    numbers = np.column_stack([pairs[["yield", "tke_mev", "txe_mev"]], *excitations])
    lines = [
        f"# Z        = {reaction.charge:6d}",
        f"# A        = {reaction.compound_mass:6d}",
        f"# Ex (MeV) = {energy}",
        f"# Ntotal   = {len(pairs):6d}",  # TALYS reads columns 14–19
        "# Zl  Al  Zh  Ah  Yield  TKE[MeV]  TXE[MeV]  El[MeV]  Wl[MeV]  Eh[MeV]  Wh[MeV]",
        *(
            "".join(f"{n:4d}" for n in whole) + "".join(f"{x:12.4e}" for x in rest)
            for whole, rest in zip(nuclides.tolist(), numbers.tolist(), strict=True)
        ),
    ]
    return "\n".join(lines) + "\n"
