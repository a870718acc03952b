"""One pass of a fit: the problem, made linear and Gaussian about an estimate, and solved."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.inference.gaussian import Gaussian
from fymdn.evaluation.inference.observations import Linearised
from fymdn.evaluation.inference.problem import Item, Problem
from fymdn.evaluation.inference.solve import Block, Rows, Solution, side_by_side, solve
from fymdn.evaluation.inference.terms import AS_GAUSSIAN
from fymdn.evaluation.inference.unknowns import Path

_LEAST_VARIANCE = 1e-8  # of a point on the scale of the fit, so that none is exact
_DOUBT = 0.5
# Of a point's noise. So short a move needs no new line, and lines are most of a pass's work.
# At 0.08 the catalogue's fit no longer settles.
_NEAR = 0.03


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a pass improves. The inflations are the factors on variances that make the tails."""

    u: Array
    sizes: dict[str, float]
    inflation: Array  # by family
    noise: list[Array]  # by observation: the levels of its unstated noise
    point_inflation: list[Array]


@dataclass(frozen=True, eq=False)
class Fit(Generic[Item]):
    """A solved pass. `lines` and `variances` are by observation, `blocks` and `rows` by path.

    `dissent` is how far the coefficients would move if what was overruled counted for more.
    """

    problem: Problem[Item]
    estimate: Estimate
    about: Array  # the estimate's coefficients
    scale: Array
    lines: list[Linearised]
    variances: list[Array]
    blocks: dict[Path, Block]
    rows: dict[Path, Rows]
    solution: Solution
    dissent: Array | None = None
    _kept: dict[Hashable, Gaussian] = field(default_factory=dict)

    @cached_property
    def mean(self) -> Array:
        """Of all the coefficients."""
        return self.problem.coefficients(self.solution.mean)

    def posterior(self, system: Hashable) -> Gaussian:
        """Of the shared coefficients and a system's own. None gives the shared alone."""
        if system not in self._kept:
            wanted = self.problem.unknowns.of_system[system]
            path = (system,) if (system,) in self.blocks else ()
            self._kept[system] = Gaussian(self.mean[wanted], self.spread(path, wanted))
        return self._kept[system]

    def evaluated(self, system: Hashable) -> Gaussian:
        """The posterior, widened along the dissent in all but the shared terms."""
        mean, root = self.posterior(system)
        if self.dissent is None:
            return Gaussian(mean, root)
        move, count = (
            self.dissent[self.problem.unknowns.of_system[system]],
            len(self.posterior(None).mean),
        )
        own = move - root[:, :count] @ np.linalg.solve(root[:count, :count], move[:count])
        return Gaussian(mean, np.column_stack([root, own]))

    def again(self, estimate: Estimate) -> Array:
        """The `mean` of a final pass, had it had other weights."""
        return _solved(self.problem, estimate, self.lines, widened=True, keep=False).mean

    def carried(self, estimate: Estimate, restless: np.ndarray) -> list[Linearised | None]:
        """The lines with their residuals at another estimate, or None where they may have bent.

        None is also given for each observation that has one of the `restless` unknowns.
        """
        problem, found = self.problem, list[Linearised | None]()
        step = problem.coefficients(estimate.u) - self.about
        for i, line in enumerate(self.lines):
            move = line.jacobian @ step[index := problem.unknowns.of_observation[i]]
            line = line._replace(residual=line.residual - move, carried=line.carried + move)
            near = (np.abs(line.carried) < _NEAR * np.sqrt(self.variances[i])).all()
            holds = near and problem.observations[i].straight and not restless[index].any()
            found.append(line if holds else None)
        return found

    def shared_normals(self) -> Gaussian:
        """What this fit has learned of the normal numbers of the known shared terms."""
        wanted = self.problem.unknowns.of_system[None]
        return Gaussian(self.solution.mean[wanted], self._spread((), wanted))

    def spread(self, path: Path, wanted: np.ndarray) -> Array:
        """A root of the covariance of some coefficients, of this block and those around it."""
        spread = self._spread(path, wanted)
        for own in self.problem.known.values():
            if (chosen := np.isin(wanted, own.places)).any():
                rows = own.root[own.places.searchsorted(wanted[chosen])]
                spread[chosen] = rows @ self._spread(path, own.normals)
        return spread

    def left_out(self, system: Hashable, experiment: str) -> Gaussian:
        """The posterior without one experiment's observations on the system."""
        mean, spread = self.posterior(system)
        move, spread = self.solution.without(self.blocks[system, experiment], spread)
        return Gaussian(mean + move, spread)

    def _spread(self, path: Path, wanted: np.ndarray) -> Array:
        nested = [self.blocks[path[:i]] for i in range(len(path) + 1)]
        return self.solution.spread(*nested, wanted=wanted)


def solved(
    problem: Problem[Item],
    estimate: Estimate,
    carried: Sequence[Linearised | None] = (),
    *,
    first: bool = False,
    final: bool = False,
) -> Fit[Item]:
    """With the observations linearised about the estimate, but for the `carried` ones.

    The `first` pass doubts every point by a share of its misfit, as outliers are not yet known.
    The `final` pass allows for the heavy tails, and keeps the covariances.
    """
    x, carried = problem.coefficients(estimate.u), carried or [None] * len(problem.observations)
    problem = problem.given(x, [line is None for line in carried])
    lines = [
        line or item.linearise(x[index], problem.start[index])
        for line, item, index in zip(
            carried, problem.observations, problem.unknowns.of_observation, strict=True
        )
    ]
    if first:
        doubts = [
            1 + (_DOUBT * own.residual) ** 2 / (variance + own.stated**2)
            for own, variance in zip(lines, _unstated(estimate, lines), strict=True)
        ]
        estimate = replace(estimate, point_inflation=doubts)
    return _solved(problem, estimate, lines, widened=final, keep=final)


def _unstated(estimate: Estimate, lines: list[Linearised]) -> list[Array]:
    both = zip(estimate.noise, lines, strict=True)
    return [levels @ line.unstated + _LEAST_VARIANCE for levels, line in both]


def _solved(
    problem: Problem[Item], estimate: Estimate, lines: list[Linearised], widened: bool, keep: bool
) -> Fit[Item]:
    unknowns, x = problem.unknowns, problem.coefficients(estimate.u)
    scale = unknowns.per_unknown([estimate.sizes[group.term.key] for group in unknowns.groups])
    scale *= np.sqrt(estimate.inflation[problem.families])
    scale[problem.families > 0] *= AS_GAUSSIAN if widened else 1
    scale[problem.unit] = 1

    places, variances = unknowns.of_observation, _unstated(estimate, lines)
    rows = {}
    for path, (own, correlation) in problem.leaves.items():
        if correlation is None:
            variances[own[0]] += lines[own[0]].stated ** 2
        noise = np.concatenate([variances[i] * estimate.point_inflation[i] for i in own])
        if correlation is not None:
            stated = np.concatenate([lines[i].stated for i in own])
            noise = np.diag(noise) + correlation * np.outer(stated, stated)
        index, design = _joined([(places[i], problem.design(i, lines[i].jacobian)) for i in own])
        residual = np.concatenate([lines[i].residual for i in own])
        rows[path] = Rows(index, design, residual + design @ estimate.u[index], noise)

    blocks = _nested(problem, rows, scale, keep)
    # A pass that keeps its covariances has no memory to spare for a second thread.
    solution = solve(blocks[()], unknowns.size, map if keep else side_by_side)
    untouched = np.isnan(solution.mean)
    solution = replace(
        solution,
        mean=np.where(untouched, 0, solution.mean),
        variance=np.where(untouched, scale**2, solution.variance),
    )
    return Fit(problem, estimate, x, scale, lines, variances, blocks, rows, solution)


def _nested(
    problem: Problem[Item], rows: dict[Path, Rows], scale: Array, final: bool
) -> dict[Path, Block]:
    touched = np.zeros(len(scale), bool)
    for own in rows.values():
        touched[own.unknowns] = True
    # Predictions need a system's coefficients in the end, even those that no set touches.
    for places in problem.unknowns.of_system.values() if final else ():
        touched[places] = True
    blocks = {}
    parts: dict[Path, list[Block | Rows]] = {path: [own] for path, own in rows.items()}
    for depth in (3, 2, 1, 0):
        for path in [path for path in parts if len(path) == depth]:
            index = problem.blocks.get(path, np.zeros(0, int))
            index, keep = index[touched[index]], final and depth < 3
            blocks[path] = Block(index, scale[index], parts[path], keep, outer=depth < 2)
            if depth:
                parts.setdefault(path[:-1], []).append(blocks[path])
    return blocks


def _joined(parts: Sequence[tuple[np.ndarray, Array]]) -> tuple[np.ndarray, Array]:
    """Jacobians, each with its unknowns, stacked on the unknowns that any of them touches."""
    parts = [
        (index[used], jacobian[:, used]) for index, jacobian in parts for used in [jacobian.any(0)]
    ]
    if len(parts) == 1:
        return parts[0]
    union = np.unique(np.concatenate([index for index, _ in parts]))
    blocks = [np.zeros((len(jacobian), len(union))) for _, jacobian in parts]
    for block, (index, jacobian) in zip(blocks, parts, strict=True):
        block[:, union.searchsorted(index)] = jacobian
    return union, np.vstack(blocks)
