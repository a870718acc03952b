"""The systematics: a mixture density network from (Z, A, E*) to the first-chance fission modes.

The mixture is Y(A) itself: a symmetric Gaussian and three mirrored pairs, in the manner of Brosa's
superlong and standard I to III modes. So it is normalised by construction.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fymdn.checks import Array
from fymdn.physics.chances import Chance
from fymdn.reactions import Reaction

MEMBERS = 40
_TRIMMED = 0.15  # of the members at each end, so that one that trained badly does no harm
MODES = ("symmetric", "standard I", "standard II", "standard III")
OUTPUTS = (
    *(f"log weight, {mode}" for mode in MODES),
    *(f"log width in u, {mode}" for mode in MODES),
    *(f"heavy mass in u, {mode}" for mode in MODES[1:]),
)
# Each is of order one over the actinides, and is saved under its formula.
INPUTS: dict[str, Callable[[Chance], float]] = {
    "(Z - 93) / 3": lambda c: (c.charge - 93) / 3,
    "(A - 239) / 5": lambda c: (c.mass - 239) / 5,
    "((A - 239) / 12)^2": lambda c: ((c.mass - 239) / 12) ** 2,
    "(E* - 8) / 8": lambda c: (c.excitation_mev - 8) / 8,
    # Shell effects fade over the first few MeV, and the rest changes slowly.
    "2 exp(-E* / 5) - 0.5": lambda c: 2 * math.exp(-c.excitation_mev / 5) - 0.5,
}
TRENDS = tuple(INPUTS)  # what ν̄ may be linear in


def features(chance: Chance, names: Sequence[str] = tuple(INPUTS)) -> Array:
    return np.array([INPUTS[name](chance) for name in names])


def typical(members: Array) -> Array:
    """Averaging the modes, not the curves, keeps the peaks as sharp as each member has them."""
    cut = int(_TRIMMED * len(members))
    return np.sort(members, axis=0)[cut : len(members) - cut].mean(0)


def outputs(weights: dict[str, Any], inputs: Any, xp: Any = np) -> Any:
    """(members, cases, outputs), before they are scaled. `xp` may be torch."""
    hidden = xp.tanh(inputs @ weights["inner"] + weights["inner_bias"])
    return weights["bias"] + inputs @ weights["direct"] + hidden @ weights["outer"]


def density(
    modes: Any, centre: Any, distance: Any, blur: Any = 0.0, xp: Any = np, pairs: int = 3
) -> Any:
    """Y at a distance from the centre. `modes` is (..., outputs) and `distance` (..., points).

    `blur` is a variance in u² that a detector adds to every mode. With no `pairs` it gives the
    symmetric mode's part alone.
    """
    weight = xp.exp(modes[..., :4])
    variance = xp.exp(2 * modes[..., 4:8]) + blur
    height = weight / (weight.sum(-1)[..., None] * xp.sqrt(2 * math.pi * variance))

    def gaussian(k: int, offset: Any) -> Any:
        # The floor avoids denormal numbers, which are very slow.
        exponent = (offset**2 * (-0.5 / variance[..., k, None])).clip(-60, None)
        return height[..., k, None] * xp.exp(exponent)

    total = 2 * gaussian(0, distance)
    for k in range(1, pairs + 1):
        position = (modes[..., 7 + k] - centre)[..., None]
        total = total + gaussian(k, distance - position) + gaussian(k, distance + position)
    return total


@dataclass(frozen=True)
class Systematics:
    """An ensemble of networks, whose modes are typical + variation × output.

    `blind` names the members that never saw each reaction's data.
    """

    weights: dict[str, Array]
    inputs: tuple[str, ...]
    typical: Array
    variation: Array
    blind: dict[str, list[int]]
    general: ClassVar[bool] = True  # it describes nuclei and energies that were not measured

    def members(self, reaction: Reaction) -> list[int]:
        """Those blind to the reaction, so that its own data count once."""
        return self.blind.get(str(reaction), list(range(len(self.weights["bias"]))))

    def modes(self, reaction: Reaction, energy_mev: float, chance: Chance) -> Array:
        """(members, outputs)."""
        raw = outputs(self.weights, features(chance, self.inputs)[None])
        return self.typical + self.variation * raw[self.members(reaction), 0]


@dataclass(frozen=True)
class OwnModes:
    """With no prior: each reaction's modes at zero neutron energy, and their slopes per MeV."""

    lines: dict[str, Array]
    general: ClassVar[bool] = False

    def members(self, reaction: Reaction) -> list[int]:
        return [0]

    def modes(self, reaction: Reaction, energy_mev: float, chance: Chance) -> Array:
        start, slope = self.lines[str(reaction)]
        return (start + slope * energy_mev)[None]
