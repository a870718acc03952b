"""The unknowns of a fit: one vector with every term's coefficients for all who own them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fymdn.evaluation.model import Model
from fymdn.evaluation.observations import Observed
from fymdn.evaluation.terms import APPARATUS, CURVE, ENERGY, EXPERIMENT, NUCLEUS, SHARED, Term
from fymdn.reactions import Reaction

# A path down the nested blocks: (), (reaction,), (reaction, experiment), or those and a leaf.
Owner = tuple[Hashable, ...]
# Strong fine structure says nothing of a nucleus's far tails, nor either of its overall shape.
_APART = ("fine", "tails")


class Group(NamedTuple):
    """One term's coefficients for one owner. Those of one `family` share a heavy tail."""

    term: Term
    owner: Owner
    places: np.ndarray
    family: int


@dataclass(frozen=True, eq=False)
class Unknowns:
    """`of_set[i]` picks the vector that set i's forward function takes. Family 0 is Gaussian."""

    groups: list[Group]
    of_set: list[np.ndarray]
    size: int

    def per_unknown(self, values: Sequence[float] | Sequence[int]) -> np.ndarray:
        """A value for each group, spread over its coefficients."""
        return np.repeat(values, [len(group.places) for group in self.groups])


def allocate(model: Model, sets: Sequence[Observed], leaves: Sequence[Hashable]) -> Unknowns:
    """Sets with the same entry in `leaves` are solved in one block."""
    targets: dict[str, set[Reaction]] = {}
    for item in sets:
        targets.setdefault(item.experiment, set()).add(item.setup.truth.reaction)
    groups: dict[Hashable, Group] = {}
    families: dict[Hashable, int] = {None: 0}
    size, of_set = 0, []
    for i, (item, leaf) in enumerate(zip(sets, leaves, strict=True)):
        reaction, name = item.setup.truth.reaction, item.experiment
        both = (reaction, name)
        # For each level: who owns a term, and the innermost block that holds all its rows.
        homes: dict[str, tuple[Hashable, Owner]] = {
            SHARED: ((), ()),
            NUCLEUS: (reaction, (reaction,)),
            ENERGY: (reaction, (reaction,)),
            APPARATUS: (name, () if len(targets[name]) > 1 else both),
            EXPERIMENT: (both, both),
            CURVE: (i, (*both, leaf)),
        }
        parts = []
        for term, places in item.setup.layout.places.items():
            who, owner = homes[term.level]
            if (key := (term.key, who)) not in groups:
                family = families.setdefault(_family(term, who, owner), len(families))
                groups[key] = Group(term, owner, size + np.arange(len(places)), family)
                size += len(places)
            parts.append(groups[key].places)
        of_set.append(np.concatenate(parts))
    return Unknowns(list(groups.values()), of_set, size)


def _family(term: Term, who: Hashable, owner: Owner) -> Hashable:
    """An experiment may be wild in one respect alone. A nucleus or a curve is odd as a whole."""
    if not term.heavy_tailed:
        return None
    if term.level in (APPARATUS, EXPERIMENT):
        # On a single target the two cannot be told apart, so they are wild together.
        return term.of, term.name, owner or who
    if term.level == ENERGY or (term.level == NUCLEUS and term.name in _APART):
        return term.key, who
    return term.level, term.acts_on == "neutrons", who
