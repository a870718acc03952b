"""The paper's method: teach an MDN the spread of samples of Y(A)."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array, finite_array
from fymdn.mdn import MDN
from fymdn.mdn.targets import distinct_rows
from fymdn.reactions import SECOND_CHANCE_MEV, Reaction
from fymdn.samples.correlations import learn_correlation
from fymdn.samples.model import Domain, SampleModel
from fymdn.table import checked_table

NODES = (10, 20, 40, 80)
# A trial of some number of nodes gets this many steps over their square, which bounds its cost.
TRIAL_WORK = 100_000
MOST_COMPONENTS = 6
# A window whose yields add up to 2 within this share holds the whole curve but for its tails.
WHOLE_CURVE = 0.05


@dataclass(frozen=True)
class _Recipe:
    components: int | None = None
    hidden: Sequence[int] | None = None
    members: int | None = None
    symmetric: bool | None = None
    normalised: bool | None = None
    cutoff: float | None = None


_RECIPES = {
    "default": _Recipe(),
    "paper": _Recipe(hidden=(10,), members=1, symmetric=False, normalised=False, cutoff=1e-3),
}


@dataclass
class _Task:
    """One reaction of one sample set, ready for a network."""

    domain: Domain
    x: pd.DataFrame
    y: Array
    seed: int
    components: int
    hidden: tuple[int, ...]
    draws: pd.DataFrame | None  # for each sample: its draw, and its half of a folded curve


def fit_samples(
    samples: pd.DataFrame,
    *,
    recipe: str = "default",
    seed: int = 0,
    components: int | None = None,
    hidden: Sequence[int] | None = None,
    members: int | None = None,
    symmetric: bool | None = None,
    normalised: bool | None = None,
    cutoff: float | None = None,
    device: str | None = None,
    max_steps: int = 2000,
    progress: bool = True,
) -> SampleModel:
    """Learn the distribution of `samples`: one row a sample, with reaction, mass and yield.

    Induced fission also needs `energy_mev`. Rows that share a `draw`, a dataset and an energy are
    one curve, and from those the default recipe learns the correlations between masses. An option
    left at None follows the recipe, and docs/fitting-samples.md lists what each recipe does.

    Args:
        samples: As `draw_samples` gives them, or one row a mass: `mass` in u, and `yield` per
            fission.
        seed: For the networks' starts.
        recipe: "default", or "paper" for the published one.
        components: Gaussians at each mass. By default one for each `dataset` that overlaps.
        hidden: Nodes in each layer.
        members: Networks in the ensemble.
        symmetric: Make Y(A) = Y(A_c − A) in every drawn curve.
        normalised: Give every drawn curve the sum of the samples' mean curve.
        cutoff: Train only on masses whose mean yield reaches this, per fission.
        device: "cuda" trains on a GPU. By default the CPU does the work.
        max_steps: The most training steps.
        progress: Whether to show a progress bar.

    >>> from fymdn.training_sets import draw_samples, model_table
    >>> samples = draw_samples(model_table("Cf-252(sf)", delta=0.05), 200)
    >>> y = fit_samples(samples, members=4).predict("Cf-252(sf)", masses=[140])
    >>> print(f"{y.mean[0]:.3f} ± {y.std[0]:.3f}")
    0.056 ± 0.003
    """
    return fit_sample_sets(
        [samples],
        seeds=[seed],
        recipe=recipe,
        components=components,
        hidden=hidden,
        members=members,
        symmetric=symmetric,
        normalised=normalised,
        cutoff=cutoff,
        device=device,
        max_steps=max_steps,
        progress=progress,
    )[0]


def fit_sample_sets(
    sample_sets: Sequence[pd.DataFrame],
    *,
    seeds: Sequence[int],
    recipe: str = "default",
    device: str | None = None,
    max_steps: int = 2000,
    progress: bool = True,
    **options: Any,
) -> list[SampleModel]:
    """`fit_samples` for each set and seed, with the networks trained together in batches.

    Args:
        sample_sets: Tables of samples, each as for `fit_samples`.
        seeds: One for each table.
        recipe, device, max_steps, progress, options: Those of `fit_samples`, for all alike.
    """
    if recipe not in _RECIPES:
        raise ValueError(f"recipe is {recipe!r}; it must be 'default' or 'paper'")
    if len(seeds) != len(sample_sets):
        raise ValueError(f"there are {len(sample_sets)} sample sets but {len(seeds)} seeds")
    chosen = replace(_RECIPES[recipe], **{k: v for k, v in options.items() if v is not None})
    paper = recipe == "paper"
    if paper and chosen.normalised:
        raise ValueError("normalised=True needs positive yields, which recipe='paper' lacks")

    by_set = []
    for samples, seed in zip(sample_sets, seeds, strict=True):
        table = checked_table("samples", samples, ["reaction", "mass", "yield"])
        reactions = table.groupby("reaction", sort=False)
        by_set.append([_task(rows, chosen, paper, seed) for _, rows in reactions])
    tasks = [task for group in by_set for task in group]

    def fit(tasks: list[_Task], members: int | None, steps: int) -> list[MDN]:
        alike = defaultdict(list)
        for i, task in enumerate(tasks):
            alike[task.components, task.hidden, task.domain.has_energy].append(i)
        fitted: dict[int, MDN] = {}
        for (components, hidden, has_energy), group in alike.items():
            template = MDN(
                components,
                hidden,
                # With a node for each mass, the members hardly differ.
                members=(4 if sum(hidden) < NODES[-1] else 2) if members is None else members,
                bayesian=not paper,
                log_mean=not paper,
                linear_inputs=[1] if has_energy and not paper else [],
                device=device,
                max_steps=steps,
                tolerance=_tolerance(hidden, has_energy and components == 1, paper),
            )
            data, seeds = [(tasks[i].x, tasks[i].y) for i in group], [tasks[i].seed for i in group]
            fitted |= zip(
                group, template.fit_many(data, seeds=seeds, progress=progress), strict=True
            )
        return [fitted[i] for i in range(len(tasks))]

    if chosen.hidden is None:
        _choose_nodes(tasks, lambda trials, steps: fit(trials, 1, min(steps, max_steps)))
    fits = fit(tasks, chosen.members, max_steps)
    for task, mdn in zip(tasks, fits, strict=True):
        task.domain = replace(task.domain, correlation=_correlation(task, mdn))
    networks = iter(fits)
    return [
        SampleModel(recipe, [task.domain for task in group], [next(networks) for _ in group])
        for group in by_set
    ]


def _tolerance(hidden: tuple[int, ...], trend: bool, paper: bool) -> float:
    """A trend with energy is a small part of the likelihood, and settles last.

    The more nodes there are, the more of a slow gain comes from fitting the noise.
    """
    if not trend:
        return 5e-4
    return 1e-4 if paper else 1e-4 * max(1, sum(hidden) / NODES[0])


def _choose_nodes(tasks: list[_Task], fit: Callable[[list[_Task], int], list[MDN]]) -> None:
    """Double the nodes while a single Gaussian misses the samples' means.

    The learned prior idles any that are spare, so too many cost only time.
    """
    growing = []
    for task in tasks:
        # With too few repeats a miss would pass for width, and there is nothing to test.
        if len(task.y) < 3 * len(distinct_rows(task.x.to_numpy())[0]):
            task.hidden = MDN().hidden
        else:
            task.hidden = NODES[:1]
            growing.append(task)
    for nodes, more in pairwise(NODES):
        growing = [task for task in growing if more <= 2.5 * task.x.iloc[:, 0].nunique()]
        trials = fit([replace(task, components=1) for task in growing], TRIAL_WORK // nodes**2)
        growing = [
            t for t, mdn in zip(growing, trials, strict=True) if not _follows_the_mean(mdn, t)
        ]
        for task in growing:
            task.hidden = (more,)


def _follows_the_mean(mdn: MDN, task: _Task) -> bool:
    """A χ² test of the samples' means."""
    inputs, index = distinct_rows(task.x.to_numpy())
    _, mean, width = (part.ravel() for part in mdn.mixtures(inputs))
    counts = np.bincount(index)
    means = np.bincount(index, task.y) / counts
    # The fitted width grows to cover a miss, so where it can the test uses the samples' own.
    own = np.bincount(index, (task.y - means[index]) ** 2) / (counts - 3).clip(1)
    variance = np.where((counts >= 10) & (own > 0), own, width**2)
    chi2 = np.sum(counts * (means - mean) ** 2 / variance)
    return bool(chi2 < len(counts) + 2 * np.sqrt(2 * len(counts)))


def _correlation(task: _Task, mdn: MDN) -> Array | None:
    if task.draws is None:
        return None
    inputs, index = distinct_rows(task.x.to_numpy())
    weight, centre, width = mdn.mixtures(inputs)
    mean = (weight * centre[..., 0]).sum(-1).mean(0)
    squares = width[..., 0] ** 2 + (centre[..., 0] - mean[:, None]) ** 2
    std = np.sqrt((weight * squares).sum(-1).mean(0))
    rows = task.draws.assign(
        position=inputs[index, 0],
        energy=inputs[index, 1] if task.domain.has_energy else 0.0,
        residual=(task.y - mean[index]) / std[index],
    )
    return learn_correlation(rows[rows["draw"] >= 0], task.domain.points)


def _task(rows: pd.DataFrame, recipe: _Recipe, paper: bool, seed: int) -> _Task:
    reaction = Reaction.parse(rows["reaction"].iloc[0])
    masses, energies, y = (rows[name].to_numpy() for name in ("mass", "energy_mev", "yield"))
    points = rows.groupby(["energy_mev", "mass"])
    means = points["yield"].mean()
    if not 0 < means.max() <= 1:
        raise ValueError(
            f"samples of {reaction} peak at a yield of {means.max():.3g}; yields are fractions "
            "per fission, and a whole curve sums to 2"
        )
    symmetric = recipe.symmetric
    if symmetric is None:
        symmetric = bool(energies.max() <= SECOND_CHANCE_MEV)
    support = _support(masses, reaction, symmetric)
    sums = _window_sums(means, support, reaction, symmetric)
    whole = (sums - 2).abs() < 2 * WHOLE_CURVE
    normalised = bool(whole.any()) if recipe.normalised is None else recipe.normalised
    if normalised and len(support) < 8:
        raise ValueError(f"normalised=True would fix the sum of only {len(support)} masses")
    domain = Domain(
        str(reaction), support, energies.min().item(), energies.max().item(), symmetric, normalised
    )

    keep = np.ones(len(rows), dtype=bool)
    if recipe.cutoff is not None:
        cutoff = finite_array("cutoff", recipe.cutoff)
        keep = means.to_numpy()[points.ngroup().to_numpy()] >= cutoff
        if not keep.any():
            raise ValueError(f"cutoff is {cutoff:g}, and no yield of {reaction} is that large")
    if symmetric:
        keep &= ~_mirror_copies(masses, energies, y, reaction)
    if paper:
        y = y * (2 / sums).where(whole, 1.0).reindex(energies).to_numpy()
    components = _overlapping_datasets(rows) if recipe.components is None else recipe.components
    hidden = () if recipe.hidden is None else tuple(np.atleast_1d(recipe.hidden).tolist())
    draws = None
    if not paper and "draw" in rows and rows["draw"][keep].notna().any():
        # Heavy fragments alone are one half, together with the symmetric split.
        centre = reaction.compound_mass / 2
        heavy = (masses > centre) & (symmetric and masses.min() < centre)
        draws = pd.DataFrame({"draw": _draw_numbers(rows), "half": heavy})[keep]
    x = domain.inputs(masses, energies)
    return _Task(domain, x[keep], y[keep], seed, components, hidden, draws)


def _draw_numbers(rows: pd.DataFrame) -> np.ndarray:
    """One number for each drawn curve, and −1 for the rows that name no draw."""
    labels = [name for name in ("dataset", "energy_mev", "draw") if name in rows]
    number = rows.groupby(labels, sort=False, dropna=False, observed=True).ngroup()
    # Joined tables may each count their draws from 0: a mass that comes again starts a new curve.
    again = rows.groupby([number, "mass"], sort=False).cumcount()
    return np.where(rows["draw"].notna(), number + again * (number.max() + 1), -1)


def _support(masses: Array, reaction: Reaction, symmetric: bool) -> np.ndarray:
    low, high = masses.min(), masses.max()
    # A half curve that comes near symmetry stands for the whole; a lone flank does not.
    if symmetric and low - 10 <= reaction.compound_mass / 2 <= high + 10:
        low, high = min(low, reaction.compound_mass - high), max(high, reaction.compound_mass - low)
    return np.arange(round(low), round(high) + 1)


def _window_sums(
    means: pd.Series, support: np.ndarray, reaction: Reaction, symmetric: bool
) -> pd.Series:
    """The sum of the mean curve over the support, at each energy."""
    centre = reaction.compound_mass / 2
    sums = {}
    for energy, curve in means.groupby(level="energy_mev"):
        measured, wanted = curve.index.get_level_values("mass").to_numpy(), support
        if symmetric:
            measured, wanted = np.abs(measured - centre), np.abs(support - centre)
        levels, index = np.unique(measured, return_inverse=True)
        values = np.bincount(index, curve) / np.bincount(index)
        sums[energy] = np.interp(wanted, levels, values, left=0, right=0).sum()
    return pd.Series(sums)


def _mirror_copies(masses: Array, energies: Array, y: Array, reaction: Reaction) -> np.ndarray:
    """Heavy samples that only repeat a light one. They would count twice after folding."""
    heavy = masses > reaction.compound_mass / 2
    if not np.isin(y[heavy], y[~heavy]).any():
        return np.zeros_like(heavy)
    light_mass = np.minimum(masses, reaction.compound_mass - masses)
    keys = pd.MultiIndex.from_arrays([light_mass, energies, y])
    return heavy & keys.isin(keys[~heavy])


def _overlapping_datasets(rows: pd.DataFrame) -> int:
    if "dataset" not in rows or rows["dataset"].nunique() < 2:
        return 1
    # A label on a handful of samples, such as the number of a draw, is no mode of its own.
    sampled = rows.groupby(["energy_mev", "mass", "dataset"], observed=True).size() >= 10
    return int(np.clip(sampled.groupby(level=[0, 1]).sum().max(), 1, MOST_COMPONENTS))
