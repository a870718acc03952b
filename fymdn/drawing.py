"""The palette, axes and notebook card that all figures share. It knows nothing of yields' types."""

import base64
import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
MARKERS = "os^vDP<>X*h"
MASS_LABEL = "Fragment mass A (u)"
YIELD_LABEL = "Y(A) (per fission)"
LEGEND: dict[str, Any] = {"fontsize": 10, "frameon": False, "handletextpad": 0.4}
_LEGEND_ROWS = 16
_SIGMAS_95 = 1.96


def yield_axes(ax: Axes | None = None, log: bool = False) -> Axes:
    ax = new_axes(ax)
    ax.set(xlabel=MASS_LABEL, ylabel=YIELD_LABEL)
    if log:
        ax.set_yscale("log")
    return ax


def plain(name: object) -> str:
    """A user's name as a label that Matplotlib neither typesets nor hides."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def next_colour(ax: Axes) -> str:
    """The first of the palette's colours that fewest lines and points on the axes have."""
    used = [to_hex(line.get_color()).upper() for line in ax.lines]
    return min(COLOURS, key=used.count)


def legend_beside(ax: Axes) -> None:
    """Put the legend to the right of the axes. Inside them, two peaks leave it no room."""
    columns = 1 + (len(ax.get_legend_handles_labels()[1]) - 1) // _LEGEND_ROWS
    if columns:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **LEGEND)


def new_axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def band(
    ax: Axes,
    places: Any,
    values: Any,
    errors: Any,
    label: str | None = None,
    positive: bool = False,
) -> None:
    """A curve with its 95% interval, from its standard deviation."""
    low, high = values - _SIGMAS_95 * errors, values + _SIGMAS_95 * errors
    if len(values) == 1:
        ax.vlines(places, low, high, color="0.82", lw=14, zorder=1)
        ax.plot(places, values, "_", color="0.15", ms=14, label=label)
        return
    ax.plot(places, values, color="0.15", lw=1.2, label=label)
    ax.fill_between(places, low.clip(0) if positive else low, high, color="0.82", lw=0)


def detached_figure(figsize: tuple[float, float]) -> Figure:
    """A notebook shows it as a cell's value, and not a second time as one of pyplot's own."""
    import matplotlib.pyplot as plt

    # A notebook learns to show figures only when pyplot first makes one.
    plt.close(figure := plt.figure(figsize=figsize, layout="constrained"))
    return figure


def linear_and_log(plot: Callable[..., Axes]) -> Figure:
    """`plot(ax, log=, legend=)` on both scales."""
    # A bare Figure leaves pyplot's state, and so the notebook's own output, alone.
    figure = Figure(figsize=(8, 3), layout="constrained")
    for ax, log in zip(figure.subplots(1, 2), (False, True), strict=True):
        plot(ax, log=log, legend=False)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, **LEGEND)
    return figure


def png(figure: Figure, dpi: int) -> str:
    """As the source of an HTML image."""
    figure.savefig(image := io.BytesIO(), format="png", dpi=dpi)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def card(title: str, lines: Iterable[str], figure: Figure, shows: str) -> str:
    """HTML with a title, a list and a figure."""
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    image = f'<img alt="{shows}" style="max-width: 100%" src="{png(figure, 100)}">'
    return f"<div><b>{escape(title)}</b><ul>{items}</ul>{image}</div>"
