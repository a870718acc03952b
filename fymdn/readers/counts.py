"""Counts against fragment mass and total kinetic energy, from EXFOR or a plain table."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fymdn.checks import finite_array
from fymdn.quantities import PRE_NEUTRON, YIELD
from fymdn.readers import exfor, is_exfor, tables
from fymdn.readers.exfor.records import Subentry, subentries
from fymdn.readers.tables import cells, layout, roles
from fymdn.readers.tables.options import Options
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
    columns: layout.Columns = None,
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
        table = _from_table(cells.load(source, sheet), path.stem if path else "data", options)
    if events is not None:
        if not finite_array("events", events) > 0:
            raise ValueError(f"events is {events}; it must be positive")
        table["counts"] *= events / table.groupby(CURVE)["counts"].transform("sum")
    return table[[*CURVE, "mass", "tke_mev", "counts"]]


def _from_table(grid: cells.Grid, name: str, options: Options) -> pd.DataFrame:
    blocks, notes = layout.blocks(grid, options.columns)
    account, parts = tables.Account(skipped=notes), []
    for block in blocks:
        (series, *others), _ = roles.series(block, options)
        if (kinetic := block.one("tke")) is None or others or series.quantity != YIELD:
            raise ValueError(
                f"{grid.source} is no table of A, TKE and one yield; name them with columns="
            )
        rows = tables.points(block, series, name, options, account, alone=True)
        if (rows["stage"] != PRE_NEUTRON).any():
            raise ValueError(f"{grid.source} has post-neutron masses; the model is pre-neutron")
        energies = block.numbers(kinetic, "TKE")
        block.refuse(np.isnan(energies), "has no TKE")
        block.refuse(block.numbers(series.values, "yield") < 0, "has a negative count")
        parts.append(rows.assign(tke_mev=energies[rows.index], counts=rows["yield"]))
    table = pd.concat(parts, ignore_index=True)
    if not table.duplicated([*CURVE, "mass"]).any():
        raise ValueError(f"{grid.source} has one TKE for each mass, so it is no joint table")
    if not table["counts"].any():
        raise ValueError(f"{grid.source} has no counts")
    if np.average(table["tke_mev"], weights=table["counts"]) < _LEAST_TOTAL_MEV:
        raise ValueError(f"{grid.source} has the kinetic energy of one fragment, not the total")
    if table.duplicated([*CURVE, "mass", "tke_mev"]).any():
        raise ValueError(f"{grid.source} repeats cells; tell the sets apart in a column 'dataset'")
    table.attrs["skipped"] = tuple(account.skipped)
    return table


def _from_exfor(source: Path, subentry: str | None) -> pd.DataFrame:
    found, reasons = {}, []
    for candidate in subentries(source):
        if subentry not in (None, candidate.number):
            continue
        for pointer, code in candidate.codes("REACTION"):
            name = f"{candidate.number}.{pointer}".rstrip(".")
            try:
                found[name] = _counts(candidate, pointer, code).assign(dataset=name)
            except exfor.Unusable as reason:
                reasons.append(f"{name}: {reason}")
    if len({name[:8] for name in found}) > 1:
        raise ValueError(f"{source} has joint counts in {', '.join(found)}; choose with subentry=")
    if not found:
        held = "; ".join(reasons[:12]) or f"there is no subentry {subentry}"
        raise ValueError(f"{source} has no counts against mass and TKE. {held}")
    return pd.concat(found.values(), ignore_index=True)


def _counts(subentry: Subentry, pointer: str, code: dict[str, str]) -> pd.DataFrame:
    reaction, product, parameter, _, _ = exfor.classify(code)
    if product != "MASS" or not parameter.startswith("FY"):
        raise exfor.Unusable("not yields against mass")
    fields = exfor.merged_fields(subentry, pointer)
    kinetic = fields.get("TKE") or fields.get("E")
    if kinetic is None or "MASS" not in fields:
        raise exfor.Unusable("not a table of mass and kinetic energy")
    if gates := exfor.gates(fields, ("MASS", kinetic.heading)):
        raise exfor.Unusable(f"gated on {', '.join(gates)}")
    table = pd.DataFrame(
        {
            "reaction": str(reaction),
            "energy_mev": exfor.energies(fields, reaction),
            "mass": fields["MASS"].values,
            "tke_mev": kinetic.values,
            "counts": fields["DATA"].values,
        }
    ).dropna()
    if (table["counts"] % 1).any() or table["counts"].min() < 0 or not table["counts"].any():
        raise exfor.Unusable("not numbers of events")
    # Some entries head the total kinetic energy "E", so its size decides what it is.
    if np.average(table["tke_mev"], weights=table["counts"]) < _LEAST_TOTAL_MEV:
        raise exfor.Unusable("the kinetic energy of one fragment, not the total")
    return table
