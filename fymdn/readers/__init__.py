"""From EXFOR files and users' tables to the one long-form table."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fymdn.reactions import Reaction, neutron_energy
from fymdn.readers import covariances, description, exfor, files, tables
from fymdn.readers.exfor import records
from fymdn.readers.tables import cells
from fymdn.readers.tables.options import Options


def read(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    reaction: str | None = None,
    energy_mev: float | str | None = None,
    stage: str | None = None,
    quantity: str | None = None,
    resolution: float | None = None,
    unit: str | None = None,
    dataset: str | None = None,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    sheet: str | None = None,
    covariance: Any = None,
    covariance_unit: str | None = None,
) -> pd.DataFrame:
    """Read every quantity that a file holds, as reported: yields per fission, energies in MeV.

    `source` is an EXFOR file, a CSV, TSV, whitespace, LaTeX or xlsx table, or a DataFrame.
    `fymdn.skipped(table)` then lists what was left out, and why.

    Args:
        reaction, energy_mev: What a table does not say itself. They select from an EXFOR file.
        stage, quantity: Likewise, such as "post-neutron", and "neutrons" or "tke". They also
            choose among a table's columns.
        resolution: The mass resolution, as an FWHM in u.
        unit: "percent", "fraction" or "relative", if neither heading nor total settles it.
        dataset: A name for the data. By default the file's.
        columns: Headings for a table without any, or `{its heading: a usual heading}`.
            "skip" leaves a column out.
        sheet: The sheet of a workbook that has several.
        covariance: A covariance or correlation matrix, or a file that holds one, in the order
            of the rows.
        covariance_unit: "absolute", "relative" or "percent", if the errors do not settle it.

    >>> mine = pd.DataFrame({"A": [107, 108], "Yield (%)": [6.08, 6.09], "dY": [0.01, None]})
    >>> read(mine, reaction="252Cf(sf)")[["reaction", "mass", "yield", "uncertainty"]]
         reaction   mass   yield  uncertainty
    0  Cf-252(sf)  107.0  0.0608       0.0001
    1  Cf-252(sf)  108.0  0.0609          NaN
    """
    path = None if isinstance(source, pd.DataFrame) else Path(source).expanduser()
    options = Options(reaction, energy_mev, unit, dataset, columns, stage, resolution, quantity)
    if covariance is None and covariance_unit is not None:
        raise ValueError("covariance_unit= needs covariance=")
    if path and is_exfor(path):
        for_tables: dict[str, Any] = {
            "unit": unit,
            "dataset": dataset,
            "columns": columns,
            "sheet": sheet,
        }
        for_tables |= {"covariance": covariance, "resolution": resolution}
        for option in (option for option, value in for_tables.items() if value is not None):
            raise ValueError(f"{path} is an EXFOR file, to which {option}= does not apply")
        table, name = _select(exfor.read(path), path, options), str(path)
        relative = table.loc[table["scale"] == "relative", "dataset"].nunique()
        scales = "per fission" + f"; {relative} of the sets relative" * bool(relative)
        uses = [f"EXFOR → {', '.join(table['quantity'].unique())} ({scales})"]
    else:
        grid = cells.load(source, sheet)
        table, uses = tables.read(grid, options)
        name, per_fission = grid.source, table.pop("factor").to_numpy()
        table.attrs["skipped"] = tuple(dict.fromkeys(grid.notes))
        if covariance is not None:
            table = covariances.attach(table, covariance, per_fission, unit=covariance_unit)
            uses.append(table.attrs.pop("covariance"))
    table.attrs["summary"] = (description.line(name, table, uses, skipped(table)),)
    return table


def read_files(paths: Sequence[str | PathLike[str]], **for_tables: Any) -> pd.DataFrame:
    """Several files as one table. The options, those of `read`, apply to all but EXFOR files."""
    options = {
        name: value
        for name, value in for_tables.items()
        if value is not None and not (isinstance(value, str) and not value)
    }
    distinct = list(dict.fromkeys(Path(path).expanduser() for path in paths))
    own = [path for path in distinct if not is_exfor(path)]
    if "covariance" in options and len(own) != 1:
        raise ValueError(f"a covariance goes with one table, and there are {len(own)}")
    parts, notes, lines = [], [], []
    homes: dict[str, Path] = {}
    for path in distinct:
        part = read(path, **options) if path in own else read(path)
        notes += [f"{path.name}: {note}" for note in skipped(part)]
        lines += summary(part)
        part.attrs = {}
        # Two files may use one name for different data. True copies are for screening to find.
        for name in part["dataset"].unique():
            if homes.setdefault(name, path) == path:
                continue
            if path not in own:
                part = part[part["dataset"] != name]
                notes.append(f"{path.name}: {name} was already read from {homes[name]}")
                lines[-1] += f"; {name} was already read"
                continue
            new = f"{name} ({path})"
            part = part.replace({"dataset": {name: new}, "experiment": {name: new}})
            lines[-1] += f"; {name} is now {new}"
        parts.append(part)
    table = pd.concat(parts, ignore_index=True)
    table.attrs = {"skipped": tuple(notes), "summary": tuple(lines)}
    return table


def skipped(table: pd.DataFrame) -> list[str]:
    """What `read` left out of this table or repaired, each with its reason."""
    return list(table.attrs.get("skipped", ()))


def summary(table: pd.DataFrame) -> list[str]:
    """A line for each file behind this table: its sets, its columns, and what was skipped."""
    return list(table.attrs.get("summary", ()))


def is_exfor(path: Path) -> bool:
    return not files.is_workbook(path) and records.looks_like_exfor(files.text(path))


def _select(table: pd.DataFrame, path: Path, options: Options) -> pd.DataFrame:
    keep = np.ones(len(table), dtype=bool)
    if options.reaction is not None:
        keep &= table["reaction"] == str(Reaction.parse(options.reaction))
    if options.energy_mev is not None:
        energy = [neutron_energy(options.energy_mev, Reaction.parse(r)) for r in table["reaction"]]
        keep &= np.isclose(table["energy_mev"], energy, rtol=0.02, atol=1e-12)
    if not keep.any():
        held = table.groupby("reaction")["energy_mev"].unique()
        listing = "; ".join(f"{r} at {', '.join(f'{e:g}' for e in es)}" for r, es in held.items())
        raise ValueError(f"{path} has no such reaction and energy. It holds {listing} MeV")
    table = table[keep]
    for column, wanted in (("stage", options.stage), ("quantity", options.quantity)):
        if wanted is not None:
            if wanted not in (present := list(table[column].unique())):
                raise ValueError(f"{path} has no data with {column}={wanted!r}, only {present}")
            table = table[table[column] == wanted]
    return table.reset_index(drop=True)
