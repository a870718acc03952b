"""The long studies behind notebooks 8–10, 13 and 14. `fymdn study` runs them."""

from . import folds, runner, scores

__all__ = ["folds", "runner", "scores"]
