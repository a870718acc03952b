"""The neutrons that cause fission in a reactor's spectrum."""

from functools import cache

import numpy as np

from fymdn.reactions import Reaction

# Mean energies in MeV: of fission neutrons, of those that a fast reactor has slowed down, and of
# a fast reactor's whole spectrum where nothing is known of it.
FISSION, _SLOWED, FAST_REACTOR = 2.0, 0.2, 1.0


def threshold_mev(reaction: Reaction) -> float:
    """Roughly where fission sets in: at once if the neutron completes a pair."""
    if (reaction.target_mass - reaction.charge) % 2:
        return 0.0
    return 1.4 if reaction.charge**2 / reaction.compound_mass < 35.5 else 0.7


@cache
def of_fissions(mean: float, threshold: float) -> tuple[float, float]:
    """The mean and spread of the neutrons that cause fission, in a spectrum of this mean.

    The spectrum is two Maxwellians: neutrons fresh from fission, and slowed ones. A mean above
    that of fission neutrons has been weighted by its authors, and stays.
    """
    grid = np.arange(0.005, 20, 0.01)
    fresh = np.clip((mean - _SLOWED) / (FISSION - _SLOWED), 0.01, 1)
    flux = sum(
        share * np.sqrt(grid / centre**3) * np.exp(-1.5 * grid / centre)
        for share, centre in ((fresh, FISSION), (1 - fresh, _SLOWED))
    )
    weights = flux * (grid > threshold)
    centre = float(np.average(grid, weights=weights))
    spread = float(np.sqrt(np.average((grid - centre) ** 2, weights=weights)))
    return round(centre, 2) if threshold and mean <= FISSION else mean, round(spread, 2)
