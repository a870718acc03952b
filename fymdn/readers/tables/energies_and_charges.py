"""A user's table of kinetic energies or charges."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array
from fymdn.reactions import MEV, Reaction
from fymdn.readers.tables import cells, labels, units
from fymdn.readers.tables.block import Block
from fymdn.readers.tables.headings import MEASURED, Heading
from fymdn.readers.tables.options import Options
from fymdn.readers.tables.roles import Series
from fymdn.table import CURVE

_WIDTH = r"width|sigma|σ|std|rms|dispersion|^sd|sd$"
_ERROR = r"err|unc|±|^(d|δ|∆|delta)(?!isp)|stat|sys"


def quantity(block: Block, options: Options) -> str | None:
    """What the block is to be read for, or None if that is mass yields or neutrons."""
    if block.find("quantity"):
        return None
    if options.quantity:
        return options.quantity if options.quantity in quantities.ENERGIES_AND_CHARGES else None
    by_mass = bool(block.find("mass", "mass_min"))
    if block.find(*MEASURED):
        return quantities.ELEMENT_YIELD if block.find("charge") and not by_mass else None
    if block.find("tke"):
        return quantities.TKE if by_mass else quantities.MEAN_TKE
    return quantities.MEAN_CHARGE if by_mass and block.find(quantities.MEAN_CHARGE) else None


def read(
    block: Block, wanted: str, name: str, options: Options
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows, and what became of each column that was used."""
    if block.assumed:
        raise ValueError(f"{block.grid.source} has no headings; name its columns with columns=")
    for i in block.find("gate", "excitation"):
        raise ValueError(f"{block.grid.source}: {block.name(i)} is not read; name it 'skip'")
    uses: dict[int, str] = {}
    parts = [
        _rows(block, own, column, name, options, uses)
        for own, column in _measured(block, wanted).items()
    ]
    rows = pd.concat(parts, ignore_index=True)
    if rows.empty:
        raise ValueError(f"{block.grid.source} has no row with a value of {wanted}")
    return rows, uses


def _widths(block: Block) -> list[int]:
    """A heading such as "sigma" may be the width or the error. Only the size tells."""
    low, high = quantities.USUAL_TKE_WIDTHS_MEV
    return [
        i
        for i, heading in enumerate(block.headings)
        if heading.says(_WIDTH)
        and not heading.says(_ERROR)
        and (heading.role in (None, "uncertainty") or heading.says("tke|ek"))
        and low <= np.nanmedian(block.numbers(i, "width")) <= high
    ]


def _measured(block: Block, wanted: str) -> dict[str, int]:
    """The column of each quantity to read. TKE(A) brings its width along."""
    if wanted == quantities.TKE_WIDTH:
        found = _widths(block)
    elif wanted in quantities.KINETIC:
        found = block.find("tke")
    elif wanted == quantities.MEAN_CHARGE:
        found = block.find(quantities.MEAN_CHARGE)
    else:
        found = block.find(quantities.YIELD)
    if not found:
        raise ValueError(f"{block.grid.source}: no column holds {wanted}; name it with columns=")
    chosen = {wanted: found}
    if wanted == quantities.TKE and (widths := _widths(block)):
        chosen[quantities.TKE_WIDTH] = widths
    for own, columns in chosen.items():
        if len(columns) > 1:
            raise block.rivals(columns, own)
    return {own: columns[0] for own, columns in chosen.items()}


def _errors(block: Block, column: int) -> list[int]:
    """The error columns that directly follow a column of values."""
    found, widths = [], _widths(block)
    for i, heading in enumerate(block.headings[column + 1 :], column + 1):
        is_error = heading.role == "uncertainty" or heading.says(f"{_ERROR}|{_WIDTH}")
        of_yields = heading.role == "uncertainty" and heading.error_of
        if i in widths or not is_error or (of_yields and block.headings[column].role != "yield"):
            break
        found.append(i)
    return [i for i in found if block.headings[i].says("tot")] or found


def _rows(
    block: Block, wanted: str, column: int, name: str, options: Options, uses: dict[int, str]
) -> pd.DataFrame:
    heading, mass = block.headings[column], block.one("mass")
    series = Series(column, mass, wanted, _stage(block, wanted, heading, mass, options))
    rows = labels.of_rows(block, series, name, replace(options, quantity=None))
    values, inline = cells.numbers(block.grid, block.rows, block.texts(column), wanted)
    uses[column] = wanted
    rows = rows.assign(**_places(block, wanted, uses))
    compound = rows["reaction"].map(lambda text: Reaction.parse(text).compound_mass)
    block.refuse(
        (rows["mass"] <= 0) | (rows["mass"] >= compound), "has a mass that no fragment has"
    )

    unit = _unit(block, wanted, heading, options)
    factor = 0.01 if unit == "percent" else MEV.get(unit, 1.0)
    variance = np.nan_to_num(inline) ** 2
    for i in _errors(block, column):
        where, own = f"{block.grid.source}: {block.name(i)}", block.headings[i]
        errors = block.numbers(i, "uncertainty")
        block.refuse(errors < 0, "has a negative uncertainty")
        if energy_units := own.units & set(MEV):
            errors = errors * MEV[min(energy_units)] / factor
        else:
            percent = np.full(len(values), unit == "percent")
            errors = units.absolute_errors(where, own, errors, values, percent)[0]
        variance, uses[i] = variance + np.nan_to_num(errors) ** 2, "error"
    if (
        wanted in (quantities.TKE, quantities.MEAN_TKE)
        and np.nanmax(values * factor) < quantities.LEAST_TKE_MEV
    ):
        raise ValueError(
            f"{block.grid.source}: {block.name(column)} is too low for the kinetic energy of both "
            "fragments together"
        )
    rows = rows.assign(
        **{"yield": values * factor},
        uncertainty=np.where(variance > 0, np.sqrt(variance), np.nan) * factor,
        scale="relative" if unit == "relative" else "absolute",
        factor=factor,
    )[np.isfinite(values)]
    if rows.duplicated([c for c in (*CURVE, "mass", "charge") if c in rows]).mean() > 0.5:
        raise ValueError(
            f"{block.grid.source}: most rows repeat a mass or an energy. Histogram a list of "
            "events first, and tell several curves apart with a column named 'dataset'"
        )
    return rows


def _places(block: Block, wanted: str, uses: dict[int, str]) -> dict[str, Array]:
    """The mass and the charge of each row, as far as the quantity has them."""
    edges = {edge: block.numbers(block.one(edge), "mass") for edge in ("mass_min", "mass_max")}
    masses = block.numbers(block.one("mass"), "mass")
    masses = np.where(np.isnan(masses), (edges["mass_min"] + edges["mass_max"]) / 2, masses)
    by_mass = wanted not in quantities.MASSLESS
    block.refuse(np.isnan(masses) == by_mass, "has no mass" if by_mass else "depends on the mass")
    uses |= dict.fromkeys(block.find("mass", "mass_min", "mass_max"), "mass")
    if wanted not in quantities.BY_ELEMENT:
        return edges | {"mass": masses}
    charges = block.numbers(block.one("charge"), "charge")
    block.refuse(charges % 1 != 0, "has no whole charge")
    uses |= dict.fromkeys(block.find("charge"), "charge")
    return edges | {"mass": masses, "charge": charges}


def _stage(block: Block, wanted: str, heading: Heading, mass: int | None, options: Options) -> str:
    """Unless the table or the caller says, energies are pre-neutron and isobars post-neutron."""
    named = {heading.stage, None if mass is None else block.headings[mass].stage} - {None}
    claims = named or set(block.remarks.about(*quantities.STAGES))
    if options.stage and (options.stage in claims or not claims):
        return options.stage
    if options.stage or len(claims) > 1 or claims - set(quantities.STAGES):
        said = " and ".join(sorted(map(str, claims)))
        raise ValueError(f"{block.grid.source} says {said}; it must be one stage, that of stage=")
    usual = quantities.QUANTITIES[wanted].stage
    return str(min(claims, default=usual, key=str))


def _unit(block: Block, wanted: str, heading: Heading, options: Options) -> str:
    if wanted in quantities.KINETIC:
        return min(heading.units & set(MEV), default="mev")
    if wanted == quantities.MEAN_CHARGE:
        return "charge"
    stated = {"relative" if unit == "counts" else unit for unit in heading.units - set(MEV)}
    stated |= {options.unit} if options.unit else set()
    if len(said := stated or set(block.remarks.about("percent", "relative"))) != 1:
        raise ValueError(
            f"{block.grid.source}: the unit of {heading.text!r} is in doubt; head it 'Y (%)' or "
            "'Y (per fission)', or pass a unit= that agrees with it"
        )
    return said.pop()
