"""Several predictions of one evaluation together."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from fymdn.checks import Array, finite_array
from fymdn.yields import DrawnMoments, Evaluated, Yields

Result = TypeVar("Result")


def cross_covariance(first: Yields, second: Yields) -> Array:
    """The covariance of two predictions of one evaluation, as (first.masses, second.masses).

    It comes from the same 2,000 draws as each one's own, so a correlation is good to about 0.03.
    """
    ours, theirs = (
        (curves.moment_draws - curves.mean)[:, y.at(None).masses.searchsorted(y.masses)]
        for y, curves in zip((first, second), _of_one_evaluation([first, second]), strict=True)
    )
    return ours.T @ theirs / len(ours)


def average(yields: Sequence[Result], weights: Any) -> Result:
    """A mixture of reactions or energies, with their correlations kept.

    Args:
        yields: Predictions of one evaluation at one stage, or its fragments, or its products.
        weights: Each one's share of the fissions (not of the flux). They are scaled to sum to 1.
    """
    yields, shares = list(yields), finite_array("weights", weights)
    if shares.shape != (len(yields),) or (shares < 0).any() or not shares.sum() > 0:
        raise ValueError(f"weights is {weights!r}; it must be {len(yields)} shares, none negative")
    first: Any = yields[0]
    if {type(own) for own in yields} != {type(first)} or not (
        isinstance(first, Yields) or hasattr(first, "mixture")
    ):
        raise ValueError("yields must be all from predict, all from fragments or all from products")
    shares /= shares.sum()
    if isinstance(first, Yields):
        return cast(Result, _of_curves(cast(list[Yields], yields), shares))
    return first.mixture(
        yields, shares, _of_curves([cast(Any, own).yields for own in yields], shares)
    )


def _of_curves(yields: list[Yields], shares: Array) -> Yields:
    parts = _of_one_evaluation(yields)
    if len(stages := {y.stage for y in yields}) > 1:
        raise ValueError(f"yields mixes the stages {sorted(stages)}")
    supports = [y.at(None).masses for y in yields]
    whole = all(len(y.masses) == len(own) for y, own in zip(yields, supports, strict=True))
    if not whole and any(not np.array_equal(y.masses, yields[0].masses) for y in yields):
        raise ValueError("yields must all be whole curves, or all be cut to the same masses")
    support = np.arange(min(own[0] for own in supports), max(own[-1] for own in supports) + 1)
    margins = [(own[0] - support[0], support[-1] - own[-1]) for own in supports]
    reactions = " + ".join(dict.fromkeys(y.reaction for y in yields))
    mixture = Yields(
        reactions,
        float(shares @ [y.energy_mev for y in yields]),
        "true curve",
        tuple(
            f"{share:.1%} of fissions: {y.label}." for y, share in zip(yields, shares, strict=True)
        ),
        support,
        _Mixture(parts, shares, margins),
        stage=yields[0].stage,
        title=f"{reactions}, averaged",
        sources=pd.concat([y.sources for y in yields]).drop_duplicates(ignore_index=True),
    )
    return mixture.at(None if whole else yields[0].masses)


def _of_one_evaluation(yields: Sequence[Yields]) -> list[Evaluated]:
    parts = [y.evaluated("combining predictions") for y in yields]
    if len({part.evaluation for part in parts}) > 1:
        raise ValueError("these yields come from different evaluations, whose draws are unrelated")
    return parts


@dataclass(frozen=True, eq=False)
class _Mixture(DrawnMoments):
    parts: list[Evaluated]
    shares: Array
    margins: list[tuple[int, int]]  # the masses that each part lacks, below and above

    @property
    def evaluation(self) -> str:
        return self.parts[0].evaluation

    @cached_property
    def moment_draws(self) -> Array:
        return self._mixed([part.moment_draws for part in self.parts])

    @property
    def neutron_draws(self) -> tuple[Array, Array]:
        before = [part.pre_neutron_draws for part in self.parts]
        emitted = [y * part.neutron_draws[0] for y, part in zip(before, self.parts, strict=True)]
        nubar = self.shares @ [part.neutron_draws[1] for part in self.parts]
        return self._mixed(emitted) / self._mixed(before).clip(1e-300), nubar

    @property
    def pre_neutron_draws(self) -> Array:
        return self._mixed([part.pre_neutron_draws for part in self.parts])

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._mixed([part.sample(n, deepcopy(rng)) for part in self.parts])

    def as_measured(self, fwhm: float | None) -> "_Mixture":
        return replace(self, parts=[part.as_measured(fwhm) for part in self.parts])

    def measured(
        self, masses: Array, n: int, rng: np.random.Generator, errors: Array, fwhm: float | None
    ) -> Array:
        draws = [part.measured(masses, n, deepcopy(rng), errors, fwhm) for part in self.parts]
        return np.tensordot(self.shares, draws, 1)

    def _mixed(self, curves: list[Array]) -> Array:
        padded = [np.pad(own, ((0, 0), m)) for own, m in zip(curves, self.margins, strict=True)]
        return np.tensordot(self.shares, padded, 1)
