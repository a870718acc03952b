"""One run of the report: what went in, what came out, and the cases to compare."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fymdn import digits, quantities, references
from fymdn.evaluation import sources
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.evaluation.results.fragments import Fragments
from fymdn.metrics import shape_summary
from fymdn.reactions import THERMAL_MEV, Reaction
from fymdn.table import COLUMNS
from fymdn.yields import Yields

from . import earlier

KIND = ["quantity", "stage", "instrument"]
# Each part of the model, as the subject of a sentence.
PARTS = {
    quantities.OF_MASSES: "mass yields",
    quantities.OF_NEUTRONS: "prompt neutrons",
    quantities.OF_ENERGIES: "kinetic energies",
    quantities.OF_CHARGES: "yields by charge",
}
# Names in the code that a finding may hold, where they differ from the words.
_IN_WORDS = {
    **{n: own.label for n, own in quantities.QUANTITIES.items() if re.search("_|tke|nubar", n)},
    "energy_mev": "energy in MeV",
    "energy_spread_mev": "energy spread in MeV",
}
_SHAPING = [name for name, own in quantities.QUANTITIES.items() if own.axes or own.column == "mass"]
_SLOW_MEV = 1e-6  # slower neutrons count as thermal


def parts_of(names: Iterable[str]) -> list[str]:
    """The parts of the model that these quantities are about."""
    touched = {quantities.QUANTITIES[name].part for name in names}
    return [part for part in PARTS if part in touched]


def spread_over(items: Sequence[Any], most: int) -> list[Any]:
    """At most this many of the items, evenly from the first to the last."""
    places = np.linspace(0, len(items) - 1, max(min(most, len(items)), 0)).round()
    return [items[int(i)] for i in places]


@dataclass(frozen=True, eq=False)
class Case:
    """One reaction at one energy."""

    run: "Run"
    reaction: str
    energy_mev: float
    _kept: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The given rows that the evaluation holds."""
        return self._here(self.run.rows)

    @cached_property
    def removed(self) -> pd.DataFrame:
        return self._here(self.run.removed)

    @cached_property
    def measured(self) -> pd.DataFrame:
        """The kinds of data that were given or taken out."""
        return pd.concat([self.rows[KIND], self.removed[KIND]]).drop_duplicates()

    @property
    def stages(self) -> list[str]:
        products = (self.measured["quantity"] == quantities.YIELD) & (
            self.measured["stage"] == quantities.POST_NEUTRON
        )
        return list(quantities.STAGES[: 1 + products.any()])

    @property
    def reach_mev(self) -> float:
        """Earlier experiments this near in energy are comparable by eye."""
        return round(0.4 + 0.06 * self.energy_mev, 1)

    def after(self, stage: str = quantities.PRE_NEUTRON) -> Yields:
        if (key := ("after", stage)) not in self._kept:
            self._kept[key] = self.run.model.predict(self.reaction, self.energy_mev, stage=stage)
        return self._kept[key]

    def before(self, stage: str = quantities.PRE_NEUTRON) -> Yields | None:
        """None if the prior says nothing here, or if the run left this reaction as it was."""
        if (key := ("before", stage)) not in self._kept:
            self._kept[key] = (
                predicted(self.run.prior, self.reaction, self.energy_mev, stage)
                if self.run.changes(self.reaction)
                else None
            )
        return self._kept[key]

    @cached_property
    def fragments(self) -> list[Fragments]:
        """Before, if there is a before, and after."""
        models = [self.run.prior] * bool(self.before()) + [self.run.model]
        return [model.fragments(self.reaction, self.energy_mev) for model in models]

    def summary(self, y: Yields) -> pd.DataFrame:
        """`shape_summary` of one of this case's results, drawn only once."""
        if y not in self._kept:
            self._kept[y] = shape_summary(y)
        return self._kept[y]

    def earlier(self, **kind: str) -> pd.DataFrame:
        """The prior's points of one kind, each experiment at its energy nearest to this."""
        sets = self.run.earlier_sets(self.reaction)
        for column, value in kind.items():
            sets = sets[sets[column] == value]
        gaps = (sets["energy_mev"].astype(float) - self.energy_mev).abs()
        nearest = gaps <= gaps.groupby(sets["experiment"]).transform("min") + 1e-3
        rows = self.run.earlier_points(sets[nearest & (gaps <= self.reach_mev)])
        energies = rows["energy_mev"].map(
            lambda mev: f", {mev:.3g} MeV" if mev > _SLOW_MEV else ", thermal"
        )
        elsewhere = (rows["energy_mev"] - self.energy_mev).abs() > 0.05
        return rows.assign(label=rows["label"] + energies.where(elsewhere, "").astype(str))

    def _here(self, table: pd.DataFrame) -> pd.DataFrame:
        same = _kev(table["energy_mev"]) == _kev(pd.Series([self.energy_mev]))[0]
        return table[same & (table["reaction"] == self.reaction)]


@dataclass(frozen=True, eq=False)
class Run:
    """
    Attributes:
        table: The data as they were read, or None if the run only takes some out.
        prior, model: The evaluation before and after.
        files: The paths that were read.
        prior_name: "shipped", "none", or a path.
    """

    table: pd.DataFrame | None
    prior: Evaluation
    model: Evaluation
    files: Sequence[str] = ()
    prior_name: str = "shipped"
    most_plots: int = 6

    @property
    def given(self) -> pd.DataFrame:
        return pd.DataFrame(columns=COLUMNS) if self.table is None else self.table

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The given rows after screening."""
        data = self.model.data
        return data.reindex(columns=list(dict.fromkeys([*data, *COLUMNS, "pull"])))

    @cached_property
    def counted(self) -> pd.DataFrame:
        """Those of the rows that were new to the prior."""
        return self.rows[sources.among(self.rows, pd.DataFrame(self.model.changes.added))]

    @cached_property
    def removed(self) -> pd.DataFrame:
        """The prior's sets that were taken out."""
        names = [finding.dataset for finding in self.model.changes.removed]
        return self.prior.sets[self.prior.sets["dataset"].isin(names)]

    @property
    def revised(self) -> list[str]:
        """The given datasets that replace an earlier version."""
        return [finding.dataset for finding in self.model.changes.replaced]

    @cached_property
    def experiments(self) -> pd.DataFrame:
        """The terms and verdicts of the given experiments, with a `name` for each."""
        pairs, judged = (
            self.rows[["reaction", "experiment"]].drop_duplicates(),
            self.model.experiments,
        )
        found = judged[sources.among(judged, sources.with_measures(self.rows), sources.VERDICT)]
        everything = pd.concat([self.rows, self.model.sets.merge(pairs)])
        names = references.labels(everything, "experiment")
        return found.drop(columns="latest").assign(name=found["experiment"].map(names))

    @cached_property
    def cases(self) -> list[Case]:
        columns = ["reaction", "energy_mev", "quantity"]
        touched = pd.concat([self.rows[columns], self.removed[columns]])
        found = []
        for reaction, rows in touched.groupby("reaction", sort=False):
            # One number at each of fifty energies is no reason for fifty curves.
            shaping = rows[rows["quantity"].isin(_SHAPING)]
            energies = (shaping if len(shaping) else rows)["energy_mev"].astype(float)
            if not Reaction.parse(reaction).spontaneous:
                energies = energies.mask(energies < _SLOW_MEV, THERMAL_MEV)
            distinct = list(energies.groupby(_kev(energies)).median())
            found += [
                Case(self, reaction, energy)
                for energy in (distinct if len(shaping) else spread_over(distinct, 3))
                if predicted(self.model, reaction, energy) is not None
            ]
        return found

    @cached_property
    def shown(self) -> list[Case]:
        """The cases that get tables and figures. The first has the most new points.

        Every quantity is in one of them, even if that takes more than `most_plots`.
        """
        if not self.cases:
            return []
        lead = max(
            self.cases,
            key=lambda case: (self.changes(case.reaction), len(case.rows), len(case.removed)),
        )
        needed, covered = [], set[str]()
        for case in (lead, *self.cases):
            own = self._quantities(case)
            if case is lead or own - covered:
                needed.append(case)
                covered |= own
        others = [case for case in self.cases if case not in needed]
        chosen = [*needed, *spread_over(others, self.most_plots - len(needed))]
        return [lead, *(case for case in self.cases if case in chosen and case is not lead)]

    def _quantities(self, case: Case) -> set[str]:
        """Any case of a reaction brings its single numbers along."""
        every = pd.concat([own[["reaction", "quantity"]] for own in (self.rows, self.removed)])
        names = every.loc[every["reaction"] == case.reaction, "quantity"].unique()
        return {
            *case.measured["quantity"],
            *(n for n in names if not quantities.QUANTITIES[n].axes),
        }

    @property
    def reactions(self) -> list[str]:
        return list(dict.fromkeys([*self.rows["reaction"], *self.removed["reaction"]]))

    def changes(self, reaction: str) -> bool:
        return reaction in {*self.counted["reaction"], *self.removed["reaction"]}

    def sources(self, reaction: str) -> pd.DataFrame:
        """All the sets on a reaction that the result holds, of any quantity."""
        return sources.on(self.model.sets, Reaction.parse(reaction))

    def earlier_sets(self, reaction: str) -> pd.DataFrame:
        """The prior's sets on a reaction, less those that were given again."""
        sets = sources.on(self.prior.sets, Reaction.parse(reaction))
        return sets[~sets["dataset"].isin([own.earlier for own in self.model.changes.repeated])]

    def earlier_points(self, sets: pd.DataFrame) -> pd.DataFrame:
        """With a `label` that says which of them no longer count."""
        rows = earlier.points(self.prior, sets)
        names = rows["dataset"].map(self._labels).astype(str)
        gone = ~sources.among(rows, self.model.sets) | rows["dataset"].isin(self.revised)
        fate = np.where(rows["dataset"].isin(self.removed["dataset"]), ", taken out", ", replaced")
        return rows.assign(label=names.mask(gone, names + fate), gone=gone)

    def named(self, datasets: Iterable[str], most: int = 3) -> str:
        """Author and year where known, with up to `most` of the names that the options take."""
        credited: dict[str, list[str]] = {}
        for name in dict.fromkeys(datasets):
            credited.setdefault(self._labels.get(name, name), []).append(name)
        texts = []
        for label, own in credited.items():
            names = ", ".join(own) if len(own) <= most else digits.count(len(own), "set")
            texts.append(label if label.startswith(names) else f"{label} ({names})")
        return digits.some(texts, most + 2)

    def spelt_out(self, text: str) -> str:
        """The text with an author and a year for each EXFOR number, and words for code names.

        An argument to type, such as quantity='tke', stays.
        """
        words = {name: own for name, own in _IN_WORDS.items() if name not in self._labels}
        text = re.sub(r"(?<![\w'\"])\w+(?![\w=]|\.\w)", lambda w: words.get(w[0], w[0]), text)
        return re.sub(r"\b\d{5}(\d{3}(\.\w+)?)?\b", lambda number: self.named([number[0]]), text)

    @cached_property
    def _labels(self) -> dict[str, str]:
        known = pd.concat([self.given, self.prior.sets], ignore_index=True)
        return {
            name: label.removesuffix(f" ({name})")
            for by in ("experiment", "dataset")
            for name, label in references.labels(known.dropna(subset=by), by).items()
        }


def predicted(
    model: Evaluation, reaction: str, energy_mev: float, stage: str = quantities.PRE_NEUTRON
) -> Yields | None:
    """None where the evaluation does not reach."""
    try:
        return model.predict(reaction, energy_mev, stage=stage)
    except ValueError:
        return None


def _kev(energies: pd.Series) -> pd.Series:
    """Energies within a keV of each other, such as thermal and cold, are one case."""
    return energies.astype(float).round(3)
