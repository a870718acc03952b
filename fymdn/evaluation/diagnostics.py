"""What a fit says about the measurements that went into it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.evaluation.fit import Fit
from fymdn.evaluation.model import FWHM_PER_SIGMA
from fymdn.evaluation.scatter import Scatter
from fymdn.evaluation.terms import CURVE, EXPERIMENT, NATURE
from fymdn.evaluation.verdicts import Verdict, judge
from fymdn.quantities import YIELD
from fymdn.reactions import Reaction

EXPERIMENT_COLUMNS = [
    *("reaction", "experiment", "points", "normalisation", "normalisation_error"),
    *("shift_u", "shift_error_u", "resolution_fwhm_u", "resolution_error_u"),
    *("chi2_per_point", "probability", "verdict", "latest"),
]
_RIDGE = 1e-5  # on a supplied correlation matrix, which may be singular
_UNCOVERED_CHI2, _FEWEST_TO_REFIT = 4, 15


def rows_with_pulls(fit: Fit) -> pd.DataFrame:
    """The rows, with relative yields on the evaluation's scale."""
    parts = []
    for i, item in enumerate(fit.data.sets):
        rows = item.rows.assign(pull=_pulls(fit, i))
        if item.relative:
            scale = np.exp(-_total(fit, i, "scale"))
            rows = rows.assign(**{"yield": item.values * scale, "uncertainty": item.errors * scale})
        parts.append(rows)
    return pd.concat(parts, ignore_index=True)


def experiments(fit: Fit, scatter: Scatter, alone: bool = False) -> pd.DataFrame:
    """Each experiment's terms, averaged over its curves, and a verdict.

    With `alone` there is no prior, so a lone experiment has nothing to be judged by.
    """
    chi2, scatter = _chi2(fit), replace(scatter, sizes=fit.estimate.sizes)
    rows = []
    for (reaction, name), own in fit.data.experiments.items():
        sets = fit.data.sets
        curves = [i for i in own if sets[i].setup.quantity == YIELD]
        blurred = [i for i in curves or own if sets[i].setup.blurs]
        scale, scale_error = _term(
            fit, reaction, [i for i in curves if not sets[i].relative], "scale"
        )
        points = sum(len(sets[i].values) for i in curves or own)
        misfit = sum(chi2[i] for i in curves or own) / points
        if alone and len(fit.data.experiments) == 1:
            verdict = Verdict(np.nan, "Nothing to compare it with.")
        else:
            verdict = judge([sets[i] for i in curves or own], fit.left_out(reaction, name), scatter)
        words = verdict.words + " Its stated errors do not cover its scatter." * bool(
            misfit > _UNCOVERED_CHI2 and any(np.isfinite(sets[i].errors).any() for i in own)
        )
        rows.append(
            (
                *(sets[own[0]].rows["reaction"].iloc[0], name, points, np.exp(scale), scale_error),
                *_shift(fit, reaction, blurred),
                *_resolution(fit, reaction, [i for i in blurred if i in curves]),
                *(misfit, verdict.probability, words, True),
            )
        )
    return pd.DataFrame(rows, columns=EXPERIMENT_COLUMNS)


def _places(fit: Fit, i: int, name: str, curve: bool = True) -> list[int]:
    """The unknowns of set i's instrument terms of this name."""
    setup, index = fit.data.sets[i].setup, fit.data.unknowns.of_set[i]
    return [
        index[places[0]]
        for term, places in setup.layout.places.items()
        if (term.of, term.name) == (setup.method, name) and (curve or term.level != CURVE)
    ]


def _total(fit: Fit, i: int, name: str) -> float:
    return float(fit.posterior.mean[_places(fit, i, name)].sum())


def _term(fit: Fit, reaction: Reaction, own: list[int], name: str) -> tuple[float, float]:
    """The mean over some sets of one experiment, and the error of the part that they share."""
    if not own:
        return np.nan, np.nan
    owner = reaction, fit.data.sets[own[0]].experiment
    spread = fit.spread(owner, np.array(_places(fit, own[0], name, curve=False), int))
    return float(np.mean([_total(fit, i, name) for i in own])), float(np.linalg.norm(spread.sum(0)))


def _shift(fit: Fit, reaction: Reaction, own: list[int]) -> tuple[float, float]:
    """How far all of a detector's distortions move the peaks outwards, in u, and its error.

    The shift term alone would mislead, as the smooth terms may take part of it back.
    """
    moves = []
    for i in own:
        setup, x = fit.data.sets[i].setup, fit.posterior.mean[fit.data.unknowns.of_set[i]]
        both = np.array([x, x])
        both[1, setup.layout.acting[setup.method, "log Y"]] = 0
        distance = np.abs(setup.truth.masses - setup.reference.centre)
        moves.append(-np.diff(setup.seen(both)[0] @ distance)[0] / 2)
    return float(np.mean(moves)) if own else np.nan, _term(fit, reaction, own, "shift")[1]


def _resolution(fit: Fit, reaction: Reaction, own: list[int]) -> tuple[float, float]:
    """The FWHM in u, and the larger side of its error."""
    if not own:
        return np.nan, np.nan
    variances, slopes = np.transpose(
        [
            fit.data.sets[i].setup.variance(fit.posterior.mean[fit.data.unknowns.of_set[i]])
            for i in own
        ]
    )[0]
    # A model with a resolution in its curves knows only the difference from that.
    extra, extra_error = _term(fit, reaction, own, "blur")
    error = np.hypot(_term(fit, reaction, own, "resolution")[1] * slopes.mean(), extra_error)
    fwhm, lower = FWHM_PER_SIGMA * np.sqrt(
        (variances.mean() + extra - np.array([0, error])).clip(0)
    )
    return float(fwhm), float(fwhm - lower)


def _misfit(fit: Fit, i: int) -> tuple[Array, Array]:
    """What the experiment's single terms leave unexplained, and the errors to hold it against."""
    item, line = fit.data.sets[i], fit.lines[i]
    index = fit.data.unknowns.of_set[i]
    kept = fit.posterior.mean[index]
    single: list[int] = []
    for term, places in item.setup.layout.places.items():
        if term.of != NATURE and term.basis.kind == "bumps":
            kept[places] = 0
        elif term.level == EXPERIMENT and item.setup.blurs and len(item.values) >= _FEWEST_TO_REFIT:
            single += list(places)
    misfit = line.residual + line.jacobian @ (fit.estimate.x[index] - kept)
    errors = np.where(np.isnan(item.errors), np.sqrt(fit.variances[i]), line.stated) + 1e-12
    # Without the distortions, the single terms would have taken other values.
    design = line.jacobian[:, single]
    return misfit - design @ np.linalg.lstsq(design / errors[:, None], misfit / errors)[0], errors


def _pulls(fit: Fit, i: int) -> Array:
    return np.divide(*_misfit(fit, i))


def _chi2(fit: Fit) -> dict[int, float]:
    """Each set's part of χ², with a supplied covariance in full."""
    chi2: dict[int, float] = {}
    for leaf in fit.data.leaves.values():
        own = [_pulls(fit, i) for i in leaf.sets]
        pulls = np.concatenate(own)
        weighted: np.ndarray = pulls
        if leaf.correlation is not None:
            weighted = np.linalg.solve(leaf.correlation + _RIDGE * np.eye(len(pulls)), pulls)
        total = float(pulls @ weighted)
        chi2 |= {i: total * len(part) / len(pulls) for i, part in zip(leaf.sets, own, strict=True)}
    return chi2
