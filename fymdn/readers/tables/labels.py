"""What each row belongs to: its set, reaction, energy and stage."""

import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.quantities import INSTRUMENTS, NUBAR, QUANTITIES, STAGES
from fymdn.reactions import MEV, THERMAL_MEV, Reaction, lowered, reaction_and_energy
from fymdn.readers.tables import cells
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.headings import CITATIONS, parse
from fymdn.readers.tables.notation import is_missing
from fymdn.readers.tables.options import Options, may_not_be_mev
from fymdn.readers.tables.roles import Series


def of_rows(block: Block, series: Series, name: str, options: Options) -> pd.DataFrame:
    """All columns of the long-form table but the masses and the values."""
    rows = pd.DataFrame(_sets(block, name, options.dataset))
    rows["reaction"], rows["energy_mev"] = _reactions(block, series, options)
    for role, allowed, default, asked in (
        ("quantity", (*QUANTITIES,), series.quantity, options.quantity),
        ("stage", STAGES, series.stage, options.stage),
        ("scale", ("absolute", "relative"), None, None),
        ("instrument", INSTRUMENTS, None, None),
    ):
        texts = block.texts(block.one(role))
        words = {text: _word(text, allowed) for text in set(texts)}
        rows[role] = [words[text] or default for text in texts]
        known = rows[role].isin(allowed) | rows[role].isna()
        block.refuse(~known, f"has a {role} other than {allowed}")
        if asked:
            differs = (rows[role] != asked) & ((rows["quantity"] != NUBAR) | (role != "stage"))
            block.refuse(differs, f"contradicts {role}={asked!r}")
    rows["resolution"] = block.numbers(block.one("resolution"), "resolution")
    block.refuse((rows["resolution"] < 0) | (rows["resolution"] > 30), "has no FWHM of 0 to 30 u")
    if options.resolution is not None:
        differs = (rows["resolution"] - options.resolution).abs() > 1e-9
        block.refuse(differs, f"contradicts resolution={options.resolution:g}")
        rows["resolution"] = options.resolution
    rows["energy_spread_mev"] = _energies(block, block.one("energy_spread_mev"))
    return rows.assign(**_carried(block))


def _word(text: str, allowed: tuple[str, ...]) -> str:
    if is_missing(text):
        return ""
    if allowed == STAGES:
        return parse(text).stage or text
    return re.sub(r"[ -]", "_", text.lower())


def _sets(block: Block, name: str, asked: str | None) -> dict[str, list[str]]:
    # A no-break space must not split a set in two.
    datasets, experiments = (
        [" ".join(text.split()) for text in block.texts(block.one(role))]
        for role in ("dataset", "experiment")
    )
    if any(datasets):
        block.refuse([not cell for cell in datasets], "has no dataset")
    entry = ""
    if numbers := block.remarks.exfor_numbers():
        number, *others = numbers
        if others and asked is None and not any(datasets):
            problem = f"leaves open which of {', '.join(numbers)} the table is; pass dataset="
            raise block.grid.error(numbers[number], problem)
        if not others:
            name, entry = number if len(number) > 5 else name, number[:5]
    datasets = [d or e or name for d, e in zip(datasets, experiments, strict=True)]
    if asked is not None:
        if len(set(datasets)) > 1:
            raise ValueError(
                f"{block.grid.source} names several datasets, so dataset= cannot name it"
            )
        datasets = [str(asked)] * len(datasets)
    return {
        "dataset": datasets,
        "experiment": [
            e or (d[:5] if is_subentry(d) else entry or d)
            for e, d in zip(experiments, datasets, strict=True)
        ],
    }


def is_subentry(name: str) -> bool:
    return re.fullmatch(r"[1-4]\d{7}(\..+)?", name) is not None


def _carried(block: Block) -> dict[str, Any]:
    """The columns that pass through as they are."""
    carried: dict[str, Any] = {}
    for role in (*CITATIONS, "year", "screened"):
        if (column := block.one(role)) is not None:
            carried[role] = block.texts(column)
            if role == "year":
                carried[role] = block.numbers(column, role)
            elif role == "screened":
                carried[role] = [text.lower() == "true" for text in carried[role]]
    if block.is_saved and block.find("correlation_id"):
        carried["correlation"] = [
            tuple(np.array(text.strip("(,)").split(","), float).tolist()) if text else np.nan
            for text in block.texts(block.one("correlation"))
        ]
        carried["correlation_index"] = block.numbers(block.one("correlation_index"), "index")
        carried["correlation_id"] = [t or None for t in block.texts(block.one("correlation_id"))]
    return carried


def _reactions(block: Block, series: Series, options: Options) -> tuple[list[str], list[float]]:
    """Each row's reaction and energy, from its cells, the heading, the remarks and the caller."""
    reaction, asked = options.reaction, options.energy()
    texts = block.texts(block.one("reaction"))
    if not any(texts) and (said := block.remarks.reactions()):
        if reaction is None and len(said) == 1:
            reaction = next(iter(said))
        elif reaction is not None and str(Reaction.parse(reaction)) not in said:
            raise block.grid.error(next(iter(said.values())), f"contradicts reaction={reaction!r}")

    column = block.one("energy")
    energies = _energies(block, column)
    if column is not None and block.headings[column].key in ("e", "energy") and not block.is_saved:
        block.refuse(
            energies > 40,
            "has an energy that may be the fragments'; head it 'En (MeV)' or 'TKE', or name it "
            "with columns=",
        )
    heading = None if series.values is None else block.headings[series.values]
    if heading and heading.energy_mev is not None:
        block.refuse(np.abs(energies - heading.energy_mev) > 1e-9, f"contradicts {heading.text!r}")
        energies = np.full(len(texts), heading.energy_mev)
    induced = reaction is not None and not Reaction.parse(reaction).spontaneous
    if induced and np.isnan(energies).all() and (stated := block.remarks.energies()):
        if asked is not None and not np.isclose(list(stated), asked, rtol=0.02, atol=1e-7).any():
            row = next(iter(stated.values()))
            raise block.grid.error(row, f"contradicts energy_mev={options.energy_mev!r}")
        if asked is None and np.ptp(list(stated)) < 1e-7:
            asked = next(iter(stated))
    elif asked is not None:
        differs = ~np.isclose(energies, asked, rtol=0.02, atol=0) & ~np.isnan(energies)
        block.refuse(differs, f"contradicts energy_mev={options.energy_mev!r}")

    @cache
    def checked(text: str, energy: float | None) -> tuple[str, float]:
        if not (text or reaction):
            raise ValueError("the reaction is missing; pass one, such as reaction='U-235(n,f)'")
        system, value = reaction_and_energy(text or reaction, energy)
        if text and reaction and system != Reaction.parse(reaction):
            raise ValueError(f"the reaction {text!r} contradicts reaction={reaction!r}")
        return str(system), value

    pairs = []
    for row, text, energy in zip(block.rows, texts, energies, strict=True):
        try:
            pairs.append(checked(text, asked if np.isnan(energy) else energy))
        except ValueError as error:
            raise ValueError(f"{block.grid.where(row)}: {error}") from None
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _energies(block: Block, column: int | None) -> Array:
    if column is None:
        return np.full(len(block.rows), np.nan)
    texts = [lowered(text) for text in block.texts(column)]
    thermal = np.isin(texts, ["thermal", "th"])
    split = [
        re.fullmatch(r"(.*?) ?(milliev|[mk]?ev)?", "" if t else text, re.DOTALL)
        for text, t in zip(texts, thermal, strict=True)
    ]
    bare = [match[1] for match in split if match]
    ranges = [bool(re.fullmatch(r"\d+(\.\d\d?)?[-–][\d.]+", text)) for text in bare]
    block.refuse(ranges, "has a range of energies; give its middle, and a column 'energy spread'")
    values, _ = cells.numbers(block.grid, block.rows, bare, "energy")
    stated = next((unit for unit in block.headings[column].units if unit in MEV), "")
    factors = np.array([MEV.get(match[2] or stated, np.nan) for match in split if match])
    block.refuse(
        np.isnan(factors) & may_not_be_mev(values),
        "has an energy that may not be in MeV; put its unit in the heading",
    )
    return np.where(thermal, THERMAL_MEV, values * np.nan_to_num(factors, nan=1.0))
