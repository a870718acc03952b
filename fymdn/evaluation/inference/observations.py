"""What the inference asks of a set of data."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple, Protocol, Self

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Layout


class Linearised(NamedTuple):
    """On the scale of the fit, but for `expected`."""

    expected: Array
    residual: Array
    jacobian: Array
    stated: Array  # errors that came with the data, or stand in for them
    unstated: Array  # (noises, rows) variances, for a level of 1
    carried: Array | float = 0.0  # how far the residual has since moved along the straight line


class NoisePrior(NamedTuple):
    """The levels of a set's unstated variances are log-normal about `usual`."""

    first: Array  # where the fit starts them
    usual: Array
    spread: Array
    tails: int  # degrees of freedom of a single row


class Observation(Protocol):
    """Its vector x holds the `layout` for its system."""

    @property
    def system(self) -> Hashable: ...

    @property
    def experiment(self) -> str: ...

    @property
    def layout(self) -> Layout: ...

    @property
    def values(self) -> Array: ...

    @property
    def noise_prior(self) -> NoisePrior: ...

    @property
    def free(self) -> np.ndarray:
        """Places in x whose term does not bind this set, such as the scale of relative data."""

    @property
    def straight(self) -> bool:
        """Whether its line holds for any step in the fit that hardly moves its residuals."""

    def linearise(self, x: Array, start: Array | None = None) -> Linearised:
        """About x. `start` is where the fit began."""

    def about(self, x: Array) -> Self:
        """With its own terms shaped on these coefficients."""

    def given(self, coefficients: Mapping[Hashable, Array]) -> Self:
        """With these coefficients for the systems that it reads, such as a ratio's denominator."""


class Leaf(NamedTuple):
    """Observations whose stated errors a correlation matrix ties together, or else one."""

    observations: list[int]
    correlation: Array | None = None
