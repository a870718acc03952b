"""Which mass or nuclide each row is of, and which it is measured against."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fymdn import isobars, nuclides, quantities
from fymdn.checks import Array
from fymdn.physics.charge import divides_chain
from fymdn.quantities import BY_ELEMENT, QUANTITIES, RATIOS, YIELD
from fymdn.reactions import Reaction
from fymdn.readers.tables import notation
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.roles import Series
from fymdn.table import DENOMINATOR

_MAY_BE_OF_NUCLIDES = (YIELD, *BY_ELEMENT, *RATIOS)


def of_rows(block: Block, series: Series) -> dict[str, Array]:
    """The masses; and the charges and states, if the table has them and the quantity can."""
    found = {edge: block.numbers(block.one(edge), "mass") for edge in ("mass_min", "mass_max")}
    block.refuse(found["mass_min"] > found["mass_max"], "has a bin that ends before it starts")
    masses, middle = block.numbers(series.mass, "mass"), sum(found.values()) / 2
    found["mass"] = np.where(np.isnan(masses), middle, masses)
    found["partner"] = block.numbers(block.one("partner", series.masses[1:]), "mass")
    if block.find("charge", "nuclide", "isomer") and series.quantity in _MAY_BE_OF_NUCLIDES:
        side = block.headings[series.mass or 0].side
        charges = [i for i in block.find("charge") if block.headings[i].side == side]
        found["charge"] = block.numbers(block.one("charge", charges or None), "charge")
        states = block.texts(block.one("isomer"))
        found["isomer"] = _parsed(block, states, nuclides.state, "state such as 0, 1 or m", np.nan)
        for name, named in zip(nuclides.Nuclide._fields, _nuclides(block, "nuclide"), strict=True):
            block.refuse(np.abs(found[name] - named) > 0, f"contradicts itself on the {name}")
            found[name] = np.where(np.isnan(named), found[name], named)
        block.refuse(np.isnan(found["charge"]) & (found["isomer"] > 0), "has a state but no charge")
    if block.find("monitor"):
        found["monitor_mass"] = _nuclides(block, "monitor")[1]
    return found


def completed(block: Block, series: Series, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with a stage, a state and a denominator. Each must have its quantity's axes."""
    compounds = {name: Reaction.parse(name).compound_mass for name in rows["reaction"].unique()}
    compound = rows["reaction"].map(compounds)
    least = np.where(rows["quantity"].isin(quantities.MOMENTS) | block.is_saved, 1e-9, 1)
    for i in rows.index[outside := (rows["mass"] < least) | (rows["mass"] >= compound)]:
        problem = f"has the mass {rows.mass[i]:g}, which no fragment of {rows.reaction[i]} has"
        block.refuse(rows["yield"][[i]] != 0, problem)
        block.grid.note(block.rows[i], "a row of zeros")
    rows = rows[~outside] if outside.any() else rows

    unstaged, charges = rows["stage"].isna(), rows.get("charge", rows["mass"] * np.nan)
    # Products are listed by name, or with one charge a mass. Fragments come in whole isobars.
    doubt = unstaged & (rows["quantity"] == YIELD) & charges.notna() & rows["partner"].isna()
    if doubt.any() and (block.find("nuclide") or not isobars.are_resolved(rows)):
        advice = "pass stage= if they are cumulative, or quantity='independent_yield'"
        raise block.error(None, f"it lists single nuclides, as post-neutron yields do; {advice}")
    usual = rows["quantity"].map({name: own.stage for name, own in QUANTITIES.items()})
    rows = rows.assign(stage=rows["stage"].where(~unstaged, usual))

    massless = rows["quantity"].isin(quantities.MASSLESS)
    block.refuse(rows["mass"].isna() & ~massless, "has no mass")
    block.refuse(rows["mass"].notna() & massless, "has a mass, on which its quantity cannot depend")
    block.refuse(rows["quantity"].isin(BY_ELEMENT) & (charges % 1 != 0), "has no whole charge")
    if series.masses[1:]:
        lost = compound[rows.index] - rows["mass"] - rows["partner"]
        most = 0.5 * (rows["stage"] == quantities.PRE_NEUTRON) + rows["energy_mev"] / 5
        problem = "has two masses that are not a pre-neutron pair of this reaction"
        block.refuse((lost < -0.5) | (lost > most), f"{problem}; with columns=, name one 'skip'")
    if "isomer" in rows:
        rows["isomer"] = _states(block, rows)
    return _with_denominators(block, series, rows) if rows["quantity"].isin(RATIOS).any() else rows


def _states(block: Block, rows: pd.DataFrame) -> pd.Series:
    """Where states add up, "Te-133" beside "Te-133m" is the ground state and not their total."""
    states = rows["isomer"].copy()
    if (states > 0).any() and not (states == 0).any():
        nuclide = [rows[column] for column in (*isobars.POINT, "charge")]
        bare = states.isna() & (states > 0).groupby(nuclide, dropna=False).transform("any")
        for i in () if block.holds(block.one("isomer"), notation.is_number) else rows.index[bare]:
            if rows["quantity"][i] != YIELD or divides_chain(rows["charge"][i], rows["mass"][i]):
                states[i] = 0
                block.grid.note(block.rows[i], "read as the ground state")
    return states.mask(states == nuclides.TOTAL)


def _with_denominators(block: Block, series: Series, rows: pd.DataFrame) -> pd.DataFrame:
    texts = [text or series.heading.denominator for text in block.texts(block.one("denominator"))]
    named = pd.DataFrame([_denominator(texts[i]) for i in rows.index], rows.index)
    named = rows.reindex(columns=DENOMINATOR).combine_first(named)
    # In a column of its own, a blank state is the total.
    isomeric = rows["quantity"] == quantities.ISOMERIC_RATIO
    known = named.notna().any(axis=1) | (isomeric & ("denominator_isomer" in rows))
    advice = "With columns=, name it 'm/g', 'm/(m+g)' or like 'Ratio to Mo-99'"
    block.refuse(rows["quantity"].isin(RATIOS) & ~known, f"is a ratio to what? {advice}")
    rows = rows.assign(**named.replace({"denominator_isomer": {nuclides.TOTAL: np.nan}}))
    unnamed = isomeric.all() and not block.is_saved
    return rows.assign(isomer=rows["isomer"].fillna(1)) if unnamed else rows


def _denominator(text: str) -> dict[str, Any]:
    if (state := nuclides.state(text)) is not None:
        return {"denominator_isomer": state}
    with suppress(ValueError):
        return {"denominator_reaction": str(Reaction.parse(text))}
    nuclide = nuclides.product(text.strip("()"))
    return {f"denominator_{name}": n for name, n in nuclide._asdict().items()} if nuclide else {}


def _nuclides(block: Block, role: str) -> Array:
    """The charges, masses and states. If one code ends in a state, as 551370 does, all do."""
    texts, what = block.texts(block.one(role)), "product such as Cs-137, 135mXe or 55137"
    stated = any((number := notation.parse(text)) and number.value >= 1e5 for text in set(texts))
    return _parsed(block, texts, lambda text: nuclides.product(text, stated), what, [np.nan] * 3).T


def _parsed(block: Block, texts: list[str], parse: Any, what: str, blank: Any) -> Array:
    found = {text: blank if notation.is_missing(text) else parse(text) for text in set(texts)}
    block.refuse([found[text] is None for text in texts], f"names no {what}")
    return np.array([found[text] for text in texts], float)
