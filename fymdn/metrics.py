"""The paper's two figures of merit, taken over A_c/2 ± 36, and the usual summary of a curve."""

from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import finite_array
from fymdn.reactions import Reaction
from fymdn.table import checked_table
from fymdn.yields import Yields


def average_uncertainty(spread: Yields | pd.DataFrame, *, cutoff: float | None = None) -> float:
    """Eq. 8: ε = ⟨σ(A) / Ȳ(A)⟩ over A_c/2 ± 36, as a fraction.

    Args:
        spread: A prediction, or a table of samples, which takes the n − 1 standard deviation.
        cutoff: Leave out the masses whose Ȳ is below this, per fission.
    """
    if isinstance(spread, Yields):
        inside = _in_window(spread.masses, spread.reaction)
        mean, std = spread.mean[inside], spread.std[inside]
    else:
        samples = checked_table("samples", spread, ["reaction", "mass", "yield"])
        if len(reactions := samples["reaction"].unique()) > 1:
            raise ValueError(f"samples holds {', '.join(reactions)}; ε is for one reaction")
        inside = _in_window(samples["mass"].to_numpy(), reactions[0])
        points = samples[inside].groupby(["energy_mev", "mass"])["yield"]
        if points.size().min() < 2:
            raise ValueError("samples has a mass with 1 sample; a spread needs 2 or more")
        mean, std = points.mean().to_numpy(), points.std().to_numpy()
    keep = mean >= (-np.inf if cutoff is None else cutoff)
    if not keep.any():
        raise ValueError(f"cutoff is {cutoff}, and no yield is that large")
    return float(np.mean(std[keep] / mean[keep]))


def mean_difference(prediction: Yields, exact: Any) -> float:
    """Eq. 9: ⟨|Ȳ(A) − Y_exact(A)|⟩ over A_c/2 ± 36, per fission.

    Args:
        prediction: Gives Ȳ.
        exact: A yield per fission for each of `prediction.masses`.
    """
    truth = finite_array("exact", exact)
    if truth.shape != prediction.mean.shape:
        raise ValueError(
            f"exact has shape {truth.shape}, but there are {len(prediction.mean)} masses"
        )
    inside = _in_window(prediction.masses, prediction.reaction)
    return float(np.abs(prediction.mean - truth)[inside].mean())


def shape_summary(y: Yields) -> pd.DataFrame:
    """⟨A_H⟩ and the heavy peak's standard deviation in u, the valley, and the peak-to-valley ratio.

    `value` is the median of drawn curves, `low` and `high` bound their 68% interval, and `error`
    is half of that. The last two quantities are far from Gaussian, so quote their intervals.

    Args:
        y: A prediction. All its masses count, even if it was cut to some.
    """
    whole = y.at(None)
    curves, masses = whole.sample(4000), whole.masses
    centre = round(float(whole.mean @ masses / whole.mean.sum()), 6)
    if y.spread == "samples":
        centre = Reaction.parse(y.reaction).compound_mass / 2
    # The mass at symmetry is half heavy.
    heavy = curves * (masses - centre + 0.5).clip(0, 1)
    mean = heavy @ masses / heavy.sum(1)
    valley = curves[:, np.abs(masses - centre).argmin()]
    values = {
        "mean heavy mass (u)": mean,
        "width of the heavy peak (u)": np.sqrt(heavy @ masses**2 / heavy.sum(1) - mean**2),
        "peak-to-valley ratio": curves.max(1) / valley,
        "valley (per fission)": valley,
    }
    low, middle, high = np.quantile(list(values.values()), [0.1587, 0.5, 0.8413], axis=1)
    columns = {"value": middle, "error": (high - low) / 2, "low": low, "high": high}
    return pd.DataFrame(columns, list(values))


def _in_window(masses: np.ndarray, reaction: str) -> np.ndarray:
    inside = np.abs(masses - Reaction.parse(reaction).compound_mass / 2) <= 36
    if not inside.any():
        raise ValueError(f"no mass from {masses.min():g} to {masses.max():g} is within A_c/2 ± 36")
    return inside
