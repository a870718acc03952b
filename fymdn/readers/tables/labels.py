"""What each row belongs to: its set, quantity, stage and instrument."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fymdn.quantities import INSTRUMENTS, NUBAR, POST_NEUTRON, QUANTITIES, STAGES
from fymdn.readers.tables import conditions, headings, units
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.headings import KINDS_OF_ROWS
from fymdn.readers.tables.notation import is_missing
from fymdn.readers.tables.roles import Series

_SPELT_OUT = r"^(\d{5})[-.](\d{3})(?:-0|-(\w))?$"  # an entry, a subentry and any pointer


def of_rows(block: Block, series: Series) -> dict[str, Any]:
    """All columns of the long-form table but the places and the values."""
    rows, options = _sets(block), block.options
    rows["reaction"], rows["energy_mev"], spreads = conditions.of_rows(block, series.heading)
    for role, allowed, default, asked in (
        ("quantity", (*QUANTITIES,), series.quantity, options.quantity),
        ("stage", STAGES, series.stage, options.stage),
        ("scale", ("absolute", "relative"), None, None),
        ("instrument", INSTRUMENTS, None, None),
    ):
        texts = block.texts(block.one(role))
        words = {text: _word(text, allowed) for text in set(texts)}
        given = np.array([words[text] for text in texts], object)
        block.refuse(~np.isin(given, [*allowed, ""]), f"has a {role} other than {allowed}")
        if asked:
            staged = (rows.get("quantity", given) != NUBAR) | (role != "stage")
            block.refuse(~np.isin(given, [asked, ""]) & staged, f"contradicts {role}={asked!r}")
        rows[role] = np.where(given == "", default or np.array(np.nan, object), given)
    if (column := block.one("quantity")) is not None:
        products = [text.lower() in KINDS_OF_ROWS for text in block.texts(column)]
        rows["stage"][pd.isna(rows["stage"]) & products] = POST_NEUTRON
    widths = rows["resolution"] = block.numbers(block.one("resolution"), "resolution")
    block.refuse((widths < 0) | (widths > 30), "has no FWHM of 0 to 30 u")
    if options.resolution is not None:
        differs = np.abs(widths - options.resolution) > 1e-9
        block.refuse(differs, f"contradicts resolution={options.resolution:g}")
        rows["resolution"] = options.resolution
    stated = conditions.energies(block, block.one("energy_spread_mev"))
    rows["energy_spread_mev"] = np.where(np.isnan(stated), spreads, stated)
    return rows | _carried(block)


def is_subentry(name: str) -> bool:
    return re.fullmatch(r"[1-4]\d{7}(\..+)?", name) is not None


def _word(text: str, allowed: tuple[str, ...]) -> str:
    if is_missing(text):
        return ""
    if allowed == STAGES:
        return headings.parse(text).stage or text
    return KINDS_OF_ROWS.get(text.lower()) or re.sub(r"[ -]", "_", text.lower())


def _sets(block: Block) -> dict[str, Any]:
    name, asked = block.grid.name, block.options.dataset

    def names(*columns: int | None) -> list[str]:
        # A no-break space must not split a set in two.
        cells = zip(*map(block.texts, columns), strict=True)
        return [" ".join(" ".join(texts).split()) for texts in cells]

    # Of several columns that name the sets, an EXFOR number says most.
    entries = [i for i in block.find("dataset") if block.headings[i].says("entry|exfor")]
    datasets = names(entries[-1] if entries else block.one("dataset"))
    if entries:
        datasets = [re.sub(_SPELT_OUT, r"\1\2.\3", d).rstrip(".") for d in datasets]
    experiments = names(block.one("experiment"))
    if any(datasets):
        block.refuse([not cell for cell in datasets], "has no dataset")
    elif asked is None and not any(experiments):
        # The rows of several publications are several experiments.
        sources = names(None, *block.find("author", "year", "reference"))
        if len(set(sources) - {""}) > 1:
            datasets = sources
    entry = ""
    if numbers := block.remarks.about("entry"):
        number, *others = named = [own for own in numbers if len(own) > 5] or list(numbers)
        if others and asked is None and not any(datasets):
            problem = f"leaves open which of {', '.join(named)} the table is; pass dataset="
            raise block.grid.error(numbers[number], problem)
        if not others:
            name, entry = number if len(number) > 5 else name, number[:5]
    datasets = [d or e or name for d, e in zip(datasets, experiments, strict=True)]
    if asked is not None:
        if len(set(datasets)) > 1:
            raise block.error(None, "it names several datasets, so dataset= cannot name it")
        datasets = [str(asked)] * len(datasets)
    usual = {d: d[:5] if is_subentry(d) else entry or d for d in set(datasets)}
    experiments = [e or usual[d] for e, d in zip(experiments, datasets, strict=True)]
    return {"dataset": datasets, "experiment": experiments}


def _carried(block: Block) -> dict[str, Any]:
    """The columns that pass through as they are."""
    carried: dict[str, Any] = {}
    for role in (*headings.TEXTS, *headings.NUMBERS, "screened"):
        if (column := block.one(role)) is None:
            continue
        if role in headings.NUMBERS:
            unit = min(units.marks(block, column) & set(units.FACTORS), default="fraction")
            carried[role] = block.numbers(column, role) * units.FACTORS[unit]
        elif role == "screened":
            carried[role] = [text.lower() == "true" for text in block.texts(column)]
        else:
            blank = np.nan if role in headings.NAMES else ""
            carried[role] = [text or blank for text in block.texts(column)]
    if block.is_saved and block.find("correlation_id"):
        carried["correlation"] = [
            tuple(np.array(text.strip("(,)").split(","), float).tolist()) if text else np.nan
            for text in block.texts(block.one("correlation"))
        ]
        carried["correlation_index"] = block.numbers(block.one("correlation_index"), "index")
        carried["correlation_id"] = [t or None for t in block.texts(block.one("correlation_id"))]
    return carried
