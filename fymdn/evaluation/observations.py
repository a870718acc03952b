"""One set of measurements: its set-up, the scale on which it is fitted, and its noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array
from fymdn.evaluation.forward import Setup
from fymdn.evaluation.shapes import PEAK
from fymdn.evaluation.terms import COUNTERS, NOISES, PRODUCTS
from fymdn.evaluation.truth import FAINT, Truth

SET = ["dataset", "energy_mev", "quantity", "stage", "instrument"]
# In u or neutrons: what stands in for a missing error, and what is added to any.
# A most probable mass is read off a broad, noisy top. The others are averages.
_SINGLE_ERRORS = {
    **dict.fromkeys((quantities.MEAN_HEAVY, quantities.MEAN_LIGHT, quantities.WIDTH), (0.2, 0.05)),
    **dict.fromkeys((quantities.PEAK_HEAVY, quantities.PEAK_LIGHT), (1.5, 1.5)),
    quantities.NUBAR: (0.1, 0.01),
}
_MISSING_PRODUCT_ERROR = 0.08  # in log Y
# A detector's yields are fitted linearly below about this many counts and in their logarithm
# above, so that zeros and negative values are ordinary data. The others bound the knee in yield.
_KNEE_COUNTS, _LEAST_KNEE, _LARGEST_COUNT, _LARGEST_ROUGHNESS = 20, 5e-5, 2e-3, 2e-4
_STEP_U2 = 0.01  # of a finite difference in resolution
_LEAST_PRODUCT = 1e-11
_MOST_RESCALING = 4  # of a stated variance, from the measured yield to the expected one
SMALLEST_SPREAD_MEV = 0.1  # a narrower spectrum is one energy


class Linearised(NamedTuple):
    """On the scale of the fit."""

    expected: Array  # on the scale of the data
    residual: Array
    jacobian: Array
    stated: Array  # errors that came with the data, or stand in for them
    unstated: Array  # (noises, rows) variances, for a level of 1


@dataclass(frozen=True, eq=False)
class Observed:
    """`values` and `errors` are the rows', with relative yields scaled to the systematics.

    `count` is the yield that one event makes, by the stated errors, and `roughness` by the
    curve's own wiggles. With an infinite `knee` the values are fitted as they are.
    """

    rows: pd.DataFrame
    setup: Setup
    dataset: str
    experiment: str
    relative: bool
    values: Array
    errors: Array
    knee: float = np.inf
    count: float = 0.0
    roughness: float = 0.0

    @property
    def is_curve(self) -> bool:
        return self.setup.quantity not in _SINGLE_ERRORS

    def stretch(self, values: Array) -> tuple[Array, Array]:
        """The scale of the fit, and its slope."""
        if np.isinf(self.knee):
            return values, np.ones_like(values)
        return np.arcsinh(values / self.knee), 1 / np.hypot(values, self.knee)

    def linearise(
        self, x: Array, correlated: bool = False, start: Array | None = None
    ) -> Linearised:
        """About x. `start` is where the fit began."""
        expected, jacobian = self.setup.linearise(x)
        resolution = self.setup.effect("resolution").places
        if start is not None and len(resolution):
            # The fine structure that this fit has found is partly this set's own noise, and would
            # always argue for a sharp detector. So resolution is judged on what was known before.
            probes = np.tile(np.where(self.setup.layout.fine, start, x), (2, 1))
            probes[:, resolution[0]] += [-_STEP_U2 / 2, _STEP_U2 / 2]
            jacobian[:, resolution] = np.diff(self.setup.expect(probes)[0], axis=0).T / _STEP_U2
        (measured, own_slope), (fitted, slope) = map(self.stretch, (self.values, expected))
        unstated = noise_shapes(self.setup, expected) * slope**2 * self.is_curve
        # Errors follow the model, not the data, or low points would weigh more (Peelle's puzzle).
        stated = self.errors * own_slope
        if not self.is_curve:
            missing, floor = _SINGLE_ERRORS[self.setup.quantity]
            stated = np.hypot(np.nan_to_num(stated, nan=missing), floor)
        elif self.setup.method == PRODUCTS:
            stated = np.nan_to_num(stated, nan=_MISSING_PRODUCT_ERROR)
        elif self.setup.blurs and not correlated:
            count = self.count + 1e-12
            ratio = (expected + count) / (self.values.clip(0) + count)
            scaled = self.errors * np.sqrt(ratio.clip(1 / _MOST_RESCALING, _MOST_RESCALING))
            stated = np.where(np.isnan(scaled), np.sqrt(count * expected), scaled) * slope
        return Linearised(
            expected, measured - fitted, jacobian * slope[:, None], np.nan_to_num(stated), unstated
        )

    def first_noise(self) -> Array:
        """Where the fit starts the levels of the unstated noise."""
        levels = np.array([noise.size**2 for noise in NOISES[self.setup.method]])
        if self.setup.blurs:
            levels[0] = max((self.roughness - self.count) * PEAK, levels[0] / 10)
        return levels


def noise_shapes(setup: Setup, expected: Array) -> Array:
    """(noises, ..., masses): how each kind of unstated variance depends on the yield."""
    if setup.quantity in _SINGLE_ERRORS:
        return np.zeros((len(NOISES[setup.method]), *expected.shape))
    if setup.method == COUNTERS:
        yields = np.interp(setup.masses, setup.truth.masses, setup.reference.yields)
        expected = np.broadcast_to(yields + FAINT, expected.shape)
    return np.array([(expected / PEAK) ** noise.exponent for noise in NOISES[setup.method]])


def observe(rows: pd.DataFrame, truth_at: Callable[[float], Truth]) -> Observed:
    """The rows of one `SET`."""
    first = rows.iloc[0].to_dict()
    energy, spread = first["energy_mev"], first["energy_spread_mev"]
    widths = np.nan_to_num(rows["mass_max"].to_numpy() - rows["mass_min"].to_numpy())
    setup = Setup(
        truth_at(energy),
        rows["mass"].to_numpy(),
        **{column: first[column] for column in ("quantity", "stage", "instrument", "resolution")},
        bin_widths=widths if widths.max() > 1 else None,
        hotter=truth_at(energy + spread) if spread > SMALLEST_SPREAD_MEV else None,
    )
    values = rows["mass" if setup.quantity in quantities.MOMENTS else "yield"].to_numpy()
    errors, labels = rows["uncertainty"].to_numpy(), (first["dataset"], first["experiment"])
    if setup.quantity != quantities.YIELD:
        return Observed(rows, setup, *labels, False, values, errors)

    guess = np.interp(setup.masses, setup.truth.masses, setup.reference.yields)
    if relative := first["scale"] == "relative":
        values, errors = np.array([values, errors]) * guess.sum() / values.clip(0).sum()
    if setup.method == PRODUCTS:
        # A yield of zero says only that it was too small to see.
        unseen = np.nan_to_num(errors, nan=values[values > 0].min())[values <= 0]
        return Observed(
            rows, setup, *labels, relative, values, errors, max([_LEAST_PRODUCT, *unseen])
        )
    known = ~np.isnan(errors) & (values > 0)
    count = float(np.median(errors[known] ** 2 / values[known])) if known.any() else 0.0
    roughness = _roughness(values, guess)
    knee = _LEAST_KNEE + _KNEE_COUNTS * max(
        min(count, _LARGEST_COUNT), min(roughness, _LARGEST_ROUGHNESS)
    )
    return Observed(rows, setup, *labels, relative, values, errors, knee, count, roughness)


def _roughness(yields: Array, guess: Array) -> float:
    """The yield of one event, if counting noise made the curve's third differences."""
    keep = guess > 0.05 * guess.max()
    if keep.sum() < 8:
        return 1e-5
    wiggles = np.diff((yields - guess)[keep] / np.sqrt(guess[keep]), 3)
    # A third difference has 20 times a point's variance, and a χ² variate the median 0.455.
    return float(np.median(wiggles**2) / (20 * 0.455))
