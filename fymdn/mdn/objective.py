"""What training minimises: the mixture's loss plus a Gaussian prior on the weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from fymdn.mdn.mixture import Mixture, Score
from fymdn.mdn.network import Network
from fymdn.mdn.targets import Targets

# The most numbers in one temporary array. Work is cut into chunks to stay below it.
# A GPU needs larger ones to keep busy.
CHUNK = 2_000_000
GPU_CHUNK = 40_000_000


def chunks(length: int, numbers_each: int, device: torch.device) -> list[slice]:
    step = max(1, (GPU_CHUNK if device.type == "cuda" else CHUNK) // numbers_each)
    return [slice(start, start + step) for start in range(0, length, step)]


@contextmanager
def one_thread() -> Iterator[None]:
    """Torch's threads wait for each other at every small step, so one busy core stalls them all."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@dataclass(frozen=True)
class Objective:
    network: Network
    mixture: Mixture
    x: Tensor  # (D, N)
    targets: Targets
    anchor: Tensor  # (B, weights): the prior's centre
    stiffness: Tensor  # (B, weights): the prior's inverse variance
    doubt: Tensor | None = None  # (B, K·d, N): the variance of the means' outputs

    @property
    def interpolates(self) -> bool:
        """Whether the readout alone can give each input any outputs."""
        return self.network.feature_size >= self.x.shape[1]

    @property
    def readout_suffices(self) -> bool:
        """Whether most steps may leave the body alone."""
        return self.mixture.components > 1 and self.interpolates

    def points(self, index: slice | Tensor) -> Self:
        doubt = None if self.doubt is None else self.doubt[:, :, index]
        return replace(self, x=self.x[:, index], targets=self.targets.points(index), doubt=doubt)

    def networks(self, index: Tensor) -> Self:
        return replace(
            self,
            targets=self.targets.networks(index),
            anchor=self.anchor[index],
            stiffness=self.stiffness[index],
            doubt=None if self.doubt is None else self.doubt[index],
        )

    def penalty(self, weights: Tensor) -> Tensor:
        return (self.stiffness * (weights - self.anchor).square()).sum(1) / 2

    def normal_equations(
        self, weights: Tensor, pull: Tensor, information: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Weighted least squares for readout rows: the matrices (B, O, F, F) and right sides."""
        size = self.network.feature_size
        gram = weights.new_zeros(*pull.shape[:2], size, size)
        moment = weights.new_zeros(*pull.shape[:2], size)
        for i in chunks(self.x.shape[1], moment.numel(), weights.device):
            features = self.network.features(weights, self.x[:, i])
            gram += (features[:, None] * information[:, :, None, i]) @ features[:, None].mT
            moment += pull[:, :, i] @ features.mT
        return gram, moment

    def score(self, weights: Tensor) -> Score:
        """The likelihood's part alone."""
        pieces = self._pieces(weights)
        parts = [
            self.mixture.score(self.network.forward(weights, own.x), own.targets, own.doubt)
            for own in (map(self.points, pieces) if len(pieces) > 1 else [self])
        ]
        if len(parts) == 1:
            return parts[0]
        losses, gradients, informations = zip(*parts, strict=True)
        return Score(
            torch.stack(losses).sum(0), torch.cat(gradients, 2), torch.cat(informations, 2)
        )

    def gradient(self, weights: Tensor, slope: Tensor) -> Tensor:
        """Of the whole objective by the weights, given the likelihood's by the outputs."""
        gradient = self.stiffness * (weights - self.anchor)
        for i in self._pieces(weights):
            gradient += self.network.backward(weights, self.x[:, i], slope[:, :, i])
        return gradient

    def _pieces(self, weights: Tensor) -> list[slice]:
        cells = self.mixture.means.stop * self.targets.count.shape[2]
        widest = max(cells, self.network.feature_size, *self.network.hidden)
        return chunks(self.x.shape[1], len(weights) * widest, weights.device)
