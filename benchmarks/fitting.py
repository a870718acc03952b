"""fymdn's MDN against itself: at ten times the size, and on a GPU."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from statistics import median
from time import perf_counter

import numpy as np
import torch

from benchmarks.peers import Problem
from fymdn import MDN, model_yields

Row = tuple[str, str]


def simulated(delta: float = 0.05, size: int = 50, seed: int = 0, points: int = 73) -> Problem:
    masses = np.linspace(90, 162, points)
    curve = np.tile(model_yields("Cf-252(sf)", masses), size)
    return Problem(
        np.tile(masses, size), np.random.default_rng(seed).normal(curve, delta * curve), 1, 10
    )


def ours(
    problems: list[Problem], first_seed: int = 0, **options: object
) -> tuple[float, list[MDN]]:
    mdn = MDN(problems[0].components, problems[0].nodes, **{"members": 1, **options})
    data, seeds = [(p.x, p.y) for p in problems], range(first_seed, first_seed + len(problems))
    start = perf_counter()
    fits = mdn.fit_many(data, seeds=seeds, progress=False)
    return perf_counter() - start, fits


def scaling() -> Iterator[Row]:
    def ratio(make: Callable[[int, int], list[Problem]], repeats: int) -> str:
        small, large = (
            median(ours(make(k, seed), seed)[0] for seed in range(repeats)) for k in (1, 10)
        )
        return f"**{large / small:.2f}×** the time ({small:.3g} s to {large:.3g} s)"

    ours([simulated()])
    yield "10× the samples a mass", ratio(lambda k, seed: [simulated(size=50 * k, seed=seed)], 30)
    yield (
        "10× the networks, from 50",
        ratio(lambda k, seed: [simulated(seed=i) for i in range(50 * k)], 1),
    )
    yield (
        "10× the distinct inputs, from 73, in 50 networks",
        ratio(lambda k, seed: [simulated(seed=i, points=73 * k) for i in range(50)], 1),
    )


def busy_core() -> Iterator[Row]:
    """Wall time with torch's default threads, while other processes hold all cores but one."""

    def seconds() -> float:
        return median(ours([simulated()], seed, members=8)[0] for seed in range(15))

    alone = seconds()
    command = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(command) for _ in range(max(1, torch.get_num_threads() - 1))]
    try:
        beside = seconds()
    finally:
        for process in others:
            process.kill()
            process.wait()
    ratio = f"**{beside / alone:.2f}×** the time ({alone:.3g} s to {beside:.3g} s)"
    yield "Eight networks, with all cores but one busy", ratio


def gpu() -> Iterator[Row]:
    title = "5,000 networks on one GPU"
    if not torch.cuda.is_available():
        yield title, "not measured: no GPU"
        return
    problems = [simulated(seed=seed) for seed in range(5000)]
    ours(problems[:10], device="cuda")
    (slow, on_cpu), (fast, on_gpu) = (ours(problems, device=name) for name in ("cpu", "cuda"))
    gap = np.median(
        [a.convergence.loss - b.convergence.loss for a, b in zip(on_gpu, on_cpu, strict=True)]
    )
    yield (
        title,
        f"**{slow / fast:.0f}×** ({fast:.3g} s on {torch.cuda.get_device_name()}); "
        f"median change in loss {gap:.1e}",
    )
