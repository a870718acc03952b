"""The stages of a fit: grid start, one Gaussian, then the whole mixture."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from fymdn.checks import Array
from fymdn.mdn import adam, evidence, fisher, prior, start
from fymdn.mdn.fitted import Trained
from fymdn.mdn.mixture import Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.objective import Objective, chunks, one_thread
from fymdn.mdn.posterior import Posterior
from fymdn.mdn.targets import Targets, pool, rounded, table_rows, tabulate

# Fisher scoring is used up to this many multiplications a step, and this many body weights.
FISHER_WORK = 5e9
FISHER_BODY = 1500
# Overlapping components trade samples very slowly, long after the density has settled.
MIXTURE_SLACK = 4
OPENING_STEPS = 20
# An ensemble that is left to the data has this many members, or as many as this work a step allows.
MEMBERS = 4
ENSEMBLE_WORK = 1.3e9
# With this many samples for each input or each weight, one member is enough.
WELL_SAMPLED = 10


@dataclass(frozen=True)
class Problem:
    """One standardised data set."""

    inputs: Array  # (N, D) distinct
    index: np.ndarray  # (samples,) into inputs
    y: Array  # (samples, d)
    weights: Array  # (samples,)
    seed: int


@dataclass(frozen=True)
class Settings:
    members: int
    bayesian: bool
    device: torch.device
    max_steps: int
    tolerance: float

    @property
    def opening_steps(self) -> int:
        # A learned prior would go on to idle the nodes that only a mixture needs.
        return min(OPENING_STEPS // 2 if self.bayesian else OPENING_STEPS, self.max_steps // 2)


def step_work(network: Network, points: int) -> int:
    """Multiplications in one Fisher step of one network."""
    return points * network.outputs * (network.body_size + network.feature_size) ** 2


def default_members(network: Network, problem: Problem) -> int:
    """The size of a Bayesian ensemble. Members make up for what Laplace's method misses, which is
    most with few data."""
    if problem.weights.sum() >= WELL_SAMPLED * min(len(problem.inputs), network.size):
        return 1
    # Factoring the Fisher matrix costs about as much as one more input for every three weights.
    work = step_work(network, len(problem.inputs) + network.size // 3)
    return int(np.clip(ENSEMBLE_WORK // work, 1, MEMBERS))


def train_in_batches(
    network: Network,
    mixture: Mixture,
    problems: list[Problem],
    settings: Settings,
    advance: Callable[[int], object],
) -> list[tuple[Tensor, ...]]:
    """For each problem: its members' loss a sample, weights, steps, convergence and any posterior.

    The problems share their inputs. `advance` hears how many networks each batch finished.
    """
    members = [
        (problem, np.random.default_rng(seed))
        for problem in problems
        for seed in np.random.SeedSequence(problem.seed).spawn(settings.members)
    ]
    size = network.body_size + network.feature_size
    numbers = network.outputs * size * max(size, len(problems[0].inputs))
    if mixture.components > 1:
        numbers = max(numbers, 4 * mixture.means.stop * len(problems[0].index))
    parts = []
    with torch.inference_mode(), one_thread():
        for i in chunks(len(members), numbers, settings.device):
            trained, loss = _Batch(members[i], settings).train(network, mixture)
            parts.append([part.cpu() for part in (loss, *trained[:3], *(trained.posterior or ()))])
            advance(len(loss))
    columns = [torch.cat(c).split(settings.members) for c in zip(*parts, strict=True)]
    return list(zip(*columns, strict=True))


@dataclass(frozen=True)
class _Batch:
    """Networks that share their inputs, each with its own data and random numbers."""

    members: list[tuple[Problem, np.random.Generator]]
    settings: Settings

    def train(self, network: Network, mixture: Mixture) -> tuple[Trained, Tensor]:
        """The trained networks, and their loss a sample."""
        problem, rngs = self.members[0][0], [rng for _, rng in self.members]
        x = torch.from_numpy(problem.inputs.T.copy()).to(self.settings.device)
        gaussian = replace(mixture, components=1)
        small = replace(network, outputs=gaussian.size)
        whole = single = start.grid_start(
            small, gaussian, x, self._targets(pool), rngs, bayesian=self.settings.bayesian
        )
        if mixture.components == 1:
            trained = self._gaussian(single)
        else:
            fixed = prior.fixed(network, mixture, single.anchor[:, : network.body_size])
            rows = x[:, table_rows(problem.index)]
            whole = Objective(network, mixture, rows, self._targets(tabulate), *fixed)
            trained = self._mixture(single, whole)
        return trained, whole.score(trained.weights).loss / whole.targets.count.sum((1, 2))

    def _gaussian(self, single: Objective) -> Trained:
        if self.settings.bayesian:
            return self._finish(single, start.ridge_start(single, bayesian=True))
        rough = self._opening(single)
        stiffened = replace(single, stiffness=prior.width_stiffness(single, rough.weights))
        return self._finish(stiffened, rough.weights, rough)

    def _mixture(self, single: Objective, whole: Objective) -> Trained:
        problem, mixture = self.members[0][0], whole.mixture
        # With many samples at each input, a mixture can start on them directly.
        repeats = len(problem.index) / len(problem.inputs)
        if mixture.dimensions == 1 and repeats >= 4 * mixture.components:
            return self._finish(whole, start.divide_samples(whole))
        rough = self._opening(single)
        shape = (mixture.components, mixture.dimensions)
        noise = torch.from_numpy(np.array([rng.normal(size=shape) for _, rng in self.members]))
        weights = start.split_components(
            single, rough.weights, whole.network, mixture, noise.to(rough.weights)
        )
        if not (self.settings.bayesian and _second_order(whole)):
            return self._finish(whole, weights, rough)
        plain = self._gaussian(single)
        return _more_probable(
            self._finish(whole, weights, rough, plain.evidence), whole, plain, single
        )

    def _opening(self, single: Objective) -> Trained:
        weights = start.ridge_start(single, bayesian=self.settings.bayesian)
        return self._descend(single, weights, self.settings.opening_steps)

    def _finish(
        self,
        objective: Objective,
        weights: Tensor,
        opening: Trained | None = None,
        rival: Tensor | None = None,
    ) -> Trained:
        settings, mixed = self.settings, objective.mixture.components > 1
        # A posterior already says what another set of samples would change.
        if settings.members > 1 and not settings.bayesian:
            resampled = self._targets(tabulate if mixed else pool, bootstrap=True)
            objective = replace(objective, targets=resampled)
        if settings.bayesian and mixed:
            objective = replace(objective, targets=self._targets(rounded))
        if opening is None:
            return self._descend(objective, weights, settings.max_steps)
        trained = self._descend(
            objective, weights, settings.max_steps - settings.opening_steps, rival
        )
        return trained._replace(steps=trained.steps + opening.steps)

    def _descend(
        self, objective: Objective, weights: Tensor, steps: int, rival: Tensor | None = None
    ) -> Trained:
        bayesian = self.settings.bayesian
        slack = MIXTURE_SLACK if objective.mixture.components > 1 else 1
        given = objective, weights, steps, slack * self.settings.tolerance
        if _second_order(objective):
            return evidence.train(*given, rival) if bayesian else fisher.train(*given)
        trained = adam.train(*given, hold_out=bayesian)
        posterior = Posterior.of_readout(objective, trained.weights) if bayesian else None
        return trained._replace(posterior=posterior)

    def _targets(
        self, arrange: Callable[[np.ndarray, Array, Array], Targets], bootstrap: bool = False
    ) -> Targets:
        # The Bayesian bootstrap (Rubin, 1981) reweights the samples and never drops an input.
        parts = [
            arrange(p.index, p.y, p.weights * (rng.exponential(size=len(p.y)) if bootstrap else 1))
            for p, rng in self.members
        ]
        return Targets.join(parts, self.settings.device)


def _second_order(objective: Objective) -> bool:
    network = objective.network
    work = step_work(network, objective.x.shape[1])
    return work <= FISHER_WORK and network.body_size <= FISHER_BODY


def _more_probable(mixed: Trained, whole: Objective, plain: Trained, single: Objective) -> Trained:
    """Where one Gaussian has the higher evidence, every component becomes a copy of it."""
    assert mixed.posterior and plain.posterior
    assert mixed.evidence is not None and plain.evidence is not None
    mixture, body = whole.mixture, whole.network.body_size
    source = torch.zeros(1, mixture.size, dtype=torch.int64, device=whole.x.device)
    outputs = torch.arange(single.mixture.size, device=source.device)[None]
    for copies, own in zip(
        mixture.parts(source)[:2], single.mixture.parts(outputs)[:2], strict=True
    ):
        copies[:] = own
    readout = single.network.readout(plain.weights)[:, source[0]]
    posterior = plain.posterior.outputs(source[0])
    for part in (readout, posterior.cross, posterior.rows):
        part[:, mixture.logits] = 0
    weights = torch.cat([plain.weights[:, :body], readout.flatten(1)], 1)
    simpler = plain.evidence >= mixed.evidence
    olds = mixed.weights, mixed.steps, mixed.converged, *mixed.posterior
    news = weights, plain.steps, plain.converged, *posterior
    for old, new in zip(olds, news, strict=True):
        old[simpler] = new[simpler]
    return mixed
