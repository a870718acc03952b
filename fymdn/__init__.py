"""Fission-fragment mass yields Y(A) with uncertainties, from Mixture Density Networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fymdn.mdn import MDN
    from fymdn.sample_fit import fit_sample_sets, fit_samples
    from fymdn.storage import load
    from fymdn.three_gaussian import model_yields
    from fymdn.yields import Yields

__all__ = ["MDN", "Yields", "fit_sample_sets", "fit_samples", "load", "model_yields"]

# Names resolve on first use, so that `import fymdn` does not wait for torch.
_HOMES = {
    "MDN": "mdn",
    "Yields": "yields",
    "fit_sample_sets": "sample_fit",
    "fit_samples": "sample_fit",
    "load": "storage",
    "model_yields": "three_gaussian",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fymdn' has no attribute {name!r}")
    return getattr(import_module(f"fymdn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
