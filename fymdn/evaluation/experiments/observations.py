"""Sets of measurements of any quantity, in the form that the inference takes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.experiments import noise, standards
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.experiments.standards import Factor, Standard
from fymdn.evaluation.experiments.terms import ENERGIES, METHODS, PRODUCTS
from fymdn.evaluation.inference.observations import Leaf, Linearised, NoisePrior
from fymdn.evaluation.inference.terms import SET, Layout, Term
from fymdn.evaluation.nature.bases import PEAK
from fymdn.evaluation.nature.fission import Fission
from fymdn.evaluation.nature.model import Model
from fymdn.quantities import INDEPENDENT_YIELD, MOMENTS, OF_MASSES, PER_FISSION, QUANTITIES, YIELD
from fymdn.reactions import Reaction
from fymdn.table import correlation_of, is_complete

_MISSING_PRODUCT_ERROR = 0.08  # in log Y
# A detector's yields are fitted linearly below about this many counts and in their logarithm
# above, so that zeros and negative values are ordinary data. The others bound the knee in yield.
_KNEE_COUNTS, _LEAST_KNEE, _LARGEST_COUNT, _LARGEST_ROUGHNESS = 20, 5e-5, 2e-3, 2e-4
_STEP_U2 = 0.01  # of a finite difference in resolution
_FINE_U = 2.0  # a detector blurs away structure on a finer grid
_MOST_RESCALING = 4  # of a stated variance, from the measured yield to the expected one
_ENERGY_STEP_MEV = 0.05  # sets this close in energy see one fission
_BANDS_PER_ROOT_MEV = 2.5  # ν̄ and ⟨TKE⟩ are averaged in bands of energy, finer at low energy
_UNEVEN = 8  # errors further apart than this factor would spoil such an average
_NO_NOISE, _NO_TAILS = 1e-12, 10**9  # a factor and degrees of freedom, for a complete budget


@dataclass(frozen=True, eq=False)
class Observed:
    """`values` and `errors` are the rows' or their average, with relative ones scaled to the model.

    `count` is the yield that one event makes, by the stated errors, and `roughness` by the
    curve's own wiggles. `knee` is that of the scale, where the values set it. `summed` are the
    masses whose yield its experiment also gives as the sum of these rows. Values that rest on
    `standards` have been multiplied by the factors that are now `assumed` for those.
    """

    rows: pd.DataFrame = field(repr=False)
    setup: Setup
    values: Array
    errors: Array
    relative: bool = False
    knee: float | None = None
    count: float = 0.0
    roughness: float = 0.0
    summed: tuple[float, ...] = ()
    standards: tuple[Standard, ...] = ()
    assumed: tuple[Factor, ...] = ()

    @property
    def system(self) -> Reaction:
        return self.setup.fission.reaction

    @cached_property
    def experiment(self) -> str:
        return self.rows["experiment"].iloc[0]

    @cached_property
    def correlated(self) -> bool:
        return _has_covariance(self.rows)

    @cached_property
    def complete(self) -> bool:
        return is_complete(self.rows)

    @cached_property
    def laxity(self) -> float:
        return 0.0 if self.complete else noise.laxity(self.setup, self.values, self.errors)

    @cached_property
    def factors(self) -> Array:
        """On each coefficient, for what this set states of its errors."""
        factors = np.ones(self.layout.size)
        factors[np.setdiff1d(self.setup.error_places, self.free)] = self.laxity
        return factors

    @property
    def layout(self) -> Layout:
        return self.setup.layout

    @property
    def free(self) -> np.ndarray:
        chosen = (SET, "log scale") if self.relative else None
        scale = self.layout.where(lambda term: (term.level, term.acts_on) == chosen)
        if not self.summed:
            return scale
        # The level of those isobars must count once, so here they give only their shares.
        places, columns = self.setup.effect("log Y by mass")
        return np.r_[scale, places[(self.setup.at(np.array(self.summed)) @ columns).argmax(1)]]

    @cached_property
    def straight(self) -> bool:
        """A detector's response bends. Another reaction's standard moves by no slope of its own."""
        bends = self.setup.blurs or self.setup.method == ENERGIES
        return not bends and all(own.reaction == self.system for own in self.standards)

    @cached_property
    def scale(self) -> noise.Scale:
        return noise.Scale(self.knee) if self.knee else noise.scale_of(self.setup)

    @cached_property
    def noise_prior(self) -> NoisePrior:
        method = METHODS[self.setup.method]
        _, size, spread = np.transpose(method.noises)
        size = size * max(self.laxity, _NO_NOISE)
        first = size**2
        if self.complete:
            return NoisePrior(first, first, spread, _NO_TAILS)
        if self.setup.blurs:
            first[0] = max((self.roughness - self.count) * PEAK, first[0] / 10)
        return NoisePrior(first, size**2, spread, method.point_tails)

    def about(self, x: Array) -> Self:
        evaluated = x[: self.setup.fission.model.evaluated.size]
        return replace(self, setup=replace(self.setup, about=evaluated))

    def given(self, coefficients: Mapping[Any, Array]) -> Self:
        if not self.standards:
            return self
        before = self.assumed or [Factor(np.ones(1), np.zeros(0))] * len(self.standards)
        now = tuple(
            # Another reaction's standard is far better known than a ratio to it could make it.
            own.factor(coefficients[own.reaction], moving=own.reaction == self.system)
            if own.reaction in coefficients
            else old
            for own, old in zip(self.standards, before, strict=True)
        )
        change = np.prod([a.values / b.values for a, b in zip(now, before, strict=True)], axis=0)
        return replace(self, values=self.values * change, errors=self.errors * change, assumed=now)

    def linearise(self, x: Array, start: Array | None = None) -> Linearised:
        setup, x = self.setup, x * self.factors
        expected, jacobian = setup.linearise(x)
        if start is not None and setup.blurs and len(places := setup.response.resolution.places):
            # The fine structure that this fit has found is partly this set's own noise, and would
            # always argue for a sharp detector. So resolution is judged on what was known before.
            probes, fine = np.array([x, x]), self.layout.where(_is_fine_structure)
            probes[:, fine] = start[fine]
            probes[:, places[0]] += [-_STEP_U2 / 2, _STEP_U2 / 2]
            jacobian[:, places] = np.diff(setup.expect(probes)[0], axis=0).T / _STEP_U2
        slope = self.scale.slope(expected)
        jacobian *= self.factors * slope[:, None]
        for _, slopes in self.assumed:
            moves = self.values * self.scale.slope(self.values)
            jacobian[:, : slopes.shape[1]] -= moves[:, None] * slopes
        return Linearised(
            expected,
            self.scale(self.values) - self.scale(expected),
            jacobian,
            np.nan_to_num(self._stated(expected)),
            noise.unstated(setup, expected) * slope**2,
        )

    def _stated(self, expected: Array) -> Array:
        stated = self.errors * self.scale.slope(self.values)
        if (single := self.setup.kind.errors) and not self.complete:
            return np.hypot(np.nan_to_num(stated, nan=single[0]), single[1])
        if self.setup.method == PRODUCTS:
            return np.nan_to_num(stated, nan=_MISSING_PRODUCT_ERROR)
        if not self.setup.blurs or self.correlated:
            return stated
        # Errors follow the model, not the data, or low points would weigh more (Peelle's puzzle).
        count = self.count + 1e-12
        ratio = (expected + count) / (self.values.clip(0) + count)
        scaled = self.errors * np.sqrt(ratio.clip(1 / _MOST_RESCALING, _MOST_RESCALING))
        counted = np.sqrt(count * expected)
        return np.where(np.isnan(scaled), counted, scaled) * self.scale.slope(expected)


def observe_all(
    model: Model,
    tables: Mapping[Reaction, pd.DataFrame],
    known: Mapping[Reaction, Array] | None = None,
) -> tuple[list[Observed], list[Leaf]]:
    """The observations of each reaction's rows, and those of them that a covariance ties.

    `known` are the coefficients of reactions that were fitted before, and can serve as standards.
    """
    measured = dict.fromkeys(tables, np.zeros(0)) | dict(known or {})

    @cache
    def fission(reaction: Reaction, steps: int) -> Fission:
        return Fission.of(model, reaction, steps * _ENERGY_STEP_MEV)

    def nearest(reaction: Reaction, energy_mev: float) -> Fission:
        fitted = reaction if reaction in measured else replace(reaction, isomer=False)
        return fission(fitted, round(energy_mev / _ENERGY_STEP_MEV) * (not fitted.spontaneous))

    observations = [
        replace(observe(rows, nearest, measured, average), summed=_summed(rows, table))
        for table in tables.values()
        for rows, average in _sets(table)
    ]
    tied: dict[tuple[object, ...], list[int]] = {}
    for i, item in enumerate(observations):
        if item.correlated:
            tied.setdefault(
                (item.system, item.experiment, item.rows["dataset"].iloc[0]), []
            ).append(i)
    return observations, [
        Leaf(own, correlation_of(pd.concat([observations[i].rows for i in own])))
        for own in tied.values()
    ]


def observe(
    rows: pd.DataFrame,
    fission_at: Callable[[Reaction, float], Fission],
    measured: Mapping[Reaction, Array],
    average: bool = False,
) -> Observed:
    """The rows of one set. With `average` they count as one value, at their mean energy."""
    own = rows
    if average:
        means = {c: rows[c].mean() for c in rows.filter(regex="(energy_mev|yield)$")}
        own = rows[:1].assign(**means, uncertainty=rows["uncertainty"].mean() / np.sqrt(len(rows)))
    reaction = Reaction.parse(rows["reaction"].iloc[0])
    found = standards.denominators(own, fission_at)
    if not (found or is_complete(rows)):
        found = standards.monitors(own, fission_at, measured)
    setup = Setup.of(standards.numerator(own), partial(fission_at, reaction))
    values, errors = (own[name].to_numpy(float) for name in (setup.kind.column, "uncertainty"))
    item = Observed(rows, setup, values, errors, standards=tuple(found)).given(measured)
    return _of_yields(item) if setup.kind.unit == PER_FISSION else item


def _of_yields(item: Observed) -> Observed:
    """With the scale of relative yields, and what their numbers tell of their noise."""
    setup, values, errors = item.setup, item.values, item.errors
    if (relative := item.rows["scale"].iloc[0] == "relative") or setup.blurs:
        guess = setup.expect(np.zeros(setup.layout.size))[0]
    if relative:
        values, errors = np.array([values, errors]) * guess.sum() / values.clip(0).sum()
        item = replace(item, values=values, errors=errors, relative=True)
    if setup.quantity != YIELD or setup.charges is not None:
        return item
    if setup.method == PRODUCTS:
        # A yield of zero says only that it was too small to see.
        unseen = np.nan_to_num(errors, nan=values[values > 0].min())[values <= 0]
        return replace(item, knee=max([noise.LEAST_PRODUCT, *unseen]))
    known = ~np.isnan(errors) & (values > 0)
    count = float(np.median(errors[known] ** 2 / values[known])) if known.any() else 0.0
    roughness = _roughness(values, guess)
    event = max(min(count, _LARGEST_COUNT), min(roughness, _LARGEST_ROUGHNESS))
    return replace(item, knee=_LEAST_KNEE + _KNEE_COUNTS * event, count=count, roughness=roughness)


def _sets(table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, bool]]:
    """One number for a whole fission is nearly linear in energy, so its values are averaged."""
    for (_, name, *_), rows in table.groupby(
        ["dataset", "quantity", "stage", "instrument", *table.filter(standards.KEYS)],
        sort=False,
        dropna=False,
    ):
        quantity, energies = QUANTITIES[name], rows["energy_mev"]
        average = not (quantity.axes or name in MOMENTS or _has_covariance(rows))
        bands = np.floor(_BANDS_PER_ROOT_MEV * np.sqrt(energies)) if average else energies
        for _, own in rows.groupby(bands.to_numpy(), sort=False):
            if average and own["uncertainty"].max() > _UNEVEN * own["uncertainty"].min():
                yield from ((own[i : i + 1], True) for i in range(len(own)))
            else:
                yield own, average


def _summed(rows: pd.DataFrame, table: pd.DataFrame) -> tuple[float, ...]:
    first = rows.iloc[0]
    if first["quantity"] != INDEPENDENT_YIELD:
        return ()
    yields = table[(table["quantity"] == YIELD) & (table["experiment"] == first["experiment"])]
    several = rows["mass"].duplicated() & rows["mass"].isin(yields["mass"])
    return tuple(rows.loc[several, "mass"].unique())


def _has_covariance(rows: pd.DataFrame) -> bool:
    return "correlation_id" in rows and bool(rows["correlation_id"].notna().any())


def _is_fine_structure(term: Term) -> bool:
    return (term.of, term.basis.kind) == (OF_MASSES, "bumps") and term.basis.spacing < _FINE_U


def _roughness(yields: Array, guess: Array) -> float:
    """The yield of one event, if counting noise made the curve's third differences."""
    keep = guess > 0.05 * guess.max()
    if keep.sum() < 8:
        return 1e-5
    wiggles = np.diff((yields - guess)[keep] / np.sqrt(guess[keep]), 3)
    # A third difference has 20 times a point's variance, and a χ² variate the median 0.455.
    return float(np.median(wiggles**2) / (20 * 0.455))
