"""`evaluate`: screen a user's data, see what the prior holds of them, and update it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from fymdn import quantities, storage
from fymdn.evaluation import refit, sources
from fymdn.evaluation.changes import Changes, SetKey
from fymdn.evaluation.experiments import standards
from fymdn.evaluation.results.evaluation import Evaluation
from fymdn.evaluation.shipped import shipped
from fymdn.evaluation.update import update
from fymdn.physics.compound import HIGHEST_MEV, in_range
from fymdn.reactions import Reaction
from fymdn.screening import screen
from fymdn.screening.curve import Curve
from fymdn.screening.dependence import check_dependence
from fymdn.screening.findings import EXCLUDED, REPEATED, REPLACES, TAKEN_OUT, Finding, from_table
from fymdn.table import COLUMNS, CURVE, is_complete, measurement_table, subject


def evaluate(
    table: pd.DataFrame | None,
    *,
    prior: Evaluation | str | PathLike[str] | None = "shipped",
    covariance: Mapping[str, Any] | None = None,
    complete: Iterable[str] = (),
    ignore: Iterable[str] = (),
    exclude: Iterable[str] = (),
) -> Evaluation:
    """Screen the measurements in `table`, and estimate the true values behind them.

    Args:
        table: Measurements of any quantities in long form, as `fymdn.read` gives them. Yields are
            per fission, and energies in MeV. None only takes `exclude` out of the prior.
        prior: The evaluation to update: the shipped one, another, or the path of a saved one.
            None uses the given data alone. A set that the prior holds is not counted again.
        covariance: `{dataset: matrix}`, absolute and in the order of that dataset's rows.
        complete: Datasets, experiments or EXFOR entries of `table` whose errors, or covariance,
            are their whole budget. They get no further errors, and never lose weight.
        ignore: Findings of `screen` not to act on.
        exclude: Datasets, experiments or EXFOR entries to leave out, of `table` or of the prior.
    """
    base, findings = resolved(prior), list[Finding]()
    if table is None:
        rows = pd.DataFrame(columns=[*COLUMNS, "pull"])
        unwanted = sources.named("exclude", exclude, base.sets)
        if not unwanted:
            raise ValueError("with no table, exclude must name datasets of the prior")
    else:
        table, findings = _with_covariances(measurement_table(table), covariance)
        unwanted = sources.named("exclude", exclude, table, base.sets)
        screened = screen(table, ignore=ignore, exclude=unwanted & set(table["dataset"]))
        rows, findings = screened.table, findings + from_table(screened.findings)
    rows = _declared(rows, sources.named("complete", complete, rows if table is None else table))

    leaving = base.sets["dataset"].isin(unwanted)
    for key in _keys(base.sets[leaving]):
        findings.append(Finding(*key[:3], "user", "named in exclude=", TAKEN_OUT, key.quantity))
    actions = pd.Series("", rows.index, object)
    for key, own in rows.groupby(sources.SET, sort=False):
        if found := _against_the_prior(SetKey(*key), own, base, unwanted):
            finding, old = found
            findings.append(finding)
            actions[own.index] = finding.action
            if old is not None:
                rows.loc[own.index, "experiment"] = old.held["experiment"]
                leaving[old.held.name] |= finding.action == REPLACES
                actions[own.index[old.further | bool(old.differs)]] = ""
    new, repeated = rows[actions == ""], rows[actions == REPEATED]

    if len(new) or leaving.any():
        kept = base.added[~sources.among(base.added, base.sets[leaving])]
        new, more = _beside(new, kept, ignore)
        result, findings = (
            update(base, new, base.sets[leaving]),
            list(dict.fromkeys(findings + more)),
        )
    elif len(repeated):
        result = replace(base, experiments=base.experiments.assign(latest=False), data=new)
    else:
        lost = {own.dataset: own.reason for own in findings[::-1] if own.action == EXCLUDED}
        reasons = "; ".join(f"{name}: {reason}" for name, reason in sorted(lost.items())[:5])
        raise ValueError(f"no set is left to evaluate. {reasons}")
    judged = result.experiments
    latest = judged["latest"] | sources.among(
        judged, sources.with_measures(repeated), sources.VERDICT
    )
    own, now = (
        sources.among(judged, of, ["reaction", "experiment"]) for of in (result.added, rows)
    )
    return replace(
        result,
        experiments=judged.assign(latest=latest)
        .iloc[np.lexsort([~own, ~latest, ~now])]
        .reset_index(drop=True),
        data=pd.concat([result.data, repeated], ignore_index=True),
        changes=Changes(_keys(new), tuple(findings)),
    )


def resolved(prior: Any) -> Evaluation:
    """The evaluation that a `prior=` argument stands for."""
    if prior is None:
        return refit.nothing()
    if isinstance(prior, str | PathLike):
        return shipped() if prior == "shipped" else storage.load(prior, kinds=["evaluation"])
    if not isinstance(prior, Evaluation):
        raise ValueError(f"prior is a {type(prior).__name__}; it must be an evaluation, or None")
    return prior


def _declared(rows: pd.DataFrame, complete: set[str]) -> pd.DataFrame:
    rows = rows.assign(complete=rows["dataset"].isin(complete))
    if (lacking := rows["complete"] & rows["uncertainty"].isna()).any():
        name = rows.loc[lacking, "dataset"].iloc[0]
        raise ValueError(f"{name} is declared complete, so each of its rows needs an uncertainty")
    return rows


def _keys(table: pd.DataFrame) -> tuple[SetKey, ...]:
    return tuple(map(SetKey._make, table[sources.SET].drop_duplicates().itertuples(index=False)))


def _against_the_prior(
    key: SetKey, rows: pd.DataFrame, base: Evaluation, unwanted: set[str]
) -> tuple[Finding, sources.Original | None] | None:
    """Why a set is not simply added, with the prior's set that it repeats or revises."""
    if reason := _unusable(key, rows, base):
        return Finding(*key[:3], "range", reason, EXCLUDED, key.quantity), None
    if not (found := sources.original(rows, base.sets, base.added)):
        return None
    earlier, count = found.held["dataset"], found.further.sum()
    if found.differs:
        reason, action = f"a revision of the prior's {earlier}: {found.differs}", REPLACES
    else:
        reason = f"the prior holds it, as {earlier}"
        reason += f", but for {count} of its {len(rows)} points, which are added" * bool(count)
        action = EXCLUDED if earlier in unwanted else REPEATED
    return Finding(*key[:3], "prior", reason, action, key.quantity, earlier), found


def _beside(
    new: pd.DataFrame, earlier: pd.DataFrame, ignore: Iterable[str]
) -> tuple[pd.DataFrame, list[Finding]]:
    """The new rows, apart from earlier sets of their name, and joined to those they depend on."""
    if new.empty or earlier.empty:
        return new, []
    ignored = {str(name) for name in ([ignore] if isinstance(ignore, str) else ignore)}
    known = [Curve(own, set()) for _, own in earlier.groupby(sources.SET)]
    curves = [
        Curve(own.assign(screened=False), ignored)
        for _, own in new.groupby(sources.SET, sort=False)
    ]
    taken = {*earlier["dataset"], *new["dataset"]}
    for curve in curves:
        if sources.among(curve.rows, earlier).any():
            name = next(own for i in count(2) if (own := f"{curve.dataset} ({i})") not in taken)
            curve.note("prior", "the prior has other values under this name", f"added as {name}")
            curve.rows = curve.rows.assign(dataset=name)
    check_dependence([*known, *curves])
    rows = pd.concat([curve.rows for curve in curves]).assign(screened=True)
    return rows, [finding for curve in curves for finding in curve.findings]


def _unusable(key: SetKey, rows: pd.DataFrame, base: Evaluation) -> str:
    quantity, model = quantities.QUANTITIES[key.quantity], base.posterior.model
    if standards.is_ratio(rows):
        quantity = quantities.QUANTITIES[standards.numerator(rows)["quantity"].iloc[0]]
        for name in set(subject(rows, "denominator")["reaction"]) - {key.reaction}:
            if str(base.posterior.fitted_as(Reaction.parse(name))) not in base.posterior.measured:
                return f"it is a ratio to {name}, which the prior must hold measurements of"
            if is_complete(rows):
                return f"the error of {name} would be missing from a budget that is complete"
    if key.energy_mev > HIGHEST_MEV:
        return f"above {HIGHEST_MEV:g} MeV, where the evaluation ends"
    if base.has_systematics and not in_range(Reaction.parse(key.reaction), key.energy_mev):
        return "outside the prior's range of nuclei; evaluate it with no prior"
    if not quantity.of_masses:
        return (
            "" if model.has_fragments else "kinetic energies and charges need a prior that has them"
        )
    if key.quantity == quantities.YIELD and rows["yield"].max() <= 0:
        return "it has no positive yield"
    after = key.stage != quantities.PRE_NEUTRON or quantity.part == quantities.OF_NEUTRONS
    if model.sawtooth is None and (after or rows["instrument"].iloc[0] != quantities.DETECTOR):
        return "the prior holds only pre-neutron yields as detectors see them"
    return ""


def _with_covariances(
    table: pd.DataFrame, covariance: Mapping[str, Any] | None
) -> tuple[pd.DataFrame, list[Finding]]:
    """Also a finding for each matrix that had to be repaired."""
    if covariance is None:
        return table, []
    if not isinstance(covariance, Mapping):
        raise ValueError("covariance must be a dict, {dataset: matrix}")
    from fymdn.readers.covariances import attach

    matrices = {str(name): matrix for name, matrix in covariance.items()}
    if unknown := set(matrices) - set(table["dataset"]):
        raise ValueError(f"covariance names {min(unknown)!r}, which is no dataset of the table")
    parts = [
        attach(rows, matrices[name], np.ones(len(rows)), f"covariance[{name!r}]")
        if name in matrices
        else rows
        for name, rows in table.groupby("dataset", sort=False)
    ]
    repairs = [
        Finding._make([*part[CURVE].iloc[0], "covariance", note, "repaired", "", ""])
        for part in parts
        for note in part.attrs.pop("skipped", ())
    ]
    return pd.concat(parts), repairs
