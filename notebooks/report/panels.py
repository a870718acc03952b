"""What the report's figures are made of: bands, points that never vanish, and two layouts."""

from collections.abc import Callable, Sequence
from textwrap import shorten, wrap
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from fymdn import plots
from fymdn.checks import Array

Panel = Callable[[Axes], None]
_TYPE = {f"{part}size": 10 for part in ("font.", "axes.label", "axes.title", "legend.font")} | {
    f"{axis}tick.labelsize": 9.5 for axis in "xy"
}
_OFF_AXIS = "beyond the axis"


class Band(NamedTuple):
    """A mean, with the edges of its 95% interval."""

    x: Array
    mean: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, x: Any, mean: Array, draws: Array) -> "Band":
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)
        return cls(np.asarray(x, float), mean, low, high)

    def at(self, x: Any) -> Array:
        """A positive mean between the whole masses."""
        return np.exp(np.interp(x, self.x, np.log(self.mean.clip(1e-30))))

    def outline(self, ax: Axes, label: str, colour: str) -> None:
        """Lines alone, which stay apart from a filled band that they nearly match."""
        ax.plot(self.x, self.mean, "--", c=colour, lw=1.2, zorder=3.5, label=label)
        ax.plot(self.x, np.transpose([self.low, self.high]), ":", c=colour, lw=1, zorder=3.5)

    def over(self, other: "Band") -> "Band":
        return Band(self.x, *(np.array(self[1:]) / other.at(self.x)))

    def fill(self, ax: Axes, colour: str, label: str | None = None) -> None:
        ax.fill_between(self.x, self.low, self.high, color=colour, alpha=0.22, lw=0, label=label)


class Points(NamedTuple):
    """One experiment's, with `mass` as x, whatever that axis shows."""

    label: str
    rows: pd.DataFrame
    look: dict[str, Any]

    def moved(self, by: float) -> "Points":
        return self._replace(rows=self.rows.assign(mass=self.rows["mass"] + by))


def draw_points(ax: Axes, groups: Sequence[Points], limits: tuple[float, float]) -> None:
    """Fix the y axis at `limits`, and mark each point beyond them with a triangle at the edge."""
    ax.set_ylim(limits)
    for label, rows, look in groups:
        x, y, error = rows[["mass", "yield", "uncertainty"]].to_numpy(float).T
        inside = (y >= limits[0]) & (y <= limits[1])
        bars = np.nan_to_num(error[inside]) if look.get("lw") else None
        name = plots.plain("\n".join(wrap(shorten(label, 60, placeholder="…"), 22)) or label[:22])
        ax.errorbar(x[inside], y[inside], bars, ls="", label=name, **look)
        edge = {"c": look["color"], "ms": 5, "clip_on": False, "zorder": look["zorder"]}
        for beyond, height, marker in ((y < limits[0], 0, "v"), (y > limits[1], 1, "^")):
            if beyond.any():
                ax.plot(x[beyond], np.full(beyond.sum(), limits[height]), marker, **edge)
                ax.plot([], [], "^", c="0.3", ms=5, label=_OFF_AXIS)


def ratio_axis(ax: Axes, reach: float) -> tuple[float, float]:
    """Make y logarithmic and readable from 1/reach to reach, and return those limits."""
    plain_log_axis(ax, 1 / reach, reach)
    return 1 / reach, reach


def plain_log_axis(ax: Axes, low: float, high: float) -> None:
    """A logarithmic y axis with ordinary numbers on it."""
    ax.set_yscale("log")
    wide = LogLocator(subs=(1, 2, 5)) if high > 5 * low else MaxNLocator(6, steps=[1, 2, 5, 10])
    ax.yaxis.set_major_locator(wide)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.tick_params(axis="y", which="minor", left=False)
    ax.set_ylim(low, high)


def laid_out(title: str, panels: Sequence[Panel], columns: int) -> Figure:
    """The panels in one column or two, above one legend for them all."""
    with mpl.rc_context(_TYPE):  # type: ignore[arg-type]
        figure = Figure(layout="constrained")
        rows = -(-len(panels) // columns)
        grid = figure.add_gridspec(rows, columns)
        entries: dict[str, Any] = {}
        for i, panel in enumerate(panels):
            row, column = divmod(i, columns)
            # An odd last panel takes the whole row.
            ax = figure.add_subplot(
                grid[row, column : None if i == len(panels) - 1 else column + 1]
            )
            panel(ax)
            handles, labels = ax.get_legend_handles_labels()
            entries = entries | dict(zip(labels, handles, strict=True)) | entries
        if _OFF_AXIS in entries:
            entries[_OFF_AXIS] = entries.pop(_OFF_AXIS)
        across = 2 * columns
        lines = sum(1 + label.count("\n") for label in entries)
        look: dict[str, Any] = {"frameon": False, "handletextpad": 0.4, "columnspacing": 1}
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=across, **look)
        heading = wrap(title, 44 * columns)
        figure.suptitle(plots.plain("\n".join(heading)), fontsize=11)
        height = (2.4 + 0.3 * columns) * rows + 0.22 * (-(-lines // across) + len(heading) + 1)
        figure.set_size_inches(4.4 if columns == 1 else 9.6, height)
    return figure
