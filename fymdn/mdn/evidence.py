"""Training that learns the prior as well, by MacKay's evidence framework (1992).

The evidence is the likelihood averaged over the prior. Unlike the likelihood at the best weights,
it falls when a network starts to follow the noise.
"""

from dataclasses import replace

import torch
from torch import Tensor

from fymdn.mdn import prior
from fymdn.mdn.fisher import BODY_EVERY, PATIENCE, Descent
from fymdn.mdn.fitted import Trained
from fymdn.mdn.objective import Objective
from fymdn.mdn.posterior import Fisher, Posterior

# The steps between updates of the prior, and the updates that convergence is judged on.
SCHEDULE = 3, 5
READOUT_SCHEDULE = BODY_EVERY, 2  # where the readout suffices, it settles quickly
# Few samples are judged as this many a weight: any network can gain a little by following noise.
SAMPLES_A_WEIGHT = 10
# Components that start beside a rival keep their first prior this long. While they still overlap,
# it would be learned as too stiff to let them part.
PARTING_STEPS = 15
CATCH_UP = 10  # a rival must be within this many times the latest gain


def train(
    objective: Objective,
    weights: Tensor,
    max_steps: int,
    tolerance: float,
    rival: Tensor | None = None,
) -> Trained:
    """Step until the log evidence gains less than `tolerance` a sample in ten steps.

    A step sees only the likelihood and the prior, so the evidence may fall again. Each network
    ends with the weights at which it was highest, and leaves the batch when it is done. It is
    also done if it gains too slowly to reach the log evidence of its `rival`.
    """
    every, patience = READOUT_SCHEDULE if objective.readout_suffices else SCHEDULE
    result = Trained.at_start(weights)
    active = torch.arange(len(weights), device=weights.device)
    samples = objective.targets.count.sum((1, 2))
    samples = samples.clamp(min=SAMPLES_A_WEIGHT * objective.network.size)
    enough = tolerance * samples * every * patience / PATIENCE
    descent, fisher, step = Descent.at(prior.before_learning(objective), weights), None, 0
    highest: list[Tensor] = []  # so far, after each update
    while True:
        for _ in range(min(every, max_steps - step)):
            step += 1
            descent, fisher = descent.step(fisher)[0], None
        objective, weights, fisher = descent.objective, descent.weights, _fisher(descent)
        posterior, evidence = _laplace(objective, weights, fisher)

        if not highest:
            best, kept = evidence.clone(), Posterior(*(part.clone() for part in posterior))
        better = evidence >= best[active]
        olds, news = (best, result.weights, *kept), (evidence, weights, *posterior)
        for old, new in zip(olds, news, strict=True):
            old[active[better]] = new[better]
        highest.append(best.clone())
        result.steps[active] = step
        if len(highest) > patience:
            needed = enough if rival is None else enough.maximum((rival - best) / CATCH_UP)
            result.converged.logical_or_(best - highest[-1 - patience] < needed)
        left = ~result.converged[active]
        if step == max_steps or not left.any():
            return result._replace(posterior=kept, evidence=best)

        means = posterior.outputs(objective.mixture.means)
        early = rival is not None and step < PARTING_STEPS
        objective = replace(
            objective,
            stiffness=objective.stiffness
            if early
            else prior.relearned(objective, weights, posterior),
            doubt=means.variances(objective.network, weights, objective.x).nan_to_num(0.0),
        )
        descent = Descent.at(objective, weights, descent.damping)
        if not left.all():
            descent, active = descent.networks(left), active[left]
            fisher = Fisher(*(part[left] for part in fisher))


def _fisher(descent: Descent) -> Fisher:
    """The Fisher matrix, with what is left for the widths once the means are fitted.

    A sample that draws a share h of the mean to itself says (1 − h)² as much about the width.
    """
    objective, information = descent.objective, descent.score.information.clone()
    if objective.doubt is not None:
        samples = objective.targets.count.sum(-1)[:, None].clamp(min=1)
        leverage = objective.doubt * information[:, objective.mixture.means] / samples
        information[:, objective.mixture.widths] *= (1 - leverage.clamp(max=0.95)).square()
    return Fisher.at(objective, descent.weights, information)


def _laplace(objective: Objective, weights: Tensor, fisher: Fisher) -> tuple[Posterior, Tensor]:
    """The posterior and the log evidence."""
    # Very precise data swamp the prior in rounding, which would break the factorisation.
    factor = fisher.factor(objective.stiffness + 1e-13 * fisher.diagonal())
    misfit = replace(objective, doubt=None).score(weights).loss + objective.penalty(weights)
    occam = (factor.log_determinant() - objective.stiffness.log().sum(1)) / 2
    return factor.posterior(), -(misfit + occam).nan_to_num(torch.inf, torch.inf, torch.inf)
