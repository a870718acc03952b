"""Making a rounded matrix positive semi-definite again, by no more than its rounding allows."""

import numpy as np

from fymdn.checks import Array

# Correlations that were computed from rounded numbers show no digits of their own.
_LEAST_ROUNDING = 1e-4
_MOST_ROUNDING = 0.05
_STEPS = 200


def repaired(name: str, matrix: Array) -> tuple[Array, Array, float]:
    """The roots of the diagonal, a valid correlation matrix, and its largest change."""
    if (matrix.diagonal() < 0).any():
        raise ValueError(
            f"{name} has the variance {matrix.diagonal().min():.3g}; none may be negative"
        )
    if not np.triu(matrix, 1).any() or not np.tril(matrix, -1).any():
        matrix = matrix + matrix.T - np.diag(matrix.diagonal())
    roots = np.sqrt(matrix.diagonal())
    scales = np.outer(*[np.where(roots > 0, roots, np.inf)] * 2)
    given = matrix / scales
    np.fill_diagonal(given, 1)
    slack = np.maximum(_half_digit(matrix) / scales, _half_digit(given))
    if np.ptp(roots):
        # The variances were rounded too.
        slack = slack + np.abs(given) * (slack.diagonal() + slack.diagonal()[:, None]) / 2
    slack = np.maximum(slack, slack.T).clip(_LEAST_ROUNDING, _MOST_ROUNDING)
    if (np.abs(given - given.T) > 2.001 * slack).any():
        raise ValueError(f"{name} is not symmetric")
    trial = given = (given + given.T) / 2
    if (lowest := np.linalg.eigvalsh(given)[0]) >= 0:
        return roots, given, 0.0
    # Go to and fro between the valid matrices and those that round to the given one.
    for _ in range(_STEPS if lowest > -len(given) * slack.max() else 0):
        sizes, modes = np.linalg.eigh(trial)
        nearest = (modes * sizes.clip(0)) @ modes.T
        valid = nearest / np.sqrt(np.outer(nearest.diagonal(), nearest.diagonal()))
        if (np.abs(valid - given) <= 1.5 * slack).all():
            return roots, (valid + valid.T) / 2, float(np.abs(valid - given).max())
        trial = nearest.clip(given - slack, given + slack)
        np.fill_diagonal(trial, 1)
    raise ValueError(
        f"{name} has the eigenvalue {lowest:.3g} as a correlation matrix, which is further below "
        "zero than its rounding explains"
    )


def _half_digit(matrix: Array) -> Array:
    """Half the last digit of each number, printed to fixed decimals or to fixed figures."""
    sizes = np.where(np.abs(matrix) > 1e-200, np.abs(matrix), 0)
    if not sizes.any():
        return sizes
    leading = 10 ** np.floor(np.log10(np.where(sizes > 0, sizes, sizes[sizes > 0].min())))
    half = np.zeros_like(sizes)
    for first in (leading, np.full_like(sizes, leading.max())):
        for digits in range(7):
            steps = sizes / first * 10**digits
            if np.abs(steps - steps.round()).max() < 1e-6:
                half = np.maximum(half, first / 10**digits / 2)
                break
    return half
