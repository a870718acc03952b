"""From a network's outputs to a Gaussian mixture, its likelihood and its Fisher information."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from fymdn.mdn.targets import Targets

# Widths are in units of the targets' standard deviation, or of the mean if that is a log.
NARROWEST = 1e-6
WIDEST = 1e4


class Score(NamedTuple):
    loss: Tensor  # (B,) negative log-likelihood, summed over samples
    gradient: Tensor  # (B, O, N) by the network's outputs
    information: Tensor  # (B, O, N) diagonal curvature in the network's outputs


@dataclass(frozen=True)
class Mixture:
    """K components in d dimensions, each with a diagonal covariance:

        p(y) = Σ_k α_k Π_j exp(−(y_j − μ_kj)² / 2σ_kj²) / (√(2π) σ_kj)

    The network's outputs are K·d means, K·d log widths and, if K > 1, K logits. With
    `log_mean` the first two are log μ and log(σ/μ).
    """

    components: int
    dimensions: int
    log_mean: bool

    @property
    def means(self) -> slice:
        return slice(0, self.components * self.dimensions)

    @property
    def widths(self) -> slice:
        return slice(self.means.stop, 2 * self.means.stop)

    @property
    def logits(self) -> slice:
        return slice(self.widths.stop, self.size)

    @property
    def size(self) -> int:
        return self.widths.stop + (self.components if self.components > 1 else 0)

    def parameters(self, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """log α (B, K, N), μ and σ (B, K, d, N) for prediction: finite at any input."""
        log_weight, location, log_width = self._split(outputs)
        width = log_width.clamp(math.log(NARROWEST), math.log(WIDEST)).exp()
        if not self.log_mean:
            return log_weight, location, width
        mean = location.clamp(-100, 100).exp()
        return log_weight, mean, mean * width

    def score(self, outputs: Tensor, targets: Targets, doubt: Tensor | None = None) -> Score:
        """The loss with its derivatives, taking the components' responsibilities as in EM.

        `doubt` is the variance of the means' outputs. A fit hides that much of the scatter from
        its own residuals, so it is added to their squares.
        """
        log_weight, location, log_width = self._split(outputs)
        # A component that holds no sample is free to wander; this keeps it finite.
        log_width = log_width.clamp(-40, 40)
        if self.log_mean:
            location = location.clamp(-100, 100)
        mean = location.exp() if self.log_mean else location
        log_sigma = log_width + location if self.log_mean else log_width
        precision = (-log_sigma).exp()
        per_width = (-log_width).exp()
        # As if each sample were blurred by NARROWEST: no width gains by going below it.
        floor = NARROWEST**2 if doubt is None else NARROWEST**2 + doubt.view_as(per_width)
        blur = floor * per_width.square()

        pull = (targets.value[:, None] - mean[..., None]).mul_(precision[..., None])
        square = pull.square()
        if targets.variance is not None:
            square.addcmul_(targets.variance[:, None], precision.square()[..., None])
        offset = log_weight - (log_sigma + blur / 2 + math.log(2 * math.pi) / 2).sum(2)
        distance = square[:, :, 0] if self.dimensions == 1 else square.sum(2)
        joint = torch.add(offset[..., None], distance, alpha=-0.5)
        if self.components == 1:
            log_density, share = joint[:, 0], targets.count[:, None]
        else:
            top = joint.amax(1, keepdim=True)
            # The clamp avoids denormal numbers, which are very slow.
            share = joint.sub_(top).clamp_(min=-60).exp_()
            total = share.sum(1, keepdim=True)
            share *= targets.count[:, None] / total
            log_density = total.log_().add_(top)[:, 0]
        loss = -(targets.count * log_density).sum((1, 2))

        held = share.sum(-1)
        count = held[:, :, None]
        pull = pull.mul_(share[:, :, None]).sum(-1)
        square = square.mul_(share[:, :, None]).sum(-1)
        # Widths and logits take the average of the expected and the observed curvature. It is
        # Fisher's at the optimum, and far from there it keeps the step of order one.
        blurred = square + count * blur
        gradient = [-pull * per_width, count - blurred]
        information = [count * per_width.square(), count + blurred]
        if self.log_mean:
            gradient[0] += count - square
            information[0] += count + square
        gradient = [part.flatten(1, 2) for part in gradient]
        information = [part.flatten(1, 2) for part in information]
        if self.components > 1:
            expected = log_weight.exp() * held.sum(1, keepdim=True)
            gradient.append(expected - held)
            information.append((expected + held) / 2)
        return Score(loss, torch.cat(gradient, 1), torch.cat(information, 1))

    def parts(self, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Views along axis 1: the means and the widths as (K, d), and any logits as (K,)."""
        shape = (self.components, self.dimensions)
        return (
            outputs[:, self.means].unflatten(1, shape),
            outputs[:, self.widths].unflatten(1, shape),
            outputs[:, self.logits] if self.components > 1 else None,
        )

    def _split(self, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        means, widths, logits = self.parts(outputs)
        log_weight = torch.zeros_like(outputs[:, :1]) if logits is None else logits.log_softmax(1)
        return log_weight, means, widths
