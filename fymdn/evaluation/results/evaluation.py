"""An evaluation: the true values behind a body of measurements."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from fymdn import spectra, storage
from fymdn.averages import average
from fymdn.checks import finite_array
from fymdn.digits import count
from fymdn.evaluation import saving, sources
from fymdn.evaluation.changes import Changes
from fymdn.evaluation.experiments import standards
from fymdn.evaluation.experiments.observations import observe_all
from fymdn.evaluation.experiments.setup import Setup
from fymdn.evaluation.nature.fission import Fission
from fymdn.evaluation.posterior import Posterior
from fymdn.evaluation.results import notes
from fymdn.evaluation.results.curves import EvaluatedCurves
from fymdn.evaluation.results.draws import Draws
from fymdn.evaluation.results.fragments import Fragments
from fymdn.evaluation.results.parts import Part
from fymdn.evaluation.results.products import Products
from fymdn.physics import compound
from fymdn.physics.chances import Chances
from fymdn.quantities import POST_NEUTRON, PRE_NEUTRON, STAGES
from fymdn.reactions import Reaction, reaction_and_energy
from fymdn.screening.findings import as_table
from fymdn.table import measurement_table
from fymdn.yields import Yields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# With no prior, nothing says how the curve changes beyond the measured energies.
_REACH_MEV = 1.0


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        sets: Every set of measurements in it.
        experiments: The fitted terms and a verdict for each experiment, reaction and thing that
            it `measures`. Yours lead, and `latest` marks those on the reactions given last.
        added: The screened rows that users have given it. A later update fits them again.
        data: The screened rows of the latest data, with their pulls.
        changes: What the latest data added, repeated, replaced and took out, and all findings.
    """

    SCHEMA: ClassVar[Any] = saving.SCHEMA

    posterior: Posterior
    sets: pd.DataFrame
    experiments: pd.DataFrame
    added: pd.DataFrame = field(default_factory=pd.DataFrame)
    data: pd.DataFrame = field(default_factory=pd.DataFrame)
    changes: Changes = field(default_factory=Changes)

    def __repr__(self) -> str:
        prior = "with systematics" if self.has_systematics else "without a prior"
        nouns = {"dataset": "set", "experiment": "experiment", "reaction": "reaction"}
        counts = (count(self.sets[column].nunique(), noun) for column, noun in nouns.items())
        return "Evaluation of {} from {} on {}, ".format(*counts) + prior

    @property
    def findings(self) -> pd.DataFrame:
        """What screening found in the latest data, and what was not counted again."""
        return as_table(self.changes.findings)

    @property
    def has_systematics(self) -> bool:
        """Whether it describes nuclei and energies that were not measured."""
        return self.posterior.model.systematics.general

    @property
    def has_fragments(self) -> bool:
        """Whether it has kinetic energies and charges."""
        return self.posterior.model.has_fragments

    @property
    def has_chances(self) -> bool:
        """Whether it tells the chances apart."""
        return isinstance(self.posterior.model.chances, Chances)

    def predict(
        self,
        reaction: str,
        energy_mev: Any = None,
        masses: Any = None,
        *,
        stage: str = PRE_NEUTRON,
        excitation_mev: float | None = None,
    ) -> Any:
        """The yields as emitted. The arguments are those of `fymdn.predict`."""
        if stage not in STAGES:
            raise ValueError(f"stage is {stage!r}; it must be one of {STAGES}")
        if np.ndim(energy_mev) == 1:
            options: dict[str, Any] = {"stage": stage, "excitation_mev": excitation_mev}
            return [self.predict(reaction, own, masses, **options) for own in energy_mev]
        if excitation_mev is None and spectra.name_of(energy_mev):
            return self._in_spectrum(partial(self.predict, stage=stage), reaction, energy_mev).at(
                masses
            )
        if excitation_mev is None:
            (asked, energy), title = reaction_and_energy(reaction, energy_mev), ""
        else:
            asked, energy, title = self._formed(reaction, energy_mev, excitation_mev)
        system = self.posterior.fitted_as(asked)
        self._check_range(system, energy)
        draws = self.draws(system)
        fission = Fission.of(draws.model, system, energy)
        if title:
            first = fission.chances[0]._replace(
                share=1.0, excitation_mev=float(excitation_mev or 0)
            )
            fission = replace(fission, chances=[first])
        if stage == POST_NEUTRON:
            fission.neutrons(draws.mean)  # refuses now if it cannot
        y = Yields(
            str(asked),
            max(energy, 0),
            "true curve",
            notes.of_masses(self.sets, self.experiments, fission, asked, first_chance=bool(title)),
            fission.masses.astype(int),
            EvaluatedCurves(self.posterior.identity, fission, stage, draws, self.posterior.scatter),
            stage=stage,
            title=title,
            sources=notes.behind(self.sets, system, masses=True),
        )
        return y.at(masses)

    def fragments(
        self, reaction: str, energy_mev: Any = None, *, excitation_mev: float | None = None
    ) -> Fragments:
        """Y(A, Z, TKE) before the neutrons. The arguments are those of `fymdn.fragments`."""
        if excitation_mev is None and spectra.name_of(energy_mev):
            return self._in_spectrum(self.fragments, reaction, energy_mev)
        y, part = self._part(reaction, energy_mev, excitation_mev=excitation_mev)
        sets = notes.behind(self.sets, part.fission.reaction, masses=False)
        said = notes.of_energies_and_charges(sets, self.experiments, part.fission)
        return Fragments(y, sets, said, (part,))

    def products(self, reaction: str, energy_mev: Any = None) -> Products:
        """Yields by nuclide after the neutrons. The arguments are those of `fymdn.products`."""
        if spectra.name_of(energy_mev):
            return self._in_spectrum(self.products, reaction, energy_mev)
        y, part = self._part(reaction, energy_mev, stage=POST_NEUTRON)
        return Products(y, (part,))

    def expected(self, table: pd.DataFrame) -> pd.DataFrame:
        """Measurements of any quantities, with what a typical experiment of their kind would find.

        The new columns are `expected` and its `expected_error`, which is the evaluation's own, to
        first order. Both are in the unit of the values, and on an absolute scale.
        """
        rows = measurement_table(table)
        found, alike = (
            np.full((len(rows), 2), np.nan),
            ["instrument", "resolution", "energy_spread_mev", *rows.filter(standards.KEYS)],
        )
        for _, own in rows.groupby([*sources.SET, *alike], sort=False, dropna=False):
            setup, draws = self.setup(standards.numerator(own))
            values, jacobian = setup.linearise(setup.typical(draws.mean))
            slopes = {setup.fission.reaction: jacobian[:, : len(draws.mean)]}
            for standard in standards.denominators(own, self._fission):
                factor = standard.factor(self.draws(standard.reaction).mean)
                values = values / factor.values
                slopes = {r: each / factor.values[:, None] for r, each in slopes.items()}
                moves = values[:, None] * factor.slopes
                slopes[standard.reaction] = slopes.get(standard.reaction, 0) - moves
            spreads = [each @ self.draws(reaction).root for reaction, each in slopes.items()]
            errors = np.linalg.norm(np.hstack(spreads), axis=1)
            found[own.index] = np.column_stack([values, errors])
        return rows.assign(expected=found[:, 0], expected_error=found[:, 1]).set_axis(table.index)

    def plot(self) -> "Figure":
        """The data that you gave it, of any quantity, beside what it expects of them."""
        from fymdn.evaluation.results import figures

        rows = pd.concat([self.added, self.data[~sources.among(self.data, self.added)]])
        if rows.empty:
            raise ValueError("this evaluation holds no rows of yours; plot one of its predictions")
        return figures.measured(self.expected, rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the evaluation for `fymdn.load`. The file holds the rows that you added."""
        tables = {name: getattr(self, name) for name in saving.TABLES}
        storage.save(path, "evaluation", saving.state(self.posterior, self.changes, tables))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**saving.parts(state))

    def draws(self, reaction: Reaction) -> Draws:
        """Of the coefficients of a reaction, as it was fitted."""
        if reaction not in self._draws:
            self.posterior.check(reaction)
            model, gaussian = self.posterior.model_for(reaction), self.posterior.gaussian(reaction)
            exact, _ = observe_all(model, sources.complete_on(self.added, reaction))
            self._draws[reaction] = Draws(model, str(reaction), *gaussian, exact)
        return self._draws[reaction]

    def setup(self, rows: pd.DataFrame) -> tuple[Setup, Draws]:
        """How the rows of one set look at their reaction, and its coefficients."""
        reaction = self.posterior.fitted_as(Reaction.parse(rows["reaction"].iloc[0]))
        self._check_range(reaction, rows["energy_mev"].iloc[0])
        draws = self.draws(reaction)
        setup = Setup.of(rows, partial(self._fission, reaction))
        if setup.method not in draws.model.measured:
            raise ValueError(f"this evaluation has no model of that {setup.kind.label}")
        return replace(setup, about=draws.mean), draws

    def energy_range(self, reaction: Reaction) -> tuple[float, float]:
        """All energies to 20 MeV or, with no prior, those of the data."""
        if self.has_systematics:
            return 0.0, 0.0 if reaction.spontaneous else compound.HIGHEST_MEV
        energies = sources.on(self.sets, reaction)["energy_mev"]
        return energies.min(), energies.max()

    @cached_property
    def _draws(self) -> dict[Reaction, Draws]:
        return {}

    def _part(self, reaction: str, energy_mev: Any, **options: Any) -> tuple[Yields, Part]:
        if not self.has_fragments:
            raise ValueError(
                "this evaluation has no kinetic energies or charges, as it was made without a "
                "prior or by an earlier fymdn; evaluate its data with prior='shipped'"
            )
        if np.ndim(energy_mev):
            raise ValueError(f"energy_mev has shape {np.shape(energy_mev)}; it must be one number")
        y = self.predict(reaction, energy_mev, **options)
        curves = y.evaluated("this")
        self.posterior.check(curves.fission.reaction, fragments=True)
        return y, Part(curves.fission, curves.draws)

    def _in_spectrum(self, at: Callable[[str, float], Any], reaction: str, spectrum: str) -> Any:
        """The average of results over the fissions in a spectrum that is given by name."""
        (system, _), name = reaction_and_energy(reaction, spectrum), str(spectra.name_of(spectrum))
        energies, shares = spectra.groups(spectra.NAMED[name], system.threshold_mev)
        each = [at(reaction, energy) for energy in energies]
        mixture = average(each, shares)

        def named(own: Any, most: Any) -> Any:
            return replace(own, notes=(*own.notes, *most.notes))

        most, title = each[shares.argmax()], f"{system}, {name} spectrum"
        if isinstance(mixture, Yields):
            return replace(named(mixture, most), title=title)
        return replace(mixture, yields=replace(named(mixture.yields, most.yields), title=title))

    def _fission(self, reaction: Reaction, energy_mev: float) -> Fission:
        system = self.posterior.fitted_as(reaction)
        self._check_range(system, 0.0 if self.has_systematics else self.energy_range(system)[0])
        return Fission.of(self.draws(system).model, system, energy_mev * (not system.spontaneous))

    def _formed(
        self, nucleus: str, energy_mev: Any, excitation_mev: Any
    ) -> tuple[Reaction, float, str]:
        """The reaction and neutron energy that give a nucleus this excitation, and a title."""
        if energy_mev is not None or "(" in str(nucleus):
            raise ValueError(
                "excitation_mev goes with the fissioning nucleus alone, as in "
                "predict('U-236', excitation_mev=9); leave out the channel and energy_mev"
            )
        if not self.has_chances:
            raise ValueError(
                "this evaluation does not tell the chances apart; evaluate its data again"
            )
        try:
            cold = Reaction.parse(f"{nucleus}(sf)")
        except ValueError:
            raise ValueError(f"unknown nucleus {nucleus!r}; write it like 'U-236'") from None
        excitation = float(finite_array("excitation_mev", excitation_mev))
        separation = compound.separation_mev(cold.charge, cold.compound_mass)
        if not 0 <= excitation <= separation + compound.HIGHEST_MEV:
            highest = separation + compound.HIGHEST_MEV
            raise ValueError(
                f"excitation_mev is {excitation:g}; it must be from 0 to {highest:.1f}"
            )
        title = f"{str(cold).removesuffix('(sf)')} at E* = {excitation:.4g} MeV, first chance"
        if excitation < separation / 2:
            return cold, 0.0, title
        return Reaction(cold.charge, cold.target_mass - 1, False), excitation - separation, title

    def _check_range(self, reaction: Reaction, energy: float) -> None:
        if energy > compound.HIGHEST_MEV:
            raise ValueError(
                f"energy_mev is {energy:g}; the evaluation ends at {compound.HIGHEST_MEV:g} MeV"
            )
        if self.has_systematics:
            if not compound.in_range(reaction, energy):
                masses = compound.actinide_masses(reaction.charge)
                span = (
                    f"compound masses {masses[0]}–{masses[-1]} for this element"
                    if masses
                    else "Z = 90–98"
                )
                raise ValueError(f"{reaction} is outside the evaluation, which covers {span}")
            return
        if str(reaction) not in (measured := self.posterior.measured):
            raise ValueError(f"this evaluation has only {', '.join(measured)}, not {reaction}")
        low, high = self.energy_range(reaction)
        if not low - _REACH_MEV <= energy <= high + _REACH_MEV:
            raise ValueError(
                f"energy_mev is {energy:g}; with no prior, this evaluation reaches only "
                f"{_REACH_MEV:g} MeV beyond its data, which are at {low:g}–{high:g} MeV"
            )
