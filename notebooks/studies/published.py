"""Other people's published values as rivals: CGMF, GEF and the libraries. None is trained on."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

import fymdn
from fymdn import decay
from fymdn.checks import Array
from fymdn.evaluation.nature.model import FWHM_PER_SIGMA
from fymdn.export.cgmf.tkemodel import Line, read_tkemodel
from fymdn.physics.three_gaussian import read_yamodel, three_gaussians
from fymdn.quantities import (
    ELEMENT_YIELD,
    INDEPENDENT_YIELD,
    MEAN_TKE,
    POST_NEUTRON,
    RADIOCHEMISTRY,
    SEPARATOR,
    TKE,
)
from fymdn.reactions import SECOND_CHANCE_MEV, Reaction
from fymdn.table import PRODUCT, measurement_table

from .baselines import Asked, Forecast, Method
from .folds import DETECTORS, PARTS_OF_CHAINS, PRODUCTS

GEF_FWHM_U = 5.5  # the resolution at which GEF does best against detectors
_REACH_MEV = 1.5  # beyond a table's first and last energy
# A library's "fast" energy stands for a reactor or fission spectrum, whatever its mean.
_FAST_MEV, _BROAD_MEV, _HOTTEST_FAST_MEV = 0.5, 0.5, 4.0
_PLACES = np.arange(201)  # masses or charges
_NUCLIDES = 100 * len(_PLACES)
_BETWEEN: dict[str, Callable[[Array, Array], Array]] = {
    "linear": lambda weights, curves: weights @ curves,
    "logarithmic": lambda weights, curves: np.exp(weights @ np.log(curves + 1e-30)),
    "linear in the root": lambda weights, curves: (weights @ np.sqrt(curves)) ** 2,
}


class Published(NamedTuple):
    """Their files of masses. Each is scored if it is given, as are its neighbours in `beside`."""

    yamodel: Path | None = None
    libraries: Path | None = None
    gef: Path | None = None

    @property
    def beside(self) -> dict[str, Path]:
        names = {
            "yamodel": (self.yamodel, "tkemodel.dat"),
            "libraries": (self.libraries, "charge_yields.csv"),
            "nuclides": (self.libraries, "nuclide_yields.csv"),
            "gef": (self.gef, "charge_yields.csv"),
        }
        paths = {key: path.with_name(name) for key, (path, name) in names.items() if path}
        return {key: path for key, path in paths.items() if path.exists()}

    def methods(self) -> dict[tuple[str, str], Method]:
        """By name and variant. Each is reported at its best variant."""
        found: dict[tuple[str, str], Method] = {}
        if self.yamodel:
            lines = read_tkemodel(self.beside["yamodel"]) if "yamodel" in self.beside else {}
            found["CGMF", "published"] = partial(_cgmf, read_yamodel(self.yamodel), lines)
        if self.gef:
            rows = pd.read_csv(self.gef)
            before, after = (_Table.of(rows, "mass", f"yield_{stage}") for stage in ("pre", "post"))
            found["GEF 2016", "folded"] = partial(_folded, before)
            found["GEF 2016", "products"] = partial(_products, after)
            if "mean_tke_pre_mev" in rows:
                rows["sum"] = rows["yield_pre"] * rows["mean_tke_pre_mev"]
                energies = partial(_energies, before, _Table.of(rows, "mass", "sum"))
                found["GEF 2016", "energies, folded"] = partial(energies, GEF_FWHM_U)
                found["GEF 2016", "energies, as emitted"] = partial(energies, 0)
        if self.libraries:
            found |= self._libraries(pd.read_csv(self.libraries))
        for key in self.beside.keys() & {"libraries", "gef"}:
            rows = pd.read_csv(self.beside[key])
            for name, own in rows.assign(library=rows.get("library", "GEF 2016")).groupby(
                "library"
            ):
                table = _Table.of(own, "charge", "yield", key == "libraries")
                found[name, "elements"] = partial(_elements, table)
        return dict(sorted(found.items()))

    def _libraries(self, masses: pd.DataFrame) -> dict[tuple[str, str], Method]:
        """One that is given only by nuclide is summed to its masses."""
        sums, found = dict(list(masses.groupby("library"))), dict[tuple[str, str], Method]()
        library = decay.library()
        states = np.arange(len(library.states))
        if "nuclides" in self.beside:
            for name, own in pd.read_csv(self.beside["nuclides"]).groupby("library"):
                own = own.assign(**{"yield": own["independent"], "nuclide": _nuclide(own)})
                sums.setdefault(name, own)
                table = _Table.of(own, "nuclide", "yield", True, np.arange(_NUCLIDES))
                found[name, "nuclides"] = partial(_nuclides, table)
                if "cumulative" in own:
                    state = library.find(*own[["charge", "mass", "isomer"]].to_numpy(float).T)
                    table = _Table.of(own.assign(state=state), "state", "cumulative", True, states)
                    found[f"{name}, cumulative", "nuclides"] = partial(_cumulative, table)
        for name, own in sums.items():
            table = _Table.of(own, "mass", "yield", True)
            for way in _BETWEEN:
                found[name, f"products, {way}"] = partial(_products, table._replace(way=way))
        return found


class _Table(NamedTuple):
    """Each reaction's curves, and the `way` between them. A library has one for `fast` neutrons."""

    curves: dict[str, pd.DataFrame]
    fast: bool
    way: str = "linear"

    @classmethod
    def of(
        cls, rows: pd.DataFrame, along: str, column: str, fast: bool = False, places: Any = _PLACES
    ) -> "_Table":
        curves = {
            name: own.pivot_table(column, "energy_mev", along, "sum", 0).reindex(
                columns=places, fill_value=0
            )
            for name, own in rows.groupby("reaction")
        }
        return cls(curves, fast)

    def at(self, asked: Asked) -> Array | None:
        energy, own = asked.energy, self.curves.get(str(asked.reaction))
        if (
            self.fast
            and asked.first["energy_spread_mev"] > _BROAD_MEV
            and energy < _HOTTEST_FAST_MEV
        ):
            energy = _FAST_MEV
        if own is None or not own.index[0] - _REACH_MEV <= energy <= own.index[-1] + _REACH_MEV:
            return None
        weights = np.array([np.interp(energy, own.index, one) for one in np.eye(len(own))])
        return _BETWEEN[self.way](weights, own.to_numpy())


def _folded(table: _Table, asked: Asked) -> Forecast | None:
    if asked.first["kind"] != DETECTORS or (curve := table.at(asked)) is None:
        return None
    curve = gaussian_filter1d(curve, GEF_FWHM_U / FWHM_PER_SIGMA)
    return Forecast(np.interp(asked.masses, _PLACES, curve))


def _products(table: _Table, asked: Asked) -> Forecast | None:
    """Seen through the same decay as fymdn's yields are."""
    if asked.first["kind"] != PRODUCTS or (curve := table.at(asked)) is None:
        return None
    mean = np.interp(asked.masses, _PLACES, curve)
    if asked.first["instrument"] != RADIOCHEMISTRY:
        return Forecast(mean)
    nuclides = asked.rows.reindex(columns=PRODUCT).fillna(-1).to_numpy(float).tobytes()
    return Forecast(mean * _decay_factors(asked.reaction, asked.energy, nuclides))


@lru_cache(maxsize=1)
def _decay_factors(reaction: Reaction, energy: float, nuclides: bytes) -> Array:
    """The shipped evaluation's cumulative yields, over its yields of their masses."""
    rows = pd.DataFrame(np.frombuffer(nuclides).reshape(-1, 3), columns=PRODUCT).replace(-1, np.nan)
    rows = rows.assign(reaction=str(reaction), energy_mev=energy, stage=POST_NEUTRON)
    setup, draws = fymdn.shipped().setup(measurement_table(rows.assign(**{"yield": 1.0})))
    both = setup, replace(setup, instrument=SEPARATOR)
    return np.divide(*(own.expect(own.typical(draws.mean))[0] for own in both))


def _cumulative(table: _Table, asked: Asked) -> Forecast | None:
    """A library's own, for a set that names all its nuclides."""
    masses, charges, isomers = asked.rows.reindex(columns=PRODUCT).to_numpy(float).T
    named = asked.first["kind"] in (PRODUCTS, PARTS_OF_CHAINS) and np.isfinite(charges).all()
    if not named or asked.first["instrument"] != RADIOCHEMISTRY or (own := table.at(asked)) is None:
        return None
    library = decay.library()
    found = own[library.find(charges, masses, isomers)]
    # All states together are the ground state, and what of the isomer passes it by.
    ground, isomer = (library.find(charges, masses, 0 * masses + i) for i in (0, 1))
    aside = own[isomer] * (1 - library.cumulative[ground, isomer.clip(0)])
    return Forecast(found + aside * (np.isnan(isomers) & (isomer >= 0)))


def _elements(table: _Table, asked: Asked) -> Forecast | None:
    if asked.first["quantity"] != ELEMENT_YIELD or (curve := table.at(asked)) is None:
        return None
    return Forecast(curve[asked.rows["charge"].to_numpy(int)])


def _nuclides(table: _Table, asked: Asked) -> Forecast | None:
    wanted = (asked.first["quantity"], asked.first["stage"]) == (INDEPENDENT_YIELD, POST_NEUTRON)
    if not wanted or (yields := table.at(asked)) is None:
        return None
    return Forecast(yields[_nuclide(asked.rows)])


def _nuclide(rows: pd.DataFrame) -> np.ndarray:
    return (100 * rows["mass"].round() + rows["charge"]).to_numpy(int)


def _energies(yields: _Table, sums: _Table, fwhm: float, asked: Asked) -> Forecast | None:
    if asked.first["quantity"] not in (TKE, MEAN_TKE) or (counts := yields.at(asked)) is None:
        return None
    both = np.array([counts, sums.at(asked)])
    if asked.first["quantity"] == MEAN_TKE:
        return Forecast(np.full(len(asked.masses), both[1].sum() / counts.sum()))
    both = gaussian_filter1d(both, fwhm / FWHM_PER_SIGMA) if fwhm else both
    (counts, energies), places = both[:, both[0] > 0], _PLACES[both[0] > 0]
    return Forecast(np.interp(asked.masses, places, energies / counts))


def _cgmf(
    gaussians: dict[Reaction, Array], lines: dict[Reaction, Line], asked: Asked
) -> Forecast | None:
    """Below second chance. Its curves were fitted to many of the sets scored here."""
    reaction, energy, masses = asked[:3]
    if reaction not in gaussians or energy > SECOND_CHANCE_MEV:
        return None
    curve = partial(three_gaussians, gaussians[reaction], reaction.compound_mass)
    if asked.first["kind"] == DETECTORS:
        return Forecast(curve(masses, energy))
    if reaction not in lines or asked.first["quantity"] not in (TKE, MEAN_TKE):
        return None
    if asked.first["quantity"] == MEAN_TKE:
        return Forecast(np.full(len(masses), lines[reaction].mean(energy)))
    whole = reaction.window(60)
    means, _ = lines[reaction].curves(whole, curve(whole, energy), energy)
    return Forecast(np.interp(masses, whole, means))
