"""Each row's reaction and energy: from its cells, its heading, the remarks and the caller."""

import math
import re
from functools import cache

import numpy as np

from fymdn import spectra
from fymdn.checks import Array
from fymdn.reactions import MEV, THERMAL_MEV, Reaction, lowered, reaction_and_energy
from fymdn.readers.tables import cells
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.headings import Heading
from fymdn.readers.tables.options import may_not_be_mev


def of_rows(block: Block, heading: Heading) -> tuple[list[str], list[float], list[float]]:
    """The reactions, the energies, and the spreads of the spectra that are given by name."""
    reaction, asked = block.options.reaction, block.options.energy()
    texts = [text or heading.reaction for text in block.texts(block.one("reaction"))]
    if reaction is None and not any(texts) and len(said := block.remarks.about("reaction")) == 1:
        reaction = next(iter(said))

    given = energies(block, column := block.one("energy"))
    if column is not None and block.headings[column].is_any_energy:
        advice = "head it 'En (MeV)' or 'TKE', or name it with columns="
        block.refuse(given > 40, f"has an energy that may be the fragments'; {advice}")
    if heading.energy_mev is not None:
        block.refuse(np.abs(given - heading.energy_mev) > 1e-9, f"contradicts {heading.text!r}")
        given = np.full(len(texts), heading.energy_mev)
    induced = reaction is None or not Reaction.parse(reaction).spontaneous
    contradiction = f"contradicts energy_mev={block.options.energy_mev!r}"
    if induced and np.isnan(given).all() and (stated := block.remarks.about("energy")):
        if asked is not None and not np.isclose(list(stated), asked, rtol=0.02, atol=1e-7).any():
            block.refuse_remark(stated, contradiction)
        if asked is None and np.ptp(list(stated)) < 1e-7:
            asked = next(iter(stated))
    elif asked is not None:
        block.refuse(np.abs(given - asked) > 0.02 * asked, contradiction)

    @cache
    def checked(text: str, projectile: str, energy: float | None) -> tuple[Reaction, float]:
        if not (text or reaction):
            raise ValueError("the reaction is missing; pass one, such as reaction='U-235(n,f)'")
        if projectile:
            text = f"{(text or reaction or '').partition('(')[0]}({projectile},f)"
        elif text and not re.search(r"(?i)\(|sf", text):
            if not (reaction or energy):
                raise ValueError(f"{text} needs energy_mev=, or writing as '{text}(sf)'")
            text += "(n,f)" if induced else "(sf)"
        # In a table of several reactions, an energy that is given once is that of the induced ones.
        spontaneous = text and Reaction.parse(text).spontaneous and energy == asked
        system, value = reaction_and_energy(text or reaction, None if spontaneous else energy)
        if text and reaction and system != Reaction.parse(reaction):
            problem = f"contradicts reaction={reaction!r}; leave that out to read every reaction"
            raise ValueError(f"the reaction {text!r} {problem}")
        return system, value

    pairs, projectiles = [], block.texts(block.one("projectile"))
    for row, text, projectile, energy in zip(block.rows, texts, projectiles, given, strict=True):
        try:
            pairs.append(checked(text, projectile, asked if math.isnan(energy) else energy))
        except ValueError as error:
            lines = [f" ({block.name(i)} holds γ lines)" for i in block.find("gamma_line")]
            raise ValueError(f"{block.grid.where(row)}: {error}{''.join(lines[:1])}") from None
    _refuse_other_fission(block, set(pairs))
    names = {system: str(system) for system, _ in set(pairs)}
    cells_or_asked = (text or block.options.energy_mev for text in block.texts(column))
    found = [
        spectra.of_fissions(spectra.NAMED[name], system.threshold_mev)
        if name and not system.spontaneous
        else (energy, math.nan)
        for (system, energy), name in zip(pairs, map(spectra.name_of, cells_or_asked), strict=True)
    ]
    return [names[system] for system, _ in pairs], [e for e, _ in found], [s for _, s in found]


def _refuse_other_fission(block: Block, read: set[tuple[Reaction, float]]) -> None:
    """What the remarks say of the reaction must hold for some of the rows."""
    said, causes, targets = map(block.remarks.about, ("reaction", "cause", "target"))
    thermal = all(0 < energy < 1e-3 for _, energy in read)
    if "fast" in causes and thermal and not block.remarks.about("energy"):
        raise block.grid.error(causes["fast"], "speaks of fast neutrons, and the energy is thermal")
    if "another projectile" in causes and not said:
        problem = "names another reaction; only (n,f) and spontaneous fission are read"
        raise block.grid.error(causes["another projectile"], problem)
    true: set[object] = set()
    for own, _ in read:
        true |= {str(own), (own.charge, own.target_mass), (own.charge, own.compound_mass)}
        true |= {"spontaneous"} if own.spontaneous else {"induced", "fast"}
    for claims in [said] if said else [{name[:2]: row for name, row in targets.items()}, causes]:
        if not true & set(claims):
            block.refuse_remark(claims, f"contradicts reaction={str(min(read)[0])!r}")


def energies(block: Block, column: int | None) -> Array:
    if column is None:
        return np.full(len(block.rows), np.nan)
    texts, split = block.texts(column), {}
    stated = min(block.headings[column].units & set(MEV), default="")
    for text in set(texts):
        number = re.sub(r" ?(milliev|[mk]?ev)$", "", own := lowered(text))
        unit = MEV.get(own[len(number) :].strip() or stated, np.nan)
        split[text] = ("1", THERMAL_MEV) if own in ("thermal", "th") else (number, unit)
        if name := spectra.name_of(own):
            split[text] = "1", spectra.NAMED[name]
    bare, factors = zip(*(split[text] for text in texts), strict=True)
    ranges = {text for text in set(bare) if re.fullmatch(r"\d+(\.\d\d?)?[-–][\d.]+", text)}
    advice = "give its middle, and a column 'energy spread'"
    block.refuse([text in ranges for text in bare], f"has a range of energies; {advice}")
    values, _ = cells.numbers(block.grid, block.rows, list(bare), "energy")
    problem = "has an energy that may not be in MeV; put its unit in the heading"
    block.refuse(np.isnan(factors) & may_not_be_mev(values), problem)
    return values * np.nan_to_num(factors, nan=1.0)
