"""What becomes of independent yields as they decay, for many draws or times at once.

With B the branchings, a state's decays are a = y + B a. Their Laplace transform has λ / (λ + s)
in front, and is inverted on Talbot's contour (Trefethen et al., BIT 46, 653 (2006)).
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fymdn import decay
from fymdn.checks import Array

_NODES = 24  # the error falls as 3.89 ** -_NODES
_SOONEST_S = 1e-9


class Heat(NamedTuple):
    """In MeV/s per fission, by time."""

    beta: Array  # (states, times), of one atom of each
    gamma: Array
    slopes: Array  # (branches, times): of the total, in each branching ratio
    variance: Array  # of the total, from the errors of the mean energies


def drawn_ratios(normal: Array) -> Array:
    """Branching ratios from (branches, draws) normal numbers. Each parent's still sum to 1."""
    every = decay.library().branches
    doubted = np.isin(every["parent"], every["parent"][(every["error"] > 0) & (every["ratio"] < 1)])
    branches, ratios = every[doubted], np.repeat(every["ratio"][:, None], normal.shape[1], 1)
    spread, count = (branches["error"] / branches["ratio"]).clip(0, 1)[:, None], len(branches)
    drawn = branches["ratio"][:, None] * np.exp(spread * normal[doubted] - spread**2 / 2)
    siblings = csr_array((np.ones(count), (branches["parent"], np.arange(count))))
    ratios[doubted] = drawn / (siblings @ drawn)[branches["parent"]]
    return ratios


def cumulative(independent: Array, ratios: Array) -> Array:
    """Both are (states, draws), and `ratios` are (branches, draws)."""
    library = decay.library()
    return _passed_on(independent, ratios * library.goes_on[library.branches["parent"], None])


def heat(independent: Array, times_s: Array) -> Heat:
    """After a pulse of fissions with these yields by state."""
    states, branches = decay.library().states, decay.library().branches
    angles = np.pi * (2 * np.arange(_NODES // 2) + 1) / _NODES
    cotangent = 1 / np.tan(0.6407 * angles)
    nodes = _NODES * (0.5017 * angles * cotangent - 0.6122 + 0.2645j * angles)
    weights = np.exp(nodes) * (
        0.5017 * (cotangent - 0.6407 * angles * (1 + cotangent**2)) + 0.2645j
    )
    rates, ratios = (np.log(2) / states["half_life_s"])[:, None], branches["ratio"][:, None]
    errors, parts = np.hypot(states["beta_error_mev"], states["gamma_error_mev"]), []
    for time in times_s.clip(_SOONEST_S):
        decaying, to_time = rates / (rates + nodes / time), 2 * weights / time
        decays = _passed_on(independent[:, None], ratios, decaying)
        beta, gamma = (
            _passed_on(states[name][:, None], ratios, decaying, backwards=True)
            for name in ("beta_mev", "gamma_mev")
        )
        slopes = decays[branches["parent"]] * (beta + gamma)[branches["daughter"]]
        *found, activity = ((own @ to_time).imag for own in (beta, gamma, slopes, decays))
        parts.append([*found, np.sum((activity * errors) ** 2)])
    return Heat(*(np.stack(own, -1) for own in zip(*parts, strict=True)))


def _passed_on(
    source: Array, ratios: Array, decaying: Array | None = None, backwards: bool = False
) -> Array:
    """Solves a = decaying × (source + B a) a generation at a time, or the same with Bᵀ."""
    found = source.copy() if decaying is None else source * decaying
    for branches, origins, targets, summing in _generations(backwards):
        fed = summing @ (ratios[branches] * found[origins])
        found[targets] += fed if decaying is None else fed * decaying[targets]
    return found


@cache
def _generations(backwards: bool) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, csr_array]]:
    """The branches, in groups whose origins are complete once the earlier groups are done."""
    library = decay.library()
    origin, target = (library.branches[end] for end in ("parent", "daughter")[:: 1 - 2 * backwards])
    depth, found = np.zeros(len(library.states), int), []
    while (depth[target] <= depth[origin]).any():
        np.maximum.at(depth, target, depth[origin] + 1)
    for generation in range(1, depth.max() + 1):
        branches = np.flatnonzero(depth[target] == generation)
        targets, rows = np.unique(target[branches], return_inverse=True)
        summing = csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
        found.append((branches, origin[branches], targets, summing))
    return found
