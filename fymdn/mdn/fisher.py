"""Damped Fisher scoring (Levenberg–Marquardt) for a batch of small networks."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fymdn.mdn.fitted import Trained
from fymdn.mdn.mixture import Score
from fymdn.mdn.objective import Objective
from fymdn.mdn.posterior import Fisher

# Convergence is judged on this many steps together, since single steps are often rejected.
PATIENCE = 10
# A mixture needs many steps to share out its samples. Where the readout alone can follow them,
# only one step in this many moves the body too. It divides PATIENCE, so that step is judged.
BODY_EVERY = 5


@dataclass(frozen=True)
class Descent:
    """Where a batch of networks stands on an objective. Each has its own damping."""

    objective: Objective
    weights: Tensor
    damping: Tensor
    score: Score
    loss: Tensor  # with the prior's part

    @classmethod
    def at(cls, objective: Objective, weights: Tensor, damping: Tensor | None = None) -> Self:
        if damping is None:
            damping = weights.new_full((len(weights),), 1e-4)
        score = objective.score(weights)
        return cls(objective, weights, damping, score, score.loss + objective.penalty(weights))

    def networks(self, index: Tensor) -> Self:
        score = Score(*(part[index] for part in self.score))
        objective = self.objective.networks(index)
        return type(self)(
            objective, self.weights[index], self.damping[index], score, self.loss[index]
        )

    def fisher(self) -> Fisher:
        return Fisher.at(self.objective, self.weights, self.score.information)

    def step(self, fisher: Fisher | None = None) -> tuple[Self, Tensor]:
        """The next state, and the gain that the quadratic model promised for it.

        Without a `fisher` matrix it makes its own or, if that suffices, moves only the readout.
        """
        objective = self.objective
        whole = fisher is not None or not objective.readout_suffices
        move, promised = self._move(fisher or self.fisher()) if whole else self._readout_move()
        trial = self.at(objective, self.weights + move, self.damping)
        gain = self.loss - trial.loss
        accept = gain > 0  # False for NaN, so a failed step only raises the damping
        damping = self.damping
        if whole:
            # Nielsen's rule: relax the damping as far as the quadratic model kept its promise.
            relax = (1 - (2 * gain / promised - 1) ** 3).clamp(0.2, 2)
            damping = (damping * torch.where(accept, relax, 5.0)).clamp(1e-14, 1e8)

        def kept(new: Tensor, old: Tensor) -> Tensor:
            return torch.where(accept.view(-1, *[1] * (new.ndim - 1)), new, old)

        weights, score = kept(trial.weights, self.weights), map(kept, trial.score, self.score)
        after = type(self)(objective, weights, damping, Score(*score), kept(trial.loss, self.loss))
        return after, promised

    def _move(self, fisher: Fisher) -> tuple[Tensor, Tensor]:
        objective, network = self.objective, self.objective.network
        gradient = objective.gradient(self.weights, self.score.gradient)
        brake = (fisher.diagonal() + objective.stiffness) * self.damping[:, None]
        # A mean can carry 10⁴ times the information of a width, so each block has its own scale.
        for block in (brake[:, : network.body_size], network.readout(brake)):
            block[:] = block.mean(-1, keepdim=True)
        move = -fisher.factor(objective.stiffness + brake).solve(gradient)
        return move, ((brake * move - gradient) * move).sum(1) / 2

    def _readout_move(self) -> tuple[Tensor, Tensor]:
        """With the body held the outputs are linear, so this needs no damping."""
        objective, weights, readout = self.objective, self.weights, self.objective.network.readout
        gram, gradient = objective.normal_equations(weights, *self.score[1:])
        gram.diagonal(0, -2, -1).add_(readout(objective.stiffness))
        gradient += readout(objective.stiffness * (weights - objective.anchor))
        own = -torch.cholesky_solve(gradient[..., None], torch.linalg.cholesky_ex(gram).L)[..., 0]
        move = torch.zeros_like(weights)
        readout(move)[:] = own
        return move, -(gradient * own).sum((1, 2)) / 2


def train(objective: Objective, weights: Tensor, max_steps: int, tolerance: float) -> Trained:
    """Step until PATIENCE steps gain less than `tolerance` a sample.

    Each network leaves the batch when it is done.
    """
    result = Trained.at_start(weights)
    active = torch.arange(len(weights), device=weights.device)
    enough = tolerance * objective.targets.count.sum((1, 2))
    descent = Descent.at(objective, weights)
    checkpoint = descent.loss
    for step in range(1, max_steps + 1):
        descent, promised = descent.step(None if step % BODY_EVERY else descent.fisher())
        if step % PATIENCE and step < max_steps:
            continue
        # A run of rejected steps is no proof of a minimum while the model still promises more.
        gain = torch.maximum(checkpoint - descent.loss, promised)
        done = (gain < enough[active]) & (step % PATIENCE == 0)
        result.weights[active], result.steps[active] = descent.weights, step
        result.converged[active] = done
        if done.all():
            break
        descent, active = descent.networks(~done), active[~done]
        checkpoint = descent.loss
    return result
