"""A multivariate Gaussian, as mean + root @ normal numbers."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from fymdn.checks import Array


class Gaussian(NamedTuple):
    """The methods need a lower triangular root, so that the leading values stand by themselves."""

    mean: Array
    root: Array

    def moved(self, normals: "Gaussian") -> "Gaussian":
        """After the leading normal numbers have been found to follow `normals`."""
        count, root = len(normals.mean), self.root.copy()
        root[:, :count] = self.root[:, :count] @ normals.root
        return Gaussian(self.mean + self.root[:, :count] @ normals.mean, root)

    def given(self, leading: "Gaussian") -> "Gaussian":
        """With this distribution of the leading values. The rest follow them as before."""
        count = len(leading.mean)
        if not count:
            return self
        own, change = self.root[:count, :count], leading.mean - self.mean[:count]
        mean, root = (solve_triangular(own, part, lower=True) for part in (change, leading.root))
        return self.moved(Gaussian(mean, root))

    def without(self, more: "Gaussian", less: "Gaussian", sizes: Array) -> "Gaussian":
        """Less what some data told it, but no wider than a prior with these `sizes`.

        `more` and `less` are its normal numbers after a fit on top of it, with and without them.
        """
        told, kept = (np.linalg.inv(own.root @ own.root.T) for own in (more, less))
        prior = (self.root.T / sizes**2) @ self.root
        left, axes = np.linalg.eigh(np.eye(len(sizes)) - told + kept - prior)
        covariance = np.linalg.inv(prior + (axes * left.clip(0)) @ axes.T)
        mean = covariance @ (kept @ less.mean - told @ more.mean)
        return self.moved(Gaussian(mean, np.linalg.cholesky(covariance)))


NOTHING = Gaussian(np.zeros(0), np.zeros((0, 0)))
