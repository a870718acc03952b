"""Where training starts."""

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from fymdn.checks import Array
from fymdn.mdn import prior
from fymdn.mdn.mixture import NARROWEST, Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.objective import Objective, chunks
from fymdn.mdn.targets import Targets

# A learned prior readily smooths sharp nodes. From smooth ones it takes the detail for noise.
SHARPNESS = 3.0


def grid_start(
    network: Network,
    mixture: Mixture,
    x: Tensor,
    targets: Targets,
    rngs: list[np.random.Generator],
    *,
    bayesian: bool,
) -> Objective:
    """The objective for one Gaussian, anchored on a grid: a network for each generator.

    One input often carries nearly all the structure. So with a few inputs, a grid along each
    competes with one in random directions.
    """

    def anchored(body: Tensor) -> Objective:
        return Objective(network, mixture, x, targets, *prior.fixed(network, mixture, body))

    free = [i for i in range(network.inputs) if i not in network.linear_inputs]
    inputs = x.T.cpu().numpy()
    axes = [None, *free] if 1 < len(free) <= 4 else [None]
    samples = targets.count.sum((1, 2)).tolist()

    def steps(axis: int | None, samples: float) -> float:
        """How many steps the grid has across the data in one direction."""
        dimensions = max(1, len(free)) if axis is None else 1
        nodes = min(network.hidden[0], samples / 2) if bayesian else network.hidden[0]
        return max(nodes ** (1 / dimensions), 3) * (SHARPNESS if bayesian and dimensions > 1 else 1)

    grids = [
        [_grid(network, inputs, a, steps(a, n), rng) for n, rng in zip(samples, rngs, strict=True)]
        for a in axes
    ]
    bodies = torch.from_numpy(np.array(grids)).to(x)
    if bayesian and free:
        # With a random drift the readout could follow the noise along a linear input.
        network.layers(bodies.flatten(0, 1))[0][..., list(network.linear_inputs)] = 0
    if len(bodies) == 1:
        return anchored(bodies[0])
    losses = torch.stack(
        [own.score(ridge_start(own, bayesian=False)).loss for own in map(anchored, bodies)]
    )
    best = losses.nan_to_num(torch.inf).argmin(0)
    return anchored(bodies[best, torch.arange(len(rngs), device=x.device)])


def ridge_start(objective: Objective, *, bayesian: bool) -> Tensor:
    """Weights for one Gaussian: the grid, with a readout fitted by ridge regression."""
    targets = objective.targets
    count, value = targets.count[:, None, :, 0], targets.value[..., 0]
    scatter = torch.zeros_like(value) if targets.variance is None else targets.variance[..., 0]
    weights = objective.anchor.clone()
    if bayesian:
        objective = prior.before_learning(objective)
    return _ridge_readout(objective, weights, count, value, scatter, leave_out=bayesian)


def _grid(
    network: Network, x: Array, axis: int | None, steps: float, rng: np.random.Generator
) -> Array:
    """Hidden weights that space the first layer's steps evenly across the inputs x (N, D)."""
    nodes = network.hidden[0]
    linear = list(network.linear_inputs)
    direction = rng.normal(size=(nodes, network.inputs))
    if len(linear) < network.inputs:
        direction[:, linear] = 0
    if axis is not None:
        direction *= 0.01
        direction[:, axis] = 1
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    direction *= np.where(direction[:, :1] < 0, -1, 1)
    along = x[:: 1 + len(x) // 10_000] @ direction.T
    span = np.maximum(np.ptp(along, axis=0), 1.0)
    place = (np.arange(nodes) + rng.uniform(0.2, 0.8, nodes)) / nodes
    centre = along.min(0) + span * (1.1 * place - 0.05)
    # Each step rises over about three spacings, so neighbours overlap smoothly.
    slope = 0.7 * steps / span
    first = np.column_stack([direction * slope[:, None], -slope * centre])
    first[:, linear] += rng.normal(0, prior.DRIFT_SD, (nodes, len(linear)))
    deeper = [rng.normal(0, shape[1] ** -0.5, shape) for shape in network.layer_shapes[1:]]
    return np.concatenate([layer.ravel() for layer in (first, *deeper)])


def _ridge_readout(
    objective: Objective,
    weights: Tensor,
    count: Tensor,
    value: Tensor,
    scatter: Tensor,
    *,
    leave_out: bool = False,
) -> Tensor:
    """Fit the means by ridge regression, then the widths to the residuals, in place.

    With `leave_out`, a lone sample's residual is that of a fit without it. Otherwise a start with
    many nodes would pass through every sample, and leave no scatter to learn.
    """
    mixture = objective.mixture
    if mixture.log_mean:
        # A mean near or below zero says only that the truth is within its error of zero.
        level = value.maximum((scatter / count).sqrt())
        least = torch.where(level > 0, level, torch.inf).amin(2, keepdim=True)
        level = level.maximum(least)
        value, scatter = level.log(), scatter / level.square()

    lone = scatter < NARROWEST**4  # zero, but for rounding
    variance = scatter.mean(2, keepdim=True).expand_as(value) + 1e-3
    for _ in range(2):
        fitted, gram = _ridge(objective, weights, mixture.means, value, count / variance)
        residual = value - fitted
        if leave_out and lone.any():
            leverage = _leverage(objective, weights, gram, count / variance)
            residual = torch.where(lone, residual / (1 - leverage).clamp(min=1e-6), residual)
        misfit = scatter + residual.square()
        misfit += 1e-3 * misfit.median(2, keepdim=True).values + NARROWEST**2
        # The logarithm of a single squared residual is 1.27 too low on average.
        log_width = (misfit.log() + 1.27 * (scatter == 0)) / 2
        fitted, _ = _ridge(objective, weights, mixture.widths, log_width, count.expand_as(value))
        variance = (2 * fitted).exp()
    return weights


def _ridge(
    objective: Objective, weights: Tensor, rows: slice, value: Tensor, information: Tensor
) -> tuple[Tensor, Tensor]:
    """Fit these readout rows of `weights` in place. Return their outputs, and the normal matrix."""
    network = objective.network
    gram, moment = objective.normal_equations(weights, value * information, information)
    gram += network.readout(objective.stiffness)[:, rows].diag_embed()
    gram.diagonal(0, -2, -1).mul_(1 + 1e-12)
    network.readout(weights)[:, rows] = torch.linalg.solve(gram, moment)
    pieces = chunks(objective.x.shape[1], len(weights) * network.feature_size, weights.device)
    outputs = [network.forward(weights, objective.x[:, i])[:, rows] for i in pieces]
    return torch.cat(outputs, 2), gram


def _leverage(objective: Objective, weights: Tensor, gram: Tensor, information: Tensor) -> Tensor:
    """How far a ridge fit follows each of its own values."""
    parts = []
    for i in chunks(objective.x.shape[1], gram[..., 0].numel(), weights.device):
        features = objective.network.features(weights, objective.x[:, i])[:, None]
        parts.append((torch.linalg.solve(gram, features) * features).sum(2))
    return torch.cat(parts, 2) * information


def split_components(
    single: Objective, weights: Tensor, network: Network, mixture: Mixture, noise: Tensor
) -> Tensor:
    """Weights for a mixture whose components fan out around the fitted single Gaussian.

    `noise` (B, K, d) is standard normal, and makes the networks of a batch start apart.
    """
    components = mixture.components
    readout = single.network.readout(weights)
    means, widths = readout[:, single.mixture.means], readout[:, single.mixture.widths]
    score = single.score(weights)
    information = score.information[:, single.mixture.means]
    count = single.targets.count[:, None, :, 0]
    # The readout row that comes closest to the single Gaussian's width.
    spare = weights.clone()
    _ridge(single, spare, single.mixture.means, (count / information).sqrt(), information / count)
    width = single.network.readout(spare)[:, single.mixture.means]

    quantiles = torch.from_numpy(ndtri((np.arange(components) + 0.5) / components)).to(weights)
    fan = 0.7 * (quantiles[noise.argsort(1)] + 0.2 * noise)
    rows = [
        (means[:, None] + fan[..., None] * width[:, None]).flatten(1),
        widths.repeat(1, components, 1).flatten(1),
        weights.new_zeros(len(weights), components * network.feature_size),
    ]
    return torch.cat([weights[:, : network.body_size], *rows], 1)


def divide_samples(objective: Objective) -> Tensor:
    """Weights for a mixture whose components each fit an equal share of every input's samples.

    Slices by value suit modes that lie side by side, and clusters a narrow mode within a wide one.
    """
    mixture, targets = objective.mixture, objective.targets
    value, order = targets.value[:, 0].sort(-1)
    count = targets.count.gather(-1, order)

    def fitted(labels: Tensor) -> Tensor:
        def summed(terms: Tensor) -> Tensor:
            empty = terms.new_zeros(*terms.shape[:2], mixture.components)
            return empty.scatter_add_(-1, labels, terms).mT

        held = summed(count).clamp(min=1e-9)
        mean = summed(count * value) / held
        variance = summed(count * (value - mean.mT.gather(-1, labels)).square()) / held
        return _ridge_readout(objective, objective.anchor.clone(), held, mean, variance)

    sliced = fitted(_slices(count, mixture.components))
    # Clusters change their order from one input to the next, which few nodes cannot follow.
    if not objective.interpolates:
        return sliced
    clustered = fitted(_clusters(value, count, mixture.components))
    first, second = (objective.score(w).loss + objective.penalty(w) for w in (sliced, clustered))
    return torch.where((second < first)[:, None], clustered, sliced)


def _slices(count: Tensor, components: int) -> Tensor:
    place = (count.cumsum(-1) - count / 2) / count.sum(-1, keepdim=True)
    return (place * components).long().clamp(max=components - 1)


def _clusters(value: Tensor, count: Tensor, components: int) -> Tensor:
    """Each component in turn takes the shortest run of the sorted samples that are left."""
    cells = torch.arange(value.shape[-1], device=value.device)
    share = count.sum(-1, keepdim=True) / components * (1 - 1e-9)
    labels = torch.full_like(value, components - 1, dtype=torch.int64)
    for component in range(components - 1):
        reached = count.cumsum(-1)
        end = torch.searchsorted(reached, reached - count + share)
        span = value.gather(-1, end.clamp(max=len(cells) - 1)) - value
        first = span.masked_fill((end == len(cells)) | (count == 0), torch.inf).argmin(-1, True)
        taken = (cells >= first) & (cells <= end.gather(-1, first)) & (count > 0)
        labels, count = labels.masked_fill(taken, component), count.masked_fill(taken, 0)
    return labels
