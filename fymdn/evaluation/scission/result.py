"""The fragments of one reaction and energy in mass, charge and kinetic energy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array, whole_number
from fymdn.evaluation import notes
from fymdn.evaluation.curves import Coefficients, EvaluatedCurves
from fymdn.evaluation.scission import witness
from fymdn.evaluation.scission.charges import Charges
from fymdn.evaluation.scission.energies import Energies, moments
from fymdn.evaluation.scission.forward import EnergySetup
from fymdn.evaluation.scission.given import Given
from fymdn.evaluation.scission.model import PartModel
from fymdn.evaluation.scission.splits import Splits
from fymdn.evaluation.scission.terms import METHODS
from fymdn.physics.excitation import needed_mev
from fymdn.table import of_fragments
from fymdn.yields import Value, Yields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fymdn.evaluation.result import Evaluation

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
    _given: Given
    # Of the masses, the kinetic energies and the charges.
    _beliefs: tuple[Coefficients, ...]
    _drawn: tuple[Array, ...] | None = None

    @classmethod
    def of(cls, evaluation: "Evaluation", y: Yields) -> Self:
        curves = cast(EvaluatedCurves, y.evaluated("fragments"))
        given, parts = Given(curves.truth, curves.coefficients.mean), evaluation.scission
        for part in parts.values():
            witness.check(part)
        beliefs = curves.coefficients, *(parts[m].coefficients(given.reaction) for m in METHODS)
        sets = notes.sets_on(of_fragments(evaluation.sets), given.reaction)
        said = notes.of_fragments(sets, evaluation.experiments, curves.truth)
        return cls(y, sets.drop(columns="sketch").reset_index(drop=True), said, given, beliefs)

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
        return Value(
            float(self.mass_yields @ self.tke_mean / 2), float(self._energy_draws[2].std())
        )

    @property
    def charges(self) -> np.ndarray:
        """The whole charges, Z_c/2 ± 32."""
        total = self._given.reaction.charge
        return np.arange(total // 2 - _CHARGE_REACH, (total + 1) // 2 + _CHARGE_REACH + 1)

    @property
    def charge_yields(self) -> Array:
        """Y(Z) at `charges`, which sums to 2."""
        return self._splits.by_charge(self.charges)

    @property
    def charge_covariance(self) -> Array:
        """Of `charge_yields`, with what the uncertainty of Y(A) adds."""
        draws = np.zeros((len(self._yield_draws), len(self.charges)))
        for nucleus, cells in zip(self._charges, self._cell_draws, strict=True):
            draws += cells.reshape(len(cells), -1) @ (
                nucleus.charges.reshape(-1, 1) == self.charges
            )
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
        count, seed = whole_number("index", index, 0) + 1, whole_number("seed", seed, 0)
        drawn = tuple(own.draw(count, np.random.default_rng(seed))[-1] for own in self._beliefs)
        return replace(self, _drawn=drawn, notes=(f"Draw {index} of seed {seed}.", *self.notes))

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
        model, x = self._model(1), self._central[1]
        x = np.pad(x, (0, model.measured[model.method].size - len(x)))
        seen = {
            name: EnergySetup(model, self._given, quantity, self.masses * 1.0).linearise(x)[0]
            for name, quantity in (
                ("tke_mean_mev", quantities.TKE),
                ("tke_width_mev", quantities.TKE_WIDTH),
            )
        }
        return pd.DataFrame({"mass": self.masses, **seen})

    def nuclides(self, stage: str = quantities.PRE_NEUTRON) -> pd.DataFrame:
        """Y(A, Z) per fission: `mass`, `charge`, `yield` and `uncertainty`.

        Args:
            stage: "pre-neutron", or "post-neutron" for the independent yields of the products.
        """
        if stage not in quantities.STAGES:
            raise ValueError(f"stage is {stage!r}; it must be one of {quantities.STAGES}")
        draws = self._beliefs[0].moment_draws
        own = self._drawn[0][None] if self._drawn else draws
        # The share of each mass that loses 0, 1, 2, … neutrons, as (n, draws, masses).
        emitted, own_emitted = (
            self._given.multiplicities(x)
            if stage == quantities.POST_NEUTRON
            else np.ones((1, len(x), 1))
            for x in (draws, own)
        )
        by_chance = np.moveaxis(self._given.by_chance(own), 1, 0)
        central = [
            (yields * own_emitted).mean(1)[..., None] * nucleus(self._central[2])
            for yields, nucleus in zip(by_chance, self._charges, strict=True)
        ]
        emitted, parts = np.broadcast_to(emitted, (*emitted.shape[:2], len(self.masses))), []
        for charge in self.charges:
            # The first row is the central value, and the others are the draws.
            found = np.zeros((1 + len(draws), len(self.masses)))
            for nucleus, mean, cells in zip(self._charges, central, self._cell_draws, strict=True):
                for n, shares in enumerate(emitted):
                    i, j = np.nonzero(nucleus.charges[n:] == charge)
                    found[0, i] += mean[n, i + n, j]
                    found[1:, i] += cells[:, i + n, j] * shares[:, i + n]
            columns = {"mass": self.masses, "charge": charge, "yield": found[0]}
            parts.append(pd.DataFrame(columns | {"uncertainty": found[1:].std(0)}))
        listed = pd.concat(parts).sort_values(["mass", "charge"])
        return listed[listed["yield"] > _LEAST_LISTED].reset_index(drop=True)

    def pairs(self) -> pd.DataFrame:
        """A row for each pair of nuclides. The `yield`s sum to 1, and energies are means in MeV.

        `txe_mev` is what Q and the nucleus's excitation leave beside `tke_mev`. The fragments
        share it, as `light_excitation_mev` and `heavy_excitation_mev`, in proportion to what each
        needs for its evaluated ν(A) and its γ rays.
        """
        pairs = self._splits.pairs()
        pairs = pairs[pairs["yield"] > _LEAST_LISTED].reset_index(drop=True)
        neutrons = self._given.truth.neutrons(self._central[0])[0]
        needs = {}
        for side in ("light", "heavy"):
            mass, charge = (pairs[f"{side}_{name}"].to_numpy() for name in ("mass", "charge"))
            needs[side] = needed_mev(charge, mass, np.interp(mass, self.masses, neutrons))
        share = pairs["txe_mev"] / sum(needs.values())
        return pairs.assign(
            **{f"{side}_excitation_mev": share * own for side, own in needs.items()}
        )

    def plot(self) -> "Figure":
        """A figure of TKE(A), its width and Y(Z), with their 95% intervals."""
        from fymdn.evaluation.scission import figures

        return figures.overview(self)

    def __repr__(self) -> str:
        return "\n  ".join([f"Fragments of {self.yields.label}", *self._summary()])

    def _repr_html_(self) -> str:
        from fymdn.evaluation.scission import figures

        return figures.card(f"Fragments of {self.yields.label}", self._summary(), self.plot())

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

    def _model(self, which: int) -> PartModel:
        return cast(PartModel, self._beliefs[which].model)

    @property
    def _central(self) -> tuple[Array, ...]:
        return self._drawn or tuple(own.mean for own in self._beliefs)

    @cached_property
    def _energies(self) -> list[Energies]:
        return Energies.of(self._model(1), self._given)

    @cached_property
    def _charges(self) -> list[Charges]:
        return Charges.of(self._model(2), self._given)

    @cached_property
    def _yield_draws(self) -> Array:
        return self._given.by_chance(self._beliefs[0].moment_draws)

    @cached_property
    def _by_chance(self) -> Array:
        """The mean of the draws, as in `Yields`, and not the curve of the mean coefficients."""
        return self._given.by_chance(self._drawn[0]) if self._drawn else self._yield_draws.mean(0)

    @cached_property
    def _splits(self) -> Splits:
        _, energies, charges = self._central
        given = self._by_chance, self._given.mode_shares
        return Splits.of(*given, self._energies, self._charges, (energies, charges))

    @cached_property
    def _by_mass(self) -> Array:
        return self._splits.by_mass(self.masses)

    @cached_property
    def _energy_draws(self) -> tuple[Array, Array, Array]:
        """Of TKE(A), of its width, and of the mean over all fissions."""
        x, sums = self._beliefs[1].moment_draws, []
        for k, nucleus in enumerate(self._energies):
            weights = self._yield_draws[:, [k], None] * self._given.mode_shares[k]
            sums.append(moments(weights, *(own[:, None] for own in nucleus(x))))
        count, first, second = np.sum(sums, axis=0)
        return first / count, np.sqrt(second / count - (first / count) ** 2), first.sum(1) / 2

    @cached_property
    def _cell_draws(self) -> list[Array]:
        """For each chance, (draws, masses, charges)."""
        x = self._beliefs[2].moment_draws
        return [self._yield_draws[:, k, :, None] * own(x) for k, own in enumerate(self._charges)]
