"""From the report's parameters to the arguments of `fymdn.evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fymdn import cf252
from fymdn.readers import is_exfor, read_files


def example() -> pd.DataFrame:
    """The paper's four Cf-252 sets, with their references."""
    return cf252.measured_cf252().merge(cf252.sources())


def read(
    files: Sequence[Any], experiment: str = "", columns: Sequence[str] = (), **options: Any
) -> pd.DataFrame:
    """The files as one table. The options, those of `fymdn.read`, are for all but EXFOR files.

    Args:
        experiment: One name for the experiment behind all the tables.
        columns: Headings in order, or pairs written "its heading=a usual heading".
    """
    table = read_files(files, columns=_columns(columns), **options)
    if not experiment:
        return table
    entries = [path for path in files if is_exfor(Path(path).expanduser())]
    own = ~table["dataset"].isin(read_files(entries)["dataset"] if entries else [])
    if not own.any():
        raise ValueError("experiment= is for tables, and all these files are EXFOR entries")
    table.loc[own, "experiment"] = experiment
    return table


def _columns(items: Sequence[str]) -> list[str] | dict[str, str] | None:
    pairs = [item.rpartition("=") for item in items]
    if not any(sign for _, sign, _ in pairs):
        return [item.strip() for item in items] or None
    if not all(sign for _, sign, _ in pairs):
        raise ValueError(
            f"columns is {','.join(items)!r}; give all headings in order, as in 'A,Y,dY', "
            "or only pairs, as in 'err=dY,flag=skip'"
        )
    return {old.strip(): new.strip() for old, _, new in pairs}
