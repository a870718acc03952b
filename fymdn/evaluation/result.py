"""An evaluation: the true yields behind a body of measurements."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from fymdn import storage
from fymdn.checks import finite_array
from fymdn.evaluation import notes, saving
from fymdn.evaluation.belief import Belief
from fymdn.evaluation.curves import Coefficients, EvaluatedCurves
from fymdn.evaluation.model import Model
from fymdn.evaluation.scatter import Scatter
from fymdn.evaluation.scission.model import Part
from fymdn.evaluation.truth import Truth
from fymdn.physics import compound
from fymdn.physics.chances import Chances
from fymdn.quantities import POST_NEUTRON, PRE_NEUTRON, STAGES
from fymdn.reactions import Reaction, reaction_and_energy
from fymdn.table import of_masses
from fymdn.yields import Yields

if TYPE_CHECKING:
    from fymdn.evaluation.scission.result import Fragments

# With no prior, nothing says how the curve changes beyond the measured energies.
_REACH_MEV = 1.0


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        sets: Every set of measurements in it.
        experiments: The fitted terms and a verdict for each experiment. `latest` marks those
            of the data given last. `measures`, where there are kinetic energies or charges,
            says which of them, or the masses, a row is about.
        findings: What screening found in the latest data, and what was not counted again.
        data: The screened rows of the latest data, with their pulls.
        added: The screened rows that users have given it. A later update fits them again.
        shared: The belief in the shared terms. `beliefs` has each measured reaction's in all
            its coefficients, and `before` what that was without `added`.
        scission: The fits of the kinetic energies and of the charges, or neither.
    """

    SCHEMA: ClassVar[Any] = saving.SCHEMA

    model: Model
    scatter: Scatter
    shared: Belief
    beliefs: dict[str, Belief]
    sets: pd.DataFrame
    experiments: pd.DataFrame
    before: dict[str, Belief] = field(default_factory=dict)
    added: pd.DataFrame = field(default_factory=pd.DataFrame)
    findings: pd.DataFrame = field(default_factory=pd.DataFrame)
    data: pd.DataFrame = field(default_factory=pd.DataFrame)
    scission: dict[str, Part] = field(default_factory=dict)

    def __repr__(self) -> str:
        prior = "with systematics" if self.model.systematics.general else "without a prior"
        counts = (self.sets[column].nunique() for column in ("dataset", "experiment", "reaction"))
        return "Evaluation of {} sets from {} experiments on {} reactions, ".format(*counts) + prior

    def predict(
        self,
        reaction: str,
        energy_mev: float | None = None,
        masses: Any = None,
        *,
        stage: str = PRE_NEUTRON,
        excitation_mev: float | None = None,
    ) -> Yields:
        """The yields as emitted. The arguments are those of `fymdn.predict`."""
        if stage not in STAGES:
            raise ValueError(f"stage is {stage!r}; it must be one of {STAGES}")
        if excitation_mev is None:
            asked, energy = reaction_and_energy(reaction, energy_mev)
            title = ""
        else:
            asked, energy, title = self._formed(reaction, energy_mev, excitation_mev)
        system = self.fitted_as(asked)
        self._check_range(system, energy)
        coefficients = self.coefficients(system)
        truth = Truth.of(coefficients.model, system, energy)
        if title:
            first = truth.chances[0]._replace(share=1.0, excitation_mev=float(excitation_mev or 0))
            truth = replace(truth, chances=[first])
        if stage == POST_NEUTRON:
            truth.neutrons(coefficients.mean)  # refuses now if it cannot
        curves = EvaluatedCurves(self._identity, truth, stage, coefficients, self.scatter)
        sets = of_masses(self.sets)
        said = notes.of(sets, self.experiments, truth, asked, first_chance=bool(title))
        sources = notes.sets_on(sets, system).drop(columns="sketch").reset_index(drop=True)
        support = truth.masses.astype(int)
        y = Yields(
            str(asked),
            max(energy, 0),
            "true curve",
            said,
            support,
            curves,
            stage=stage,
            title=title,
            sources=sources,
        )
        return y.at(masses)

    def fragments(
        self, reaction: str, energy_mev: float | None = None, *, excitation_mev: float | None = None
    ) -> "Fragments":
        """Y(A, Z, TKE) before the neutrons. The arguments are those of `fymdn.fragments`."""
        from fymdn.evaluation.scission.result import Fragments

        if not self.scission:
            raise ValueError(
                "this evaluation has no kinetic energies or charges, as it was made without a "
                "prior or by an earlier fymdn; evaluate its data with prior='shipped'"
            )
        return Fragments.of(self, self.predict(reaction, energy_mev, excitation_mev=excitation_mev))

    def fitted_as(self, reaction: Reaction) -> Reaction:
        """An isomeric target counts as its ground state, unless it was fitted apart."""
        return reaction if str(reaction) in self.beliefs else replace(reaction, isomer=False)

    def coefficients(self, reaction: Reaction) -> Coefficients:
        if (name := str(reaction)) not in self._coefficients:
            belief = self.beliefs.get(name, self.shared)
            model = belief.model_for(self.model)
            belief.check(model, reaction)
            self._coefficients[name] = Coefficients(model, name, *belief.completed(model))
        return self._coefficients[name]

    def energy_range(self, reaction: Reaction) -> tuple[float, float]:
        """All energies to 20 MeV or, with no prior, those of the data."""
        if self.model.systematics.general:
            return 0.0, 0.0 if reaction.spontaneous else compound.HIGHEST_MEV
        energies = notes.sets_on(self.sets, reaction)["energy_mev"]
        return energies.min(), energies.max()

    def covers(self, reaction: Reaction, energy_mev: float) -> bool:
        """Whether data here can update this evaluation."""
        if self.model.systematics.general:
            return compound.in_range(reaction, energy_mev)
        return str(self.fitted_as(reaction)) in self.beliefs and energy_mev <= compound.HIGHEST_MEV

    def save(self, path: str | PathLike[str]) -> None:
        """Write the evaluation for `fymdn.load`. The file holds the rows that you added."""
        storage.save(path, "evaluation", saving.state(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**saving.parts(state))

    @cached_property
    def _coefficients(self) -> dict[str, Coefficients]:
        return {}

    @cached_property
    def _identity(self) -> str:
        means = (self.beliefs[name].mean.tobytes() for name in sorted(self.beliefs))
        return hashlib.sha256(b"".join(means)).hexdigest()

    def _formed(
        self, nucleus: str, energy_mev: Any, excitation_mev: Any
    ) -> tuple[Reaction, float, str]:
        """The reaction and neutron energy that give a nucleus this excitation, and a title."""
        if energy_mev is not None or "(" in str(nucleus):
            raise ValueError(
                "excitation_mev goes with the fissioning nucleus alone, as in "
                "predict('U-236', excitation_mev=9); leave out the channel and energy_mev"
            )
        if not isinstance(self.model.chances, Chances):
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
        if self.model.systematics.general:
            if not self.covers(reaction, energy):
                masses = compound.actinide_masses(reaction.charge)
                span = (
                    f"compound masses {masses[0]}–{masses[-1]} for this element"
                    if masses
                    else "Z = 90–98"
                )
                raise ValueError(f"{reaction} is outside the evaluation, which covers {span}")
            return
        if str(reaction) not in self.beliefs:
            raise ValueError(f"this evaluation has only {', '.join(self.beliefs)}, not {reaction}")
        low, high = self.energy_range(reaction)
        if not low - _REACH_MEV <= energy <= high + _REACH_MEV:
            raise ValueError(
                f"energy_mev is {energy:g}; with no prior, this evaluation reaches only "
                f"{_REACH_MEV:g} MeV beyond its data, which are at {low:g}–{high:g} MeV"
            )
