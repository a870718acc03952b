"""The peers on real data: ensembles of five networks, each stopped early on its own rows."""

import math
from itertools import pairwise
from time import process_time
from typing import NamedTuple

import torch
import zuko
from torch import Tensor, nn

from benchmarks.peers import Run
from notebooks.studies.unseen import Split

MEMBERS = 5
VALIDATED = 0.1  # of the rows
BATCH = 128
ROUND = 20  # updates between validations, or one pass through the rows if that is longer


class Recipe(NamedTuple):
    hidden: tuple[int, ...]
    rate: float

    def __str__(self) -> str:
        return f"{'×'.join(map(str, self.hidden))} nodes, Adam at {self.rate:g}"


RECIPES = [Recipe(hidden, rate) for hidden in ((50, 50), (50,)) for rate in (0.01, 0.03, 0.003)]


class Plain(nn.Module):
    """All members in one batched product, which is several times faster than a loop."""

    def __init__(self, inputs: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for before, after in pairwise((inputs, *hidden, 2)):
            layers = [nn.Linear(before, after) for _ in range(MEMBERS)]
            self.weights.append(torch.stack([own.weight.data.T for own in layers]))
            self.biases.append(torch.stack([own.bias.data[None] for own in layers]))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """The log density (members, rows), for x (members, rows, inputs)."""
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, x.relu() if depth else x, weight)
        mean, log_width = x.unbind(-1)
        return -((y - mean) * (-log_width).exp()).square() / 2 - log_width - math.log(math.tau) / 2


class Zuko(nn.Module):
    def __init__(self, inputs: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.members = nn.ModuleList(
            zuko.mixtures.GMM(1, inputs, 1, covariance_type="diagonal", hidden_features=hidden)
            for _ in range(MEMBERS)
        )

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        members = zip(self.members, x, y, strict=True)
        return torch.stack([gmm(own).log_prob(value[:, None]) for gmm, own, value in members])


PEERS = {"Plain PyTorch": Plain, "zuko": Zuko}


def train(peer: str, recipe: Recipe, split: Split, goal: float, cap: float) -> Run:
    """Train until the members' best weights so far reach the NLL `goal` on the unseen rows."""
    torch.manual_seed(0)
    x, y, unseen_x, unseen_y = (
        torch.tensor((part - seen.mean(0)) / seen.std(0), dtype=torch.float32)
        for part, seen in zip(split, split[:2] * 2, strict=True)
    )
    unseen = unseen_x.expand(MEMBERS, -1, -1), unseen_y.expand(MEMBERS, -1)
    model = PEERS[peer](x.shape[1], recipe.hidden)
    optimiser = torch.optim.Adam(model.parameters(), recipe.rate, fused=True)
    order = torch.rand(MEMBERS, len(y)).argsort(1)
    validated, taught = order.tensor_split([math.ceil(VALIDATED * len(y))], 1)
    highest, kept = torch.full((MEMBERS,), -math.inf), torch.zeros(MEMBERS, len(unseen_y))
    seconds, short = 0.0, math.inf
    while short > 0 and seconds < cap:
        began = process_time()
        for _ in range(max(ROUND, len(y) // BATCH)):
            rows = taught[:, torch.randperm(taught.shape[1])[:BATCH]]
            optimiser.zero_grad()
            (-model(x[rows], y[rows]).mean()).backward()
            optimiser.step()
        with torch.no_grad():
            fit = model(x[validated], y[validated]).mean(1)
            seconds += process_time() - began  # scoring the unseen rows is not timed
            better = fit > highest
            highest[better], kept[better] = fit[better], model(*unseen)[better]
        nll = math.log(MEMBERS * split.y.std()) - kept.logsumexp(0).mean().item()
        short = min(short, nll - goal)
    return Run(short <= 0, seconds, short)
