"""What data say about the size of a group of Gaussian terms (MacKay, 1992)."""

from dataclasses import dataclass

import numpy as np

from fymdn.checks import Array

# An experiment's terms are Student-t with this many degrees of freedom, so a wild one costs little.
TAILS = 4
# A Gaussian with this times the scale carries the same information as that Student-t.
AS_GAUSSIAN = ((TAILS + 3) / (TAILS + 1)) ** 0.5


@dataclass
class Evidence:
    """A size should grow if its terms' `squares` exceed the number that are `determined`."""

    squares: float = 0.0
    determined: float = 0.0

    def step(self, offset: float, spread: float) -> float:
        """The change in log variance, now `offset` above the centre of a normal prior."""
        grip = 2 / spread**2
        up = self.squares + grip * (1 + max(-offset, 0))
        down = self.determined + grip * (1 + max(offset, 0))
        return float(np.clip(np.log(up / down), -2, 2))

    def student(self, inflation: float) -> float:
        """The next factor on the variance that makes a Gaussian term act as a Student-t one."""
        return (TAILS + inflation * self.squares) / (TAILS + self.determined)


def tally(
    totals: dict[str, Evidence], groups: np.ndarray, standard: Array, determined: Array
) -> dict[str, Evidence]:
    """Each group's evidence from terms in units of their prior. It is also added to `totals`."""
    names, index = np.unique(groups, return_inverse=True)
    sums = np.bincount(index, standard**2), np.bincount(index, determined.clip(0))
    parts = {name: Evidence(*own) for name, *own in zip(names.tolist(), *sums, strict=True)}
    for name, part in parts.items():
        total = totals.setdefault(name, Evidence())
        total.squares += part.squares
        total.determined += part.determined
    return parts
