"""One set of kinetic energies or charges, in the form that the fit of the masses takes its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array
from fymdn.evaluation.observations import Linearised
from fymdn.evaluation.scission.forward import ChargeSetup, EnergySetup, Setup
from fymdn.evaluation.scission.given import Given
from fymdn.evaluation.scission.model import PartModel
from fymdn.evaluation.scission.terms import NOISES

# Yields are fitted in their logarithm down to this share of their distribution's top, and linearly
# below it, where a Gaussian says little and zeros occur.
_KNEE = 0.05


@dataclass(frozen=True, eq=False)
class Observed:
    """`values` and `errors` are the rows', with relative yields scaled to the starting laws."""

    rows: pd.DataFrame
    setup: Setup
    dataset: str
    experiment: str
    relative: bool
    values: Array
    errors: Array

    @classmethod
    def of(cls, rows: pd.DataFrame, model: PartModel, given: Given) -> "Observed":
        first = rows.iloc[0].to_dict()
        masses, low, high, values, errors = (
            rows[column].to_numpy(float)
            for column in ("mass", "mass_min", "mass_max", "yield", "uncertainty")
        )
        quantity = first["quantity"]
        setup = (EnergySetup if quantity in quantities.KINETIC else ChargeSetup)(
            model,
            given,
            quantity,
            masses,
            rows["charge"].to_numpy(float) if quantity in quantities.BY_ELEMENT else None,
            first["stage"],
            first["resolution"],
            np.nan_to_num(high - low),
        )
        per_fission = quantity in (quantities.ELEMENT_YIELD, quantities.INDEPENDENT_YIELD)
        if relative := per_fission and first["scale"] == "relative":
            guess = setup.linearise(np.zeros(setup.layout.size))[0]
            values, errors = np.array([values, errors]) * guess.sum() / values.clip(0).sum()
        return cls(rows, setup, first["dataset"], first["experiment"], relative, values, errors)

    def stretch(self, values: Array) -> tuple[Array, Array]:
        """The scale of the fit, and its slope."""
        if self._knee is None:
            return values, np.ones_like(values)
        return np.arcsinh(values / self._knee), 1 / np.hypot(values, self._knee)

    def linearise(
        self, x: Array, correlated: bool = False, start: Array | None = None
    ) -> Linearised:
        """About x. The other arguments matter only to the masses."""
        expected, jacobian = self.setup.linearise(x)
        (measured, own_slope), (fitted, slope) = map(self.stretch, (self.values, expected))
        shares = self.setup.shares(1 / slope)
        unstated = np.array([shares**noise.exponent for noise in NOISES[self.setup.method]])
        stated = np.nan_to_num(self.errors * own_slope)
        return Linearised(expected, measured - fitted, jacobian * slope[:, None], stated, unstated)

    def first_noise(self) -> Array:
        return np.array([noise.size**2 for noise in NOISES[self.setup.method]])

    @cached_property
    def _knee(self) -> Array | None:
        if isinstance(self.setup, ChargeSetup) and self.setup.charges is not None:
            return _KNEE * self.setup.top
        return None
