"""The sets behind an evaluation: listing them, knowing them again, and finding their rows."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fymdn import catalogue
from fymdn.evaluation.marks import are_copied, further, marks
from fymdn.quantities import DETECTOR, MOMENTS, NUBAR, QUANTITIES, YIELD
from fymdn.reactions import Reaction
from fymdn.screening.comparisons import is_copy
from fymdn.screening.curve import Curve
from fymdn.screening.dependence import difference
from fymdn.table import CURVE, is_complete

SET = [*CURVE, "quantity", "stage"]
VERDICT = ["reaction", "experiment", "measures"]  # what has one
LABELS = [*SET, "experiment", "instrument", "scale", "author", "year", "reference"]
SKETCH = ["mass", "yield", "uncertainty"]
# Enough points to know a set again: from the top of each peak, and spread over the rest.
_TOP_OF_A_CURVE, _TOP_OF_OTHERS, _SPREAD = 10, 2, 12
_ROUNDED = 1e-3  # a retyped value may be off by this share


def listed(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each set, with its `points`, a `sketch` of a few of them and `marks` of all."""
    rows = []
    if len(table):
        every = marks(table)
        table = table.reindex(columns=[*LABELS, *SKETCH]).reset_index(drop=True)
        labels, values = table[LABELS].to_numpy(), table[SKETCH].to_numpy(float)
        for own in table.groupby(SET, sort=False).indices.values():
            first = dict(zip(LABELS, labels[own[0]], strict=True))
            rows.append(
                [*first.values(), len(own), _sketch(first, values[own]), every[own].tolist()]
            )
    return pd.DataFrame(rows, columns=[*LABELS, "points", "sketch", "marks"])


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


def sketched(sets: pd.DataFrame) -> pd.DataFrame:
    """The few points that an evaluation keeps of each of these sets, as a table."""
    points = pd.DataFrame(list(sets["sketch"]), sets.index, SKETCH)
    rows = sets[LABELS].join(points).explode(SKETCH, ignore_index=True)
    return rows.astype(dict.fromkeys(SKETCH, float))


def among(rows: pd.DataFrame, others: pd.DataFrame, by: list[str] = SET) -> pd.Series:
    """Which rows belong to a set that `others` has too."""
    ours, theirs = (
        pd.MultiIndex.from_frame(table.reindex(columns=by).astype(object))
        for table in (rows, others)
    )
    return pd.Series(ours.isin(theirs), rows.index, bool)


def on(sets: pd.DataFrame, reaction: Reaction) -> pd.DataFrame:
    """Those of a reaction, whether its target was an isomer or not."""
    return sets[sets["reaction"].isin([str(replace(reaction, isomer=i)) for i in (False, True)])]


def complete_on(added: pd.DataFrame, reaction: Reaction) -> dict[Reaction, pd.DataFrame]:
    """Its rows whose errors are declared complete, if it has any."""
    if not is_complete(added):
        return {}
    rows = on(added[added["complete"].eq(True)], reaction)
    return {reaction: rows} if len(rows) else {}


def by_reaction(
    table: pd.DataFrame, fitted_as: Callable[[Reaction], Reaction]
) -> dict[Reaction, pd.DataFrame]:
    names = {name: fitted_as(Reaction.parse(name)) for name in table["reaction"].unique()}
    return dict(list(table.groupby(table["reaction"].astype(object).map(names))))


def with_measures(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(measures=[QUANTITIES[name].part for name in table["quantity"]])


def named(option: str, names: Iterable[str], *tables: pd.DataFrame) -> set[str]:
    """The datasets that these names stand for: their own, an experiment's or an EXFOR entry's."""
    known = pd.concat([table.reindex(columns=["dataset", "experiment"]) for table in tables])
    datasets, found = known["dataset"].astype(str), set()
    for name in map(str, [names] if isinstance(names, str | int) else names):
        meant = datasets == name
        if not meant.any():
            meant = known["experiment"] == name
            if name.isdigit() and len(name) in (5, 8):
                meant |= datasets.str.match(r"\d{8}") & datasets.str.startswith(name)
        if not meant.any():
            raise ValueError(
                f"{option} names {name!r}, which is no dataset, experiment or EXFOR entry "
                f"of the data{' or of the prior' * (option == 'exclude')}"
            )
        found |= set(datasets[meant])
    return found


class Original(NamedTuple):
    """A row of the prior's sets, and how a set that repeats it `differs`, if it is a revision.

    `further` says which of that set's rows the prior lacks.
    """

    held: pd.Series
    differs: str
    further: np.ndarray


def original(
    rows: pd.DataFrame, sets: pd.DataFrame, added: pd.DataFrame, *, rest: bool = False
) -> Original | None:
    """What this set repeats, if anything. `added` has the rows of some of the `sets` in full.

    The `rest` of a copy may be known by a single point.
    """
    new, ours = Curve(rows.drop(columns="screened", errors="ignore"), set()), marks(rows)
    alike = sets[sets["reaction"] == str(new.reaction)]
    alike = alike[(alike["quantity"] == new.quantity) & (alike["stage"] == new.stage)]
    energies = alike["energy_mev"].astype(float)
    # An EXFOR subentry is itself whatever was cut from it. A user's name proves nothing.
    compiled = bool(new.codes("reference") - {"nan"} and re.match(r"\w\d{7}", new.dataset))
    same = (alike["dataset"] == new.dataset) & np.isclose(energies, new.energy, 1e-3, 0) & compiled
    for i in np.flatnonzero(same if same.any() else np.isclose(energies, new.energy, 0.1, 0.01)):
        whole, held = added[among(added, old := alike[i : i + 1])], alike.iloc[i]
        theirs, differs = marks(whole) if len(whole) else np.array(held["marks"], int), ""
        if not same.any():
            sketch = sketched(old)
            top = sketch.nlargest(2 * _TOP_OF_A_CURVE, "yield", keep="all").sort_values("mass")
            one_source = rest or (compiled and new.dataset[:5] == held["dataset"][:5])
            one_source &= new.energy == held["energy_mev"]
            marked = are_copied(ours, theirs, new.quantity, one_source)
            if not (marked or is_copy(Curve(top.assign(screened=True), set()), new)):
                continue
            differs = difference(Curve(whole if len(whole) else sketch, set()), new)
            differs = differs or _corrections(whole, rows)
        # What the catalogue cut from a subentry stays out.
        more = further(ours, theirs) & bool(len(whole) or (len(theirs) and not same.any()))
        if len(whole) and more.any() and not further(theirs, ours).any():
            differs = differs or f"it is longer, by {more.sum()} of its {len(rows)} points"
        if more.any() and (other := original(rows[more], alike.drop(old.index), added, rest=True)):
            more[more] = other.further
        return Original(held, differs or _budget(whole, rows), more)
    return None


def _corrections(old: pd.DataFrame, new: pd.DataFrame) -> str:
    """What else a user may have mended in a set. Yields are compared by zone, elsewhere."""
    if len(old) != len(new):
        return ""
    was, now = (set(own.get("correlation_id", pd.Series()).dropna()) for own in (old, new))
    if now - was:
        return "its covariance is new"
    same = np.isclose(old["yield"], new["yield"], _ROUNDED, equal_nan=True)
    return (
        "" if same.all() or new["quantity"].iloc[0] == YIELD else f"{(~same).sum()} values differ"
    )


def _budget(old: pd.DataFrame, new: pd.DataFrame) -> str:
    if is_complete(old) != is_complete(new):
        return f"its errors are {'now' if is_complete(new) else 'no longer'} declared complete"
    if not is_complete(new):
        return ""
    same = len(old) == len(new) and np.allclose(old["uncertainty"], new["uncertainty"], _ROUNDED, 0)
    return "" if same else "its errors are new"


def catalogued(sets: pd.DataFrame, leaving: str, reaction: Reaction) -> pd.DataFrame:
    """The catalogue's rows of these sets, of which the dataset `leaving` is to go."""
    task = f"to take {leaving} out, {reaction} must be fitted again from the catalogue"
    try:
        table = catalogue.screened_whole().table
    except catalogue.EntriesUnavailable as error:
        raise catalogue.EntriesUnavailable(f"{task}, but {error}") from None
    if missing := set(sets["dataset"]) - set(table["dataset"]):
        raise ValueError(f"{task}, which lacks its set {min(missing)}; evaluate your data anew")
    return table[among(table, sets)]
