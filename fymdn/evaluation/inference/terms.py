"""Terms: named groups of unknowns, their prior sizes, and where they lie in a vector."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fymdn.checks import Array

# Who has a term's coefficients in common: all systems, or one of them;
SHARED, SYSTEM = EVALUATED = ("shared", "system")
# an experiment on all its systems, or on one, or one of its sets.
APPARATUS, EXPERIMENT, SET = PRIVATE = ("apparatus", "experiment", "set")
# A learned term is wild along with the others of its owner, or by itself, or never.
TOGETHER, APART, GAUSSIAN = TAIL_KINDS = ("together", "apart", "gaussian")

TAILS = 4  # degrees of freedom of a heavy-tailed term
# A Gaussian with this times the scale carries the same information as that Student-t.
AS_GAUSSIAN = ((TAILS + 3) / (TAILS + 1)) ** 0.5

# Takes the response of some outputs to a quantity, and adds to the Jacobian of those outputs.
PullBack = Callable[[Array, Array], None]


@dataclass(frozen=True)
class Term:
    """Adds basis @ coefficients to the quantity `acts_on`. A priori each has the scale `size`.

    `of` says whose property it is. `basis.size` is the number of coefficients.
    """

    level: str
    of: str
    name: str
    acts_on: str
    basis: Any
    size: float
    unit: str
    learned: bool = True
    tail: str = TOGETHER

    @property
    def key(self) -> str:
        return f"{self.of}: {self.level} {self.name}"

    @property
    def heavy_tailed(self) -> bool:
        return self.learned and self.level != SHARED and self.tail != GAUSSIAN


def resized(terms: Iterable[Term], sizes: Mapping[str, float]) -> tuple[Term, ...]:
    return tuple(replace(term, size=sizes.get(term.key, term.size)) for term in terms)


class Effect(NamedTuple):
    """What some coefficients add to one quantity: columns @ x[places]."""

    places: np.ndarray
    columns: Array

    def __call__(self, x: Array) -> Array:
        return x[..., self.places] @ self.columns.T

    def pull_back(self, response: Array, jacobian: Array) -> None:
        if len(self.places):
            jacobian[:, self.places] += response @ self.columns


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each term's coefficients lie in a vector."""

    places: dict[Term, np.ndarray]
    size: int

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "Layout":
        places, size = {}, 0
        for term in terms:
            places[term] = np.arange(size, size := size + term.basis.size)
        return cls(places, size)

    def acting(self, of: str, acts_on: str) -> np.ndarray:
        """The places of one owner's terms on one quantity."""
        own = self._by_action.get((of, acts_on), {})
        return np.concatenate([np.zeros(0, int), *own.values()])

    def effect(self, of: str, acts_on: str, reference: Any) -> Effect:
        """The sum of those terms, with each basis made for the `reference`."""
        blocks = [term.basis(reference) for term in self._by_action.get((of, acts_on), {})]
        if not blocks:
            return Effect(np.zeros(0, int), np.zeros((len(reference), 0)))
        columns = np.hstack(blocks)
        # Exact zeros let the solver pass over the unknowns that a set does not touch.
        used = columns.any(0)
        return Effect(self.acting(of, acts_on)[used], columns if used.all() else columns[:, used])

    def where(self, chosen: Callable[[Term], bool]) -> np.ndarray:
        """The places of the chosen terms."""
        return np.concatenate([np.zeros(0, int), *(p for t, p in self.places.items() if chosen(t))])

    @cached_property
    def _by_action(self) -> dict[tuple[str, str], dict[Term, np.ndarray]]:
        found: dict[tuple[str, str], dict[Term, np.ndarray]] = {}
        for term, places in self.places.items():
            found.setdefault((term.of, term.acts_on), {})[term] = places
        return found
