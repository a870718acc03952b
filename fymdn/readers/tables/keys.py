"""That no column is passed over which tells two rows apart, or says what they belong to."""

import re

import numpy as np
import pandas as pd

from fymdn import isobars, nuclides
from fymdn.quantities import BY_ELEMENT, QUANTITIES
from fymdn.readers.tables.block import Block
from fymdn.table import CURVE, DENOMINATOR

_KEY = [*CURVE, "quantity", "stage", "mass", "charge", "isomer", "numerator_quantity", *DENOMINATOR]
_SUBENTRY = re.compile(r"[1-4]\d{4}[-.]?0\d\d(?<!000)([-.]\w)?")
_MOST_REPEATS = 20  # of a quantity that has neither mass nor charge. More are single events.


def refuse_merging(block: Block, rows: pd.DataFrame, axes: list[int], adding: bool) -> None:
    """Rows with one key must be true repeats. The columns `axes` belong to their key."""

    def repeated(*also: int) -> pd.Series:
        cells = {f"column {i}": pd.Series(block.texts(i))[rows.index] for i in (*axes, *also)}
        return rows.filter(_KEY).assign(**cells).duplicated()

    if block.is_saved or rows["mass"].is_unique or not (again := repeated()).any():
        return
    nuclide = [] if "charge" in rows else ["charge", "isomer"]
    for i in block.find(None, "other", "method", "status", *nuclide):
        problem = f"gives a point more than once, and differs in {block.name(i)}"
        advice = "name that 'dataset', 'En (MeV)' or 'isomer'; or 'skip' if the rows are repeats"
        if block.headings[i].key not in ("", "skip"):
            block.refuse(again & ~repeated(i), f"{problem}. With columns=, {advice}")
    # Two rows of such a nuclide may be two states, which add, or two measurements, which do not.
    states = "charge" in rows and rows["quantity"].isin(BY_ELEMENT) & isobars.has_isomers(rows)
    block.refuse(again & (states | adding), "repeats a cell; add a column 'dataset' or 'isomer'")


def refuse_many_repeats(block: Block, table: pd.DataFrame) -> None:
    plain = table["mass"].is_unique and table["stage"].nunique() == 1
    if plain or block.is_saved or block.find("gamma_line"):
        return
    curves = table.assign(again=table.filter(_KEY).duplicated()).groupby([*CURVE, "quantity"])
    sizes = curves.size()
    has_axes = [bool(QUANTITIES[quantity].axes) for *_, quantity in sizes.index]
    most = np.where(has_axes, (0.15 * sizes).clip(lower=2), _MOST_REPEATS)
    if (curves["again"].sum() > most).any() or curves["stage"].nunique().max() > 1:
        advice = "Tell the curves apart with a column named 'dataset', 'En (MeV)', 'TKE' or 'Z'"
        problem = f"many points appear more than once. {advice}; histogram a list of events first"
        raise block.error(None, problem)


def refuse_names(block: Block, unused: int) -> None:
    names = {
        "nuclide": any(map(nuclides.is_product, set(block.texts(unused)))),
        "reaction": block.holds(unused, nuclides.heavy),
        "entry": block.holds(unused, _SUBENTRY.fullmatch),
    }
    for role in filter(names.get, names):
        advice = f"with columns=, call it {role!r} if that is the rows' own, or else 'skip'"
        raise block.error(unused, f"is not read, but names each row's {role}; {advice}")
