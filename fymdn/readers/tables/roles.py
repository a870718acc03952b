"""Which columns of a block are read, and the quantity, stage and mass of each."""

from dataclasses import dataclass, replace

from fymdn import quantities
from fymdn.quantities import BY_ELEMENT, NEUTRONS, PAIR_NEUTRONS, POST_NEUTRON, PRE_NEUTRON, YIELD
from fymdn.readers.tables import units
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.header import USUAL
from fymdn.readers.tables.headings import KINDS, MEASURED, PROVISIONAL, Heading

_BARRED = {
    "excitation": "is an excitation energy; give the neutron's energy instead",
    "gate": "selects some of the fissions; if it does not, name it 'skip' with columns=",
}
_WITHOUT_MASS = {NEUTRONS: quantities.NUBAR, quantities.TKE: quantities.MEAN_TKE}
# The quantities that such yields of nuclides can be read as. The first needs no argument.
_OF_KINDS = {
    "": (YIELD, *BY_ELEMENT, *quantities.RATIOS),
    "cumulative": (YIELD,),
    "independent": (quantities.INDEPENDENT_YIELD, YIELD, quantities.FRACTIONAL_YIELD),
    "fractional": (quantities.FRACTIONAL_YIELD, *BY_ELEMENT, YIELD),
    "cumulative fractional": (quantities.FRACTIONAL_CUMULATIVE,),
    "fractional independent": (quantities.FRACTIONAL_YIELD,),
}


@dataclass(frozen=True)
class Series:
    """One column of values. In a table of mean masses, that is the column of masses."""

    column: int
    heading: Heading
    masses: list[int]  # its own, and in a list of pairs the other fragment's
    quantity: str
    stage: str | None = None  # None if nothing states it
    kinds: str = ""  # a key of _OF_KINDS
    adds_up: bool = False  # whether the nuclides of an isobar would, to the yield of their mass

    @property
    def mass(self) -> int | None:
        return self.masses[0] if self.masses else None

    @property
    def values(self) -> int | None:
        return None if self.column == self.mass else self.column


def every_series(block: Block) -> list[Series]:
    for i in block.find(*_BARRED):
        raise block.error(i, _BARRED[str(block.headings[i].role)])
    every = [_series(block, i) for i in block.find(*MEASURED)]
    if not every and block.find("quantity") and (mass := block.one("mass")) is not None:
        every = [Series(mass, block.headings[mass], [mass], YIELD)]
    if not every:
        raise block.error(None, f"no column holds yields. {USUAL}")
    return every


def chosen(block: Block, found: list[Series]) -> list[Series]:
    """Those that are to be read, each with the stage that the whole table gives it."""
    if (asked := block.options.quantity) and not block.find("quantity"):
        if asked not in (held := [s.quantity for s in found]):
            raise block.error(None, f"it holds {held[0]!r}, which contradicts quantity={asked!r}")
        # TKE(A) brings its width along.
        wanted = (asked, quantities.TKE_WIDTH if asked == quantities.TKE else asked)
        found = [s for s in found if s.quantity in wanted]
    staged = {(s.quantity, s.stage or PRE_NEUTRON) for s in found}
    if several := len(staged) > len(dict(staged)):
        early = any(stage == PRE_NEUTRON for _, stage in staged)
        stage = block.options.stage or (PRE_NEUTRON if early else POST_NEUTRON)
        found = [s for s in found if (s.stage or PRE_NEUTRON) == stage] or found
    curves: dict[object, list[int]] = {}
    for s in found:
        key = s.quantity, s.mass, s.heading.energy_mev, s.heading.reaction, s.heading.denominator
        curves[key] = [*curves.get(key, []), s.column]
        block.one(s.quantity, curves[key])
    # One column of masses is of one stage, which the heading of its yields may give.
    of_masses = {s.mass: s.stage for s in found if s.quantity == YIELD}
    found = [replace(s, stage=s.stage or of_masses.get(s.mass)) for s in found]
    usual = {quantities.MEAN_CHARGE: PRE_NEUTRON} if of_masses else {}
    return [replace(s, stage=_stage(block, s, several) or usual.get(s.quantity)) for s in found]


def _series(block: Block, column: int) -> Series:
    own, masses = block.headings[column], _masses(block, column)
    stages = {block.headings[i].stage for i in (column, *masses[:1])} - {None}
    if len(stages) > 1:
        raise block.error(column, f"and {block.name(masses[0])} are of different stages. {USUAL}")
    kinds = own.kinds | set(() if own.kinds - {"fractional"} else block.remarks.about(*KINDS))
    words = " ".join(sorted(kinds)) if own.role == YIELD and not block.find("quantity") else ""
    quantity = str(own.role) if block.find("quantity") else _quantity(block, column, words)
    adds_up = quantity in (YIELD, quantities.INDEPENDENT_YIELD) and words in ("", "independent")
    adds_up &= not block.find("quantity")
    return Series(column, own, masses, quantity, next(iter(stages), None), words, adds_up)


def _masses(block: Block, column: int) -> list[int]:
    """The nearest column of masses to the left that fits, and any that holds their partners."""
    own, masses = block.headings[column], block.find("mass")
    for trait in ("stage", "side"):
        if wanted := getattr(own, trait):
            masses = [i for i in masses if getattr(block.headings[i], trait) == wanted] or masses
    nearest = [i for i in masses if i < column][-1:] or masses[:1]
    two = sorted(nearest + [i for i in masses if 0 < abs(i - nearest[0]) <= 2][:1])
    if len(two) < 2 or any(two[0] < i < two[1] for i in block.find(*MEASURED)):
        return nearest
    if set(sides := {block.headings[i].side: i for i in two}) == {"light", "heavy"}:
        return [sides["heavy"], sides["light"]]
    stage = block.options.stage
    of_stage = [i for i in two if stage and block.headings[i].stage == stage] or two
    block.one("mass", of_stage)
    return of_stage


def _quantity(block: Block, column: int, kinds: str) -> str:
    """The heading's quantity. Where that is as vague as "data", the remarks and the caller say."""
    own, asked = block.headings[column], block.options.quantity
    role, nuclide = str(own.role), block.one("nuclide")
    by_mass = block.find("mass", "mass_min") or (
        nuclide is not None and not block.holds(nuclide, str.isalpha)
    )
    if role == YIELD and block.find("charge", "nuclide"):
        if kinds not in _OF_KINDS and not asked:
            advice = "with columns=, name it 'independent yield' or 'cumulative yield'"
            raise block.error(column, f"may be either kind, by the remarks; {advice}")
        allowed = _OF_KINDS.get(kinds, _OF_KINDS[""]) if by_mass else (quantities.ELEMENT_YIELD,)
        # Beside cumulative yields, which are the masses', independent ones stay what they are.
        rivals = any("cumulative" in heading.kinds for heading in block.headings)
        return asked if asked in allowed and not (rivals and asked == YIELD) else allowed[0]
    if role == YIELD and (block.assumed or not own.key or own.says("^(data|value)")):
        role = _by_remarks(block, column, asked)
    elif role == NEUTRONS and by_mass and not block.find(PAIR_NEUTRONS):
        said = {} if asked else block.remarks.about(PAIR_NEUTRONS)
        block.refuse_remark(said, "may mean both fragments' neutrons; pass quantity=")
        role = PAIR_NEUTRONS if asked == PAIR_NEUTRONS else role
    elif role in (YIELD, quantities.YIELD_RATIO) and asked in quantities.RATIOS:
        role = asked
    return role if by_mass else _WITHOUT_MASS.get(role, role)


def _by_remarks(block: Block, column: int, asked: str | None) -> str:
    if block.assumed and asked not in (None, YIELD, NEUTRONS, PAIR_NEUTRONS):
        raise block.error(None, "it has no headings; name its columns with columns=")
    said = block.remarks.about(YIELD, NEUTRONS, PAIR_NEUTRONS, "another quantity")
    if PAIR_NEUTRONS in said:
        said.pop(NEUTRONS, None)
    if not asked and (len(said) > 1 or "another quantity" in said):
        said.pop(YIELD, None)
        block.refuse_remark(said, f"leaves open what {block.name(column)} holds; pass quantity=")
    related = any({*said, asked} <= {*k} for k in (quantities.MULTIPLICITIES, units.OF_YIELDS))
    if asked and len(said) == 1 and not related and "another quantity" not in said:
        block.refuse_remark(said, f"contradicts quantity={asked!r}")
    return asked or next(iter(said), YIELD)


def _stage(block: Block, s: Series, several: bool) -> str | None:
    asked = block.options.stage
    if s.quantity == quantities.NUBAR or (block.find("stage") and not s.stage):
        return None if s.quantity == quantities.NUBAR else asked
    said = {} if several else block.remarks.about(POST_NEUTRON, PRE_NEUTRON, PROVISIONAL)
    said = {} if s.stage in said else said
    claims = set(said) | ({s.stage} if s.stage else set())
    if asked in claims or not claims:
        return asked
    if claims == {PROVISIONAL}:
        problem = "gives provisional masses, which are not read: they are of neither stage"
    elif asked:
        problem = f"says {' and '.join(sorted(claims))}, which contradicts stage={asked!r}"
    elif len(claims) > 1:
        problem = f"leaves open whether the masses are {' or '.join(sorted(claims))}; pass stage="
    else:
        return claims.pop()
    block.refuse_remark(said, problem)
    raise block.error(s.column if s.heading.stage else s.mass, problem)


def refuse_open_remarks(block: Block, s: Series, errors: list[int]) -> None:
    """Stop at a remark that bears on the numbers, unless a heading or an argument settles it."""
    options, insist = block.options, f"pass quantity={s.quantity!r}"
    plain = any(not block.headings[i].units and not block.headings[i].says("abs") for i in errors)
    blurred = s.stage == POST_NEUTRON and s.quantity not in quantities.BY_ISOBAR
    open_topics = {
        "some events": (
            not options.quantity,
            f"speaks of only some fissions; if the table holds all, {insist}",
        ),
        "delayed": (
            not options.quantity and s.quantity in quantities.MULTIPLICITIES,
            f"speaks of delayed neutrons, which are not read; if these are prompt, {insist}",
        ),
        "factor": (
            not (options.unit or (options.quantity and s.quantity not in units.OF_YIELDS)),
            "may rescale the values; pass unit=, with 'relative' if yields carry a factor",
        ),
        "error unit": (
            plain and options.columns is None,
            "bears on the errors; with columns=, name them 'dY', 'dY/Y' or 'dY/Y (%)', at 1σ",
        ),
        "resolution": (
            blurred and options.resolution is None and not block.find("resolution", "nuclide"),
            "gives a mass resolution; pass its FWHM in u as resolution=",
        ),
        "columns": (
            block.assumed and (bool(errors) or not block.remarks.about(YIELD, NEUTRONS)),
            f"seems to describe the columns. {USUAL}",
        ),
    }
    for topic, (is_open, problem) in open_topics.items():
        if is_open and not block.is_saved:
            block.refuse_remark(block.remarks.about(topic), problem)
