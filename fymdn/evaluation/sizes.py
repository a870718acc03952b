"""How large each kind of departure is: fitted to the data by maximising the evidence."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from fymdn.evaluation.conditioning import ReactionFit, share_apparatus
from fymdn.evaluation.evidence import AS_GAUSSIAN, Evidence

# Round first guesses at the standard deviations. Shifts and translations are in u, blurs in u²,
# scales and distortions in log Y on the peak, and the drift with energy is per √MeV.
GUESSES = {
    "nucleus shift": 0.5,
    "nucleus blur": 2.0,
    "nucleus broad": 0.03,
    "nucleus smooth": 0.03,
    "nucleus fine": 0.01,
    "nucleus ensemble": 1.0,
    "energy shift": 0.1,
    "energy blur": 0.5,
    "energy smooth": 0.01,
    "experiment scale": 0.01,
    "experiment translation": 0.1,
    "experiment background": 1e-4,
    "experiment shift": 0.3,
    "experiment blur": 2.0,
    "experiment broad": 0.015,
    "experiment smooth": 0.015,
    "experiment fine": 0.01,
    "curve scale": 0.003,
    "curve translation": 0.03,
    "curve background": 2e-5,
    "curve shift": 0.1,
    "curve blur": 0.5,
    "curve broad": 0.003,
    "curve smooth": 0.005,
    "curve fine": 0.005,
}
# The guesses are trusted to this much in log variance, about a factor of 4.5 in size.
_SPREAD = 3.0


def fit(
    fits: Sequence[ReactionFit], guesses: Mapping[str, float], free: Collection[str], passes: int
) -> dict[str, float]:
    """Bring the reactions and the `free` sizes, which they share, to convergence together."""
    sizes = dict(guesses)
    evidence: dict[str, Evidence] = {}
    # These matrices are small, and threads only get in each other's way.
    with threadpool_limits(1):
        for _ in range(passes):
            evidence = {}
            for reaction in fits:
                reaction.improve(sizes, evidence)
            share_apparatus(fits)
            for name in set(free) & set(evidence):
                offset = 2 * np.log(sizes[name] / guesses[name])
                sizes[name] *= float(np.exp(evidence[name].step(offset, _SPREAD) / 2))

        # A size that few experiments determine is itself uncertain. That widens the band, much
        # as Student's t does for a mean.
        for name in set(free) & set(evidence):
            sizes[name] *= float(
                np.exp(0.5 * min(1 / (evidence[name].determined + 2 / _SPREAD**2), 0.4))
            )
        robust = {
            k: v * AS_GAUSSIAN for k, v in sizes.items() if k.startswith(("experiment", "curve"))
        }
        for reaction in fits:
            reaction.improve(sizes | robust, {})
    return sizes
