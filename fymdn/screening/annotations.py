"""Applies data/catalogue.toml: what only the free text of an EXFOR entry reveals."""

import tomllib
from collections.abc import Iterator
from typing import Any

import numpy as np

from fymdn.resources import shipped
from fymdn.screening.curve import Curve


def records() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads((shipped("data") / "catalogue.toml").read_text(encoding="utf-8"))


def apply(curves: list[Curve]) -> None:
    catalogue = records()
    groups = {
        entry: min(group["entries"])
        for group in catalogue["experiment"]
        for entry in group["entries"]
    }
    for curve in curves:
        if curve.settled:
            continue
        curve.rows = curve.rows.assign(experiment=groups.get(curve.experiment, curve.experiment))
        found = {
            kind: list(_about(curve, items))
            for kind, items in catalogue.items()
            if kind != "experiment"
        }
        curve.explained = bool(found["acceptance"] or found["exclusion"])
        for record in found["exclusion"]:
            curve.exclude("catalogue", record["reason"])
        for record in found["correction"]:
            energy = curve.energy * record["energy_factor"]
            # A later version of the entry may have mended the unit itself.
            wrong = curve.energy < record["reported_below_mev"]
            if wrong and curve.finds(
                "catalogue", record["reason"], f"energy set to {energy:g} MeV"
            ):
                curve.rows = curve.rows.assign(energy_mev=round(energy, 9))
        for record in found["most_probable"]:
            if curve.finds("catalogue", record["reason"], "read as the most probable mass"):
                curve.quantity = curve.quantity.replace("mean", "peak")
                curve.rows = curve.rows.assign(quantity=curve.quantity)


def _about(curve: Curve, items: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    subentry, _, pointer = curve.dataset.partition(".")
    for item in items:
        if item["subentry"] == subentry and item.get("pointer", pointer) == pointer:
            energies = item.get("energies_mev", [curve.energy])
            if np.isclose(energies, curve.energy, rtol=1e-3, atol=0).any():
                yield item
