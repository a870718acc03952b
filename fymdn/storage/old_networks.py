"""The networks in files of format 2, rewritten as format 3."""

from typing import Any


def network_from_version_2(state: dict[str, Any]) -> dict[str, Any]:
    """They had no posterior, so they go on predicting with their best weights alone."""
    return state | {"posterior": None}
