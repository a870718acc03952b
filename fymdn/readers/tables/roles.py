"""Which columns of a block are read, what each holds, and which mass and errors go with it."""

from dataclasses import dataclass, replace

import numpy as np

from fymdn.quantities import (
    MULTIPLICITIES,
    NEUTRONS,
    NUBAR,
    PAIR_NEUTRONS,
    POST_NEUTRON,
    PRE_NEUTRON,
    STAGES,
    YIELD,
)
from fymdn.reactions import MEV
from fymdn.readers.tables import notation
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.header import USUAL
from fymdn.readers.tables.headings import MEASURED, PROVISIONAL
from fymdn.readers.tables.options import Options

_BARRED = {
    "excitation": "is an excitation energy; give the neutron's energy instead",
    "gate": "selects some of the fissions; if it does not, name it 'skip' with columns=",
}


@dataclass(frozen=True)
class Series:
    """One column of values. A table of mean masses has none."""

    values: int | None
    mass: int | None
    quantity: str
    stage: str | None  # None if no heading gives it, until `_stage` settles it
    errors: tuple[int, ...] = ()
    partner: int | None = None  # the mass of the other fragment


def series(block: Block, options: Options) -> tuple[list[Series], dict[int, str]]:
    """What is to be read, and why the other measured columns are not."""
    for role, problem in _BARRED.items():
        for i in block.find(role):
            raise ValueError(f"{block.grid.source}: {block.name(i)} {problem}")
    every = [_series(block, i, options) for i in block.find(*MEASURED)]
    if not every and block.find("quantity"):
        every = [Series(None, block.one("mass"), YIELD, None)]
    if not every:
        raise ValueError(f"{block.grid.source}: no column holds yields. {USUAL}")
    left: dict[int, str] = {}
    owners = _owners(block, every, left)
    chosen = every
    if options.quantity and not block.find("quantity"):
        chosen = [s for s in every if s.quantity == options.quantity]
        if not chosen:
            raise ValueError(
                f"{block.grid.source} holds {every[0].quantity!r}, which contradicts "
                f"quantity={options.quantity!r}"
            )
    stages = {s.stage or PRE_NEUTRON for s in chosen if s.quantity == YIELD}
    if several := len(stages) > 1:
        wanted = options.stage or (PRE_NEUTRON if PRE_NEUTRON in stages else POST_NEUTRON)
        chosen = [s for s in chosen if (s.stage or PRE_NEUTRON) == wanted] or chosen
    for s in every:
        if s not in chosen and s.values is not None:
            what = f"{s.stage or PRE_NEUTRON} yields" if s.quantity == YIELD else s.quantity
            left[s.values] = f"{what}, not asked for"
    chosen = [
        replace(
            s,
            stage=_stage(block, s, options.stage, several),
            errors=_errors(block, [i for i, owner in owners.items() if owner == s.values]),
        )
        for s in chosen
    ]
    for s in chosen:
        same = [o.values for o in chosen if _identity(block, o) == _identity(block, s)]
        if len(same) > 1:
            raise block.rivals([i for i in same if i is not None], s.quantity)
        _refuse_open_remarks(block, s, options)
        _refuse_unnamed_errors(block, s)
    return chosen, left


def _identity(block: Block, s: Series) -> tuple[object, ...]:
    return s.quantity, s.mass, s.values is None or block.headings[s.values].energy_mev


def _series(block: Block, column: int, options: Options) -> Series:
    own = block.headings[column]
    masses = block.find("mass")
    for trait in ("stage", "side"):
        if wanted := getattr(own, trait):
            masses = [i for i in masses if getattr(block.headings[i], trait) == wanted] or masses
    mass = max((i for i in masses if i < column), default=masses[0] if masses else None)
    partner = None
    if mass is not None and (beside := [i for i in masses if abs(i - mass) <= 2 and i != mass]):
        pair = {block.headings[i].side: i for i in (beside[0], mass)}
        between = [
            i for i in block.find(*MEASURED) if min(beside[0], mass) < i < max(beside[0], mass)
        ]
        if set(pair) == {"light", "heavy"} and not between:
            mass, partner = pair["heavy"], pair["light"]
        elif not between:
            stages = {block.headings[i].stage: i for i in (beside[0], mass)}
            if not options.stage or len(stages) < 2 or options.stage not in stages:
                raise block.rivals(sorted([beside[0], mass]), "mass")
            mass = stages[options.stage]
    stages_named = {own.stage, None if mass is None else block.headings[mass].stage} - {None}
    if len(stages_named) > 1 and mass is not None:
        raise ValueError(
            f"{block.grid.source}: {block.name(mass)} and {block.name(column)} are of different "
            f"stages. {USUAL}"
        )
    quantity = _quantity(block, column, options)
    if quantity == NEUTRONS and not block.find("mass", "mass_min"):
        quantity = NUBAR
    if quantity == NUBAR and block.assumed:
        raise ValueError(f"{block.grid.source} has no headings; pass columns=['En (MeV)', 'nubar']")
    return Series(column, mass, quantity, next(iter(stages_named), None), partner=partner)


def _quantity(block: Block, column: int, options: Options) -> str:
    """The heading's quantity. Where that is as vague as "data", the remarks and the caller say."""
    own = block.headings[column]
    if own.role == NEUTRONS:
        total = PAIR_NEUTRONS in block.remarks.about(PAIR_NEUTRONS)
        if (
            options.quantity is None
            and total
            and block.find("mass")
            and not block.find(PAIR_NEUTRONS)
        ):
            row = block.remarks.about(PAIR_NEUTRONS)[PAIR_NEUTRONS]
            raise block.grid.error(row, "may mean both fragments' neutrons; pass quantity=")
        pair = options.quantity == PAIR_NEUTRONS and not block.find(PAIR_NEUTRONS)
        return PAIR_NEUTRONS if pair else NEUTRONS
    if block.find("quantity") or not (block.assumed or not own.key or own.says("^(data|value)")):
        return str(own.role)
    said = block.remarks.about(YIELD, NEUTRONS, PAIR_NEUTRONS, "another quantity")
    if PAIR_NEUTRONS in said:
        said.pop(NEUTRONS, None)
    if options.quantity:
        if len(said) == 1 and (topic := next(iter(said))) in MEASURED:
            related = {topic, options.quantity} <= set(MULTIPLICITIES)
            if topic != options.quantity and not related:
                raise block.grid.error(said[topic], f"contradicts quantity={options.quantity!r}")
        return options.quantity
    if len(said) > 1 or "another quantity" in said:
        row = next(row for topic, row in said.items() if topic != YIELD)
        raise block.grid.error(
            row, f"leaves open what {block.name(column)} holds; pass quantity= or columns="
        )
    return next(iter(said), YIELD)


def _stage(block: Block, s: Series, asked: str | None, several: bool) -> str:
    if s.quantity == NUBAR or (block.find("stage") and not s.stage):
        return asked if asked and s.quantity != NUBAR else PRE_NEUTRON
    said = {} if several else block.remarks.about(*STAGES, PROVISIONAL)
    if s.stage in said:
        said = {}
    claims = set(said) | ({s.stage} if s.stage else set())
    if not claims and not asked and s.quantity == YIELD and _lists_nuclides(block, s):
        raise ValueError(
            f"{block.grid.source} lists single nuclides, as post-neutron yields do; pass stage="
        )
    if asked in claims or not claims:
        return asked or PRE_NEUTRON
    if claims == {PROVISIONAL}:
        problem = (
            "gives provisional masses, which are not read: they are neither pre- nor post-neutron"
        )
    elif asked:
        problem = f"says {' and '.join(sorted(claims))}, which contradicts stage={asked!r}"
    elif len(claims) > 1:
        problem = f"leaves open whether the masses are {' or '.join(sorted(claims))}; pass stage="
    else:
        return claims.pop()
    if said:
        raise block.grid.error(said.get(POST_NEUTRON) or next(iter(said.values())), problem)
    names = [block.headings[i].text for i in (s.mass, s.values) if i is not None]
    raise ValueError(f"{block.grid.source}: {names} {problem}")


def _lists_nuclides(block: Block, s: Series) -> bool:
    charges = [block.numbers(i, "charge") for i in block.find("charge")]
    once = len(set(block.texts(s.mass))) == len(block.rows)
    whole = any((charge % 1 == 0).all() for charge in charges)
    return bool(block.find("nuclide")) or (whole and once and s.partner is None)


def _owners(block: Block, every: list[Series], left: dict[int, str]) -> dict[int, int | None]:
    """The value column of each error: the one that it names, or else the one that it follows."""
    owners: dict[int, int | None] = {}
    for i in block.find("uncertainty"):
        error = block.headings[i]
        fitting = [
            s.values
            for s in every
            if s.values is not None
            and (block.assumed or s.quantity in (error.error_of or MEASURED))
            and error.stage in (None, s.stage)
            and error.side in (None, block.headings[s.values].side)
            and error.energy_mev in (None, block.headings[s.values].energy_mev)
        ]
        measured = [
            j
            for j, heading in enumerate(block.headings[:i])
            if heading.role in (*MEASURED, "tke", "mass")
            or (heading.role in (None, "other") and any(map(notation.is_number, block.texts(j))))
        ]
        before = measured[-1] if measured else None
        named = error.error_of or error.stage or error.energy_mev is not None
        if error.units & set(MEV):
            left[i] = "the error of an energy"
        elif every[0].values is None:
            owners[i] = None
        elif named and fitting:
            owners[i] = max((j for j in fitting if j < i), default=fitting[0])
        elif before in fitting or (block.find("quantity") and fitting):
            owners[i] = before if before in fitting else fitting[0]
        elif before is None or (
            before in block.find("mass") and len(block.find("uncertainty")) == 1
        ):
            raise ValueError(
                f"{block.grid.source}: {block.name(i)} follows no yield. With columns=, name it "
                "'dY' if it is the yields' error, and else 'skip'"
            )
        else:
            left[i] = f"taken for the error of {block.name(before)}; name it 'dY' if it is not"
    return owners


def _errors(block: Block, columns: list[int]) -> tuple[int, ...]:
    """A total, or statistical and systematic parts."""
    if total := [i for i in columns if block.headings[i].says("tot")]:
        columns = total
    elif sum(not block.headings[i].says("sys") for i in columns) <= 1:
        return tuple(columns)
    if len(columns) > 1:
        raise block.rivals(columns, "uncertainty")
    return tuple(columns)


def _refuse_open_remarks(block: Block, s: Series, options: Options) -> None:
    """Stop at a remark that bears on the numbers, unless a heading or an argument settles it."""
    plain_errors = any(
        not block.headings[i].units and not block.headings[i].says("abs") for i in s.errors
    )
    open_topics = {
        "some events": (
            not options.quantity,
            "speaks of only some fissions; if the table holds all, pass quantity='yield'",
        ),
        "factor": (
            not options.unit and s.quantity == YIELD,
            "may rescale the yields; pass unit=, with 'relative' if they carry a factor",
        ),
        "error unit": (
            plain_errors and options.columns is None,
            "bears on the errors; with columns=, name them 'dY', 'dY/Y' or 'dY/Y (%)', at 1σ",
        ),
        "resolution": (
            s.stage == POST_NEUTRON and options.resolution is None and not block.find("resolution"),
            "gives a mass resolution; pass its FWHM in u as resolution=",
        ),
        "columns": (
            block.assumed and (bool(s.errors) or not block.remarks.about(YIELD, NEUTRONS)),
            f"seems to describe the columns. {USUAL}",
        ),
    }
    for topic, (is_open, problem) in open_topics.items():
        if is_open and not block.is_saved and (said := block.remarks.about(topic)):
            raise block.grid.error(said[topic], problem)


def _refuse_unnamed_errors(block: Block, s: Series) -> None:
    """Yields must not lose their errors because we do not know the heading."""
    if s.values is None or s.errors or s.values + 1 >= len(block.headings):
        return
    if block.headings[s.values + 1].role is None:
        cells = zip(block.texts(s.values), block.texts(s.values + 1), strict=True)
        pairs = [(notation.parse(value), notation.parse(error)) for value, error in cells]
        small = [0 < e.value < v.value for v, e in pairs if v and e and np.isnan(v.error)]
        if small and np.mean(small) > 0.7:
            name = block.headings[s.values + 1].text
            raise ValueError(
                f"{block.grid.source}: the column {name!r} may hold errors; pass "
                f"columns={{{name!r}: 'dY'}}, or {{{name!r}: 'skip'}}"
            )
