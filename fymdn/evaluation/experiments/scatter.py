"""How a new experiment would scatter about the true values."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.experiments import noise
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.experiments.terms import METHODS
from fymdn.evaluation.inference.terms import PRIVATE, TAILS


@dataclass(frozen=True)
class Scatter:
    """`noises` are by method, and `factors` by `Setup.scatters_as`.

    Attributes:
        noises: (experiments, noises): the levels that real experiments had, stated errors included,
            at a laxity of 1.
        factors: On all scatter, to calibrate the measurement interval.
        sizes: By term, where a fit has learned others than its model has.
    """

    noises: Mapping[str, Array]
    factors: Mapping[str, float]
    sizes: Mapping[str, float] = field(default_factory=dict)

    def terms(self, setup: Setup, n: int, rng: np.random.Generator) -> Array:
        """(n, private coefficients) of n experiments."""
        parts = [np.zeros((n, 0))]
        for term, places in setup.layout.places.items():
            if term.level in PRIVATE:
                wild = _wildness(TAILS, (n, 1), rng) if term.heavy_tailed else 1
                size = self.sizes.get(term.key, term.size)
                parts.append(size * wild * rng.standard_normal((n, len(places))))
        return self.factors.get(setup.scatters_as, 1.0) * np.hstack(parts)

    def noise(self, setup: Setup, expected: Array, rng: np.random.Generator) -> Array:
        """The typical noise on each of (n, rows) expected values."""
        method, n = METHODS[setup.method], len(expected)
        if (pool := self.noises.get(setup.method)) is not None:
            levels = pool[rng.integers(len(pool), size=n)]
        else:
            _, size, spread = np.transpose(method.noises)
            levels = size**2 * np.exp(spread * rng.standard_normal((n, len(size))))
        variance = np.einsum("nk,knm->nm", levels, noise.unstated(setup, expected))
        wild = rng.standard_t(method.point_tails, expected.shape)
        return self.factors.get(setup.scatters_as, 1.0) * np.sqrt(variance) * wild

    def simulate(
        self,
        setup: Setup,
        evaluated: Array,
        errors: Array,
        rng: np.random.Generator,
        *,
        floor: bool = False,
        laxity: Array | float | None = None,
    ) -> Array:
        """An experiment for each row of coefficients. A NaN in `errors` stands for typical noise.

        With `floor`, the stated errors come on top of the noise that sets usually leave unstated,
        and have the heavy tails that the fit allows them.
        `laxity` multiplies typical noise and the method's errors. By default `errors` give it.
        """
        x = np.hstack([evaluated, self.terms(setup, len(evaluated), rng)])
        centre = setup.typical(evaluated.mean(0))
        if laxity is None:
            usual = setup.expect(centre)[0]
            laxity = noise.laxities(setup, usual, errors, rng.standard_normal((len(x), 1)))
        x[:, setup.error_places] *= laxity
        scale = noise.scale_of(setup)
        if METHODS[setup.method].linear:
            values, jacobian = setup.linearise(centre)
            expected = scale.moved(values, x @ jacobian.T - jacobian @ centre)
        else:
            expected = setup.expect(x)[0]
        noisy = scale.moved(expected, laxity * self.noise(setup, expected, rng))
        stated = errors * rng.standard_normal(expected.shape)
        if floor and np.any(laxity):
            stated *= _wildness(METHODS[setup.method].point_tails, expected.shape, rng)
        return np.where(np.isnan(errors), noisy, stated + (noisy if floor else expected))


def _wildness(tails: int, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """The factor that makes normal numbers Student-t ones."""
    return np.sqrt(tails / rng.chisquare(tails, shape))
