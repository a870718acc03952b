"""A model that has learned the spread of samples, and its predictions."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from fymdn import storage
from fymdn.checks import Array
from fymdn.mdn import MDN
from fymdn.reactions import Reaction, reaction_and_energy
from fymdn.samples.copula import CorrelatedCurves
from fymdn.samples.curves import MixtureCurves
from fymdn.storage.schema import Numbers, OneOf
from fymdn.yields import Curves, Yields

# Energies closer than this count as one: thermal is written 0, 0.025 eV and 0.0253 eV.
SAME_ENERGY_MEV = 1e-6
# Opposite pairs of networks, drawn from the posterior, that stand for it in a prediction.
_PAIRS = 32
_TARGET = "yield per fission"


@dataclass(frozen=True)
class Domain:
    """What one reaction's samples cover, which constraints its curves keep, and how they vary."""

    reaction: str
    support: np.ndarray
    lowest_mev: float
    highest_mev: float
    symmetric: bool
    normalised: bool
    correlation: Array | None = None  # between the `points`; None if they are independent

    @property
    def points(self) -> Array:
        """The distinct positions of the support, in rising order."""
        return np.unique(self.positions(self.support))

    @property
    def has_energy(self) -> bool:
        return self.highest_mev - self.lowest_mev > SAME_ENERGY_MEV

    def positions(self, masses: np.ndarray) -> Array:
        """The masses, or in a symmetric curve their distances from symmetry."""
        if not self.symmetric:
            return masses.astype(float)
        return np.abs(masses - Reaction.parse(self.reaction).compound_mass / 2)

    def inputs(self, masses: np.ndarray, energy: Array | float) -> pd.DataFrame:
        """The network's inputs, under the names that it keeps and saves."""
        name = "distance_from_symmetry_u" if self.symmetric else "mass_u"
        columns = {name: self.positions(masses)}
        if self.has_energy:
            columns["energy_mev"] = np.broadcast_to(energy, masses.shape).astype(float)
        return pd.DataFrame(columns)


class SampleModel:
    """What `fit_samples` returns. `networks` holds the fitted MDN of each reaction."""

    SCHEMA: ClassVar[dict[str, Any]] = {
        "recipe": str,
        "network_target": _TARGET,
        "reactions": [
            {
                "reaction": str,
                "masses_u": Numbers("masses", whole=True),
                "lowest_energy_mev": float,
                "highest_energy_mev": float,
                "symmetric": bool,
                "normalised": bool,
                "correlation": OneOf(None, Numbers("points", "points")),
                "network": MDN.SCHEMA
                | {"input_names": [OneOf("mass_u", "distance_from_symmetry_u", "energy_mev")]},
            }
        ],
    }

    def __init__(self, recipe: str, domains: list[Domain], networks: list[MDN]) -> None:
        self.recipe = recipe
        self._domains = {domain.reaction: domain for domain in domains}
        self.networks = dict(zip(self._domains, networks, strict=True))

    def __repr__(self) -> str:
        lines = (
            f"  {reaction}: {self.networks[reaction]!r}"
            + " The masses are correlated." * (domain.correlation is not None)
            for reaction, domain in self._domains.items()
        )
        return "\n".join([f"Fit to samples, {self.recipe} recipe", *lines])

    def predict(self, reaction: str, energy_mev: float | None = None, masses: Any = None) -> Yields:
        """The spread of samples per fission, widened by what is not known of the fit.

        Args:
            reaction: One that the model was fitted to.
            energy_mev: The neutron's, or "thermal". Beyond those of the samples it extrapolates.
            masses: Whole masses in u. By default all those of the samples.
        """
        domain, energy = self._domain(reaction, energy_mev)
        mdn = self.networks[domain.reaction]
        nearest = min(max(energy, domain.lowest_mev), domain.highest_mev)
        notes = [] if mdn.convergence else [repr(mdn.convergence)]
        if abs(energy - nearest) > SAME_ENERGY_MEV:
            notes.append(f"Extrapolated: the samples end at {nearest:g} MeV.")

        _, first, point = np.unique(
            domain.positions(domain.support), return_index=True, return_inverse=True
        )

        def mixtures(at: float) -> tuple[Array, Array, Array]:
            weight, centre, width = mdn.mixtures(
                domain.inputs(domain.support[first], at),
                draws=max(2, _PAIRS // mdn.convergence.networks),
            )
            return weight, centre[..., 0], width[..., 0]

        total = None
        if domain.normalised:
            # Beyond the samples the sum is the one thing still known.
            weight, centre, _ = mixtures(nearest)
            total = float((weight * centre).sum(-1).mean(0)[point].sum())
        marginals = MixtureCurves(*mixtures(energy), point, positive=mdn.log_mean, total=total)
        curves: Curves = marginals
        if domain.correlation is not None:
            curves = CorrelatedCurves(marginals, domain.correlation)
        return Yields(domain.reaction, energy, "samples", tuple(notes), domain.support, curves).at(
            masses
        )

    def uncertainty(
        self, reaction: str, energy_mev: float | None = None, masses: Any = None
    ) -> pd.DataFrame:
        """For each `mass`: the `scatter` of the samples, and what is not known of the `fit`.

        Both are standard deviations per fission, before any constraint on the sum.

        Args:
            reaction, energy_mev, masses: As for `predict`.
        """
        domain, energy = self._domain(reaction, energy_mev)
        chosen = self.predict(reaction, energy_mev, masses).masses
        parts = self.networks[domain.reaction].uncertainty(domain.inputs(chosen, energy))
        return pd.DataFrame({"mass": chosen} | parts._asdict())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, for `fymdn.load`."""
        reactions = [
            {
                "reaction": domain.reaction,
                "masses_u": domain.support,
                "lowest_energy_mev": domain.lowest_mev,
                "highest_energy_mev": domain.highest_mev,
                "symmetric": bool(domain.symmetric),
                "normalised": bool(domain.normalised),
                "correlation": domain.correlation,
                "network": self.networks[domain.reaction].state(),
            }
            for domain in self._domains.values()
        ]
        state = {"recipe": self.recipe, "network_target": _TARGET, "reactions": reactions}
        storage.save(path, "samples", state)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        domains = [
            Domain(
                reaction=own["reaction"],
                support=own["masses_u"],
                lowest_mev=own["lowest_energy_mev"],
                highest_mev=own["highest_energy_mev"],
                symmetric=own["symmetric"],
                normalised=own["normalised"],
                correlation=own["correlation"],
            )
            for own in state["reactions"]
        ]
        for i, domain in enumerate(domains):
            if domain.correlation is not None and len(domain.correlation) != len(domain.points):
                raise ValueError(
                    f"field reactions[{i}].correlation has shape {domain.correlation.shape}, "
                    f"but the curve has {len(domain.points)} points"
                )
        networks = [MDN.from_state(own["network"]) for own in state["reactions"]]
        return cls(state["recipe"], domains, networks)

    def _domain(self, reaction: str, energy_mev: float | None) -> tuple[Domain, float]:
        system, energy = reaction_and_energy(reaction, energy_mev)
        if str(system) not in self._domains:
            raise ValueError(
                f"this model was fitted to {', '.join(self._domains)}, not to {system}"
            )
        domain = self._domains[str(system)]
        if not domain.has_energy and abs(energy - domain.lowest_mev) > SAME_ENERGY_MEV:
            raise ValueError(
                f"energy_mev is {energy:g}, but every sample was at {domain.lowest_mev:g} MeV, "
                "so the model knows no other energy"
            )
        return domain, energy
