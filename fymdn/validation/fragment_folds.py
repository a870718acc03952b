"""Which kinetic energies and charges are scored, and which fold holds each out."""

import numpy as np
import pandas as pd

from fymdn.quantities import ELEMENT_YIELD, KINETIC, TKE
from fymdn.table import CURVE
from fymdn.validation import folds

FOLDS = 10
KINDS = ("kinetic energy", "charge")
# Fewer elements are no distribution, and fewer relative values say little once they are scaled.
_LEAST_POINTS = 5


def scored_sets(table: pd.DataFrame) -> pd.DataFrame:
    """Every screened set in the evaluation's range that is scored, with its `kind`."""
    sets = table.groupby([*CURVE, "quantity", "experiment", "scale"], sort=False).size()
    sets = folds.within_range(sets.rename("points").reset_index())
    needs_several = (sets["quantity"] == ELEMENT_YIELD) | (sets["scale"] == "relative")
    sets = sets[~needs_several | (sets["points"] >= _LEAST_POINTS)].reset_index(drop=True)
    kind = np.where(sets["quantity"].isin(KINETIC), *KINDS)
    return sets[[*CURVE, "quantity", "experiment"]].assign(kind=kind)


def held_out(sets: pd.DataFrame) -> dict[str, tuple[str, str, list[str]]]:
    """For each fold: the kind of data, a column, and the values of it that are held out.

    A whole reaction is held out if it has a curve of TKE(A), or of Y(Z).
    """
    found = {}
    for kind, curve in zip(KINDS, (TKE, ELEMENT_YIELD), strict=True):
        own = sets[sets["kind"] == kind]
        # Dealt first, the experiments with such curves spread evenly over the folds.
        order = own.assign(kind=own["quantity"] != curve, passed=True)
        for i, names in enumerate(folds.experiment_folds(order, FOLDS)):
            found[f"{kind} {i}"] = kind, "experiment", names
        for name in sorted(set(own.loc[own["quantity"] == curve, "reaction"])):
            found[f"{kind} {name}"] = kind, "reaction", [name]
    return found
