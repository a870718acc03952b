"""The rows of one quantity, beside what the evaluation expected of them before and after."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from fymdn import decay, nuclides, quantities
from fymdn.evaluation.results.figures import grid
from fymdn.reactions import Reaction, describe
from fymdn.table import rescaled, subject

from .run import KIND, Case, parts_of, spread_over

_MOST_SINGLES = 12  # each energy of one is a calculation of its own
_NOTICEABLE = 0.02  # of the largest yield


@dataclass(frozen=True, eq=False)
class Comparison:
    """Values are in the column `yield`, and as an experiment of this `kind` would see them.

    `given` are the user's rows, and `old` the prior's, of which `gone` marks those taken out.
    """

    case: Case
    kind: dict[str, str]
    given: pd.DataFrame
    old: pd.DataFrame

    @property
    def quantity(self) -> quantities.Quantity:
        return quantities.QUANTITIES[self.kind["quantity"]]

    @property
    def label(self) -> str:
        after = self.kind["stage"] == quantities.POST_NEUTRON != self.quantity.stage
        return f"{'post-neutron ' * after}{self.quantity.label}"

    @property
    def where(self) -> str:
        return self.case.after().case if self.quantity.axes else self.case.reaction

    @property
    def unit(self) -> tuple[float, str]:
        """In words and tables, with its factor."""
        per_cent = self.quantity.unit in (quantities.PER_FISSION, quantities.SHARE)
        return (100, "%") if per_cent else (1, self.quantity.unit)

    @property
    def is_positive(self) -> bool:
        """Whether it is a yield or a ratio, which are best compared by dividing."""
        return self.unit[1] in ("%", "")

    @cached_property
    def own(self) -> pd.DataFrame:
        """The given rows, or else those taken out."""
        rows = self.given if len(self.given) else self.old[self.old["gone"]]
        order = [c for c in ("energy_mev", *self.quantity.axes, "isomer") if c in rows]
        return rows.sort_values(order, kind="stable", ignore_index=True)

    @cached_property
    def along(self) -> str:
        """The column that a curve runs along. Nuclides, ratios and lone values have none."""
        axes = self.quantity.axes or ("energy_mev",)
        is_curve = len(axes) == 1 and self.own[axes[0]].round(3).nunique() > 1
        return axes[0] if is_curve and self.kind["quantity"] not in quantities.RATIOS else ""

    @cached_property
    def rows(self) -> pd.DataFrame:
        """With a `name`, the `after` and `before` values that there are, and their `*_error`s."""
        rows = self.own
        if not self.quantity.axes:
            rows = rows.loc[spread_over(rows.index, _MOST_SINGLES)]
        rows = rows.assign(name=self.names(rows), **self._expected(rows))
        if "after" not in rows:
            return rows[:0]
        rows["yield"] = rows[self.quantity.column]
        # The fit has put the relative rows that have a pull on its own scale.
        unscaled = (rows["scale"] == "relative") & pd.isna(rows.get("pull"))
        return rescaled(rows, rows["after"], unscaled)

    @property
    def times(self) -> list[str]:
        return [name for name in ("before", "after") if name in self.rows]

    @property
    def curve(self) -> pd.DataFrame:
        """The same columns at each `place` on the axis of a figure."""
        if not self.along:
            rows = self.rows.drop_duplicates("name")
            return rows.assign(place=np.arange(len(rows)))
        rows = grid(self.own, self.along)
        return rows.assign(place=rows[self.along], **self._expected(rows))

    @property
    def telling(self) -> pd.Series:
        """The row that moved most for its error or, with nothing before, the largest."""
        rows = self.rows[self.rows["after"] >= _NOTICEABLE * self.rows["after"].max()]
        if "before" not in rows:
            return rows.loc[rows["after"].idxmax()]
        return rows.loc[((rows["after"] - rows["before"]).abs() / rows["before_error"]).idxmax()]

    def names(self, rows: pd.DataFrame) -> list[str]:
        """Such as "Xe-135m", "A = 140", "2 MeV" or "Sb-132m / Sb-132g"."""
        axes, found = self.quantity.axes, []
        is_ratio = self.kind["quantity"] in quantities.RATIOS and len(rows)
        unders = subject(rows, "denominator") if is_ratio else rows
        between = ", over " if self.kind["quantity"] == quantities.R_VALUE else " in "
        for row, under in zip(rows.to_dict("records"), unders.to_dict("records"), strict=True):
            ours, theirs = ((_product(own, axes), _case(own)) for own in (row, under))
            name = ours[0] or ours[1].removeprefix(row["reaction"]).strip(", ")
            other = [b for a, b in zip(ours, theirs, strict=True) if a != b]
            found.append(" / ".join(filter(None, [name.removeprefix("at "), between.join(other)])))
        return found

    def _expected(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        run, found = self.case.run, dict[str, pd.Series]()
        for name, model in {"after": run.model, "before": self.case.before() and run.prior}.items():
            try:
                if model:
                    own = model.expected(rows)
                    found |= {name: own["expected"], f"{name}_error": own["expected_error"]}
            except ValueError:
                # With no prior an evaluation reaches only as far as its data.
                if model and model.has_systematics:
                    raise
        return found


@cache
def of(case: Case) -> list[Comparison]:
    """The first case of a reaction also has its single numbers, at all their energies."""
    run, found = case.run, []
    leads = case is next(own for own in run.shown if own.reaction == case.reaction)
    given, removed = (own[own["reaction"] == case.reaction] for own in (run.rows, run.removed))
    for kind in pd.concat([given[KIND], removed[KIND]]).drop_duplicates().to_dict("records"):
        quantity = quantities.QUANTITIES[kind["quantity"]]
        if quantity.axes:
            rows, old = of_kind(case.rows, kind), case.earlier(**kind)
        elif leads:
            sets = of_kind(run.earlier_sets(case.reaction), kind)
            rows, old = of_kind(given, kind), run.earlier_points(sets)
        else:
            continue
        if "charge" in quantity.axes or kind["quantity"] in quantities.RATIOS:
            old = old[~old["sketched"]]  # a sketch does not say what its points are of
        if len(rows) or (len(old[old["gone"]]) and not (quantity.axes and case.removed.empty)):
            found.append(Comparison(case, kind, rows, old))
    return [own for own in found if len(own.rows)]


def parts(case: Case) -> list[str]:
    """The parts of the model that the run has something to say of here."""
    return parts_of([*case.measured["quantity"], *(own.kind["quantity"] for own in of(case))])


def of_kind(rows: pd.DataFrame, kind: dict[str, str]) -> pd.DataFrame:
    return rows[(rows[list(kind)] == pd.Series(kind)).all(axis=1)]


def _case(row: dict[str, Any]) -> str:
    return describe(Reaction.parse(row["reaction"]), row["energy_mev"])


def _product(row: dict[str, Any], axes: tuple[str, ...]) -> str:
    mass, charge, isomer = (row.get(name, np.nan) for name in ("mass", "charge", "isomer"))
    if "mass" not in axes:
        return f"Z = {charge:g}" if axes else ""
    if pd.isna(charge):
        return f"A = {mass:g}"
    ground = isomer == 0 and decay.library().has_isomers(np.array([charge]), np.array([mass]))[0]
    return nuclides.name(int(charge), int(mass), int(isomer > 0 and isomer)) + "g" * bool(ground)
