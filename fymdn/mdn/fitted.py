"""What a fit leaves behind."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from fymdn.checks import Array
from fymdn.mdn.columns import Names
from fymdn.mdn.mixture import Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.posterior import Posterior


class Trained(NamedTuple):
    """What a trainer returns for a batch of B networks."""

    weights: Tensor  # (B, weights)
    steps: Tensor  # (B,)
    converged: Tensor  # (B,)
    posterior: Posterior | None = None
    evidence: Tensor | None = None  # (B,) its logarithm

    @classmethod
    def at_start(cls, weights: Tensor) -> Self:
        steps = weights.new_zeros(len(weights), dtype=torch.int64)
        return cls(weights.clone(), steps, steps.bool())


@dataclass(frozen=True, repr=False)
class Convergence:
    """How a fit ended. It is true if every network converged, and prints as a sentence."""

    networks: int
    converged: int
    steps: int
    loss: float  # negative log-likelihood a sample, in the units of y, averaged over networks

    def __bool__(self) -> bool:
        return self.converged == self.networks

    def __repr__(self) -> str:
        loss = f"negative log-likelihood {self.loss:.4f} a sample"
        if self:
            return f"Converged within {self.steps} steps ({loss})."
        return (
            f"Did not converge: {self.networks - self.converged} of {self.networks} networks "
            f"were still improving after {self.steps} steps ({loss}). Raise max_steps."
        )


@dataclass(frozen=True)
class Scaling:
    """How the user's x and y map to the network's."""

    x_centre: Array
    x_scale: Array
    y_centre: Array
    y_scale: Array
    scalar: bool  # y came without an axis for its outputs
    x_names: Names
    y_names: Names


@dataclass(frozen=True)
class Fitted:
    network: Network
    mixture: Mixture
    scaling: Scaling
    weights: Array  # (members, network.size)
    convergence: Convergence
    posterior: Posterior | None = None
