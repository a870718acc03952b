"""How one set of measurements looks at nature.

`Setup.expect` is the one forward function, for the fit, simulated experiments and `as_measured`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from fymdn import decay, quantities
from fymdn.checks import Array
from fymdn.evaluation.experiments import terms
from fymdn.evaluation.experiments.response import ROUNDING, Response
from fymdn.evaluation.inference.terms import Effect, Layout, PullBack
from fymdn.evaluation.nature.bases import Reference
from fymdn.evaluation.nature.fission import Fission
from fymdn.table import subject

SMALLEST_SPREAD_MEV = 0.1  # a narrower spectrum is one energy
SCHMITT = "Schmitt 1965"  # the calibration of silicon detectors by Cf-252
_METHODS = {
    quantities.OF_NEUTRONS: terms.COUNTERS,
    quantities.OF_ENERGIES: terms.ENERGIES,
    quantities.OF_CHARGES: terms.CHARGES,
}


@dataclass(frozen=True, eq=False)
class Setup:
    """The names are the table's columns, and NaN is unknown. Each of `masses` is one row.

    `hotter` is the fission one standard deviation up a neutron spectrum, if there is one. The
    set's own terms are shaped on the curve of the reaction's coefficients `about`. An isomeric
    ratio has its numerator and its denominator in `parts`. `compiled` rows come from EXFOR.
    """

    fission: Fission
    masses: Array
    quantity: str = quantities.YIELD
    stage: str = quantities.PRE_NEUTRON
    instrument: str = quantities.DETECTOR
    resolution: float = np.nan
    bin_widths: Array | float = 0.0
    charges: Array | None = None
    isomers: Array | None = None
    calibration: str = ""
    compiled: bool = False
    parts: tuple["Setup", ...] = ()
    hotter: Fission | None = None
    about: Array = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, rows: pd.DataFrame, fission_at: Callable[[float], Fission]) -> "Setup":
        """For the rows of one set, given the fission at each neutron energy."""
        first = rows.iloc[0].to_dict()
        energy, spread = rows["energy_mev"].mean(), first["energy_spread_mev"]
        by_charge = "charge" in quantities.QUANTITIES[first["quantity"]].axes
        if first["quantity"] == quantities.CUMULATIVE_YIELD:
            first |= {"quantity": quantities.YIELD, "instrument": quantities.RADIOCHEMISTRY}
        elif (first["quantity"], first["instrument"]) == (
            quantities.YIELD,
            quantities.RADIOCHEMISTRY,
        ):
            by_charge = "charge" in rows and rows["charge"].notna().any()
        sides = ("numerator", "denominator") * (first["quantity"] == quantities.ISOMERIC_RATIO)
        broad = (
            spread > SMALLEST_SPREAD_MEV
            and first["quantity"] not in quantities.ENERGIES_AND_CHARGES
        )
        return cls(
            fission_at(energy),
            rows["mass"].to_numpy(float),
            **{name: first[name] for name in ("quantity", "stage", "instrument", "resolution")},
            bin_widths=np.nan_to_num(
                rows["mass_max"].to_numpy(float) - rows["mass_min"].to_numpy(float)
            ),
            charges=rows["charge"].to_numpy(float) if by_charge else None,
            isomers=rows["isomer"].to_numpy(float) if by_charge and "isomer" in rows else None,
            calibration=str(first.get("calibration")),
            compiled=isinstance(first.get("reference"), str) and bool(first["reference"]),
            parts=tuple(cls.of(subject(rows, side), fission_at) for side in sides),
            hotter=fission_at(energy + spread) if broad else None,
        )

    @property
    def kind(self) -> quantities.Quantity:
        return quantities.QUANTITIES[self.quantity]

    @cached_property
    def method(self) -> str:
        if self.kind.part in _METHODS:
            return _METHODS[self.kind.part]
        if self.instrument != quantities.DETECTOR:
            return terms.PRODUCTS
        return terms.DETECTORS if self.stage == quantities.PRE_NEUTRON else terms.PRODUCT_DETECTORS

    @property
    def blurs(self) -> bool:
        """Whether it sees Y(A) through a mass response."""
        return self.method in (terms.DETECTORS, terms.PRODUCT_DETECTORS)

    @property
    def decayed(self) -> bool:
        """Whether it sees the products after their decay."""
        if self.method == terms.PRODUCTS:
            return (self.instrument, self.stage) == (
                quantities.RADIOCHEMISTRY,
                quantities.POST_NEUTRON,
            )
        return self.quantity == quantities.FRACTIONAL_CUMULATIVE

    @cached_property
    def names_states(self) -> bool:
        return bool(self.parts or (self.isomers is not None and np.isfinite(self.isomers).any()))

    @property
    def scatters_as(self) -> str:
        """Whose calibration it takes. Isomeric ratios scatter more than their method's yields."""
        return self.quantity if self.parts else self.method

    @property
    def layout(self) -> Layout:
        return self.fission.model.measured[self.method]

    def expect(self, x: Array) -> tuple[Array, PullBack]:
        """The noiseless result of each row, for x of shape (..., layout.size).

        A `linear` method takes one x at a time.
        """
        return resolve_name(f"{__package__}.forward.{self.kind.forward}")(self, x)

    def linearise(self, x: Array) -> tuple[Array, Array]:
        """`expect` at one x, and its derivatives (rows, layout.size)."""
        values, pull_back = self.expect(x)
        jacobian = np.zeros((len(values), len(x)))
        pull_back(np.eye(len(values)), jacobian)
        return values, jacobian

    def typical(self, evaluated: Array) -> Array:
        """A reaction's coefficients, followed by those of an experiment that has no error."""
        lacking = self.layout.size - evaluated.shape[-1]
        return np.concatenate([evaluated, np.zeros((*evaluated.shape[:-1], lacking))], -1)

    @cached_property
    def error_places(self) -> np.ndarray:
        """Of the method's terms that an error budget can state."""
        return self.layout.where(lambda term: term.of == self.method and terms.is_error(term))

    def effect(self, acts_on: str) -> Effect:
        """Of the method's terms, on the whole masses."""
        if acts_on not in self._effects:
            self._effects[acts_on] = self.layout.effect(self.method, acts_on, self.reference)
        return self._effects[acts_on]

    def constant(self, acts_on: str) -> Effect:
        """Of its terms that are one number for the whole set."""
        index = self.layout.acting(self.method, acts_on)
        return Effect(index, np.ones((1, len(index))))

    def at(self, masses: Array | None = None) -> Array:
        """The matrix that interpolates from the whole masses, by default to the rows'.

        Rows that have no mass get the average over all fragments.
        """
        whole, masses = self.fission.masses, self.masses if masses is None else masses
        if "mass" not in self.kind.axes:
            return np.tile(self.reference.yields / 2, (len(masses), 1))
        return (1 - np.abs(masses.clip(whole[0], whole[-1])[:, None] - whole)).clip(0)

    @cached_property
    def weights(self) -> csr_array:
        """(rows, the decay library's states): what each row counts."""
        library, blank = decay.library(), np.full(len(self.masses), np.nan)
        charges, isomers = (blank if own is None else own for own in (self.charges, self.isomers))
        if self.parts:
            return self.parts[0].weights
        if "mass" not in self.kind.axes and self.charges is not None:
            return csr_array(1.0 * (charges[:, None] == library.states["charge"]))
        masses = self.masses.clip(*self.fission.masses[[0, -1]])
        part, rows = masses % 1, np.arange(len(masses))
        weights = library.counting(charges, masses - part, isomers, self.decayed)
        if part.any():
            above = library.counting(charges, masses - part + 1, isomers, self.decayed)
            weights += csr_array((part, (rows, rows))) @ (above - weights)
        by_charge = self.quantity == quantities.MEAN_CHARGE
        return csr_array(weights * library.states["charge"]) if by_charge else weights

    @cached_property
    def under(self) -> "Setup":
        """What a share or a mean is taken over."""
        whole = quantities.FRACTIONAL_YIELD if self.quantity == quantities.MEAN_CHARGE else None
        over = replace(self, quantity=whole or self.quantity, charges=None)
        return self.parts[1] if self.parts else over

    @cached_property
    def of_every_chain(self) -> "Setup":
        masses = self.fission.masses
        return replace(self, quantity=quantities.YIELD, masses=masses, charges=None, isomers=None)

    @cached_property
    def response(self) -> Response:
        places, columns = self.constant("resolution")
        # The shared term says what is typical, which a stated resolution overrides.
        used = np.isnan(self.resolution) | (places >= self.fission.model.evaluated.size)
        own = Effect(places[used], columns[:, used])
        least = self.fission.model.detector.least_fwhm_u * self.compiled
        return Response(self.fission.model, self.resolution, least, own, self.constant("strays"))

    @cached_property
    def reference(self) -> Reference:
        """The curve of `about`, as this set would see it."""
        x = self.typical(self.about)
        curves = [own.yields(x, self.stage)[0] for own in (self.fission, self.hotter) if own]
        if self.blurs:
            curves = [self.response.blurred(curve, x)[0] for curve in curves]
        logs = np.log(np.add(curves, ROUNDING))
        given = {
            "spectrum": (logs[-1] - logs[0])[:, None],
            "calibration": np.full((len(logs[0]), 1), 1.0 * (self.calibration == SCHMITT)),
        }
        return self.fission.reference(curves[0], **given)

    @cached_property
    def _effects(self) -> dict[str, Effect]:
        return {}
