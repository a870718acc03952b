"""Joint yields Y(A, TKE) = Y(A) · p(TKE | A), with an MDN for the second factor.

Y(A) is the counts' own share of each mass, interpolated linearly between their energies.
"""

from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import norm

from fymdn import storage
from fymdn.checks import Array, whole_number
from fymdn.mdn import MDN
from fymdn.reactions import reaction_and_energy
from fymdn.samples.model import SAME_ENERGY_MEV
from fymdn.storage.schema import Numbers, OneOf
from fymdn.table import checked_table, numbers

# No mass weighs more than this many events, or the peaks would decide the fit for the valley.
_MOST_EVENTS = 20_000
_TARGET = "total kinetic energy in MeV"


@dataclass(frozen=True, repr=False)
class MassEnergyModel:
    """What `fit_mass_energy` returns. It covers the masses and energies of its counts."""

    SCHEMA: ClassVar[dict[str, Any]] = {
        "reaction": str,
        "masses_u": Numbers("masses"),
        "energies_mev": Numbers("energies"),
        "shares_of_events": Numbers("energies", "masses"),
        "network_target": _TARGET,
        "network": MDN.SCHEMA | {"input_names": [OneOf("mass_u", "energy_mev")]},
    }

    reaction: str
    masses: Array
    energies_mev: Array
    shares: Array  # (energies, masses), each row summing to 1
    network: MDN

    def __repr__(self) -> str:
        return f"Y(A, TKE) of {self.reaction}: {self.network!r}"

    def moments(self, energy_mev: float | None = None) -> pd.DataFrame:
        """For each mass: the yield per fission, ⟨TKE⟩ and the standard deviation of TKE in MeV.

        Args:
            energy_mev: The neutron's, within those of the counts. Optional if they have only one.
        """
        energy = self._energy(energy_mev)
        weight, mean, width = self._tke_mixtures(self.masses, energy)
        average = (weight * mean).sum(1)
        variance = (weight * (width**2 + (mean - average[:, None]) ** 2)).sum(1)
        columns = {
            "yield": 2 * self._mass_shares(energy),
            "tke_mean_mev": average,
        }
        return pd.DataFrame({"mass": self.masses} | columns | {"tke_width_mev": np.sqrt(variance)})

    def sample(self, n: int, energy_mev: float | None = None, *, seed: int = 0) -> pd.DataFrame:
        """Draw `n` events, each one fragment's `mass` in u and the total kinetic energy `tke_mev`.

        Args:
            energy_mev: The neutron's, within those of the counts. Optional if they have only one.
            seed: The same one gives the same events.
        """
        energy, rng = self._energy(energy_mev), np.random.default_rng(whole_number("seed", seed, 0))
        rows = rng.choice(len(self.masses), whole_number("n", n), p=self._mass_shares(energy))
        weight, mean, width = self._tke_mixtures(self.masses, energy)
        component = (rng.random((n, 1)) > weight.cumsum(1)[rows, :-1]).sum(1)
        tke = rng.normal(mean[rows, component], width[rows, component])
        # A faint, wide component for stray events may reach below zero.
        return pd.DataFrame({"mass": self.masses[rows], "tke_mev": np.abs(tke)})

    def log_density(self, mass: Any, tke_mev: Any, energy_mev: float | None = None) -> Array:
        """The natural logarithm of p(TKE | A) per MeV, at each pair of a mass and a TKE.

        Args:
            mass: Fragment masses in u.
            tke_mev: As many total kinetic energies.
            energy_mev: The neutron's, within those of the counts. Optional if they have only one.
        """
        weight, mean, width = self._tke_mixtures(np.asarray(mass, float), self._energy(energy_mev))
        return logsumexp(norm.logpdf(np.asarray(tke_mev)[:, None], mean, width), b=weight, axis=1)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, for `fymdn.load`."""
        state = {
            "reaction": self.reaction,
            "masses_u": self.masses,
            "energies_mev": self.energies_mev,
            "shares_of_events": self.shares,
            "network_target": _TARGET,
            "network": self.network.state(),
        }
        storage.save(path, "mass-energy", state)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            reaction=state["reaction"],
            masses=state["masses_u"],
            energies_mev=state["energies_mev"],
            shares=state["shares_of_events"],
            network=MDN.from_state(state["network"]),
        )

    def _energy(self, energy_mev: float | None) -> float:
        low, high = self.energies_mev[[0, -1]]
        energy = reaction_and_energy(
            self.reaction, low if energy_mev is None and low == high else energy_mev
        )[1]
        if not low - SAME_ENERGY_MEV <= energy <= high + SAME_ENERGY_MEV:
            raise ValueError(f"energy_mev is {energy:g}; the counts cover {low:g} to {high:g} MeV")
        return float(np.clip(energy, low, high))

    def _mass_shares(self, energy: float) -> Array:
        return np.array([np.interp(energy, self.energies_mev, own) for own in self.shares.T])

    def _tke_mixtures(self, masses: Array, energy: float) -> tuple[Array, Array, Array]:
        weight, mean, width = self.network.mixtures(_inputs(masses, energy, self.energies_mev))
        return weight[0], mean[0, ..., 0], width[0, ..., 0]


def fit_mass_energy(
    counts: pd.DataFrame, *, components: int = 3, nodes: int | None = None, seed: int = 0
) -> MassEnergyModel:
    """Fit Y(A, TKE) to one reaction's counts.

    Args:
        counts: A row for each cell, as `read_counts` gives them: `reaction`, `mass` in u,
            `tke_mev`, `counts` (events), and for induced fission `energy_mev`.
        components: Gaussians in p(TKE | A).
        nodes: In the hidden layer. By default 96 for one energy, and 20 for several.
        seed: For the network's start.
    """
    table = checked_table("counts", counts, ["reaction", "mass", "tke_mev", "counts"])
    for column in ("tke_mev", "counts"):
        table[column] = numbers("counts", counts, column, missing_ok=False)
    if len(reactions := table["reaction"].unique()) > 1:
        raise ValueError(f"counts holds {', '.join(reactions)}; fit one reaction at a time")
    if table["counts"].min() < 0 or table["counts"].sum() < 100:
        raise ValueError(
            f"counts has a least cell of {table['counts'].min():g} and a total of "
            f"{table['counts'].sum():g}; they must be numbers of events, 100 or more in all"
        )
    table = table[table["counts"] > 0]
    energies = np.unique(table["energy_mev"])
    events = table.groupby(["energy_mev", "mass"])["counts"].transform("sum")
    # Counts spread over many energies are thinner, and support less detail.
    several = len(energies) > 1
    hidden = nodes or (20 if several else 96)
    network = MDN(
        components,
        hidden,
        bayesian=False,
        linear_inputs=[1] * several,
        tolerance=5e-5 if several else 1e-5,
    )
    network.fit(
        _inputs(table["mass"].to_numpy(), table["energy_mev"].to_numpy(), energies),
        table["tke_mev"],
        weights=table["counts"] * (_MOST_EVENTS / events).clip(upper=1),
        seed=seed,
    )
    totals = table.groupby(["energy_mev", "mass"])["counts"].sum().unstack(fill_value=0)
    shares = totals.to_numpy(float) / totals.sum(axis=1).to_numpy()[:, None]
    return MassEnergyModel(reactions[0], totals.columns.to_numpy(), energies, shares, network)


def _inputs(masses: Array, energy: Array | float, energies: Array) -> pd.DataFrame:
    """The network's inputs, under the names that it keeps and saves."""
    inputs = pd.DataFrame({"mass_u": np.atleast_1d(masses)})
    return inputs.assign(energy_mev=energy) if len(energies) > 1 else inputs
