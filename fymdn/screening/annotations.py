"""Applies data/catalogue.toml: what only the free text of an EXFOR entry reveals."""

import re
import tomllib
from collections import defaultdict
from typing import Any

import numpy as np

from fymdn.quantities import CHARGES, DETECTOR, ENERGIES_AND_CHARGES, KINETIC, MASSLESS, MOMENTS
from fymdn.resources import bundled
from fymdn.screening.curve import Curve

Record = dict[str, Any]


def records() -> dict[str, list[Record]]:
    return tomllib.loads((bundled("data") / "catalogue.toml").read_text(encoding="utf-8"))


def apply(curves: list[Curve]) -> None:
    catalogue = records()
    groups = {
        entry: group["entries"][0]
        for group in catalogue.pop("experiment")
        for entry in group["entries"]
    }
    series = {name: own["sets"][0] for own in catalogue.pop("series") for name in own["sets"]}
    about = defaultdict(list)
    for kind, items in catalogue.items():
        for record in items:
            for name in record["sets"]:
                about[name].append((kind, record))
    for curve in curves:
        if curve.settled:
            continue
        if curve.experiment in groups:
            curve.rows = curve.rows.assign(experiment=groups[curve.experiment])
        if curve.quantity in ENERGIES_AND_CHARGES and curve.experiment in series:
            curve.rows = curve.rows.assign(experiment=series[curve.experiment])
        found = [pair for name in _names(curve.dataset) for pair in about[name]]
        for kind, record in [(k, r) for k, r in found if _at_energy(curve, r)]:
            _ACTIONS[kind](curve, record)


def _names(dataset: str) -> set[str]:
    """The entry, subentry and pointer of a dataset. `read_files` may add a file to its name."""
    match = re.fullmatch(r"((\w\d{4})(?:\d{3})?)(\.\w)?( \(.*\))?", dataset)
    return {match[2], match[1], match[1] + (match[3] or "")} if match else set()


def _at_energy(curve: Curve, record: Record) -> bool:
    energies = record.get("energies_mev", [curve.energy])
    return bool(np.isclose(energies, curve.energy, rtol=1e-3, atol=0).any())


def _exclude(curve: Curve, record: Record) -> None:
    if "masses" in record:
        rows = np.flatnonzero(np.isin(curve.masses, record["masses"]))
        curve.drop("catalogue", record["reason"], rows)
    else:
        curve.explained = True
        curve.exclude("catalogue", record["reason"])


def _accept(curve: Curve, record: Record) -> None:
    curve.explained = True


def _correct(curve: Curve, record: Record) -> None:
    changes = {column: record[column] for column in _CORRECTED if column in record}
    # A later version of the entry may have mended a unit itself.
    if "energy_factor" in record and curve.energy < record["reported_below"]:
        changes["energy_mev"] = round(curve.energy * record["energy_factor"], 9)
    action = ", ".join(f"{column} set to {value}" for column, value in changes.items())
    if changes and curve.finds("catalogue", record["reason"], action):
        curve.rows = curve.rows.assign(**changes)
    if "yield_factor" in record and curve.yields.max() < record["reported_below"]:
        factor = record["yield_factor"]
        if curve.finds("catalogue", record["reason"], f"multiplied by {factor:g}"):
            curve.rescale(factor)


def _most_probable(curve: Curve, record: Record) -> None:
    if curve.quantity not in MOMENTS:
        return
    if curve.finds("catalogue", record["reason"], "read as the most probable mass"):
        curve.rows = curve.rows.assign(quantity=curve.quantity.replace("mean", "peak"))


def _describe(curve: Curve, record: Record) -> None:
    """An instrument and its resolution are no fault of the data, so they make no finding."""
    if curve.quantity in (*MOMENTS, *MASSLESS, *CHARGES):
        return
    kind = record.get("kind", curve.instrument) if curve.products else DETECTOR
    coded = curve.rows["resolution"] if kind == DETECTOR else np.nan
    curve.rows = curve.rows.assign(instrument=kind, resolution=record.get("resolution", coded))


def _calibrated(curve: Curve, record: Record) -> None:
    if curve.quantity in KINETIC:
        curve.rows = curve.rows.assign(calibration=record["standard"])


_CORRECTED = ("reaction", "energy_mev", "energy_spread_mev", "scale", "quantity")
_ACTIONS = {
    "exclusion": _exclude,
    "acceptance": _accept,
    "correction": _correct,
    "most_probable": _most_probable,
    "instrument": _describe,
    "calibration": _calibrated,
}
