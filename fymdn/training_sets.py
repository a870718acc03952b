"""Training sets: samples drawn around a model curve or around measurements (the paper's Eq. 7)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array, covariance_matrix, finite_array, whole_number
from fymdn.physics.three_gaussian import model_yields
from fymdn.quantities import MULTIPLICITIES, POST_NEUTRON, PRE_NEUTRON
from fymdn.reactions import Reaction, reaction_and_energy
from fymdn.table import CURVE, checked_table, correlation_of, numbers


def model_table(
    reaction: str, energy_mev: Any = None, *, delta: Any, masses: Any = None, yamodel: Any = None
) -> pd.DataFrame:
    """The three-Gaussian curve as a table, with `yield` and `uncertainty` per fission.

    Args:
        reaction: Such as "Cf-252(sf)" or "U-235(n,f)".
        energy_mev: One neutron energy or several. Spontaneous fission has none.
        delta: The relative uncertainty δ (0.05 for 5%): one number, or one a mass.
        masses: In u. By default A_c/2 ± 36.
        yamodel: The path of a CGMF `yamodel.dat`, for a reaction that is not built in.
    """
    grid = Reaction.parse(reaction).window() if masses is None else finite_array("masses", masses)
    relative = finite_array("delta", delta)
    if relative.shape not in ((), grid.shape):
        raise ValueError(f"delta has shape {relative.shape}, but there are {len(grid)} masses")
    if relative.min() <= 0 or relative.max() >= 1:
        worst = relative.min() if relative.min() <= 0 else relative.max()
        raise ValueError(f"delta is {worst:g}; it must be a fraction between 0 and 1 (0.05 for 5%)")
    curves = []
    for given in np.atleast_1d(energy_mev).tolist():
        system, energy = reaction_and_energy(reaction, given)
        curve = model_yields(system, grid, energy, yamodel=yamodel)
        labels = {"dataset": "three-Gaussian model", "reaction": str(system), "energy_mev": energy}
        values = {"mass": grid, "yield": curve, "uncertainty": relative * curve}
        curves.append(pd.DataFrame(labels | values))
    return pd.concat(curves, ignore_index=True)


def draw_samples(
    table: pd.DataFrame,
    draws: int,
    *,
    seed: int = 0,
    symmetric: bool = False,
    normalised: bool = False,
    covariance: Any = None,
) -> pd.DataFrame:
    """Draw each curve of `table` `draws` times. The result has one row a sample.

    The rows of one curve that share a `draw` were drawn together. Different curves are drawn
    independently, whatever their numbers.

    Args:
        table: Curves in long form: `mass` in u, and `yield` and `uncertainty` per fission.
        draws: Samples at each point.
        seed: The same one gives the same samples.
        symmetric: Draw the light fragments, and give each heavy partner the same yield (§3.5).
        normalised: Rescale every drawn curve to the sum of the curve it was drawn around.
        covariance: An absolute covariance matrix in the order of a curve's rows, or
            `{dataset: matrix}`. Without one, here or from `read`, the masses are independent.

    >>> samples = draw_samples(model_table("Cf-252(sf)", delta=0.05), 50, seed=0)
    >>> len(samples), list(samples)
    (3650, ['dataset', 'reaction', 'energy_mev', 'draw', 'mass', 'yield'])
    """
    if isinstance(table, pd.DataFrame):
        _check_one_kind(table)
    table = checked_table("table", table, ["reaction", "mass", "yield"])
    if symmetric and "stage" in table and (table["stage"] == POST_NEUTRON).any():
        raise ValueError("symmetric=True needs pre-neutron yields; products are not symmetric")
    draws = whole_number("draws", draws)
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    if "dataset" not in table:
        table["dataset"] = "data"
    if isinstance(covariance, Mapping) and (unknown := set(covariance) - set(table["dataset"])):
        raise ValueError(f"covariance names {unknown.pop()!r}, which is no dataset of the table")

    parts = []
    for key, curve in table.groupby(CURVE, sort=False, dropna=False):
        matrix = covariance.get(key[0]) if isinstance(covariance, Mapping) else covariance
        if matrix is None and (correlation := correlation_of(curve)) is not None:
            matrix = correlation * np.outer(curve["uncertainty"], curve["uncertainty"])
        masses, centre = curve["mass"].to_numpy(), curve["yield"].to_numpy()
        values = centre + _noise(curve, matrix, rng.standard_normal((draws, len(curve))))
        if symmetric:
            values = values[:, _light_partners(masses, Reaction.parse(key[1]))]
        if normalised:
            values *= centre.sum() / values.sum(1, keepdims=True)
        rows = {
            "draw": np.repeat(np.arange(draws), len(curve)),
            "mass": np.tile(masses, draws),
            "yield": values.ravel(),
        }
        parts.append(pd.DataFrame(dict(zip(CURVE, key, strict=True)) | rows))
    return pd.concat(parts, ignore_index=True)


def _check_one_kind(table: pd.DataFrame) -> None:
    if "quantity" in table and table["quantity"].isin(MULTIPLICITIES).any():
        raise ValueError(
            "table holds neutron multiplicities, and samples are drawn of yields only; "
            "select them with table[table['quantity'] == 'yield']"
        )
    if "stage" in table and table["stage"].astype(object).fillna(PRE_NEUTRON).nunique() > 1:
        raise ValueError(
            "table mixes pre-neutron and post-neutron yields, which are different curves; "
            "select one, as with table[table['stage'] == 'pre-neutron']"
        )


def _noise(curve: pd.DataFrame, covariance: Any, normal: Array) -> Array:
    if covariance is not None:
        # Unlike a Cholesky factor, this root exists for the singular matrices of constraints.
        variances, modes = np.linalg.eigh(covariance_matrix("covariance", covariance, len(curve)))
        return normal @ (modes * np.sqrt(variances.clip(0))) @ modes.T
    if "uncertainty" not in curve:
        raise ValueError("table has no column 'uncertainty', and no covariance was given")
    errors = numbers("table", curve, "uncertainty", missing_ok=False)
    if errors.min() < 0:
        raise ValueError(f"table has the uncertainty {errors.min():g}; it cannot be negative")
    return normal * errors


def _light_partners(masses: Array, reaction: Reaction) -> list[int]:
    """For each row, the row of the light fragment; its own if that was not measured."""
    row = {mass: i for i, mass in enumerate(masses.round(6))}
    light = (reaction.compound_mass - masses).round(6)
    return [row.get(light[i], i) if light[i] < mass else i for i, mass in enumerate(masses)]
