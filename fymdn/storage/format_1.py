"""Files of format 1, rewritten as format 2.

Format 1 left the meaning of its numbers to the code of its day. That meaning is spelt out here,
and so this module takes no layout and no constant from the models.
"""

from typing import Any

import numpy as np

State = dict[str, Any]
_INPUTS = [
    "(Z - 93) / 3",
    "(A - 239) / 5",
    "((A - 239) / 12)^2",
    "(E* - 8) / 8",
    "2 exp(-E* / 5) - 0.5",
]
_MODES = ("symmetric", "standard I", "standard II", "standard III")
_EVALUATION_MEANING = {
    "coefficients": "shared, then nucleus, then energy terms, each in the order of terms",
    "covariance": "R @ R.T, with R = std[:, None] * correlation_root",
    "network": "typical + variation * (bias + x @ direct + tanh(x @ inner + inner_bias) @ outer)",
    "modes": ", ".join(
        f"({what}, {mode})"
        for what, first in (("log weight", 0), ("log width in u", 0), ("heavy mass in u", 1))
        for mode in _MODES[first:]
    ),
    "witness": "the yields at each stage at 7 MeV, for mean + std * cos(index)",
    "noises": "levels of (Y / 0.06) ** exponent: for detectors 1 and 0, for products 1.6",
}


def from_version_1(kind: str, state: State) -> State:
    """The format-2 state of a model that was saved in format 1."""
    return {"evaluation": _evaluation, "mass-energy": _mass_energy, "samples": _samples}[kind](
        state
    )


def _evaluation(old: State) -> State:
    """Its curves were at a resolution of 4.5 u, and folded about one centre for all chances."""
    source, all_sizes = old["systematics"], old["sizes"]
    general = "weights" in source
    terms = _terms(all_sizes[""] if general else next(iter(all_sizes.values())))
    nothing = {"mean": np.zeros(0), "std": np.zeros(0), "correlation_root": np.zeros((0, 0))}
    reactions = {}
    for name, (mean, root) in old["posteriors"].items():
        members = source["blind"].get(name, range(40)) if general else []
        own = _terms(all_sizes[name]) if name in all_sizes else []
        sizes = {f"{t['of']}: {t['level']} {t['name']}": t["size"] for t in own}
        reactions[name] = _belief(mean, root.astype(float), list(members)) | {
            "sizes": sizes,
            "witness": None,
        }

    sets = dict(old["sets"])
    count, sketches = len(sets["dataset"]), []
    for quantity, (masses, values) in zip(sets["quantity"], sets.pop("fingerprint"), strict=True):
        blank = [np.nan] * len(masses)
        sketches.append([masses, values, blank] if quantity == "yield" else [masses, blank, values])
    sets |= {
        "stage": ["pre-neutron"] * count,
        "instrument": ["detector"] * count,
        "sketch": sketches,
    }
    sets |= {
        column: [np.nan] * count for column in ("scale", "author", "year", "reference", "points")
    }
    blank = [np.nan] * len(old["experiments"]["verdict"])
    return {
        "meaning": _EVALUATION_MEANING,
        "curve_resolution_fwhm_u": 4.5,
        "systematics": {
            "inputs": _INPUTS,
            "weights": source["weights"],
            "typical": np.array(
                [-4.0, -1.2, 0.0, -2.5, *np.log([10.0, 3.3, 5.2, 6.0]), 134.8, 140.5, 146.0]
            ),
            "variation": np.array([2.0, 0.8, 0.2, 0.8, 0.05, 0.1, 0.1, 0.1, 0.6, 1.2, 1.5]),
            "members_blind_to": source["blind"],
        }
        if general
        else {"modes_and_slopes_per_mev": source["lines"]},
        "terms": terms,
        "energy_knots_mev": [0, 1, 2.2, 3.7, 5.5, 8, 12, 16, 20],
        "tail_ceiling_yield": np.inf,
        "chances": {
            "energies_mev": [5.5, 7.5, 11.5, 16, 20],
            "prefission_neutrons": [0, 0.5, 0.55, 1.3, 1.5],
        },
        "sawtooth": None,
        "typical_detector": {"fwhm_u": 4.5, "stray_share": 0, "stray_width_over_core": 1},
        "noise_levels": {"detectors": old["noises"] * [0.06, 1]},
        "calibration_factors": {"detectors": old["scatter_factor"]},
        "reactions": reactions,
        "reactions_before_added": {},
        "shared": nothing | {"sizes": {}, "witness": None},
        "sets": sets,
        "experiments": old["experiments"] | {"resolution_error_u": blank, "probability": blank},
        "findings": old["findings"],
        "added": {},
    }


def _terms(sizes: dict[str, float]) -> list[State]:
    def basis(
        kind: str, stop: float = 0, spacing: float = 1, growth: float = 0, **other: Any
    ) -> State:
        return {
            "kind": kind,
            "along": "distance",
            "first_centre_u": 0,
            "last_centre_u": stop,
            "spacing_u": spacing,
            "width_in_spacings": 0.85,
            "growth_exponent": growth,
            "floor_yield": 1e-3 if kind == "bumps" else 3e-6,
            "times": "one",
            "columns": 1,
            "growth_at_mass_230": 0,
        } | other

    shapes = {
        "ensemble": ("log Y", basis("ensemble", columns=40), "the members' spread"),
        "shift": ("log Y", basis("shift"), "u"),
        "blur": ("log Y", basis("blur"), "u²"),
        "broad": ("log Y", basis("bumps", 60, 6), "log Y"),
        "smooth": ("log Y", basis("bumps", 56, 4, 0.7), "log Y"),
        "fine": ("log Y", basis("bumps", 42, 1.5, 0.5), "log Y"),
        "scale": ("log scale", basis("constant"), "log Y"),
        "translation": ("log Y", basis("translation"), "u"),
        "background": ("background", basis("constant"), "per fission"),
        "total mass": ("log Y", basis("translation", times="prefission neutrons"), "u a neutron"),
    }
    sizes = sizes | {"curve total mass": 0.4}
    return [
        {
            "level": level,
            "of": "nature" if level in ("nucleus", "energy") else "detectors",
            "name": name,
            "acts_on": acts_on,
            "basis": columns,
            "size": sizes[f"{level} {name}"],
            "unit": unit,
            "learned": name != "total mass" and level != "energy",
        }
        for level in ("nucleus", "energy", "experiment", "curve")
        for name, (acts_on, columns, unit) in shapes.items()
        if f"{level} {name}" in sizes
    ]


def _belief(mean: np.ndarray, root: np.ndarray, members: list[int]) -> State:
    """The order was 57 nucleus columns, the blind members, then 136 energy columns if induced.

    Now all 40 members come first. Coefficients that did not exist have no effect on the curve.
    """
    energy = len(mean) - 57 - len(members)
    places = np.r_[40 + np.arange(57), members, 97 + np.arange(energy)].astype(int)
    whole_mean, covariance = np.zeros(233), np.eye(233)
    whole_mean[places], covariance[np.ix_(places, places)] = mean, root @ root.T
    std = np.sqrt(covariance.diagonal())
    return {
        "mean": whole_mean,
        "std": std,
        "correlation_root": np.linalg.cholesky(covariance / np.outer(std, std)),
    }


def _samples(old: State) -> State:
    return {
        "recipe": old["recipe"],
        "network_target": "yield per fission",
        "reactions": [
            {
                "reaction": domain["reaction"],
                "masses_u": domain["support"],
                "lowest_energy_mev": domain["lowest_mev"],
                "highest_energy_mev": domain["highest_mev"],
                "symmetric": domain["symmetric"],
                "normalised": domain["normalised"],
                "correlation": None,
                "network": _network(
                    network, "distance_from_symmetry_u" if domain["symmetric"] else "mass_u"
                ),
            }
            for domain, network in zip(old["domains"], old["networks"], strict=True)
        ],
    }


def _mass_energy(old: State) -> State:
    return {
        "reaction": old["reaction"],
        "masses_u": old["masses"],
        "energies_mev": old["energies_mev"],
        "shares_of_events": old["shares"],
        "network_target": "total kinetic energy in MeV",
        "network": _network(old["network"], "mass_u"),
    }


def _network(old: State, first_input: str) -> State:
    """Each member was one row: the hidden layers node by node, then the readout output by output.

    A node's bias came after its weights. The outputs were the means, the widths and, for more
    than one component, the logits. A second input was always the energy.
    """
    options, scaling, rest = old["options"], old["scaling"], old["weights"]
    inputs, targets = len(scaling["x_scale"]), len(scaling["y_scale"])
    components, log_mean = options["components"], options["log_mean"]

    def take(*shape: int) -> State:
        nonlocal rest
        block, rest = np.split(rest, [np.prod(shape)], axis=1)
        block = block.reshape(options["members"], *shape)
        return {"weights": block[..., :-1], "biases": block[..., -1]}

    sizes = [inputs, *options["hidden"]]
    layers = [take(nodes, sizes[i] + 1) for i, nodes in enumerate(options["hidden"])]
    features = (1 + len(options["linear_inputs"]), sizes[-1] + 1)
    means, widths = (take(components, targets, *features) for _ in range(2))
    logits = take(components, *features) if components > 1 else None
    if rest.size:
        raise ValueError("field weights holds more numbers than the network has weights")
    return {
        "input_names": [first_input, "energy_mev"][:inputs],
        "input_centres": scaling["x_centre"],
        "input_scales": scaling["x_scale"],
        "target_names": None,
        "target_centres": scaling["y_centre"],
        "target_scales": scaling["y_scale"],
        "target_is_scalar": scaling["scalar"],
        "scaling": "standardised = (value - centre) / scale",
        "hidden_layers": [{"activation": "tanh", **layer} for layer in layers],
        "linear_inputs": options["linear_inputs"],
        "readout": "sum over factors (1, *linear_inputs) of factor * (weights @ nodes + bias)",
        "means": {"gives": "log(mean)" if log_mean else "mean", **means},
        "widths": {"gives": "log(sd / mean)" if log_mean else "log(sd)", **widths},
        "logits": logits and {"gives": "log(share) + constant", **logits},
        "width_limits": {"least": 1e-6, "most": 1e4},
        # Format 1 did not keep these, and loaded a network with their defaults.
        "training": {"max_steps": 2000, "tolerance": 5e-4},
        "convergence": {
            "converged_members": old["convergence"]["converged"],
            "steps": old["convergence"]["steps"],
            "negative_log_likelihood_per_sample": old["convergence"]["loss"],
        },
    }
