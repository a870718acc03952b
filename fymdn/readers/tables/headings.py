"""What a column heading means."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from fymdn import nuclides, quantities
from fymdn.quantities import MEAN_CHARGE, NEUTRONS, PAIR_NEUTRONS, TKE, TKE_WIDTH, YIELD
from fymdn.reactions import MEV, THERMAL_MEV, lowered
from fymdn.readers.tables.notation import without_latex
from fymdn.table import DENOMINATOR, MONITOR

PROVISIONAL = "provisional"
MEASURED = (YIELD, NEUTRONS, PAIR_NEUTRONS, TKE, TKE_WIDTH, MEAN_CHARGE, *quantities.RATIOS)
PLACES = ("mass", "mass_min", "mass_max", "charge", "nuclide", "isomer")
LABELS = ("experiment", "quantity", "scale", "stage", "instrument", "projectile")
# These pass into the table as they are.
NAMES = ("calibration", "numerator_quantity", *DENOMINATOR[:2], *MONITOR[:2])
TEXTS = ("author", "reference", "method", "status", "modifiers", *NAMES)
NUMBERS = ("year", *DENOMINATOR[2:], *MONITOR[2:])
# Columns that only fymdn's own tables have.
BOOKKEEPING = ("screened", "correlation", "correlation_index", "correlation_id")
KINDS = {"cumulative": "cum|chain", "independent": "ind", "fractional": "fractional"}
# The cells of a column that gives each row's kind of yield.
KINDS_OF_ROWS = dict.fromkeys(("c", "cy", "cum", "cumulative", "chain"), YIELD)
KINDS_OF_ROWS |= dict.fromkeys(("i", "iy", "ind", "independent"), quantities.INDEPENDENT_YIELD)
KINDS_OF_ROWS |= {"fc": quantities.FRACTIONAL_CUMULATIVE, "fi": quantities.FRACTIONAL_YIELD}

_OF = r"(a|af|m|z|za|az|atke)?"
_YIELD = (
    r"(measured|normali[sz]ed)?(fission)?(fragment)?(mass|charge|element(al)?|isotopic|nuclide)?"
    rf"(y|yields?|yld|fy|data|values?|counts?|events|prob|probability){_OF}(exp|norm)?"
)
_NU = (
    r"(mean|average|avg)?(prompt)?"
    rf"(nu|ν|neutrons|(neutron)?multiplicity|neutronyield)(bar)?p?{_OF}"
)
_ERROR = r"(err(or)?s?|unc(ert(ainty|ainties)?)?|1?sigma|1?σ|sd|std(d?ev)?|±)"
_KIND = r"(stat|statistical|(sys|syst|systematic)\d?|tot|total|abs|absolute)"
_TKE = r"(mean|average|avg)?(tke|ek|ekin|etot|(total)?kineticenergy)(mean)?a?"
_ZP = r"(mean|average|mostprobable)(z|charge)|zp|z(mean|avg|bar)"
_SPREAD = r"(width|fwhm|var|variance|dispersion|rms|sigma|σ|sd|std(d?ev)?|standarddeviation)"
_MEAN = f"({_TKE}|zp?|charge|nu|ν)"
WIDTH = rf"{_MEAN}?({_SPREAD}2?)+(of)?{_MEAN}?a?(mev)?2?"

_ROLES = {
    "mass": r"(fragment)?(a|af|m|mass|masses|massa|massnumber|massnumbera)(no)?",
    "mass_min": r"(a|mass)(min|low|from)",
    "mass_max": r"(a|mass)(max|high|to)",
    "charge": r"(nuclear|fragment)?(z|zf|charge|atomicnumber)",
    "nuclide": r"(radio)?(nuclides?|isotopes?)|nucleus|el(em(ent)?)?|symbol|(fission)?products?|fp"
    r"|za(i|id|m|fp)?",
    "isomer": r"iso|isomer(ic)?(state|number|no|flag)?|state|liso|fps|meta(stable)?",
    "energy": r"(incident)?(neutron)?(e|en|ein|einc|energy)(n|inc)?",
    "gamma_line": r"(e|energy)(g|gamma|γ)|(gamma|γ)(ray|line)?(energy)?",
    "energy_spread_mev": r"(energy|en?)spread",
    "resolution": r"(mass)?resolution(fwhm)?|fwhm",
    TKE: _TKE,
    MEAN_CHARGE: _ZP,
    "gate": rf"gate|cut|angle|(cos)?(theta|θ)|{_TKE}(min|max|low|high|cut|gate|range|bin)",
    quantities.ISOMERIC_RATIO: r"isomer(ic)?(yield)?ratio|iy?r",
    quantities.YIELD_RATIO: r"(yield)?ratio",
    quantities.R_VALUE: r"rvalue",
    YIELD: rf"{_YIELD}|p{_OF}|na|d[ny]d[am]",
    PAIR_NEUTRONS: rf"(pair|total){_NU}|{_NU}(pair|t|tot|total)a?",
    NEUTRONS: _NU,
    "uncertainty": rf"{_KIND}?{_ERROR}{_KIND}?|stat|statistical|(sys|syst|systematic)\d?|dp",
    # Until its size tells whose width it is, or that it is an error.
    TKE_WIDTH: WIDTH,
    # Known, so that they are taken for nothing else, but of no use here.
    "other": r"skip|(low|high)95|spread|(ff|fp)?xs",
    "dataset": r"dataset|set|name|label|run|library|(exfor|x4)?(sub)?entry(id|no)?|exfor(id)?",
    "reaction": r"reaction|target|system",
    **{role: role for role in ("monitor", "denominator")},
    **{role: re.sub("_(mev)?", "", role) for role in (*LABELS, *TEXTS, *NUMBERS, *BOOKKEEPING)},
}
_ERROR_FORMS = (
    f"{_KIND}?(delta|d|δ|∆|u|e|s)(?P<of>.+?){_KIND}?",
    f"{_KIND}?{_ERROR}(of)?(?P<of>.+?){_KIND}?",
    f"{_KIND}?(?P<of>.+?)({_KIND}?{_ERROR}{_KIND}?|{_KIND})",
)
# What the heading of an error may name, and the roles of the columns that it then belongs to.
_OWNERS = {
    _YIELD: (YIELD, *quantities.RATIOS),
    f"{_NU}(pair|t|tot|total)?": (NEUTRONS, PAIR_NEUTRONS),
    _TKE: (TKE,),
    f"{_ZP}|z": (MEAN_CHARGE,),
    WIDTH: (TKE_WIDTH,),
    r"(isomer(ic)?)?ratio|i?y?r|rvalue": quantities.RATIOS,
    r"a|m|mass|en?": ("mass", "energy"),
}
_STAGES = {
    quantities.PRE_NEUTRON: r"pre(neutron)?(emission)?|primary|^ff",
    quantities.POST_NEUTRON: r"post(neutron)?(emission)?|secondary|(fission)?product|^fp|chain"
    r"|cum(ulative)?|ind(ependent)?",
    PROVISIONAL: r"prov(isional)?|prv|pseudo",
}
_SHORT = {"cf?y|yc": "cumulative", "if?y|yi": "independent", "fpy": "product"}
_SHORT |= {"fcy": "fractional cumulative", r"fiy|p ?\(z ?\| ?a\)": "fractional independent"}
_SIDES = {"light": r"^light|(l|light)$", "heavy": r"^heavy|(h|heavy)$"}
_UNITS = {
    "percent": r"%( ?/ ?fis\w*| per fis\w*)?|per ?cent|\bpct\b|\bpc/fis\b|per 100 fis\w*",
    "relative": r"\barb(itrary|\.)?([ -]?units?)?|\ba\.u\.?|\brel(ative|\.)?(?![a-z])"
    r"|/ ?(y|nu|ν|tke)\b",
    "fraction": r"\bfraction(al)?\b|(\b(1|prt|part) ?)?/ ?fis\w*|\bper fis\w*",
} | {unit: rf"\b{unit}\b" for unit in MEV}
_NO_UNIT = (
    r"[(\[/] ?(u|amu|da|no-dim) ?([)\]]|$)| (u|amu)$|\b(at|in)\b(?! *$)|(?<=.)\b1 ?(σ|sigma)"
    r"|(\bn ?)?(/ ?|per )frag\w*|(?<=\w) ?[(\[]counts[)\]]"
)
# The group is what the ratio is taken to.
_RATIOS = {
    quantities.ISOMERIC_RATIO: r"(?:i[\w ]*\W+)?y? ?m ?/ ?\(?y? ?(g|m\+g|g\+m|tot\w*)\)*",
    quantities.R_VALUE: r"r.?value (?:relative )?to (.+)",
    quantities.YIELD_RATIO: r"(?:[\w ]*(?:ratio|relative) to |y(?:\(a\))? ?/ ?y ?\((?=.*\d))(.+)",
}


@dataclass(frozen=True)
class Heading:
    text: str
    role: str | None  # None if it is none of ours
    key: str = ""  # its letters, without units
    units: frozenset[str] = frozenset()
    energy_mev: float | None = None  # of a column that holds one energy
    reaction: str = ""  # or one reaction or target
    stage: str | None = None
    side: str | None = None  # "light" or "heavy"
    kinds: frozenset[str] = frozenset()  # of KINDS
    error_of: tuple[str, ...] = ()  # the roles that an error's heading ties it to
    denominator: str = ""

    @property
    def is_any_energy(self) -> bool:
        """Whether it leaves open whose energy it is: the neutron's, a fragment's or a γ ray's."""
        return self.role == "energy" and self.key in ("e", "energy") and self.text != "energy_mev"

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.key) is not None


@lru_cache(maxsize=4096)
def parse(text: str) -> Heading:
    """Split a heading into its role, its units, its stage and any energy.

    >>> heading = parse("Chain yield (%) at 500 keV")
    >>> heading.role, set(heading.units), heading.stage, heading.energy_mev
    ('yield', {'percent'}, 'post-neutron', 0.5)
    """
    rest = lowered(without_latex(text[:200])).replace("_", " ").replace("+/-", "±").strip()
    for role, pattern in _RATIOS.items():
        if ratio := re.fullmatch(pattern, rest):
            return Heading(text, role, "ratio", denominator=ratio[1])
    for short, words in _SHORT.items():
        rest = re.sub(rf"\b([dδ]?)({short})(?!\w)", rf"\1 {words} yield", rest)
    energy = None
    if at := re.search(
        r"(\b(en?) ?= ?)?(\d+[.,]?\d*(e[+-]?\d+)?) ?(mev|kev|ev|milliev)\b|thermal", rest
    ):
        energy = float(at[3].replace(",", ".")) * MEV[at[5]] if at[3] else THERMAL_MEV
        rest = rest.replace(at[0], " ")
    reaction = next(iter(nuclides.heavy(rest)), "")
    rest = rest.replace(reaction, " ") if reaction else rest
    kinds = frozenset(kind for kind, words in KINDS.items() if re.search(words, rest))
    units = {"counts"} if re.search("count|events", rest) else set()
    for unit, pattern in _UNITS.items():
        rest, found = re.subn(pattern, " ", rest)
        units |= {unit} if found else set()
    rest = re.sub(_NO_UNIT, " ", rest)
    heading = _named(text, rest)
    if heading.role is None and (symbol := re.fullmatch(r"(.+?)\((.+)\) *", rest)):
        # A name and its symbol, as in "Neutron multiplicity (ν)".
        name, short_name = _named(text, symbol[1]), _named(text, symbol[2])
        if name.role == short_name.role:
            heading = replace(name, stage=name.stage or short_name.stage)
    if heading.role == "energy" and "*" in rest:
        heading = replace(heading, role="excitation")
    if not heading.key and (energy is not None or reaction):
        heading = replace(heading, role=YIELD)
    return replace(
        heading, units=frozenset(units), energy_mev=energy, reaction=reaction, kinds=kinds
    )


def _named(text: str, words: str) -> Heading:
    key = re.sub(r"[^\w±∆]|\bat\b|\bin\b", "", words)
    for stage, marks in [(None, "$^"), *_STAGES.items()]:
        stem = re.sub(marks, "", key)
        if stage in quantities.STAGES and key and not stem and "product" not in key:
            return Heading(text, "mass" if key == "chain" else YIELD, key, stage=stage)
        for side, ends in [(None, "$^"), *_SIDES.items()]:
            bare = re.sub(ends, "", stem)
            for role in ("mass", "charge", YIELD, NEUTRONS, "uncertainty") if side else _ROLES:
                if re.fullmatch(_ROLES[role], bare):
                    return Heading(text, role, key, stage=stage, side=side)
            if owners := _owners(bare):
                return Heading(text, "uncertainty", key, stage=stage, side=side, error_of=owners)
    return Heading(text, None, key)


def _owners(key: str) -> tuple[str, ...]:
    """Whose error a heading such as "dTKE" or "yield error" is."""
    named = [error["of"] for form in _ERROR_FORMS if (error := re.fullmatch(form, key))]
    fitting = (roles for name, roles in _OWNERS.items() for of in named if re.fullmatch(name, of))
    return next(fitting, ())
