"""Counts against fragment mass and total kinetic energy, from EXFOR."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fymdn.readers import exfor
from fymdn.readers.records import Subentry, subentries

# One fragment has at most about 125 MeV, and the two together average more than 150.
_LEAST_TOTAL_MEV = 135


def read_counts(source: str | PathLike[str], subentry: str | None = None) -> pd.DataFrame:
    """A joint pre-neutron table, as `dataset, reaction, energy_mev, mass, tke_mev, counts`.

    Name the `subentry` if the file holds several.
    """
    tables, reasons = {}, []
    for candidate in subentries(Path(source)):
        if subentry not in (None, candidate.number):
            continue
        for pointer, code in candidate.codes("REACTION"):
            name = f"{candidate.number}.{pointer}".rstrip(".")
            try:
                tables[name] = _counts(candidate, pointer, code).assign(dataset=name)
            except exfor.Unusable as reason:
                reasons.append(f"{name}: {reason}")
    if len({name[:8] for name in tables}) > 1:
        raise ValueError(f"{source} has joint counts in {', '.join(tables)}; choose with subentry=")
    if not tables:
        held = "; ".join(reasons[:12]) or f"there is no subentry {subentry}"
        raise ValueError(f"{source} has no counts against mass and TKE. {held}")
    table = pd.concat(tables.values(), ignore_index=True)
    return table[["dataset", "reaction", "energy_mev", "mass", "tke_mev", "counts"]]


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
