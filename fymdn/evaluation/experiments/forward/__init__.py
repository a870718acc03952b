"""The forward function of each quantity, as `fymdn.quantities` names them.

Each takes a `Setup` and the coefficients x. It returns what the set's rows would be without noise,
and their pull-back.
"""

import numpy as np

from fymdn.checks import Array
from fymdn.evaluation.inference.terms import Effect, PullBack

Expected = tuple[Array, PullBack]


def scaled(effect: Effect, x: Array, values: Array, to_values: PullBack) -> Expected:
    """The values times the exponential of an effect, which is one number or one a row."""
    factor = np.exp(effect(x))

    def pull_back(response: Array, jacobian: Array) -> None:
        to_values(response * factor, jacobian)
        to_log = response * factor * values
        effect.pull_back(to_log if len(factor) > 1 else to_log.sum(1, keepdims=True), jacobian)

    return factor * values, pull_back


def repeated(count: int, value: Array, to_value: PullBack) -> Expected:
    """One value, of shape (..., 1), for each of several rows."""
    return value * np.ones(count), lambda response, jacobian: to_value(
        response.sum(1, keepdims=True), jacobian
    )
