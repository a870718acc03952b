"""The sets that an evaluation holds: listing them, knowing them again, and taking one out."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fymdn.quantities import DETECTOR, MOMENTS, NUBAR, YIELD
from fymdn.reactions import Reaction
from fymdn.table import CURVE, of_masses

if TYPE_CHECKING:
    from fymdn.evaluation.result import Evaluation

SET = [*CURVE, "quantity", "stage"]
LABELS = [*SET, "experiment", "instrument", "scale", "author", "year", "reference"]
SKETCH = ["mass", "yield", "uncertainty"]
# Enough points to know a set again: from the top of each peak, and spread over the rest.
_TOP_OF_A_CURVE, _TOP_OF_OTHERS, _SPREAD = 10, 2, 12


def listed(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each set, with its `points` and a `sketch` of a few of them."""
    rows = []
    if len(table):
        table = table.reindex(columns=[*LABELS, *SKETCH]).reset_index(drop=True)
        labels, values = table[LABELS].to_numpy(), table[SKETCH].to_numpy(float)
        for places in table.groupby(SET, sort=False).indices.values():
            first = dict(zip(LABELS, labels[places[0]], strict=True))
            rows.append(first | {"points": len(places), "sketch": _sketch(first, values[places])})
    return pd.DataFrame(rows, columns=[*LABELS, "points", "sketch"])


def _sketch(labels: dict[str, object], points: np.ndarray) -> list[list[float]]:
    if labels["quantity"] in (*MOMENTS, NUBAR):
        return points.T.tolist()
    is_curve = labels["quantity"] == YIELD and labels["instrument"] == DETECTOR
    heavy = points[:, 0] > Reaction.parse(labels["reaction"]).compound_mass / 2
    order, top = points[:, 1].argsort(), _TOP_OF_A_CURVE if is_curve else _TOP_OF_OTHERS
    chosen = np.concatenate([order[heavy[order] == side][-top:] for side in (False, True)])
    rest = np.setdiff1d(order, chosen)
    if len(rest) > 2 * _SPREAD:
        chosen = np.r_[chosen, rest[np.linspace(0, len(rest) - 1, _SPREAD).astype(int)]]
    return points[np.sort(chosen)].T.tolist()


def original(rows: pd.DataFrame, prior: "Evaluation") -> tuple[pd.Series, str] | None:
    """The row of `prior.sets` that this set repeats, if any, and how the two differ."""
    from fymdn.screening.comparisons import is_copy
    from fymdn.screening.curve import Curve
    from fymdn.screening.dependence import difference

    new, known = Curve(rows.drop(columns="screened", errors="ignore"), set()), prior.sets
    alike = known[known["reaction"] == str(new.reaction)]
    alike = alike[(alike["quantity"] == new.quantity) & (alike["stage"] == new.stage)]
    alike = alike[np.isclose(alike["energy_mev"].astype(float), new.energy, 0.1, 0.01)]
    # An EXFOR subentry is itself whatever was cut from it. A user's name proves nothing.
    named = (alike["dataset"] == new.dataset) & np.isclose(
        alike["energy_mev"].astype(float), new.energy, 1e-3, 0
    )
    if named.any() and new.codes("reference") - {"nan"}:
        return alike[named].iloc[0], ""
    for _, old in alike.iterrows():
        whole = (
            prior.added.merge(old[SET].to_frame().T.infer_objects())
            if len(prior.added)
            else prior.added
        )
        sketch = pd.DataFrame(old[LABELS].to_dict() | dict(zip(SKETCH, old["sketch"], strict=True)))
        top = sketch.nlargest(2 * _TOP_OF_A_CURVE, "yield", keep="all").sort_values("mass")
        if is_copy(Curve(top.assign(screened=True), set()), new):
            return old, difference(Curve(whole if len(whole) else sketch, set()), new)
    return None


def catalogued_without(
    prior: "Evaluation", reaction: Reaction, dropped: Collection[str]
) -> pd.DataFrame | None:
    """The catalogue's rows that the prior holds on a reaction, less these datasets.

    None if it holds none of them there, or has their rows itself.
    """
    from fymdn import catalogue

    sets = of_masses(prior.sets)
    own = sets.loc[[prior.fitted_as(Reaction.parse(name)) == reaction for name in sets["reaction"]]]
    held = set(own["dataset"]) - set(prior.added.get("dataset", []))
    if not (leaving := held & set(dropped)):
        return None
    task = f"to take {min(leaving)} out, {reaction} must be fitted again from the catalogue"
    try:
        table = catalogue.screened().table
    except catalogue.EntriesUnavailable as error:
        raise catalogue.EntriesUnavailable(f"{task}, but {error}") from None
    if missing := held - leaving - set(table["dataset"]):
        raise ValueError(f"{task}, which lacks its set {min(missing)}; evaluate your data anew")
    return table[
        table["dataset"].isin(held - leaving) & table["reaction"].isin(own["reaction"])
    ].merge(own[SET])
