"""An evaluation in a file of format 2, which holds its whole model and not only coefficients."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fymdn.evaluation import shapes, systematics, terms
from fymdn.evaluation.belief import WITNESS_MEV, Belief
from fymdn.evaluation.model import Detector, Model
from fymdn.evaluation.scatter import Scatter
from fymdn.evaluation.scission import terms as scission
from fymdn.evaluation.scission import witness
from fymdn.evaluation.scission.model import Part, PartModel
from fymdn.evaluation.shapes import Basis
from fymdn.evaluation.systematics import OwnModes, Systematics
from fymdn.evaluation.terms import Term
from fymdn.physics.chances import Chances, MeanChance
from fymdn.physics.neutrons import Sawtooth
from fymdn.storage.schema import Numbers, OneOf

if TYPE_CHECKING:
    from fymdn.evaluation.result import Evaluation

State = dict[str, Any]
# For each plain record: {its field in a file: (the attribute, its schema)}.
Fields = dict[str, tuple[str, Any]]
_BASIS: Fields = {
    "kind": ("kind", OneOf(*shapes.KINDS)),
    "along": ("along", OneOf("distance", "heavy mass", "mass")),
    "first_centre_u": ("start", float),
    "last_centre_u": ("stop", float),
    "spacing_u": ("spacing", float),
    "width_in_spacings": ("width", float),
    "growth_exponent": ("growth", float),
    "floor_yield": ("floor", float),
    "times": ("times", OneOf(*shapes.FACTORS)),
    "columns": ("count", int),
    "growth_at_mass_230": ("remote", float),
}
_TERM: Fields = {
    "level": ("level", OneOf(*terms.EVALUATED, *terms.PRIVATE)),
    "of": ("of", OneOf(terms.NATURE, *terms.METHODS)),
    "name": ("name", str),
    "acts_on": ("acts_on", OneOf(*terms.QUANTITIES)),
    "size": ("size", float),
    "unit": ("unit", str),
    "learned": ("learned", bool),
}
_CHANCES: Fields = {
    "threshold_mev": ("threshold_mev", float),
    "threshold_per_fissility": ("threshold_per_fissility", float),
    "thresholds_mev": ("thresholds_mev", {str: float}),
    "onset_width_mev": ("onset_width_mev", float),
    "neutron_energy_mev": ("neutron_energy_mev", float),
    "fission_logit": ("logit", float),
    "fission_logit_per_fissility": ("logit_per_fissility", float),
    "fission_logit_per_mev": ("logit_per_mev", float),
}
_MEAN_CHANCE: Fields = {
    "energies_mev": ("energies_mev", [float]),
    "prefission_neutrons": ("lost", [float]),
}
_SAWTOOTH: Fields = {
    "cold_nubar_by_power_of_z_minus_92": ("nubar", [float]),
    "nubar_per_u": ("nubar_per_mass", float),
    "nubar_per_mev": ("nubar_per_mev", float),
    "light_shell_u": ("light_shell", float),
    "heavy_shell_u": ("heavy_shell", float),
    "neutrons_at_shell": ("at_shell", float),
    "neutrons_per_u": ("per_mass", float),
    "heavy_share_of_heat": ("heavy_share", float),
    "variance_by_power_of_neutrons": ("variance", [float]),
}
_DETECTOR: Fields = {
    "fwhm_u": ("fwhm_u", float),
    "stray_share": ("stray_share", float),
    "stray_width_over_core": ("stray_width", float),
}
_LAWS: Fields = {
    "distance_over_radii_by_mode_fm": ("distances_fm", [float]),
    "tke_width_by_mode_mev": ("widths_mev", [float]),
    "tke_recoil_sigma_mev": ("recoil_mev", float),
    "tke_resolution_sigma_mev": ("resolution_mev", float),
    "polarisation_charges": ("polarisation", float),
    "taper_u": ("taper_u", float),
    "charge_width": ("charge_width", float),
    "pairing": ("pairing", float),
    "log_pairing_per_fissility": ("pairing_per_fissility", float),
    "log_pairing_per_10_mev": ("pairing_per_heat", float),
}
_SCISSION_MEANING = {
    "given": "the modes' shares, chances, Y(A) and neutrons of the masses in this file",
    "tke": "each mode: 1.44 Z_L Z_H / (distance (A_L^(1/3) + A_H^(1/3))) MeV + surplus",
    "surplus": "the mean over Y(A) of Q + E* - neutrons * (S_2n / 2 + 1.3) - 6.8 MeV - the rest",
    "charge": "log p = -(Z - Zp)^2 / (2 width^2) + (-1)^Z_L (pairing + |t| light) + |t| tin",
    "zp": "A Z_c / A_c - t polarisation, with t = tanh((A - A_c / 2) / taper)",
    "witness": witness.MEANING,
}
# Statements of what the numbers mean. A file that says otherwise is refused.
_MEANING = {
    "coefficients": "shared, then nucleus, then energy terms, each in the order of terms",
    "covariance": "R @ R.T, with R = std[:, None] * correlation_root",
    "network": "typical + variation * (bias + x @ direct + tanh(x @ inner + inner_bias) @ outer)",
    "modes": ", ".join(f"({name})" for name in systematics.OUTPUTS),
    "witness": f"the yields at each stage at {WITNESS_MEV:g} MeV, for mean + std * cos(index)",
    "noises": "levels of (Y / 0.06) ** exponent: for detectors 1 and 0, for products 1.6",
}
_WEIGHTS = {
    "inner": Numbers("members", "inputs", "nodes"),
    "inner_bias": Numbers("members", "one", "nodes"),
    "outer": Numbers("members", "nodes", "outputs"),
    "direct": Numbers("members", "inputs", "outputs"),
    "bias": Numbers("members", "one", "outputs"),
}
_BELIEF = {
    "mean": Numbers("coefficients"),
    "std": Numbers("coefficients"),
    "correlation_root": Numbers("coefficients", "coefficients"),
    "sizes": {str: float},
    "witness": OneOf(None, Numbers("stages", "masses")),
}
_TABLES = ("sets", "experiments", "findings", "added")


def _schema(fields: Fields) -> State:
    return {name: schema for name, (_, schema) in fields.items()}


_PART = {
    "laws": _schema(_LAWS),
    "terms": [
        _schema(_TERM)
        | {"of": OneOf(terms.NATURE, *scission.METHODS), "acts_on": OneOf(*scission.QUANTITIES)}
        | {
            "basis": _schema(_BASIS)
            | {"kind": OneOf(*scission.KINDS), "times": OneOf(*scission.FACTORS)}
        }
    ],
    "energy_knots_mev": [float],
    "witness": Numbers("curves", "witness masses"),
    "reactions": {str: _BELIEF},
    "reactions_before_added": {str: _BELIEF},
    "shared": _BELIEF,
}
_MASSES = {
    "meaning": _MEANING,
    "curve_resolution_fwhm_u": float,
    "tail_ceiling_yield": float,
    "systematics": OneOf(
        {
            "inputs": [OneOf(*systematics.INPUTS)],
            "weights": _WEIGHTS,
            "typical": Numbers("outputs"),
            "variation": Numbers("outputs"),
            "members_blind_to": {str: [int]},
        },
        {"modes_and_slopes_per_mev": {str: Numbers("two", "outputs")}},
    ),
    "terms": [_schema(_TERM) | {"basis": _schema(_BASIS)}],
    "energy_knots_mev": [float],
    "chances": OneOf(_schema(_CHANCES), _schema(_MEAN_CHANCE)),
    "sawtooth": OneOf(None, _schema(_SAWTOOTH)),
    "typical_detector": _schema(_DETECTOR),
    "noise_levels": {str: Numbers("experiments", "noises")},
    "calibration_factors": {str: float},
    "reactions": {str: _BELIEF},
    "reactions_before_added": {str: _BELIEF},
    "shared": _BELIEF,
    **{name: {str: [Any]} for name in _TABLES},
}
# A file of an evaluation without kinetic energies and charges has no field for them. They are
# checked first, before the masses' shared belief has set the length of the axis "coefficients".
SCHEMA = OneOf(_MASSES, {"scission_meaning": _SCISSION_MEANING, "scission": {str: _PART}} | _MASSES)


def state(evaluation: "Evaluation") -> State:
    model, source = evaluation.model, evaluation.model.systematics
    return {
        "meaning": _MEANING,
        "curve_resolution_fwhm_u": model.fwhm_u,
        "systematics": {"modes_and_slopes_per_mev": source.lines}
        if isinstance(source, OwnModes)
        else {
            "inputs": source.inputs,
            "weights": source.weights,
            "typical": source.typical,
            "variation": source.variation,
            "members_blind_to": source.blind,
        },
        "terms": [_written(t, _TERM) | {"basis": _written(t.basis, _BASIS)} for t in model.terms],
        "energy_knots_mev": model.knots_mev,
        "tail_ceiling_yield": model.tail_ceiling,
        "chances": _written(
            model.chances, _CHANCES if isinstance(model.chances, Chances) else _MEAN_CHANCE
        ),
        "sawtooth": model.sawtooth and _written(model.sawtooth, _SAWTOOTH),
        "typical_detector": _written(model.detector, _DETECTOR),
        "noise_levels": evaluation.scatter.noises,
        "calibration_factors": evaluation.scatter.factors,
        "reactions": {name: _belief_state(own) for name, own in evaluation.beliefs.items()},
        "reactions_before_added": {
            name: _belief_state(own) for name, own in evaluation.before.items()
        },
        "shared": _belief_state(evaluation.shared),
        **{name: _columns(getattr(evaluation, name)) for name in _TABLES},
        **_scission_state(evaluation.scission),
    }


def _scission_state(scission: dict[str, Part]) -> State:
    saved = {
        method: {
            "laws": _written(part.model.laws, _LAWS),
            "terms": [
                _written(t, _TERM) | {"basis": _written(t.basis, _BASIS)} for t in part.model.terms
            ],
            "energy_knots_mev": part.model.knots_mev,
            "witness": part.witness,
            "reactions": {name: _belief_state(own) for name, own in part.beliefs.items()},
            "reactions_before_added": {
                name: _belief_state(own) for name, own in part.before.items()
            },
            "shared": _belief_state(part.shared),
        }
        for method, part in scission.items()
    }
    return {"scission_meaning": _SCISSION_MEANING, "scission": saved} if saved else {}


def _part(method: str, saved: State) -> Part:
    model = PartModel.of(
        method,
        (
            Term(**_read(t, _TERM), basis=scission.Shape(**_read(t["basis"], _BASIS)))
            for t in saved["terms"]
        ),
        scission.Laws(**_read(saved["laws"], _LAWS)),
        tuple(saved["energy_knots_mev"]),
    )
    return Part(model, saved["witness"], _belief(saved["shared"]), *_beliefs(saved, model))


def _beliefs(saved: State, model: Model) -> tuple[dict[str, Belief], dict[str, Belief]]:
    beliefs, before = (
        {name: _belief(own) for name, own in saved[key].items()}
        for key in ("reactions", "reactions_before_added")
    )
    for name, belief in (*beliefs.items(), *before.items()):
        if len(belief.mean) != model.evaluated.size:
            raise ValueError(
                f"{name} has {len(belief.mean)} coefficients, and the terms {model.evaluated.size}"
            )
    return beliefs, before


def parts(saved: State) -> State:
    """The arguments of `Evaluation`."""
    source, chances = saved["systematics"], saved["chances"]
    model = Model(
        Systematics(
            source["weights"],
            tuple(source["inputs"]),
            source["typical"],
            source["variation"],
            source["members_blind_to"],
        )
        if "weights" in source
        else OwnModes(source["modes_and_slopes_per_mev"]),
        tuple(
            Term(**_read(t, _TERM), basis=Basis(**_read(t["basis"], _BASIS)))
            for t in saved["terms"]
        ),
        Chances(**_read(chances, _CHANCES))
        if "threshold_mev" in chances
        else MeanChance(**_read(chances, _MEAN_CHANCE)),
        saved["sawtooth"] and Sawtooth(**_read(saved["sawtooth"], _SAWTOOTH)),
        Detector(**_read(saved["typical_detector"], _DETECTOR)),
        saved["curve_resolution_fwhm_u"],
        tuple(saved["energy_knots_mev"]),
        saved["tail_ceiling_yield"],
    )
    beliefs, before = _beliefs(saved, model)
    methods = scission.METHODS if "scission" in saved else ()
    tables = {name: pd.DataFrame(saved[name]) for name in _TABLES}
    if "correlation" in tables["added"]:
        lines = tables["added"]["correlation"]
        tables["added"]["correlation"] = lines.map(
            lambda line: tuple(line) if isinstance(line, list) else line
        )
    scatter = Scatter(saved["noise_levels"], saved["calibration_factors"])
    return {
        "model": model,
        "scatter": scatter,
        "shared": _belief(saved["shared"]),
        "beliefs": beliefs,
        "before": before,
        "scission": {method: _part(method, saved["scission"][method]) for method in methods},
        **tables,
    }


def _written(record: Any, fields: Fields) -> State:
    return {name: getattr(record, attribute) for name, (attribute, _) in fields.items()}


def _read(saved: State, fields: Fields) -> State:
    return {
        attribute: tuple(saved[name]) if isinstance(saved[name], list) else saved[name]
        for name, (attribute, _) in fields.items()
    }


def _belief_state(belief: Belief) -> State:
    numbers = {"mean": belief.mean, "std": belief.std, "correlation_root": belief.lower}
    return numbers | {"sizes": belief.sizes, "witness": belief.witness}


def _belief(saved: State) -> Belief:
    return Belief(
        *(saved[name] for name in ("mean", "std", "correlation_root", "sizes", "witness"))
    )


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """JSON has no place for a user's dates or other objects, so they become text."""

    def plain(cell: Any) -> Any:
        cell = cell.item() if isinstance(cell, np.generic) else cell
        if isinstance(cell, str | int | float | list | tuple):
            return cell
        return np.nan if pd.isna(cell) is True else str(cell)

    return {str(name): [plain(cell) for cell in column] for name, column in table.items()}
