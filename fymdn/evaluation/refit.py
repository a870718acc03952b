"""Where an evaluation starts: a fit of everything anew, or no data at all."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fymdn.checks import Array, whole_number
from fymdn.evaluation import sources
from fymdn.evaluation.experiments import calibration, diagnostics, standards
from fymdn.evaluation.experiments import terms as instruments
from fymdn.evaluation.experiments.observations import Observed, observe_all
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.inference import iterate
from fymdn.evaluation.inference.gaussian import NOTHING, Gaussian
from fymdn.evaluation.inference.iterate import CONVERGED, Stop
from fymdn.evaluation.inference.linear import Fit
from fymdn.evaluation.inference.problem import Problem
from fymdn.evaluation.inference.terms import EVALUATED, resized
from fymdn.evaluation.nature import terms as nature
from fymdn.evaluation.nature.model import Model
from fymdn.evaluation.nature.systematics import OwnModes
from fymdn.evaluation.posterior import Coefficients, Posterior
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.physics.compound import HIGHEST_MEV, in_range
from fymdn.quantities import (
    CHARGES,
    ENERGIES_AND_CHARGES,
    KINETIC,
    OF_ENERGIES,
)
from fymdn.reactions import Reaction

TERMS = (*nature.TERMS, *instruments.TERMS)
# The charges stay, as a cumulative yield depends on them.
_OF_FRAGMENTS = (OF_ENERGIES, instruments.ENERGIES, instruments.CHARGES)
_MASS_TERMS = tuple(term for term in TERMS if term.of not in _OF_FRAGMENTS)
# With no prior the first curve came from these same data, so it must not bind them.
_UNBINDING = {
    "masses: system shift": 2.0,
    "masses: system width": 5.0,
    "masses: system valley": 1.5,
    "masses: system broad": 0.3,
    "masses: system smooth": 0.05,
    "masses: system tails": 0.05,
    "masses: system shift with energy": 0.3,
    "masses: system width with energy": 1.5,
    "masses: system valley with energy": 0.4,
}


def refit(
    table: pd.DataFrame, seed: int = 0, *, judged: bool = True, stop: Stop = CONVERGED
) -> Evaluation:
    """Learn the systematics, the sizes of all terms and every reaction from a screened table.

    Without both kinetic energies and charges in the table, the result has neither.
    """
    from fymdn.evaluation.nature.train_systematics import fit_systematics

    whole = all(table["quantity"].isin(own).any() for own in (KINETIC, CHARGES))
    table = table if whole else table[~table["quantity"].isin(ENERGIES_AND_CHARGES)]
    cases = [(Reaction.parse(r), e) for r, e in table[["reaction", "energy_mev"]].to_numpy()]
    # Fm and No are beyond the evaluation's range, but they steady its trend towards Cf.
    asymmetric = [
        90 <= r.charge <= 102 and 226 <= r.compound_mass <= 256 and e <= HIGHEST_MEV
        for r, e in cases
    ]
    systematics = fit_systematics(table[asymmetric], whole_number("seed", seed, 0))
    model = Model(systematics, (*TERMS, nature.of_isomers()) if whole else _MASS_TERMS)
    inside = standards.grounded(table[[in_range(*case) for case in cases]])
    tables = sources.by_reaction(inside, lambda reaction: replace(reaction, isomer=False))
    result = fit(model, tables, learn=[term.key for term in model.terms if term.learned], stop=stop)

    model = replace(model, terms=resized(model.terms, result.estimate.sizes))
    posterior = _start(model, calibration.calibrated(result), result.posterior(None))
    reactions = {
        str(reaction): posterior.with_checks(reaction, Coefficients.of(result.evaluated(reaction)))
        for reaction in tables
    }
    experiments = (
        diagnostics.experiments(result, posterior.scatter)
        if judged
        else diagnostics.no_experiments()
    )
    posterior = replace(posterior, reactions=reactions)
    return Evaluation(posterior, sources.listed(inside), experiments.assign(latest=False))


def nothing() -> Evaluation:
    """The prior of an evaluation that has none."""
    terms = tuple(
        replace(term, learned=False) if term.level in EVALUATED else term
        for term in resized(_MASS_TERMS, _UNBINDING)
    )
    posterior = _start(Model(OwnModes({}), terms), Scatter({}, {}), NOTHING)
    return Evaluation(posterior, sources.listed(pd.DataFrame()), diagnostics.no_experiments())


def fit(
    model: Model,
    tables: Mapping[Reaction, pd.DataFrame],
    prior: Mapping[Reaction | None, Gaussian] | None = None,
    learn: Collection[str] = (),
    known: Mapping[Reaction, Array] | None = None,
    stop: Stop = CONVERGED,
) -> Fit[Observed]:
    """The one fit of all quantities. On top of a `prior`, the sizes in `learn` can only grow.

    A few sets cannot show that experiments scatter less than the catalogue's do. `known` are the
    mean coefficients of reactions that can serve as standards.
    """
    return iterate.fit(
        # Held by no name here, as the fit makes another and this one is large.
        Problem.of(*observe_all(model, tables, known), prior),
        learn=learn,
        upwards=prior is not None,
        curved=instruments.CURVED,
        stop=stop,
    )


def _start(model: Model, scatter: Scatter, shared: Gaussian) -> Posterior:
    return Posterior(model, scatter, Coefficients.of(shared), {}, np.arange(model.evaluated.size))
