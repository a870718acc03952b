"""The exact posterior of a linear Gaussian problem whose unknowns are nested.

Going up, each block integrates its own unknowns out by whitening the rows
below it (Andrews, AIAA J. 6, 1165 (1968)). Going down, it undoes that for the residuals. The work
is linear in the number of blocks. The outermost have far more rows than unknowns, so they work on
the normal equations instead.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, qr
from scipy.linalg.lapack import dtrtri

from fymdn.checks import Array

_ALIKE = 200  # columns
_JITTER = 1e-13  # on the variance of a whitened row, which is at most 1

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Rows:
    """target = design @ x[unknowns] + noise. `noise` is a variance a row, or a covariance."""

    unknowns: np.ndarray
    design: Array
    target: Array
    noise: Array


@dataclass(frozen=True, eq=False)
class Block:
    """Unknowns that only `parts` depend on. A priori they are `scale` times normal numbers.

    With `keep`, the posterior can give their covariance, and can leave an inner block's rows out.
    """

    unknowns: np.ndarray
    scale: Array
    parts: Sequence["Block | Rows"]
    keep: bool = False
    outer: bool = False  # so are all the blocks around it


class Kept(NamedTuple):
    """All in terms of normal numbers: those of the enclosing blocks, then the block's own."""

    spread: Callable[[], Array]  # of its unknowns. Those of all inner blocks would fill the memory.
    rows: Array | None = None  # [residual | reach of the fitted values], whitened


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
        spreads = [self.kept[block].spread() for block in nested]
        spread = np.zeros((len(wanted), spreads[-1].shape[1]))
        for block, own in zip(nested, spreads, strict=True):
            _, asked, held = np.intersect1d(wanted, block.unknowns, return_indices=True)
            spread[asked, : own.shape[1]] = own[held]
        return spread

    def without(self, block: Block, spread: Array) -> tuple[Array, Array]:
        """If a block's rows are left out: how far some unknowns move, and their new spread.

        `spread` is that of unknowns of the blocks around it.
        """
        rows = self.kept[block].rows
        assert rows is not None
        residual, reach = rows[:, 0], rows[:, 1:]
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


class _Eliminated(NamedTuple):
    """An outer block. Its columns are the enclosing unknowns, the target, and its own unknowns."""

    part: Block
    length: int
    log_determinant: float
    root: Array  # of its unknowns, given the enclosing ones
    follows: Array  # how their normal numbers answer to those and to the target
    inner: Sequence[tuple[Sequence[_Whitened], np.ndarray, Array]]  # their columns, and rows
    outer: Sequence[tuple["_Eliminated", np.ndarray]]  # with the places of their columns


def side_by_side(work: Callable[[Any], Any], parts: Iterable[Any]) -> list[Any]:
    """`map` on two threads, for work on large arrays. More would gain little, and take memory."""
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, parts))


def solve(problem: Block, size: int, each: Map = map) -> Solution:
    """The posterior of `size` unknowns. One that is in no block gets NaN.

    `each` maps over the outer blocks next to the outermost.
    """
    step, left, gram = _eliminate(problem, size, each)
    if len(left):
        raise ValueError("some rows depend on an unknown that no block around them holds")
    misfit = gram[0, 0] + step.log_determinant + step.length * np.log(2 * np.pi)
    solution = Solution(np.full(size, np.nan), np.full(size, np.nan), float(-misfit / 2))
    _substitute(step, np.ones((1, 1)), solution, each)
    return solution


def _eliminate(block: Block, size: int, each: Map = map) -> tuple[_Eliminated, np.ndarray, Array]:
    """Also the unknowns that are left, and the Gram matrix of [design | target] on them."""
    wide = [part for part in block.parts if isinstance(part, Block) and part.outer]
    outer, scratch = list(each(partial(_eliminate, size=size), wide)), np.zeros(size + 1, int)
    inner = [_up(part, scratch) for part in block.parts if part not in wide]
    left, places = _columns(block, [index for _, index, _ in (*inner, *outer)], scratch)
    count, scale = len(left) + 1, block.scale[:, None]
    gram, children, stacks = np.zeros((count + len(scale),) * 2), [], []
    # Parts of one width mostly touch the same unknowns, so that their stack has few zeros.
    widths = np.array([len(index) // _ALIKE for _, index, _ in inner])
    for alike in (np.flatnonzero(widths == width) for width in np.unique(widths)):
        used = np.unique(np.concatenate([places[i] for i in alike]))
        among = [used.searchsorted(places[i]) for i in alike]
        rows = _joined(len(used), [inner[i][2] for i in alike], among)
        gram[np.ix_(used, used)] += rows.T @ rows
        stacks.append(([inner[i][0] for i in alike], used, rows))
    for (step, _, own), where in zip(outer, places[len(inner) :], strict=True):
        gram[np.ix_(where, where)] += own
        children.append((step, where))
    lower = np.linalg.cholesky(np.eye(len(scale)) + scale * gram[count:, count:] * scale.T)
    root = scale * _inverted(lower).T
    follows = root.T @ gram[count:, :count]
    below: list[_Whitened | _Eliminated] = [*(own[0] for own in inner), *(own[0] for own in outer)]
    log_determinant = 2 * np.log(lower.diagonal()).sum() + sum(s.log_determinant for s in below)
    totals = sum(step.length for step in below), log_determinant
    done = _Eliminated(block, *totals, root, follows, stacks, children)
    return done, left, gram[:count, :count] - follows.T @ follows


def _substitute(step: _Eliminated, known: Array, solution: Solution, each: Map = map) -> None:
    """[design | target] @ `known` is [residual | reach] for the enclosing unknowns."""
    own = np.hstack([-step.root @ (step.follows @ known), step.root])
    _record(step.part, own, solution)
    if step.part.keep:
        solution.kept[step.part] = Kept(lambda: own[:, 1:])
    every = np.vstack([np.pad(known, [(0, 0), (0, len(own))]), own])
    list(each(lambda below: _substitute(below[0], every[below[1]], solution), step.outer))
    for steps, places, rows in step.inner:
        count = places.searchsorted(len(known))
        fitted = rows[:, count:] @ every[places[count:]]
        fitted[:, : known.shape[1]] += rows[:, :count] @ known[places[:count]]
        _share_out(steps, fitted, solution)


def _up(part: Block | Rows, scratch: np.ndarray) -> tuple[_Whitened, np.ndarray, Array]:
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

    below, indices, matrices = zip(*(_up(own, scratch) for own in part.parts), strict=True)
    left, places = _columns(part, indices, scratch)
    joined = _joined(len(left) + 1 + len(part.scale), matrices, places)
    rows, own = joined[:, : len(left) + 1], joined[:, len(left) + 1 :] * part.scale

    identity = np.eye(own.shape[1])
    lower = np.linalg.cholesky(identity + own.T @ own)
    inverse = _inverted(lower)
    lever = _inverted(lower + identity).T @ inverse
    rows = rows - np.linalg.multi_dot([own, lever, own.T, rows])
    log_determinant = 2 * np.log(lower.diagonal()).sum() + sum(s.log_determinant for s in below)
    return _Whitened(part, len(rows), log_determinant, inverse, own, lever, below), left, rows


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
    if not part.keep and 3 * len(rows) < rows.shape[1]:
        # Any root of the same covariance serves, and a square one is far less work.
        covariance = rows[:, 1:] @ rows[:, 1:].T + _JITTER * np.eye(len(rows))
        rows = np.column_stack([rows[:, 0], np.linalg.cholesky(covariance)])
    response, lever, inverse = step.own, step.lever, step.inverse

    def unwhitened() -> Array:
        return rows - np.linalg.multi_dot([response, lever.T, response.T, rows])

    def own(inner: Array) -> Array:
        return part.scale[:, None] * np.hstack([-response.T @ inner, inverse.T])

    _record(part, own(inner := unwhitened()), solution)
    if part.keep:
        solution.kept[part] = Kept(lambda: own(unwhitened())[:, 1:], rows)
    _share_out(step.below, np.hstack([inner, response @ inverse.T]), solution)


def _record(block: Block, own: Array, solution: Solution) -> None:
    """`own` is [−mean | spread] of its unknowns."""
    solution.mean[block.unknowns] = -own[:, 0]
    solution.variance[block.unknowns] = np.einsum("ij,ij->i", own[:, 1:], own[:, 1:])


def _share_out(steps: Sequence[_Whitened], rows: Array, solution: Solution) -> None:
    start = 0
    for step in steps:
        _down(step, rows[start : (start := start + step.length)], solution)


def _columns(
    block: Block, indices: Sequence[np.ndarray], scratch: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The unknowns that it leaves, and each part's places among those, the target and its own."""
    every = indices[0] if len(indices) == 1 else np.unique(np.concatenate(indices))
    scratch[every], scratch[block.unknowns] = 1, 0
    left = every[scratch[every] == 1]
    order = np.concatenate([left, [-1], block.unknowns])
    scratch[order] = np.arange(len(order))
    return left, [np.append(scratch[index], len(left)) for index in indices]


def _joined(width: int, matrices: Sequence[Array], places: Sequence[np.ndarray]) -> Array:
    # Transposed, a part's columns are placed by copying runs of memory.
    joined, start = np.zeros((width, sum(map(len, matrices)))), 0
    for matrix, own in zip(matrices, places, strict=True):
        joined[own, start : (start := start + len(matrix))] = matrix.T
    return joined.T


def _times(matrix: Array, other: Array) -> Array:
    return matrix[:, None] * other if matrix.ndim == 1 else matrix @ other


def _inverted(lower: np.ndarray) -> Array:
    return dtrtri(lower, lower=1)[0] if len(lower) else lower
