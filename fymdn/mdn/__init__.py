"""Mixture Density Networks. Nothing in this subpackage knows any physics."""

from fymdn.mdn.model import MDN, Convergence

__all__ = ["MDN", "Convergence"]
