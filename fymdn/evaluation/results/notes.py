"""What a prediction rests on, in words."""

import numpy as np
import pandas as pd

from fymdn.digits import count
from fymdn.evaluation import sources
from fymdn.evaluation.experiments.verdicts import CONFLICTING, DISCREPANT
from fymdn.evaluation.nature.case import Case
from fymdn.physics.chances import Chances
from fymdn.physics.compound import excitation_mev
from fymdn.quantities import (
    CHARGES,
    DETECTOR,
    ENERGIES_AND_CHARGES,
    MEAN_TKE,
    MOMENTS,
    OF_MASSES,
    OF_NEUTRONS,
    PRE_NEUTRON,
    TKE,
    TKE_WIDTH,
    YIELD,
)
from fymdn.reactions import Reaction, describe

_SAME_MEV = 0.1
_BELOW_THRESHOLD_MEV = 0.6  # under it, fission is rare


def behind(sets: pd.DataFrame, reaction: Reaction, masses: bool) -> pd.DataFrame:
    """A reaction's sets of masses and neutrons, or else of kinetic energies and charges."""
    own = sources.on(sets, reaction).drop(columns=["sketch", "marks"])
    return own[own["quantity"].isin(ENERGIES_AND_CHARGES) != masses].reset_index(drop=True)


def of_masses(
    sets: pd.DataFrame, experiments: pd.DataFrame, case: Case, asked: Reaction, first_chance: bool
) -> tuple[str, ...]:
    reaction, energy, model = case.reaction, case.energy_mev, case.model
    own = sources.on(sets, reaction)
    yields = own[own["quantity"] == YIELD]
    curves = yields[yields["stage"] == PRE_NEUTRON]
    products = yields[yields["stage"] != PRE_NEUTRON]
    if len(curves):
        notes = [f"Nearest measured curves: {_nearest(curves, reaction, energy)}."]
    else:
        only = ", only its position or width" if own["quantity"].isin(MOMENTS).any() else ""
        notes = [f"No curve of {reaction} was measured before the neutrons{only}."]
    if len(products):
        notes.append(f"Nearest product yields: {_nearest(products, reaction, energy)}.")
    if yields.empty and model.systematics.general:
        notes.append(
            f"It rests on the systematics. The nearest measured case is "
            f"{_neighbour(sets, reaction, energy)}."
        )

    if model.fwhm_u:
        notes.append(
            f"This evaluation is at a detector's mass resolution, about {model.fwhm_u:g} u FWHM."
        )
    elif len(yields) and (yields["instrument"] == DETECTOR).all():
        notes.append(
            "Only detectors measured it, so its width, valley and fine structure rest on "
            "their assumed resolution."
        )
    if asked != reaction:
        notes.append(f"The isomeric target is treated as its ground state, {reaction}.")
    first = case.chances[0]
    threshold = Chances().threshold(first.charge, first.mass)
    if first.excitation_mev and first.excitation_mev < threshold - _BELOW_THRESHOLD_MEV:
        notes.append(
            f"E* is {first.excitation_mev:.1f} MeV, below the fission threshold of about "
            f"{threshold:.1f} MeV. Such fission is rare, and the yields are an extrapolation."
        )
    if first_chance and len(model.chances(reaction, energy)) > 1:
        notes.append(
            "Neutron-induced data at this excitation mix in later chances, "
            "which the model has taken out."
        )
    elif len(case.chances) > 1:
        notes.append(
            "Shares of the chances, before the fit: "
            f"{', '.join(f'{c.share:.0%}' for c in case.chances)}."
        )
    if names := _latest(experiments, reaction, DISCREPANT, masses=True):
        notes.append(
            f"The prior or the other data overruled {names}: discrepant, and given little "
            "weight. To see those data alone, evaluate them with no prior."
        )
    return (*notes, *_conflicts(experiments, reaction, masses=True))


def of_energies_and_charges(
    sets: pd.DataFrame, experiments: pd.DataFrame, case: Case
) -> tuple[str, ...]:
    """`sets` are those of the reaction."""
    reaction, notes, lacking = case.reaction, [], []
    kinds = {"TKE(A)": [TKE], "TKE width": [TKE_WIDTH], "mean TKE": [MEAN_TKE], "charges": CHARGES}
    for name, quantities in kinds.items():
        if len(own := sets[sets["quantity"].isin(quantities)]):
            notes.append(f"Nearest measured {name}: {_nearest(own, reaction, case.energy_mev)}.")
        else:
            lacking.append(name)
    if lacking:
        notes.append(f"Not measured for {reaction}, so from the systematics: {', '.join(lacking)}.")
    if names := _latest(experiments, reaction, DISCREPANT, masses=False):
        notes.append(f"The prior or the other data overruled {names} in kinetic energy or charge.")
    return (*notes, *_conflicts(experiments, reaction, masses=False))


def _conflicts(experiments: pd.DataFrame, reaction: Reaction, masses: bool) -> list[str]:
    names = _latest(experiments, reaction, CONFLICTING, masses)
    return [
        f"The prior or the other data conflict with {names}, whose errors are declared complete. "
        "One side's errors are too small, and so is this band."
    ] * bool(names)


def _latest(experiments: pd.DataFrame, reaction: Reaction, standing: str, masses: bool) -> str:
    judged = sources.on(experiments[experiments["latest"].astype(bool)], reaction)
    of_masses = judged["measures"].isin([OF_MASSES, OF_NEUTRONS])
    chosen = (judged["standing"] == standing) & (of_masses == masses)
    return ", ".join(judged.loc[chosen, "experiment"].unique()[:5])


def _nearest(sets: pd.DataFrame, reaction: Reaction, energy: float) -> str:
    gaps = (sets["energy_mev"] - energy).abs()
    near = sets.loc[gaps <= gaps.min() + _SAME_MEV, "experiment"].nunique()
    away = "" if gaps.min() < _SAME_MEV else f", {gaps.min():.2g} MeV away"
    case = describe(reaction, sets["energy_mev"][gaps.idxmin()])
    return f"{case}{away} ({count(near, 'experiment')})"


def _neighbour(sets: pd.DataFrame, reaction: Reaction, energy: float) -> str:
    """One proton, two neutrons and 3 MeV change the yields about equally."""
    cases = sets.loc[sets["quantity"] == YIELD, ["reaction", "energy_mev"]].drop_duplicates()
    parsed = {name: Reaction.parse(name) for name in cases["reaction"].unique()}

    def place(other: Reaction, at: float) -> np.ndarray:
        return np.array([other.charge, other.compound_mass / 2, excitation_mev(other, at) / 3])

    here = place(reaction, energy)
    gaps = [
        (np.sum((place(parsed[name], at) - here) ** 2), name, at) for name, at in cases.to_numpy()
    ]
    _, name, at = min(gaps)
    return describe(parsed[name], at)
