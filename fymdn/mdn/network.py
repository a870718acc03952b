"""A batch of tanh networks, each stored as one row of weights.

Shapes: B networks, D inputs, N distinct input points, O outputs, F features of the last layer.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor


@dataclass(frozen=True)
class Network:
    """The layout of a network: hidden layers (the body), then a linear readout.

    The readout weights are linear functions of the `linear_inputs`, so the outputs keep their
    trend along those inputs where a tanh would level off.
    """

    inputs: int
    hidden: tuple[int, ...]
    outputs: int
    linear_inputs: tuple[int, ...] = ()

    @cached_property
    def layer_shapes(self) -> list[tuple[int, int]]:
        """(nodes, weights a node) of each hidden layer. A node's last weight is its bias."""
        return [(nodes, fan_in + 1) for fan_in, nodes in pairwise((self.inputs, *self.hidden))]

    @cached_property
    def body_size(self) -> int:
        return sum(rows * columns for rows, columns in self.layer_shapes)

    @cached_property
    def feature_size(self) -> int:
        return (self.hidden[-1] + 1) * (len(self.linear_inputs) + 1)

    @cached_property
    def size(self) -> int:
        return self.body_size + self.outputs * self.feature_size

    def readout(self, weights: Tensor) -> Tensor:
        """A (B, O, F) view of the readout weights."""
        return weights[:, self.body_size :].unflatten(1, (self.outputs, self.feature_size))

    def features(self, weights: Tensor, x: Tensor) -> Tensor:
        """The (B, F, N) features that the readout combines, for x of shape (D, N)."""
        return self._modulate(self._activations(self.layers(weights), x)[-1], x)

    def forward(self, weights: Tensor, x: Tensor) -> Tensor:
        """The (B, O, N) outputs."""
        return self.readout(weights) @ self.features(weights, x)

    def jacobian(self, weights: Tensor, x: Tensor) -> Tensor:
        """Each output's derivatives by the body and by its own readout row: (B, O, body + F, N)."""
        layers = self.layers(weights)
        activations = self._activations(layers, x)
        readout = self.readout(weights).unflatten(2, (-1, self.hidden[-1] + 1))[..., :-1]
        upstream = readout[:, :, 0, :, None]
        if self.linear_inputs:
            upstream = upstream + readout[:, :, 1:].mT @ x[list(self.linear_inputs)]

        shape = (len(weights), self.outputs, self.body_size + self.feature_size, x.shape[1])
        jacobian = weights.new_empty(shape)
        jacobian[:, :, self.body_size :] = self._modulate(activations[-1], x)[:, None]
        end = self.body_size
        for depth in reversed(range(len(layers))):
            rows, columns = self.layer_shapes[depth]
            delta = upstream * (1 - activations[depth + 1][:, None, :-1].square())
            block = jacobian[:, :, end - rows * columns : end].unflatten(2, (rows, columns))
            torch.mul(delta[:, :, :, None], activations[depth][:, None, None], out=block)
            end -= rows * columns
            if depth:
                upstream = layers[depth][:, None, :, :-1].mT @ delta
        return jacobian

    def backward(self, weights: Tensor, x: Tensor, slope: Tensor) -> Tensor:
        """The gradient by the weights, given the (B, O, N) gradient by the outputs."""
        layers = self.layers(weights)
        activations = self._activations(layers, x)
        parts = [slope @ self._modulate(activations[-1], x).mT]
        first, *others = (self.readout(weights).mT @ slope).split(self.hidden[-1] + 1, 1)
        upstream = sum(
            (own * x[i] for own, i in zip(others, self.linear_inputs, strict=True)), first
        )
        for depth in reversed(range(len(layers))):
            delta = (upstream * (1 - activations[depth + 1].square()))[:, :-1]
            parts.insert(0, delta @ activations[depth].mT)
            if depth:
                upstream = layers[depth].mT @ delta
        return torch.cat([part.flatten(1) for part in parts], 1)

    def layers(self, weights: Tensor) -> list[Tensor]:
        """A (B, nodes, weights a node) view of each hidden layer."""
        parts = weights[:, : self.body_size].split([r * c for r, c in self.layer_shapes], 1)
        return [p.unflatten(1, shape) for p, shape in zip(parts, self.layer_shapes, strict=True)]

    @staticmethod
    def _activations(layers: list[Tensor], x: Tensor) -> list[Tensor]:
        """The input and each layer's output, with a last row of ones for the biases."""
        ones = x.new_ones(len(layers[0]), 1, x.shape[1])
        activations = [torch.cat([x.expand(len(ones), -1, -1), ones], 1)]
        for layer in layers:
            activations.append(torch.cat([torch.bmm(layer, activations[-1]).tanh(), ones], 1))
        return activations

    def _modulate(self, last: Tensor, x: Tensor) -> Tensor:
        if not self.linear_inputs:
            return last
        return torch.cat([last, *(last * x[i] for i in self.linear_inputs)], 1)
