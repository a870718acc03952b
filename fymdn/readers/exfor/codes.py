"""A REACTION code: its terms, and the quantity of the registry that each stands for."""

import re
from typing import Any, NamedTuple

from fymdn import quantities
from fymdn.reactions import Reaction
from fymdn.readers.exfor.records import Unusable

_NOT_YIELDS = ("NU", "KE", "AKE", "ZP")  # the other parameters that are read
_BRANCHES = {
    "TER": "ternary fission",
    "PAR": "gated on part of the events",
    "CRN": "yields of pairs of fragments, and not of one nuclide",
    "SEC": "post-neutron masses",
    "CHN": "chain yields",
    "CUM": "cumulative yields",
    "IND": "independent yields",
    "PRV": "provisional masses",
}


class Code(NamedTuple):
    reaction: Reaction
    product: str
    branch: str
    parameter: str
    particle: str
    modifiers: list[str]


def terms(code: dict[str, Any]) -> list[Code]:
    """One term; a numerator and a denominator; or the four of a ratio of ratios."""
    if re.sub(r"[()]", "", code["unit_combination"]).replace("//", "/") not in (
        "/".join("%" * count) for count in (1, 2, 4)
    ):
        raise Unusable("a sum or other combination of reactions")
    first, *others = (_parse(unit["unit"]) for unit in code["code_unit"])
    states = re.fullmatch(r"(.+)-(\w+)/(\w+)", first.product)
    if first.parameter == "FY/RAT" and states and not others:
        products = (f"{states[1]}-{state}".removesuffix("-T") for state in states.groups()[1:])
        return [first._replace(product=product, parameter="FY") for product in products]
    return [first, *others]


def _parse(term: str) -> Code:
    match = re.fullmatch(r"([\w-]+)\(([^,()]+),([^()]+)\)([^,()]*),([^()]*)", term)
    if not match:
        raise Unusable("a quantity that its compiler was not sure of")
    target, projectile, process, product, rest = match.groups()
    branch, parameter, particle, modifier, kind = [*rest.split(","), "", "", "", ""][:5]
    if process != "F" or not (parameter.startswith(("FY", "AP")) or parameter in _NOT_YIELDS):
        raise Unusable("another quantity")
    if projectile not in ("0", "N"):
        raise Unusable(f"fission by the projectile {projectile}")
    if kind in ("CALC", "EVAL", "RECOM"):
        raise Unusable("calculated or evaluated, not measured")
    try:
        reaction = Reaction.parse(f"{target}({projectile},F)")
    except ValueError:
        raise Unusable(f"the target {target} is not one heavy nuclide") from None
    if reaction.spontaneous and reaction.charge < 90:
        raise Unusable("β-delayed fission: nothing lighter than thorium fissions spontaneously")
    modifiers = [m for m in (*modifier.split("/"), kind) if m]
    return Code(reaction, product, branch, parameter, particle, modifiers)


def meaning(branch: str) -> str:
    return next((meaning for key, meaning in _BRANCHES.items() if key in branch.split("/")), "")


def quantity_of(code: Code) -> tuple[str, dict[str, str | None]]:
    """The quantity that a term stands for, and the charge, mass and state that it names."""
    for name, quantity in quantities.QUANTITIES.items():
        if match := re.fullmatch(quantity.exfor, f"{code.product},{code.branch},{code.parameter}"):
            sides = ("LF", "HF") if quantity.of_masses else ("LF+HF",)
            if code.particle not in ("", "FF", *sides):
                raise Unusable(f"given for the particle {code.particle}")
            as_share = "FRC" in code.modifiers and code.product != "MASS"
            return quantities.SHARES.get(name, name) if as_share else name, match.groupdict()
    if code.parameter == "FY/DE":
        raise Unusable("yields resolved in kinetic energy")
    if code.parameter == "NU":
        raise Unusable("not the prompt neutrons of binary fission, in all or by mass")
    if code.parameter in _NOT_YIELDS:
        raise Unusable("not the pre-neutron TKE, or the charges, of all fissions")
    if code.branch in ("IND", "CUM"):
        raise Unusable("not the yield of a nuclide, its ground state or an isomer")
    raise Unusable(meaning(code.branch) or "not yields against mass, nor a mean mass")
