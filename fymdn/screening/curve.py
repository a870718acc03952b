"""One curve on its way through screening."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.physics.charge import rough_nubar
from fymdn.quantities import DETECTOR, MOMENTS, POST_NEUTRON, PRE_NEUTRON, YIELD
from fymdn.reactions import Reaction
from fymdn.screening.findings import EXCLUDED, OVERRIDDEN, Finding


class Curve:
    """The rows of one dataset, reaction, energy, quantity and stage, sorted by mass.

    Rules compare every pair of curves, so what they read is taken out of `rows` when it is set.
    """

    def __init__(self, rows: pd.DataFrame, ignored: set[str]) -> None:
        self.rows = rows
        # A curve that has been through screening keeps the decisions made then.
        self.settled = "screened" in rows and bool(rows["screened"].eq(True).all())
        self.explained = self.settled
        self.excluded = False
        self.findings: list[Finding] = []
        self._ignored = ignored

    @property
    def rows(self) -> pd.DataFrame:
        return self._rows

    @rows.setter
    def rows(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        first: dict[str, Any] = dict(zip(rows.columns.tolist(), rows.iloc[0].tolist(), strict=True))
        self._first = first
        self.dataset: str = first["dataset"]
        self.experiment: str = first.get("experiment", self.dataset)
        self.quantity: str = first["quantity"]
        self.stage: str = first.get("stage", PRE_NEUTRON)
        self.instrument: str = first.get("instrument", DETECTOR)
        self.reaction = Reaction.parse(first["reaction"])
        self.energy = float(first["energy_mev"])
        self.products = self.quantity == YIELD and self.stage == POST_NEUTRON
        self.resolved = self.products and self.instrument != DETECTOR
        for name in ("masses", "yields", "errors", "cumulative", "folded"):
            vars(self).pop(name, None)

    @cached_property
    def masses(self) -> Array:
        return self.rows["mass"].to_numpy(float)

    @cached_property
    def yields(self) -> Array:
        """The measured values: yields, neutrons or, for a moment, the mass."""
        return self.masses if self.quantity in MOMENTS else self.rows["yield"].to_numpy(float)

    @cached_property
    def errors(self) -> Array:
        known = "uncertainty" in self.rows
        return self.rows["uncertainty"].to_numpy(float) if known else self.masses * np.nan

    @cached_property
    def cumulative(self) -> bool:
        return self.products and "charge" in self.rows and bool(self.rows["charge"].notna().any())

    @cached_property
    def folded(self) -> tuple[Array, Array]:
        """The heavy masses, and the mean of the values there and at their partners."""
        heavy = np.maximum(self.masses, self.reaction.compound_mass - self.masses).round(2)
        masses, index = np.unique(heavy, return_inverse=True)
        return masses, np.bincount(index, self.yields) / np.bincount(index)

    @property
    def centre(self) -> float:
        """The mass that parts the two peaks."""
        lost = rough_nubar(self.reaction, min(self.energy, 50)) if self.products else 0
        return (self.reaction.compound_mass - lost) / 2

    def same_energy(self, other: "Curve", share: float) -> bool:
        return math.isclose(self.energy, other.energy, rel_tol=share, abs_tol=share / 10)

    @property
    def coded(self) -> bool:
        """Whether it came with an EXFOR code for what it is."""
        return bool(self.codes("reference") - {"nan"})

    def codes(self, column: str) -> set[str]:
        return set(str(self._first.get(column, "")).split())

    def note(self, rule: str, reason: str, action: str) -> None:
        where = self.dataset, str(self.reaction), self.energy
        self.findings.append(Finding(*where, rule, reason, action, self.quantity))

    def finds(self, rule: str, reason: str, action: str) -> bool:
        """Record a finding, and say whether its action should go ahead."""
        act = not self._ignored & {rule, self.dataset, f"{self.dataset}:{rule}"}
        self.note(rule, reason, action if act else OVERRIDDEN)
        return act

    def exclude(self, rule: str, reason: str) -> None:
        self.excluded |= self.finds(rule, reason, EXCLUDED)

    def drop(self, rule: str, reason: str, places: Sequence[int] | np.ndarray) -> None:
        """Leave out the rows at these places, or the whole curve if that is all of them."""
        count = len(places)
        if count == len(self.rows):
            self.exclude(rule, reason)
        elif count and self.finds(
            rule, reason, f"{count} rows dropped" if count > 1 else "row dropped"
        ):
            self.rows = self.rows.drop(index=self.rows.index[places])

    def with_rows(self, rows: pd.DataFrame) -> "Curve":
        return Curve(rows, self._ignored)

    def rescale(self, factor: Array | float) -> None:
        self.rows = self.rows.assign(**{c: self.rows[c] * factor for c in ("yield", "uncertainty")})

    def peaks(self) -> list[tuple[Array, Array]]:
        """Masses and yields of each side of symmetry that holds a whole peak."""
        centre = self.centre
        masses, index = np.unique(self.masses, return_inverse=True)
        yields = np.bincount(index, self.yields) / np.bincount(index)
        found = []
        for sign in (1, -1):
            distance, values = (sign * (masses - centre))[::sign], yields[::sign]
            if distance[0] < 0 < distance[-1]:
                at_centre = np.interp(0, distance, values)
                distance, values = (
                    np.r_[0, distance[distance > 0]],
                    np.r_[at_centre, values[distance > 0]],
                )
            if (
                len(distance) < 8
                or distance[0] < 0
                or (top := values.max()) <= max(0, yields.max() / 3)
            ):
                continue
            holes = np.diff(distance)[np.maximum(values[1:], values[:-1]) > 0.3 * top]
            inner = distance[0] <= 1 or values[0] < 0.1 * top
            if inner and values[-1] < 0.15 * top and holes.max() <= 5 and np.ptp(distance) >= 20:
                found.append((distance, values))
        return found
