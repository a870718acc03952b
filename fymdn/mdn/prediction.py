"""The predicted distribution of the targets, and its quantiles."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor
from torch.distributions import MixtureSameFamily

from fymdn.checks import Array
from fymdn.mdn import columns
from fymdn.mdn.fitted import Fitted
from fymdn.mdn.objective import chunks, one_thread

# Enough to narrow the widest bracket, 1e10 of the narrowest width, to rounding.
_BISECTIONS = 80
# The three-point Gauss–Hermite rule, which averages over the uncertainty of a log width.
_NODES, _SHARES = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6
# A logarithm's error is cut at this: beyond it the linearised network says nothing.
_MOST_LOG_ERROR = 1.0


class Uncertainty(NamedTuple):
    """Two standard deviations that add in quadrature."""

    scatter: Array
    fit: Array


class Prediction(MixtureSameFamily):
    """A mixture at each of n inputs. One target a row may come as (n,) or as (n, 1)."""

    target_names: columns.Names = None

    def log_prob(self, x: Any) -> Tensor:
        """The log density, per unit of y, of the targets `x`: one for each input row."""
        return super().log_prob(self._targets(x))

    def cdf(self, x: Any) -> Tensor:
        """The probability of a result below `x`, which is in the units of y."""
        return super().cdf(self._targets(x))

    def _targets(self, y: Any) -> Tensor:
        if not isinstance(y, Tensor):
            y = torch.from_numpy(np.array(columns.in_order("y", y, self.target_names), float))
        rows = self.batch_shape
        if self.event_shape.numel() == 1 and y.shape in (rows, (*rows, 1)):
            return y.reshape(rows + self.event_shape)
        return y


@one_thread()
def mixtures(fit: Fitted, x: Tensor, pairs: int = 0) -> tuple[Array, Array, Array]:
    """(α, μ, σ) in the units of y: of each member, or of `pairs` pairs of draws from each."""
    network, weights = fit.network, torch.from_numpy(fit.weights)
    each = len(weights) * max(network.feature_size, *network.hidden)
    outputs = torch.cat(
        [network.forward(weights, x[:, i]) for i in chunks(x.shape[1], each, x.device)], 2
    )
    if pairs and fit.posterior is not None:
        moves = fit.posterior.draws(network, weights, x, pairs) * _errors(fit, x)
        if fit.mixture.log_mean:  # the draws keep the member's mean
            means = moves[:, :, fit.mixture.means]
            means -= means.exp().mean(0).log()
        outputs = (outputs + moves).flatten(0, 1)
    log_weight, mean, width = (
        part.movedim(-1, 1).numpy() for part in fit.mixture.parameters(outputs)
    )
    scaling = fit.scaling
    return np.exp(log_weight), scaling.y_centre + scaling.y_scale * mean, scaling.y_scale * width


def pooled(fit: Fitted, x: Tensor) -> tuple[Array, Array, Array]:
    """One mixture a row, over the members and their posteriors: α (n, C), μ and σ (n, C, d)."""
    weight, mean, width, error = _gaussians(fit, x)
    return weight, mean, np.hypot(width, error)


def uncertainty(fit: Fitted, x: Tensor) -> Uncertainty:
    """The variance of `pooled`, split into that within a member's mixture and the rest."""
    weight, mean, width, error = (
        np.stack(np.split(part, len(fit.weights), axis=1)) for part in _gaussians(fit, x)
    )
    weight = weight[..., None]
    own = (weight * mean).sum(2, keepdims=True) * len(weight)
    scatter, unknown = width**2 + (mean - own) ** 2, error**2 + (own - own.mean(0)) ** 2
    return Uncertainty(*(np.sqrt((weight * part).sum((0, 2))) for part in (scatter, unknown)))


def _gaussians(fit: Fitted, x: Tensor) -> list[Array]:
    """α, μ, σ and the error of μ for all members' components, one member after another."""
    weight, mean, width = mixtures(fit, x)
    error = np.zeros_like(mean)
    if fit.posterior is not None:
        errors = fit.mixture.parts(_errors(fit, x))
        error, log_width = (part.movedim(-1, 1).numpy() for part in errors[:2])
        error = error * (mean if fit.mixture.log_mean else fit.scaling.y_scale)
        weight = np.concatenate([weight * share for share in _SHARES], 2)
        width = np.concatenate([width * np.exp(node * log_width) for node in _NODES], 2)
        mean, error = (np.tile(part, (len(_NODES), 1)) for part in (mean, error))
    return [np.concatenate(part, 1) for part in (weight / len(weight), mean, width, error)]


@one_thread()
def _errors(fit: Fitted, x: Tensor) -> Tensor:
    """The (B, O, N) standard deviations of the outputs, for a fit with a posterior.

    The density is linear in the components' shares, so their errors are left out.
    """
    assert fit.posterior is not None
    errors = fit.posterior.variances(fit.network, torch.from_numpy(fit.weights), x).sqrt()
    errors[:, 0 if fit.mixture.log_mean else fit.mixture.widths.start :].clamp_(max=_MOST_LOG_ERROR)
    errors[:, fit.mixture.logits] = 0
    return errors


def quantiles(weight: Array, mean: Array, width: Array, levels: Array) -> Array:
    """Quantiles of Gaussian mixtures whose components run along the last axis."""
    level = levels.reshape(levels.shape + (1,) * (mean.ndim - 1))
    # The mixture's quantile lies between the least and the greatest of its components'.
    own = mean + width * ndtri(level)[..., None]
    low, high = own.min(-1), own.max(-1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        below = (weight * ndtr((middle[..., None] - mean) / width)).sum(-1) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
