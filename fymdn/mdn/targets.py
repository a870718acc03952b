"""Training targets, arranged so that a network runs once for each distinct input."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fymdn.checks import Array


@dataclass(frozen=True)
class Targets:
    """Weighted cells of targets: B networks, d outputs, N inputs, S cells an input.

    A cell holds one sample or, when pooled, all the samples of an input.
    """

    count: Tensor  # (B, N, S); 0 marks padding
    value: Tensor  # (B, d, N, S)
    variance: Tensor | None  # (B, d, N, S) within a cell; None if each cell is one sample

    def networks(self, index: slice | Tensor) -> Self:
        variance = None if self.variance is None else self.variance[index]
        return type(self)(self.count[index], self.value[index], variance)

    def points(self, index: slice | Tensor) -> Self:
        variance = None if self.variance is None else self.variance[:, :, index]
        return type(self)(self.count[:, index], self.value[:, :, index], variance)

    @classmethod
    def join(cls, parts: list[Self], device: torch.device) -> Self:
        variances = [part.variance for part in parts if part.variance is not None]
        return cls(
            torch.cat([part.count for part in parts]).to(device),
            torch.cat([part.value for part in parts]).to(device),
            torch.cat(variances).to(device) if variances else None,
        )


def distinct_rows(x: Array) -> tuple[Array, np.ndarray]:
    """The distinct rows of x, sorted, and each row's index among them."""
    # Hashing each column is far quicker than np.unique(axis=0), which sorts whole rows.
    index = pd.factorize(x[:, 0], sort=True)[0]
    for column in x.T[1:]:
        codes, levels = pd.factorize(column, sort=True)
        index = pd.factorize(index * len(levels) + codes, sort=True)[0]
    rows = np.empty((index.max() + 1, x.shape[1]))
    for own, column in zip(rows.T, x.T, strict=True):
        own[index] = column
    return rows, index


def pool(index: np.ndarray, y: Array, weights: Array) -> Targets:
    """Count, mean and variance of each input: all that a single Gaussian can see."""
    count = np.bincount(index, weights)
    mean = np.array([np.bincount(index, weights * column) for column in y.T]) / count
    squares = (weights * (own - m.take(index)) ** 2 for own, m in zip(y.T, mean, strict=True))
    variance = np.array([np.bincount(index, column) for column in squares]) / count
    return Targets(*(torch.from_numpy(part[None, ..., None]) for part in (count, mean, variance)))


def tabulate(index: np.ndarray, y: Array, weights: Array) -> Targets:
    """Lay the samples out one a cell, in the rows that `table_rows` names."""
    sizes, rows, width = _table_shape(index)
    order = np.argsort(index, kind="stable")
    first = sizes.cumsum() - sizes
    cell = np.arange(len(index)) + np.repeat((rows.cumsum() - rows) * width - first, sizes)
    count = np.zeros(rows.sum() * width)
    count[cell] = weights[order]
    # Padding repeats a real sample, so that its density stays finite.
    value = np.repeat(y[order[first]], rows * width, axis=0)
    value[cell] = y[order]
    return Targets(
        torch.from_numpy(count).view(1, -1, width),
        torch.from_numpy(value.T.copy()).view(1, y.shape[1], -1, width),
        None,
    )


def rounded(index: np.ndarray, y: Array, weights: Array) -> Targets:
    """`tabulate`, with each sample spread evenly over the smallest gap between two values.

    Otherwise a component would shrink onto one value of a rounded target, such as a rating.
    """
    cells = tabulate(index, y, weights)
    gaps = [np.diff(np.unique(column)) for column in y.T]
    variance = torch.tensor([own.min() ** 2 / 12 if len(own) else 0.0 for own in gaps])
    shape = (1, y.shape[1], cells.count.shape[1], 1)
    return replace(cells, variance=variance.to(cells.value)[:, None, None].expand(shape))


def table_rows(index: np.ndarray) -> np.ndarray:
    """The input that each row of `tabulate`'s cells belongs to."""
    sizes, rows, _ = _table_shape(index)
    return np.repeat(np.arange(len(sizes)), rows)


def _table_shape(index: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """A crowded input takes several rows, which keeps the padding below the size of the data."""
    sizes = np.bincount(index)
    even = sizes.max() * len(sizes) <= 2 * len(index)
    width = int(sizes.max()) if even else -(-len(index) // len(sizes))
    return sizes, -(-sizes // width), width
