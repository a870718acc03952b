"""A covariance matrix that comes with a user's table."""

import re
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array, finite_array
from fymdn.readers.covariances import matrix_files, rounding
from fymdn.readers.tables import cells
from fymdn.readers.tables.errors import trend
from fymdn.table import with_covariance

KINDS = {
    "absolute": "in the square of the yields' unit",
    "relative": "relative",
    "percent": "relative, in per cent squared",
}
_ASK = (
    "An absolute matrix is in the square of the yields' unit; read takes "
    "covariance_unit='absolute', 'relative' or 'percent'"
)


def attach(
    table: pd.DataFrame,
    source: Any,
    per_fission: Array,
    name: str = "covariance",
    unit: str | None = "absolute",
) -> pd.DataFrame:
    """`table` with this covariance or correlation matrix, given in the yields' original unit.

    With `unit=None` the values decide whether it is relative. `attrs["skipped"]` gains any repair,
    and `attrs["covariance"]` says how the matrix was read.
    """
    if table["dataset"].nunique() > 1:
        raise ValueError("covariance= is for one dataset, and this table has several")
    if unit not in (None, *KINDS):
        raise ValueError(f"covariance_unit is {unit!r}; it must be one of {tuple(KINDS)}")
    text = ""
    if isinstance(source, str | PathLike | pd.DataFrame):
        name = name if isinstance(source, pd.DataFrame) else str(source)
        source, text = matrix_files.read(cells.load(source), table["mass"].to_numpy())
    matrix, shape = finite_array(name, source), (len(table), len(table))
    if matrix.shape != shape:
        raise ValueError(f"{name} has shape {matrix.shape}; {len(table)} masses need {shape}")
    if not matrix.diagonal().any():
        raise ValueError(f"{name} has only zeros on its diagonal, which do not fit. {_ASK}")
    roots, correlation, change = rounding.repaired(name, matrix)

    stated = table["uncertainty"].to_numpy(float)
    full = next((one for one in (1, 100, 1000) if np.allclose(roots**2, one, rtol=2e-3)), None)
    if full and unit != "percent":
        if np.isnan(stated).any():
            raise ValueError(f"{name} is a correlation matrix, so every row needs an uncertainty")
        errors, use = stated, "correlations" + (f" times {full}" if full > 1 else "")
    else:
        # A moment has its value in `mass`.
        values = table["yield"].fillna(table["mass"]).abs().to_numpy(float)
        readings = {
            "absolute": roots * per_fission,
            "relative": roots * values,
            "percent": roots * values / 100,
        }
        called_relative = re.search(r"(?i)\brel(ative\b|\.)|fractional", text) is not None
        allowed = [unit] if unit else list(KINDS)[called_relative:]
        kind = _kind(name, readings, allowed, stated, values)
        errors, use = readings[kind], f"covariance ({KINDS[kind]})"
        if (known := stated > 0).any() and (
            ratio := np.median(errors[known] / stated[known])
        ) > 1.1:
            use += f", with errors {ratio:.2g} times the table's"

    result = with_covariance(table, correlation * np.outer(errors, errors))
    notes = tuple(table.attrs.get("skipped", ()))
    if change > 1e-9:
        notes += (
            f"{name}: rounding had left it with negative eigenvalues; correlations were moved "
            f"by up to {change:.1g}",
        )
    result.attrs = {**table.attrs, "skipped": notes, "covariance": f"{name} → {use}"}
    return result


def _kind(
    name: str, readings: dict[str, Array], allowed: list[str], stated: Array, values: Array
) -> str:
    """The one reading of the diagonal that fits the table."""
    known, filled, first = stated > 0, values > 0, allowed[0]
    shares = {
        kind: np.median(readings[kind][filled] / values[filled]) if filled.any() else 0
        for kind in allowed
    }
    if known.any():
        ratios = {kind: errors[known] / stated[known] for kind, errors in readings.items()}
        equal = [kind for kind, r in ratios.items() if np.quantile(np.abs(r - 1), 0.8) < 0.1]
        # The matrix may add systematic errors to the column's, but can take nothing away.
        # An error with one digit may have been rounded up by half.
        most = 50 if len(allowed) == 1 else 10
        covering = [
            kind
            for kind, r in ratios.items()
            if r.min() > 0.5 and np.quantile(r, 0.2) > 0.8 and np.median(r) < most
        ]
        fitting = [kind for kind in allowed if kind in (equal or covering)]
        if equal and fitting:
            return fitting[0]
        if not fitting:
            raise ValueError(
                f"{name} gives errors {ratios[first].min():.3g} to {ratios[first].max():.3g} times "
                f"those in the table, which do not fit. It must hold the whole error, in the "
                f"order of the rows. {_ASK}"
            )
    # Absolute errors grow with the yield, and relative ones do not.
    elif len(allowed) == 1 or (first == "absolute" and trend(readings[first], values) > 0.2):
        fitting = [first]
    else:
        fitting = [kind for kind, share in shares.items() if 1e-3 < share < 0.5]
    if len(fitting := [kind for kind in fitting if shares[kind] < 1]) == 1:
        return fitting[0]
    ways = ", ".join(f"{100 * share:.2g}% if {kind!r}" for kind, share in shares.items())
    problem = "is ambiguous" if fitting else "has values that do not fit the table"
    raise ValueError(f"{name} {problem}: it gives errors of about {ways}. {_ASK}")
