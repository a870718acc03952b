"""Screening: general rules that stand between reading measurements and fitting them."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from fymdn.quantities import (
    BY_ISOBAR,
    CUMULATIVE_YIELD,
    ENERGIES_AND_CHARGES,
    FRACTIONAL_CUMULATIVE,
    FRACTIONAL_YIELD,
    INDEPENDENT_YIELD,
    MULTIPLICITIES,
    PAIR_NEUTRONS,
    RATIOS,
    YIELD,
)
from fymdn.screening import (
    comparisons,
    dependence,
    energies_and_charges,
    neutrons,
    products,
    ratios,
    single,
    stage,
    states,
)
from fymdn.screening.curve import Curve
from fymdn.screening.findings import EXCLUDED, as_table
from fymdn.table import CURVE, MOST_POINTS, measurement_table

RULES = (
    *("catalogue", "superseded", "outdated", "unexplained"),
    *("grid", "scale", "spike", "mirror", "stage", "state", "isobar"),
    *("blurred", "fractional", "cumulative", "repeated", "monitor", "denominator", "impossible"),
    *("shift", "duplicate", "dependent"),
)
_BY_STATE = (CUMULATIVE_YIELD, FRACTIONAL_CUMULATIVE, *RATIOS)


@dataclass(frozen=True, repr=False)
class Screened:
    """`table` passed, `excluded` did not, and `findings` gives each rule's reason and action."""

    table: pd.DataFrame
    excluded: pd.DataFrame
    findings: pd.DataFrame

    def __repr__(self) -> str:
        return self._verdict() + (
            "\n" + self.findings.to_string(index=False) if len(self.findings) else ""
        )

    def _repr_html_(self) -> str:
        return f"<p>{self._verdict()}</p>" + self.findings.to_html(index=False, escape=True)

    def _verdict(self) -> str:
        kept, lost = (len(part[CURVE].drop_duplicates()) for part in (self.table, self.excluded))
        return (
            f"Screening kept {kept} sets and excluded {lost}, with {len(self.findings)} findings."
        )


def screen(
    table: pd.DataFrame,
    *,
    ignore: Iterable[str] = (),
    exclude: Iterable[str] = (),
    catalogue: bool = True,
) -> Screened:
    """Put every curve on a per-unit basis, and mend or set aside what cannot be right.

    Cumulative and chain yields come out as one chain yield a mass. Nuclides that only part of
    their chain passes through become the quantity "cumulative_yield".

    Args:
        table: Measurements in long form, as `fymdn.read` gives them.
        ignore: Findings to report but not act on: a rule ("spike"), a dataset ("40112010"), or
            both ("40112010:spike").
        exclude: Datasets to leave out whatever the rules say.
        catalogue: Also apply what the free text of the catalogued EXFOR entries reveals.
    """
    checked = measurement_table(table)
    ignored, unwanted = (
        {str(name) for name in ([names] if isinstance(names, str) else names)}
        for names in (ignore, exclude)
    )
    datasets = set(checked["dataset"])
    pairs = {f"{dataset}:{rule}" for dataset in datasets for rule in RULES}
    if unknown := (ignored - datasets - pairs - set(RULES)) | (unwanted - datasets):
        raise ValueError(f"{min(unknown)!r} names no dataset of the table; the rules are {RULES}")

    # pandas handles each column of text apart, and columns of objects all at once.
    texts = {c: kind for c, kind in checked.dtypes.items() if isinstance(kind, pd.StringDtype)}
    plain = checked.astype(dict.fromkeys(texts, object)).copy()
    by_curve = plain.groupby([*CURVE, "quantity", "stage"], sort=False)
    if (sizes := _points(checked).groupby(by_curve.keys).size()).max() > MOST_POINTS:
        raise ValueError(
            f"{sizes.idxmax()[0]} has a curve of {sizes.max():,} points, and the limit is "
            f"{MOST_POINTS:,}; sum them into wider bins, or name each run in the column 'dataset'"
        )
    curves = [
        Curve(rows.sort_values("mass", kind="stable") if len(rows) > 1 else rows, ignored)
        for _, rows in by_curve
    ]
    for curve in curves:
        if curve.dataset in unwanted:
            curve.note("user", "named in exclude=", EXCLUDED)
            curve.excluded = True
    if catalogue:
        from fymdn.screening import annotations

        annotations.apply(curves)
    for curve in list(curves):
        single.check_status(curve)
        if not curve.settled:
            curves += _check_alone(curve)
    comparisons.check_twice_given(curves)
    comparisons.check_shifts(curves)
    comparisons.check_duplicates(curves)
    dependence.check_dependence(curves)

    def joined(excluded: bool) -> pd.DataFrame:
        parts = [curve.rows for curve in curves if curve.excluded == excluded]
        return pd.concat(parts, ignore_index=True).astype(texts) if parts else checked[:0]

    findings = [finding for curve in curves for finding in curve.findings]
    return Screened(
        joined(False).assign(screened=True),
        joined(True),
        as_table(findings),
    )


def _points(table: pd.DataFrame) -> pd.DataFrame:
    """The states of a nuclide become one point, as do the members of a chain or an isobar."""
    points = table.reindex(columns=[*CURVE, "quantity", "stage", "mass", "charge"])
    by_nuclide = points["charge"].notna()
    points["charge"] = points["charge"].mask(points["quantity"] == YIELD)
    return points[~(by_nuclide & points.duplicated())]


def _check_alone(curve: Curve) -> list[Curve]:
    """Returns any curve that it has split off."""
    if not curve.excluded:
        single.check_possible(curve)
    if (curve.resolved or curve.quantity in BY_ISOBAR) and not (curve.cumulative or curve.excluded):
        products.check_ternary(curve)
    if curve.quantity == YIELD and not (curve.products or curve.excluded):
        states.check_isobars(curve)
    elif curve.quantity in (INDEPENDENT_YIELD, FRACTIONAL_YIELD) and not curve.excluded:
        states.check_states(curve)
    if curve.products:
        products.check_fractional(curve)
        products.check_masses(curve)
    if curve.quantity in RATIOS and not curve.excluded:
        ratios.check_denominators(curve)
    if (curve.resolved or curve.quantity in _BY_STATE) and not curve.excluded:
        products.check_nuclides(curve)
    if curve.resolved:
        # Fine structure and gaps are real here, so no rule may expect a smooth curve.
        return [] if curve.excluded else products.check_resolved(curve)
    if curve.quantity == CUMULATIVE_YIELD and not curve.excluded:
        products.check_parts(curve)
    elif curve.quantity == YIELD:
        single.check_spikes(curve)
        single.check_scale(curve)
        if not curve.products:
            single.check_mirror(curve)
        stage.check_stage(curve)
    elif curve.quantity in ENERGIES_AND_CHARGES and not curve.excluded:
        energies_and_charges.check_alone(curve)
    elif curve.quantity in MULTIPLICITIES:
        neutrons.check_size(curve)
        if curve.quantity == PAIR_NEUTRONS:
            single.check_mirror(curve)
    return []
