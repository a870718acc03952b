"""A fitted network as named fields, which hold no trace of how the code packs its weights."""

from typing import Any

import numpy as np
import torch

from fymdn.checks import Array
from fymdn.mdn.fitted import Convergence, Fitted, Scaling
from fymdn.mdn.mixture import NARROWEST, WIDEST, Mixture
from fymdn.mdn.network import Network
from fymdn.mdn.posterior import Posterior
from fymdn.storage.schema import Numbers, OneOf

_SCALING = "standardised = (value - centre) / scale"
_READOUT = "sum over factors (1, *linear_inputs) of factor * (weights @ nodes + bias)"
_LOGITS = "log(share) + constant"
# What the means' and the widths' readouts give, without and with `log_mean`.
_MEANS, _WIDTHS = ("mean", "log(mean)"), ("log(sd)", "log(sd / mean)")
_DRAW = (
    "for standard normal u, and v for each readout: hidden weights + hidden @ u, and "
    "readout weights + shared @ u + own @ v; in order of layer or factor, then node, biases last"
)


def _readout(gives: Any, *axes: str) -> dict[str, Any]:
    return {
        "gives": gives,
        "weights": Numbers("members", *axes, "factors", "last nodes"),
        "biases": Numbers("members", *axes, "factors"),
    }


def _roots(*axes: str) -> dict[str, Any]:
    return {
        "shared": Numbers("members", *axes, "readout weights", "u"),
        "own": Numbers("members", *axes, "readout weights", "readout weights"),
    }


SCHEMA = {
    "input_names": OneOf([str], None),
    "input_centres": Numbers("inputs"),
    "input_scales": Numbers("inputs"),
    "target_names": OneOf([str], None),
    "target_centres": Numbers("targets"),
    "target_scales": Numbers("targets"),
    "target_is_scalar": bool,
    "scaling": _SCALING,
    "linear_inputs": [int],
    "readout": _READOUT,
    "means": _readout(OneOf(*_MEANS), "components", "targets"),
    "widths": _readout(OneOf(*_WIDTHS), "components", "targets"),
    "logits": OneOf(_readout(_LOGITS, "components"), None),
    "hidden_layers": [
        {
            "activation": "tanh",
            "weights": Numbers("members", "nodes", "nodes before"),
            "biases": Numbers("members", "nodes"),
        }
    ],
    "posterior": OneOf(
        None,
        {
            "draw": _DRAW,
            "hidden": Numbers("members", "hidden weights", "u"),
            "means": _roots("components", "targets"),
            "widths": _roots("components", "targets"),
            "logits": OneOf(_roots("components"), None),
        },
    ),
    "width_limits": {"least": NARROWEST, "most": WIDEST},
    "training": {"max_steps": int, "tolerance": float},
    "convergence": {
        "converged_members": int,
        "steps": int,
        "negative_log_likelihood_per_sample": float,
    },
}


def to_state(fit: Fitted, max_steps: int, tolerance: float) -> dict[str, Any]:
    scaling = fit.scaling
    return {
        "input_names": scaling.x_names and list(scaling.x_names),
        "input_centres": scaling.x_centre,
        "input_scales": scaling.x_scale,
        "target_names": scaling.y_names and list(scaling.y_names),
        "target_centres": scaling.y_centre,
        "target_scales": scaling.y_scale,
        "target_is_scalar": scaling.scalar,
        "scaling": _SCALING,
        "linear_inputs": list(fit.network.linear_inputs),
        "readout": _READOUT,
        **_layers(fit.network, fit.mixture, fit.weights),
        "posterior": fit.posterior and _posterior(fit.mixture, fit.posterior),
        "width_limits": {"least": NARROWEST, "most": WIDEST},
        "training": {"max_steps": max_steps, "tolerance": tolerance},
        "convergence": {
            "converged_members": fit.convergence.converged,
            "steps": fit.convergence.steps,
            "negative_log_likelihood_per_sample": fit.convergence.loss,
        },
    }


def from_state(state: dict[str, Any]) -> Fitted:
    """The fit in a state that meets SCHEMA."""
    members, components, targets = state["means"]["biases"].shape[:3]
    inputs, linear = len(state["input_scales"]), tuple(state["linear_inputs"])
    hidden = tuple(layer["biases"].shape[1] for layer in state["hidden_layers"])
    rules = {
        "hidden_layers": len(hidden) > 0,
        "input_names": state["input_names"] is None or len(state["input_names"]) == inputs,
        "target_names": state["target_names"] is None or len(state["target_names"]) == targets,
        "input_scales": (state["input_scales"] > 0).all(),
        "target_scales": (state["target_scales"] > 0).all(),
        "target_is_scalar": targets == 1 or not state["target_is_scalar"],
        "linear_inputs": all(0 <= i < inputs for i in linear),
        "widths.gives": (state["means"]["gives"], state["widths"]["gives"])
        in zip(_MEANS, _WIDTHS, strict=True),
        "logits": (state["logits"] is None) == (components == 1),
        "posterior.logits": not state["posterior"]
        or (state["posterior"]["logits"] is None) == (components == 1),
    }
    if broken := [field for field, kept in rules.items() if not kept]:
        raise ValueError(f"field {broken[0]} does not suit the rest of its network")

    mixture = Mixture(components, targets, log_mean=state["means"]["gives"] == "log(mean)")
    network = Network(inputs, hidden, mixture.size, linear)
    weights = np.zeros((members, network.size))
    _fill(_layers(network, mixture, weights), state, "")
    posterior = None
    if state["posterior"]:
        rows, shared = (
            (members, mixture.size, network.feature_size),
            state["posterior"]["hidden"].shape[2],
        )
        shapes = (
            (members, network.body_size, shared),
            (*rows, shared),
            (*rows, network.feature_size),
        )
        posterior = Posterior(*(torch.zeros(shape, dtype=torch.float64) for shape in shapes))
        _fill(_posterior(mixture, posterior), state["posterior"], "posterior")
    scaling = Scaling(
        x_centre=state["input_centres"],
        x_scale=state["input_scales"],
        y_centre=state["target_centres"],
        y_scale=state["target_scales"],
        scalar=state["target_is_scalar"],
        x_names=state["input_names"] and tuple(state["input_names"]),
        y_names=state["target_names"] and tuple(state["target_names"]),
    )
    end = state["convergence"]
    convergence = Convergence(
        networks=members,
        converged=end["converged_members"],
        steps=end["steps"],
        loss=end["negative_log_likelihood_per_sample"],
    )
    return Fitted(network, mixture, scaling, weights, convergence, posterior)


def _layers(network: Network, mixture: Mixture, weights: Array) -> dict[str, Any]:
    """Named views into the packed weights: saving reads them, and loading fills them."""

    def split(block: torch.Tensor) -> dict[str, Array]:
        return {"weights": block[..., :-1].numpy(), "biases": block[..., -1].numpy()}

    packed = torch.from_numpy(weights)
    readout = network.readout(packed).unflatten(2, (-1, network.hidden[-1] + 1))
    means, widths, logits = mixture.parts(readout)
    return {
        "hidden_layers": [{"activation": "tanh", **split(own)} for own in network.layers(packed)],
        "means": {"gives": _MEANS[mixture.log_mean], **split(means)},
        "widths": {"gives": _WIDTHS[mixture.log_mean], **split(widths)},
        "logits": None if logits is None else {"gives": _LOGITS, **split(logits)},
    }


def _posterior(mixture: Mixture, posterior: Posterior) -> dict[str, Any]:
    """Named views into the posterior, like `_layers`."""
    means, widths, logits = (
        None if shared is None or own is None else {"shared": shared.numpy(), "own": own.numpy()}
        for shared, own in zip(
            mixture.parts(posterior.cross), mixture.parts(posterior.rows), strict=True
        )
    )
    hidden = posterior.body.numpy()
    return {"draw": _DRAW, "hidden": hidden, "means": means, "widths": widths, "logits": logits}


def _fill(views: Any, values: Any, field: str) -> None:
    """Copy each array of `values` into the view of the same name."""
    if isinstance(views, dict):
        for name, view in views.items():
            _fill(view, values[name], f"{field}.{name}".lstrip("."))
    elif isinstance(views, list):
        for i, view in enumerate(views):
            _fill(view, values[i], f"{field}[{i}]")
    elif isinstance(views, np.ndarray):
        if values.shape != views.shape:
            raise ValueError(
                f"field {field} has shape {values.shape}; its network needs {views.shape}"
            )
        views[:] = values
