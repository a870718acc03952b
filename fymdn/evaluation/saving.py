"""An evaluation as named fields, which hold its whole model and not only coefficients."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fymdn.evaluation.changes import Changes, SetKey
from fymdn.evaluation.experiments.scatter import Scatter
from fymdn.evaluation.experiments.terms import METHODS
from fymdn.evaluation.inference.terms import EVALUATED, PRIVATE, TAIL_KINDS, Term
from fymdn.evaluation.nature import bases, systematics
from fymdn.evaluation.nature.model import Detector, Model, Scission
from fymdn.evaluation.nature.systematics import OwnModes, Systematics
from fymdn.evaluation.posterior import CHECK_MEV, WHOLE, Coefficients, Posterior
from fymdn.physics.chances import Chances, MeanChance
from fymdn.physics.neutrons import Sawtooth
from fymdn.quantities import PARTS
from fymdn.screening.findings import as_table, from_table
from fymdn.storage.schema import Numbers, OneOf

TABLES = ("sets", "experiments", "added")
State = dict[str, Any]
# For each plain record: {its field in a file: (the attribute, its schema)}.
Fields = dict[str, tuple[str, Any]]
_BASIS: Fields = {
    "kind": ("kind", OneOf(*bases.KINDS)),
    "along": ("along", OneOf("distance", "heavy mass", "mass")),
    "first_centre_u": ("start", float),
    "last_centre_u": ("stop", float),
    "spacing_u": ("spacing", float),
    "width_in_spacings": ("width", float),
    "growth_exponent": ("growth", float),
    "floor_yield": ("floor", float),
    "times": ("times", OneOf(*bases.FACTORS)),
    "columns": ("count", int),
    "nuclides": ("nuclides", [int]),
    "growth_at_mass_230": ("remote", float),
    "energy_knots_mev": ("knots_mev", [float]),
}
_TERM: Fields = {
    "level": ("level", OneOf(*EVALUATED, *PRIVATE)),
    "of": ("of", OneOf(*PARTS, *METHODS)),
    "name": ("name", str),
    "acts_on": ("acts_on", str),
    "size": ("size", float),
    "unit": ("unit", str),
    "learned": ("learned", bool),
    "tail": ("tail", OneOf(*TAIL_KINDS)),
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
    "least_fwhm_u": ("least_fwhm_u", float),
}
_SCISSION: Fields = {
    "distance_over_radii_by_mode_fm": ("distances_fm", [float]),
    "tke_width_by_mode_mev": ("widths_mev", [float]),
    "tke_recoil_sigma_mev": ("recoil_mev", float),
    "tke_resolution_sigma_mev": ("resolution_mev", float),
    "balance_is_drawn": ("balance_is_drawn", bool),
    "polarisation_charges": ("polarisation", float),
    "taper_u": ("taper_u", float),
    "charge_width": ("charge_width", float),
    "pairing": ("pairing", float),
    "log_pairing_per_fissility": ("pairing_per_fissility", float),
    "log_pairing_per_10_mev": ("pairing_per_heat", float),
}
_COEFFICIENTS: Fields = {
    "mean": ("mean", Numbers("coefficients")),
    "std": ("std", Numbers("coefficients")),
    "correlation_root": ("triangle", Numbers("triangle", whole=True)),
    "sizes": ("sizes", {str: float}),
    "checks": ("checks", OneOf(None, Numbers("curves", "masses"))),
}
# Statements of what the numbers mean. A file that says otherwise is refused.
_MEANING = {
    "coefficients": "shared, then system terms, each in the order of terms",
    "covariance": f"R @ R.T, with R = std[:, None] * L / {WHOLE}, and L's lower triangle by rows",
    "reactions": "their triangles are less the shared one, modulo 65536",
    "shared_update": "of z in mean + R @ z, for the shared terms of any reaction not updated",
    "network": "typical + variation * (bias + x @ direct + tanh(x @ inner + inner_bias) @ outer)",
    "modes": ", ".join(f"({name})" for name in systematics.OUTPUTS),
    "checks": f"at {CHECK_MEV:g} MeV, for mean + std * cos(check_phases): Y(A) at each stage, "
    "then the first chance's mean TKE, mean square TKE and largest p(Z | A)",
    "noises": "levels of (Y / 0.06) ** exponent: for detectors 1 and 0, for products 1.6",
    "tke": "each mode: 1.44 Z_L Z_H / (distance (A_L^(1/3) + A_H^(1/3))) MeV + surplus",
    "surplus": "the mean over Y(A) of Q + E* - neutrons * (S_2n / 2 + 1.3) - 6.8 MeV - the rest",
    "charge": "log p = -(Z - Zp)^2 / (2 width^2) + (-1)^Z_L (pairing + |t| light) + |t| tin",
    "zp": "A Z_c / A_c - t polarisation, with t = tanh((A - A_c / 2) / taper)",
}
_WEIGHTS = {
    "inner": Numbers("members", "inputs", "nodes"),
    "inner_bias": Numbers("members", "one", "nodes"),
    "outer": Numbers("members", "nodes", "outputs"),
    "direct": Numbers("members", "inputs", "outputs"),
    "bias": Numbers("members", "one", "outputs"),
}


def _schema(fields: Fields) -> State:
    return {name: schema for name, (_, schema) in fields.items()}


SCHEMA = {
    "meaning": _MEANING,
    "curve_resolution_fwhm_u": float,
    "tail_ceiling_yield": float,
    "valley_ceiling_yield": float,
    "laxity_exponent": float,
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
    "chances": OneOf(_schema(_CHANCES), _schema(_MEAN_CHANCE)),
    "sawtooth": OneOf(None, _schema(_SAWTOOTH)),
    "scission": OneOf(None, _schema(_SCISSION)),
    "typical_detector": _schema(_DETECTOR),
    "noise_levels": {str: Numbers("experiments", "noises")},
    "calibration_factors": {str: float},
    "check_phases": Numbers("all coefficients", whole=True),
    "reactions": {str: _schema(_COEFFICIENTS)},
    "updated_reactions": {str: _schema(_COEFFICIENTS)},
    "shared": _schema(_COEFFICIENTS),
    "shared_update": OneOf(None, _schema(_COEFFICIENTS)),
    **{name: {str: [Any]} for name in (*TABLES, "findings", "latest_sets")},
}


def state(posterior: Posterior, changes: Changes, tables: dict[str, pd.DataFrame]) -> State:
    model, source = posterior.model, posterior.model.systematics
    latest = pd.DataFrame(changes.added, columns=SetKey._fields)
    tables = tables | {"findings": as_table(changes.findings), "latest_sets": latest}
    return {
        "meaning": _MEANING,
        "curve_resolution_fwhm_u": model.fwhm_u,
        "tail_ceiling_yield": model.tail_ceiling,
        "valley_ceiling_yield": model.valley_ceiling,
        "laxity_exponent": model.laxity_exponent,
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
        "chances": _written(
            model.chances, _CHANCES if isinstance(model.chances, Chances) else _MEAN_CHANCE
        ),
        "sawtooth": model.sawtooth and _written(model.sawtooth, _SAWTOOTH),
        "scission": _written(model.scission, _SCISSION) if model.has_fragments else None,
        "typical_detector": _written(model.detector, _DETECTOR),
        "noise_levels": posterior.scatter.noises,
        "calibration_factors": posterior.scatter.factors,
        "check_phases": posterior.phases,
        "reactions": {
            name: _written(_with_shared(own, -posterior.shared.triangle), _COEFFICIENTS)
            for name, own in posterior.reactions.items()
        },
        "updated_reactions": {
            k: _written(own, _COEFFICIENTS) for k, own in posterior.updated.items()
        },
        "shared": _written(posterior.shared, _COEFFICIENTS),
        "shared_update": posterior.shared_update
        and _written(posterior.shared_update, _COEFFICIENTS),
        **{name: _columns(table) for name, table in tables.items()},
    }


def parts(saved: State) -> State:
    """The arguments of `Evaluation`."""
    model = _model(saved)
    reactions, updated = (
        {name: _coefficients(name, own, model.evaluated.size) for name, own in saved[key].items()}
        for key in ("reactions", "updated_reactions")
    )
    shared, moved = (
        saved[key] and _coefficients(key, saved[key], len(saved["shared"]["mean"]))
        for key in ("shared", "shared_update")
    )
    reactions = {name: _with_shared(own, shared.triangle) for name, own in reactions.items()}
    scatter = Scatter(saved["noise_levels"], saved["calibration_factors"])
    tables = {name: pd.DataFrame(saved[name]) for name in TABLES}
    if "correlation" in tables["added"]:
        tables["added"]["correlation"] = tables["added"]["correlation"].map(_unlisted)
    latest = map(SetKey._make, zip(*(saved["latest_sets"][k] for k in SetKey._fields), strict=True))
    return {
        "posterior": Posterior(
            model, scatter, shared, reactions, saved["check_phases"], updated, moved
        ),
        "changes": Changes(tuple(latest), tuple(from_table(pd.DataFrame(saved["findings"])))),
        **tables,
    }


def _model(saved: State) -> Model:
    source, chances = saved["systematics"], saved["chances"]
    return Model(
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
            Term(**_read(t, _TERM), basis=bases.Basis(**_read(t["basis"], _BASIS)))
            for t in saved["terms"]
        ),
        Chances(**_read(chances, _CHANCES))
        if "threshold_mev" in chances
        else MeanChance(**_read(chances, _MEAN_CHANCE)),
        saved["sawtooth"] and Sawtooth(**_read(saved["sawtooth"], _SAWTOOTH)),
        Scission(**_read(saved["scission"], _SCISSION)) if saved["scission"] else Scission(),
        Detector(**_read(saved["typical_detector"], _DETECTOR)),
        saved["curve_resolution_fwhm_u"],
        saved["tail_ceiling_yield"],
        saved["valley_ceiling_yield"],
        saved["laxity_exponent"],
    )


def _coefficients(name: str, saved: State, size: int) -> Coefficients:
    own = Coefficients(**_read(saved, _COEFFICIENTS))
    if (len(own.mean), len(own.triangle)) != (size, size * (size + 1) // 2):
        raise ValueError(f"the coefficients of {name} are not the {size} that its terms have")
    return own


def _with_shared(own: Coefficients, added: np.ndarray) -> Coefficients:
    """Every reaction's triangle begins almost as the shared one, and differences compress well."""
    triangle = own.triangle.astype(np.int16)
    triangle[: len(added)] += added.astype(np.int16)
    return replace(own, triangle=triangle)


def _written(record: Any, fields: Fields) -> State:
    return {name: getattr(record, attribute) for name, (attribute, _) in fields.items()}


def _read(saved: State, fields: Fields) -> State:
    return {attribute: _unlisted(saved[name]) for name, (attribute, _) in fields.items()}


def _unlisted(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """JSON has no place for a user's dates or other objects, so they become text."""

    def plain(cell: Any) -> Any:
        cell = cell.item() if isinstance(cell, np.generic) else cell
        if isinstance(cell, str | int | float | list | tuple):
            return cell
        return np.nan if pd.isna(cell) is True else str(cell)

    return {str(name): [plain(cell) for cell in column] for name, column in table.items()}
