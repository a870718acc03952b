"""A checksum for each point of a set, by which a part of it is known again.

A mark holds the point's place, and its value only up to a power of 1.04.
"""

import numpy as np
import pandas as pd

from fymdn.quantities import NEUTRONS, PRE_NEUTRON, QUANTITIES, YIELD
from fymdn.reactions import Reaction
from fymdn.screening.comparisons import (
    COPIED_SHARE,
    COPY_TOLERANCE,
    RESOLVED_COPY_TOLERANCE,
    TELLING_ROWS,
)

_PHASES, _STEP = 4096, np.log(1.04) / 4096
_FEWEST_RESCALED = 8  # fewer yields may be in one proportion by chance


def marks(rows: pd.DataFrame) -> np.ndarray:
    """One for each row. Partners that share their value are one place."""

    def column(name: str) -> np.ndarray:
        has = [own for own, kind in QUANTITIES.items() if name in kind.axes]
        return np.nan_to_num(rows.get(name, 0.0) * rows["quantity"].isin(has))

    whole = {name: Reaction.parse(name).compound_mass for name in rows["reaction"].unique()}
    mass, partner = column("mass"), rows["reaction"].map(whole).to_numpy(float) - column("mass")
    paired = (rows["stage"] == PRE_NEUTRON) & (rows["quantity"] != NEUTRONS)
    places = np.rint(10 * np.where(paired & (partner > mass), partner, mass)) * 100
    logs = np.log(np.nan_to_num(rows["yield"].abs().to_numpy(float)) + 1e-300)
    return ((places + column("charge")) * _PHASES + np.rint(logs / _STEP) % _PHASES).astype(int)


def further(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Which of our points lie where they have none."""
    return ~np.isin(ours // _PHASES, theirs // _PHASES)


def are_copied(new: np.ndarray, held: np.ndarray, quantity: str, one_source: bool) -> bool:
    """Whether two sets have the same values where both have any. Yields may differ by a factor."""
    i, j = np.nonzero(new[:, None] // _PHASES == held // _PHASES)
    count, apart = len(set(i)), (new[i] - held[j]) % _PHASES
    if not QUANTITIES[quantity].axes or count < (1 if one_source else TELLING_ROWS):
        return False
    close = (apart == 0)[None]
    if quantity == YIELD and count >= _FEWEST_RESCALED:
        away = (apart - np.unique(apart)[:, None] + _PHASES // 2) % _PHASES - _PHASES // 2
        close = np.abs(away) * _STEP < (COPY_TOLERANCE if one_source else RESOLVED_COPY_TOLERANCE)
    return max(len(set(i[own])) for own in close) >= COPIED_SHARE * count
