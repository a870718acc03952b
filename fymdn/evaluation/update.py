"""Updating an evaluation: add some rows, and take some sets out.

All that users ever gave is fitted together, on the posterior from before they gave any. So the
order in which data arrive does not matter.
"""

from dataclasses import replace

import pandas as pd

from fymdn.evaluation import refit, sources
from fymdn.evaluation.experiments import calibration, diagnostics, standards
from fymdn.evaluation.experiments.observations import Observed
from fymdn.evaluation.inference.gaussian import Gaussian
from fymdn.evaluation.inference.iterate import Stop
from fymdn.evaluation.inference.linear import Fit
from fymdn.evaluation.inference.terms import PRIVATE, resized
from fymdn.evaluation.nature.modes_from_data import fit_line
from fymdn.evaluation.nature.systematics import OwnModes
from fymdn.evaluation.posterior import Coefficients, Posterior
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.reactions import Reaction

_SOON = Stop(passes=12)  # the difference of two fits settles sooner than either


def update(
    prior: Evaluation, new: pd.DataFrame, leaving: pd.DataFrame, *, judged: bool = True
) -> Evaluation:
    """With these screened rows, and without these rows of `prior.sets`."""
    kept = prior.sets[~sources.among(prior.sets, leaving)]
    added = _joined(prior.added[~sources.among(prior.added, leaving)], new)
    posterior = _without(prior, leaving[~sources.among(leaving, prior.added)])
    if len(standards.grounded(added, posterior.means)) < len(added):
        raise ValueError("a ratio of yours needs a reaction that exclude leaves no data of")
    experiments, data = diagnostics.no_experiments(), new
    if len(added):
        posterior, result = _with(posterior, added)
        data = diagnostics.rows_with_pulls(result)
        if judged:
            alone = not posterior.model.systematics.general
            experiments = diagnostics.experiments(result, posterior.scatter, alone)

    sets = _joined(kept, sources.listed(new))
    touched = experiments["reaction"].isin([*new["reaction"], *leaving["reaction"]])
    earlier = prior.experiments.assign(latest=False)
    stays = sources.among(earlier, sources.with_measures(sets), sources.VERDICT)
    stays &= ~sources.among(earlier, experiments, sources.VERDICT)
    experiments = _joined(earlier[stays], experiments.assign(latest=touched))
    return Evaluation(posterior, sets, experiments, added, data[sources.among(data, new)])


def _without(prior: Evaluation, leaving: pd.DataFrame) -> Posterior:
    """The posterior before any user's data, with these catalogued sets taken out."""
    posterior = replace(prior.posterior, updated={}, shared_update=None)
    if leaving.empty:
        return posterior
    fitted_as, reactions = prior.posterior.fitted_as, dict(posterior.reactions)
    held = sources.by_reaction(prior.sets[~sources.among(prior.sets, prior.added)], fitted_as)
    shared, refitted = posterior.shared.gaussian, {}
    for reaction, own in sources.by_reaction(leaving, fitted_as).items():
        if sources.among(held[reaction], own).all():
            del reactions[str(reaction)]
            continue
        rows = sources.catalogued(held[reaction], own["dataset"].min(), reaction)
        (before, more), (after, less) = (
            _alone(posterior, reaction, rows[keep], shared)
            for keep in (slice(None), ~sources.among(rows, own))
        )
        # Alone, a reaction lacks what its experiments showed on other targets. That cancels here.
        fitted = reactions[str(reaction)].gaussian.given(shared)
        refitted[str(reaction)] = Gaussian(fitted.mean + after.mean - before.mean, after.root)
        shared = shared.without(more, less, posterior.model.prior_sizes[: len(shared.mean)])
    if not refitted:
        return replace(posterior, reactions=reactions)
    for name, old in reactions.items():
        posterior.check(reaction := Reaction.parse(name))
        now = Coefficients.of(refitted.get(name, old.gaussian).given(shared), old.sizes)
        reactions[name] = posterior.with_checks(reaction, now)
    left = Coefficients.of(shared, posterior.shared.sizes)
    return replace(posterior, reactions=reactions, shared=left)


def _alone(
    posterior: Posterior, reaction: Reaction, rows: pd.DataFrame, shared: Gaussian
) -> tuple[Gaussian, Gaussian]:
    """A reaction fitted anew given the shared terms, and what its rows say of their normals."""
    result = refit.fit(
        posterior.model, {reaction: rows}, {None: shared}, (), posterior.means, _SOON
    )
    # The shared terms have already learned from these rows, and must not do so twice.
    own = Coefficients.of(result.evaluated(reaction)).gaussian.given(shared)
    return own, result.shared_normals()


def _with(posterior: Posterior, rows: pd.DataFrame) -> tuple[Posterior, Fit[Observed]]:
    tables, model = sources.by_reaction(rows, posterior.fitted_as), posterior.model
    known = {r: posterior.reactions[str(r)] for r in tables if str(r) in posterior.reactions}
    prior: dict[Reaction | None, Gaussian] = {None: (shared := posterior.shared.gaussian)}
    for reaction, own in known.items():
        posterior.check(reaction)
        prior[reaction] = own.gaussian.given(shared)
    sizes = {key: size for own in known.values() for key, size in own.sizes.items()}
    learn: list[str] = []
    if isinstance(model.systematics, OwnModes):
        lines = {str(r): fit_line(r, own) for r, own in tables.items() if r not in known}
        model = replace(model, systematics=OwnModes(model.systematics.lines | lines))
        # With nothing to start from, the rows also say how much their experiments scatter.
        learn = [t.key for t in model.terms if t.learned and t.level in PRIVATE and not known]

    result = refit.fit(
        replace(model, terms=resized(model.terms, sizes)), tables, prior, learn, posterior.means
    )
    sizes |= {key: size for key, size in result.estimate.sizes.items() if key in learn}
    posterior = replace(posterior, model=model)
    if not model.systematics.general:
        posterior = replace(posterior, scatter=calibration.uncalibrated(result))
    updated = {
        str(r): posterior.with_checks(r, Coefficients.of(result.evaluated(r), sizes))
        for r in tables
    }
    moved = Coefficients.of(result.shared_normals()) if len(shared.mean) else None
    return replace(posterior, updated=updated, shared_update=moved), result


def _joined(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    parts = [own for own in (first, second) if len(own)] or [second]
    return pd.concat(parts, ignore_index=True).infer_objects()
