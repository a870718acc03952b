"""A predicted mass distribution with its uncertainty."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self, cast

import numpy as np
import pandas as pd

from fymdn.checks import Array, finite_array, whole_number
from fymdn.digits import plus_minus, with_unit
from fymdn.quantities import PRE_NEUTRON
from fymdn.reactions import Reaction, describe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INTERVAL_DRAWS = 10_000
_SPREADS = {
    "samples": "the spread of the samples that the model was fitted to",
    "true curve": "the uncertainty of the true curve, not the scatter of experiments",
}


class Curves(Protocol):
    """A distribution of whole curves over a model's support."""

    @property
    def mean(self) -> Array: ...

    @property
    def covariance(self) -> Array: ...

    def sample(self, n: int, rng: np.random.Generator) -> Array: ...


class Evaluated(Curves, Protocol):
    """Curves of an evaluation, which also know how experiments see them."""

    @property
    def evaluation(self) -> str:
        """The same for curves whose draws belong together."""

    @property
    def moment_draws(self) -> Array:
        """The curves whose mean and covariance those are. Row i is one draw of the evaluation."""

    @property
    def neutron_draws(self) -> tuple[Array, Array]:
        """ν(A) and ν̄ of those draws."""

    @property
    def pre_neutron_draws(self) -> Array:
        """Their pre-neutron yields as emitted."""

    def as_measured(self, fwhm: float | None) -> "Evaluated": ...

    def measured(
        self, masses: Array, n: int, rng: np.random.Generator, errors: Array, fwhm: float | None
    ) -> Array: ...


class DrawnMoments:
    """The mean and the covariance of curves that have `moment_draws`."""

    @cached_property
    def mean(self: Any) -> Array:
        return self.moment_draws.mean(0)

    @cached_property
    def covariance(self: Any) -> Array:
        return np.cov(self.moment_draws.T, ddof=0)


class _Pair(NamedTuple):
    value: float
    error: float


class Value(_Pair):
    """`(value, error)`, shown with its `unit` and the digits that its error supports.

    >>> Value(170.93712, 0.3412, "MeV")
    170.94 ± 0.34 MeV
    """

    unit: str

    def __new__(cls, value: Any, error: Any, unit: str = "") -> Self:
        self = super().__new__(cls, float(value), float(error))
        self.unit = unit
        return self

    def __repr__(self) -> str:
        return with_unit(plus_minus(*self), self.unit).replace("\N{NBSP}", " ")


@dataclass(frozen=True, repr=False, eq=False)
class Yields:
    """Y(A) per fission for one reaction and energy. A model's `predict` makes it.

    Attributes:
        reaction: Such as "U-235(n,f)".
        energy_mev: The neutron's, or 0 for spontaneous fission.
        spread: What the uncertainty is of: the "samples" that a model was fitted to, or the
            "true curve" behind measurements.
        stage: "pre-neutron" or "post-neutron".
        notes: What the result rests on.
        sources: The measured sets on this reaction that went into it.
            `fymdn.references.listing(y.sources)` gives their publications.
    """

    reaction: str
    energy_mev: float
    spread: Literal["samples", "true curve"]
    notes: tuple[str, ...]
    _support: np.ndarray
    _curves: Curves
    _rows: np.ndarray | slice = field(default_factory=lambda: slice(None))
    stage: str = PRE_NEUTRON
    title: str = ""
    sources: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def case(self) -> str:
        """The reaction and energy in words."""
        return self.title or describe(Reaction.parse(self.reaction), self.energy_mev)

    @property
    def label(self) -> str:
        """The same with the stage."""
        return self.case if self.stage == PRE_NEUTRON else f"{self.case}, {self.stage}"

    @property
    def masses(self) -> np.ndarray:
        """The whole masses in u, in the order of every other array."""
        return self._support[self._rows].copy()

    @property
    def mean(self) -> Array:
        """The mean yield at each mass, per fission. A whole curve sums to 2."""
        return self._curves.mean[self._rows].copy()

    @property
    def covariance(self) -> Array:
        """The absolute covariance between the masses, in (per fission)².

        It is singular where curves keep a sum or a symmetry. To propagate it, use `sample`.
        """
        return self._curves.covariance[self._rows][:, self._rows].copy()

    @property
    def std(self) -> Array:
        """The standard deviation at each mass, per fission."""
        return np.sqrt(self._curves.covariance.diagonal()[self._rows])

    @property
    def nubar(self) -> Value:
        """The mean number of prompt neutrons of a fission, with those emitted before it."""
        draws = self.evaluated("nubar").neutron_draws[1]
        return Value(draws.mean(), draws.std(), "neutrons")

    @property
    def neutrons(self) -> pd.DataFrame:
        """ν(A): the mean prompt `neutrons` from each pre-neutron `mass`, and its error."""
        draws = self.evaluated("neutrons").neutron_draws[0][:, self._rows]
        return pd.DataFrame(
            {"mass": self.masses, "neutrons": draws.mean(0), "uncertainty": draws.std(0)}
        )

    def evaluated(self, wanted: str) -> Evaluated:
        """The evaluation's curves behind these. `wanted` names the use, for the error if none."""
        if self.spread == "samples":
            raise ValueError(f"{wanted} needs an evaluation; this is the spread of samples")
        return cast(Evaluated, self._curves)

    def as_measured(self, resolution: float | None = None) -> Self:
        """These yields as an experiment would see them, to compare with measured points.

        Before the neutrons a typical experiment is a detector, and after them radiochemistry.
        The band is still that of the curve: for an experiment's points, see `measurement_interval`.

        Args:
            resolution: A detector's FWHM in u, from 0 to 30. By default a typical experiment.
        """
        curves = self.evaluated("as_measured")
        if _checked_resolution(resolution) == 0:
            return self
        how = (
            "a typical experiment" if resolution is None else f"a detector of {resolution:g} u FWHM"
        )
        return replace(
            self,
            _curves=curves.as_measured(resolution),
            notes=(f"As {how} sees them.", *self.notes),
        )

    def at(self, masses: Any) -> Self:
        """The same curve at some whole `masses` in u, not renormalised. None gives them all."""
        if masses is None:
            return replace(self, _rows=slice(None))
        wanted = np.atleast_1d(finite_array("masses", masses))
        if wanted.ndim != 1 or not wanted.size:
            raise ValueError(f"masses has shape {wanted.shape}; it must be a list of masses")
        if len(outside := wanted[~np.isin(wanted, self._support)]):
            raise ValueError(
                f"masses holds {outside[0]:g}; the model covers the whole numbers "
                f"from {self._support[0]} to {self._support[-1]}"
            )
        return replace(self, _rows=self._support.searchsorted(wanted))

    def mean_at(self, masses: Any) -> Array:
        """The mean per fission at any `masses` in u, interpolated in its logarithm if positive."""
        grid, mean = finite_array("masses", masses), self._curves.mean
        self.at(np.round(grid))
        if mean.min() <= 0:
            return np.interp(grid, self._support, mean)
        return np.exp(np.interp(grid, self._support, np.log(mean)))

    def sample(self, n: int, *, seed: int = 0) -> Array:
        """Draw `n` curves per fission, as an array of shape (n, masses).

        For an evaluation, row i is one draw of it all: with one `seed`, the rows of different
        reactions, energies and stages belong together.
        """
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        return self._curves.sample(whole_number("n", n), rng)[:, self._rows]

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """The central interval (low, high) at each mass, per fission.

        It comes from 10,000 drawn curves or, for an evaluation, from those behind its covariance.

        Args:
            level: The probability inside it: 0.95 for 95%.
        """
        low, high = np.quantile(self._sorted_draws, tail_probabilities(level), axis=0)
        return low, high

    def measurement_interval(
        self,
        masses: Any = None,
        level: float = 0.95,
        *,
        uncertainty: Any = None,
        resolution: float | None = None,
    ) -> tuple[Array, Array]:
        """Where a new experiment's points should fall, as (low, high) per fission.

        Args:
            masses: In u, and not necessarily whole. By default these yields' own.
            level: The probability inside the interval: 0.95 for 95%.
            uncertainty: Its statistical error per fission: one number, or one a mass. By default
                a typical experiment's.
            resolution: The FWHM in u, from 0 to 30. By default a typical experiment's.
        """
        draws = self.sample_measurements(
            INTERVAL_DRAWS, masses, uncertainty=uncertainty, resolution=resolution
        )
        low, high = np.quantile(draws, tail_probabilities(level), axis=0)
        return low, high

    def sample_measurements(
        self,
        n: int,
        masses: Any = None,
        *,
        seed: int = 0,
        uncertainty: Any = None,
        resolution: float | None = None,
    ) -> Array:
        """Simulate an experiment `n` times, as an array (n, masses) of yields per fission.

        Args:
            masses: In u, and not necessarily whole. By default these yields' own.
            seed: The same one gives the same draws.
            uncertainty: Its statistical error per fission: one number, or one a mass. By default
                a typical experiment's.
            resolution: The FWHM in u, from 0 to 30. By default a typical experiment's.
        """
        grid = self.masses if masses is None else np.atleast_1d(finite_array("masses", masses))
        if self.spread == "samples":
            if uncertainty is not None or resolution is not None:
                raise ValueError(
                    "uncertainty= and resolution= need an evaluation; this is the spread of samples"
                )
            return self.at(grid).sample(n, seed=seed)
        self.at(np.round(grid))
        errors = np.asarray(np.nan if uncertainty is None else uncertainty, dtype=float)
        if errors.shape not in ((), grid.shape):
            raise ValueError(
                f"uncertainty has shape {errors.shape}, but there are {len(grid)} masses"
            )
        if (errors < 0).any() or np.isinf(errors).any():
            raise ValueError(
                f"uncertainty holds {np.nanmin(errors):g}; it must be finite and not negative"
            )
        _checked_resolution(resolution)
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        return self.evaluated("this").measured(grid, whole_number("n", n), rng, errors, resolution)

    def to_frame(self) -> pd.DataFrame:
        """A row a mass, with `yield`, `uncertainty`, `low_95` and `high_95` per fission."""
        low, high = self.interval(0.95)
        return pd.DataFrame(
            {
                "reaction": self.reaction,
                "energy_mev": self.energy_mev,
                "mass": self.masses,
                "yield": self.mean,
                "uncertainty": self.std,
                "low_95": low,
                "high_95": high,
                "spread": self.spread,
                "stage": self.stage,
            }
        )

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        log: bool = False,
        colour: str | None = None,
        label: str | None = None,
        legend: bool = True,
    ) -> "Axes":
        """Draw the mean and its 68% and 95% bands, and return the axes.

        Args:
            ax: The axes to draw on. By default those of a new figure.
            log: Use a logarithmic scale for Y.
            colour: Any that Matplotlib knows. By default the palette's next.
            label: For the legend. By default the reaction and energy.
            legend: Whether to draw one.
        """
        from fymdn import drawing

        ax = drawing.yield_axes(ax, log)
        # An evaluation's support reaches far into tails that nobody has measured.
        shown = (np.abs(self.mean) > 1e-7) | (self.spread == "samples") | (self.mean.max() < 1e-5)
        y = self.at(np.sort(self.masses[shown]))
        colour = colour or drawing.next_colour(ax)
        ax.plot(y.masses, y.mean, color=colour, lw=1.3, label=drawing.plain(label or y.label))
        for level, name in ((0.95, f"68% and 95%: {y.spread}"), (0.68, None)):
            edges = y.interval(level)
            ax.fill_between(y.masses, *edges, color=colour, alpha=0.22, lw=0, label=name)
        if log:
            ax.set_ylim(bottom=max(y.mean.min() / 3, 1e-7), top=y.mean.max() * 3)
        if legend:
            drawing.legend_beside(ax)
        return ax

    def __repr__(self) -> str:
        return "\n  ".join([f"Yields of {self.label}", *self._summary()])

    def _repr_html_(self) -> str:
        from fymdn import drawing

        figure, shows = drawing.linear_and_log(self.plot), "Y(A) on linear and log scales"
        return drawing.card(f"Yields of {self.label}", self._summary(), figure, shows)

    def _summary(self) -> list[str]:
        masses, peak = self.masses, self.mean.argmax()
        return [
            f"{len(masses)} masses from {masses.min()} to {masses.max()}, "
            f"summing to {self.mean.sum():.4f} per fission.",
            f"Highest at A = {masses[peak]}: {self.mean[peak]:.5f} ± {self.std[peak]:.5f}.",
            f"The band is {_SPREADS[self.spread]}.",
            *self.notes,
        ]

    @cached_property
    def _sorted_draws(self) -> Array:
        if self.spread == "samples":
            return np.sort(self.sample(INTERVAL_DRAWS), axis=0)
        return np.sort(self.evaluated("this").moment_draws[:, self._rows], axis=0)


def _checked_resolution(resolution: float | None) -> float | None:
    if resolution is not None and not 0 <= resolution <= 30:
        raise ValueError(f"resolution is {resolution!r}; it must be an FWHM from 0 to 30 u")
    return resolution


def tail_probabilities(level: float) -> list[float]:
    if not 0 < float(finite_array("level", level)) < 1:
        raise ValueError(f"level is {level!r}; it must be between 0 and 1 (0.95 for 95%)")
    return [(1 - level) / 2, (1 + level) / 2]
