"""Files of format 2, rewritten as format 3. It takes no layout and no constant from the models."""

from typing import Any

from fymdn.storage.old_networks import network_from_version_2

State = dict[str, Any]


def from_version_2(kind: str, old: State) -> State:
    """The format-3 state of a model that was saved in format 2."""
    if kind == "evaluation":
        return old
    if kind == "samples":
        return old | {"reactions": [_with_network(own) for own in old["reactions"]]}
    return network_from_version_2(old) if kind == "mdn" else _with_network(old)


def _with_network(old: State) -> State:
    return old | {"network": network_from_version_2(old["network"])}
