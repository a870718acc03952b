"""The inference by itself, on a made-up linear problem that can be solved densely."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fymdn.evaluation.inference.gaussian import Gaussian
from fymdn.evaluation.inference.iterate import fit
from fymdn.evaluation.inference.observations import Linearised, NoisePrior
from fymdn.evaluation.inference.problem import Problem
from fymdn.evaluation.inference.terms import APPARATUS, SET, SHARED, SYSTEM, Layout, Term


class Columns(NamedTuple):
    size: int


SIZES = {SHARED: 1.5, SYSTEM: 0.8, APPARATUS: 0.3, SET: 0.2}
LAYOUT = Layout.of(
    Term(level, "toy", "term", "y", Columns(2), size, "", learned=False)
    for level, size in SIZES.items()
)
ERROR = 0.1


@dataclass(frozen=True, eq=False)
class Line:
    system: str
    experiment: str
    design: np.ndarray
    values: np.ndarray
    layout = LAYOUT
    free = np.zeros(0, int)
    straight = True
    # So many degrees of freedom make its points Gaussian.
    noise_prior = NoisePrior(np.ones(1), np.ones(1), np.ones(1), 10**12)

    def linearise(self, x, start=None):
        expected, none = self.design @ x, np.zeros((1, len(self.values)))
        return Linearised(expected, self.values - expected, self.design, none[0] + ERROR, none)

    def about(self, x):
        return self

    given = about


def lines(seed, *plan):
    """Each of the plan is the letter of its system, and an experiment."""
    rng = np.random.default_rng(seed)
    return [Line(*own, rng.normal(size=(3, 8)), rng.normal(size=3)) for own in plan]


def dense(observations, system):
    """The textbook posterior of the shared terms and a system's."""
    owners = [
        [(SHARED, ""), (SYSTEM, item.system), (APPARATUS, item.experiment), (SET, i)]
        for i, item in enumerate(observations)
    ]
    every = list(dict.fromkeys([(SHARED, ""), (SYSTEM, system), *chain(*owners)]))
    pick = np.eye(2 * len(every)).reshape(len(every), 2, -1)
    design = np.vstack(
        [
            item.design @ np.vstack([pick[every.index(key)] for key in own])
            for item, own in zip(observations, owners, strict=True)
        ]
    )
    prior = np.repeat([SIZES[level] for level, _ in every], 2)
    covariance = np.linalg.inv(design.T @ design / ERROR**2 + np.diag(prior**-2))
    mean = covariance @ design.T @ np.concatenate([item.values for item in observations]) / ERROR**2
    return mean[:4], covariance[:4, :4]


def assert_same(found, exact):
    np.testing.assert_allclose(found.mean, exact[0], atol=1e-4)
    np.testing.assert_allclose(found.root @ found.root.T, exact[1], atol=1e-5)


def triangular(gaussian):
    return Gaussian(gaussian.mean, np.linalg.cholesky(gaussian.root @ gaussian.root.T))


@given(st.integers(0, 10**6))
def test_a_fit_and_a_fit_without_one_experiment_are_the_textbook_ones(seed):
    plain = ("a", "one"), ("b", "one"), ("b", "two"), ("c", "three")
    observations = lines(seed, *plain, ("a", "four"), ("d", "five"))
    result = fit(Problem.of(observations))
    for system in "abcd":
        assert_same(result.posterior(system), dense(observations, system))
    assert_same(result.left_out("a", "four"), dense([*observations[:4], observations[5]], "a"))


@given(st.integers(0, 10**6))
def test_an_update_gives_every_system_what_one_fit_would(seed):
    old = lines(seed, ("a", "one"), ("b", "two"), ("c", "three"))
    new = lines(seed + 1, ("a", "four"), ("d", "four"), ("b", "five"))
    first = fit(Problem.of(old))
    known = {system: triangular(first.posterior(system)) for system in (None, *"abc")}
    result = fit(Problem.of(new, prior={system: known[system] for system in (None, *"ab")}))
    for system in "abd":
        assert_same(result.posterior(system), dense(old + new, system))
    # No new observation touches this one.
    assert_same(known["c"].moved(triangular(result.shared_normals())), dense(old + new, "c"))
    assert_same(known["c"].given(triangular(result.posterior(None))), dense(old + new, "c"))
    assert known["c"].mean != pytest.approx(dense(old + new, "c")[0], abs=1e-3)
