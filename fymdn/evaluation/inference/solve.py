"""The exact posterior of a linear Gaussian problem whose unknowns are nested.

Going up, each block integrates its own unknowns out by whitening the rows
below it (Andrews, AIAA J. 6, 1165 (1968)). Going down, it undoes that for the residuals. The work
is linear in the number of blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, qr
from scipy.linalg.lapack import dtrtri

from fymdn.checks import Array


@dataclass(frozen=True, eq=False)
class Rows:
    """target = design @ x[unknowns] + noise. `noise` is a variance a row, or a covariance."""

    unknowns: np.ndarray
    design: Array
    target: Array
    noise: Array


@dataclass(frozen=True, eq=False)
class Block:
    """Unknowns that only `parts` depend on. A priori they are centre + root @ normal numbers.

    A one-dimensional `root` is a diagonal. With `keep`, the posterior can give their covariance,
    and can leave the block's rows out.
    """

    unknowns: np.ndarray
    centre: Array
    root: Array
    parts: Sequence["Block | Rows"]
    keep: bool = False


class Kept(NamedTuple):
    """All in terms of normal numbers: those of the enclosing blocks, then the block's own."""

    spread: Array  # of its unknowns
    residual: Array  # of its whitened rows
    reach: Array  # of those rows' fitted values


@dataclass(frozen=True)
class Solution:
    """`mean` and `variance` are by unknown. With C the covariance of all targets before the fit,
    each `Rows` has its part of C⁻¹(target − expected) in `force` and of diag C⁻¹ in `leverage`.
    """

    mean: Array
    variance: Array
    log_evidence: float
    force: dict[Rows, Array] = field(default_factory=dict)
    leverage: dict[Rows, Array] = field(default_factory=dict)
    kept: dict[Block, Kept] = field(default_factory=dict)

    def spread(self, *nested: Block, wanted: np.ndarray) -> Array:
        """A root of the covariance of some unknowns of these kept blocks, the outermost first.

        An unknown that none of them holds gets a row of zeros.
        """
        spread = np.zeros((len(wanted), self.kept[nested[-1]].spread.shape[1]))
        for block in nested:
            _, asked, held = np.intersect1d(wanted, block.unknowns, return_indices=True)
            own = self.kept[block].spread[held]
            spread[asked, : own.shape[1]] = own
        return spread

    def without(self, block: Block, spread: Array) -> tuple[Array, Array]:
        """If a block's rows are left out: how far some unknowns move, and their new spread.

        `spread` is that of unknowns of the blocks around it.
        """
        _, residual, reach = self.kept[block]
        if len(reach) > reach.shape[1]:
            both = qr(np.column_stack([reach, residual]), mode="r")[0][: reach.shape[1] + 1]
            reach, residual = both[:, :-1], both[:, -1]
        inverse = _inverted(np.linalg.cholesky(np.eye(len(reach)) - reach @ reach.T))
        wider = spread @ (inverse @ reach).T
        return -wider @ (inverse @ residual), np.hstack([spread, wider])


class _Whitened(NamedTuple):
    """Rows with unit noise on the enclosing blocks' unknowns, and what it took to get them."""

    part: Block | Rows
    length: int
    log_determinant: float
    inverse: Array  # of the Cholesky factor L
    own: Array | None = None  # U: the response to the block's own normal numbers
    lever: Array | None = None  # the whitening is W = I − U @ lever @ Uᵀ
    below: Sequence["_Whitened"] = ()


def solve(problem: Block, size: int) -> Solution:
    """The posterior of `size` unknowns. One that is in no block gets NaN."""
    step, _, rows = _up(problem)
    if rows.shape[1] > 1:
        raise ValueError("some rows depend on an unknown that no block around them holds")
    target = rows[:, 0]
    misfit = target @ target + step.log_determinant + len(target) * np.log(2 * np.pi)
    solution = Solution(np.full(size, np.nan), np.full(size, np.nan), float(-misfit / 2))
    _down(step, rows, solution)
    return solution


def _up(part: Block | Rows) -> tuple[_Whitened, np.ndarray, Array]:
    """Also the unknowns that are left, and the matrix [design | target] on them."""
    if isinstance(part, Rows):
        rows = np.column_stack([part.design, part.target])
        if part.noise.ndim == 1:
            inverse, log_determinant = part.noise**-0.5, np.log(part.noise).sum()
        else:
            lower = cholesky(part.noise, lower=True)
            inverse, log_determinant = _inverted(lower), 2 * np.log(lower.diagonal()).sum()
        step = _Whitened(part, len(rows), log_determinant, inverse)
        return step, part.unknowns, _times(inverse, rows)

    below, indices, matrices = zip(*map(_up, part.parts), strict=True)
    outer = np.setdiff1d(np.concatenate(indices), part.unknowns)
    order = np.concatenate([outer, [-1], part.unknowns])
    sorter = order.argsort()
    # Transposed, a part's columns are placed by copying runs of memory.
    joined = np.zeros((len(order), sum(step.length for step in below)))
    start = 0
    for index, matrix in zip(indices, matrices, strict=True):
        places = sorter[order.searchsorted(np.append(index, -1), sorter=sorter)]
        joined[places, start : (start := start + len(matrix))] = matrix.T
    rows, own = joined[: len(outer) + 1].T, joined[len(outer) + 1 :].T
    rows[:, -1] -= own @ part.centre
    own = _times(part.root.T, own.T).T

    identity = np.eye(own.shape[1])
    lower = np.linalg.cholesky(identity + own.T @ own)
    inverse = _inverted(lower)
    lever = _inverted(lower + identity).T @ inverse
    rows = rows - np.linalg.multi_dot([own, lever, own.T, rows])
    log_determinant = 2 * np.log(lower.diagonal()).sum() + sum(s.log_determinant for s in below)
    return _Whitened(part, len(rows), log_determinant, inverse, own, lever, below), outer, rows


def _down(step: _Whitened, rows: Array, solution: Solution) -> None:
    """`rows` is [residual | reach] of the step's whitened rows."""
    part = step.part
    if isinstance(part, Rows):
        rows = _times(step.inverse.T, rows)
        precision = step.inverse**2 if step.inverse.ndim == 1 else (step.inverse**2).sum(0)
        solution.force[part] = rows[:, 0].copy()
        solution.leverage[part] = (precision - (rows[:, 1:] ** 2).sum(1)).clip(0)
        return

    assert step.own is not None and step.lever is not None
    inner = rows - np.linalg.multi_dot([step.own, step.lever.T, step.own.T, rows])
    moved, own = _times(part.root, step.own.T @ inner), _times(part.root, step.inverse.T)
    solution.mean[part.unknowns] = part.centre + moved[:, 0]
    solution.variance[part.unknowns] = (moved[:, 1:] ** 2).sum(1) + (own**2).sum(1)
    if part.keep:
        solution.kept[part] = Kept(np.hstack([-moved[:, 1:], own]), rows[:, 0], rows[:, 1:])
    inner = np.hstack([inner, step.own @ step.inverse.T])
    start = 0
    for below in step.below:
        _down(below, inner[start : (start := start + below.length)], solution)


def _times(matrix: Array, other: Array) -> Array:
    return matrix[:, None] * other if matrix.ndim == 1 else matrix @ other


def _inverted(lower: np.ndarray) -> Array:
    return dtrtri(lower, lower=1)[0] if len(lower) else lower
