"""Counts against fragment mass and total kinetic energy, from EXFOR or a plain table."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fymdn.checks import finite_array
from fymdn.quantities import PRE_NEUTRON, YIELD
from fymdn.readers import exfor, is_exfor
from fymdn.readers.exfor.codes import Code, meaning
from fymdn.readers.exfor.fields import energies, merged_fields, refuse_gates
from fymdn.readers.exfor.records import Subentry, Unusable
from fymdn.readers.tables import cells, layout, roles
from fymdn.readers.tables.columns import points
from fymdn.readers.tables.options import Columns, Options
from fymdn.table import CURVE

# One fragment has at most about 125 MeV, and the two together average more than 150.
_LEAST_TOTAL_MEV = 135


def read_counts(
    source: str | PathLike[str] | pd.DataFrame,
    subentry: str | None = None,
    *,
    reaction: str | None = None,
    energy_mev: float | str | None = None,
    events: float | None = None,
    stage: str | None = None,
    columns: Columns = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """A joint pre-neutron table, as `dataset, reaction, energy_mev, mass, tke_mev, counts`.

    `source` is an EXFOR file, in which `subentry` chooses among several, or a table with the
    columns A, TKE and Y. If Y is normalised, `events` scales each energy's cells to that total.
    The other arguments are those of `read`, and are for tables.
    """
    path = None if isinstance(source, pd.DataFrame) else Path(source).expanduser()
    if path and is_exfor(path):
        if any(value is not None for value in (reaction, energy_mev, stage, columns, sheet)):
            raise ValueError(f"{path} is an EXFOR file, to which only subentry= and events= apply")
        table = _from_exfor(path, subentry)
    elif subentry is not None:
        raise ValueError(f"{path or 'a DataFrame'} is no EXFOR file, so subentry= does not apply")
    else:
        options = Options(reaction, energy_mev, columns=columns, stage=stage)
        table = _from_table(cells.load(source, sheet), options)
    if events is not None:
        if not finite_array("events", events) > 0:
            raise ValueError(f"events is {events}; it must be positive")
        table["counts"] *= events / table.groupby(CURVE)["counts"].transform("sum")
    return table[[*CURVE, "mass", "tke_mev", "counts"]]


def _from_table(grid: cells.Grid, options: Options) -> pd.DataFrame:
    parts = []
    for block in layout.blocks(grid, options):
        found = roles.chosen(block, [s for s in roles.every_series(block) if s.quantity == YIELD])
        if (kinetic := block.one("tke")) is None or len(found) != 1:
            raise block.error(
                None, "it is no table of A, TKE and one yield; name them with columns="
            )
        roles.refuse_open_remarks(block, found[0], [])
        rows = points(block, found[0], alone=True)
        rows = rows.assign(tke_mev=block.numbers(kinetic, "TKE")[rows.index], counts=rows["yield"])
        block.refuse(rows["stage"] != PRE_NEUTRON, "is post-neutron, and the model pre-neutron")
        block.refuse(rows["tke_mev"].isna(), "has no TKE")
        block.refuse(rows["counts"] < 0, "has a negative count")
        parts.append(rows)
    table = pd.concat(parts, ignore_index=True)
    if not table.duplicated([*CURVE, "mass"]).any():
        raise ValueError(f"{grid.source} has one TKE for each mass, so it is no joint table")
    if table.duplicated([*CURVE, "mass", "tke_mev"]).any():
        raise ValueError(f"{grid.source} repeats cells; tell the sets apart in a column 'dataset'")
    if problem := _problem(table):
        raise ValueError(f"{grid.source} has {problem}")
    table.attrs["skipped"] = tuple(grid.notes)
    return table


def _from_exfor(source: Path, subentry: str | None) -> pd.DataFrame:
    reasons: list[str] = []
    found = dict(exfor.datasets(source, _counts, reasons, only=subentry))
    if len({name[:8] for name in found}) > 1:
        raise ValueError(f"{source} has joint counts in {', '.join(found)}; choose with subentry=")
    if not found:
        held = "; ".join(reasons[:12]) or f"there is no subentry {subentry}"
        raise ValueError(f"{source} has no counts against mass and TKE. {held}")
    return pd.concat(found.values(), ignore_index=True)


def _counts(subentry: Subentry, pointer: str, code: Code, *others: Code) -> pd.DataFrame:
    if others or (code.product, code.branch, code.parameter[:2]) != ("MASS", "PRE", "FY"):
        raise Unusable(meaning(code.branch) or "not pre-neutron yields against mass")
    fields = merged_fields(subentry, pointer)
    kinetic = fields.get("TKE") or fields.get("E")
    if kinetic is None or "MASS" not in fields:
        raise Unusable("not a table of mass and kinetic energy")
    refuse_gates(fields, ("MASS", kinetic.heading))
    cells = {
        "mass": fields["MASS"].values,
        "tke_mev": kinetic.values,
        "counts": fields["DATA"].values,
    }
    case = {"reaction": str(code.reaction), "energy_mev": energies(fields, code.reaction)}
    table = pd.DataFrame(case | cells).dropna()
    if (table["counts"] % 1).any() or table["counts"].min() < 0:
        raise Unusable("not numbers of events")
    if problem := _problem(table):
        raise Unusable(problem)
    return table


def _problem(table: pd.DataFrame) -> str:
    if not table["counts"].any():
        return "no counts"
    # The total kinetic energy may be headed "E", so its size decides what it is.
    one = np.average(table["tke_mev"], weights=table["counts"]) < _LEAST_TOTAL_MEV
    return "the kinetic energy of one fragment, not the total" * bool(one)
