"""What a column's cells show it to be, where its heading is vague or wrong."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fymdn import nuclides, quantities
from fymdn.quantities import MEAN_CHARGE, MULTIPLICITIES, NEUTRONS, TKE, TKE_WIDTH, YIELD
from fymdn.readers.tables import notation, units
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.headings import KINDS_OF_ROWS, MEASURED, WIDTH, Heading

# These headings have other meanings too, so their cells must bear them out.
_PROOFS: dict[str, Callable[[str], object]] = {
    "target|system": nuclides.heavy,
    "entry|exfor": re.compile(r"\w\d{4}").match,
    "library": lambda text: not notation.is_number(text),
    "monitor$": nuclides.product,
}
_MEANS = {"tke|ek|kinetic": TKE, "z|charge": MEAN_CHARGE, "nu|ν": NEUTRONS}


def settled(block: Block) -> Block:
    """The block, with the roles that its cells leave no doubt of."""
    own = [_settled(block, i) for i in range(len(block.headings))]
    block = replace(block, headings=own)
    if len(mass := block.find("mass")) == len(charge := block.find("charge")) == 1:
        masses, charges = block.numbers(mass[0], "mass"), block.numbers(charge[0], "charge")
        if (1.9 * masses < charges).all():
            own[mass[0]], own[charge[0]] = own[charge[0]], own[mass[0]]
            block.grid.notes.append("the headings of the mass and the charge were swapped")
        elif (charges % 1 > 0).any():
            own[charge[0]] = replace(own[charge[0]], role="other")
    return block


def _settled(block: Block, i: int) -> Heading:
    heading, by_nuclide = block.headings[i], block.find("nuclide", "charge")
    role, key = heading.role, heading.key
    if role in ("uncertainty", "resolution", TKE_WIDTH) and re.fullmatch(WIDTH, key):
        return _width_or_error(block, i)
    if any(heading.says(words) and not block.holds(i, test) for words, test in _PROOFS.items()):
        role = None
    elif role == "nuclide" and block.holds(i, nuclides.heavy):
        role = "reaction"
    elif key in ("", "name") and role != YIELD and block.holds(i, nuclides.is_product):
        role = "nuclide"
    elif key in ("m", "i") and by_nuclide and block.holds(i, re.compile(r"-?[0-3]\b|[gm]").match):
        role = "isomer"
    elif role is None and by_nuclide and block.holds(i, lambda text: text.lower() in KINDS_OF_ROWS):
        role = "quantity"
    elif heading.is_any_energy and by_nuclide and block.holds(i, notation.is_number):
        # A neutron energy is shared by the nuclides that were measured at it, and a γ line is not.
        products = list(zip(*map(block.texts, by_nuclide + block.find("mass")), strict=True))
        pairs = set(zip(energies := block.texts(i), products, strict=True))
        if len(set(products)) > 2 and len(set(energies)) >= 0.9 * len(pairs):
            role = "gamma_line"
    elif role == TKE and block.find(YIELD, NEUTRONS):
        # Beside other data, the energy of one fragment is passed over.
        role = TKE if (_in_mev(block, i) >= quantities.LEAST_TKE_MEV).any() else "other"
    return replace(heading, role=role)


def _width_or_error(block: Block, i: int) -> Heading:
    """The σ beside a mean may be its error, or the width of what it is the mean of."""
    heading = block.headings[i]
    named = [mean for words, mean in _MEANS.items() if heading.says(words)]
    before = [str(h.role) for h in block.headings[:i] if h.role in MEASURED and h.role != TKE_WIDTH]
    mean = (named or before[::-1] or [YIELD])[0]
    if (widths := quantities.QUANTITIES[mean].widths) is None:
        unknown = "other" if heading.says("(sigma|σ)a$") else None
        return replace(heading, role=unknown) if heading.role == TKE_WIDTH else heading
    sigmas = units.as_sigma(heading, _in_mev(block, i), np.nan)[0]
    size = np.median(sigmas[sigmas > 0]) if (sigmas > 0).any() else 0
    if heading.role == "resolution":
        of_masses = re.search(r"\b(am)?u\b", heading.text) or mean in MULTIPLICITIES
        if of_masses or not widths[0] <= size <= widths[1]:
            return heading
    elif "percent" in heading.units or (size < widths[0] and not heading.says(units.SURE_WIDTH)):
        owners = MULTIPLICITIES if mean == NEUTRONS else (mean,)
        return replace(heading, role="uncertainty", error_of=owners if named else ())
    by_mass = mean == TKE and block.find("mass", "mass_min")
    return replace(heading, role=TKE_WIDTH if by_mass else "other")


def _in_mev(block: Block, i: int) -> np.ndarray:
    unit = units.FACTORS[units.of_energy(block.headings[i].units)]
    return block.numbers(i, block.name(i)) * unit ** (1 + block.headings[i].says("var|2"))
