"""The public face of the Mixture Density Network."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from torch.distributions import Categorical, Distribution, Independent, MixtureSameFamily, Normal
from tqdm import tqdm

from fymdn.checks import Array, finite_array, whole_number
from fymdn.mdn import training
from fymdn.mdn.mixture import Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.objective import chunks
from fymdn.mdn.targets import distinct_rows

# Below this many multiplications a step, launching kernels costs more than a GPU saves.
GPU_WORK = 1e8


@dataclass(frozen=True, repr=False)
class Convergence:
    """How a fit ended. It is true if every network converged, and prints as a sentence."""

    networks: int
    converged: int
    steps: int
    loss: float  # negative log-likelihood a sample, in the units of y, averaged over networks

    def __bool__(self) -> bool:
        return self.converged == self.networks

    def __repr__(self) -> str:
        loss = f"negative log-likelihood {self.loss:.4f} a sample"
        if self:
            return f"Converged within {self.steps} steps ({loss})."
        return (
            f"Did not converge: {self.networks - self.converged} of {self.networks} networks "
            f"were still improving after {self.steps} steps ({loss}). Raise max_steps."
        )


@dataclass(frozen=True)
class _Scaling:
    x_centre: Array
    x_scale: Array
    y_centre: Array
    y_scale: Array
    scalar: bool  # y came without an axis for its outputs


class MDN:
    """A Mixture Density Network: p(y | x) = Σ_k α_k(x) N(μ_k(x), σ_k(x)).

    Args:
        components: Gaussians in the mixture.
        hidden: Nodes in each tanh layer.
        members: Networks in the ensemble. Each of several has its own start and its own
            bootstrap weights, and the prediction pools them.
        log_mean: Learn log μ and log(σ/μ), for positive means that span decades. Single
            samples may still be negative.
        linear_inputs: Columns of x on which the output weights depend linearly, so that the
            trend along them carries on beyond the data.
        device: "cpu" or "cuda". By default large work goes to a GPU, if there is one.
        max_steps: The most training steps.
        tolerance: Stop when ten steps gain less log-likelihood a sample than this, or than 4
            times this for a mixture.

    >>> rng = np.random.default_rng(0)
    >>> x = np.repeat(np.linspace(0, 3, 30), 200)
    >>> mdn = MDN(components=1, hidden=(10,)).fit(x, rng.normal(np.sin(x), 0.1), seed=0)
    >>> at_peak = mdn.predict([np.pi / 2])
    >>> print(f"{at_peak.mean.item():.1f} ± {at_peak.stddev.item():.2f}")
    1.0 ± 0.10
    """

    def __init__(
        self,
        components: int = 1,
        hidden: Sequence[int] | int = (10,),
        *,
        members: int = 1,
        log_mean: bool = False,
        linear_inputs: Sequence[int] = (),
        device: str | torch.device | None = None,
        max_steps: int = 2000,
        tolerance: float = 5e-4,
    ) -> None:
        self.components = whole_number("components", components)
        self.hidden = tuple(whole_number("hidden", n) for n in np.atleast_1d(hidden).tolist())
        if not self.hidden:
            raise ValueError("hidden is empty; give the nodes of at least one layer")
        self.members = whole_number("members", members)
        self.log_mean = bool(log_mean)
        self.linear_inputs = tuple(whole_number("linear_inputs", i, 0) for i in linear_inputs)
        self.device = _checked_device(device)
        self.max_steps = whole_number("max_steps", max_steps)
        if not tolerance > 0:
            raise ValueError(f"tolerance is {tolerance!r}; it must be positive")
        self.tolerance = float(tolerance)
        self._fit: tuple[_Scaling, Array, Convergence] | None = None

    def __repr__(self) -> str:
        verdict = "Not fitted." if self._fit is None else self.convergence
        shape = f"components={self.components}, hidden={self.hidden}, members={self.members}"
        return f"MDN({shape}). {verdict}"

    @property
    def convergence(self) -> Convergence:
        return self._fitted()[2]

    @property
    def weight_count(self) -> int:
        """Weights in one fitted network."""
        return self._fitted()[1].shape[1]

    def fit(self, x: Any, y: Any, *, seed: int = 0, weights: Any = None) -> Self:
        """Fit x of shape (n,) or (n, inputs) to y of shape (n,) or (n, outputs).

        A row's weight is the number of samples it stands for.
        """
        self._fit = self.fit_many([(x, y, weights)], seeds=[seed], progress=False)[0]._fit
        return self

    def fit_many(
        self, data: Sequence[tuple[Any, ...]], *, seeds: Sequence[int], progress: bool = True
    ) -> list[Self]:
        """Return a fitted copy for each (x, y) or (x, y, weights) in `data`.

        Data sets with the same distinct inputs train as one batch, which is much faster.
        """
        if len(seeds) != len(data):
            raise ValueError(f"there are {len(data)} data sets but {len(seeds)} seeds")
        prepared = [self._prepare(seed, *item) for seed, item in zip(seeds, data, strict=True)]
        alike = defaultdict(list)
        for i, (_, problem) in enumerate(prepared):
            layout = np.bincount(problem.index).tobytes() if self.components > 1 else b""
            shapes = problem.inputs.shape, problem.y.shape[1]
            alike[shapes, problem.inputs.tobytes(), layout].append(i)

        fitted = [copy.copy(self) for _ in data]
        total = len(data) * self.members
        with tqdm(total=total, unit=" networks", delay=1, disable=not progress) as bar:
            for group in alike.values():
                network, mixture = self._layout(prepared[group[0]][0])
                problems = [prepared[i][1] for i in group]
                work = total * training.step_work(network, len(problems[0].inputs))
                large = work > GPU_WORK and torch.cuda.is_available()
                results = training.train_in_batches(
                    network,
                    mixture,
                    problems,
                    device=self.device or torch.device("cuda" if large else "cpu"),
                    max_steps=self.max_steps,
                    tolerance=self.tolerance,
                    advance=bar.update,
                )
                for i, (weights, steps, converged, loss) in zip(group, results, strict=True):
                    scaling = prepared[i][0]
                    loss_in_y = float(loss.mean() + np.log(scaling.y_scale).sum())
                    end = Convergence(len(steps), int(converged.sum()), int(steps.max()), loss_in_y)
                    fitted[i]._fit = scaling, weights, end
        return fitted

    def predict(self, x: Any) -> Distribution:
        """The distribution of y at each row of x, in the units of y, on the CPU."""
        weight, mean, width = (
            torch.from_numpy(part).movedim(1, 0).flatten(1, 2) for part in self.mixtures(x)
        )
        if self._fitted()[0].scalar:
            return MixtureSameFamily(Categorical(weight), Normal(mean[..., 0], width[..., 0]))
        return MixtureSameFamily(Categorical(weight), Independent(Normal(mean, width), 1))

    def mixtures(self, x: Any) -> tuple[Array, Array, Array]:
        """α of shape (members, n, components), and μ and σ with a further axis for the outputs."""
        scaling, weights, _ = self._fitted()
        network, mixture = self._layout(scaling)
        inputs = _matrix("x", x)
        if inputs.shape[1] != network.inputs:
            raise ValueError(f"x has shape {inputs.shape}; the fit had {network.inputs} inputs")
        scaled = torch.from_numpy(((inputs - scaling.x_centre) / scaling.x_scale).T)
        pieces = chunks(
            len(inputs), self.members * max(network.feature_size, *self.hidden), scaled.device
        )
        outputs = [network.forward(torch.from_numpy(weights), scaled[:, i]) for i in pieces]
        log_weight, mean, width = (
            part.movedim(-1, 1).numpy() for part in mixture.parameters(torch.cat(outputs, 2))
        )
        return (
            np.exp(log_weight),
            scaling.y_centre + scaling.y_scale * mean,
            scaling.y_scale * width,
        )

    def state(self) -> dict[str, Any]:
        """The fitted network as plain values and arrays, for `from_state`."""
        scaling, weights, convergence = self._fitted()
        names = ("components", "hidden", "members", "log_mean", "linear_inputs")
        return {
            "options": {name: getattr(self, name) for name in names},
            "scaling": asdict(scaling),
            "weights": weights,
            "convergence": asdict(convergence),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        mdn = cls(**state["options"])
        mdn._fit = (
            _Scaling(**state["scaling"]),
            state["weights"],
            Convergence(**state["convergence"]),
        )
        return mdn

    def _fitted(self) -> tuple[_Scaling, Array, Convergence]:
        if self._fit is None:
            raise ValueError("this MDN is not fitted; call fit(x, y) first")
        return self._fit

    def _layout(self, scaling: _Scaling) -> tuple[Network, Mixture]:
        mixture = Mixture(self.components, len(scaling.y_scale), self.log_mean)
        return Network(len(scaling.x_scale), self.hidden, mixture.size, self.linear_inputs), mixture

    def _prepare(
        self, seed: int, x: Any, y: Any, weights: Any = None
    ) -> tuple[_Scaling, training.Problem]:
        inputs, values = _matrix("x", x), _matrix("y", y)
        if len(inputs) != len(values):
            raise ValueError(f"x has {len(inputs)} rows but y has {len(values)}")
        if any(i >= inputs.shape[1] for i in self.linear_inputs):
            raise ValueError(
                f"linear_inputs is {self.linear_inputs}, but x has shape {inputs.shape}"
            )
        counts = np.ones(len(values))
        if weights is not None:
            counts = finite_array("weights", weights)
            if counts.shape != (len(values),):
                raise ValueError(f"weights has shape {counts.shape} but y has {len(values)} rows")
            if counts.min() < 0 or not counts.any():
                raise ValueError(f"weights holds {counts.min()}; none may be negative, nor all 0")
            inputs, values, counts = inputs[counts > 0], values[counts > 0], counts[counts > 0]

        distinct, index = distinct_rows(inputs)
        # Not a matrix product: that wakes NumPy's threads, which then compete with torch's.
        centre = np.average(values, axis=0, weights=counts)
        if not self.log_mean:
            scale = _nonzero(
                np.sqrt(np.average((values - centre) ** 2, axis=0, weights=counts)), centre
            )
        elif centre.min() > 0:
            centre, scale = np.zeros_like(centre), centre
        else:
            raise ValueError(f"y averages {centre.min():.3g}; log_mean needs a positive mean")
        middle = distinct.mean(0)
        scaling = _Scaling(
            middle, _nonzero(distinct.std(0), middle), centre, scale, np.ndim(y) == 1
        )
        return scaling, training.Problem(
            (distinct - middle) / scaling.x_scale,
            index,
            (values - centre) / scale,
            counts,
            np.random.SeedSequence(whole_number("seed", seed, 0)).spawn(self.members),
        )


def _matrix(name: str, values: Any) -> Array:
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
    array = finite_array(name, values)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"{name} has shape {array.shape}; it must be (n,) or (n, columns), n ≥ 1")
    return array.reshape(len(array), -1)


def _nonzero(scale: Array, centre: Array) -> Array:
    """A constant column has no spread but rounding, so it is scaled by its size."""
    return np.where(scale > 1e-13 * np.abs(centre), scale, np.where(centre, np.abs(centre), 1.0))


def _checked_device(name: str | torch.device | None) -> torch.device | None:
    if name is None:
        return None
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device is {name!r}; it must be 'cpu' or 'cuda'")
    device = torch.device(name)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device is {name!r}, but torch finds no CUDA device")
    return device
