"""fymdn's MDN against the peers at the same quality, and against itself at ten times the size."""

from collections.abc import Callable, Iterator
from statistics import median
from time import perf_counter

import numpy as np
import torch

from benchmarks import peers
from benchmarks.peers import Problem, Quality
from fymdn import MDN, model_yields
from fymdn.cf252 import measured_cf252
from fymdn.training_sets import draw_samples

SEEDS = range(10)
CAP_S = 4.0
MIXTURE_NODES = 80  # what the default recipe chooses for these data
# fymdn has no callback, so it is run afresh with each of these limits until one is enough.
STEP_LIMITS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 2000)
Row = tuple[str, str]


def simulated(delta: float = 0.05, size: int = 50, seed: int = 0, points: int = 73) -> Problem:
    masses = np.linspace(90, 162, points)
    curve = np.tile(model_yields("Cf-252(sf)", masses), size)
    return Problem(
        np.tile(masses, size), np.random.default_rng(seed).normal(curve, delta * curve), 1, 10
    )


def sweep() -> list[Problem]:
    sizes = (3, 5, 10, 20, 30, 40, 50, 75, 100, 150)
    cases = [(d, n) for d in (0.2, 0.15, 0.1, 0.05, 0.01) for n in sizes for _ in SEEDS]
    return [simulated(delta, size, seed) for seed, (delta, size) in enumerate(cases)]


def ours(
    problems: list[Problem], first_seed: int = 0, **options: object
) -> tuple[float, list[MDN]]:
    mdn = MDN(problems[0].components, problems[0].nodes, **{"device": "cpu", **options})
    data, seeds = [(p.x, p.y) for p in problems], range(first_seed, first_seed + len(problems))
    start = perf_counter()
    fits = mdn.fit_many(data, seeds=seeds, progress=False)
    return perf_counter() - start, fits


def quality(problem: Problem, mdn: MDN) -> Quality:
    _, mean, width = mdn.mixtures(np.unique(problem.x))
    return Quality(mdn.convergence.loss, problem.epsilon(mean, width))


def best_seen(problem: Problem, seeds: int) -> Quality:
    """The best of fymdn's converged fits. A peer that gets there stops, so none goes lower."""
    return min(quality(problem, mdn) for mdn in ours([problem] * seeds)[1])


def our_time(problem: Problem, seed: int, goal: Quality) -> float:
    for limit in STEP_LIMITS:
        seconds, (mdn,) = ours([problem], seed, max_steps=limit)
        if quality(problem, mdn).reaches(goal):
            return seconds
        if mdn.convergence:
            break
    return np.inf


def peer_time(trace: peers.Trace, goal: Quality) -> float:
    return trace[-1][0] if trace and trace[-1][1].reaches(goal) else np.inf


def tuned(peer: str, problem: Problem, goal: Quality) -> peers.Optimiser:
    """The optimiser that is first to the goal on a seed of its own, or else gets nearest."""
    scores, cap = {}, CAP_S
    for optimiser in peers.OPTIMISERS:
        trace = peers.train(peer, optimiser, problem, 100, cap, goal)
        scores[optimiser] = peer_time(trace, goal), min((q.loss for _, q in trace), default=np.inf)
        cap = min(cap, scores[optimiser][0])
    return min(scores, key=scores.__getitem__)


def told(times: list[float]) -> str:
    middle = median(times)
    text = f"{middle:.3g} s" if np.isfinite(middle) else f"over the {CAP_S:g} s cap"
    return f"{text}; {np.isfinite(times).sum()} of {len(times)} got there"


def named(optimiser: peers.Optimiser) -> str:
    name, rate, steps = optimiser
    return f"{name} at {rate:g} over {steps} steps" if steps else name


def race(
    title: str, problem: Problem, winners: dict[str, tuple[str, peers.Optimiser]]
) -> Iterator[Row]:
    goal = best_seen(problem, len(SEEDS))
    own = [our_time(problem, seed, goal) for seed in SEEDS]
    yield f"{title}: fymdn", told(own)
    full = median(ours([problem], seed)[0] for seed in SEEDS)
    yield f"{title}: fymdn, on to convergence", f"{full:.3g} s"
    medians = {}
    for peer in peers.PEERS:
        optimiser = tuned(peer, problem, goal)
        traces = [peers.train(peer, optimiser, problem, seed, CAP_S, goal) for seed in SEEDS]
        times = [peer_time(trace, goal) for trace in traces]
        medians[peer, optimiser] = median(times)
        short = median(
            min((q.loss for _, q in trace), default=np.inf) - goal.loss for trace in traces
        )
        gap = "" if np.isfinite(median(times)) else f"; {short:.2f} a sample short"
        yield f"{title}: {peer}, {named(optimiser)}", told(times) + gap
    winners[title] = min(medians, key=medians.__getitem__)
    fastest = min(medians.values())
    bound = "" if np.isfinite(fastest) else "at least "
    yield (
        f"{title}: **speed-up**",
        f"**{bound}{min(fastest, CAP_S) / median(own):.0f}×** "
        f"({min(fastest, CAP_S) / full:.0f}× on to convergence)",
    )


def race_sweep(peer: str, optimiser: peers.Optimiser) -> Iterator[Row]:
    problems = sweep()
    full, converged = ours(problems)
    goals = [quality(*pair) for pair in zip(problems, converged, strict=True)]
    for limit in STEP_LIMITS[4:]:
        seconds, fits = ours(problems, max_steps=limit)
        reached = np.mean(
            [
                quality(p, mdn).reaches(goal)
                for p, mdn, goal in zip(problems, fits, goals, strict=True)
            ]
        )
        if reached >= 0.9:
            break
    yield "Sweep: fymdn", f"{seconds:.3g} s; {reached:.0%} got there"
    yield "Sweep: fymdn, on to convergence", f"{full:.3g} s"
    some = range(12, len(problems), len(problems) // 20)
    traces = {i: peers.train(peer, optimiser, problems[i], i, CAP_S, goals[i]) for i in some}
    total = np.mean([trace[-1][0] if trace else 0 for trace in traces.values()]) * len(problems)
    share = np.mean([np.isfinite(peer_time(trace, goals[i])) for i, trace in traces.items()])
    yield (
        f"Sweep: {peer}, scaled up from {len(some)} networks",
        f"{total:.3g} s; {share:.0%} got there",
    )
    spent, results = peers.batched_adam(problems, 3000)
    share = np.mean([result.reaches(goal) for result, goal in zip(results, goals, strict=True)])
    yield "Sweep: hand-batched Adam, 3000 steps", f"{spent:.3g} s; {share:.0%} got there"
    yield (
        "Sweep: **speed-up**",
        f"**{total / seconds:.0f}×** ({total / full:.0f}× on to convergence)",
    )


def against_peers() -> Iterator[Row]:
    ours([simulated()])  # torch's first call is slow
    winners: dict[str, tuple[str, peers.Optimiser]] = {}
    yield from race("One network", simulated(), winners)
    yield from race_sweep(*winners["One network"])
    samples = draw_samples(measured_cf252(), 100)
    measured = Problem(samples["mass"].to_numpy(), samples["yield"].to_numpy(), 4, MIXTURE_NODES)
    yield from race("Four components", measured, winners)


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
