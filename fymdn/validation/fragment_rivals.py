"""Published kinetic energies and charges as rivals. Nothing is ever trained on them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from fymdn import quantities
from fymdn.checks import Array
from fymdn.evaluation.model import FWHM_PER_SIGMA
from fymdn.export.tkemodel import Line, read_tkemodel
from fymdn.physics.three_gaussian import read_yamodel, three_gaussians
from fymdn.reactions import SECOND_CHANCE_MEV, Reaction
from fymdn.validation.cross_validation import Published
from fymdn.validation.libraries import GEF_FWHM_U

# The values for one set's rows, or None where it has nothing to say.
Rival = Callable[[pd.DataFrame], Array | None]
_REACH_MEV = 1.5  # beyond a table's first and last energy
# A library's "fast" energy stands for a reactor or fission spectrum, whatever its mean.
_FAST_MEV, _BROAD_MEV, _HOTTEST_FAST_MEV = 0.5, 0.5, 4.0
_PLACES = np.arange(201)  # masses or charges


def files(published: Published) -> dict[str, Path]:
    """The kinetic energies and charges that lie beside each published file of masses."""
    names = {
        "yamodel": "tkemodel.dat",
        "libraries": "charge_yields.csv",
        "gef": "charge_yields.csv",
    }
    return {key: path.with_name(names[key]) for key, path in published._asdict().items() if path}


def of(published: Published) -> dict[tuple[str, str], Rival]:
    """By method and variant. Each method is reported at its best variant."""
    found: dict[tuple[str, str], Rival] = {}
    beside = files(published)
    if published.yamodel:
        lines = read_tkemodel(beside["yamodel"])
        found["CGMF", "tkemodel.dat"] = partial(_cgmf, lines, read_yamodel(published.yamodel))
    if published.gef:
        rows = pd.read_csv(published.gef)
        rows["energy_sum"] = rows["yield_pre"] * rows["mean_tke_pre_mev"]
        yields, sums = (_pivoted(rows, "mass", own) for own in ("yield_pre", "energy_sum"))
        found["GEF 2016", "folded"] = partial(_gef, yields, sums, GEF_FWHM_U)
        found["GEF 2016", "as emitted"] = partial(_gef, yields, sums, 0)
        found["GEF 2016", "elements"] = partial(_elements, _charges(beside["gef"])[""], False)
    if published.libraries:
        for name, tables in _charges(beside["libraries"]).items():
            found[name, "elements"] = partial(_elements, tables, True)
    return found


def _charges(path: Path) -> dict[str, dict[str, pd.DataFrame]]:
    rows = pd.read_csv(path)
    by_library = rows.assign(library=rows.get("library", "")).groupby("library")
    return {name: _pivoted(own, "charge", "yield") for name, own in by_library}


def _pivoted(rows: pd.DataFrame, along: str, column: str) -> dict[str, pd.DataFrame]:
    return {
        name: own.pivot_table(column, "energy_mev", along).reindex(columns=_PLACES).fillna(0)
        for name, own in rows.groupby("reaction")
    }


def _at(tables: dict[str, pd.DataFrame], reaction: str, energy: float) -> Array | None:
    own = tables.get(reaction)
    if own is None or not own.index[0] - _REACH_MEV <= energy <= own.index[-1] + _REACH_MEV:
        return None
    return np.array([np.interp(energy, own.index, values) for values in own.to_numpy().T])


def _elements(tables: dict[str, pd.DataFrame], fast: bool, rows: pd.DataFrame) -> Array | None:
    first = rows.iloc[0]
    energy = first["energy_mev"]
    if fast and first["energy_spread_mev"] > _BROAD_MEV and energy < _HOTTEST_FAST_MEV:
        energy = _FAST_MEV
    if first["quantity"] != quantities.ELEMENT_YIELD:
        return None
    curve = _at(tables, first["reaction"], energy)
    return None if curve is None else curve[rows["charge"].to_numpy(int)]


def _gef(
    yields: dict[str, pd.DataFrame], sums: dict[str, pd.DataFrame], fwhm: float, rows: pd.DataFrame
) -> Array | None:
    first = rows.iloc[0]
    counts, energies = (_at(own, first["reaction"], first["energy_mev"]) for own in (yields, sums))
    if (
        counts is None
        or energies is None
        or first["quantity"] not in (quantities.TKE, quantities.MEAN_TKE)
    ):
        return None
    if first["quantity"] == quantities.MEAN_TKE:
        return np.full(len(rows), energies.sum() / counts.sum())
    both = np.array([counts, energies])
    counts, energies = gaussian_filter1d(both, fwhm / FWHM_PER_SIGMA) if fwhm else both
    return np.interp(rows["mass"], _PLACES[counts > 0], energies[counts > 0] / counts[counts > 0])


def _cgmf(
    lines: dict[Reaction, Line], gaussians: dict[Reaction, Array], rows: pd.DataFrame
) -> Array | None:
    """Below second chance. Its curves were fitted to many of the sets scored here."""
    first = rows.iloc[0]
    reaction, energy = Reaction.parse(first["reaction"]), first["energy_mev"]
    if reaction not in lines or reaction not in gaussians or energy > SECOND_CHANCE_MEV:
        return None
    if first["quantity"] == quantities.MEAN_TKE:
        return np.full(len(rows), lines[reaction].mean(energy))
    masses = reaction.window(60)
    yields = three_gaussians(gaussians[reaction], reaction.compound_mass, masses, energy)
    curve = lines[reaction].curves(masses, yields, energy)[0]
    return np.interp(rows["mass"], masses, curve) if first["quantity"] == quantities.TKE else None
