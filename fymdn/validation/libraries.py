"""Published yields as rivals: the evaluated libraries, and GEF. Nothing is ever trained on them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from fymdn.evaluation.model import FWHM_PER_SIGMA
from fymdn.physics.neutrons import after_delayed
from fymdn.quantities import PRE_NEUTRON, RADIOCHEMISTRY
from fymdn.validation.baselines import Asked, Forecast, Method

GEF_FWHM_U = 5.5  # the resolution at which GEF does best against detectors
_REACH_MEV = 1.5  # beyond a table's first and last energy
# A library's "fast" energy stands for a reactor or fission spectrum, whatever its mean.
_FAST_MEV, _BROAD_MEV, _HOTTEST_FAST_MEV = 0.5, 0.5, 4.0
_MASSES = np.arange(50, 201)


def libraries(path: Path) -> dict[str, Method]:
    """From a table of `library, reaction, energy_mev, mass, yield`, before delayed neutrons."""
    return {
        name: _tabulated(rows, "yield", fast=True)
        for name, rows in pd.read_csv(path).groupby("library")
    }


def gef(path: Path, stage: str) -> Method:
    """From a table of `reaction, energy_mev, mass, yield_pre, yield_post`."""
    return _tabulated(
        pd.read_csv(path), "yield_pre" if stage == PRE_NEUTRON else "yield_post", fast=False
    )


def _tabulated(table: pd.DataFrame, column: str, fast: bool) -> Method:
    """Linear in energy, and seen through the same delayed neutrons as fymdn's yields are."""
    tables = {
        name: rows.pivot_table(column, "energy_mev", "mass").reindex(columns=_MASSES).fillna(0)
        for name, rows in table.groupby("reaction")
    }

    def forecast(asked: Asked) -> Forecast | None:
        energy = asked.energy
        if fast and asked.energy_spread > _BROAD_MEV and energy < _HOTTEST_FAST_MEV:
            energy = _FAST_MEV
        own = tables.get(str(asked.reaction))
        if own is None or not own.index[0] - _REACH_MEV <= energy <= own.index[-1] + _REACH_MEV:
            return None
        curve = np.array([np.interp(energy, own.index, values) for values in own.to_numpy().T])
        if asked.stage == PRE_NEUTRON:
            curve = gaussian_filter1d(curve, GEF_FWHM_U / FWHM_PER_SIGMA)
        elif asked.instrument == RADIOCHEMISTRY:
            curve = after_delayed(curve, _MASSES)
        return Forecast(np.interp(asked.masses, _MASSES, curve))

    return forecast
