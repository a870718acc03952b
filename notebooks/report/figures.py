"""The report's figures. Each has only the panels for which there is something to show."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fymdn import plots, quantities, references
from fymdn.reactions import Reaction
from fymdn.yields import Yields

from .panels import Band, Panel, Points, draw_points, plain_log_axis, ratio_axis
from .run import Case, Run, predicted

_DRAWS = 1500
_FAINTEST = 2e-5  # yield at which a curve is still drawn, unless there are points beyond
_MOST_NAMED, _MOST_COLOURED = 14, 12  # earlier experiments, and given sets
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
    for quantity, stage, instrument in case.measured.itertuples(index=False):
        if quantity == quantities.YIELD and (stage, instrument) in _VIEWS:
            yield _measured(case, stage, instrument)
    for quantity in (quantities.NEUTRONS, quantities.PAIR_NEUTRONS):
        if quantity in set(case.measured["quantity"]):
            yield _neutrons(case, quantity)
    yield _emitted(case)


def of_reaction(run: Run, reaction: str) -> Iterator[Plot]:
    """ν̄ against energy, if it was given at several."""
    rows = run.rows[(run.rows["reaction"] == reaction) & (run.rows["quantity"] == quantities.NUBAR)]
    if rows["energy_mev"].round(3).nunique() < 2:
        return
    energies = np.linspace(rows["energy_mev"].min(), rows["energy_mev"].max(), 9)
    bands = []
    for model in (run.model, run.prior)[: 1 + run.changes(reaction)]:
        found = [y.nubar for energy in energies if (y := predicted(model, reaction, energy))]
        if len(found) == len(energies):
            mean, error = np.transpose(found)
            bands.append(Band(energies, mean, mean - 1.96 * error, mean + 1.96 * error))
    sets = run.earlier_sets(reaction)
    inside = sets["energy_mev"].between(energies[0] - 0.2, energies[-1] + 0.2)
    old = run.earlier_points(sets[inside & (sets["quantity"] == quantities.NUBAR)])
    groups = _groups(*(own.assign(mass=own["energy_mev"]) for own in (rows, old)))

    def panel(ax: Axes) -> None:
        _draw_bands(ax, bands)
        values = np.concatenate([rows["yield"], *(band.mean for band in bands)])
        draw_points(ax, groups, (values.min() - 0.3, values.max() + 0.3))
        ax.set(xlabel="Neutron energy (MeV)", ylabel="Prompt neutrons a fission")

    caption = "Earlier experiments are grey." if len(old) else ""
    yield Plot(f"{reaction}: prompt neutrons", caption, [panel])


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
    rows, old = _of_kind(case.rows, kind), case.earlier(**kind)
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
        draw_points(ax, [group.over(bands[0]) for group in groups], ratio_axis(ax, reach))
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
        caption += " A pull is what an experiment's own terms leave unexplained; grey is ±2."
    return Plot(
        f"{case.after().label}: {_VIEWS[stage, instrument]}",
        caption,
        [partial(curves, log=False), partial(curves, log=True), ratios, *[pulls] * has_pulls],
    )


def _neutrons(case: Case, quantity: str) -> Plot:
    rows, old = _of_kind(case.rows, {"quantity": quantity}), case.earlier(quantity=quantity)
    after, pair = case.after(), quantity == quantities.PAIR_NEUTRONS
    masses, shown = after.masses, after.mean > _FAINTEST
    partners = masses.searchsorted(Reaction.parse(case.reaction).compound_mass - masses[shown])
    bands = []
    for y in filter(None, (after, case.before())):
        each = y.evaluated("ν(A)").neutron_draws[0]
        draws = each[:, shown] + pair * each[:, partners]
        bands.append(Band.of(masses[shown], draws.mean(0), draws))
    top = 1.3 * max([bands[0].high.max(), *rows["yield"].quantile([0.9]).dropna()])

    def panel(ax: Axes) -> None:
        _draw_bands(ax, bands)
        draw_points(ax, _groups(rows, old), (0, top))
        ax.set(xlabel=plots.MASS_LABEL, ylabel=f"Neutrons from {'both' if pair else 'a fragment'}")

    caption = "The curves are as emitted. A detector's resolution rounds off their teeth. "
    return Plot(f"{after.label}: prompt neutrons", caption + _on_earlier(case, old), [panel])


def _band(y: Yields) -> Band:
    return Band.of(y.masses, y.mean, y.sample(_DRAWS))


def _draw_bands(ax: Axes, bands: Sequence[Band], scatter: Band | None = None) -> None:
    """`bands` are the result's and, if there is one, the prior's."""
    if scatter:
        scatter.fill(ax, plots.SKY, "95% of new points")
    for band in bands[1:]:
        band.outline(ax, _BEFORE, plots.VERMILION)
    for band in bands[:1]:
        band.fill(ax, "k")
        ax.plot(band.x, band.mean, "k", lw=1.2, zorder=3, label=_AFTER)


def _of_kind(rows: pd.DataFrame, kind: dict[str, str]) -> pd.DataFrame:
    return rows[(rows[list(kind)] == pd.Series(kind)).all(axis=1)]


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


def _on_earlier(case: Case, old: pd.DataFrame) -> str:
    if case.run.prior.sets.empty:
        return ""
    near = "" if Reaction.parse(case.reaction).spontaneous else f" within {case.reach_mev:g} MeV"
    if old.empty:
        return f"The prior has no other data of this kind{near}."
    text = f"Earlier experiments{near} are grey." * (not old["gone"].all())
    if old["sketched"].any():
        text += (
            " The EXFOR catalogue is not at hand, so earlier sets show only the few points that "
            "the evaluation keeps of them."
        )
    return text
