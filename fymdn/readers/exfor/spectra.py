"""The mean and spread of the neutron energy, for EXFOR data taken in a spectrum or a range."""

from collections.abc import Collection

import numpy as np

from fymdn.checks import Array
from fymdn.reactions import Reaction
from fymdn.readers.exfor.fields import SPECTRA, Fields, energies, first_known, values_of
from fymdn.spectra import FAST_REACTOR, FISSION, of_fissions

# Below this the yields do not depend on the energy, and a spectrum counts as thermal.
_SLOW_MEV = 1e-3
# Standard deviations to a coded resolution. One that is not said to be a full width is half.
_WIDTHS = {"EN-RSL-FW": 2.355, "EN-RSL-HW": 1.177, "EN-RSL": 1.177}


def incident(fields: Fields, reaction: Reaction, modifiers: Collection[str]) -> tuple[Array, Array]:
    """Each row's mean energy and its standard deviation, which is NaN for one energy or thermal."""
    energy, threshold = energies(fields, reaction, modifiers), reaction.threshold_mev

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
            mean = max(mean, FISSION)
        energy[row], spread[row] = of_fissions(
            mean if mean > _SLOW_MEV else FAST_REACTOR, threshold
        )
    return energy, np.where((energy > _SLOW_MEV) & (spread > 0), spread, np.nan)
