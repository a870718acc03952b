"""Figures of any quantity: measured rows beside what an evaluation expects of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fymdn import plots
from fymdn.digits import capitalised
from fymdn.drawing import MASS_LABEL, band, detached_figure
from fymdn.quantities import (
    CUMULATIVE_YIELD,
    MEAN_CHARGE,
    PER_FISSION,
    PRE_NEUTRON,
    QUANTITIES,
    RATIOS,
    YIELD,
)
from fymdn.reactions import Reaction, describe
from fymdn.table import rescaled
from fymdn.yields import Yields

# Gives a table of measurements the columns `expected` and `expected_error`.
Expectation = Callable[[pd.DataFrame], pd.DataFrame]
AXES = {"mass": MASS_LABEL, "charge": "Charge Z", "energy_mev": "Neutron energy (MeV)"}
_EXPECTED = "evaluation as measured, 95%"
_LEAST_CHARTED = 1e-7
_ENERGIES_DRAWN = 7  # of a curve against energy
_MOST_PANELS, _PANELS_A_ROW = 12, 3
_MOST_LINEAR = 10  # yields that span more get a second panel, with a log scale


def axis_label(quantity: str) -> str:
    label, unit = QUANTITIES[quantity].label, QUANTITIES[quantity].unit
    return capitalised(label) + f" ({unit})" * bool(unit)


def along_label(column: str, stage: str) -> str:
    return "Product mass A (u)" if column == "mass" and stage != PRE_NEUTRON else AXES[column]


def measured(expect: Expectation, rows: pd.DataFrame) -> Figure:
    """A panel for each reaction, quantity and energy, up to twelve.

    Where there would be more, every reaction and quantity has one before any has a second.
    """
    rows = rows.reset_index(drop=True)
    # Energies within a keV are one case, and single numbers at all energies share a panel.
    energy = rows["energy_mev"].round(3) * [
        bool(QUANTITIES[name].axes) for name in rows["quantity"]
    ]
    panels = [
        (turn, own, log)
        for _, alike in rows.groupby(["reaction", "quantity", "stage", "instrument"], sort=False)
        for turn, (_, own) in enumerate(alike.groupby(energy[alike.index]))
        for log in (False, True)[: 1 + _has_tails(own)]
    ]
    shown = sorted(panels, key=lambda panel: panel[0])[:_MOST_PANELS]
    across = min(len(shown), _PANELS_A_ROW if len(shown) != 4 else 2)
    down = -(-len(shown) // across)
    figure = detached_figure(figsize=(4.4 * across + 1, 4.2 * down))
    for i, (_, own, log) in enumerate(shown, 1):
        compare(expect, own, ax := figure.add_subplot(down, across, i), log=log)
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize="small", frameon=False
        )
    if len(panels) > len(shown):
        figure.suptitle(f"{len(shown)} of the {len(panels)} panels")
    return figure


def compare(
    expect: Expectation, rows: pd.DataFrame, ax: Axes, by: str = "dataset", log: bool = False
) -> Axes:
    """Rows of one reaction and quantity, at about one energy unless they are single numbers.

    The evaluation is as a typical experiment of that kind would see it, with its 95% interval.
    Each value of the column `by` has a marker.
    """
    rows = rows.reset_index(drop=True)
    first, energy = rows.iloc[0], rows["energy_mev"].median()
    quantity, reaction = QUANTITIES[first["quantity"]], Reaction.parse(first["reaction"])
    along = (*quantity.axes, "energy_mev")[0]
    # No curve joins single states, or ratios to different things.
    single = first["quantity"] in (*RATIOS, CUMULATIVE_YIELD)
    at_one_energy = rows.assign(energy_mev=energy) if quantity.axes else rows
    curve = expect(rows if single else grid(at_one_energy, along))
    points = rows.assign(**{"yield": rows[quantity.column]})
    if (relative := rows["scale"] == "relative").any():
        points = rescaled(points, expect(rows[relative])["expected"], relative)
    label = axis_label(first["quantity"])
    if first["quantity"] == MEAN_CHARGE:
        # Its rise with the mass would hide all else.
        density, label = reaction.charge / reaction.compound_mass, "⟨Z⟩ − A·Z_c/A_c (charges)"
        curve["expected"] -= density * curve["mass"]
        points["yield"] -= density * points["mass"]

    lines = list(curve.groupby("charge")) if len(quantity.axes) > 1 else [(0, curve)]
    if single:
        errors = 1.96 * curve["expected_error"]
        ax.errorbar(curve[along], curve["expected"], errors, fmt="k_", ms=9, label=_EXPECTED)
    for i, (charge, own) in enumerate([] if single else lines):
        name = None if i else _EXPECTED
        band(
            ax,
            own[along],
            own["expected"],
            own["expected_error"],
            name,
            quantity.unit == PER_FISSION,
        )
        if charge:
            top = own.loc[own["expected"].idxmax(), [along, "expected"]]
            look: dict[str, Any] = {
                "textcoords": "offset points",
                "ha": "center",
                "size": "x-small",
            }
            ax.annotate(f"{charge:.0f}", tuple(top), (0, 9), **look)
    plots.points(points.assign(mass=rows[along]), ax=ax, by=by, log=log, legend=False)
    title = describe(reaction, energy) if quantity.axes else str(reaction)
    ax.set(xlabel=along_label(along, first["stage"]), ylabel=label, title=title)
    return ax


def products(independent: pd.DataFrame, chains: Yields) -> Figure:
    figure = detached_figure(figsize=(10.5, 3.6))
    chart, curve = figure.subplots(1, 2)
    own = independent.groupby(["charge", "mass"], as_index=False)["yield"].sum()
    own = own[own["yield"] > _LEAST_CHARTED]
    table = own.assign(n=own["mass"] - own["charge"]).pivot(
        index="charge", columns="n", values="yield"
    )
    table = table.reindex(
        **{
            k: range(v.min(), v.max() + 1)
            for k, v in zip(("index", "columns"), table.axes, strict=True)
        }
    )
    cells = chart.pcolormesh(table.columns, table.index, table, norm="log", cmap="viridis")
    figure.colorbar(cells, label="Independent yield (per fission)")
    chart.set(xlabel="Neutron number N", ylabel=AXES["charge"])
    chains.plot(curve, log=True, legend=False).set(
        xlabel="Product mass A (u)", ylabel="Chain yield (per fission)"
    )
    return figure


def _has_tails(rows: pd.DataFrame) -> bool:
    values = rows.loc[(rows["quantity"] == YIELD) & (rows["yield"] > 0), "yield"]
    return bool(values.max() > _MOST_LINEAR * values.min())


def grid(rows: pd.DataFrame, along: str) -> pd.DataFrame:
    """A typical experiment's rows across the range of these, for each element that they name."""
    low, high = rows[along].agg(["min", "max"])
    if along == "energy_mev":
        places = np.unique(np.linspace(low, high, _ENERGIES_DRAWN))
    else:
        places = np.arange(np.floor(low), np.ceil(high) + 1)
    nuclides = len(QUANTITIES[rows["quantity"].iloc[0]].axes) > 1
    lines = rows.drop_duplicates("charge") if nuclides else rows[:1]
    labels = ["reaction", "energy_mev", "quantity", "stage", "instrument", "mass"]
    lines = lines.filter(labels + ["charge"] * (nuclides or along == "charge"))
    stated = rows["resolution"].unique()
    lines = lines.assign(resolution=stated[0] if len(stated) == 1 else np.nan, **{"yield": 1.0})
    return lines.drop(columns=along).merge(pd.DataFrame({along: places}), how="cross")
