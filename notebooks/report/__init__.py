"""The report that notebook 7 shows and `fymdn evaluate` writes. docs/report.md describes it."""

from . import changes, comparisons, files, inputs, sections
from .run import Run

__all__ = ["Run", "changes", "comparisons", "files", "inputs", "sections"]
