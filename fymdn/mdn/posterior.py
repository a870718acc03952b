"""The Gaussian that a Fisher matrix and the prior put around the weights (Laplace's method).

The outputs meet only through the body. So each readout row is eliminated on its own, and one
system of the body's size remains (the Schur complement).
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from fymdn.mdn.network import Network
from fymdn.mdn.objective import Objective, chunks

_PAIRING_PAYS = 90  # outputs × (inputs + 1)²


class Posterior(NamedTuple):
    """A root of the weights' covariance.

    For standard normal u and v, a draw moves the body by `body` @ u, and the readout row of
    output o by `cross`[o] @ u + `rows`[o] @ v[o]. If the body is taken as known, u is empty.
    """

    body: Tensor  # (B, body, U)
    cross: Tensor  # (B, O, F, U)
    rows: Tensor  # (B, O, F, F)

    @classmethod
    def of_readout(cls, objective: Objective, weights: Tensor) -> Self:
        """With the body taken as known, for a network whose Fisher matrix would cost too much."""
        network, score = objective.network, objective.score(weights)
        gram, _ = objective.normal_equations(weights, score.gradient, score.information)
        gram += network.readout(objective.stiffness).diag_embed()
        rows = _root(torch.linalg.cholesky_ex(gram).L)
        return cls(weights.new_zeros(len(weights), network.body_size, 0), rows[..., :0], rows)

    def outputs(self, index: slice | Tensor) -> Self:
        return type(self)(self.body, self.cross[:, index], self.rows[:, index])

    def weight_variances(self) -> Tensor:
        rows = self.cross.square().sum(-1) + self.rows.square().sum(-1)
        return torch.cat([self.body.square().sum(-1), rows.flatten(1)], 1)

    def variances(self, network: Network, weights: Tensor, x: Tensor) -> Tensor:
        """J C Jᵀ at each input, of the first O outputs: (B, O, N)."""
        parts = self._loadings(network, weights, x)
        return torch.cat([u.square_().sum(2) + v.square_().sum(2) for u, v in parts], 2)

    def draws(self, network: Network, weights: Tensor, x: Tensor, pairs: int) -> Tensor:
        """Fixed draws of the outputs' standard scores, (2·pairs, B, O, N), on the CPU.

        They come in opposite pairs, scaled so that few draws give each output its exact variance.
        """
        normal = np.random.default_rng(0).standard_normal
        networks, outputs, features, shared = self.cross.shape
        u = torch.from_numpy(normal((networks, 1, pairs, shared)))
        v = torch.from_numpy(normal((networks, outputs, pairs, features)))
        parts = self._loadings(network, weights, x)
        moves = torch.cat([u @ by_u + v @ by_v for by_u, by_v in parts], 3).movedim(2, 0)
        moves = (moves / moves.square().mean(0).sqrt()).nan_to_num(0.0)
        return torch.cat([moves, -moves])

    def _loadings(
        self, network: Network, weights: Tensor, x: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """How u and v move the outputs to first order, (B, O, U or F, N), for chunks of x."""
        _, outputs, size, shared = self.cross.shape
        for i in chunks(x.shape[1], len(weights) * network.outputs * (shared + size), x.device):
            features = network.features(weights, x[:, i])[:, None]
            by_u = self.cross.mT @ features
            if shared:
                jacobian = network.jacobian(weights, x[:, i])[:, :outputs, : network.body_size]
                by_u += self.body.mT[:, None] @ jacobian
            yield by_u, self.rows.mT @ features


class Fisher(NamedTuple):
    """The blocks of the weights' Fisher matrix that are not zero."""

    body: Tensor  # (B, body, body)
    cross: Tensor  # (B, O, F, body)
    rows: Tensor  # (B, O, F, F)

    @classmethod
    def at(cls, objective: Objective, weights: Tensor, information: Tensor) -> Self:
        """What the data say about the weights, from their `information` on the outputs."""
        network, body = objective.network, objective.network.body_size
        size = body + network.feature_size
        shared = weights.new_zeros(len(weights), body, body)
        rows = weights.new_zeros(len(weights), network.outputs, network.feature_size, size)
        each = len(weights) * max(network.outputs * size, network.hidden[0] ** 2)
        for i in chunks(objective.x.shape[1], each, weights.device):
            x = objective.x[:, i]
            scaled = network.jacobian(weights, x).mul_(information[:, :, None, i].sqrt())
            shared += _body_gram(network, scaled[:, :, :body], x)
            rows += scaled[:, :, body:] @ scaled.mT
        return cls(shared, rows[..., :body], rows[..., body:])

    def diagonal(self) -> Tensor:
        return _diagonal(self.body, self.rows)

    def factor(self, stiffness: Tensor) -> "Factor":
        """The Cholesky factor of this matrix with `stiffness` added to its diagonal."""
        body, rows = _split(stiffness, self.cross)
        lower = torch.linalg.cholesky_ex(self.rows + rows.diag_embed()).L
        whitened = torch.linalg.solve_triangular(lower, self.cross, upper=False)
        stacked = whitened.flatten(1, 2)
        schur = torch.baddbmm(self.body + body.diag_embed(), stacked.mT, stacked, alpha=-1)
        return Factor(torch.linalg.cholesky_ex(schur).L, whitened, lower)


class Factor(NamedTuple):
    """The blocks of a Cholesky factor in which the readout rows come first."""

    body: Tensor
    cross: Tensor
    rows: Tensor

    def solve(self, vector: Tensor) -> Tensor:
        body, rows = (part[..., None] for part in _split(vector, self.cross))
        rows = torch.linalg.solve_triangular(self.rows, rows, upper=False)
        body = body - self.cross.flatten(1, 2).mT @ rows.flatten(1, 2)
        body = torch.cholesky_solve(body, self.body)
        rows = rows - self.cross @ body[:, None]
        rows = torch.linalg.solve_triangular(self.rows.mT, rows, upper=True)
        return torch.cat([body.flatten(1), rows.flatten(1)], 1)

    def log_determinant(self) -> Tensor:
        """Of the matrix that was factored."""
        return 2 * _diagonal(self.body, self.rows).log().sum(1)

    def posterior(self) -> Posterior:
        body, rows = _root(self.body), _root(self.rows)
        return Posterior(body, -rows @ self.cross @ body[:, None], rows)


def _body_gram(network: Network, jacobian: Tensor, x: Tensor) -> Tensor:
    """J Jᵀ summed over the outputs, for the body's part of the Jacobian.

    In a single layer a derivative is that by the node's bias, times an input. With many inputs it
    is several times quicker to pair the nodes and the inputs apart.
    """
    nodes, columns = network.layer_shapes[0]
    if len(network.hidden) > 1 or network.outputs * columns**2 < _PAIRING_PAYS:
        return (jacobian @ jacobian.mT).sum(1)
    by_bias = jacobian[:, :, columns - 1 :: columns].movedim(3, 1).contiguous()
    inputs = torch.cat([x, torch.ones_like(x[:1])])
    first, second = torch.triu_indices(columns, columns, device=x.device)
    half = (inputs[first] * inputs[second]) @ (by_bias.mT @ by_bias).flatten(2)
    gram = half.new_empty(len(half), columns, columns, nodes**2)
    gram[:, first, second] = gram[:, second, first] = half
    return gram.unflatten(3, (nodes, nodes)).permute(0, 3, 1, 4, 2).flatten(3).flatten(1, 2)


def _root(lower: Tensor) -> Tensor:
    """A root of the inverse of `lower` @ `lower`ᵀ."""
    identity = torch.eye(lower.shape[-1], dtype=lower.dtype, device=lower.device)
    return torch.linalg.solve_triangular(lower.mT, identity, upper=True)


def _diagonal(body: Tensor, rows: Tensor) -> Tensor:
    return torch.cat([body.diagonal(0, 1, 2), rows.diagonal(0, 2, 3).flatten(1)], 1)


def _split(vector: Tensor, cross: Tensor) -> tuple[Tensor, Tensor]:
    _, outputs, features, body = cross.shape
    return vector[:, :body], vector[:, body:].unflatten(1, (outputs, features))
