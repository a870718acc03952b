"""A line for CGMF's `yamodel.dat`, refitted to evaluated curves."""

from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from fymdn.checks import Array
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.export.cgmf import lines
from fymdn.physics.compound import HIGHEST_MEV, excitation_mev
from fymdn.physics.three_gaussian import three_gaussians
from fymdn.reactions import SECOND_CHANCE_MEV, Reaction
from fymdn.yields import Yields

# Mode 1 may be a narrow shoulder, a sharp top or a broad base: (logit, offset, width, 2's offset).
_STARTS = [(-1, -4.5, 3.5, 1.5), (-2, 1, 2.5, 0), (0, 1, 9, -1)]
# The far tails lie between these yields. There e times too much costs like 15% on the peak.
_FAR_YIELD, _NO_YIELD, _TAIL_WEIGHT = 1.5e-5, 1e-8, 0.02
# Below second chance, the mean this near to symmetry must not miss by much more than this factor.
_VALLEY_U, _VALLEY_FACTOR, _VALLEY_WEIGHT = 2, 1.6, 0.03
_POWER, _STRUCTURE = 0.7, 3e-3


class CgmfLine(NamedTuple):
    text: str
    mean_residual: float  # |ΔY| per fission, over A_c/2 ± 36 and the energies
    worst_residual: float
    valley_factor: float  # by which the valley misses at worst, up to 5.5 MeV


def write_yamodel(model: Evaluation, reaction: str, folder: str | PathLike[str]) -> CgmfLine | None:
    """Write CGMF's line for the first-chance yields at the energies that the evaluation reaches.

    CGMF uses a line for one compound nucleus, to 20 MeV. An evaluation that does not tell the
    chances apart gives it up to 5.5 MeV, and None if it has no energy that low.

    Returns the line that it wrote in `folder`, with its residuals per fission.
    """
    system = Reaction.parse(reaction)
    low, high = model.energy_range(system)
    by_chance = model.has_chances and not system.spontaneous
    high = high if by_chance else min(high, SECOND_CHANCE_MEV)
    if low > high:
        return None
    energies = lines.energies_between(low, high)
    curves = [
        model.predict(system.nucleus, excitation_mev=excitation_mev(system, energy))
        if by_chance
        else model.predict(reaction, energy)
        for energy in energies
    ]
    line = yamodel_line(system, energies, curves)
    lines.write(line.text, system, "yamodel", folder)
    return line


def yamodel_line(reaction: Reaction, energies: Array, curves: Sequence[Yields]) -> CgmfLine:
    """Fit CGMF's three Gaussians to first-chance curves at these neutron energies.

    CGMF's code gives the symmetric width mode 1's slope, whatever the 14th parameter says. The
    two are fitted as one, so the line means the same under the code and under its documentation.
    """
    masses, compound = curves[0].masses.astype(float), reaction.compound_mass
    targets = np.array([y.mean for y in curves])
    # Slopes from energies this close together would be noise.
    sloped = np.ptp(energies) >= 1

    def parameters(free: Array) -> Array:
        logit, gap, mu1, sigma1, mu2, sigma2, sigma0 = free[:7]
        d_logit, last_gap, d_mu1, d_sigma1, d_mu2, d_sigma2 = (
            free[7:] if sloped else (0, gap, 0, 0, 0, 0)
        )
        # A positive gap between the two logits leaves a positive weight for the symmetric mode.
        d_gap = (last_gap - gap) / HIGHEST_MEV
        first, second = _weight(logit, d_logit), _weight(-logit - gap, -d_logit - d_gap)
        return np.array(
            [
                *first,
                mu1,
                d_mu1,
                sigma1,
                d_sigma1,
                *second,
                mu2,
                d_mu2,
                sigma2,
                d_sigma2,
                sigma0,
                d_sigma1,
            ]
        )

    def model(values: Array) -> Array:
        return np.array([three_gaussians(values, compound, masses, energy) for energy in energies])

    def residuals(free: Array) -> Array:
        fitted = model(parameters(free))
        # A power below 1 gives the valley some say without spoiling the peaks.
        misfit = weights * (fitted**_POWER - targets**_POWER) / _POWER
        # Three Gaussians cannot follow fine structure, so large misses count by size, not square.
        misfit /= (1 + (misfit / _STRUCTURE) ** 2) ** 0.25
        # Far out the line may fall short of the evaluation, but must make no fragments beyond it.
        excess = np.log((fitted + _NO_YIELD) / (highest + _NO_YIELD)).clip(0) * (
            targets < _FAR_YIELD
        )
        beyond = (valley_misses(fitted) - np.log(_VALLEY_FACTOR)).clip(0)
        # With one energy the misfit is in the valley's shape, which only the peaks could pay for.
        beyond *= sloped
        return np.r_[misfit.ravel(), _TAIL_WEIGHT * excess.ravel(), _VALLEY_WEIGHT * beyond]

    def valley_misses(fitted: Array) -> Array:
        valley, cool = np.abs(masses - compound / 2) <= _VALLEY_U, energies <= SECOND_CHANCE_MEV
        ours, theirs = (own[cool][:, valley].sum(1) for own in (targets, fitted))
        return np.abs(np.log(theirs.clip(_NO_YIELD) / ours))

    highest = np.pad(targets[:, 1:-1], ((0, 0), (1, 1)))  # nothing may pass the last masses
    weights = lines.weights_at(energies)[:, None]
    heavy = np.average(np.maximum(masses, compound - masses), weights=targets.mean(0))
    low = np.array(
        [-6, 0, compound / 2 - 5, 1.5, compound / 2 - 5, 1.5, 3, -1, 0, -1, -0.07, -1, -0.07]
    )
    high = np.array([6, 8, compound, 15, compound, 15, 15, 1, 8, 1, 0.5, 1, 0.5])
    count = 13 if sloped else 7
    low, high = low[:count], high[:count]
    fits = [
        least_squares(
            residuals,
            np.r_[logit, 0.02, heavy + first, sigma1, heavy + second, 5.5, 10, 0, 0.04, 0, 0, 0, 0][
                :count
            ].clip(low, high),
            bounds=(low, high),
            x_scale="jac",
            ftol=1e-5,
        )
        for logit, first, sigma1, second in _STARTS
    ]
    best = min(fits, key=lambda fit: fit.cost)
    fields = [f"{value:.8f}" for value in parameters(best.x)]
    written = model(np.array(fields, dtype=float))
    misses = np.abs(written - targets)[:, np.isin(masses, reaction.window())]
    valley = float(np.exp(valley_misses(written).max(initial=0)))
    span = (
        f"{energies.min():.3g} to {energies.max():.3g} MeV"
        if sloped
        else f"{energies.mean():.3g} MeV only"
    )
    case = str(reaction) if reaction.spontaneous else f"{reaction}, {span}"
    comment = f"fymdn {case}; mean |dY| {misses.mean():.1e}, worst {misses.max():.1e}"
    comment += f"; valley within x{valley:.1f}" + " to 5.5 MeV" * (not reaction.spontaneous)
    text = f"{lines.zaid(reaction):6d} {' '.join(fields)} # {comment}{lines.caveat(reaction)}"
    return CgmfLine(text, float(misses.mean()), float(misses.max()), valley)


def _weight(logit: float, slope: float) -> tuple[float, float]:
    """CGMF's w_a and w_b. Its formula cannot be flat in energy, so no slope becomes a tiny one."""
    w_b = -1 / (slope if abs(slope) > 1e-6 else -1e-6)
    return logit * w_b, w_b
