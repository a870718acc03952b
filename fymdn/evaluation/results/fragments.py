"""The fragments of one reaction and energy in mass, charge and kinetic energy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from fymdn import decay, quantities
from fymdn.checks import Array, whole_number
from fymdn.evaluation.nature.splits import Splits
from fymdn.evaluation.results.parts import Part, mixed
from fymdn.yields import Value, Yields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_SHOWN = 1e-4  # masses and charges with less yield are off the axes
_ENERGIES = {"tke_mean_mev": quantities.TKE, "tke_width_mev": quantities.TKE_WIDTH}
_CHARGE_REACH = 32  # to either side of Z_c/2: all that the masses within A_c/2 ± 70 can have
_LEAST_LISTED = 1e-12  # rarer nuclides and pairs are left out of tables


@dataclass(frozen=True, repr=False, eq=False)
class Fragments:
    """Y(A, Z, TKE) per fission before the neutrons, as emitted. `fymdn.fragments` makes it.

    Energies are in MeV, and uncertainties are those of the true values, as one standard deviation.

    Attributes:
        yields: Its Y(A), as `fymdn.predict` gives it.
        sources: The measured kinetic energies and charges of this reaction that went into it.
        notes: What it rests on, in words.
    """

    yields: Yields
    sources: pd.DataFrame
    notes: tuple[str, ...]
    _parts: tuple[Part, ...]
    _spreads: dict[str, Array] = field(default_factory=dict)  # which its draws share

    @property
    def masses(self) -> np.ndarray:
        """The whole masses in u, A_c/2 ± 70."""
        return self.yields.masses

    @property
    def mass_yields(self) -> Array:
        """Y(A) at `masses`, which sums to 2."""
        return self._by_mass[0].copy()

    @property
    def tke_mean(self) -> Array:
        """The mean total kinetic energy in MeV of the splits that make each of `masses`."""
        return self._by_mass[1].copy()

    @property
    def tke_width(self) -> Array:
        """Its standard deviation from fission to fission in MeV, with no detector in it."""
        return self._by_mass[2].copy()

    @property
    def tke_covariance(self) -> Array:
        """Of `tke_mean`, in MeV²."""
        return np.cov(self._energy_draws[0].T, ddof=0)

    @property
    def average_tke(self) -> Value:
        """The mean over all fissions in MeV, and its error."""
        return Value(self.mass_yields @ self.tke_mean / 2, self._energy_draws[2].std(), "MeV")

    @property
    def charges(self) -> np.ndarray:
        """The whole charges, Z_c/2 ± 32."""
        totals = [own.fission.reaction.charge for own in self._parts]
        return np.arange(
            min(totals) // 2 - _CHARGE_REACH, (max(totals) + 1) // 2 + _CHARGE_REACH + 1
        )

    @property
    def charge_yields(self) -> Array:
        """Y(Z) at `charges`, which sums to 2."""
        return self._splits.by_charge(self.charges)

    @property
    def charge_covariance(self) -> Array:
        """Of `charge_yields`, with what the uncertainty of Y(A) adds."""
        draws = self._mixed(lambda own: own.charge_draws(self.charges))
        return np.cov(draws.T, ddof=0)

    def events(self, n: int, *, seed: int = 0) -> pd.DataFrame:
        """Draw n fissions: `light_mass`, `light_charge`, `heavy_mass`, `heavy_charge`, `tke_mev`.

        Above second chance the two masses add up to that of the nucleus that split. No TKE
        exceeds its split's Q value plus that nucleus's excitation.
        """
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        return self._splits.events(whole_number("n", n), rng)

    def draw(self, index: int, *, seed: int = 0) -> Self:
        """These fragments as one draw of the evaluation has them, to propagate its uncertainty.

        Its Y(A) is row `index`, from 0, of `Yields.sample` with this seed. One index and seed
        give one draw of the whole evaluation, at every reaction and energy.
        """
        index, seed = whole_number("index", index, 0), whole_number("seed", seed, 0)
        parts = tuple(own.draw(index, seed) for own in self._parts)
        return replace(self, _parts=parts, notes=(f"Draw {index} of seed {seed}.", *self.notes))

    def to_frame(self) -> pd.DataFrame:
        """By `mass`: the `yield`, and the TKE's mean and width with their uncertainties in MeV."""
        means, widths, _ = self._energy_draws
        return pd.DataFrame(
            {
                "mass": self.masses,
                "yield": self.mass_yields,
                "tke_mean_mev": self.tke_mean,
                "tke_mean_uncertainty_mev": means.std(0),
                "tke_width_mev": self.tke_width,
                "tke_width_uncertainty_mev": widths.std(0),
            }
        )

    def as_measured(self) -> pd.DataFrame:
        """By `mass`: `tke_mean_mev` and `tke_width_mev` as a typical detector would see them."""
        seen = _moments(
            self._mixed(lambda own: own.energies_seen(self.masses, [*_ENERGIES.values()]))
        )
        return pd.DataFrame({"mass": self.masses, **dict(zip(_ENERGIES, seen, strict=True))})

    def nuclides(self, stage: str = quantities.PRE_NEUTRON) -> pd.DataFrame:
        """Y(A, Z) per fission: `mass`, `charge`, `yield` and `uncertainty`.

        Args:
            stage: "pre-neutron", or "post-neutron" for the independent yields of the products.
        """
        if stage not in quantities.STAGES:
            raise ValueError(f"stage is {stage!r}; it must be one of {quantities.STAGES}")
        after = stage == quantities.POST_NEUTRON
        if stage not in self._spreads:
            self._spreads[stage] = self._mixed(lambda own: own.nuclide_draws(after)).std(0)
        central = self._mixed(lambda own: own.nuclides(after))
        masses, charges = decay.chart()
        listed = {"mass": masses, "charge": charges, "yield": central}
        table = pd.DataFrame(listed | {"uncertainty": self._spreads[stage]})
        return table[table["yield"] > _LEAST_LISTED].reset_index(drop=True)

    def pairs(self) -> pd.DataFrame:
        """A row for each pair of nuclides. The `yield`s sum to 1, and energies are means in MeV.

        `txe_mev` is what Q and the nucleus's excitation leave beside `tke_mev`. The fragments
        share it, as `light_excitation_mev` and `heavy_excitation_mev`, in proportion to what each
        needs for its evaluated ν(A) and its γ rays.
        """
        pairs = self._splits.pairs()
        pairs = pairs[pairs["yield"] > _LEAST_LISTED].reset_index(drop=True)
        needs = self._needs(pairs)
        share = pairs["txe_mev"] / sum(needs.values())
        return pairs.assign(
            **{f"{side}_excitation_mev": share * own for side, own in needs.items()}
        )

    @property
    def spare_mev(self) -> float:
        """The mean excitation less what the evaluated neutrons and the γ rays need."""
        pairs = self._splits.pairs()
        return float(pairs["yield"] @ (pairs["txe_mev"] - sum(self._needs(pairs).values())))

    def plot(self) -> "Figure":
        """A figure of TKE(A), its width and Y(Z), with their 95% intervals."""
        from fymdn import drawing
        from fymdn.evaluation.results.figures import AXES, axis_label

        figure = drawing.detached_figure(figsize=(10.5, 3.2))
        *axes, last = figure.subplots(1, 3)
        shown = _between_the_tails(self.mass_yields)
        true, seen = self.to_frame()[shown], self.as_measured()[shown]
        for ax, (name, quantity) in zip(axes, _ENERGIES.items(), strict=True):
            errors = true[name.replace("_mev", "_uncertainty_mev")]
            drawing.band(ax, true["mass"], true[name], errors, "as emitted, 95%")
            ax.plot(seen["mass"], seen[name], "k--", lw=1, label="as a detector sees it")
            ax.set(xlabel=AXES["mass"], ylabel=axis_label(quantity))
        shown, errors = (
            _between_the_tails(self.charge_yields),
            self.charge_covariance.diagonal() ** 0.5,
        )
        drawing.band(
            last, self.charges[shown], self.charge_yields[shown], errors[shown], positive=True
        )
        last.set(xlabel=AXES["charge"], ylabel=axis_label(quantities.ELEMENT_YIELD))
        figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
        return figure

    @classmethod
    def mixture(cls, each: Sequence[Self], shares: Array, yields: Yields) -> Self:
        if any(part.drawn is not None for own in each for part in own._parts):
            raise ValueError("average the fragments first, and then take a draw of the result")
        sources = pd.concat([own.sources for own in each]).drop_duplicates(ignore_index=True)
        return cls(yields, sources, yields.notes, mixed([own._parts for own in each], shares))

    def __repr__(self) -> str:
        return "\n  ".join([f"Fragments of {self.yields.label}", *self._summary()])

    def _repr_html_(self) -> str:
        from fymdn import drawing

        title = f"Fragments of {self.yields.label}"
        return drawing.card(title, self._summary(), self.plot(), "TKE(A), its width, and Y(Z)")

    def _summary(self) -> list[str]:
        average, peak = self.average_tke, self.charge_yields.argmax()
        spread = self.mass_yields @ (self.tke_width**2 + (self.tke_mean - average.value) ** 2) / 2
        lighter, heavier = sorted(self.charges[[peak, -1 - peak]])
        return [
            f"Mean TKE {average.value:.1f} ± {average.error:.1f} MeV; "
            f"the fissions spread about it by {spread**0.5:.1f} MeV.",
            f"The likeliest charges are {lighter} and {heavier}, "
            f"in {self.charge_yields[peak]:.1%} of the fissions.",
            *self.notes,
        ]

    def _needs(self, pairs: pd.DataFrame) -> dict[str, Array]:
        sides = ("light", "heavy")
        return {
            side: self._mixed(partial(Part.needs_mev, pairs=pairs, side=side)) for side in sides
        }

    def _mixed(self, of_part: Callable[[Part], Array]) -> Array:
        first, *others = (own.share * of_part(own) for own in self._parts)
        return sum(others, first)

    @cached_property
    def _splits(self) -> Splits:
        return Splits.joined([(own.share, own.splits) for own in self._parts])

    @cached_property
    def _by_mass(self) -> Array:
        return self._splits.by_mass(self.masses)

    @cached_property
    def _energy_draws(self) -> tuple[Array, Array, Array]:
        """Of TKE(A), of its width, and of the mean over all fissions."""
        sums = self._mixed(lambda own: own.energy_draws(self.masses))
        return *_moments(sums), sums[1].sum(1) / 2


def _moments(sums: Array) -> tuple[Array, Array]:
    count, first, second = sums
    return first / count, np.sqrt(second / count - (first / count) ** 2)


def _between_the_tails(yields: Array) -> slice:
    first, last = np.flatnonzero(yields > _LEAST_SHOWN)[[0, -1]]
    return slice(first, last + 1)
