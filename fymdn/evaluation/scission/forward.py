"""What an experiment would report of the kinetic energies or the charges."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit

from fymdn import quantities
from fymdn.checks import Array
from fymdn.evaluation.model import FWHM_PER_SIGMA
from fymdn.evaluation.scission.charges import Charges
from fymdn.evaluation.scission.energies import Energies, moments
from fymdn.evaluation.scission.given import Given, reference
from fymdn.evaluation.scission.model import PartModel
from fymdn.evaluation.shapes import PEAK
from fymdn.evaluation.terms import Effect, Layout

_LEAST_VARIANCE_U2 = 0.2  # a narrower response could not be centred between whole masses
_SOFT_VARIANCE_MEV2 = 4.0  # a detector's variance bends towards zero below about this
_LEAST_SHARE = 1e-5  # of the peak's yield. Nothing measured further out counts.
_TINY = 1e-200  # keeps a ratio finite where no fragment is
# The largest yield of an element, and the largest share that one has of its isobar.
_PEAK_ELEMENT, _PEAK_FRACTION = 0.18, 0.6
_ELEMENTS = np.arange(100.0)


@dataclass(frozen=True, eq=False)
class Setup(ABC):
    """How one set looks at a case. The names are the table's columns, and NaN is unknown."""

    model: PartModel
    truth: Given
    quantity: str
    masses: Array
    charges: Array | None = None
    stage: str = quantities.PRE_NEUTRON
    resolution: float = np.nan
    bin_widths: Array | float = 0.0
    blurs: ClassVar[bool] = False  # in the sense of a curve of yields, which keeps its total

    @property
    def method(self) -> str:
        return self.model.method

    @property
    def layout(self) -> Layout:
        return self.model.measured[self.method]

    @abstractmethod
    def linearise(self, x: Array) -> tuple[Array, Array]:
        """The noiseless result of each row, and its derivatives (rows, layout.size)."""

    @abstractmethod
    def shares(self, expected: Array) -> Array:
        """How well each row is populated, where 1 is the peak."""

    def _own(self, acts_on: str, at: Array | None = None) -> Effect:
        """The experiment's terms on the whole masses, or on the rows that `at` makes of them."""
        places, columns = self.model.effect(self.method, acts_on, self.truth.reference)
        if at is None:
            return Effect(places, columns)
        # Exact zeros let the solver pass over the unknowns that a set does not touch.
        used = (columns := at @ columns).any(0)
        return Effect(places[used], columns[:, used])

    @cached_property
    def _at(self) -> Array:
        """The matrix that interpolates to the rows' masses, or else averages over all fissions."""
        whole = self.truth.truth.masses
        if self.quantity in quantities.MASSLESS:
            return np.tile(self.truth.yields.sum(0) / 2, (len(self.masses), 1))
        return (1 - np.abs(self.masses.clip(whole[0], whole[-1])[:, None] - whole)).clip(0)


@dataclass(frozen=True, eq=False)
class EnergySetup(Setup):
    """A detector averages over the fragments that it takes for one mass, and blurs the energy."""

    def linearise(self, x: Array) -> tuple[Array, Array]:
        given, jacobian = self.truth, np.zeros((len(self.masses), len(x)))
        weights = given.yields[:, None] * given.mode_shares
        means, widths = np.stack([nucleus(x) for nucleus in self._nuclei], 1)
        sums = moments(weights, means, widths)
        kernel, changes = self._response(x)
        count = kernel @ sums[0] + _TINY
        mean, square = sums[1:] @ kernel.T / count

        ones = np.ones(len(mean))
        if self.quantity == quantities.TKE_WIDTH:
            own, detector = self._effects["TKE variance"], self._effects["TKE blur"]
            # A detector only ever widens, so the sharpest experiments bound the true width.
            laws = self.model.laws
            level = (laws.resolution_mev**2 + detector(x)) / _SOFT_VARIANCE_MEV2
            blur = laws.recoil_mev**2 + _SOFT_VARIANCE_MEV2 * np.logaddexp(0, level)
            values = np.sqrt((square - mean**2 + blur + own(x)).clip(laws.recoil_mev**2))
            to_mean, to_square, to_own = -mean / values, 0.5 / values, 0.5 / values
            detector.pull_back(np.diag(to_own * expit(level)), jacobian)
        else:
            own = self._effects["TKE"]
            values, to_mean, to_square, to_own = mean + own(x), ones, 0 * ones, ones
        own.pull_back(np.diag(to_own), jacobian)
        first, second = (kernel * (slope / count)[:, None] for slope in (to_mean, to_square))
        for nucleus, part in zip(self._nuclei, weights, strict=True):
            nucleus.pull_back(x, part, first, second, jacobian)
        for acts_on, change in changes.items():
            more = sums @ change.T
            slope = to_mean * (more[1] - mean * more[0]) + to_square * (more[2] - square * more[0])
            self._effects[acts_on].pull_back(np.diag(slope / count), jacobian)
        return values, jacobian

    def shares(self, expected: Array) -> Array:
        if self.quantity == quantities.MEAN_TKE:
            return np.ones(len(expected))
        return self._at @ self.truth.reference.smooth / PEAK + _LEAST_SHARE

    def _response(self, x: Array) -> tuple[Array, dict[str, Array]]:
        """(rows, masses), and its derivatives in the detector's terms."""
        truth = self.truth.truth
        if self.quantity == quantities.MEAN_TKE:
            return np.ones_like(self._at), {}
        fwhm, share, stray_width = truth.model.detector
        fwhm = fwhm if np.isnan(self.resolution) else self.resolution
        # As for the yields, the resolution is the variance of the core and the strays together.
        usual = (fwhm / FWHM_PER_SIGMA) ** 2 / (1 + share * (stray_width**2 - 1))
        core = usual * np.exp(self._effects["resolution"](x))[:, None]
        binning = np.maximum(np.square(self.bin_widths) / 12, _LEAST_VARIANCE_U2).reshape(-1, 1)
        outwards = np.where(self.masses < self.truth.reference.centre, -1, 1)[:, None]
        away = self.masses[:, None] - truth.masses
        away = away - outwards * self._effects["mass shift"](x)[:, None]
        parts = []
        for weight, own in ((1 - share, core), (share, core * stray_width**2)):
            variance = own + binning
            squares = away**2 / variance
            kernel = weight * np.exp(-squares.clip(None, 200) / 2) / np.sqrt(variance)
            wider = kernel * (squares - 1) * own / (2 * variance)
            parts.append([kernel, wider, kernel * outwards * away / variance])
        kernel, wider, shifted = np.sum(parts, axis=0)
        return kernel, {"resolution": wider, "mass shift": shifted}

    @cached_property
    def _nuclei(self) -> list[Energies]:
        return Energies.of(self.model, self.truth)

    @cached_property
    def _effects(self) -> dict[str, Effect]:
        names = ("TKE", "TKE blur", "TKE variance", "resolution", "mass shift")
        return {name: self._own(name, self._at) for name in names}


@dataclass(frozen=True, eq=False)
class ChargeSetup(Setup):
    """Each of its quantities is a sum over the fragments' (A, Z), with fixed weights."""

    def linearise(self, x: Array) -> tuple[Array, Array]:
        values, jacobian = np.zeros(len(self.masses)), np.zeros((len(self.masses), len(x)))
        for nucleus, weights in self._nuclei:
            p, slopes = nucleus.linearise(x, self._departures)
            values += weights.reshape(len(values), -1) @ p.ravel()
            responses = (weights.transpose(1, 0, 2) @ np.stack(list(slopes.values()), -1)).T
            for law, response in zip(slopes, responses, strict=True):
                nucleus.effects[law].pull_back(response, jacobian)
                if law in self._departures:
                    self._departures[law].pull_back(response, jacobian)
        factor = np.exp(sum(effect(x) for effect in self._factors) + np.zeros(len(values)))
        values, jacobian = values * factor, jacobian * factor[:, None]
        for effect in self._factors:
            effect.pull_back(np.diag(values), jacobian)
        return values, jacobian

    def shares(self, expected: Array) -> Array:
        return (
            np.ones(len(expected))
            if self.quantity == quantities.MEAN_CHARGE
            else expected / self.top
        )

    @cached_property
    def top(self) -> Array:
        """About the largest yield that each row's distribution of charges has."""
        if self.quantity == quantities.ELEMENT_YIELD:
            return np.full(len(self.masses), _PEAK_ELEMENT)
        return _PEAK_FRACTION * self._sources @ self.truth.yields.sum(0) + _TINY

    @cached_property
    def _sources(self) -> Array:
        """(rows, masses): how much each mass's yield counts in each row."""
        if self.quantity == quantities.ELEMENT_YIELD:
            return np.ones_like(self._at)
        sources = (
            self._at @ self.truth.emission if self.stage == quantities.POST_NEUTRON else self._at
        )
        if self.quantity == quantities.INDEPENDENT_YIELD:
            return sources
        return sources / (sources @ self.truth.yields.sum(0) + _TINY)[:, None]

    @cached_property
    def _nuclei(self) -> list[tuple[Charges, Array]]:
        """Each with the weights (rows, masses, 9) of its probabilities."""
        found = []
        for nucleus, yields in zip(
            Charges.of(self.model, self.truth), self.truth.yields, strict=True
        ):
            counted = nucleus.charges
            if self.charges is not None:
                counted = counted == self.charges[:, None, None]
            found.append((nucleus, (self._sources * yields)[..., None] * counted))
        return found

    @cached_property
    def _departures(self) -> dict[str, Effect]:
        return {law: self._own(law) for law in ("polarisation", "log charge width")}

    @cached_property
    def _factors(self) -> list[Effect]:
        if self.charges is None:
            return []
        on_charges = reference(self.truth.truth.chances[0], _ELEMENTS)
        places, columns = self.model.effect(self.method, "log Y by Z", on_charges)
        factors = [Effect(places, columns[self.charges.astype(int).clip(0, len(_ELEMENTS) - 1)])]
        if self.quantity != quantities.FRACTIONAL_YIELD:
            factors.append(self._own("log scale", self._at))
        if self.quantity == quantities.INDEPENDENT_YIELD:
            factors.append(self._own("log Y by mass", self._at))
        return factors
