"""A line for CGMF's `tkemodel.dat`, refitted to the evaluated kinetic energies."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.polynomial import polyval

from fymdn.checks import Array
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.evaluation.results.fragments import Fragments
from fymdn.export.cgmf import lines
from fymdn.physics.compound import HIGHEST_MEV, excitation_mev
from fymdn.reactions import SECOND_CHANCE_MEV, Reaction

_FIELDS, _DEGREE = 27, 8  # CGMF passes over any line with another number of words
_BEYOND_MEV = (140.0, 7.0)  # the mean and the width that CGMF takes beyond the last mass
_LAST_YIELD = 1e-5  # CGMF makes no rarer fragment
_FLOOR_YIELD = 1e-4  # added to the weights, so that the polynomials stay tame in the tails
_SCORED_YIELD = 1e-2
# From runs of CGMF 1.1.2 on U-235, Pu-239 and Cf-252: the excitation that it needs beyond fymdn's
# own estimate, as a line in ν̄ − 3, and the width over √ν̄ that gives the measured P(ν).
_SPARE_MEV, _WIDTH_MEV = (0.9, -0.13), 4.3


@dataclass(frozen=True, eq=False)
class Line:
    """The 26 numbers of one nucleus, with the meaning that CGMF's code gives them."""

    compound_mass: int
    numbers: Array

    def mean(self, energy_mev: float) -> float:
        level, bend, below, above = self.numbers[:4]
        return float(level + below * min(energy_mev, bend) + above * max(energy_mev - bend, 0))

    def curves(self, masses: Array, yields: Array, energy_mev: float) -> tuple[Array, Array]:
        """TKE(A), scaled so that these yields give it the line's mean, and its width."""
        heavy = np.maximum(masses, self.compound_mass - masses)
        shape, width = (
            np.where(heavy <= int(last), polyval(heavy - centre, terms), beyond)
            for (centre, last, *terms), beyond in zip(
                self.numbers[4:].reshape(2, -1), _BEYOND_MEV, strict=True
            )
        )
        return shape * self.mean(energy_mev) / np.average(shape, weights=yields), width


class TkeLine(NamedTuple):
    """The residuals are in MeV, where Y > 1e-2: up to 5.5 MeV, and the last at the top energy."""

    text: str
    mean_residual: float
    worst_residual: float
    width_residual: float
    hottest_residual: float
    shift_mev: float  # of the evaluated TKE, before the line was fitted
    width_factor: float


def read_tkemodel(path: str | PathLike[str]) -> dict[Reaction, Line]:
    """The lines of a file in CGMF's format, by the reaction that forms each nucleus."""
    found = {}
    for text in Path(path).read_text(encoding="utf-8").splitlines():
        if len(words := text.split()) == _FIELDS and not text.startswith("#"):
            (charge, mass), spontaneous = divmod(abs(int(words[0])), 1000), int(words[0]) < 0
            reaction = Reaction(charge, mass - (not spontaneous), spontaneous)
            found[reaction] = Line(mass, np.array(words[1:], float))
    return found


def write_tkemodel(model: Evaluation, reaction: str, folder: str | PathLike[str]) -> TkeLine:
    """Write CGMF's line for the first-chance TKE of a reaction, at neutron energies to 20 MeV.

    Args:
        model: An evaluation with kinetic energies, such as `fymdn.shipped()`.
        reaction: Such as "U-235(n,f)".
        folder: Where the file goes. Its comment gives the residuals, as the result does.
    """
    system = Reaction.parse(reaction)
    energies = lines.energies_between(*model.energy_range(system))
    cases = [
        model.fragments(system.nucleus, excitation_mev=excitation_mev(system, e)) for e in energies
    ]
    line = _fitted(system, energies, cases)
    lines.write(line.text, system, "tkemodel", folder)
    return line


def _fitted(reaction: Reaction, energies: Array, cases: Sequence[Fragments]) -> TkeLine:
    masses, compound = cases[0].masses.astype(float), reaction.compound_mass
    yields, means, widths = (
        np.array([getattr(case, name) for case in cases])
        for name in ("mass_yields", "tke_mean", "tke_width")
    )
    shift, factor = _for_its_neutrons(cases[0])
    means, widths = means + shift, widths * factor
    levels, weights = (yields * means).sum(1) / 2, lines.weights_at(energies)
    numbers = list(_broken_line(energies, levels, weights))
    used = (masses >= compound / 2) & (masses <= masses[yields.max(0) > _LAST_YIELD].max())
    centre, last = np.round(masses[used].mean()), masses[used].max()
    # CGMF keeps one shape at all energies, and scales it.
    for curves in (means * (levels[0] / levels)[:, None], widths):
        counts = weights[:, None] ** 2 * (yields + _FLOOR_YIELD)
        shape = np.average(curves, 0, counts)[used]
        polynomial = Polynomial.fit(
            masses[used] - centre, shape, _DEGREE, w=counts.sum(0)[used] ** 0.5
        )
        numbers += [centre, last, *polynomial.convert().coef]
    # Eight digits keep the high powers exact, and the line within CGMF's 398 characters.
    fields = [f"{number:.8g}" for number in numbers]
    line = Line(compound, np.array(fields, float))
    theirs = np.array([line.curves(masses, *case) for case in zip(yields, energies, strict=True)])
    misses, width_misses = np.abs(theirs.swapaxes(0, 1) - [means, widths])
    peaks, cool = yields > _SCORED_YIELD, energies[:, None] <= SECOND_CHANCE_MEV
    residuals = (
        misses[peaks & cool].mean(),
        misses[peaks & cool].max(),
        width_misses[peaks & cool].mean(),
        misses[-1, peaks[-1]].mean(),
    )
    comment = (
        "# fymdn {}; for CGMF's nubar and P(nu), TKE moved by {:+.2f} MeV and widths times {:.2f}; "
        "from that, where Y > {:g}, in MeV: mean |dTKE| {:.2f}, worst {:.2f}, mean |dsigma| {:.2f}"
    ).format(reaction, shift, factor, _SCORED_YIELD, *residuals)
    if not reaction.spontaneous:
        comment += f" up to {SECOND_CHANCE_MEV:g} MeV"
        comment += f"; mean |dTKE| {residuals[-1]:.2f} at {HIGHEST_MEV:g} MeV"
    text = f"{comment}{lines.caveat(reaction)}\n{lines.zaid(reaction)} {' '.join(fields)}"
    return TkeLine._make([text, *map(float, residuals), shift, factor])


def _for_its_neutrons(case: Fragments) -> tuple[float, float]:
    """The shift in MeV and the factor on the widths that give CGMF the evaluated neutrons."""
    nubar = case.yields.nubar.value
    shift = case.spare_mev - np.polyval(_SPARE_MEV, nubar - 3)
    width = np.sqrt(case.mass_yields @ case.tke_width**2 / 2)
    return float(shift), float(_WIDTH_MEV * np.sqrt(nubar) / width)


def _broken_line(energies: Array, levels: Array, weights: Array) -> tuple[float, ...]:
    """CGMF's a, E0, b and d, with the bend at the best of the inner energies."""
    if len(energies) == 1:
        return levels[0], 0, 0, 0
    fits = []
    for bend in energies[1:-1]:
        design = np.column_stack([energies**0, energies.clip(0, bend), (energies - bend).clip(0)])
        (level, below, above), misfit, *_ = np.linalg.lstsq(
            design * weights[:, None], levels * weights
        )
        fits.append((misfit[0], (level, bend, below, above)))
    return min(fits)[1]
