"""How a new experiment would scatter, and what that says of the ones that were fitted."""

from typing import Any, cast

import numpy as np
import pandas as pd

from fymdn import quantities
from fymdn.checks import Array
from fymdn.evaluation import diagnostics
from fymdn.evaluation.fit import Fit, Gaussian
from fymdn.evaluation.observations import Linearised
from fymdn.evaluation.scatter import Scatter
from fymdn.evaluation.scission.observations import Observed
from fymdn.evaluation.scission.terms import KINETIC_ENERGY, NOISES, POINT_TAILS
from fymdn.evaluation.terms import CURVE
from fymdn.evaluation.verdicts import DISCREPANT, DRAWS, NOTABLE

# What `Evaluation.experiments` has beyond the columns of the masses.
COLUMNS = ["measures", "tke_offset_mev", "tke_offset_error_mev"]
_MOST_SETS = 6  # of one experiment are judged
_POPULATED = 0.05  # of the peak. Rows further out would drown the others in their noise.
_WORDS = {
    quantities.TKE: ("TKE(A)", "MeV"),
    quantities.TKE_WIDTH: ("TKE width", "MeV"),
    quantities.MEAN_TKE: ("mean TKE", "MeV"),
    quantities.MEAN_CHARGE: ("mean charge", "charges"),
    quantities.ELEMENT_YIELD: ("Y(Z)", "in log Y"),
    quantities.INDEPENDENT_YIELD: ("Y(A, Z)", "in log Y"),
    quantities.FRACTIONAL_YIELD: ("p(Z | A)", "in log Y"),
}


def simulate(
    item: Observed, known: Gaussian, sizes: dict[str, float], seed: int = 0
) -> tuple[Linearised, Array]:
    """The set against a belief that did not see it, and the residuals of (DRAWS, rows) like it.

    They are to first order, and have the set's stated errors.
    """
    setup, rng, size = item.setup, np.random.default_rng(seed), len(known.mean)
    line = item.linearise(np.pad(known.mean, (0, setup.layout.size - size)))
    own = Scatter({}, {}, sizes).terms(cast(Any, setup), DRAWS, rng) @ line.jacobian[:, size:].T
    spread = line.jacobian[:, :size] @ known.root
    truth = rng.standard_normal((DRAWS, spread.shape[1])) @ spread.T
    _, usual, scatter = np.transpose(NOISES[setup.method])
    levels = usual**2 * np.exp(scatter * rng.standard_normal((DRAWS, len(usual))))
    noise = np.sqrt(levels @ line.unstated + line.stated**2)
    draws = truth + own + noise * rng.standard_t(POINT_TAILS[setup.method], noise.shape)
    if item.relative:  # then only its shape counts
        weights = line.expected / line.expected.sum()
        line = line._replace(residual=line.residual - line.residual @ weights)
        draws -= (draws @ weights)[:, None]
    return line, draws


def experiments(fit: Fit) -> pd.DataFrame:
    """Each experiment's calibration, and a verdict from leaving it out."""
    pulls = diagnostics.rows_with_pulls(fit)["pull"].to_numpy()
    sets = cast(list[Observed], fit.data.sets)
    squares = np.split(pulls**2, np.cumsum([len(item.values) for item in sets]))
    rows = []
    for (reaction, name), own in fit.data.experiments.items():
        first, misfits = sets[own[0]], np.concatenate([squares[i] for i in own])
        judged = [sets[i] for i in own[:: -(-len(own) // _MOST_SETS)]]
        probability, words = _verdict(judged, fit.left_out(reaction, name), fit.estimate.sizes)
        row = {
            "reaction": first.rows["reaction"].iloc[0],
            "experiment": name,
            "points": len(misfits),
            "chi2_per_point": misfits.mean(),
            "probability": probability,
            "verdict": words,
            "latest": True,
            "measures": first.setup.method,
        }
        if first.setup.method == KINETIC_ENERGY:
            places = fit.data.unknowns.of_set[own[0]][_calibration(first)]
            error = np.linalg.norm(fit.spread((reaction, name), places).sum(0))
            row |= dict(zip(COLUMNS[1:], (fit.posterior.mean[places].sum(), error), strict=True))
        rows.append(row)
    return pd.DataFrame(rows).reindex(columns=[*diagnostics.EXPERIMENT_COLUMNS, *COLUMNS])


def _calibration(item: Observed) -> list[int]:
    places = item.setup.layout.places
    return [places[t][0] for t in places if t.name == "calibration" and t.level != CURVE]


def _verdict(sets: list[Observed], without: Gaussian, sizes: dict[str, float]) -> tuple[float, str]:
    """The worst of the sets' levels and shapes, against the worst of simulated experiments."""
    ranks, remarks = [], []
    for item in sets:
        # One seed for all, as an experiment's sets share most of their terms.
        line, draws = simulate(item, without, sizes)
        shares = item.setup.shares(line.expected)
        values = np.vstack([line.residual, draws])[:, shares >= min(_POPULATED, shares.max())]
        level, shape = values.mean(1), values.std(1)
        what, unit = _WORDS[item.setup.quantity]
        side = "high" if level[0] > 0 else "low"
        found = {f"its {what} is {abs(level[0]):.2g} {unit} too {side}": np.abs(level)}
        if values.shape[1] > 1:
            found[f"the shape of its {what} is off by {shape[0]:.2g} {unit}"] = shape
        for remark, statistic in found.items():
            ranks.append(statistic.argsort().argsort())
            remarks.append((ranks[-1][0], remark))
    worst = np.max(ranks, axis=0)
    probability, said = float(np.mean(worst >= worst[0])), max(remarks)[1]
    if probability >= NOTABLE:
        return probability, "Agrees within the usual scatter of experiments."
    return (
        probability,
        f"Discrepant: {said}." if probability < DISCREPANT else f"Usable, but {said}.",
    )
