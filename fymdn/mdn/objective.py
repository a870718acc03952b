"""What training minimises: the mixture's loss plus a weak Gaussian prior on the weights."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from fymdn.mdn.mixture import Mixture, Score
from fymdn.mdn.network import Network
from fymdn.mdn.targets import Targets

# The most numbers in one temporary array (32 MB). Work is cut into chunks to stay below it.
CHUNK = 4_000_000


class Trained(NamedTuple):
    weights: Tensor  # (B, weights)
    steps: Tensor  # (B,)
    converged: Tensor  # (B,)


def chunks(length: int, numbers_each: int) -> list[slice]:
    step = max(1, CHUNK // numbers_each)
    return [slice(start, start + step) for start in range(0, length, step)]


@dataclass(frozen=True)
class Objective:
    network: Network
    mixture: Mixture
    x: Tensor  # (D, N)
    targets: Targets
    anchor: Tensor  # (B, weights): the prior's centre
    stiffness: Tensor  # (B, weights): the prior's inverse variance

    def networks(self, index: Tensor) -> Self:
        return replace(
            self,
            targets=self.targets.networks(index),
            anchor=self.anchor[index],
            stiffness=self.stiffness[index],
        )

    def penalty(self, weights: Tensor) -> Tensor:
        return (self.stiffness * (weights - self.anchor).square()).sum(1) / 2

    def score(self, weights: Tensor) -> Score:
        """The likelihood's part alone."""
        cells = self.mixture.means.stop * self.targets.count.shape[2]
        widest = max(cells, self.network.feature_size, *self.network.hidden)
        parts = [
            self.mixture.score(self.network.forward(weights, self.x[:, i]), self.targets.points(i))
            for i in chunks(self.x.shape[1], len(weights) * widest)
        ]
        if len(parts) == 1:
            return parts[0]
        losses, gradients, informations = zip(*parts, strict=True)
        return Score(
            torch.stack(losses).sum(0), torch.cat(gradients, 2), torch.cat(informations, 2)
        )
