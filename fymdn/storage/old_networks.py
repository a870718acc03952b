"""The networks in files of format 2, rewritten as format 3."""

from typing import Any


def network_from_version_2(state: dict[str, Any]) -> dict[str, Any]:
    return state
