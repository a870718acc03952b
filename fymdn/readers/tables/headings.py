"""What a column heading means."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from fymdn.quantities import (
    MEAN_CHARGE,
    MULTIPLICITIES,
    NEUTRONS,
    NUBAR,
    PAIR_NEUTRONS,
    POST_NEUTRON,
    PRE_NEUTRON,
    STAGES,
    YIELD,
)
from fymdn.reactions import MEV, THERMAL_MEV, lowered
from fymdn.readers.tables.notation import without_latex

PROVISIONAL = "provisional"
MEASURED = (YIELD, *MULTIPLICITIES)
LABELS = ("dataset", "experiment", "reaction", "quantity", "scale", "stage", "instrument")
CITATIONS = ("author", "reference", "method", "status", "modifiers")
# Columns that only fymdn's own tables have.
BOOKKEEPING = ("screened", "correlation", "correlation_index", "correlation_id")

_OF = r"(a|af|m|za|az|atke)?"
_YIELD = (
    r"(measured|normali[sz]ed)?(fission)?(fragment)?(mass)?"
    rf"(y|yields?|yld|fy|data|values?|counts?|events|prob|probability){_OF}(exp|norm)?"
)
_NU = (
    r"(mean|average|avg)?(prompt)?"
    rf"(nu|ν|neutrons|(neutron)?multiplicity|neutronyield)(bar)?p?{_OF}"
)
_ERROR = r"(err|errs|errors?|unc|uncert|uncertainty|uncertainties|1?sigma|1?σ|sd|std(d?ev)?|±)"
_DELTA = "(d|δ|∆|delta|u|e|s)"
_KIND = r"(stat|statistical|(sys|syst|systematic)\d?|tot|total|abs|absolute)"
_TKE = r"(mean|average|avg)?(tke|ek|ekin|etot|(total)?kineticenergy)(mean)?a?"


def _error_of(name: str) -> str:
    forms = f"{_DELTA}{name}|{name}{_KIND}?{_ERROR}|{_ERROR}(of)?{name}|{name}{_KIND}"
    return f"{_KIND}?({forms}){_KIND}?"


_ROLES = {
    "mass": r"(fragment)?(a|af|m|mass|masses|massa|massnumber|massnumbera)(no)?",
    "mass_min": r"(a|mass)(min|low|from)",
    "mass_max": r"(a|mass)(max|high|to)",
    "charge": r"(nuclear|fragment)?(z|zf|charge|atomicnumber)",
    "energy": r"(incident)?(neutron)?(e|en|ein|einc|energy)(n|inc)?",
    "energy_spread_mev": r"(energy|en?)spread",
    "resolution": r"(mass)?resolution(fwhm)?|fwhm",
    "tke": _TKE,
    MEAN_CHARGE: r"(mean|average|mostprobable)(z|charge)|zp|z(mean|avg|bar)",
    "gate": rf"gate|cut|angle|(cos)?(theta|θ)|{_TKE}(min|max|low|high|cut|gate|range|bin)",
    "nuclide": r"nuclide|isotope|element|(fission)?product",
    YIELD: rf"{_YIELD}|p{_OF}|na|d[ny]d[am]",
    PAIR_NEUTRONS: rf"(pair|total){_NU}|{_NU}(pair|t|tot|total)a?",
    NEUTRONS: _NU,
    "uncertainty": rf"{_KIND}?{_ERROR}{_KIND}?|stat|statistical|(sys|syst|systematic)\d?"
    rf"|dp|{_error_of(_YIELD)}|{_error_of(f'{_NU}(pair|t|tot|total)?')}",
    # Known, so that they are taken for nothing else, but of no use here.
    "other": rf"skip|(low|high)95|spread|{_error_of(f'({_TKE}|a|m|mass|zp?|en?)')}|(ff|fp)?xs"
    rf"|{_TKE}width|width(of)?{_TKE}",
    "dataset": r"dataset|set|name|label|run",
    **{role: role.replace("_", "") for role in (*LABELS[1:], *CITATIONS, *BOOKKEEPING, "year")},
}
_STAGES = {
    PRE_NEUTRON: r"pre(neutron)?(emission)?|primary|^ff",
    POST_NEUTRON: r"post(neutron)?(emission)?|secondary|(fission)?product|^fp|chain"
    r"|cum(ulative)?|ind(ependent)?",
    PROVISIONAL: r"prov(isional)?|prv|pseudo",
}
_SIDES = {"light": r"^light|(l|light)$", "heavy": r"^heavy|(h|heavy)$"}
_UNITS = {
    "percent": r"%( ?/ ?fis\w*| per fis\w*)?|per ?cent|\bpct\b|\bpc/fis\b",
    "relative": r"\barb(itrary|\.)?([ -]?units?)?|\ba\.u\.?|\brel(ative|\.)?(?![a-z])"
    r"|/ ?(y|nu|ν)\b",
    "fraction": r"\bfraction(al)?\b|(\b(1|prt|part) ?)?/ ?fis\w*|\bper fis\w*",
} | {unit: rf"\b{unit}\b" for unit in MEV}
_NO_UNIT = (
    r"[(\[/] ?(u|amu|da|no-dim) ?([)\]]|$)| (u|amu)$|\b(at|in)\b(?! *$)|(?<=.)\b1 ?(σ|sigma)"
    r"|(\bn ?)?(/ ?|per )frag\w*|(?<=\w) ?[(\[]counts[)\]]"
)


@dataclass(frozen=True)
class Heading:
    text: str
    role: str | None  # None if it is none of ours
    key: str = ""  # its letters, without units
    units: frozenset[str] = frozenset()
    energy_mev: float | None = None  # of a column that holds one energy
    stage: str | None = None
    side: str | None = None  # "light" or "heavy"

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.key) is not None

    @property
    def error_of(self) -> tuple[str, ...]:
        """The quantities that an error's heading ties it to. "err" ties it to none."""
        if re.fullmatch(rf"({_KIND}|{_ERROR})*", re.sub("|".join(_STAGES.values()), "", self.key)):
            return ()
        return (NEUTRONS, PAIR_NEUTRONS, NUBAR) if self.says("nu|ν|multipl|neutrons") else (YIELD,)


@lru_cache(maxsize=4096)
def parse(text: str) -> Heading:
    """Split a heading into its role, its units, its stage and any energy.

    >>> heading = parse("Chain yield (%) at 500 keV")
    >>> heading.role, set(heading.units), heading.stage, heading.energy_mev
    ('yield', {'percent'}, 'post-neutron', 0.5)
    """
    rest = lowered(without_latex(text[:200])).replace("_", " ").replace("+/-", "±")
    energy = None
    if at := re.search(
        r"(\b(en?) ?= ?)?(\d+[.,]?\d*(e[+-]?\d+)?) ?(mev|kev|ev|milliev)\b|thermal", rest
    ):
        energy = float(at[3].replace(",", ".")) * MEV[at[5]] if at[3] else THERMAL_MEV
        rest = rest.replace(at[0], " ")
    units = {"counts"} if re.search("count|events", rest) else set()
    for unit, pattern in _UNITS.items():
        rest, found = re.subn(pattern, " ", rest)
        units |= {unit} if found else set()
    rest = re.sub(_NO_UNIT, " ", rest)
    heading = _named(text, rest)
    if heading.role is None and (symbol := re.fullmatch(r"(.+?)\((.+)\) *", rest)):
        # A name and its symbol, as in "Neutron multiplicity (ν)".
        name, short = _named(text, symbol[1]), _named(text, symbol[2])
        if name.role == short.role:
            heading = replace(name, stage=name.stage or short.stage)
    if heading.role == "energy" and "*" in rest:
        heading = replace(heading, role="excitation")
    if not heading.key and energy is not None:
        heading = replace(heading, role=YIELD)
    return replace(heading, units=frozenset(units), energy_mev=energy)


def _named(text: str, words: str) -> Heading:
    key = re.sub(r"[^\w±∆]|\bat\b|\bin\b", "", words)
    for stage, marks in [(None, "$^"), *_STAGES.items()]:
        stem = re.sub(marks, "", key)
        if stage in STAGES and key and not stem and "product" not in key:
            return Heading(text, "mass" if key == "chain" else YIELD, key, stage=stage)
        for side, ends in [(None, "$^"), *_SIDES.items()]:
            bare = re.sub(ends, "", stem)
            roles = ("mass", "charge", YIELD, NEUTRONS, "uncertainty") if side else _ROLES
            for role in roles:
                if re.fullmatch(_ROLES[role], bare):
                    return Heading(text, role, key, stage=stage, side=side)
    return Heading(text, None, key)
