"""The Gaussian prior on the weights: fixed and weak, or learned from the data."""

from dataclasses import replace
from functools import cache

import torch
from torch import Tensor

from fymdn.mdn.mixture import Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.objective import Objective
from fymdn.mdn.posterior import Posterior

# Standard deviations of the fixed prior, for standardised inputs and targets.
BODY_SD = 3.0
MEAN_SD = 5.0
WIDTH_SD = 1.0
BIAS_SD = 100.0
# The hidden nodes may drift only slowly along a linear input, whose trend the readout carries.
DRIFT_SD = 0.1
# In a learned prior each group counts one more weight, of this size. Then none can shrink to
# nothing, from where it would never grow again.
EXTRA_WEIGHT, EXTRA_MEAN_WEIGHT = 0.1, 0.3
MOST_CHANGE = 10.0  # the factor on a stiffness in one update


def fixed(network: Network, mixture: Mixture, body: Tensor) -> tuple[Tensor, Tensor]:
    """The prior's centre and inverse variance. The body is anchored where it starts."""
    anchor = torch.cat([body, body.new_zeros(len(body), network.size - network.body_size)], 1)
    deviation = torch.full_like(anchor, BODY_SD)
    network.layers(deviation)[0][..., list(network.linear_inputs)] = DRIFT_SD
    readout = network.readout(deviation)
    readout[:] = WIDTH_SD
    readout[:, mixture.means] = MEAN_SD
    readout[:, :, network.hidden[-1]] = BIAS_SD
    return anchor, deviation**-2


def width_stiffness(objective: Objective, weights: Tensor) -> Tensor:
    """The fixed prior, with the widths as stiff as the evidence prefers (MacKay, 1992).

    A width is far less well measured than a mean, and left free it follows the noise.
    """
    network, rows = objective.network, objective.mixture.widths
    score = objective.score(weights)
    gram, slope = objective.normal_equations(
        weights, score.gradient[:, rows], score.information[:, rows]
    )
    moment = (gram @ network.readout(weights)[:, rows, :, None])[..., 0] - slope

    stiffness = objective.stiffness.clone()
    chosen = network.readout(stiffness)[:, rows]
    trials = chosen * torch.logspace(-1, 5, 13).to(weights)[:, None, None, None]
    trials[..., network.hidden[-1]] = BIAS_SD**-2
    lower = torch.linalg.cholesky_ex(gram + trials.diag_embed()).L
    explained = torch.linalg.solve_triangular(lower, moment[..., None], upper=False)[..., 0]
    evidence = (explained.square() + trials.log() - 2 * lower.diagonal(0, -2, -1).log()).sum(-1)
    best = evidence.nan_to_num(-torch.inf).argmax(0)
    chosen[:] = trials.take_along_dim(best[None, ..., None], 0)[0]
    return stiffness


def before_learning(objective: Objective) -> Objective:
    """The fixed prior made ready for `relearned`.

    It is centred on zero, where a node or an input is idle, and wide enough for the starting
    nodes. The widths start stiff, or they would cover whatever the means have yet to learn.
    """
    network, stiffness = objective.network, objective.stiffness.clone()
    first, grid = network.layers(stiffness)[0], network.layers(objective.anchor)[0]
    first.clamp_(max=1 / grid.square().mean(1, keepdim=True))
    widths = network.readout(stiffness)[:, objective.mixture.widths]
    widths[..., : network.hidden[-1]] = EXTRA_WEIGHT**-2
    return replace(objective, anchor=torch.zeros_like(stiffness), stiffness=stiffness)


def relearned(objective: Objective, weights: Tensor, posterior: Posterior) -> Tensor:
    """The next stiffness, by MacKay's rule.

    That of a group is the number of its weights that the data determine, over their sum of squares.
    """
    groups, extra = (part.to(weights) for part in _groups(objective.network, objective.mixture))
    old = objective.stiffness
    determined = (1 - old * posterior.weight_variances()).clamp(min=0) @ groups
    new = ((determined + 1) / (weights.square() @ groups + extra.square())) @ groups.T
    new = new.clamp(old / MOST_CHANGE, old * MOST_CHANGE)
    return torch.where(groups.any(1) & new.isfinite(), new, old)


@cache
def _groups(network: Network, mixture: Mixture) -> tuple[Tensor, Tensor]:
    """Which weights share a prior, as (weights, groups) of 0 and 1, and each group's extra weight.

    The first layer has a group for each input, so that an idle input is switched off. Each later
    layer has one, and each output has one for each factor. The outputs' own biases stay free.
    """
    label = torch.zeros(1, network.size, dtype=torch.int64)
    first, *deeper = network.layers(label)
    readout = network.readout(label).unflatten(2, (-1, network.hidden[-1] + 1))
    blocks = [(block, EXTRA_WEIGHT) for block in (*first.unbind(-1), *deeper)]
    for output, factors in enumerate(readout[0]):
        extra = EXTRA_MEAN_WEIGHT if output < mixture.means.stop else EXTRA_WEIGHT
        blocks += [(block, extra) for block in factors]
    for number, (block, _) in enumerate(blocks, 1):
        block.fill_(number)
    readout[:, :, 0, -1] = 0
    return torch.nn.functional.one_hot(label[0])[:, 1:], torch.tensor([e for _, e in blocks])
