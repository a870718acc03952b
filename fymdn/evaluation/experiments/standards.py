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

    The true values are those of `setup`.
    """

    setup: Setup
    rows: np.ndarray
    powers: Array
    assumed: Array | float = 1.0

    @property
    def reaction(self) -> Reaction:
        return self.setup.fission.reaction

    def factor(self, x: Array, moving: bool = True) -> Factor:
        """Unless it is `moving`, it has no slopes, which are most of the work."""
        x = self.setup.typical(x)
        if moving:
            true, jacobian = self.setup.linearise(x)
        else:
            true, jacobian = (values := self.setup.expect(x)[0]), np.zeros((len(values), 0))
        true = true + _TINY
        slopes = jacobian[:, : self.setup.fission.model.evaluated.size] / true[:, None]
        values = (true[self.rows] / self.assumed) ** self.powers
        return Factor(values, self.powers[:, None] * slopes[self.rows])

    @classmethod
    def of(
        cls, rows: pd.DataFrame, fission_at: Callable[[Reaction, float], Fission], power: int = 1
    ) -> list[Self]:
        """One for each energy that the rows name. It has no power over the other rows."""
        at, found = partial(fission_at, Reaction.parse(rows["reaction"].iloc[0])), []
        for places in rows.groupby("energy_mev", dropna=False).indices.values():
            own, which, powers = rows.iloc[places], np.zeros(len(rows), int), np.zeros(len(rows))
            distinct = own.groupby(list(PRODUCT), sort=False, dropna=False).ngroup()
            which[places], powers[places] = distinct, power
            found.append(cls(Setup.of(own[~distinct.duplicated()], at), which, powers))
        return found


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
        return Standard.of(under, fission_at)
    top = subject(rows, "numerator")
    in_case, of_product = (
        Standard.of(under.assign(**top[list(own)]), fission_at) for own in (CASE, PRODUCT)
    )
    return in_case + of_product + Standard.of(under, fission_at, -1)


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
    assumed, found = rows["monitor_yield"].to_numpy(float), []
    for own in Standard.of(named, fission_at):
        true = own.setup.expect(own.setup.typical(np.zeros(0)))[0][own.rows]
        used = (own.powers > 0) & (assumed < _PLAUSIBLE * true) & (true < _PLAUSIBLE * assumed)
        if used.any():
            found.append(replace(own, powers=1.0 * used, assumed=np.where(used, assumed, 1)))
    return found
