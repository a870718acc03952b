"""From discrepant measurements to the true curve. docs/model.md has the equations."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fymdn import storage
from fymdn.checks import whole_number
from fymdn.evaluation import holdings
from fymdn.evaluation.result import Evaluation
from fymdn.physics.compound import HIGHEST_MEV
from fymdn.quantities import ENERGIES_AND_CHARGES, MULTIPLICITIES, PRE_NEUTRON, YIELD
from fymdn.reactions import Reaction
from fymdn.resources import shipped
from fymdn.table import COLUMNS, CURVE, of_fragments, of_masses
from fymdn.yields import Yields

if TYPE_CHECKING:
    from fymdn.evaluation.scission.result import Fragments

SHIPPED_FILE = "evaluation.npz"


@cache
def shipped_evaluation() -> Evaluation:
    return storage.load(shipped("data") / SHIPPED_FILE)


def predict(
    reaction: str,
    energy_mev: float | None = None,
    masses: Any = None,
    *,
    stage: str = PRE_NEUTRON,
    excitation_mev: float | None = None,
) -> Yields:
    """Y(A) per fission as emitted, from the shipped evaluation of Z = 90–98.

    Args:
        reaction: Such as "U-235(n,f)" or "Cf-252(sf)". With `excitation_mev`, a nucleus: "U-236".
        energy_mev: The neutron's, up to 20 MeV, or "thermal". Spontaneous fission has none.
        masses: Whole masses in u. By default all, A_c/2 ± 70.
        stage: "pre-neutron", or "post-neutron": after prompt and before delayed neutrons.
        excitation_mev: For the first-chance yields of one nucleus at this excitation.

    >>> y = predict("U-235(n,f)", energy_mev=2.44)
    >>> print(y.spread, round(y.mean.sum(), 9))
    true curve 2.0
    """
    return shipped_evaluation().predict(
        reaction, energy_mev, masses, stage=stage, excitation_mev=excitation_mev
    )


def fragments(
    reaction: str, energy_mev: float | None = None, *, excitation_mev: float | None = None
) -> "Fragments":
    """Y(A, Z, TKE) before the neutrons, with uncertainties, from the shipped evaluation.

    Args:
        reaction: Such as "U-235(n,f)" or "Cf-252(sf)". With `excitation_mev`, a nucleus: "U-236".
        energy_mev: The neutron's, up to 20 MeV, or "thermal". Spontaneous fission has none.
        excitation_mev: For the first-chance fragments of one nucleus at this excitation.

    >>> f = fragments("U-235(n,f)", 2.0)
    >>> print(round(f.charge_yields.sum(), 9), *f.events(3).columns)
    2.0 light_mass light_charge heavy_mass heavy_charge tke_mev
    """
    return shipped_evaluation().fragments(reaction, energy_mev, excitation_mev=excitation_mev)


def evaluate(
    table: pd.DataFrame | None,
    *,
    prior: Evaluation | str | PathLike[str] | None = "shipped",
    covariance: Mapping[str, Any] | None = None,
    ignore: Iterable[str] = (),
    exclude: Iterable[str] = (),
    seed: int = 0,
) -> Evaluation:
    """Screen the measurements in `table`, and estimate the true yields behind them.

    Args:
        table: Measurements in long form, as `fymdn.read` gives them. Yields are per fission.
            None only takes `exclude` out of the prior.
            Kinetic energies, in MeV, and charges update `fragments`, and never the masses.
        prior: The evaluation to update: the shipped one, another, or the path of a saved one.
            None uses the given data alone. A set that the prior holds is not counted again.
        covariance: `{dataset: matrix}`, absolute and in the order of that dataset's rows.
        ignore: Findings of `screen` not to act on.
        exclude: Datasets to leave out, whether of `table` or of the prior.
        seed: Accepted as by every fit. The result does not depend on it.
    """
    from fymdn.evaluation import fitting
    from fymdn.evaluation.scission import fitting as scission
    from fymdn.screening import screen
    from fymdn.screening.findings import Finding, as_table

    whole_number("seed", seed, 0)
    base = resolved(prior)
    if table is None:
        return _without(base, _names(exclude))
    table, repairs = _with_covariances(table, covariance)
    unwanted = _names(exclude)
    dropped = unwanted & set(base.sets["dataset"])
    given = set(map(str, table["dataset"])) if "dataset" in table else set()
    screened = screen(table, ignore=ignore, exclude=unwanted - (dropped - given))
    findings = [*repairs, *screened.findings.itertuples(index=False, name=None)]
    findings += _taken_out(base, dropped)

    new, repeated = [screened.table[:0]], []
    for key, rows in screened.table.groupby(holdings.SET, sort=False):
        if reason := _unusable(rows, base, not base.beliefs):
            findings.append((*key[:3], "range", reason, "excluded"))
            continue
        old, differs = holdings.original(rows, base) or (None, "")
        if old is None:
            new.append(rows)
        elif differs:
            reason = f"a revision of the prior's {old['dataset']}: {differs}"
            findings.append((*key[:3], "prior", reason, "replaces it"))
            dropped.add(old["dataset"])
            new.append(rows.assign(experiment=old["experiment"]))
        else:
            reason = f"the prior holds it, as {old['dataset']}"
            findings.append(
                (
                    *key[:3],
                    "prior",
                    reason,
                    "excluded" if old["dataset"] in dropped else "not counted again",
                )
            )
            repeated += [rows.assign(experiment=old["experiment"])] * (
                old["dataset"] not in dropped
            )
    report = as_table(Finding(*own) for own in findings)
    if len(new) == 1 and not repeated and not dropped:
        lost = report[report["action"] == "excluded"].drop_duplicates("dataset")
        reasons = "; ".join(f"{row.dataset}: {row.reason}" for row in lost.head(5).itertuples())
        raise ValueError(f"no set is left to evaluate. {reasons}")

    rows = pd.concat(new, ignore_index=True)
    model = fitting.update(scission.without_fragments(base), of_masses(rows), dropped)
    model = scission.update(model, base, of_fragments(rows), dropped)
    again = {
        (rows["reaction"].iloc[0], rows["experiment"].iloc[0], scission.measures(rows)[0])
        for rows in repeated
    }
    listed = model.experiments.reindex(
        columns=["reaction", "experiment", "measures"], fill_value="masses"
    )
    known = [key in again for key in listed.itertuples(index=False, name=None)]
    return replace(
        model,
        findings=report,
        experiments=model.experiments.assign(
            latest=model.experiments["latest"] | np.array(known, bool)
        ).sort_values("latest", kind="stable", ignore_index=True),
        data=pd.concat([model.data, *repeated], ignore_index=True),
    )


def refit(table: pd.DataFrame | None = None, *, seed: int = 0) -> Evaluation:
    """Fit everything anew, as for the shipped evaluation. By default to the whole catalogue."""
    from fymdn import catalogue
    from fymdn.evaluation import fitting
    from fymdn.evaluation.scission.fitting import attach
    from fymdn.screening import screen

    screened = catalogue.screened() if table is None else screen(table)
    masses = fitting.refit(screened.table, whole_number("seed", seed, 0))
    return attach(masses, None if table is None else screened.table)


def resolved(prior: Any) -> Evaluation:
    """The evaluation that a `prior=` argument stands for."""
    from fymdn.evaluation import fitting

    if prior is None:
        return fitting.nothing()
    if isinstance(prior, str | PathLike):
        return (
            shipped_evaluation()
            if prior == "shipped"
            else storage.load(prior, kinds=["evaluation"])
        )
    if not isinstance(prior, Evaluation):
        raise ValueError(f"prior is a {type(prior).__name__}; it must be an evaluation, or None")
    return prior


def _names(exclude: Iterable[str]) -> set[str]:
    return {str(name) for name in ([exclude] if isinstance(exclude, str) else exclude)}


def _without(base: Evaluation, names: set[str]) -> Evaluation:
    from fymdn.evaluation import fitting
    from fymdn.evaluation.scission import fitting as scission
    from fymdn.screening.findings import Finding, as_table

    if not names or not names <= set(base.sets["dataset"]):
        unknown = sorted(names - set(base.sets["dataset"]))
        raise ValueError(
            f"with no table, exclude must name datasets of the prior; it has {unknown}"
        )
    nothing = pd.DataFrame(columns=[*COLUMNS, "pull"])
    model = fitting.update(scission.without_fragments(base), nothing, names)
    model = scission.update(model, base, nothing, names)
    return replace(model, findings=as_table(Finding(*own) for own in _taken_out(base, names)))


def _taken_out(base: Evaluation, names: set[str]) -> list[tuple[Any, ...]]:
    sets = base.sets.loc[base.sets["dataset"].isin(names), CURVE].drop_duplicates()
    return [
        (*key, "user", "named in exclude=", "taken out of the prior") for key in sets.to_numpy()
    ]


def _unusable(rows: pd.DataFrame, base: Evaluation, alone: bool) -> str:
    first = rows.iloc[0]
    if first["energy_mev"] > HIGHEST_MEV:
        return f"above {HIGHEST_MEV:g} MeV, where the evaluation ends"
    if not alone and not base.covers(Reaction.parse(first["reaction"]), first["energy_mev"]):
        return "outside the prior's range of nuclei; evaluate it with no prior"
    if first["quantity"] in ENERGIES_AND_CHARGES:
        return "" if base.scission else "kinetic energies and charges need a prior that has them"
    if first["quantity"] == YIELD and rows["yield"].max() <= 0:
        return "it has no positive yield"
    after = first["stage"] != PRE_NEUTRON or first["quantity"] in MULTIPLICITIES
    if base.model.sawtooth is None and (after or first["instrument"] != "detector"):
        return "the prior holds only pre-neutron yields as detectors see them"
    return ""


def _with_covariances(
    table: pd.DataFrame, covariance: Mapping[str, Any] | None
) -> tuple[pd.DataFrame, list[tuple[Any, ...]]]:
    """Also a finding for each matrix that had to be repaired."""
    if covariance is None:
        return table, []
    if not isinstance(covariance, Mapping):
        raise ValueError("covariance must be a dict, {dataset: matrix}")
    from fymdn.readers.covariances import attach
    from fymdn.table import measurement_table

    table, matrices = measurement_table(table), {str(k): v for k, v in covariance.items()}
    if unknown := set(matrices) - set(table["dataset"]):
        raise ValueError(f"covariance names {min(unknown)!r}, which is no dataset of the table")
    parts = [
        attach(rows, matrices[name], np.ones(len(rows)), f"covariance[{name!r}]")
        if name in matrices
        else rows
        for name, rows in table.groupby("dataset", sort=False)
    ]
    repairs = [
        (*part[CURVE].iloc[0], "covariance", note, "repaired")
        for part in parts
        for note in part.attrs.pop("skipped", ())
    ]
    return pd.concat(parts), repairs
