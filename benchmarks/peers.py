"""The peers, zuko's GMM and a plain PyTorch MDN, and how they are trained to a given quality."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import numpy as np
import torch
import zuko
from torch import Tensor, nn

from fymdn.checks import Array

Optimiser = tuple[str, float, int]  # its name, and for Adam the peak rate and the schedule's steps
OPTIMISERS: list[Optimiser] = [
    ("L-BFGS", 1.0, 0),
    ("Adam", 0.03, 1500),
    ("Adam", 0.1, 1500),
    ("Adam", 0.03, 5000),
    ("Adam", 0.1, 5000),
]


class Quality(NamedTuple):
    loss: float  # negative log-likelihood a sample, in the units of y
    epsilon: float  # NaN for a mixture

    def reaches(self, best: "Quality") -> bool:
        return self.loss <= best.loss + 0.01 and not abs(self.epsilon / best.epsilon - 1) > 0.02


# Seconds of training so far, with the quality at that moment.
Trace = list[tuple[float, Quality]]


@dataclass(frozen=True)
class Problem:
    x: Array
    y: Array
    components: int
    nodes: int

    def epsilon(self, mean: Array, std: Array) -> float:
        return float(np.mean(std / mean)) if self.components == 1 else math.nan


class Plain(nn.Module):
    def __init__(self, components: int, nodes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(1, nodes), nn.Tanh(), nn.Linear(nodes, 3 * components)
        )

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        logit, mean, log_width = self.layers(x).chunk(3, -1)
        terms = -0.5 * ((y - mean) * (-log_width).exp()).square() - log_width
        if terms.shape[-1] > 1:
            terms = (terms + logit.log_softmax(-1)).logsumexp(-1)
        return math.log(2 * math.pi) / 2 - terms.mean()

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        _, mean, log_width = self.layers(x).chunk(3, -1)
        return mean[:, 0], log_width[:, 0].exp()


class Zuko(nn.Module):
    def __init__(self, components: int, nodes: int) -> None:
        super().__init__()
        self.gmm = zuko.mixtures.GMM(
            1,
            1,
            components,
            covariance_type="diagonal",
            hidden_features=[nodes],
            activation=nn.Tanh,
        )

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        return -self.gmm(x).log_prob(y).mean()

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        first = self.gmm(x).base
        return first.mean[:, 0, 0], first.stddev[:, 0, 0]


PEERS: dict[str, Callable[[int, int], Plain | Zuko]] = {"plain PyTorch": Plain, "zuko": Zuko}


def _standardised(values: Array, dtype: torch.dtype) -> Tensor:
    return torch.tensor((values - values.mean()) / values.std(), dtype=dtype)[:, None]


def train(
    peer: str, optimiser: Optimiser, problem: Problem, seed: int, cap: float, goal: Quality
) -> Trace:
    """Full-batch training until `goal` or `cap` seconds. Checking the quality is not timed."""
    name, rate, steps = optimiser
    # Adam is fastest in single precision, and a line search needs double.
    dtype = torch.float32 if name == "Adam" else torch.float64
    x, y = _standardised(problem.x, dtype), _standardised(problem.y, dtype)
    distinct = x.unique(dim=0)
    torch.manual_seed(seed)
    model = PEERS[peer](problem.components, problem.nodes).to(dtype)

    def closure() -> Tensor:
        model.zero_grad()
        loss = model.loss(x, y)
        loss.backward()
        return loss

    if name == "Adam":
        adam = torch.optim.Adam(model.parameters(), betas=(0.9, 0.99), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            adam, rate, total_steps=steps, pct_start=0.1, cycle_momentum=False
        )
    else:
        lbfgs = torch.optim.LBFGS(
            model.parameters(), max_iter=20, history_size=50, line_search_fn="strong_wolfe"
        )

    trace: Trace = []
    spent = 0.0
    while spent < cap and (not steps or 20 * len(trace) < steps):
        start = perf_counter()
        try:
            if name == "Adam":
                for _ in range(20):
                    adam.step(closure)
                    schedule.step()
            else:
                lbfgs.step(closure)
        except (ValueError, RuntimeError):  # a diverged fit
            break
        spent += perf_counter() - start
        with torch.no_grad():
            mean, std = (
                part.double().numpy() * problem.y.std() for part in model.moments(distinct)
            )
            loss = float(model.loss(x, y)) + math.log(problem.y.std())
        if not math.isfinite(loss):
            break
        trace.append((spent, Quality(loss, problem.epsilon(mean + problem.y.mean(), std))))
        if trace[-1][1].reaches(goal):
            break
    return trace


def batched_adam(problems: list[Problem], steps: int) -> tuple[float, list[Quality]]:
    """One-component networks on one grid of masses, trained together on each mass's moments."""
    masses, index = np.unique(problems[0].x, return_inverse=True)
    x = _standardised(masses, torch.float32)
    moments = []
    for problem in problems:
        scaled, index = (
            _standardised(problem.y, torch.float64)[:, 0].numpy(),
            masses.searchsorted(problem.x),
        )
        mean = np.bincount(index, scaled) / np.bincount(index)
        moments.append([mean, np.bincount(index, (scaled - mean[index]) ** 2) / np.bincount(index)])
    mean, variance = torch.tensor(np.array(moments), dtype=torch.float32).unbind(1)
    torch.manual_seed(0)
    count, nodes = len(problems), problems[0].nodes
    shapes = [(count, 1, nodes), (count, 1, nodes), (count, nodes, 2), (count, 1, 2)]
    weights = [
        (scale * torch.randn(shape)).requires_grad_()
        for shape, scale in zip(shapes, (2, 2, 0.1, 0.1), strict=True)
    ]

    def forward() -> tuple[Tensor, Tensor, Tensor]:
        centre, log_width = (
            torch.tanh(x * weights[0] + weights[1]) @ weights[2] + weights[3]
        ).unbind(-1)
        losses = ((mean - centre).square() + variance) * (-2 * log_width).exp() / 2 + log_width
        return losses.mean(1) + math.log(2 * math.pi) / 2, centre, log_width.exp()

    start = perf_counter()
    adam = torch.optim.Adam(weights, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        adam, 0.05, total_steps=steps, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(steps):
        adam.zero_grad()
        forward()[0].sum().backward()
        adam.step()
        schedule.step()
    spent = perf_counter() - start
    results = (part.detach().double().numpy() for part in forward())
    return spent, [
        Quality(
            loss + math.log(p.y.std()),
            p.epsilon(centre * p.y.std() + p.y.mean(), width * p.y.std()),
        )
        for p, loss, centre, width in zip(problems, *results, strict=True)
    ]
