"""The scatter of the fitted experiments, calibrated by leaving each of them out in turn."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.experiments.observations import Observed
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.inference.linear import Fit
from fymdn.quantities import ISOMERIC_RATIO, YIELD

_DRAWS, _CURVES_EACH = 200, 4
_FACTORS = np.geomspace(0.3, 2, 12)
_LEAST_YIELD = 1e-3
# Each level's weight. The 68% point is the better determined of the two.
_LEVELS = {0.683: 2, 0.95: 1}


def uncalibrated(fit: Fit[Observed]) -> Scatter:
    """Each experiment's typical noise, for predicting that of the next."""
    found: dict[str, list[tuple[object, ...]]] = {}
    sets = fit.problem.observations
    for item, line, levels in zip(sets, fit.lines, fit.estimate.noise, strict=True):
        if item.setup.quantity == YIELD and not item.complete:
            stated = np.median(line.stated**2 / line.unstated[0])
            row = item.experiment, (levels[0] + stated) / item.laxity**2, *levels[1:]
            found.setdefault(item.setup.method, []).append(row)
    return Scatter(
        {k: pd.DataFrame(v).groupby(0).median().to_numpy() for k, v in found.items()}, {}
    )


def calibrated(fit: Fit[Observed]) -> Scatter:
    """With the factors that best put 68% and 95% of left-out points inside their intervals."""
    scatter = replace(uncalibrated(fit), sizes=fit.estimate.sizes)
    table = pd.DataFrame(list(_coverages(fit, scatter)), columns=["method", "experiment", "inside"])
    factors = {}
    for method, rows in table.groupby("method"):
        inside = np.mean(
            [np.mean(list(own), 0) for _, own in rows.groupby("experiment")["inside"]], 0
        )
        logs = [
            np.interp(level, own, np.log(_FACTORS))
            for level, own in zip(_LEVELS, inside, strict=True)
        ]
        factors[method] = float(np.exp(np.average(logs, weights=list(_LEVELS.values()))))
    return Scatter(scatter.noises, factors)


def _coverages(fit: Fit[Observed], scatter: Scatter) -> Iterator[tuple[str, str, Array]]:
    """For some curves of each experiment: the share of points inside, by level and factor."""
    rng = np.random.default_rng(0)
    for (reaction, experiment), own in fit.problem.experiments.items():
        curves = [
            item
            for item in (fit.problem.observations[i] for i in own)
            if item.setup.quantity in (YIELD, ISOMERIC_RATIO)
            and not item.relative
            and item.values.max() > _LEAST_YIELD
        ]
        if not curves:
            continue
        mean, root = fit.left_out(reaction, experiment)
        size = len(mean)
        for item in curves[:: -(-len(curves) // _CURVES_EACH)]:
            # To first order, so that one set of draws serves every factor.
            setup, scored = item.setup, item.values > _LEAST_YIELD
            line = item.linearise(setup.typical(mean))
            doubt = np.linalg.norm(line.jacobian[scored, :size] @ root, axis=1)
            truth = doubt * rng.standard_normal((_DRAWS, len(doubt))) - line.residual[scored]
            if setup.quantity != YIELD:  # whose typical noise has the stated errors in it
                truth += line.stated[scored] * rng.standard_t(item.noise_prior.tails, truth.shape)
            noise = scatter.noise(setup, np.tile(line.expected, (_DRAWS, 1)), rng)
            own_errors = scatter.terms(setup, _DRAWS, rng) @ line.jacobian[:, size:].T
            own_errors += item.laxity * noise * item.scale.slope(line.expected)
            rank = (truth + _FACTORS[:, None, None] * own_errors[:, scored] < 0).mean(1)
            inside = [(np.abs(rank - 0.5) <= level / 2).mean(1) for level in _LEVELS]
            yield setup.scatters_as, experiment, np.array(inside)
