"""Minibatch Adam, for problems whose Fisher matrix would cost too much."""

from dataclasses import replace

import torch
from torch import Tensor

from fymdn.mdn import interrupts
from fymdn.mdn.fitted import Trained
from fymdn.mdn.objective import Objective

BATCH = 512  # distinct inputs
ROUND = 100  # updates that count as one step
SHORTEST_ROUND = 30  # few data are learned by heart within a whole round
HALVINGS = 7
HELD_OUT = 0.15  # of the inputs
# Judging each round on a fixed subset keeps its cost apart from the size of the data.
MOST_JUDGED = 64 * BATCH


def train(
    objective: Objective, weights: Tensor, max_steps: int, tolerance: float, *, hold_out: bool
) -> Trained:
    """Train each network in turn, halving its rate whenever the loss stops falling.

    With `hold_out` that is the loss of inputs that it never trains on, so it stops before it
    follows the noise.
    """
    result = Trained.at_start(weights)
    points = objective.x.shape[1]
    if hold_out and objective.mixture.components == 1:
        # The starting readout has seen the inputs that are to be held out.
        weights = weights.clone()
        objective.network.readout(weights).zero_()
    for i in torch.arange(len(weights), device=weights.device)[:, None]:
        own, generator = objective.networks(i), torch.Generator().manual_seed(0)
        order = torch.randperm(points, generator=generator).to(weights.device)
        held = min(int(HELD_OUT * points), MOST_JUDGED) * hold_out
        taught, judged = own.points(order[held:]), own.points(order[: held or MOST_JUDGED])
        updates = ROUND
        if held:
            judged = replace(judged, stiffness=torch.zeros_like(own.stiffness))
            updates = min(ROUND, max(SHORTEST_ROUND, points // 10))
        found = _train_one(taught, judged, weights[i], max_steps, tolerance, updates, generator)
        result.weights[i], result.steps[i], result.converged[i] = found
    return result


def _train_one(
    objective: Objective,
    judged: Objective,
    start: Tensor,
    max_steps: int,
    tolerance: float,
    updates: int,
    generator: torch.Generator,
) -> tuple[Tensor, int, bool]:
    points, samples = objective.x.shape[1], objective.targets.count.sum()

    def judge(weights: Tensor) -> float:
        loss = judged.score(weights).loss / judged.targets.count.sum()
        return float(loss + judged.penalty(weights) / samples)

    weights = start.clone()
    with interrupts.deferred():  # the first optimiser imports another large part of torch
        optimiser = torch.optim.Adam([weights], lr=1e-2)
    best, lowest, stalls, step = start, judge(start), 0, 0
    while step < max_steps and stalls < 2 * HALVINGS:
        step += 1
        for _ in range(updates):
            batch = objective
            if points > BATCH:
                chosen = torch.randint(points, (BATCH,), generator=generator)
                batch = objective.points(chosen.to(start.device))
            slope = batch.score(weights).gradient * points / batch.x.shape[1]
            weights.grad = batch.gradient(weights, slope).nan_to_num(0.0) / samples
            torch.nn.utils.clip_grad_norm_(weights, 10.0)
            optimiser.step()
        loss = judge(weights)
        if not loss < lowest - 2 * tolerance:
            stalls += 1
            optimiser.param_groups[0]["lr"] *= 0.5**0.5
        if loss < lowest:
            best, lowest = weights.clone(), loss
    return best, step, stalls == 2 * HALVINGS
