"""The fit: linearise, solve, learn the sizes and the heavy tails from the result, and repeat."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fymdn.checks import Array
from fymdn.evaluation.model import Model
from fymdn.evaluation.observations import SET, Linearised, Observed, observe
from fymdn.evaluation.solve import Block, Posterior, Rows, solve
from fymdn.evaluation.terms import AS_GAUSSIAN, CURVE, EVALUATED, NOISES, POINT_TAILS, TAILS, Noise
from fymdn.evaluation.truth import Truth
from fymdn.evaluation.unknowns import Owner, Unknowns, allocate
from fymdn.quantities import NUBAR
from fymdn.reactions import Reaction
from fymdn.table import correlation_of

# The table's sizes are trusted to this much in log variance, about a factor of 4.5 in size,
# when the catalogue is fitted. Against a user's few sets they are trusted to a factor of 1.5.
_SIZE_SPREADS = {False: 3.0, True: 0.8}
_LONGEST_STEP = 2.0  # of a log variance in one pass
# These enter far from linearly. A pass takes this share of their step, of at most twice their size.
_CURVED, _CURVED_STEP = ("resolution", "strays", "background"), 0.6
_SETTLED = 2  # passes, after which the experiments' terms are shaped on the fitted curves
_FREE_SCALE = 1.0  # the scale of relative data is free. This is its width in log Y.
_LEAST_VARIANCE = 1e-8  # of a point on the scale of the fit, so that none is exact
_ENERGY_STEP_MEV = 0.05  # sets this close in energy see one truth
_NUBAR_BAND_MEV = 2.5


class Gaussian(NamedTuple):
    mean: Array
    root: Array


class Leaf(NamedTuple):
    """Sets whose errors a supplied covariance ties together, or else one set."""

    sets: list[int]
    correlation: Array | None


@dataclass(frozen=True, eq=False)
class Data:
    """What stays fixed through a fit. `known` replaces the prior of the leading unknowns."""

    model: Model
    sets: list[Observed]
    leaves: dict[Owner, Leaf]
    unknowns: Unknowns
    known: Gaussian
    noises: ClassVar[Mapping[str, Sequence[Noise]]] = NOISES
    point_tails: ClassVar[Mapping[str, int]] = POINT_TAILS

    @classmethod
    def of(
        cls,
        model: Model,
        tables: Mapping[Reaction, pd.DataFrame],
        known: Gaussian | None = None,
    ) -> "Data":
        @cache
        def truth(reaction: Reaction, steps: int) -> Truth:
            return Truth.of(model, reaction, steps * _ENERGY_STEP_MEV)

        sets = [
            observe(rows, lambda e, r=reaction: truth(r, round(e / _ENERGY_STEP_MEV)))  # type: ignore[misc]
            for reaction, table in tables.items()
            for _, rows in _banded(table).groupby(SET, sort=False)
        ]
        return cls.of_sets(model, sets, known)

    @classmethod
    def of_sets(cls, model: Model, sets: list[Observed], known: Gaussian | None = None) -> "Data":
        owners: list[Owner] = []
        for i, item in enumerate(sets):
            tied = "correlation_id" in item.rows and item.rows["correlation_id"].notna().any()
            owners.append((item.setup.truth.reaction, item.experiment, item.dataset if tied else i))
        members: dict[Owner, list[int]] = {}
        for i, owner in enumerate(owners):
            members.setdefault(owner, []).append(i)
        leaves = {
            owner: Leaf(
                own,
                correlation_of(pd.concat([sets[i].rows for i in own]))
                if isinstance(owner[2], str)
                else None,
            )
            for owner, own in members.items()
        }
        unknowns = allocate(model, sets, [owner[2] for owner in owners])
        return cls(model, sets, leaves, unknowns, known or Gaussian(np.zeros(0), np.zeros((0, 0))))

    def about(self, x: Array) -> "Data":
        size = self.model.evaluated.size
        sets = [
            replace(item, setup=replace(item.setup, about=x[index[:size]]))
            for item, index in zip(self.sets, self.unknowns.of_set, strict=True)
        ]
        return replace(self, sets=sets)

    @cached_property
    def start(self) -> Array:
        return np.pad(self.known.mean, (0, self.unknowns.size - len(self.known.mean)))

    @cached_property
    def experiments(self) -> dict[tuple[Reaction, str], list[int]]:
        """Each experiment's sets on each reaction."""
        found: dict[tuple[Reaction, str], list[int]] = {}
        for i, item in enumerate(self.sets):
            found.setdefault((item.setup.truth.reaction, item.experiment), []).append(i)
        return found

    @cached_property
    def families(self) -> np.ndarray:
        families = self.unknowns.per_unknown([group.family for group in self.unknowns.groups])
        families[: len(self.known.mean)] = 0
        families[self.free] = 0
        return families

    @cached_property
    def free(self) -> list[int]:
        """The scales of relative sets."""
        return [
            int(index[places[0]])
            for item, index in zip(self.sets, self.unknowns.of_set, strict=True)
            if item.relative
            for term, places in item.setup.layout.places.items()
            if (term.level, term.acts_on) == (CURVE, "log scale")
        ]

    @cached_property
    def owned(self) -> dict[Owner, np.ndarray]:
        """Each block's unknowns, but for those that `known` covers."""
        found: dict[Owner, list[np.ndarray]] = {}
        for group in self.unknowns.groups:
            found.setdefault(group.owner, []).append(
                group.places[group.places >= len(self.known.mean)]
            )
        return {owner: np.concatenate(parts) for owner, parts in found.items()}


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a pass improves. The inflations are the factors on variances that make the tails."""

    x: Array
    sizes: dict[str, float]
    inflation: Array  # by family
    noise: list[Array]  # by set: the levels of its unstated noise
    point_inflation: list[Array]


@dataclass(frozen=True, eq=False)
class Fit:
    """A solved pass. `lines` and `variances` are by set, and `blocks` and `rows` by owner."""

    data: Data
    estimate: Estimate
    scale: Array
    lines: list[Linearised]
    variances: list[Array]
    blocks: dict[Hashable, Block]
    rows: dict[Owner, Rows]
    posterior: Posterior

    def evaluated(self, reaction: Reaction | None) -> Gaussian:
        """A reaction's coefficients, or with None the shared ones."""
        if reaction not in self._evaluated:
            model, experiments = self.data.model, self.data.experiments
            first = next(own[0] for key, own in experiments.items() if reaction in (None, key[0]))
            wanted = self.data.unknowns.of_set[first][
                : model.evaluated.size if reaction else model.shared_size
            ]
            spread = self.spread((reaction,) if reaction else (), wanted)
            self._evaluated[reaction] = Gaussian(self.posterior.mean[wanted], spread)
        return self._evaluated[reaction]

    def spread(self, owner: Owner, wanted: np.ndarray) -> Array:
        """A root of the covariance of some unknowns, of this owner's block and those around it."""
        path = [self.blocks["known"], *(self.blocks[owner[:i]] for i in range(len(owner) + 1))]
        index = np.concatenate([block.unknowns for block in path])
        sorter, wanted = index.argsort(), wanted[np.isin(wanted, index)]
        return self.posterior.spread(*path)[sorter[index.searchsorted(wanted, sorter=sorter)]]

    def left_out(self, reaction: Reaction, experiment: str) -> Gaussian:
        """The same without one experiment's sets on the reaction."""
        mean, spread = self.evaluated(reaction)
        move, spread = self.posterior.without(self.blocks[reaction, experiment], spread)
        return Gaussian(mean + move, spread)

    @cached_property
    def _evaluated(self) -> dict[Reaction | None, Gaussian]:
        return {}


def fit(data: Data, passes: int, learn: Collection[str] = (), *, upwards: bool = False) -> Fit:
    """Bring the coefficients, and the sizes of the terms in `learn`, to convergence together.

    With `upwards` no size falls below the table's: a few sets cannot show that experiments
    scatter less than the catalogue's do.
    """
    estimate = Estimate(
        data.start,
        {term.key: term.size for term in data.model.terms},
        np.ones(max(group.family for group in data.unknowns.groups) + 1),
        [item.first_noise() for item in data.sets],
        [np.ones(len(item.values)) for item in data.sets],
    )
    # These matrices are small, and threads only get in each other's way.
    with threadpool_limits(1):
        for done in range(passes):
            if done == _SETTLED:
                data = data.about(estimate.x)
            estimate = _improved(solved(data, estimate), learn, upwards)
        return solved(data, estimate, final=True)


def solved(data: Data, estimate: Estimate, final: bool = False) -> Fit:
    """The Gaussian problem about `estimate`. The `final` one allows for the heavy tails."""
    unknowns = data.unknowns
    scale = unknowns.per_unknown([estimate.sizes[group.term.key] for group in unknowns.groups])
    scale *= np.sqrt(estimate.inflation[data.families])
    scale[data.families > 0] *= AS_GAUSSIAN if final else 1
    scale[data.free] = _FREE_SCALE

    lines, variances, rows = {}, {}, {}
    for owner, leaf in data.leaves.items():
        correlated = leaf.correlation is not None
        for i in leaf.sets:
            own_x, start = (x[unknowns.of_set[i]] for x in (estimate.x, data.start))
            line = lines[i] = data.sets[i].linearise(own_x, correlated, start)
            variances[i] = (
                estimate.noise[i] @ line.unstated
                + _LEAST_VARIANCE
                + line.stated**2 * (not correlated)
            )
        noise = np.concatenate([variances[i] * estimate.point_inflation[i] for i in leaf.sets])
        if leaf.correlation is not None:
            stated = np.concatenate([lines[i].stated for i in leaf.sets])
            noise = np.diag(noise) + leaf.correlation * np.outer(stated, stated)
        index, design = _joined([(unknowns.of_set[i], lines[i].jacobian) for i in leaf.sets])
        residual = np.concatenate([lines[i].residual for i in leaf.sets])
        rows[owner] = Rows(index, design, residual + design @ estimate.x[index], noise)

    touched = np.zeros(unknowns.size, bool)
    for own in rows.values():
        touched[own.unknowns] = True
    blocks: dict[Hashable, Block] = {}
    parts: dict[Owner, list[Block | Rows]] = {owner: [own] for owner, own in rows.items()}
    for depth in (3, 2, 1, 0):
        for owner in [owner for owner in parts if len(owner) == depth]:
            index = data.owned.get(owner, np.zeros(0, int))
            # A reaction keeps the coefficients that no set touches, as predictions need them.
            index = index[touched[index] | (depth < 2)]
            block = Block(
                index, np.zeros(len(index)), scale[index], parts[owner], final and depth < 3
            )
            blocks[owner] = block
            if depth:
                parts.setdefault(owner[:-1], []).append(block)
    blocks["known"] = Block(np.arange(len(data.known.mean)), *data.known, [blocks[()]], final)

    posterior = solve(blocks["known"], unknowns.size)
    untouched = np.isnan(posterior.mean)
    posterior = replace(
        posterior,
        mean=np.where(untouched, 0, posterior.mean),
        variance=np.where(untouched, scale**2, posterior.variance),
    )
    order = range(len(data.sets))
    return Fit(
        data,
        estimate,
        scale,
        [lines[i] for i in order],
        [variances[i] for i in order],
        blocks,
        rows,
        posterior,
    )


def _banded(table: pd.DataFrame) -> pd.DataFrame:
    """ν̄ is nearly linear in energy, so a set's many energies are averaged in bands."""
    nubar = table[table["quantity"] == NUBAR]
    bands = nubar.groupby(["dataset", nubar["energy_mev"] // _NUBAR_BAND_MEV])
    means = bands[["energy_mev", "yield", "uncertainty"]].transform("mean")
    means["uncertainty"] /= np.sqrt(bands["yield"].transform("size"))
    return pd.concat([table.drop(nubar.index), nubar.assign(**means).loc[bands.head(1).index]])


def _joined(parts: Sequence[tuple[np.ndarray, Array]]) -> tuple[np.ndarray, Array]:
    """Jacobians, each with its unknowns, stacked on the unknowns that any of them touches."""
    parts = [
        (index[used], jacobian[:, used]) for index, jacobian in parts for used in [jacobian.any(0)]
    ]
    if len(parts) == 1:
        return parts[0]
    union = np.unique(np.concatenate([index for index, _ in parts]))
    blocks = [np.zeros((len(jacobian), len(union))) for _, jacobian in parts]
    for block, (index, jacobian) in zip(blocks, parts, strict=True):
        block[:, union.searchsorted(index)] = jacobian
    return union, np.vstack(blocks)


def _improved(result: Fit, learn: Collection[str], upwards: bool) -> Estimate:
    """A scale should grow if its terms' squares exceed the number determined (MacKay, 1992)."""
    data, old, posterior = result.data, result.estimate, result.posterior
    squares = (posterior.mean / result.scale) ** 2
    determined = (1 - posterior.variance / result.scale**2).clip(0)
    squares[data.free] = determined[data.free] = 0

    sums: Array = np.array(
        [np.bincount(data.families, v, len(old.inflation)) for v in (squares, determined)]
    )
    inflation = _student(old.inflation, sums[0], sums[1], TAILS)
    # A nucleus's never shrinks: a familiar shape says nothing about, say, the peak's position.
    nuclei = [group.family for group in data.unknowns.groups if group.term.level in EVALUATED]
    inflation[nuclei], inflation[0] = inflation[nuclei].clip(1), 1

    sizes, keys = dict(old.sizes), list(old.sizes)
    which = data.unknowns.per_unknown(
        [keys.index(group.term.key) for group in data.unknowns.groups]
    )
    totals = np.array([np.bincount(which, own, len(keys)) for own in (squares, determined)])
    for term, (up, down) in zip(data.model.terms, totals.T, strict=True):
        if term.key in learn:
            step = _step(up, down, 2 * np.log(sizes[term.key] / term.size), _SIZE_SPREADS[upwards])
            sizes[term.key] = max(sizes[term.key] * float(np.exp(step / 2)), upwards * term.size)

    noise, points = list(old.noise), list(old.point_inflation)
    for owner, leaf in data.leaves.items():
        start, rows = 0, result.rows[owner]
        for i in leaf.sets:
            own = slice(start, start := start + len(points[i]))
            force, leverage = posterior.force[rows][own], posterior.leverage[rows][own]
            method = data.sets[i].setup.method
            each = old.noise[i][:, None] * result.lines[i].unstated * points[i]
            _, size, spread = np.transpose(data.noises[method])
            offset = np.log(old.noise[i] / size**2)
            noise[i] = old.noise[i] * np.exp(
                _step(each @ force**2, each @ leverage, offset, spread)
            )
            variance = result.variances[i] * points[i]
            points[i] = _student(
                points[i], variance * force**2, variance * leverage, data.point_tails[method]
            ).clip(1)
    curved = data.unknowns.per_unknown([g.term.acts_on in _CURVED for g in data.unknowns.groups])
    reach = np.where(curved, result.scale, np.inf)
    x = old.x + np.where(curved, _CURVED_STEP, 1) * (posterior.mean - old.x).clip(
        -2 * reach, 2 * reach
    )
    return Estimate(x, sizes, inflation, noise, points)


def _student(inflation: Array, squares: Array, determined: Array, tails: float) -> Array:
    """The next factor on a variance that makes Gaussian terms act as Student-t ones."""
    return (tails + inflation * squares) / (tails + determined)


def _step(squares: Array, determined: Array, offset: Array, spread: Array | float) -> Array:
    """The change in a log variance that is now `offset` above the centre of a normal prior."""
    grip = 2 / spread**2
    up = squares + grip * (1 + np.maximum(-offset, 0))
    down = determined + grip * (1 + np.maximum(offset, 0))
    return np.clip(np.log(up / down), -_LONGEST_STEP, _LONGEST_STEP)
