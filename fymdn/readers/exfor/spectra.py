"""The mean and spread of the neutron energy, for EXFOR data taken in a spectrum or a range."""

from collections.abc import Collection
from functools import cache

import numpy as np

from fymdn.checks import Array
from fymdn.reactions import Reaction
from fymdn.readers.exfor.fields import SPECTRA, Fields, energies, first_known, values_of

# Mean energies in MeV: of fission neutrons, of those that a fast reactor has slowed down, and of
# a fast reactor's whole spectrum where nothing is known of it.
_FISSION, _SLOWED, _FAST_REACTOR = 2.0, 0.2, 1.0
# Below this the yields do not depend on the energy, and a spectrum counts as thermal.
_SLOW_MEV = 1e-3
# Standard deviations to a coded resolution. One that is not said to be a full width is half.
_WIDTHS = {"EN-RSL-FW": 2.355, "EN-RSL-HW": 1.177, "EN-RSL": 1.177}


def incident(fields: Fields, reaction: Reaction, modifiers: Collection[str]) -> tuple[Array, Array]:
    """Each row's mean energy and its standard deviation, which is NaN for one energy or thermal."""
    energy, threshold = energies(fields, reaction, modifiers), _threshold_mev(reaction)

    def column(heading: str) -> Array:
        per_cent = values_of(fields, heading, "PER-CENT") * energy / 100
        return np.abs(first_known([values_of(fields, heading, "MEV"), per_cent]))

    coded = [column(heading) / sigmas for heading, sigmas in _WIDTHS.items()]
    coded.append((column("+EN-RSL") + column("-EN-RSL")) / _WIDTHS["EN-RSL-FW"])
    coded.append((column("EN-MAX") - column("EN-MIN")) / np.sqrt(12))
    spread = first_known(coded)

    # Behind cadmium, a nucleus with a threshold is left with a reactor's fast neutrons.
    fast = not {"FIS", "FST"}.isdisjoint(modifiers) or ("EPI" in modifiers and threshold > 0)
    # SPA also serves for a reactor's thermal neutrons, which only the energy tells apart.
    broad = fast or (not SPECTRA.isdisjoint(modifiers) and energy > _SLOW_MEV)
    nominal = np.isnan(first_known([column("EN"), column("EN-MEAN")]))
    for row in np.flatnonzero(broad & np.isnan(spread) & (not reaction.spontaneous)):
        mean = energy[row]
        if nominal[row] and "FIS" in modifiers:
            mean = max(mean, _FISSION)
        energy[row], spread[row] = _of_fissions(
            mean if mean > _SLOW_MEV else _FAST_REACTOR, threshold
        )
    return energy, np.where((energy > _SLOW_MEV) & (spread > 0), spread, np.nan)


def _threshold_mev(reaction: Reaction) -> float:
    """Roughly where fission sets in: at once if the neutron completes a pair."""
    if (reaction.target_mass - reaction.charge) % 2:
        return 0.0
    return 1.4 if reaction.charge**2 / reaction.compound_mass < 35.5 else 0.7


@cache
def _of_fissions(mean: float, threshold: float) -> tuple[float, float]:
    """The mean and spread of the neutrons that cause fission, in a spectrum of this mean.

    The spectrum is two Maxwellians: neutrons fresh from fission, and slowed ones. A mean above
    that of fission neutrons has been weighted by its authors, and stays.
    """
    grid = np.arange(0.005, 20, 0.01)
    fresh = np.clip((mean - _SLOWED) / (_FISSION - _SLOWED), 0.01, 1)
    flux = sum(
        share * np.sqrt(grid / centre**3) * np.exp(-1.5 * grid / centre)
        for share, centre in ((fresh, _FISSION), (1 - fresh, _SLOWED))
    )
    weights = flux * (grid > threshold)
    centre = float(np.average(grid, weights=weights))
    spread = float(np.sqrt(np.average((grid - centre) ** 2, weights=weights)))
    return round(centre, 2) if threshold and mean <= _FISSION else mean, round(spread, 2)
