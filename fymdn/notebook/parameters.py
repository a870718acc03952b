"""Notebook parameters: papermill only warns about a misspelt one, and passes most as text."""

import ast
import difflib
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from fymdn.reactions import THERMAL_MEV
from fymdn.spectra import name_of


def assignments(source: str) -> dict[str, Any]:
    """The `name = literal` lines of a cell."""
    values = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign):
            try:
                value = ast.literal_eval(node.value)
            except ValueError:
                value = ast.unparse(node.value)
            values[ast.unparse(node.targets[0])] = value
    return values


def checked(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with each value converted to the type of its default.

    >>> checked({"quick": True, "sizes": [10], "rate": 0.1}, {"sizes": "[1, 2]", "rate": "1e-4"})
    {'sizes': [1, 2], 'rate': 0.0001}
    """
    valid = "Valid parameters: " + ", ".join(f"{k} = {v!r}" for k, v in defaults.items())
    converted = {}
    for name, value in given.items():
        if name not in defaults:
            close = difflib.get_close_matches(name, list(defaults), 1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ValueError(f"unknown parameter {name!r}.{hint} {valid}")
        default = defaults[name]
        is_energy = name.endswith("_mev") or (isinstance(default, list) and THERMAL_MEV in default)
        try:
            converted[name] = _convert(value, default, is_energy)
        except (ValueError, yaml.YAMLError):
            kind = _kind(default) + " or 'thermal'" * is_energy
            raise ValueError(f"parameter {name} is {value!r}; it must be {kind}. {valid}") from None
    return converted


def _convert(value: Any, default: Any, is_energy: bool) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    left_out = value is None or (isinstance(value, str) and value in ("None", ""))
    if default is None:  # a number that may be left out
        return None if left_out else _convert(value, 0.0, is_energy)
    if isinstance(default, str):
        if left_out:
            # Text that is empty by default is optional. Any other is a choice, and None is one.
            return "none" if default and value != "" else ""
        # papermill reads a folder called 2026 as a number.
        if type(value) in (str, int):
            return os.path.expanduser(str(value))
        raise ValueError
    if isinstance(default, list):
        items = [] if left_out else _items(value)
        if items or not default:
            return [_convert(item, default[0] if default else "", is_energy) for item in items]
    elif isinstance(default, bool):
        flag = yaml.safe_load(value) if isinstance(value, str) else value
        if isinstance(flag, bool):
            return flag
    elif is_energy and str(value).lower() == "thermal":
        return THERMAL_MEV
    elif is_energy and name_of(value):
        return name_of(value)
    elif type(value) in (str, int, float) and math.isfinite(number := float(value)):
        if isinstance(default, float):
            return number
        if number.is_integer():
            return int(number)
    raise ValueError


def _items(value: Any) -> list[Any]:
    """A list, a list written out, or one item by itself."""
    if isinstance(value, str):
        written_out = value.strip().startswith("[") and value.strip().endswith("]")
        return yaml.safe_load(value) if written_out else [value]
    return list(value) if isinstance(value, Iterable) else [value]


def _kind(default: Any) -> str:
    if isinstance(default, list):
        return f"a list in brackets, each item {_kind(default[0] if default else '')}"
    return {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[
        float if default is None else type(default)
    ]
