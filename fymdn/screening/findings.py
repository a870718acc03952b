"""What screening and an update find out about a set, as records."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

# The actions that a program may test for. Any other says in words how a set was mended.
EXCLUDED, OVERRIDDEN, JOINED = "excluded", "none: overridden", "counted as one experiment"
REPEATED, REPLACES, TAKEN_OUT = "not counted again", "replaces it", "taken out of the prior"


class Finding(NamedTuple):
    """`earlier` is the prior's dataset that this one repeats or replaces."""

    dataset: str
    reaction: str
    energy_mev: float
    rule: str
    reason: str
    action: str
    quantity: str = ""
    earlier: str = ""


def as_table(findings: Iterable[Finding]) -> pd.DataFrame:
    return pd.DataFrame(findings, columns=Finding._fields)


def from_table(table: pd.DataFrame) -> list[Finding]:
    rows = table.reindex(columns=Finding._fields, fill_value="")
    return [Finding(*row) for row in rows.itertuples(index=False)]
