"""The fit: linearise, solve, learn the sizes and the heavy tails from the result, and repeat."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fymdn.checks import Array
from fymdn.evaluation.inference.linear import Estimate, Fit, solved
from fymdn.evaluation.inference.observations import Linearised
from fymdn.evaluation.inference.pace import Pace
from fymdn.evaluation.inference.problem import Item, Problem
from fymdn.evaluation.inference.terms import EVALUATED, SYSTEM, TAILS

# The table's sizes are trusted to this much in log variance, about a factor of 4.5 in size.
# Where they may only grow, they are trusted to a factor of 1.5.
_SIZE_SPREADS = {False: 3.0, True: 0.8}
_LONGEST_STEP = 2.0  # of a log variance in one pass
_SETTLED = 3  # passes, after which the experiments' terms are shaped on the fitted values
_LEARNING = 6  # passes that learn the sizes. Beyond them the evidence is all but flat in those.
_RESTLESS = 0.6  # of the largest move of a pass
_OVERRULED = 2.0  # a factor on a variance beyond this marks a conflict


class Stop(NamedTuple):
    """When a pass moves no system's coefficient by `tolerance` of its error, or at `passes`."""

    tolerance: float = 0.05
    passes: int = 50


CONVERGED = Stop()


def fit(
    problem: Problem[Item],
    *,
    learn: Collection[str] = (),
    upwards: bool = False,
    curved: Collection[str] = (),
    stop: Stop = CONVERGED,
) -> Fit[Item]:
    """Bring the coefficients, the heavy tails and some sizes to convergence together.

    Args:
        learn: The keys of the terms whose sizes to learn.
        upwards: Let no size fall below the table's.
        curved: Terms that act on these enter far from linearly, and take short steps.
    """
    unknowns = problem.unknowns
    estimate = Estimate(
        np.zeros(unknowns.size),
        {group.term.key: group.term.size for group in unknowns.groups},
        np.ones(max(group.family for group in unknowns.groups) + 1),
        [item.noise_prior.first for item in problem.observations],
        [np.ones(len(item.values)) for item in problem.observations],
    )
    bent = unknowns.per_unknown([group.term.acts_on in curved for group in unknowns.groups])
    watched = unknowns.per_unknown([group.term.level in EVALUATED for group in unknowns.groups])
    of_systems = unknowns.per_unknown([group.term.level == SYSTEM for group in unknowns.groups])
    pace, before = Pace(bent & ~problem.is_known), estimate.u
    lines: list[Linearised | None] = []
    # These matrices are small, and BLAS's threads only get in each other's way.
    with threadpool_limits(1):
        for done in range(stop.passes):
            if done == _SETTLED:
                problem = problem.about(problem.coefficients(estimate.u))
            result = solved(problem, estimate, lines, first=not done)
            improved = _improved(result, learn if done < _LEARNING else (), upwards)
            estimate = pace.step(result.estimate, improved, result.scale)
            mean, error = result.solution.mean, np.sqrt(result.solution.variance)
            moves, before = np.abs(mean - before) / error * watched, mean
            moved = moves.max()
            # A system that holds the fit up would go on wandering along old lines.
            restless = of_systems & (moves > _RESTLESS * moved)
            lines = result.carried(estimate, restless) if done >= _SETTLED else []
            del result  # its matrices are large
            if done > (_LEARNING if learn else _SETTLED) and moved < stop.tolerance:
                break
        del lines
        return _with_dissent(solved(problem, estimate, final=True))


def _with_dissent(result: Fit[Item]) -> Fit[Item]:
    """What has been overruled might be right, which a Gaussian about one answer cannot know.

    So see where the answer goes if all such terms and points count twice as much.
    """

    def heard(inflation: Array) -> Array:
        return np.minimum(inflation, (inflation / 2).clip(_OVERRULED))

    old, groups = result.estimate, result.problem.unknowns.groups
    inflation = heard(old.inflation)
    systems = [group.family for group in groups if group.term.level in EVALUATED]
    inflation[systems] = old.inflation[systems]
    other = replace(old, inflation=inflation, point_inflation=list(map(heard, old.point_inflation)))
    return replace(result, dissent=result.again(other) - result.mean)


def _improved(result: Fit[Item], learn: Collection[str], upwards: bool) -> Estimate:
    """A scale should grow if its terms' squares exceed the number determined (MacKay, 1992)."""
    problem, old, solution = result.problem, result.estimate, result.solution
    groups, per_unknown = problem.unknowns.groups, problem.unknowns.per_unknown
    squares = (solution.mean / result.scale) ** 2 * ~problem.unit
    determined = (1 - solution.variance / result.scale**2).clip(0) * ~problem.unit

    up, down = (np.bincount(problem.families, v, len(old.inflation)) for v in (squares, determined))
    inflation = _student(old.inflation, up, down, TAILS)
    # A system's never shrinks: that it is usual in one respect says nothing about the others.
    systems = [group.family for group in groups if group.term.level in EVALUATED]
    inflation[systems], inflation[0] = inflation[systems].clip(1), 1

    sizes, terms = dict(old.sizes), {group.term.key: group.term for group in groups}
    numbers = {key: i for i, key in enumerate(terms)}
    which = per_unknown([numbers[group.term.key] for group in groups])
    up, down = (np.bincount(which, own) for own in (squares, determined))
    for key in terms.keys() & learn:
        usual, i = terms[key].size, numbers[key]
        step = _step(up[i], down[i], 2 * np.log(sizes[key] / usual), _SIZE_SPREADS[upwards])
        sizes[key] = max(sizes[key] * float(np.exp(step / 2)), upwards * usual)

    return Estimate(solution.mean, sizes, inflation, *_improved_noise(result))


def _improved_noise(result: Fit[Item]) -> tuple[list[Array], list[Array]]:
    """The same rules for each observation's unstated noise, and for the tails of its points."""
    noise, points = list(result.estimate.noise), list(result.estimate.point_inflation)
    for path, leaf in result.problem.leaves.items():
        start, rows = 0, result.rows[path]
        for i in leaf.observations:
            own = slice(start, start := start + len(points[i]))
            force, leverage = result.solution.force[rows][own], result.solution.leverage[rows][own]
            prior = result.problem.observations[i].noise_prior
            each = noise[i][:, None] * result.lines[i].unstated * points[i]
            offset = np.log(noise[i] / prior.usual)
            noise[i] = noise[i] * np.exp(
                _step(each @ force**2, each @ leverage, offset, prior.spread)
            )
            variance = result.variances[i] * points[i]
            points[i] = _student(points[i], variance * force**2, variance * leverage, prior.tails)
            points[i] = points[i].clip(1)
    return noise, points


def _student(inflation: Array, squares: np.ndarray, determined: np.ndarray, tails: float) -> Array:
    """The next factor on a variance that makes Gaussian terms act as Student-t ones."""
    return (tails + inflation * squares) / (tails + determined)


def _step(squares: Array, determined: Array, offset: Array, spread: Array | float) -> Array:
    """The change in a log variance that is now `offset` above the centre of a normal prior."""
    grip = 2 / spread**2
    up = squares + grip * (1 + np.maximum(-offset, 0))
    down = determined + grip * (1 + np.maximum(offset, 0))
    return np.clip(np.log(up / down), -_LONGEST_STEP, _LONGEST_STEP)
