"""The states that a fission product can be in, and how they decay: JEFF-4.0, as SANDY ships it."""

import hashlib
import pkgutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
from scipy import sparse

from fymdn import nuclides
from fymdn.checks import Array
from fymdn.resources import cache_folder
from fymdn.storage import replacing

LIBRARY = "JEFF-4.0"
NAME = ("charge", "mass", "isomer")  # of a state
# The chart has these masses, and for each the charges around those of an actinide's fragments.
MASSES, _REACH, _CHARGE_DENSITY = np.arange(20, 210), 8, 0.395
WIDTH = 2 * _REACH + 1
_LOWEST = np.round(_CHARGE_DENSITY * MASSES).astype(int) - _REACH
_STABLE_S = 3.15e10  # 1,000 years. A longer life ends a chain, as in JEFF's cumulative yields.
_PROMPT_S = 0.1  # an isomer with a shorter life is reported with its ground state
_UNSEEN_S = 1e-3  # stands in for the life of a nuclide beyond the library
_USUAL_SPINS = (2.0, 6.0)  # of a ground state and an isomer, which share about equally


def chart() -> tuple[np.ndarray, np.ndarray]:
    """The mass and the charge at each place."""
    return MASSES.repeat(WIDTH), (_LOWEST[:, None] + np.arange(WIDTH)).ravel()


def place(charges: Any, masses: Any) -> np.ndarray:
    """Of nuclides on the flattened chart. Those beyond it go to its edge."""
    row = np.clip(masses, MASSES[0], MASSES[-1]).astype(int) - MASSES[0]
    return row * WIDTH + np.clip(charges - _LOWEST[row], 0, WIDTH - 1).astype(int)


@dataclass(frozen=True, eq=False)
class Decay:
    """`states` is sorted by mass, charge and isomer. `branches` names them by their places.

    Every nuclide of the chart has a ground state. One that is not `listed` in the library is so
    rich in neutrons that it emits a β at once, or so poor that it is never made.
    """

    states: np.ndarray
    branches: np.ndarray

    @cached_property
    def nuclide(self) -> np.ndarray:
        """Each state's place on the chart."""
        return place(self.states["charge"], self.states["mass"])

    @cached_property
    def grounds(self) -> np.ndarray:
        return np.flatnonzero(self.states["isomer"] == 0)

    @cached_property
    def split(self) -> np.ndarray:
        """The states of the nuclides that have several."""
        return np.flatnonzero(np.bincount(self.nuclide)[self.nuclide] > 1)

    def has_isomers(self, charges: Array, masses: Array) -> np.ndarray:
        """Whether these nuclides have an isomer that lives long enough to be reported."""
        seen = (self.states["isomer"] > 0) & (self.states["half_life_s"] > _PROMPT_S)
        ground = self.find(charges, masses, 0 * masses)
        return (ground >= 0) & np.isin(self.nuclide[ground], self.nuclide[seen])

    def find(self, charges: Array, masses: Array, isomers: Array) -> np.ndarray:
        """The places of these states, and −1 for any that the chart lacks."""
        wanted = np.nan_to_num([charges, masses, isomers])
        found = self.grounds[place(*wanted[:2])] + wanted[2].astype(int)
        own = self.states[found.clip(0, len(self.states) - 1)]
        return np.where((wanted == [own[c] for c in NAME]).all(0), found, -1)

    def shares(self, spins: Array) -> tuple[Array, Array]:
        """Of its nuclide's yield, for each state that is `split`, and the slope in log spin.

        Products have the spins J of (2J + 1) exp(−(J + ½)² / spin²), and each goes to the state of
        the nearest spin (Madland and England, Nucl. Sci. Eng. 64, 859 (1977)).
        """
        low, high = (bound / spins**2 for bound in self._spin_bounds)
        above, beyond = np.exp(-low), np.exp(-high)
        return above - beyond, 2 * (low * above - high * beyond)

    def matrix(self, ratios: Array | None = None) -> sparse.csr_array:
        """B[daughter, parent], by default with the library's branching ratios."""
        ratios = self.branches["ratio"] if ratios is None else ratios
        places = self.branches["daughter"], self.branches["parent"]
        return sparse.csr_array((ratios, places), (len(self.states),) * 2)

    @cached_property
    def goes_on(self) -> np.ndarray:
        """Whether each state passes its cumulative yield on."""
        return self.states["half_life_s"] < _STABLE_S

    @cached_property
    def cumulative(self) -> sparse.csr_array:
        """(I − B)⁻¹, which turns independent yields into cumulative ones."""
        power, total = self._feeding, sparse.eye_array(len(self.states), format="csr")
        while power.nnz:
            total, power = total + power @ total, power @ power
        return total.tocsr()

    @cached_property
    def ends(self) -> sparse.csr_array:
        """(MASSES, states): sums cumulative yields to chain yields."""
        return _summing(self.nuclide // WIDTH, ~self.goes_on)

    @cached_property
    def chains(self) -> sparse.csr_array:
        """The same for independent yields."""
        return self.ends @ self.cumulative

    @cached_property
    def into_listed(self) -> sparse.csr_array:
        """Gives the yield of a nuclide that the library lacks to its nearest isobar."""
        places, listed = np.arange(len(self.states)), self.states["listed"]
        known = self.grounds[listed[self.grounds]]
        after = known.searchsorted(places).clip(1, len(known) - 1)
        same = self.states["mass"][known[after]] == self.states["mass"]
        nearest = np.where(listed, places, np.where(same, known[after], known[after - 1]))
        return sparse.csr_array((np.ones(len(places)), (nearest, places)), (len(places),) * 2)

    @cached_property
    def names(self) -> np.ndarray:
        return np.array([nuclides.name(*own) for own in self.states[list(NAME)].tolist()], object)

    def counting(
        self, charges: Array, masses: Array, isomers: Array, cumulative: bool
    ) -> sparse.csr_array:
        """(rows, states): the weights of independent yields in the yields of these states.

        A NaN isomer stands for the whole nuclide, and a NaN charge for the whole mass.
        """
        whole = np.isnan(isomers) | ~self.has_isomers(charges, masses)
        state = self.find(charges, masses, np.where(whole, 0, isomers))
        row = np.where(whole, len(self.states) + self.nuclide[state], state)
        of_mass = len(self.states) + len(self.grounds) + place(0, masses) // WIDTH
        known = sparse.diags_array(1.0 * ((state >= 0) | np.isnan(charges)))
        return (known @ self._counts[cumulative][np.where(np.isnan(charges), of_mass, row)]).tocsr()

    @cached_property
    def _feeding(self) -> sparse.csr_array:
        feeding = self.matrix(self.branches["ratio"] * self.goes_on[self.branches["parent"]])
        feeding.eliminate_zeros()
        return feeding

    @cached_property
    def _counts(self) -> dict[bool, sparse.csr_array]:
        """Rows for the states, the nuclides and the masses: independent, and cumulative."""
        count, totals = len(self.states), _summing(self.nuclide, 1.0)
        # What an isomer hands to its own ground state has been counted once already.
        internal = (totals @ self._feeding)[self.nuclide, np.arange(count)]
        passing = _summing(self.nuclide, 1 - internal) @ self.cumulative
        each = sparse.eye_array(count), totals, _summing(self.nuclide // WIDTH, 1.0)
        return {
            False: sparse.vstack(each, "csr"),
            True: sparse.vstack([self.cumulative, passing, self.chains], "csr"),
        }

    @cached_property
    def _spin_bounds(self) -> tuple[Array, Array]:
        """The least and the largest (J + ½)² that go to each state that is `split`."""
        own, nuclide = self.states[self.split], self.nuclide[self.split]
        # One unknown spin leaves the order of all unknown.
        unknown = np.isin(nuclide, nuclide[own["spin"] < 0])
        usual = _USUAL_SPINS[0] + own["isomer"] * np.diff(_USUAL_SPINS)[0]
        spins = np.where(unknown, usual, own["spin"])
        order = np.lexsort([spins, nuclide])
        between = (spins[order][1:] + spins[order][:-1] + 1) ** 2 / 4
        same, back = np.diff(nuclide[order]) == 0, order.argsort()
        low, high = np.r_[0, between * same], np.r_[np.where(same, between, 1e6), 1e6]
        return low[back], high[back]


@cache
def library() -> Decay:
    """Reading the tape takes seconds, so its numbers are kept in the cache folder."""
    code = hashlib.sha256(pkgutil.get_data(__package__, "decay.py") or b"").hexdigest()[:12]
    path = cache_folder() / f"decay-{version('sandy')}-{code}.npy"
    with suppress(OSError, ValueError, EOFError), path.open("rb") as file:
        return Decay(np.load(file), np.load(file))
    decay = _read()
    with suppress(OSError), replacing(path) as file:
        np.save(file, decay.states)
        np.save(file, decay.branches)
    return decay


_NUMBERS = ("spin", "half_life_s", "beta_mev", "gamma_mev", "beta_error_mev", "gamma_error_mev")
_STATE = [*((c, int) for c in NAME), ("listed", bool), *((c, float) for c in _NUMBERS)]
_BRANCH = [
    ("parent", int),
    ("daughter", int),
    ("ratio", float),
    ("error", float),
    ("neutrons", int),
]


def _read() -> Decay:
    import sandy

    tape = sandy.DecayData.from_endf6(sandy.get_endf6_file("jeff_40", "decay", "all")).data
    codes = {
        (z, a, i): 10000 * z + 10 * a + i
        for a, z in zip(*chart(), strict=True)
        for i in range(4)
        if not i or 10000 * z + 10 * a + i in tape
    }
    places, states, branches = {code: i for i, code in enumerate(codes.values())}, [], []
    for i, ((z, a, isomer), code) in enumerate(codes.items()):
        if (own := tape.get(code)) is None:
            rich = any(code + 10000 * more in tape for more in range(1, WIDTH))
            modes = [(places[code + 10000], 1.0, 0.0, 0)] if rich and code + 10000 in places else []
            life, numbers = _UNSEEN_S, [0.0] * 5
        else:
            modes = [
                (places[to], mode["branching_ratio"], mode["branching_ratio_uncertainty"], n)
                for (kind, _), mode in own.get("decay_modes", {}).items()
                for n in [str(kind).count("5")]
                for to in mode["decay_products"]
                if to in places and to != code and mode["branching_ratio"] > 0
            ]
            energies = (own[key] for key in ("decay_energy", "decay_energy_uncertainties"))
            life = own["half_life"]
            numbers = [own["spin"], *(ev[k] / 1e6 for ev in energies for k in ("beta", "gamma"))]
        life = life if modes else np.inf
        states.append((z, a, isomer, own is not None, numbers[0], life, *numbers[1:]))
        total = sum(ratio for _, ratio, *_ in modes)
        branches += [(i, to, ratio / total, error, n) for to, ratio, error, n in modes]
    return Decay(np.array(states, _STATE), np.array(branches, _BRANCH))


def _summing(groups: np.ndarray, weights: Any) -> sparse.csr_array:
    """(groups, states): the weighted sum over each group of states."""
    return sparse.csr_array((weights * np.ones(len(groups)), (groups, np.arange(len(groups)))))
