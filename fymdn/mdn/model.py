"""The public face of the Mixture Density Network."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch.distributions import Categorical, Independent, Normal
from tqdm import tqdm

from fymdn import storage
from fymdn.checks import Array, finite_array, whole_number
from fymdn.mdn import columns, prediction, saved, training
from fymdn.mdn.fitted import Convergence, Fitted, Scaling
from fymdn.mdn.mixture import Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.posterior import Posterior
from fymdn.mdn.targets import distinct_rows


class MDN:
    """A Mixture Density Network: p(y | x) = Σ_k α_k(x) N(μ_k(x), σ_k(x)).

    It learns from the data how flexible to be, and its predictions include the uncertainty of
    its weights.

    Args:
        components: Gaussians in the mixture.
        hidden: Nodes in each tanh layer.
        members: Networks in the ensemble, which the prediction pools. By default 4, and fewer
            where the data are plentiful or the network is large.
        bayesian: If False, fit by maximum likelihood with a fixed, weak prior, and predict with
            the best weights alone. That needs many samples at each input. There is then one
            member by default, and each of several has its own bootstrap weights.
        log_mean: Learn log μ and log(σ/μ), for positive means that span decades. Single
            samples may still be negative.
        linear_inputs: Columns of x on which the output weights depend linearly, so that the
            trend along them carries on beyond the data.
        device: Where to train: "cpu", which is the default, or "cuda".
        max_steps: The most training steps.
        tolerance: Stop when ten steps gain less log evidence a sample than this, or than 4
            times this for a mixture. Without `bayesian`, the log-likelihood is judged.

    >>> rng = np.random.default_rng(0)
    >>> x = np.repeat(np.linspace(0, 3, 30), 200)
    >>> mdn = MDN(components=1, hidden=(10,)).fit(x, rng.normal(np.sin(x), 0.1), seed=0)
    >>> at_peak = mdn.predict([np.pi / 2])
    >>> print(f"{at_peak.mean.item():.1f} ± {at_peak.stddev.item():.2f}")
    1.0 ± 0.10
    """

    SCHEMA: ClassVar[dict[str, Any]] = saved.SCHEMA

    def __init__(
        self,
        components: int = 1,
        hidden: Sequence[int] | int = (20,),
        *,
        members: int | None = None,
        bayesian: bool = True,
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
        self._members_asked = None if members is None else whole_number("members", members)
        self.bayesian = bool(bayesian)
        self.log_mean = bool(log_mean)
        self.linear_inputs = tuple(whole_number("linear_inputs", i, 0) for i in linear_inputs)
        self.device = _checked_device(device or "cpu")
        self.max_steps = whole_number("max_steps", max_steps)
        if not tolerance > 0:
            raise ValueError(f"tolerance is {tolerance!r}; it must be positive")
        self.tolerance = float(tolerance)
        self._fit: Fitted | None = None

    def __repr__(self) -> str:
        verdict = "Not fitted." if self._fit is None else self.convergence
        shape = f"components={self.components}, hidden={self.hidden}, members={self.members}"
        return f"MDN({shape}). {verdict}"

    @property
    def members(self) -> int | None:
        """Networks in the ensemble. If that was left to the data, it is None until the fit."""
        return self._members_asked if self._fit is None else len(self._fit.weights)

    @property
    def convergence(self) -> Convergence:
        """How training ended. It is true if the fit converged."""
        return self._fitted().convergence

    @property
    def weight_count(self) -> int:
        """Weights in one fitted network."""
        return self._fitted().network.size

    def fit(self, x: Any, y: Any, *, seed: int = 0, weights: Any = None) -> Self:
        """Fit the network, and return it.

        Args:
            x: Inputs of shape (n,) or (n, inputs), in any units. A DataFrame's column names are
                kept, and a DataFrame given later is matched by them.
            y: Targets of shape (n,) or (n, outputs). Predictions come in their units.
            seed: For the starting weights, and for any bootstrap.
            weights: For each row, the number of samples that it stands for. If they are only
                relative, scale them to a mean of 1.
        """
        self._fit = self.fit_many([(x, y, weights)], seeds=[seed], progress=False)[0]._fit
        return self

    def fit_many(
        self, data: Sequence[tuple[Any, ...]], *, seeds: Sequence[int], progress: bool = True
    ) -> list[Self]:
        """Return a fitted copy for each (x, y) or (x, y, weights) in `data`.

        Data sets with the same distinct inputs train as one batch, which is much faster.

        Args:
            data: Tuples of the arguments of `fit`.
            seeds: One for each tuple.
            progress: Whether to show a progress bar.
        """
        if len(seeds) != len(data):
            raise ValueError(f"there are {len(data)} data sets but {len(seeds)} seeds")
        prepared = [self._prepare(seed, *item) for seed, item in zip(seeds, data, strict=True)]
        alike = defaultdict(list)
        for i, (scaling, problem) in enumerate(prepared):
            layout = np.bincount(problem.index).tobytes() if self.components > 1 else b""
            network, mixture = self._layout(scaling)
            members = self._members(network, problem)
            alike[network, mixture, members, problem.inputs.tobytes(), layout].append(i)

        fitted = [copy.copy(self) for _ in data]
        total = sum(members * len(group) for (_, _, members, *_), group in alike.items())
        with tqdm(total=total, unit=" networks", delay=1, disable=not progress) as bar:
            for (network, mixture, members, *_), group in alike.items():
                settings = training.Settings(
                    members, self.bayesian, self.device, self.max_steps, self.tolerance
                )
                problems = [prepared[i][1] for i in group]
                results = training.train_in_batches(
                    network, mixture, problems, settings, bar.update
                )
                for i, (loss, weights, steps, converged, *root) in zip(group, results, strict=True):
                    scaling = prepared[i][0]
                    loss_in_y = float(loss.mean() + np.log(scaling.y_scale).sum())
                    end = Convergence(members, int(converged.sum()), int(steps.max()), loss_in_y)
                    posterior = Posterior(*(part.clone() for part in root)) if root else None
                    fit = Fitted(network, mixture, scaling, weights.numpy(), end, posterior)
                    fitted[i]._fit = fit
        return fitted

    def predict(self, x: Any) -> prediction.Prediction:
        """The distribution of a new y at each row of x, in the units of y, on the CPU.

        It holds the scatter of the data and the uncertainty of the weights.
        """
        scaling = self._fitted().scaling
        weight, mean, width = (
            torch.from_numpy(part) for part in prediction.pooled(self._fitted(), self._scaled(x))
        )
        gaussians = (
            Normal(mean[..., 0], width[..., 0])
            if scaling.scalar
            else Independent(Normal(mean, width), 1)
        )
        distribution = prediction.Prediction(Categorical(weight), gaussians)
        distribution.target_names = scaling.y_names
        return distribution

    def quantiles(self, x: Any, levels: Any) -> Array:
        """Quantiles of each output, in the units of y: the axes of `levels`, then those of y.

        Args:
            x: Inputs, as for `fit`.
            levels: Probabilities between 0 and 1.
        """
        levels = finite_array("levels", levels)
        if len(outside := levels[(levels <= 0) | (levels >= 1)]):
            raise ValueError(f"levels holds {outside[0]:g}; each must lie between 0 and 1")
        weight, mean, width = prediction.pooled(self._fitted(), self._scaled(x))
        found = prediction.quantiles(
            weight[:, None], mean.swapaxes(1, 2), width.swapaxes(1, 2), levels
        )
        return found[..., 0] if self._fitted().scaling.scalar else found

    def uncertainty(self, x: Any) -> prediction.Uncertainty:
        """The two parts of the standard deviation of `predict`, in the units and shape of y.

        `scatter` is that of the data, which more data would not reduce. `fit` is what is not
        known of the mean. Their squares add up to the variance.

        Args:
            x: Inputs, as for `fit`.
        """
        fit = self._fitted()
        parts = prediction.uncertainty(fit, self._scaled(x))
        return prediction.Uncertainty(*(p[:, 0] if fit.scaling.scalar else p for p in parts))

    def mixtures(self, x: Any, *, draws: int = 0) -> tuple[Array, Array, Array]:
        """Each member's mixture at each row of x, as (α, μ, σ), with its best weights.

        α has the shape (members, n, components). μ and σ are in the units of y, and have a further
        axis for the outputs.

        Args:
            x: Inputs, as for `fit`.
            draws: If given, each member is replaced by this many pairs of draws from its
                posterior, which are the same in every call. A fit without one ignores this.
        """
        return prediction.mixtures(self._fitted(), self._scaled(x), whole_number("draws", draws, 0))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted network to `path`, for `fymdn.load`."""
        storage.save(path, "mdn", self.state())

    def state(self) -> dict[str, Any]:
        """The fitted network as the fields of SCHEMA, for `from_state`."""
        return saved.to_state(self._fitted(), self.max_steps, self.tolerance)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        fit = saved.from_state(state)
        mdn = cls(
            fit.mixture.components,
            fit.network.hidden,
            members=len(fit.weights),
            bayesian=fit.posterior is not None,
            log_mean=fit.mixture.log_mean,
            linear_inputs=fit.network.linear_inputs,
            max_steps=state["training"]["max_steps"],
            tolerance=state["training"]["tolerance"],
        )
        mdn._fit = fit
        return mdn

    def _scaled(self, x: Any) -> torch.Tensor:
        """The network's inputs, (D, N)."""
        scaling = self._fitted().scaling
        inputs = columns.matrix("x", columns.in_order("x", x, scaling.x_names))
        if inputs.shape[1] != len(scaling.x_scale):
            raise ValueError(
                f"x has shape {inputs.shape}; the fit had {len(scaling.x_scale)} inputs"
            )
        return torch.from_numpy(((inputs - scaling.x_centre) / scaling.x_scale).T)

    def _fitted(self) -> Fitted:
        if self._fit is None:
            raise ValueError("this MDN is not fitted; call fit(x, y) first")
        return self._fit

    def _members(self, network: Network, problem: training.Problem) -> int:
        if self._members_asked is not None:
            return self._members_asked
        return training.default_members(network, problem) if self.bayesian else 1

    def _layout(self, scaling: Scaling) -> tuple[Network, Mixture]:
        mixture = Mixture(self.components, len(scaling.y_scale), self.log_mean)
        return Network(len(scaling.x_scale), self.hidden, mixture.size, self.linear_inputs), mixture

    def _prepare(
        self, seed: int, x: Any, y: Any, weights: Any = None
    ) -> tuple[Scaling, training.Problem]:
        inputs, values = columns.matrix("x", x), columns.matrix("y", y)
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
        scaling = Scaling(
            x_centre=middle,
            x_scale=_nonzero(distinct.std(0), middle),
            y_centre=centre,
            y_scale=scale,
            scalar=np.ndim(y) == 1,
            x_names=columns.names("x", x),
            y_names=columns.names("y", y),
        )
        return scaling, training.Problem(
            (distinct - middle) / scaling.x_scale,
            index,
            (values - centre) / scale,
            counts,
            whole_number("seed", seed, 0),
        )


def _nonzero(scale: Array, centre: Array) -> Array:
    """A constant column has no spread but rounding, so it is scaled by its size."""
    return np.where(scale > 1e-13 * np.abs(centre), scale, np.where(centre, np.abs(centre), 1.0))


def _checked_device(name: str | torch.device) -> torch.device:
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device is {name!r}; it must be 'cpu' or 'cuda'")
    device = torch.device(name)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device is {name!r}, but torch finds no CUDA device")
    return device
