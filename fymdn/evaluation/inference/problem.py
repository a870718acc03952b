"""What stays fixed through a fit: the observations, their unknowns, and what was known before."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.inference.gaussian import Gaussian
from fymdn.evaluation.inference.observations import Leaf, Observation
from fymdn.evaluation.inference.unknowns import Path, Unknowns, allocate

Item = TypeVar("Item", bound=Observation)


class Known(NamedTuple):
    """Coefficients from an earlier fit: x[places] = mean + root @ u[normals]."""

    places: np.ndarray
    normals: np.ndarray
    mean: Array
    root: Array


@dataclass(frozen=True, eq=False)
class Problem(Generic[Item]):
    """The fit solves for u, which is x but for the known coefficients: there it is their normal
    numbers. So systems that an earlier fit correlated through the shared terms still nest.
    """

    observations: Sequence[Item]
    leaves: dict[Path, Leaf]
    unknowns: Unknowns
    known: dict[Hashable, Known]

    @classmethod
    def of(
        cls,
        observations: Sequence[Item],
        leaves: Sequence[Leaf] = (),
        prior: Mapping[Any, Gaussian] | None = None,
    ) -> Self:
        """
        Args:
            leaves: Of the observations that have correlated errors.
            prior: Under None that of the shared terms, and under a system that of those and its
                own, with a lower triangular root. Any other term has the size of the table.
        """
        tied = {i: leaf for leaf in leaves for i in leaf.observations}
        every = [tied.get(i, Leaf([i])) for i in range(len(observations))]
        paths: list[Path] = [
            (observations[first].system, observations[first].experiment, first)
            for first in (leaf.observations[0] for leaf in every)
        ]
        unknowns, known = allocate(observations, paths), {}
        for system, (mean, root) in (prior or {}).items():
            if len(mean):
                normals = unknowns.of_system[system]
                own = slice(0 if system is None else len(unknowns.of_system[None]), None)
                known[system] = Known(normals[own], normals, mean[own], root[own])
        return cls(observations, dict(zip(paths, every, strict=True)), unknowns, known)

    def coefficients(self, u: Array) -> Array:
        x = u.copy()
        for own in self.known.values():
            x[own.places] = own.mean + own.root @ u[own.normals]
        return x

    def design(self, i: int, jacobian: Array) -> Array:
        """The derivatives of observation i in u, from those in x."""
        known = [self.known[s] for s in (None, self.observations[i].system) if s in self.known]
        if not known:
            return jacobian
        index, where = self.unknowns.of_observation[i], np.zeros(self.unknowns.size, int)
        where[index] = np.arange(len(index))
        design = jacobian * ~self.is_known[index]
        for own in known:
            design[:, where[own.normals]] += jacobian[:, where[own.places]] @ own.root
        return design

    def about(self, x: Array) -> Self:
        both = zip(self.observations, self.unknowns.of_observation, strict=True)
        return self._with([item.about(x[index]) for item, index in both])

    def given(self, x: Array, chosen: Sequence[bool]) -> Self:
        of_system = {system: x[places] for system, places in self.unknowns.of_system.items()}
        both = zip(self.observations, chosen, strict=True)
        return self._with([item.given(of_system) if anew else item for item, anew in both])

    def _with(self, observations: Sequence[Item]) -> Self:
        other = copy(self)  # keeps what has been cached, which depends on no values
        vars(other)["observations"] = observations
        return other

    @cached_property
    def start(self) -> Array:
        return self.coefficients(np.zeros(self.unknowns.size))

    @cached_property
    def experiments(self) -> dict[tuple[Hashable, str], list[int]]:
        """Each experiment's observations on each system."""
        found: dict[tuple[Hashable, str], list[int]] = {}
        for i, item in enumerate(self.observations):
            found.setdefault((item.system, item.experiment), []).append(i)
        return found

    @cached_property
    def is_known(self) -> np.ndarray:
        known = np.zeros(self.unknowns.size, bool)
        for own in self.known.values():
            known[own.places] = True
        return known

    @cached_property
    def unit(self) -> np.ndarray:
        """Which unknowns have the scale 1, whatever their term's size: known and free ones."""
        unit = self.is_known.copy()
        for item, index in zip(self.observations, self.unknowns.of_observation, strict=True):
            unit[index[item.free]] = True
        return unit

    @cached_property
    def families(self) -> np.ndarray:
        groups = self.unknowns.groups
        return self.unknowns.per_unknown([group.family for group in groups]) * ~self.unit

    @cached_property
    def blocks(self) -> dict[Path, np.ndarray]:
        """The unknowns of each."""
        found: dict[Path, list[np.ndarray]] = {}
        for group in self.unknowns.groups:
            found.setdefault(group.block, []).append(group.places)
        return {path: np.concatenate(parts) for path, parts in found.items()}
