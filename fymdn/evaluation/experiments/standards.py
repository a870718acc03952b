"""What a ratio was taken to, or a yield normalised to: its denominator, or its monitor."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.nature.fission import Fission
from fymdn.quantities import ISOMERIC_RATIO, R_VALUE, RATIOS
from fymdn.reactions import Reaction
from fymdn.table import CASE, PRODUCT, subject

# An assumed value that is further than this factor from the model's is not of that monitor.
_PLAUSIBLE = 1.5
_TINY = 1e-30
# Rows that differ in these are sets apart.
KEYS = [
    "numerator_quantity",
    *(f"{side}_{c}" for side in ("denominator", "monitor") for c in ("reaction", "quantity")),
]


class Factor(NamedTuple):
    """On each row, with the slopes of its logarithm in the coefficients of one reaction."""

    values: Array
    slopes: Array


@dataclass(frozen=True, eq=False)
class Standard:
    """Row i stands for its value times (true[rows[i]] / assumed[i]) ** powers[i].

    The true values are those of `setup`, at its coefficients `about`.
    """

    setup: Setup
    rows: np.ndarray
    powers: Array
    assumed: Array | float = 1.0

    @property
    def reaction(self) -> Reaction:
        return self.setup.fission.reaction

    def factor(self, x: Array) -> Factor:
        true, jacobian = self.setup.linearise(self.setup.typical(x))
        true = true + _TINY
        slopes = jacobian[:, : self.setup.fission.model.evaluated.size] / true[:, None]
        values = (true[self.rows] / self.assumed) ** self.powers
        return Factor(values, self.powers[:, None] * slopes[self.rows])

    @classmethod
    def of(
        cls, rows: pd.DataFrame, fission_at: Callable[[Reaction, float], Fission], power: int = 1
    ) -> Self:
        reaction = Reaction.parse(rows["reaction"].iloc[0])
        which = rows.groupby(["mass", "charge", "isomer"], sort=False, dropna=False).ngroup()
        distinct = rows.assign(energy_mev=rows["energy_mev"].mean())[~which.duplicated()]
        setup = Setup.of(distinct, partial(fission_at, reaction))
        return cls(setup, which.to_numpy(), np.full(len(rows), float(power)))


def is_ratio(rows: pd.DataFrame) -> bool:
    """Whether they become values of their numerator. An isomeric ratio is fitted as it is."""
    return (name := rows["quantity"].iloc[0]) in RATIOS and name != ISOMERIC_RATIO


def grounded(table: pd.DataFrame, measured: Iterable[Reaction] = ()) -> pd.DataFrame:
    """Without the ratios to another reaction that neither it nor `measured` has values of."""
    if "denominator_reaction" not in table:
        return table
    under = table["denominator_reaction"].astype(object).fillna(table["reaction"])
    own = table.loc[under == table["reaction"], "reaction"].unique()
    known = {replace(r, isomer=False) for r in (*measured, *map(Reaction.parse, own))}
    usable = [
        name for name in under.unique() if replace(Reaction.parse(name), isomer=False) in known
    ]
    return table[under.isin(usable)]


def numerator(rows: pd.DataFrame) -> pd.DataFrame:
    return subject(rows, "numerator") if is_ratio(rows) else rows


def denominators(
    rows: pd.DataFrame, fission_at: Callable[[Reaction, float], Fission]
) -> list[Standard]:
    if not is_ratio(rows):
        return []
    under = subject(rows, "denominator")
    if rows["quantity"].iloc[0] != R_VALUE:
        return [Standard.of(under, fission_at)]
    top = subject(rows, "numerator")
    mixed = (under.assign(**top[list(own)]) for own in (CASE, PRODUCT))
    return [*(Standard.of(own, fission_at) for own in mixed), Standard.of(under, fission_at, -1)]


def monitors(
    rows: pd.DataFrame,
    fission_at: Callable[[Reaction, float], Fission],
    measured: Mapping[Reaction, Array],
) -> list[Standard]:
    """A reported yield is in proportion to the value that was assumed for its monitor."""
    first = rows.iloc[0]
    if not first.get("monitor_yield", np.nan) > 0 or first["scale"] == "relative":
        return []
    named = subject(rows, "monitor")
    if replace(Reaction.parse(named["reaction"].iloc[0]), isomer=False) not in measured:
        return []
    standard, assumed = Standard.of(named, fission_at), rows["monitor_yield"].to_numpy(float)
    true = standard.setup.expect(standard.setup.typical(np.zeros(0)))[0][standard.rows]
    used = (assumed < _PLAUSIBLE * true) & (true < _PLAUSIBLE * assumed)
    found = replace(standard, powers=1.0 * used, assumed=np.where(used, assumed, 1))
    return [found] * bool(used.any())
