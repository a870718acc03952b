"""A first curve from the given data alone, for an evaluation that has no prior."""

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from fymdn.checks import Array
from fymdn.evaluation.nature import systematics
from fymdn.evaluation.nature.folding import folded
from fymdn.quantities import DETECTOR
from fymdn.reactions import Reaction
from fymdn.table import CURVE

# How far each of the modes' parameters may stray from a start that is taken from the data.
_LEEWAY = np.array([3.0, 1.0, 1.0, 1.0, 0.2, 0.3, 0.3, 0.3, 3.0, 3.0, 3.0])
_START = np.array([-3, 0, 0, -1, *np.log([10, 4.2, 4.2, 5.5]), -4, 2, 5])  # masses from the mean
_SLOPE_MEV = 10  # over this, a parameter may drift by its leeway
_POINTS_WORTH = 60  # however many points there are, they hold a few curves' worth of shape
# Y to this power scatters by about that much at any mass, above a detector's background.
_POWER, _SCATTER, _BACKGROUND = 0.3, 0.006, 1e-5


def shows_a_peak(reaction: Reaction, points: pd.DataFrame) -> bool:
    """Whether one curve rises and falls again, or has its top at symmetry."""
    distance = (points["mass"] - reaction.compound_mass / 2).abs().to_numpy()
    yields = points["yield"].to_numpy()[distance.argsort()]
    tall = yields.max() >= 0.02 or (points["scale"] == "relative").all()
    rises = yields.max() > 1.1 * yields[0] or distance.min() <= 2
    return bool(tall and rises and yields.max() > 1.1 * yields[-1])


def fit_line(reaction: Reaction, table: pd.DataFrame) -> Array:
    """The modes at zero energy, and their slopes per MeV."""
    rows = folded(table)
    points, stated = rows[rows["is_yield"]], rows.loc[~rows["is_yield"], "distance"]
    distance, yields = points["distance"].to_numpy(), points["yield"].to_numpy().clip(0)
    curve = points.groupby(CURVE).ngroup().to_numpy()
    if not len(stated) and not any(shows_a_peak(reaction, own) for _, own in points.groupby(CURVE)):
        raise ValueError(
            f"the data on {reaction} do not show where its peak is, so they need a prior, "
            "a mean mass, or points on both sides of the peak"
        )
    middle = (
        stated.mean()
        if len(stated)
        else np.average(distance, weights=yields / np.bincount(curve, yields + 1e-30)[curve])
    )
    count = len(_START)
    start = _START + (reaction.compound_mass / 2 + middle) * (np.arange(count) >= count - 3)
    if points.empty:
        return np.array([start, 0 * start])

    energy = (points["energy_mev"] - points["energy_mev"].mean()).to_numpy()[:, None]
    relative = (points["scale"] == "relative").to_numpy()
    centre, blur = points["centre"].to_numpy(), points[["blur"]].to_numpy()
    floor = _BACKGROUND * (points["instrument"] == DETECTOR).to_numpy() + 1e-12
    weight = min(1.0, _POINTS_WORTH / len(points)) ** 0.5

    def residuals(steps: Array) -> Array:
        own = start + _LEEWAY * (steps[:count] + steps[count:] * energy / _SLOPE_MEV)
        fitted = systematics.density(own, centre, distance[:, None], blur)[:, 0]
        scale = np.bincount(curve, fitted) / np.bincount(curve, yields + 1e-30)
        measured = yields * np.where(relative, scale[curve], 1)
        pull = ((fitted + floor) ** _POWER - (measured + floor) ** _POWER) / _SCATTER
        return np.r_[weight * np.arcsinh(pull), steps]

    steps = least_squares(residuals, np.zeros(2 * count), ftol=1e-5, max_nfev=60).x
    slope = _LEEWAY * steps[count:] / _SLOPE_MEV
    return np.array([start + _LEEWAY * steps[:count] - slope * points["energy_mev"].mean(), slope])
