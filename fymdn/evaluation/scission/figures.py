"""Figures of kinetic energies and charges: an evaluation's, and the measured ones beside them."""

import base64
import io
from collections.abc import Iterable
from html import escape
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fymdn import quantities
from fymdn.checks import Array
from fymdn.drawing import COLOURS, MARKERS, MASS_LABEL, plain
from fymdn.reactions import Reaction
from fymdn.table import of_fragments

if TYPE_CHECKING:
    from fymdn.evaluation.result import Evaluation
    from fymdn.evaluation.scission.result import Fragments

CHARGE_LABEL, ENERGY_LABEL = "Charge Z", "Neutron energy (MeV)"
LABELS = {
    quantities.TKE: "⟨TKE⟩(A) (MeV)",
    quantities.TKE_WIDTH: "Width of the TKE, σ (MeV)",
    quantities.MEAN_TKE: "⟨TKE⟩ (MeV)",
    quantities.ELEMENT_YIELD: "Y(Z) (per fission)",
    quantities.MEAN_CHARGE: "⟨Z⟩ − A·Z_c/A_c (charges)",
    quantities.INDEPENDENT_YIELD: "Y(A, Z) (per fission)",
    quantities.FRACTIONAL_YIELD: "Y(A, Z) / Y(A)",
}
_SIGMAS_95 = 1.96
_LEAST_SHOWN = 1e-4  # masses and charges with less yield are off the axes, unless measured
_ENERGIES_DRAWN = 7  # of a curve of ⟨TKE⟩ against energy
_MOST_PANELS, _PANELS_A_ROW = 12, 3
_INK = "0.15"


def measured(evaluation: "Evaluation") -> Figure | None:
    """The latest data's kinetic energies and charges beside the evaluation, or None without any.

    There is a panel for each reaction, quantity and energy, up to twelve. Where there would be
    more, every reaction and quantity has one before any has a second.
    """
    rows = of_fragments(evaluation.data)
    if rows.empty:
        return None
    # Energies within a keV are one case, and the mean TKEs of all energies share a panel.
    energy = rows["energy_mev"].round(3).where(rows["quantity"] != quantities.MEAN_TKE, 0)
    panels = [
        (turn, own)
        for _, alike in rows.groupby(["reaction", "quantity"], sort=False)
        for turn, (_, own) in enumerate(alike.groupby([energy[alike.index], "stage"]))
    ]
    shown = [own for _, own in sorted(panels, key=lambda panel: panel[0])[:_MOST_PANELS]]
    across = min(len(shown), _PANELS_A_ROW)
    down = -(-len(shown) // across)
    figure = Figure(figsize=(4.4 * across + 1, 4.2 * down), layout="constrained")
    for i, own in enumerate(shown, 1):
        compare(evaluation, own, ax := figure.add_subplot(down, across, i))
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize="small")
    if len(panels) > len(shown):
        figure.suptitle(f"{len(shown)} of the {len(panels)} cases")
    return figure


def compare(evaluation: "Evaluation", rows: pd.DataFrame, ax: Axes, by: str = "dataset") -> Axes:
    """Rows of one reaction and quantity, at about one energy unless they are mean TKEs.

    The evaluation comes with its 95% interval. Each value of the column `by` has a marker.
    """
    name, quantity, stage = rows.iloc[0][["reaction", "quantity", "stage"]]
    reaction, values = Reaction.parse(name), rows["yield"]
    if quantity == quantities.MEAN_TKE:
        places, title = rows["energy_mev"], name
        energies = np.unique(np.linspace(places.min(), places.max(), _ENERGIES_DRAWN))
        means, errors = np.transpose([evaluation.fragments(name, e).average_tke for e in energies])
        _curve(ax, energies, means, errors)
        ax.set_xlabel(ENERGY_LABEL)
    else:
        f = evaluation.fragments(name, rows["energy_mev"].median())
        places, title = rows["mass"], f.yields.label
        if quantity == quantities.ELEMENT_YIELD:
            places = rows["charge"]
            _elements(f, ax)
        elif quantity in quantities.KINETIC:
            _energies(f, quantity, ax, places)
        elif quantity == quantities.MEAN_CHARGE:
            values = values - places * reaction.charge / reaction.compound_mass
            _mean_charges(f, stage, ax, places)
        else:
            places = _nuclides(f, rows, ax)
    styles = zip(cycle(COLOURS), cycle(MARKERS))
    for (label, own), (colour, marker) in zip(rows.groupby(by, sort=False), styles, strict=False):
        look: dict[str, Any] = {"color": colour, "ms": 3.5, "mfc": "none", "mew": 0.8, "lw": 0.6}
        x, y, errors = places[own.index], values[own.index], own["uncertainty"].fillna(0)
        ax.errorbar(x, y, errors, fmt=marker, label=plain(label), **look)
    ax.set(ylabel=LABELS[quantity], title=title)
    return ax


def overview(f: "Fragments") -> Figure:
    # A bare Figure leaves pyplot's state, and so the notebook's own output, alone.
    figure = Figure(figsize=(10.5, 3.2), layout="constrained")
    axes = figure.subplots(1, 3)
    for ax, quantity in zip(axes, (quantities.TKE, quantities.TKE_WIDTH), strict=False):
        _energies(f, quantity, ax, pd.Series(dtype=float))
    _elements(f, axes[2])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def card(title: str, lines: Iterable[str], figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=80)
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return (
        f"<div><b>{escape(title)}</b><ul>{items}</ul>"
        f'<img alt="TKE(A), its width, and Y(Z)" src="{source}"></div>'
    )


def _curve(ax: Axes, places: Any, values: Array, errors: Array) -> None:
    reach = _SIGMAS_95 * errors
    if len(values) == 1:
        ax.errorbar(places, values, reach, fmt="_", color=_INK, ms=14, label="evaluation, 95%")
        return
    ax.plot(places, values, color=_INK, lw=1.2, label="evaluation")
    low = (values - reach).clip(0)
    ax.fill_between(places, low, values + reach, color="0.82", lw=0, label="95%")


def _energies(f: "Fragments", quantity: str, ax: Axes, measured_at: pd.Series) -> None:
    own = "tke_mean" if quantity == quantities.TKE else "tke_width"
    span = measured_at if len(measured_at) else f.masses[f.mass_yields > _LEAST_SHOWN]
    shown = (f.masses >= span.min() - 1) & (f.masses <= span.max() + 1)
    true, seen = f.to_frame()[shown], f.as_measured()[shown]
    _curve(ax, true["mass"], true[f"{own}_mev"], true[f"{own}_uncertainty_mev"])
    ax.plot(seen["mass"], seen[f"{own}_mev"], "--", color=_INK, lw=1, label="as a detector sees it")
    ax.set(xlabel=MASS_LABEL, ylabel=LABELS[quantity])


def _elements(f: "Fragments", ax: Axes) -> None:
    ends = f.charges[f.charge_yields > _LEAST_SHOWN][[0, -1]]
    shown = (f.charges >= ends[0]) & (f.charges <= ends[1])
    errors = np.sqrt(f.charge_covariance.diagonal())
    _curve(ax, f.charges[shown], f.charge_yields[shown], errors[shown])
    ax.set(xlabel=CHARGE_LABEL, ylabel=LABELS[quantities.ELEMENT_YIELD])


def _mean_charges(f: "Fragments", stage: str, ax: Axes, measured_at: pd.Series) -> None:
    nuclides, reaction = f.nuclides(stage), Reaction.parse(f.yields.reaction)
    nuclides = nuclides[nuclides["mass"].between(measured_at.min() - 1, measured_at.max() + 1)]
    counts, sums = (
        (nuclides["yield"] * nuclides["charge"] ** k).groupby(nuclides["mass"]).sum()
        for k in (0, 1)
    )
    unchanged = counts.index * reaction.charge / reaction.compound_mass
    ax.plot(counts.index, sums / counts - unchanged, color=_INK, lw=1.2, label="evaluation")
    ax.set_xlabel(f"Mass A, {stage} (u)")


def _nuclides(f: "Fragments", rows: pd.DataFrame, ax: Axes) -> pd.Series:
    """A line for each measured element, against the mass."""
    quantity, stage = rows.iloc[0][["quantity", "stage"]]
    nuclides = f.nuclides(stage)
    nuclides = nuclides[nuclides["mass"].between(rows["mass"].min() - 1, rows["mass"].max() + 1)]
    if quantity == quantities.FRACTIONAL_YIELD:
        nuclides["yield"] /= nuclides.groupby("mass")["yield"].transform("sum")
    elements = nuclides[nuclides["charge"].isin(rows["charge"])].groupby("charge")
    for i, (charge, own) in enumerate(elements):
        label = None if i else "evaluation, by Z"
        ax.plot(own["mass"], own["yield"], color="0.45", lw=0.8, label=label)
        # Above the measured points too.
        both = pd.concat([own, rows[rows["charge"] == charge]], ignore_index=True)
        top = both.loc[both["yield"].idxmax(), ["mass", "yield"]]
        look: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "size": "x-small"}
        ax.annotate(str(charge), tuple(top), (0, 7), **look)
    ax.set_xlabel(f"Mass A, {stage} (u)")
    return rows["mass"]
