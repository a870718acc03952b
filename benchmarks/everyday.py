"""What a user waits for. Each case runs in a fresh process, which also gives its peak memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from fymdn import catalogue
from fymdn.notebook import runner

# (set-up, the timed statement). The set-up is not timed.
SNIPPETS = {
    "A prediction with its covariance, after loading": (
        "fymdn.predict('Cf-252(sf)').mean",
        "y = fymdn.predict('U-235(n,f)', 2.44); y.mean, y.covariance",
    ),
    "Updating the prior with one curve": (
        "A = np.arange(118, 160); t = pd.DataFrame({'reaction': 'U-235(n,f)', 'energy_mev': 2.0,"
        " 'mass': A, 'yield': fymdn.model_yields('U-235(n,f)', A, 2)})",
        "fymdn.evaluate(t)",
    ),
    "A million events in mass, charge and TKE, after loading": (
        "f = fymdn.fragments('U-235(n,f)', 14); f.tke_mean",
        "f.events(10**6)",
    ),
    "Ten million of them": (
        "f = fymdn.fragments('U-235(n,f)', 14); f.tke_mean",
        "f.events(10**7)",
    ),
    "Products by nuclide with their errors, decay data cached": (
        "from fymdn import decay; decay.library(); decay.library.cache_clear()",
        "fymdn.products('Pu-240(n,f)', 2).cumulative",
    ),
    "The same at 14 MeV": ("", "fymdn.products('Pu-240(n,f)', 14).cumulative"),
    "1,000 draws of cumulative yields": (
        "p = fymdn.products('Pu-240(n,f)', 2); p.cumulative",
        "p.sample(1000, cumulative=True)",
    ),
    "The nuclides of one draw": (
        "f = fymdn.fragments('Pu-240(n,f)', 2); f.nuclides('post-neutron')",
        "f.draw(5).nuclides('post-neutron')",
    ),
    **{
        f"{count:,} random ENDF-6 files at one energy": (
            "import tempfile; out = tempfile.TemporaryDirectory()",
            f"fymdn.export.write_endf(fymdn.shipped(), 'Cf-252(sf)', out.name, {count})",
        )
        for count in (200, 1000)
    },
    "SANDY sampling and writing 1,000 such files": (
        "import os, sandy, tempfile; out = tempfile.TemporaryDirectory(); os.chdir(out.name);"
        " (path,) = fymdn.export.write_endf(fymdn.shipped(), 'U-235(n,f)', '.', energies_mev=[2]);"
        " tape = sandy.Endf6.from_file(str(path))",
        "tape.apply_perturbations(tape.get_perturbations(1000), to_file=True)",
    ),
    "2,000 networks": (
        "from benchmarks.fitting import ours, simulated;"
        " p = [simulated(seed=s) for s in range(2000)]",
        "ours(p)",
    ),
    "An MDN of 4,546 weights on a million rows": (
        "r = np.random.default_rng(0); x = r.uniform(-1, 1, (10**6, 3));"
        " y = r.normal(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], 0.1);"
        " mdn = fymdn.MDN(1, (64, 64))",
        "assert mdn.fit(x, y).convergence.loss < -0.87  # the noise alone gives -0.884",
    ),
}
WITH_ENTRIES = {
    "Reading and screening the catalogue": ("", "fymdn.measurements()"),
    "The same, from the cache": ("", "fymdn.measurements()"),
    "Evaluating all of U-235(n,f), no prior": (
        "t = fymdn.measurements('U-235(n,f)')",
        "fymdn.evaluate(t, prior=None)",
    ),
    "Taking one experiment out of Cf-252": ("", "fymdn.evaluate(None, exclude=['22780'])"),
}


def python(*arguments: str, env: dict[str, str] | None = None) -> tuple[float, str, str]:
    """Wall time, output, and the peak memory of the process or of its largest child."""
    start = perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        folder = Path(__file__).parents[1]
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdout=output,
            stderr=output,
            cwd=folder,
            env=os.environ | (env or {}),
        )
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        text = output.read()
    if status:
        raise RuntimeError(text)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return perf_counter() - start, text, f"{megabytes:.0f} MB"


def snippet(setup: str, statement: str, env: dict[str, str] | None = None) -> str:
    lines = [
        "import time, fymdn, numpy as np, pandas as pd",
        setup,
        "start = time.perf_counter()",
        statement,
    ]
    _, output, memory = python(
        "-c", "\n".join([*lines, "print('\\n', time.perf_counter() - start)"]), env=env
    )
    return f"{float(output.split()[-1]):.3g} s, {memory}"


def have_entries() -> bool:
    try:
        return bool(catalogue.entry_paths())
    except catalogue.EntriesUnavailable:
        return False


def commands() -> Iterator[tuple[str, str]]:
    for name, arguments in (
        ("import fymdn", ["-c", "import fymdn"]),
        ("fymdn --help", ["-m", "fymdn", "--help"]),
    ):
        yield f"`{name}`", f"{python(*arguments)[0]:.2f} s"
    for title, parts in SNIPPETS.items():
        yield title, snippet(*parts)
    if not have_entries():
        yield "The catalogue", "not measured: no EXFOR entries"
        return
    folder = os.path.commonpath([path.resolve() for path in catalogue.entry_paths().values()])
    with tempfile.TemporaryDirectory() as cache:
        for title, parts in WITH_ENTRIES.items():
            yield title, snippet(*parts, env={"FYMDN_CACHE_DIR": cache, "FYMDN_EXFOR_DIR": folder})


def notebooks() -> Iterator[tuple[str, str]]:
    online = have_entries()
    with tempfile.TemporaryDirectory() as out:
        for path in runner.find([], everything=True):
            if online or "needs-entries" not in path.read_text(encoding="utf-8"):
                seconds, _, memory = python("-m", "fymdn", "reproduce", path.stem, "--out", out)
                yield f"`{path.stem}`", f"{seconds:.0f} s, {memory}"


def refit() -> Iterator[tuple[str, str]]:
    if have_entries():
        with tempfile.TemporaryDirectory() as out:
            seconds, _, memory = python("-m", "fymdn", "refit", "--out", f"{out}/model.npz")
        yield "`fymdn refit`", f"{seconds:.0f} s, {memory}"
