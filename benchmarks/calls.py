"""Every public call and command, on a small and a large input that no speed was tuned on."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

import fymdn
from benchmarks.everyday import python
from fymdn import export, metrics, training_sets

# One nucleus at one energy, and three chances with measurements at twenty energies.
SIZES = ("Cm-245(n,f)", [2.53e-8]), ("Np-237(n,f)", list(np.linspace(18, 1, 20)))


def simulated(reaction: str, energies: list[float]) -> pd.DataFrame:
    masses = np.arange(85, 160)
    parts = [
        pd.DataFrame(
            {"reaction": reaction, "energy_mev": energy, "mass": masses, "yield": drawn[0]}
        )
        for energy, y in zip(energies, fymdn.predict(reaction, energies), strict=True)
        for drawn in [y.sample_measurements(1, masses).clip(1e-6)]
    ]
    return pd.concat(parts, ignore_index=True).assign(uncertainty=lambda t: 0.03 * t["yield"])


def _work(reaction: str, energies: list[float], out: Path) -> dict[str, Callable[[], Any]]:
    """A call that starts from a result has that result's work in its time."""
    table, case, shipped = simulated(reaction, energies), (reaction, energies[0]), fymdn.shipped()
    table.to_csv(mine := out / "mine.csv", index=False)
    model, samples = fymdn.evaluate(table), training_sets.draw_samples(table, 20)
    model.save(saved := out / "model.npz")
    events = fymdn.fragments(*case).events(10_000 * len(energies))
    cells = events.assign(mass=events["heavy_mass"], tke_mev=events["tke_mev"].round())
    counts = cells.value_counts(["mass", "tke_mev"]).rename("counts").reset_index()
    counts = counts.assign(reaction=reaction, energy_mev=case[1])
    x = table[["mass", "energy_mev"]]

    def y(**options: Any) -> fymdn.Yields:
        return fymdn.predict(*case, **options)

    def command(*words: Any) -> Callable[[], Any]:
        return lambda: python("-m", "fymdn", *map(str, words), "--out", str(out / words[0]))

    after = {"stage": "post-neutron"}
    return {
        "`read`": lambda: fymdn.read(mine),
        "`screen`": lambda: fymdn.screen(table),
        "`evaluate`": lambda: fymdn.evaluate(table),
        "`evaluate`, no prior": lambda: fymdn.evaluate(table, prior=None),
        "`expected`": lambda: model.expected(table),
        "`model.plot`": model.plot,
        "`save`": lambda: model.save(out / "again.npz"),
        "`load`": lambda: fymdn.load(saved),
        "`predict`, with its covariance": lambda: y().covariance,
        "`interval`": lambda: y().interval(),
        "`interval`, post-neutron as measured": lambda: y(**after).as_measured().interval(),
        "`measurement_interval`": lambda: y().measurement_interval(),
        "`measurement_interval`, post-neutron": lambda: y(**after).measurement_interval(),
        "`nubar`": lambda: y().nubar,
        "`shape_summary`": lambda: metrics.shape_summary(y()),
        "`cross_covariance`": lambda: fymdn.cross_covariance(y(), y(**after)),
        "`average` of all energies": lambda: (
            fymdn.average(fymdn.predict(reaction, energies), np.ones(len(energies))).covariance
        ),
        "`fragments`, shown": lambda: fymdn.fragments(*case)._repr_html_(),
        "`nuclides`": lambda: fymdn.fragments(*case).nuclides("post-neutron"),
        "`pairs`": lambda: fymdn.fragments(*case).pairs(),
        "`products`, shown": lambda: fymdn.products(*case)._repr_html_(),
        "`decay_heat` at 50 times": lambda: fymdn.products(*case).decay_heat(np.geomspace(1, 1e8)),
        "`write_yields`": lambda: export.write_yields(y(), out),
        "`write_yamodel`": lambda: export.write_yamodel(shipped, reaction, out),
        "`write_tkemodel`": lambda: export.write_tkemodel(shipped, reaction, out),
        "`write_talys`": lambda: export.write_talys(shipped, reaction, out),
        "`write_products`": lambda: export.write_products(fymdn.products(*case), out),
        "`MDN.fit` and `quantiles`": lambda: fymdn.MDN().fit(x, table["yield"]).quantiles(x, [0.5]),
        "`fit_samples`, 20 a point": lambda: fymdn.fit_samples(samples, progress=False),
        "`fit_mass_energy`": lambda: fymdn.fit_mass_energy(counts),
        "`fymdn predict --out`": command("predict", reaction, "--energy-mev", *energies[:6]),
        "`fymdn library`": command("library", reaction, "--energy-mev", *energies[::5]),
        "`fymdn evaluate`": command("evaluate", mine),
    }


def calls() -> Iterator[tuple[str, ...]]:
    times: dict[str, list[str]] = {}
    for reaction, energies in SIZES:
        with tempfile.TemporaryDirectory() as out:
            for name, call in _work(reaction, energies, Path(out)).items():
                start = perf_counter()
                call()
                times.setdefault(name, []).append(f"{perf_counter() - start:.2f} s")
    yield from ((name, *own) for name, own in times.items())
