"""Files of format 2, rewritten as format 3. It takes no layout and no constant from the models."""

from typing import Any

import numpy as np

from fymdn.storage.old_networks import network_from_version_2

State = dict[str, Any]
_WHOLE = 32767
_MEANING = {
    "coefficients": "shared, then system terms, each in the order of terms",
    "covariance": "R @ R.T, with R = std[:, None] * L / 32767, and L's lower triangle by rows",
    "reactions": "their triangles are less the shared one, modulo 65536",
    "shared_update": "of z in mean + R @ z, for the shared terms of any reaction not updated",
    "checks": "at 7 MeV, for mean + std * cos(check_phases): Y(A) at each stage, "
    "then the first chance's mean TKE, mean square TKE and largest p(Z | A)",
    "tke": "each mode: 1.44 Z_L Z_H / (distance (A_L^(1/3) + A_H^(1/3))) MeV + surplus",
    "surplus": "the mean over Y(A) of Q + E* - neutrons * (S_2n / 2 + 1.3) - 6.8 MeV - the rest",
    "charge": "log p = -(Z - Zp)^2 / (2 width^2) + (-1)^Z_L (pairing + |t| light) + |t| tin",
    "zp": "A Z_c / A_c - t polarisation, with t = tanh((A - A_c / 2) / taper)",
}
_UNCHANGED = (
    *("curve_resolution_fwhm_u", "tail_ceiling_yield", "systematics", "chances", "sawtooth"),
    *("noise_levels", "calibration_factors", "findings", "added"),
)
_LEVELS = {"nucleus": "system", "energy": "system", "curve": "set"}
_METHODS = {"kinetic energy": "energy detectors", "charge": "charge measurements"}
_KINDS = {"chances": "each", "modes": "each", "balance": "constant"}
_STANDINGS = {"Agr": "agrees", "Usa": "usable", "Dis": "discrepant", "Not": "unjudged"}
_OF_MASSES = (
    *("yield", "mean_heavy_mass", "mean_light_mass", "peak_heavy_mass", "peak_light_mass", "width"),
)
_AS_GAUSSIAN = (7 / 5) ** 0.5


def from_version_2(kind: str, old: State) -> State:
    """The format-3 state of a model that was saved in format 2."""
    if kind == "evaluation":
        return _evaluation(old)
    if kind == "samples":
        return old | {"reactions": [_with_network(own) for own in old["reactions"]]}
    return network_from_version_2(old) if kind == "mdn" else _with_network(old)


def _with_network(old: State) -> State:
    return old | {"network": network_from_version_2(old["network"])}


def _evaluation(old: State) -> State:
    """The masses, the kinetic energies and the charges were three independent fits.

    They become the blocks of one Gaussian. The energy balance was not drawn, and stays so.
    """
    parts = [_Part("masses", old), *(_Part(*own) for own in old.get("scission", {}).items())]
    shared = sum(part.shared_size for part in parts)
    start, own_start = 0, shared
    for part in parts:
        own = len(part.sizes) - part.shared_size
        part.places = np.r_[start + np.arange(part.shared_size), own_start + np.arange(own)]
        start, own_start = start + part.shared_size, own_start + own
    phases = np.zeros(own_start, int)
    phases[parts[0].places] = np.arange(len(parts[0].places))

    def joined(beliefs: list[State | None]) -> State:
        return _joined(parts, [own or part.prior for part, own in zip(parts, beliefs, strict=True)])

    given = set(old["added"].get("reaction", []))
    given |= {name.replace("m(", "(") for name in given}
    reactions, updated = {}, {}
    for name in dict.fromkeys(name for part in parts for name in part.old["reactions"]):
        if any(before := [part.before_added(name, old["added"]) for part in parts]):
            reactions[name] = joined(before)
        if name in given:
            updated[name] = joined([part.old["reactions"].get(name) for part in parts])

    common = _joined(parts, [part.old["shared"] for part in parts])
    for belief in reactions.values():
        belief["correlation_root"][: len(common["correlation_root"])] -= common["correlation_root"]

    # Each part held the laws of both, and read its own.
    laws = [part.old["laws"] for part in parts[1:]]
    experiments = old["experiments"]
    standings = [_STANDINGS[verdict[:3]] for verdict in experiments["verdict"]]
    blank = dict.fromkeys(("tke_offset_mev", "tke_offset_error_mev"), [np.nan] * len(standings))
    return {name: old[name] for name in _UNCHANGED} | {
        "meaning": {name: old["meaning"][name] for name in ("network", "modes", "noises")}
        | _MEANING,
        "sets": old["sets"] | {"marks": [[]] * len(old["sets"]["dataset"])},
        "terms": [term for part in parts for term in part.terms],
        "scission": laws[0] | {"balance_is_drawn": False} if laws else None,
        "typical_detector": old["typical_detector"] | {"least_fwhm_u": 0.0},
        "valley_ceiling_yield": 1e30,
        "laxity_exponent": 0.0,
        "check_phases": phases,
        "reactions": reactions,
        "updated_reactions": updated,
        "shared": common,
        "shared_update": None,
        "experiments": {
            "measures": _measures(experiments, old["sets"]),
            **blank,
            **experiments,
            "standing": standings,
        },
        "latest_sets": {
            name: [] for name in ("dataset", "reaction", "energy_mev", "quantity", "stage")
        },
    }


def _measures(experiments: State, sets: State) -> list[str]:
    """A verdict was on the masses, unless its experiment had only neutrons."""
    columns = (sets[name] for name in ("reaction", "experiment", "quantity"))
    masses = {own[:2] for own in zip(*columns, strict=True) if own[2] in _OF_MASSES}
    pairs = zip(experiments["reaction"], experiments["experiment"], strict=True)
    return ["masses" if pair in masses else "neutrons" for pair in pairs]


class _Part:
    """One of the three fits. `places` are those of its coefficients among all."""

    places: np.ndarray

    def __init__(self, name: str, old: State) -> None:
        self.name, self.old = name, old
        # Its coefficients came in this order of levels, and the new ones keep the terms' order.
        order = {"shared": 0, "nucleus": 1, "energy": 2}
        listed = sorted(old["terms"], key=lambda term: order.get(term["level"], 3))
        self.terms = [self._term(term) for term in listed]
        self.keys = {
            "{of}: {level} {name}".format(**was): "{of}: {level} {name}".format(**now)
            for was, now in zip(listed, self.terms, strict=True)
        }
        evaluated = [term for term in self.terms if term["level"] in ("shared", "system")]
        self.shared_size = sum(_count(t["basis"]) for t in evaluated if t["level"] == "shared")
        self.sizes = np.repeat(
            [
                t["size"] * (_AS_GAUSSIAN if t["learned"] and t["tail"] != "gaussian" else 1)
                for t in evaluated
            ],
            [_count(term["basis"]) for term in evaluated],
        )

    @property
    def prior(self) -> State:
        """For a reaction on which it had no data."""
        shared, known = self.old["shared"], len(self.old["shared"]["mean"])
        root = np.eye(len(self.sizes))
        root[:known, :known] = shared["correlation_root"]
        mean, std = (
            np.r_[shared["mean"], 0 * self.sizes[known:]],
            np.r_[shared["std"], self.sizes[known:]],
        )
        return shared | {"mean": mean, "std": std, "correlation_root": root}

    def before_added(self, reaction: str, added: State) -> State | None:
        rows = zip(added.get("reaction", []), added.get("quantity", []), strict=True)
        given = any(
            reaction in (name, name.replace("m(", "(")) and _part_of(quantity) == self.name
            for name, quantity in rows
        )
        return self.old["reactions_before_added" if given else "reactions"].get(reaction)

    def _term(self, old: State) -> State:
        level, basis, nature = old["level"], old["basis"], old["of"] == "nature"
        walks = level == "energy"
        of = "neutrons" if old["acts_on"] == "neutrons" else self.name
        tail = (
            "apart"
            if walks or (level == "nucleus" and old["name"] in ("fine", "tails"))
            else "together"
        )
        return old | {
            "level": _LEVELS.get(level, level),
            "of": of if nature else _METHODS.get(old["of"], old["of"]),
            "name": old["name"] + " with energy" * walks,
            "acts_on": "share of the balance" if basis["kind"] == "balance" else old["acts_on"],
            "unit": old["unit"] + " a √MeV" * walks,
            "tail": "gaussian" if level == "nucleus" and not nature else tail,
            "basis": basis
            | {
                "kind": _KINDS.get(basis["kind"], basis["kind"]),
                "times": "shell damping" if basis["times"] == "damping" else basis["times"],
                "nuclides": [],
                "energy_knots_mev": list(self.old["energy_knots_mev"]) if walks else [],
            },
        }


def _part_of(quantity: str) -> str:
    if "tke" in quantity:
        return "kinetic energy"
    return "charge" if quantity.endswith(("_yield", "_charge")) else "masses"


def _count(basis: State) -> int:
    first, last, step = (basis[name] for name in ("first_centre_u", "last_centre_u", "spacing_u"))
    each = (
        len(np.arange(first, last + step, step)) if basis["kind"] == "bumps" else basis["columns"]
    )
    return each * max(len(basis["energy_knots_mev"]) - 1, 1)


def _joined(parts: list[_Part], beliefs: list[State]) -> State:
    """Each part keeps its order among the places, so the joint root is lower triangular too."""
    size = sum(len(own["mean"]) for own in beliefs)
    mean, std, root = np.zeros(size), np.zeros(size), np.zeros((size, size), np.int16)
    for part, own in zip(parts, beliefs, strict=True):
        places = part.places[: len(own["mean"])]
        mean[places], std[places] = own["mean"], own["std"]
        root[np.ix_(places, places)] = np.rint(_WHOLE * own["correlation_root"].astype(float))
    return {
        "mean": mean,
        "std": std,
        "correlation_root": root[np.tri(size, dtype=bool)],
        "sizes": {parts[0].keys[key]: value for key, value in beliefs[0]["sizes"].items()},
        "checks": beliefs[0]["witness"],
    }
