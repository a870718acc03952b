"""Checks on what users pass in. Each error names the argument, the value and the rule."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def finite_array(name: str, values: Any) -> Array:
    """Return `values` as a new float array that holds no NaN or infinity."""
    try:
        array = np.asarray(values, dtype=float).copy()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    bad = np.argwhere(~np.isfinite(array))
    if len(bad):
        where = f"[{', '.join(map(str, bad[0]))}]" if array.ndim else ""
        raise ValueError(f"{name}{where} is {array[tuple(bad[0])]}; it must be a finite number")
    return array


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int. It may be a float such as 1e5."""
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else -np.inf
    if not least <= number < np.inf or number % 1:
        raise ValueError(f"{name} is {value!r}; it must be a whole number, {least} or more")
    return int(number)


def covariance_matrix(name: str, values: Any, size: int) -> Array:
    """Return a symmetric, positive semi-definite (size, size) matrix."""
    matrix = finite_array(name, values)
    if matrix.shape != (size, size):
        raise ValueError(f"{name} has shape {matrix.shape}; {size} masses need {(size, size)}")
    scale = np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > 1e-6 * scale:
        raise ValueError(f"{name} is not symmetric")
    lowest = np.linalg.eigvalsh(matrix)[0]
    # A singular matrix printed with four digits has eigenvalues about this far below zero.
    if lowest < -1e-3 * scale:
        raise ValueError(f"{name} has the eigenvalue {lowest:.3g}; none may be negative")
    return (matrix + matrix.T) / 2
