"""Bases: the ways in which a curve can differ from a reference, as columns over the masses."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fymdn.checks import Array
from fymdn.evaluation.nature.systematics import TRENDS, features
from fymdn.physics.chances import Chance
from fymdn.physics.neutrons import THERMAL_EXCITATION_MEV

PEAK = 0.06  # a typical peak yield, at which the sizes of terms are quoted
DETECTABLE = 3e-6  # no detector shows the shape of a curve below this yield
_SMOOTHING_U = 1.0  # keeps fine structure out of derivatives
_LIGHT_MASSES = (230, 234)
_HEAT_MEV = 10.0  # shells and pairing fade over about this much excitation
# Between the inner two of these heavy masses lies the peak, and beyond the outer two little else.
_FLANKS_U = (122, 133, 146, 165)
_URANIUM_FISSILITY = 92**2 / 236


@dataclass(frozen=True, eq=False)
class Reference:
    """A curve on evenly spaced masses, and the circumstances that a basis may depend on.

    For a term by charge, by mode or by chance, those stand in for the masses.
    """

    masses: Array
    yields: Array
    centre: float
    nucleus: Chance
    energy_mev: float
    given: dict[str, Array] = field(default_factory=dict)  # what only the caller can make, by kind

    @classmethod
    def flat(cls, places: Array, nucleus: Chance, energy_mev: float) -> "Reference":
        """For terms that do not depend on the yields."""
        return cls(places, np.ones(len(places)), nucleus.mass / 2, nucleus, energy_mev)

    def __len__(self) -> int:
        return len(self.masses)

    @cached_property
    def step(self) -> float:
        return float(self.masses[1] - self.masses[0])

    @cached_property
    def smooth(self) -> Array:
        return gaussian_filter1d(self.yields, _SMOOTHING_U / self.step, mode="mirror")

    @property
    def heat(self) -> float:
        return (self.nucleus.excitation_mev - THERMAL_EXCITATION_MEV) / _HEAT_MEV

    @property
    def fissility(self) -> float:
        return self.nucleus.charge**2 / self.nucleus.mass - _URANIUM_FISSILITY

    def derivative(self, order: int, floor: float) -> Array:
        """Y′ or Y″ over Y + floor, as a column."""
        y = np.r_[self.smooth[1], self.smooth, self.smooth[-2]][:, None]
        change = (y[2:] - y[:-2]) / 2 if order == 1 else np.diff(y, 2, axis=0)
        return change / self.step**order / (y[1:-1] + floor)


@dataclass(frozen=True)
class Basis:
    """The columns of one term.

    Attributes:
        kind: A key of `KINDS`.
        along: What "bumps" are a function of: "distance" from symmetry, "heavy mass" or "mass".
        start, stop, spacing: Of the bumps' centres, in u. Beyond them the function is constant.
        width: A bump's standard deviation, in spacings.
        growth, floor: The columns are multiplied by (PEAK / (Y + floor)) ** growth. A
            derivative fades out below the floor too.
        times: A key of `FACTORS`, which multiplies them too.
        count: The columns of a kind that has several and no bumps.
        nuclides: Of the kind "nuclides", as 1000 Z + A. Each has a column.
        remote: They grow by this share for a nucleus of mass 230 or less, and by none from 234.
        knots_mev: If given, they drift with the neutron energy as a random walk, straight between
            these. They then come once for each step, times the √MeV of it that has been taken.
    """

    kind: str
    along: str = "distance"
    start: float = 0.0
    stop: float = 0.0
    spacing: float = 1.0
    width: float = 0.85
    growth: float = 0.0
    floor: float = 1e-3
    times: str = "one"
    count: int = 1
    nuclides: tuple[int, ...] = ()
    remote: float = 0.0
    knots_mev: tuple[float, ...] = ()

    @cached_property
    def centres(self) -> Array:
        return np.arange(self.start, self.stop + self.spacing, self.spacing)

    @cached_property
    def size(self) -> int:
        each = len(self.centres) if self.kind == "bumps" else len(self.nuclides) or self.count
        return each * max(len(self.knots_mev) - 1, 1)

    def __call__(self, reference: Reference) -> Array:
        """(masses, size) for this reference curve."""
        columns = KINDS[self.kind](self, reference) * FACTORS[self.times](reference)
        if self.remote:
            columns *= 1 + np.interp(2 * reference.centre, _LIGHT_MASSES, [self.remote, 0])
        if self.growth:
            columns *= ((PEAK / (reference.smooth + self.floor)) ** self.growth)[:, None]
        if not self.knots_mev:
            return columns
        steps = np.diff(self.knots_mev)
        taken = ((reference.energy_mev - np.array(self.knots_mev[:-1])) / steps).clip(0, 1)
        return np.hstack([share * columns for share in taken * np.sqrt(steps)])


@lru_cache(maxsize=512)
def _bumps(basis: Basis, first: float, step: float, count: int, centre: float) -> Array:
    """A random function of unit variance: overlapping Gaussians, each row of length 1."""
    masses = first + step * np.arange(count)
    distance = np.abs(masses - centre)
    where = {"distance": distance, "heavy mass": centre + distance, "mass": masses}[basis.along]
    where, width = where.clip(basis.start, basis.stop)[:, None], basis.width * basis.spacing
    bumps = sum(
        np.exp(-0.5 * (((where - side * basis.centres) / width) ** 2).clip(None, 200))
        for side in ((1, -1) if basis.along == "distance" else (1,))
    )
    # Exact zeros let the solver pass over the unknowns that a set does not touch.
    bumps = np.where(bumps > 1e-20, bumps, 0)
    return bumps / np.linalg.norm(bumps, axis=1, keepdims=True)


KINDS: dict[str, Callable[[Basis, Reference], Array]] = {
    "constant": lambda _, r: np.ones((len(r), 1)),
    "each": lambda b, r: (r.masses[:, None] == np.arange(b.count)) * 1.0,
    "nuclides": lambda b, r: (r.masses[:, None] == np.array(b.nuclides)) * 1.0,
    "parity": lambda _, r: 1 - 2 * (r.masses[:, None] % 2),
    "trend": lambda _, r: np.tile(r.given.get("trend", features(r.nucleus, TRENDS)), (len(r), 1)),
    # To first order these move both peaks 1 u outwards, move all 1 u up, and fold in 1 u².
    "shift": lambda b, r: -np.sign(r.masses - r.centre)[:, None] * r.derivative(1, b.floor),
    "translation": lambda b, r: -r.derivative(1, b.floor),
    "blur": lambda b, r: r.derivative(2, b.floor) / 2,
    "bumps": lambda b, r: _bumps(b, r.masses[0], r.step, len(r), r.centre),
    **dict.fromkeys(
        ("ensemble", "valley", "spectrum", "calibration"), lambda b, r: r.given[b.kind]
    ),
}


def _damping(reference: Reference) -> float:
    return float(np.exp(-max(reference.heat, 0)))


def _flanks(reference: Reference) -> Array:
    heavy = reference.centre + np.abs(reference.masses - reference.centre)
    return np.interp(heavy, _FLANKS_U, [1, 0, 0, 1])[:, None]


FACTORS: dict[str, Callable[[Reference], Array | float]] = {
    "one": lambda _: 1.0,
    "heat": lambda r: r.heat,
    "shell damping": _damping,
    # The symmetric mode has no shell structure.
    "shell damping, asymmetric modes": lambda r: _damping(r) * (1 - r.given["valley"]),
    "prefission neutrons": lambda r: r.nucleus.lost,
    "charge": lambda r: features(r.nucleus)[0],
    "mass": lambda r: features(r.nucleus)[1],
    "charge and heat": lambda r: features(r.nucleus)[0] * r.heat,
    "fissility": lambda r: r.fissility,
    "flanks": _flanks,
}
