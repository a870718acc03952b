import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from fymdn.evaluation.inference.solve import Block, Rows, solve

SIZE = 15


def problem(seed, keep=True):
    """Three shared unknowns, two groups with two each, and in each group two leaves with two."""
    rng = np.random.default_rng(seed)

    def block(unknowns, parts, outer=False):
        return Block(np.array(unknowns), rng.uniform(0.3, 2, len(unknowns)), parts, keep, outer)

    def rows(unknowns, count, correlated):
        unknowns, mix = rng.permutation(unknowns)[1:], rng.normal(size=(count, count))
        noise = mix @ mix.T + np.eye(count) if correlated else rng.uniform(0.1, 2, count)
        return Rows(
            unknowns, rng.normal(size=(count, len(unknowns))), rng.normal(size=count), noise
        )

    groups = []
    for first, count in ((3, 1), (9, 6)):
        outer = [0, 1, 2, first, first + 1]
        leaves = [
            block([own, own + 1], [rows([*outer, own, own + 1], count, own > first + 2)])
            for own in (first + 2, first + 4)
        ]
        groups.append(block([first + 1, first], leaves, outer=rng.random() < 0.5))
    return block([2, 0, 1], groups, outer=True)


def walk(part):
    yield part
    for below in getattr(part, "parts", ()):
        yield from walk(below)


def dense(top, leaving=()):
    """The textbook solution, in the space of the data."""
    prior = np.zeros((SIZE, SIZE))
    for block in (part for part in walk(top) if isinstance(part, Block)):
        prior[block.unknowns, block.unknowns] = block.scale**2
    rows = [part for part in walk(top) if isinstance(part, Rows) and part not in leaving]
    design = np.vstack([own.design @ np.eye(SIZE)[own.unknowns] for own in rows])
    target = np.concatenate([own.target for own in rows])
    total = design @ prior @ design.T
    total += block_diag(*(np.diag(r.noise) if r.noise.ndim == 1 else r.noise for r in rows))
    gain = prior @ design.T @ np.linalg.inv(total)
    return {
        "mean": gain @ target,
        "covariance": prior - gain @ design @ prior,
        "log_evidence": multivariate_normal(cov=total).logpdf(target),
        "force": np.linalg.solve(total, target),
        "leverage": np.linalg.inv(total).diagonal(),
        "rows": rows,
    }


@given(st.integers(0, 10**6), st.booleans())
def test_the_solver_agrees_with_a_dense_solve(seed, keep):
    top = problem(seed, keep)
    found, exact = solve(top, SIZE), dense(top)
    np.testing.assert_allclose(found.mean, exact["mean"], atol=1e-9)
    np.testing.assert_allclose(found.variance, exact["covariance"].diagonal(), atol=1e-9)
    assert found.log_evidence == pytest.approx(exact["log_evidence"])
    for name in ("force", "leverage"):
        ours = np.concatenate([getattr(found, name)[rows] for rows in exact["rows"]])
        np.testing.assert_allclose(ours, exact[name], atol=1e-9)
    for group in top.parts if keep else ():
        index = np.r_[top.unknowns, group.unknowns]
        spread = found.spread(top, group, wanted=index)
        np.testing.assert_allclose(
            spread @ spread.T, exact["covariance"][np.ix_(index, index)], atol=1e-9
        )

        leaf = group.parts[1]
        move, spread = found.without(leaf, spread)
        rest = dense(top, leaving=leaf.parts)
        np.testing.assert_allclose(found.mean[index] + move, rest["mean"][index], atol=1e-7)
        np.testing.assert_allclose(
            spread @ spread.T, rest["covariance"][np.ix_(index, index)], atol=1e-7
        )


def test_the_solver_changes_none_of_its_arguments():
    top = problem(0)
    for part in walk(top):
        for value in vars(part).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
    np.testing.assert_array_equal(solve(top, SIZE).mean, solve(problem(0), SIZE).mean)


def test_an_unknown_in_no_block_is_an_error():
    rows = Rows(np.array([0, 1]), np.ones((1, 2)), np.ones(1), np.ones(1))
    with pytest.raises(ValueError, match="no block around them holds"):
        solve(Block(np.array([0]), np.ones(1), [rows]), 2)
