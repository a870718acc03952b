"""fymdn's trainer against the peers: seconds of one CPU thread to reach the same quality."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from time import process_time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.fitting import simulated
from benchmarks.peers import Problem, Quality, Run
from fymdn import MDN
from fymdn.cf252 import measured_cf252
from fymdn.mdn.objective import one_thread
from fymdn.training_sets import draw_samples

MIXTURE_NODES = 80  # what the default recipe chooses for these data
# fymdn has no callback, so it is run afresh with each of these limits until one is enough.
STEP_LIMITS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 2000)
OWN, OURS = STARTS = ("Its own", "fymdn's")
TUNING_SEED = 100
Row = tuple[str, ...]


@dataclass(frozen=True)
class Effort:
    seeds: int = 10
    peer_seeds: int = 5
    tuning_cap_s: float = 2.0
    cap_s: float = 25.0
    sweep_cap_s: float = 8.0
    sweep_singles: int = 10
    batched_steps: int = 3000


def fit(problems: list[Problem], first_seed: int, max_steps: int = 2000) -> tuple[float, list[MDN]]:
    mdn = MDN(problems[0].components, problems[0].nodes, members=1)
    mdn.max_steps = max_steps  # the constructor refuses 0, which leaves the starting weights
    data, seeds = [(p.x, p.y) for p in problems], range(first_seed, first_seed + len(problems))
    began = process_time()
    fits = mdn.fit_many(data, seeds=seeds, progress=False)
    return process_time() - began, fits


def quality(problem: Problem, mdn: MDN) -> Quality:
    return problem.quality(mdn.convergence.loss, *mdn.mixtures(np.unique(problem.x))[1:])


def network(peer: str, start: str, problem: Problem, seed: int) -> peers.Plain | peers.Zuko:
    if start == OWN:
        return peers.build(peer, problem, seed, None)
    (mdn,) = fit([problem], seed, max_steps=0)[1]
    state = mdn.state()
    weights = [state["hidden_layers"][0][part][0] for part in ("weights", "biases")]
    for part, shape in (("weights", (-1, problem.nodes)), ("biases", (-1,))):
        means, widths = (state[name][part].reshape(shape) for name in ("means", "widths"))
        logits = state["logits"][part].reshape(shape) if state["logits"] else 0 * means
        weights.append(np.concatenate([logits, means, widths]))
    model = peers.build(peer, problem, seed, weights)
    loss = model.loss(*problem.standardised(torch.float64)).item() + np.log(problem.y.std())
    if not abs(loss - mdn.convergence.loss) < 1e-3:
        raise RuntimeError(f"{peer} starts at a loss of {loss}, fymdn at {mdn.convergence.loss}")
    return model


def our_run(problem: Problem, seed: int, goal: Quality) -> Run:
    for limit in STEP_LIMITS:
        seconds, (mdn,) = fit([problem], seed, limit)
        if (arrived := quality(problem, mdn).reaches(goal)) or mdn.convergence:
            break
    return Run(arrived, seconds, mdn.convergence.loss - goal.loss)


def tuned(start: str, problem: Problem, goal: Quality, cap: float) -> str:
    """The optimiser that is first to the goal on a seed of its own, or else gets nearest."""
    scores = {}
    for optimiser in peers.OPTIMISERS:
        model = network("Plain PyTorch", start, problem, TUNING_SEED)
        run = peers.train(model, optimiser, problem, goal, cap)
        scores[optimiser] = (0, run.seconds) if run.arrived else (1, run.short)
        cap = min(cap, run.seconds) if run.arrived else cap
    return min(scores, key=scores.__getitem__)


def arrivals(runs: list[Run]) -> str:
    return f"{sum(run.arrived for run in runs)} of {len(runs)}"


def ranked(runs: list[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: (not run.arrived, run.seconds))


def middle(runs: list[Run]) -> Run:
    return ranked(runs)[len(runs) // 2]


def timed(seconds: float, measured: bool, *references: float) -> Row:
    """A time and its ratios to fymdn's, marked as bounds unless the trainer arrived."""
    mark = "" if measured else "> "
    ratios = (seconds / reference for reference in references)
    return f"{mark}{seconds:.3g} s", *(f"{mark}{r:,.{int(r < 10)}f}×" for r in ratios)


def race(title: str, problem: Problem, effort: Effort, chosen: dict[str, str]) -> Iterator[Row]:
    """One problem for every trainer. `chosen` receives the best optimiser from each start."""
    full = [fit([problem], seed) for seed in range(effort.seeds)]
    goal = min(quality(problem, mdn) for _, (mdn,) in full)
    runs = [our_run(problem, seed, goal) for seed in range(effort.seeds)]
    ours = middle(runs).seconds, median(seconds for seconds, _ in full)
    yield title, "fymdn", "", arrivals(runs), *timed(ours[0], middle(runs).arrived), "", ""
    ended = sum(quality(problem, mdn).reaches(goal) for _, (mdn,) in full)
    yield "", "fymdn, to convergence", "", f"{ended} of {len(full)}", *timed(ours[1], True), "", ""
    for start in STARTS:
        optimiser = chosen[start] = tuned(start, problem, goal, effort.tuning_cap_s)
        for peer in peers.PEERS:
            runs = []
            for seed in range(effort.peer_seeds):
                model = network(peer, start, problem, seed)
                runs.append(peers.train(model, optimiser, problem, goal, effort.cap_s))
                # More seeds would only repeat a miss this wide.
                if runs[0].short > 0.5:
                    break
            run = middle(runs)
            count = arrivals(runs) + ("" if run.arrived else f", {run.short:.2g} a sample short")
            yield "", f"{peer}, {optimiser}", start, count, *timed(run.seconds, run.arrived, *ours)


def race_sweep(effort: Effort, chosen: dict[str, str]) -> Iterator[Row]:
    sizes, deltas = (3, 5, 10, 20, 30, 40, 50, 75, 100, 150), (0.2, 0.15, 0.1, 0.05, 0.01)
    cases = [(delta, size) for size in sizes for delta in deltas for _ in range(effort.seeds)]
    problems = [simulated(*case, seed) for seed, case in enumerate(cases)]
    full, converged = fit(problems, 0)
    goals = list(map(quality, problems, converged))

    def arrived(results: list[Quality]) -> int:
        return sum(map(Quality.reaches, results, goals))

    total = len(problems)
    for limit in STEP_LIMITS[7:]:
        seconds, fits = fit(problems, 0, limit)
        if (count := arrived(list(map(quality, problems, fits)))) >= 0.9 * total:
            break
    title = f"The sweep of Fig. 1(b), {total} networks"
    yield title, "fymdn", "", f"{count} of {total}", *timed(seconds, True), "", ""
    yield "", "fymdn, to convergence", "", "Sets the goals", *timed(full, True), "", ""
    # One network of each size, with δ taking turns.
    some = [(len(deltas) * i + i % len(deltas)) * effort.seeds for i in range(effort.sweep_singles)]
    for start, optimiser in chosen.items():
        models = [network("Plain PyTorch", start, p, seed) for seed, p in enumerate(problems)]
        # The random start needs large steps, which would throw the fitted one away.
        rate = peers.RATES[STARTS.index(start)]
        spent, results = peers.batched_adam(models, problems, rate, effort.batched_steps)
        count = arrived(results)
        times = timed(spent, count >= 0.9 * total, seconds, full)
        yield "", f"Hand-batched Adam at {rate:g}", start, f"{count} of {total}", *times
        cap = effort.sweep_cap_s
        runs = [peers.train(models[i], optimiser, problems[i], goals[i], cap) for i in some]
        # Like fymdn, the peer may leave the slowest tenth unfinished.
        last = ranked(runs)[-1 - len(runs) // 10]
        limit_s = last.seconds if last.arrived else np.inf
        spent = total * np.mean([min(run.seconds, limit_s) for run in runs])
        name = f"Plain PyTorch, {optimiser}, scaled up"
        yield "", name, start, arrivals(runs), *timed(spent, last.arrived, seconds, full)


def against_peers(effort: Effort | None = None) -> Iterator[Row]:
    effort = effort or Effort()
    samples = draw_samples(measured_cf252(), 100)
    measured = Problem(samples["mass"].to_numpy(), samples["yield"].to_numpy(), 4, MIXTURE_NODES)
    with one_thread(), threadpool_limits(1):
        # The first calls import parts of torch.
        first = simulated()
        peers.batched_adam([network("zuko", OURS, first, 0)], [first], peers.RATES[0], 20)
        chosen: dict[str, str] = {}
        yield from race("One network, 73 masses × 50 samples, δ = 5%", first, effort, chosen)
        yield from race_sweep(effort, chosen)
        yield from race("Four components, 80 nodes, 29,200 samples", measured, effort, {})
