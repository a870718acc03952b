"""Fission-fragment mass yields Y(A) with uncertainties, from Mixture Density Networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fymdn.catalogue import measurements as measurements
    from fymdn.evaluation import evaluate as evaluate
    from fymdn.evaluation import predict as predict
    from fymdn.mass_energy import fit_mass_energy as fit_mass_energy
    from fymdn.mdn import MDN as MDN
    from fymdn.readers import read as read
    from fymdn.readers import skipped as skipped
    from fymdn.readers.joint import read_counts as read_counts
    from fymdn.sample_fit import fit_sample_sets as fit_sample_sets
    from fymdn.sample_fit import fit_samples as fit_samples
    from fymdn.screening import screen as screen
    from fymdn.storage import load as load
    from fymdn.three_gaussian import model_yields as model_yields
    from fymdn.yields import Yields as Yields

# Names resolve on first use, so that `import fymdn` does not wait for torch.
_HOMES = {
    "MDN": "mdn",
    "Yields": "yields",
    "evaluate": "evaluation",
    "fit_mass_energy": "mass_energy",
    "fit_sample_sets": "sample_fit",
    "fit_samples": "sample_fit",
    "load": "storage",
    "measurements": "catalogue",
    "model_yields": "three_gaussian",
    "predict": "evaluation",
    "read": "readers",
    "read_counts": "readers.joint",
    "screen": "screening",
    "skipped": "readers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fymdn' has no attribute {name!r}")
    return getattr(import_module(f"fymdn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
