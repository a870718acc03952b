"""The rules that leave one row for a whole nuclide, or for a whole mass, where yields add up."""

import numpy as np
import pandas as pd

from fymdn import isobars
from fymdn.screening.curve import Curve


def check_states(curve: Curve) -> None:
    """The independent yield of a nuclide is its total, or else the sum of its states."""
    if "isomer" not in curve.rows or curve.rows["isomer"].isna().all():
        return
    spare, _ = isobars.sort_states(curve.rows)
    curve.drop("state", "states whose total is given too", np.flatnonzero(spare))
    _, lone = isobars.sort_states(curve.rows)
    masses = ", ".join(f"{mass:g}" for mass in np.unique(curve.masses[lone]))
    curve.drop("state", f"only one state of a nuclide at A = {masses}", np.flatnonzero(lone))
    if curve.excluded:
        return
    named = curve.rows["isomer"].notna() & ~isobars.sort_states(curve.rows)[1]
    parts = curve.rows[named]
    by_state = parts.groupby(["mass", "charge", "isomer"])[["yield", "uncertainty"]].mean()
    several = by_state.index.droplevel("isomer").has_duplicates
    if several and not curve.finds("state", "nuclides are given by state", "rows added"):
        return
    states = by_state.assign(variance=by_state["uncertainty"] ** 2).groupby(["mass", "charge"])
    known = states["variance"].count() == states.size()
    totals = parts.drop_duplicates(["mass", "charge"]).sort_values(["mass", "charge"])
    totals["yield"] = states["yield"].sum().to_numpy()
    totals["uncertainty"] = np.sqrt(states["variance"].sum().where(known)).to_numpy()
    joined = pd.concat([curve.rows[~named], totals.assign(isomer=np.nan)])
    curve.rows = joined.sort_values("mass", kind="stable")


def check_isobars(curve: Curve) -> None:
    """Yields of fragments by charge are those of their masses only if no charge is missing."""
    if "charge" not in curve.rows or not isobars.are_resolved(curve.rows):
        return
    curve.rows = curve.rows.assign(isomer=curve.rows.get("isomer", np.nan))
    partial = np.flatnonzero(~isobars.are_whole(curve.rows))
    reason = "only some charges of a mass; as quantity='independent_yield' they would count"
    curve.drop("isobar", reason, partial)
    if not curve.excluded and curve.finds("isobar", "masses are given by charge", "rows added"):
        curve.rows = isobars.summed(curve.rows)
