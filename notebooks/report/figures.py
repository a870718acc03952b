"""The report's figures. Each has only the panels for which there is something to show."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fymdn import plots, quantities, references
from fymdn.checks import Array
from fymdn.evaluation.results.figures import along_label, axis_label
from fymdn.reactions import Reaction
from fymdn.yields import Yields

from . import comparisons
from .comparisons import Comparison
from .panels import Band, Panel, Points, draw_points, plain_log_axis, ratio_axis
from .run import Case, spread_over

_DRAWS = 1500
_FAINTEST = 2e-5  # yield at which a curve is still drawn, unless there are points beyond
_MOST_NAMED, _MOST_COLOURED = 14, 12  # earlier experiments, and given sets
_MOST_TICKS, _MOST_LINEAR = 14, 30  # values that span more get a log scale
# Filled triangles are kept for the points beyond an axis.
_MARKERS, _EARLIER_MARKERS = "osDPXph*", "x+12s34oDph*<>"
_BEFORE, _AFTER = "before, with 95%", "evaluated, with 95%"
_VIEWS = {
    (quantities.PRE_NEUTRON, quantities.DETECTOR): "fragments, as a detector sees them",
    (quantities.POST_NEUTRON, quantities.DETECTOR): "products, as a detector sees them",
    (
        quantities.POST_NEUTRON,
        quantities.RADIOCHEMISTRY,
    ): "chain yields, as radiochemistry sees them",
    (quantities.POST_NEUTRON, quantities.SEPARATOR): "products, as a separator sees them",
}


class Plot(NamedTuple):
    title: str
    caption: str
    panels: Sequence[Panel]


def of_case(case: Case) -> Iterator[Plot]:
    for own in comparisons.of(case):
        view = own.kind["stage"], own.kind["instrument"]
        is_curve = own.kind["quantity"] == quantities.YIELD and view in _VIEWS
        yield _measured(case, *view) if is_curve else _compared(own)
    if quantities.OF_MASSES in comparisons.parts(case):
        yield _emitted(case)


def _emitted(case: Case) -> Plot:
    after, before = case.after(), case.before()
    masses = after.masses[after.mean > _FAINTEST]
    results = [y.at(masses) for y in (after, before) if y]
    bands = [_band(y) for y in results]

    def curves(ax: Axes, log: bool) -> None:
        _draw_bands(plots.yield_axes(ax, log), bands)

    def change(ax: Axes) -> None:
        ratios = [band.over(bands[1]) for band in bands]
        _draw_bands(ax, ratios)
        ratio_axis(ax, 1.03 * np.exp(np.abs(np.log([band[1:] for band in ratios])).max()))
        ax.set(xlabel=plots.MASS_LABEL, ylabel="Y / Y before")

    def errors(ax: Axes) -> None:
        percent = np.array([100 * y.std / y.mean for y in results])
        for own, colour, style in zip(percent, ("k", plots.VERMILION), ("-", "--"), strict=False):
            ax.plot(masses, own, style, c=colour)
        plain_log_axis(ax, percent.min() / 1.2, percent.max() * 1.2)
        ax.set(xlabel=plots.MASS_LABEL, ylabel="Uncertainty σ / Y (%)")

    def correlation(ax: Axes) -> None:
        plots.correlation(masses, results[0].covariance, ax=ax)

    others = [change, errors] if before else [errors, correlation]
    return Plot(
        f"{after.label}: fragments as emitted",
        "The true curve, free of any detector's resolution"
        + (", before and after this run." if before else ", and how its masses are correlated."),
        [partial(curves, log=False), partial(curves, log=True), *others],
    )


def _measured(case: Case, stage: str, instrument: str) -> Plot:
    kind = {"quantity": quantities.YIELD, "stage": stage, "instrument": instrument}
    rows, old = comparisons.of_kind(case.rows, kind), case.earlier(**kind)
    resolution, stated = None, rows["resolution"].unique()
    if instrument == quantities.SEPARATOR:
        resolution = 0.0
    elif instrument == quantities.DETECTOR and len(stated) == 1 and stated[0] > 0:
        resolution = float(stated[0])
    elif instrument == quantities.DETECTOR and stage == quantities.POST_NEUTRON:
        resolution = case.run.model.posterior.model.detector.fwhm_u
    results = [y.as_measured(resolution) for y in (case.after(stage), case.before(stage)) if y]

    support, mean = results[0].masses, results[0].mean
    reached = np.concatenate([support[mean > _FAINTEST], rows["mass"], old["mass"]])
    span = reached.min() - 2, reached.max() + 2
    masses = support[(support >= span[0]) & (support <= span[1])]
    bands = [_band(y.at(masses)) for y in results]
    scatter = Band.of(masses, bands[0].mean, results[0].sample_measurements(_DRAWS, masses))
    rows, old = (_on_scale(own, bands[0]) for own in (rows, old))
    groups = _groups(rows, old)
    # The axes are chosen for the given points, and for the earlier ones where there are none.
    own = rows if len(rows) else old[old["gone"]]
    top = max([scatter.high.max(), *own["yield"]])
    least = min([_FAINTEST, bands[0].mean[np.abs(masses - support.mean()) < 8].min()])
    least = max(min([least, *own["yield"][own["yield"] > 0]]), 1e-10)

    def curves(ax: Axes, log: bool) -> None:
        _draw_bands(plots.yield_axes(ax, log), bands, scatter)
        draw_points(ax, groups, (least / 2, top * 2) if log else (-0.03 * top, 1.05 * top))
        ax.set_xlim(span)

    def ratios(ax: Axes) -> None:
        _draw_bands(ax, [band.over(bands[0]) for band in bands], scatter.over(bands[0]))
        expected = bands[0].at(own["mass"])
        logs = np.log((own["yield"] / expected)[(own["yield"] > 0) & (expected > 1e-4)])
        reach = np.clip(1.15 * np.exp(max([0, *np.abs(logs)])), 1.5, 20)
        draw_points(
            ax, [_seen(g, lambda x, y: y / bands[0].at(x)) for g in groups], ratio_axis(ax, reach)
        )
        ax.set(xlabel=plots.MASS_LABEL, ylabel="Measured / evaluated", xlim=span)

    def pulls(ax: Axes) -> None:
        left = _groups(rows.assign(**{"yield": rows["pull"], "uncertainty": np.nan}), old[:0])
        reach = max(4, 1.1 * rows["pull"].abs().quantile(0.97))
        ax.axhspan(-2, 2, color="0.92", lw=0)
        draw_points(ax, left, (-reach, reach))
        ax.set(xlabel=plots.MASS_LABEL, ylabel="Pull (stated errors)", xlim=span)

    has_pulls = bool(rows["pull"].notna().any())
    caption = f"The curves are folded with {resolution:g} u FWHM. " if resolution else ""
    caption += _on_earlier(case, old)
    if (pd.concat([rows, old])["rescaled"]).any():
        caption += " Relative yields are scaled to the curve."
    if has_pulls:
        caption += " The grey band of the pulls is ±2."
    return Plot(
        f"{case.after().label}: {_VIEWS[stage, instrument]}",
        caption,
        [partial(curves, log=False), partial(curves, log=True), ratios, *[pulls] * has_pulls],
    )


def _compared(own: Comparison) -> Plot:
    """Any quantity: its values, and the same against the evaluated ones."""
    curve, old = own.curve, own.old[own.old["scale"] != "relative"]
    places, evaluated = curve["place"].to_numpy(float), curve["after"].to_numpy(float)
    rows = own.own if own.along == "energy_mev" else own.rows  # of which a table has only some
    if own.given.empty:  # the rows are those taken out
        old, rows = pd.concat([rows, old[~old["gone"]]]), rows[:0]
    margin = max(0.03 * np.ptp(places), 0.0 if own.along else 0.6)
    span = places[0] - margin, places[-1] + margin
    rows, old = (_placed(own, table, curve) for table in (rows, old))
    old = old[old["mass"].between(*span)]
    groups = _groups(rows, old)
    if not own.along:  # side by side, as they would hide each other
        offsets = np.linspace(-0.35, 0.35, len(groups) + 2)[1:-1]
        groups = [group.moved(by) for group, by in zip(groups, offsets, strict=True)]
    bands = [_linear_band(own, curve, time) for time in own.times[::-1] if time in curve]
    chosen = rows if len(rows) else old[old["gone"]]

    def reference(x: Any) -> Array:
        return np.interp(x if own.along else np.round(x), places, evaluated)

    def panel(ax: Axes, against: bool) -> None:
        def seen(x: Any, values: Any) -> Any:
            if not against:
                return values
            return values / reference(x) if own.is_positive else values - reference(x)

        shown = [Band(b.x, *(seen(b.x, edge) for edge in b[1:])) for b in bands]
        values = seen(chosen["mass"], chosen["yield"]).to_numpy(float)
        reach = np.r_[np.ravel([band[1:] for band in shown]), values]
        _draw_bands(ax, shown)
        label = axis_label(own.kind["quantity"])
        if against and own.is_positive:
            logs = np.abs(np.log(reach[reach > 0]))
            limits = ratio_axis(ax, np.exp(1.2 * np.quantile(logs, 0.98)).clip(1.02, 20))
            label = "Over the evaluated"
        elif own.is_positive and evaluated.max() > _MOST_LINEAR * evaluated.min() and not own.along:
            ax.set_yscale("log")
            limits = evaluated.min() / 5, np.nanmax(reach) * 2
        else:
            low, high = np.nanquantile(reach, [0.01, 0.99] if against else [0, 1])
            limits = low - 0.2 * (high - low), high + 0.2 * (high - low)
            label = f"Less the evaluated ({own.quantity.unit})" if against else label
        draw_points(ax, [_seen(group, seen) for group in groups], limits)
        ax.set(xlim=span, ylabel=label)
        if own.along:
            ax.set_xlabel(along_label(own.along, own.kind["stage"]))
        else:
            ticks = spread_over(range(len(curve)), _MOST_TICKS)
            names = [fill(curve["name"].iloc[i], 16) for i in ticks]
            ax.set_xticks(ticks, names, rotation=90 * (len(ticks) > 2))

    caption = "The evaluation is as a typical experiment of this kind would see it. "
    caption += _on_earlier(own.case, old, bool(own.quantity.axes))
    panels = [partial(panel, against=against) for against in (False, True)[: 1 + (len(curve) > 1)]]
    return Plot(f"{own.where}: {own.label}", caption, panels)


def _placed(own: Comparison, rows: pd.DataFrame, curve: pd.DataFrame) -> pd.DataFrame:
    """With their value as `yield`, and as `mass` their place on the x axis, if they have one."""
    rows = rows.assign(**{"yield": rows[own.quantity.column]})
    if own.along:
        return rows.assign(mass=rows.get(own.along, np.nan))
    places = dict(zip(curve["name"], curve["place"], strict=True))
    return rows.assign(mass=np.array([places.get(name, np.nan) for name in own.names(rows)], float))


def _linear_band(own: Comparison, curve: pd.DataFrame, time: str) -> Band:
    """From the first-order errors. Named values get a box each."""
    x, mean, reach = curve[["place", time, f"{time}_error"]].to_numpy(float).T * [[1], [1], [1.96]]
    if not own.along:
        x, (mean, reach) = (
            np.ravel(x[:, None] + [-0.42, 0.42, np.nan]),
            np.repeat([mean, reach], 3, 1),
        )
    if not own.is_positive:
        return Band(x, mean, mean - reach, mean + reach)
    factor = np.exp((reach / mean).clip(0, 5))
    return Band(x, mean, mean / factor, mean * factor)


def _seen(group: Points, seen: Callable[[Any, Any], Any]) -> Points:
    x, values, errors = (group.rows[c].astype(float) for c in ("mass", "yield", "uncertainty"))
    moved = {"yield": seen(x, values), "uncertainty": seen(x, values + errors) - seen(x, values)}
    return group._replace(rows=group.rows.assign(**moved))


def _band(y: Yields) -> Band:
    return Band(y.masses.astype(float), y.mean, *y.interval(0.95))


def _draw_bands(ax: Axes, bands: Sequence[Band], scatter: Band | None = None) -> None:
    """`bands` are the result's and, if there is one, the prior's."""
    if scatter:
        scatter.fill(ax, plots.SKY, "95% of new points")
    for band in bands[1:]:
        band.outline(ax, _BEFORE, plots.VERMILION)
    for band in bands[:1]:
        band.fill(ax, "k")
        ax.plot(band.x, band.mean, "k", lw=1.2, zorder=3, label=_AFTER)


def _on_scale(rows: pd.DataFrame, curve: Band) -> pd.DataFrame:
    """Relative sets scaled to the curve, unless the fit has done that. `rescaled` marks both."""
    given = rows.reindex(columns=["scale", "pull"])
    sets = [rows["dataset"], rows["energy_mev"]]
    expected = pd.Series(curve.at(rows["mass"].to_numpy(float)), rows.index)
    factor = expected.groupby(sets).transform("sum") / rows["yield"].groupby(sets).transform("sum")
    # A sketch of format 1 does not say whether it is relative, but a factor of two does.
    relative = (given["scale"] == "relative") | (given["scale"].isna() & ~factor.between(0.5, 2))
    factor = factor.where(relative & given["pull"].isna() & (factor > 0), 1.0)
    scaled = {column: rows[column] * factor for column in ("yield", "uncertainty")}
    return rows.assign(**scaled, rescaled=relative)


def _groups(rows: pd.DataFrame, old: pd.DataFrame) -> list[Points]:
    """The given sets and those taken out in colour, and the earlier ones in grey behind them."""
    by = "dataset" if rows["dataset"].nunique() <= _MOST_COLOURED else "experiment"
    names = references.labels(rows, by)
    coloured = [(names[name], own) for name, own in rows.groupby(by, sort=False)]
    coloured += list(old[old["gone"]].groupby("label", sort=False))
    # Vermilion and sky blue are the bands'.
    colours = cycle((plots.BLUE, plots.GREEN, plots.PURPLE, plots.ORANGE, "#6a3d9a"))
    bold: dict[str, Any] = {"ms": 4, "mfc": "none", "mew": 0.9, "lw": 0.7, "zorder": 4}
    groups = [
        Points(name, own, bold | {"color": colour, "marker": marker})
        for (name, own), colour, marker in zip(coloured, colours, cycle(_MARKERS), strict=False)
    ]
    grey = sorted(old[~old["gone"]].groupby("label"), key=lambda group: -len(group[1]))
    faint: dict[str, Any] = {"color": "0.5", "ms": 3.5, "mfc": "none", "mew": 0.6, "zorder": 2}
    groups += [
        Points(name, own, faint | {"marker": marker})
        for (name, own), marker in zip(grey, _EARLIER_MARKERS, strict=False)
    ]
    if rest := [own for _, own in grey[_MOST_NAMED:]]:
        groups.append(Points(f"{len(rest)} more", pd.concat(rest), faint | {"marker": "."}))
    return groups


def _on_earlier(case: Case, old: pd.DataFrame, one_energy: bool = True) -> str:
    if case.run.prior.sets.empty:
        return ""
    induced = not Reaction.parse(case.reaction).spontaneous
    near = f" within {case.reach_mev:g} MeV" * (induced and one_energy)
    if old.empty:
        return f"The prior has no other such points{near}."
    text = f"Earlier experiments{near} are grey." * (not old["gone"].all())
    if old["sketched"].any():
        text += (
            " The EXFOR catalogue is not at hand, so earlier sets show only the few points that "
            "the evaluation keeps of them."
        )
    return text
