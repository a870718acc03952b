"""The unknowns of a fit: one vector with every term's coefficients for all who own them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fymdn.evaluation.inference.observations import Observation
from fymdn.evaluation.inference.terms import APART, APPARATUS, EXPERIMENT, SET, SHARED, SYSTEM, Term

# The way down the nested blocks: (), (system,), (system, experiment), or those and a leaf.
Path = tuple[Hashable, ...]


class Group(NamedTuple):
    """One term's coefficients for one owner. Those of one `family` share a heavy tail."""

    term: Term
    block: Path
    places: np.ndarray
    family: int


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Family 0 is Gaussian.

    Attributes:
        of_observation: For each, the places of its vector x.
        of_system: Those of the shared terms and then a system's own. None has the shared alone.
    """

    groups: list[Group]
    of_observation: list[np.ndarray]
    of_system: dict[Hashable, np.ndarray]
    size: int

    def per_unknown(self, values: Sequence[float] | Sequence[int]) -> np.ndarray:
        """A value for each group, spread over its coefficients."""
        return np.repeat(values, [len(group.places) for group in self.groups])


def allocate(observations: Sequence[Observation], paths: Sequence[Path]) -> Unknowns:
    """Each group goes to the innermost block that holds the rows of all who use it."""
    blocks: dict[tuple[str, Hashable], Path] = {}
    terms, used = {}, []
    for i, (item, path) in enumerate(zip(observations, paths, strict=True)):
        homes: dict[str, tuple[Hashable, Path]] = {
            SHARED: (None, ()),
            SYSTEM: (path[0], path[:1]),
            APPARATUS: (path[1], path[:2]),
            EXPERIMENT: (path[:2], path[:2]),
            SET: (i, path),
        }
        wanted = [(term, *homes[term.level]) for term in item.layout.places]
        for term, owner, block in wanted:
            terms[term.key] = term
            if (outer := blocks.setdefault((term.key, owner), block)) != block:
                blocks[term.key, owner] = outer[: (outer[:1] == block[:1]) * 1]
        used.append([(term.key, owner) for term, owner, _ in wanted])

    groups: dict[tuple[str, Hashable], Group] = {}
    families: dict[Hashable, int] = {None: 0}
    of_system: dict[Hashable, list[np.ndarray]] = {None: [np.zeros(0, int)]}
    size = 0
    for (key, owner), block in blocks.items():
        term = terms[key]
        family = families.setdefault(_family(term, owner, block), len(families))
        places = np.arange(size, size := size + term.basis.size)
        groups[key, owner] = Group(term, block, places, family)
        if term.level in (SHARED, SYSTEM):
            of_system.setdefault(owner, list(of_system[None])).append(places)
    return Unknowns(
        list(groups.values()),
        [np.concatenate([groups[key].places for key in keys]) for keys in used],
        {system: np.concatenate(places) for system, places in of_system.items()},
        size,
    )


def _family(term: Term, owner: Hashable, block: Path) -> Hashable:
    """An experiment may be wild in one respect alone. A system or a set is odd as a whole."""
    if not term.heavy_tailed:
        return None
    if term.level in (APPARATUS, EXPERIMENT):
        # On a single system the two cannot be told apart, so they are wild together.
        return term.of, term.name, block or owner
    return (term.key, owner) if term.tail == APART else (term.level, term.of, owner)
