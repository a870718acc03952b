"""The long-form table that every part of fymdn passes around."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fymdn.checks import Array
from fymdn.nuclides import TOTAL
from fymdn.quantities import (
    BY_ELEMENT,
    BY_ISOBAR,
    DETECTOR,
    INDEPENDENT_YIELD,
    INSTRUMENTS,
    ISOMERIC_RATIO,
    MASSLESS,
    MOMENTS,
    NUBAR,
    NUBAR_RATIO,
    POST_NEUTRON,
    PRE_NEUTRON,
    QUANTITIES,
    RADIOCHEMISTRY,
    STAGES,
    YIELD,
)
from fymdn.reactions import reaction_and_energy

COLUMNS = [
    *("dataset", "reaction", "energy_mev", "mass", "yield", "uncertainty"),
    *("experiment", "quantity", "scale", "mass_min", "mass_max"),
    *("stage", "resolution", "instrument", "energy_spread_mev"),
]
# The rows that share these columns are one curve.
CURVE = ["dataset", "reaction", "energy_mev"]
# What a ratio is taken to. A blank is as in the row itself, but a blank isomer is all states.
_SUBJECT = ("reaction", "quantity", "energy_mev", "mass", "charge", "isomer")
CASE, PRODUCT = ("reaction", "energy_mev", "energy_spread_mev"), ("mass", "charge", "isomer")
DENOMINATOR = [f"denominator_{column}" for column in _SUBJECT]
# What set the scale, and the value assumed for it.
MONITOR = [f"monitor_{column}" for column in (*_SUBJECT, "yield")]

# The cost of fitting a curve grows as the cube of its points. A step of 0.25 u needs under 500.
MOST_POINTS = 1000


def measurement_table(table: Any) -> pd.DataFrame:
    """A checked copy of a table of measurements, with the columns that a user may leave out."""
    if "quantity" in getattr(table, "columns", ()) and table["quantity"].isin(MASSLESS).all():
        table = table.assign(mass=table.get("mass", np.nan))
    checked = checked_table("table", table, ["reaction", "mass"])
    if "quantity" in checked and (isobars := checked["quantity"].isin(BY_ISOBAR)).any():
        stated = checked.reindex(columns=["stage"])["stage"].astype(object)
        checked["stage"] = stated.mask(isobars & stated.isna(), POST_NEUTRON)
    defaults = {"dataset": "data", "quantity": YIELD, "scale": "absolute", "stage": PRE_NEUTRON}
    for column in COLUMNS:
        if column not in checked:
            checked[column] = np.nan
        if column in defaults:
            checked[column] = checked[column].astype(object).fillna(defaults[column]).astype(str)
    checked["experiment"] = (
        checked["experiment"].astype(object).fillna(checked["dataset"]).astype(str)
    )
    for column in (
        "yield",
        "uncertainty",
        "mass_min",
        "mass_max",
        "resolution",
        "energy_spread_mev",
    ):
        checked[column] = numbers("table", checked, column, missing_ok=True)
    resolved = (checked["stage"] == POST_NEUTRON) & ~(checked["resolution"] > 0)
    usual = pd.Series(np.where(resolved, RADIOCHEMISTRY, DETECTOR))
    checked["instrument"] = checked["instrument"].astype(object).fillna(usual).astype(str)
    problems = {
        "yield": (checked["yield"].isna() & ~checked["quantity"].isin(MOMENTS), "a finite number"),
        "uncertainty": (checked["uncertainty"] < 0, "positive, or NaN if unknown"),
        "quantity": (~checked["quantity"].isin(QUANTITIES), f"one of {tuple(QUANTITIES)}"),
        "scale": (~checked["scale"].isin(["absolute", "relative"]), "'absolute' or 'relative'"),
        "stage": (~checked["stage"].isin(STAGES), f"one of {STAGES}"),
        "instrument": (~checked["instrument"].isin(INSTRUMENTS), f"one of {INSTRUMENTS}"),
        "resolution": (
            (checked["resolution"] < 0) | (checked["resolution"] > 30),
            "an FWHM from 0 to 30 u",
        ),
        "energy_spread_mev": (checked["energy_spread_mev"] < 0, "positive, or NaN for one energy"),
    }
    if (by_element := checked["quantity"].isin(BY_ELEMENT)).any():
        checked["charge"] = numbers(
            "table", checked.reindex(columns=["charge"]), "charge", missing_ok=True
        )
        whole = (checked["charge"] % 1 == 0) & (checked["charge"] > 0)
        problems["charge"] = by_element & ~whole, "the whole Z of the element or nuclide"
    if "isomer" in checked:
        states = numbers("table", checked, "isomer", missing_ok=True)
        checked["isomer"] = np.where(states == TOTAL, np.nan, states)
        unknown = ~checked["isomer"].isin([0, 1, 2, 3, np.nan])
        problems["isomer"] = unknown, "0 for the ground state, 1 to 3, or NaN for all states"
    for column, (bad, rule) in problems.items():
        if bad.any():
            row = int(bad.argmax())
            value = checked[column][row]
            raise ValueError(
                f"table, row {table.index[row]}: {column} is {value}; it must be {rule}"
            )
    checked["uncertainty"] = checked["uncertainty"].replace(0, np.nan)
    checked.attrs = {}
    return checked


def subject(rows: pd.DataFrame, side: str) -> pd.DataFrame:
    """Their "numerator", "denominator" or "monitor" as rows of its own, with no values."""
    columns = [*CASE, *PRODUCT, "quantity"]
    own = dict(rows.reindex(columns=columns).items())
    named = {c: rows.get(f"{side}_{c}", own["mass"] * np.nan) for c in _SUBJECT}
    usual = {ISOMERIC_RATIO: INDEPENDENT_YIELD, NUBAR_RATIO: NUBAR}.get(own["quantity"].iloc[0])
    own["quantity"] = rows.get("numerator_quantity", named["quantity"]).astype(object)
    own["quantity"] = own["quantity"].fillna(usual or YIELD)
    if side != "numerator":
        # A mass that is named with no charge is its whole chain.
        own["charge"] = own["charge"].where(named["mass"].isna() | (usual == INDEPENDENT_YIELD))
        own["isomer"] = named["isomer"]
        elsewhere = (named["energy_mev"] - own["energy_mev"]).abs() > 1e-3
        own["energy_spread_mev"] = own["energy_spread_mev"].mask(elsewhere)
        own = {c: named[c].where(named[c].notna(), own[c]) if c in named else own[c] for c in own}
    unknown = dict.fromkeys(("resolution", "mass_min", "mass_max"), np.nan)
    return pd.DataFrame(own | unknown | {"stage": POST_NEUTRON, "instrument": RADIOCHEMISTRY})


def rescaled(
    rows: pd.DataFrame, expected: pd.Series, chosen: pd.Series, by: Sequence[str] = ("dataset",)
) -> pd.DataFrame:
    """With the chosen sets, which have no scale of their own, at their expected totals."""
    sums = rows.assign(expected=expected).groupby([*by])[["expected", "yield"]].transform("sum")
    factor = (sums["expected"] / sums["yield"]).where(chosen, 1.0)
    return rows.assign(**{column: rows[column] * factor for column in ("yield", "uncertainty")})


def with_covariance(rows: pd.DataFrame, covariance: Array) -> pd.DataFrame:
    """`rows` with their covariance. Each keeps its line of the correlation matrix and its place.

    In that form the matrix survives selecting, joining and rescaling rows.
    """
    errors = np.sqrt(covariance.diagonal().clip(0))
    known = np.where(errors > 0, errors, np.nan)
    correlation = np.nan_to_num(covariance / np.outer(known, known))
    lines = pd.Series([tuple(line.tolist()) for line in correlation], rows.index)
    which = hashlib.sha256(correlation.tobytes()).hexdigest()
    return rows.assign(
        uncertainty=known,
        correlation=lines,
        correlation_index=range(len(rows)),
        correlation_id=which,
    )


def correlation_of(rows: pd.DataFrame) -> Array | None:
    """The correlation matrix of these rows, if any carry one. Separate matrices are independent."""
    if not {"correlation", "correlation_id"} <= set(rows) or rows["correlation_id"].isna().all():
        return None
    matrix = np.eye(len(rows))
    for places in rows.groupby("correlation_id").indices.values():
        lines, index = (
            rows[column].iloc[places] for column in ("correlation", "correlation_index")
        )
        if not isinstance(lines.iloc[0], tuple):
            raise ValueError(
                "the column 'correlation' has become text, as in a CSV file; "
                "drop it, and pass the covariance again"
            )
        # Rows that repeat a place came from another table with an equal matrix.
        copy = index.groupby(index).cumcount().to_numpy()
        matrix[np.ix_(places, places)] = np.array(lines.tolist())[:, index.to_numpy(int)] * (
            copy[:, None] == copy
        )
    return matrix


def is_complete(rows: pd.DataFrame) -> bool:
    """Whether `evaluate` was told that these rows' errors are their whole budget."""
    return "complete" in rows and bool(rows["complete"].eq(True).any())


def checked_table(name: str, table: Any, required: Sequence[str]) -> pd.DataFrame:
    """A copy with standard reaction names, an energy on every row, and finite masses and yields."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"{name} is a {type(table).__name__}; it must be a pandas DataFrame")
    if missing := [column for column in required if column not in table]:
        raise ValueError(f"{name} has no column {missing[0]!r}; its columns are {list(table)}")
    if table.empty:
        raise ValueError(f"{name} has no rows")
    checked = table.reset_index(drop=True)
    massless = table["quantity"].isin(MASSLESS).to_numpy() if "quantity" in table else False
    for column in {"mass", "yield"}.intersection(required):
        checked[column] = numbers(name, table, column, missing_ok=massless & (column == "mass"))

    energies = np.full(len(table), np.nan)
    if "energy_mev" in table:
        energies = numbers(name, table, "energy_mev", missing_ok=True)
    codes, spellings = pd.factorize(table["reaction"], use_na_sentinel=False)
    standard = []
    for code, spelling in enumerate(spellings):
        rows = codes == code
        given = energies[rows]
        if np.isnan(given).any():
            given[np.isnan(given)] = reaction_and_energy(spelling, None)[1]
        # Every rule on an energy is a bound, so the extremes stand for all.
        reaction_and_energy(spelling, given.min())
        reaction, _ = reaction_and_energy(spelling, given.max())
        masses = checked["mass"].to_numpy()[rows]
        if len(bad := masses[(masses <= 0) | (masses >= reaction.compound_mass)]):
            raise ValueError(f"{name} has the mass {bad[0]:g}, which no fragment of {reaction} has")
        energies[rows] = given
        standard.append(str(reaction))
    checked["reaction"] = pd.Series(standard).take(codes).array
    checked["energy_mev"] = energies
    return checked


def numbers(name: str, table: pd.DataFrame, column: str, *, missing_ok: Any) -> np.ndarray:
    """One column as a new float array. `missing_ok` is one flag, or one for each row."""
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(dtype=float, copy=True)
    bad = ~np.isfinite(values) & ~(missing_ok & table[column].isna().to_numpy())
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"{name}, row {table.index[row]}: {column} is {table[column].iloc[row]}; "
            "it must be a finite number"
        )
    return values
