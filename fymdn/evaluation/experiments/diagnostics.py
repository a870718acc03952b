"""What a fit says about the measurements that went into it."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from fymdn.checks import Array
from fymdn.evaluation.experiments import verdicts
from fymdn.evaluation.experiments.forward.masses import seen
from fymdn.evaluation.experiments.observations import Observed
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.experiments.terms import ENERGIES
from fymdn.evaluation.inference.gaussian import Gaussian
from fymdn.evaluation.inference.linear import Fit
from fymdn.evaluation.inference.observations import Leaf
from fymdn.evaluation.inference.solve import side_by_side
from fymdn.evaluation.inference.terms import EXPERIMENT, PRIVATE, SET
from fymdn.evaluation.nature.model import FWHM_PER_SIGMA
from fymdn.quantities import QUANTITIES, YIELD

EXPERIMENT_COLUMNS = [
    *("reaction", "experiment", "measures", "points", "normalisation", "normalisation_error"),
    *("shift_u", "shift_error_u", "resolution_fwhm_u", "resolution_error_u"),
    *("tke_offset_mev", "tke_offset_error_mev", "chi2_per_point"),
    *("probability", "standing", "verdict", "latest"),
]
_RIDGE = 1e-5  # on a supplied correlation matrix, which may be singular
_UNCOVERED_CHI2, _FEWEST_TO_REFIT = 4, 15


def rows_with_pulls(fit: Fit[Observed]) -> pd.DataFrame:
    """The rows, with relative yields on the evaluation's scale."""
    parts = []
    for i, item in enumerate(fit.problem.observations):
        rows = item.rows.assign(pull=np.broadcast_to(_pulls(fit, i), len(item.rows)))
        if item.relative:
            scale = np.exp(-_coefficients(fit, i)[_named(item, "scale")].sum())
            rows = rows.assign(**{"yield": item.values * scale, "uncertainty": item.errors * scale})
        parts.append(rows)
    return pd.concat(parts, ignore_index=True)


def no_experiments() -> pd.DataFrame:
    return pd.DataFrame(columns=EXPERIMENT_COLUMNS).astype({"latest": bool, "verdict": str})


def experiments(fit: Fit[Observed], scatter: Scatter, alone: bool = False) -> pd.DataFrame:
    """For each reaction, experiment and thing that it measures: its terms, and a verdict.

    With `alone` there is no prior, so a lone experiment has nothing to be judged by.
    """
    scatter = replace(scatter, sizes=fit.estimate.sizes)
    reactions = dict.fromkeys(reaction for reaction, _ in fit.problem.experiments)
    with threadpool_limits(1):
        rows = side_by_side(partial(_on_reaction, fit, scatter, alone), reactions)
    return pd.DataFrame(chain(*rows), columns=EXPERIMENT_COLUMNS)


def _on_reaction(
    fit: Fit[Observed], scatter: Scatter, alone: bool, reaction: Hashable
) -> list[tuple[object, ...]]:
    sets, rows = fit.problem.observations, list[tuple[object, ...]]()
    named = {name: own for (on, name), own in fit.problem.experiments.items() if on == reaction}
    usual, leaves = verdicts.drawn(fit.posterior(reaction).root, 0), defaultdict(list)
    for path, leaf in fit.problem.leaves.items():
        if path[0] == reaction:
            leaves[path[1]].append(leaf)
    for name, every in named.items():
        without, known = fit.left_out(reaction, name), fit.posterior(reaction).root.shape[1]
        evaluated = without.mean + usual + verdicts.drawn(without.root[:, known:], 1)
        chi2 = _chi2(fit, leaves[name], without)
        of_set = {i: QUANTITIES[sets[i].rows["quantity"].iloc[0]].part for i in every}
        for measures in dict.fromkeys(of_set.values()):
            own = [i for i in every if of_set[i] == measures]
            # Its mean masses come from the same events as its curves.
            curves = [i for i in own if sets[i].setup.quantity == YIELD]
            judged = curves or own
            blurred = [i for i in judged if sets[i].setup.blurs]
            erring = [i for i in own if not sets[i].complete]
            absolute = [i for i in curves if i in erring and not sets[i].relative]
            scale, scale_error = _term(fit, absolute, "scale")
            points = sum(len(sets[i].values) for i in judged)
            misfit = sum(chi2[i] for i in judged) / points
            verdict = (
                verdicts.ALONE
                if alone and len(named) == 1
                else verdicts.judge([sets[i] for i in judged], evaluated, scatter)
            )
            if misfit > _UNCOVERED_CHI2 and any(np.isfinite(sets[i].errors).any() for i in own):
                words = f"{verdict.words} Its stated errors do not cover its scatter."
                verdict = verdict._replace(words=words)
            rows.append(
                (
                    *(sets[own[0]].rows["reaction"].iloc[0], name, measures, points),
                    *(
                        np.exp(scale),
                        scale_error,
                        *_shift(fit, [i for i in blurred if i in erring]),
                    ),
                    *_resolution(fit, [i for i in blurred if i in curves]),
                    *_term(
                        fit, [i for i in erring if sets[i].setup.method == ENERGIES], "calibration"
                    ),
                    *(misfit, *verdict, True),
                )
            )
    return rows


def _named(item: Observed, name: str, but: str = "") -> np.ndarray:
    """The places of its method's terms of this name, `but` for those of one level."""
    method = item.setup.method
    return item.layout.where(lambda t: (t.of, t.name) == (method, name) and t.level != but)


def _coefficients(fit: Fit[Observed], i: int) -> Array:
    """As they act on set i."""
    return fit.mean[fit.problem.unknowns.of_observation[i]] * fit.problem.observations[i].factors


def _term(fit: Fit[Observed], own: list[int], name: str) -> tuple[float, float]:
    """The mean over some sets of one experiment, and the error of the part that they share."""
    if not own:
        return np.nan, np.nan
    sets, places = fit.problem.observations, fit.problem.unknowns.of_observation[own[0]]
    first, common = sets[own[0]], _named(sets[own[0]], name, but=SET)
    spread = fit.spread((first.system, first.experiment), places[common])
    totals = [_coefficients(fit, i)[_named(sets[i], name)].sum() for i in own]
    return float(np.mean(totals)), float(np.linalg.norm(first.factors[common] @ spread))


def _shift(fit: Fit[Observed], own: list[int]) -> tuple[float, float]:
    """How far all of a detector's distortions move the peaks outwards, in u, and its error.

    The shift term alone would mislead, as the smooth terms may take part of it back.
    """
    moves = []
    for i in own:
        setup, both = fit.problem.observations[i].setup, np.tile(_coefficients(fit, i), (2, 1))
        both[1, setup.layout.acting(setup.method, "log Y")] = 0
        distance = np.abs(setup.fission.masses - setup.reference.centre)
        moves.append(-np.diff(seen(setup, both)[0] @ distance)[0] / 2)
    return float(np.mean(moves)) if own else np.nan, _term(fit, own, "shift")[1]


def _resolution(fit: Fit[Observed], own: list[int]) -> tuple[float, float]:
    """The FWHM in u, and the larger side of its error."""
    if not own:
        return np.nan, np.nan
    sets = fit.problem.observations
    both = [sets[i].setup.response.variance(_coefficients(fit, i)) for i in own]
    variance, slope = np.mean(both, axis=0)[:, 0]
    # A model with a resolution in its curves knows only the difference from that.
    extra, extra_error = _term(fit, own, "blur")
    error = np.hypot(_term(fit, own, "resolution")[1] * slope, extra_error)
    fwhm, lower = FWHM_PER_SIGMA * np.sqrt((variance + extra - np.array([0, error])).clip(0))
    return float(fwhm), float(fwhm - lower)


def _pulls(fit: Fit[Observed], i: int) -> Array:
    """What the experiment's single terms leave unexplained, over the errors."""
    item, line, unknowns = fit.problem.observations[i], fit.lines[i], fit.problem.unknowns
    kept = fit.mean[unknowns.of_observation[i]]
    single: list[int] = []
    for term, places in item.layout.places.items():
        if term.level in PRIVATE and term.basis.kind == "bumps":
            kept[places] = 0
        elif term.level == EXPERIMENT and item.setup.blurs and len(item.values) >= _FEWEST_TO_REFIT:
            single += list(places)
    misfit = line.residual + line.jacobian @ (fit.about[unknowns.of_observation[i]] - kept)
    errors = _errors(fit, i)
    # Without the distortions, the single terms would have taken other values.
    design = line.jacobian[:, single] / errors[:, None]
    return misfit / errors - design @ np.linalg.lstsq(design, misfit / errors)[0]


def _chi2(fit: Fit[Observed], leaves: list[Leaf], without: Gaussian) -> dict[int, float]:
    """Each set's χ² from the evaluation `without` it, which sound data with true errors put at 1.

    The covariance is the stated one, that evaluation's, and that of the experiment's single terms.
    """
    chi2: dict[int, float] = {}
    for tied, correlation in leaves:
        misfits, common, single = zip(*(_departure(fit, i, without) for i in tied), strict=True)
        misfit, doubt = np.concatenate(misfits), np.hstack([np.vstack(common), block_diag(*single)])
        identity = np.eye(len(misfit))
        stated = identity if correlation is None else correlation + _RIDGE * identity
        total = float(misfit @ np.linalg.solve(stated + doubt @ doubt.T, misfit))
        chi2 |= {i: total * len(fit.lines[i].residual) / len(misfit) for i in tied}
    return chi2


def _departure(fit: Fit[Observed], i: int, without: Gaussian) -> tuple[Array, Array, Array]:
    """Over the errors: the residuals, and roots of the evaluation's and the terms' covariance."""
    item, line = fit.problem.observations[i], fit.lines[i]
    places, count = fit.problem.unknowns.of_observation[i], len(without.mean)
    misfit = line.residual + line.jacobian @ (fit.about[places] - item.setup.typical(without.mean))
    single = item.layout.where(lambda term: term.level in PRIVATE and term.basis.kind != "bumps")
    errors = _errors(fit, i)
    slopes = line.jacobian / errors[:, None]
    terms = (slopes * fit.scale[places])[:, single]
    return misfit / errors, slopes[:, :count] @ without.root, terms


def _errors(fit: Fit[Observed], i: int) -> Array:
    unknown = np.isnan(fit.problem.observations[i].errors)
    return np.where(unknown, np.sqrt(fit.variances[i]), fit.lines[i].stated) + 1e-12
