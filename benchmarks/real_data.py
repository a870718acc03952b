"""The MDN on real data with one value at each input: its scores, and its time against the peers.

The regression sets and GEF's yields are read from $FYMDN_REFERENCE_DIR, if that is set.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fymdn
from benchmarks import ensembles
from benchmarks.peers import Run
from benchmarks.trainers import Row, timed
from fymdn.mdn.objective import one_thread
from fymdn.training_sets import draw_samples
from notebooks.studies import unseen

OPTIONS = ({}, {"components": 3}, {"hidden": (50,)})
STEP_LIMITS = (1, 2, 3, 6, 9, 12, 18, 24, 36, 48, 72, 96, 144, 2000)
WITHIN = 0.1  # of fymdn's NLL


def reference(name: str) -> list[Path]:
    folder = os.environ.get("FYMDN_REFERENCE_DIR")
    return sorted(Path(folder).glob(name), key=os.path.getsize) if folder else []


def data_sets() -> dict[str, list[unseen.Split]]:
    return {
        "Cf-252 curves": list(unseen.curves().values()),
        "Binding energies": [unseen.nuclides(150, seed) for seed in range(5)],
    } | {path.stem: unseen.benchmark_splits(path) for path in reference("regression/*.csv")}


def fit(split: unseen.Split, **options: Any) -> dict[str, float]:
    began = process_time()
    mdn = fymdn.MDN(**options).fit(split.x, split.y)
    return {"seconds": process_time() - began} | unseen.score(unseen.network(mdn), split)


def unseen_rows() -> Iterator[Row]:
    for name, splits in data_sets().items():
        for options in OPTIONS:
            runs = pd.DataFrame([fit(split, **options) for split in splits])
            arguments = ", ".join(f"{key}={value}" for key, value in options.items())
            yield (
                "" if options else name,
                f"`MDN({arguments})`",
                f"{runs['inside'].mean():.1%}",
                f"{runs['nll'].mean():.2f}",
                f"{np.sqrt(runs['rms'].pow(2).mean()):.3g}",
                f"{runs['seconds'].max():.1f} s",
            )


def against_ensembles(cap_s: float = 10.0) -> Iterator[Row]:
    with one_thread(), threadpool_limits(1):
        sets = data_sets()
        # The first calls import parts of torch.
        ensembles.train("zuko", ensembles.RECIPES[0], sets["Binding energies"][0], -np.inf, 0.1)
        for name, (split, *_) in sets.items():
            whole = fit(split)
            goal, cap = whole["nll"] + WITHIN, max(cap_s, 3 * whole["seconds"])
            runs = (fit(split, max_steps=limit) for limit in STEP_LIMITS)
            ours = next(run["seconds"] for run in runs if run["nll"] <= goal), whole["seconds"]
            cells = name, f"{goal:.2f}", *(f"{seconds:.2g} s" for seconds in ours)
            tried: dict[ensembles.Recipe, Run] = {}
            for recipe in ensembles.RECIPES:
                limit = min([cap, *(run.seconds for run in tried.values() if run.arrived)])
                tried[recipe] = ensembles.train("Plain PyTorch", recipe, split, goal, limit)
            best = min(
                tried,
                key=lambda r: (0, tried[r].seconds) if tried[r].arrived else (1, tried[r].short),
            )
            found = {
                "Plain PyTorch": tried[best],
                "zuko": ensembles.train("zuko", best, split, goal, cap),
            }
            for peer, run in found.items():
                short = "" if run.arrived else f", {run.short:.2f} short"
                yield *cells, f"{peer}, {best}{short}", *timed(run.seconds, run.arrived, *ours)
                cells = ("",) * len(cells)


def fine_structure() -> Iterator[Row]:
    """GEF's U-235 from thermal energy to 4 MeV, where ten or more events stand behind a yield."""
    for path in reference("gef/mass_yields.csv"):
        table = pd.read_csv(path).rename(columns={"yield_pre": "yield"})
        table = table.query("reaction == 'U-235(n,f)' and energy_mev <= 4 and `yield` >= 1e-4")
        for delta in (0.02, 0.05):
            samples = draw_samples(table.assign(uncertainty=delta * table["yield"]), 50)
            began = process_time()
            fymdn.fit_samples(samples, progress=False)
            title = f"`fit_samples` on GEF's U-235 at five energies, δ = {delta:.0%}"
            yield title, f"{process_time() - began:.1f} s"
