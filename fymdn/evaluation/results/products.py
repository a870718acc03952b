"""The products of fission by nuclide and state, before and after their decay."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from fymdn import decay, nuclides
from fymdn.checks import Array, finite_array, whole_number
from fymdn.evaluation.results.parts import Part, mixed
from fymdn.physics import inventory
from fymdn.yields import DrawnMoments, Evaluated, Value, Yields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_LISTED = 1e-12  # states of a smaller cumulative yield have no row
_BATCH = 100  # draws at a time
_BRANCHINGS = 2**32  # names their stream of random numbers


@dataclass(frozen=True, repr=False, eq=False)
class Products:
    """Yields per fission after the prompt neutrons. `fymdn.products` makes it.

    Uncertainties are those of the true values, as one standard deviation. The decay data are
    JEFF-4.0's, and so are the numbers of the isomers. Ternary particles are left out.

    Attributes:
        yields: Its Y(A) before the delayed neutrons, with its `notes` and `sources`.
    """

    yields: Yields
    _parts: tuple[Part, ...]

    @property
    def independent(self) -> pd.DataFrame:
        """`nuclide`, `charge`, `mass`, `isomer`, `yield` and `uncertainty`, before any decay."""
        return self._table(cumulative=False)

    @property
    def cumulative(self) -> pd.DataFrame:
        """The same rows, with all that decays into each. A life over 1,000 years ends a chain."""
        return self._table(cumulative=True)

    @cached_property
    def chains(self) -> Yields:
        """Y(A) after the delayed neutrons."""
        title = f"{self.yields.case}, chain yields"
        return replace(self.yields, _curves=_Chains(self), title=title)

    @property
    def delayed_neutrons(self) -> Value:
        """Per fission, with its error."""
        branches = decay.library().branches
        emits = np.flatnonzero(branches["neutrons"])
        parents, ratios = branches["parent"][emits], branches["ratio"][emits]
        drawn = self._moments(True)[parents] * self._ratios[emits]
        value, *draws = (
            branches["neutrons"][emits] @ np.c_[self._means[True][parents] * ratios, drawn]
        )
        return Value(value, np.std(draws), "neutrons per fission")

    def __getitem__(self, name: str) -> pd.Series:
        """The `independent` and `cumulative` yield of a state such as "Xe-135m", with errors."""
        (state,) = self._states([name])
        values = {
            f"{kind}{part}": own
            for cumulative, kind in enumerate(("independent", "cumulative"))
            for part, own in (
                ("", self._means[cumulative][state]),
                ("_uncertainty", self._moments(cumulative)[state].std()),
            )
        }
        return pd.Series(values, name=decay.library().names[state])

    def sample(self, n: int, *, seed: int = 0, cumulative: bool = False) -> Array:
        """Draw n sets of yields per fission, as an array (n, rows of the tables).

        Row i is the same draw of the evaluation as in `Yields.sample` with this seed. Cumulative
        yields have drawn branching ratios too.
        """
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        batches = self._batches(whole_number("n", n), rng, cumulative)
        return np.vstack([own[self._rows].T for own in batches])

    def covariance(
        self, names: Sequence[str] | None = None, *, cumulative: bool = False
    ) -> pd.DataFrame:
        """Absolute, in (per fission)², between states such as "Mo-99". By default between all."""
        states = self._rows if names is None else self._states(names)
        labels, draws = decay.library().names[states], self._moments(cumulative)[states]
        return pd.DataFrame(np.atleast_2d(np.cov(draws, ddof=0)), labels, labels)

    def decay_heat(self, times_s: Any, *, correlated: bool = True) -> pd.DataFrame:
        """`time_s`, `beta`, `gamma`, `total` and its `uncertainty`, in MeV/s per fission.

        The times count from a pulse of fissions. The uncertainty is that of the yields, the
        branching ratios and the mean energies. With `correlated=False` it ignores the correlations
        between the yields, as one must with a library that has none.
        """
        times = np.atleast_1d(finite_array("times_s", times_s))
        if times.ndim != 1 or not times.size or (times < 0).any():
            raise ValueError("times_s must be one or more times in seconds, none negative")
        mean, draws = self._means[False], self._independent_draws
        beta, gamma, slopes, variance = inventory.heat(mean, times)
        each = (beta + gamma).T
        variance = variance + (slopes.T @ self._ratios).var(1)
        variance += (each @ draws).var(1) if correlated else each**2 @ draws.var(1)
        heat = {"beta": mean @ beta, "gamma": mean @ gamma, "total": each @ mean}
        # Long after the last decay only rounding is left, which may be negative.
        return pd.DataFrame({"time_s": times, **heat, "uncertainty": np.sqrt(variance)}).clip(
            lower=0
        )

    def plot(self) -> "Figure":
        """A chart of the independent yields, beside the chain yields."""
        from fymdn.evaluation.results import figures

        return figures.products(self.independent, self.chains)

    def drawn_states(self, n: int, seed: int) -> Iterator[Array]:
        """The independent yields of `sample`, one draw at a time, for all the library's states."""
        for batch in self._batches(n, np.random.default_rng(seed), cumulative=False):
            yield from batch.T

    @classmethod
    def mixture(cls, each: Sequence[Self], shares: Array, yields: Yields) -> Self:
        return cls(yields, mixed([own._parts for own in each], shares))

    def __repr__(self) -> str:
        return "\n  ".join([f"Products of {self.yields.case}", *self._summary()])

    def _repr_html_(self) -> str:
        from fymdn import drawing

        title, shows = f"Products of {self.yields.case}", "Independent and chain yields"
        return drawing.card(title, self._summary(), self.plot(), shows)

    def _summary(self) -> list[str]:
        table, (neutrons, error) = self.independent, self.delayed_neutrons
        top = table.loc[table["yield"].idxmax()]
        return [
            f"{len(table):,} nuclides and isomers, with the decay data of {decay.LIBRARY}.",
            f"The largest independent yield is {top['nuclide']}'s, "
            f"{top['yield']:.2%} ± {top['uncertainty']:.2%}.",
            f"{100 * neutrons:.2f} ± {100 * error:.2f} delayed neutrons in 100 fissions.",
            *self.yields.notes,
        ]

    def _table(self, cumulative: bool) -> pd.DataFrame:
        library, rows = decay.library(), self._rows
        named = {name: library.states[name][rows] for name in decay.NAME}
        errors = self._moments(cumulative)[rows].std(1)
        values = {"yield": self._means[cumulative][rows], "uncertainty": errors}
        return pd.DataFrame({"nuclide": library.names[rows], **named, **values})

    def _states(self, names: Sequence[str]) -> np.ndarray:
        """A bare name is the ground state's."""
        found = []
        for name in [names] if isinstance(names, str) else names:
            own = nuclides.parse(str(name))
            state = decay.library().find(*np.array(own)[:, None])[0] if own else -1
            if state < 0 or not decay.library().states["listed"][state]:
                raise ValueError(
                    f"{name!r} is no product of {decay.LIBRARY}; write it like 'Xe-135m'"
                )
            found.append(state)
        return np.array(found, int)

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.flatnonzero(self._means[True] > _LEAST_LISTED)

    @cached_property
    def _means(self) -> tuple[Array, Array]:
        """Independent and cumulative. The library's own branchings lead from one to the other."""
        mean = self._independent_draws.mean(1)
        return mean, decay.library().cumulative @ mean

    def _moments(self, cumulative: int) -> Array:
        """The same as (states, draws)."""
        return self._cumulative_draws if cumulative else self._independent_draws

    @cached_property
    def _cumulative_draws(self) -> Array:
        return inventory.cumulative(self._independent_draws, self._ratios)

    @cached_property
    def _independent_draws(self) -> Array:
        each = [own.draws.for_moments for own in self._parts]
        starts = range(0, len(each[0]), _BATCH)
        return np.hstack([self._of([x[i : i + _BATCH] for x in each]) for i in starts])

    @cached_property
    def _ratios(self) -> Array:
        shape = len(decay.library().branches), self._independent_draws.shape[1] // 2
        normal = np.random.default_rng(_BRANCHINGS).standard_normal(shape)
        return inventory.drawn_ratios(np.hstack([normal, -normal]))

    def _of(self, coefficients: Sequence[Array]) -> Array:
        both = zip(self._parts, coefficients, strict=True)
        states = sum(own.share * own.fission.products(x)[0] for own, x in both)
        return decay.library().into_listed @ np.transpose(states)

    def _batches(self, n: int, rng: np.random.Generator, cumulative: bool) -> Iterator[Array]:
        streams = [own.draws.batches(n, deepcopy(rng), _BATCH) for own in self._parts]
        branching = np.random.default_rng([int(rng.integers(2**63)), _BRANCHINGS])
        for coefficients in zip(*streams, strict=True):
            states = self._of(coefficients)
            if cumulative:
                normal = branching.standard_normal((states.shape[1], len(decay.library().branches)))
                states = inventory.cumulative(states, inventory.drawn_ratios(normal.T))
            yield states


@dataclass(frozen=True, eq=False)
class _Chains(DrawnMoments):
    """Experiments see them as they see the yields before the delayed neutrons."""

    products: Products

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "products":
            raise AttributeError(name)
        return getattr(self._before, name)

    @cached_property
    def moment_draws(self) -> Array:
        return self._ends(self.products._cumulative_draws)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return np.vstack([self._ends(own) for own in self.products._batches(n, rng, True)])

    @property
    def _before(self) -> Evaluated:
        return self.products.yields.evaluated("chains")

    def _ends(self, cumulative: Array) -> Array:
        masses = self.products.yields.masses - decay.MASSES[0]
        return (decay.library().ends[masses] @ cumulative).T
