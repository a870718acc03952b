"""Schemas of saved models, and the check against one.

JSON Schema cannot say that two arrays share an axis, so a schema here is a picture of the state:

    str, bool, int, float    a value of that type; a whole number serves as a float
    "tanh", 1e-6, None       exactly this value: a statement of what the other fields mean
    {"a": ..., "b": ...}     exactly these fields
    {str: ...}               any names, each with such a value
    [...]                    a list of such values
    OneOf(..., ...)          any of these
    Numbers("rows", "cols")  an array with these axes
    Any                      anything

>>> check({"x": np.ones(3), "y": np.ones(4)}, {"x": Numbers("points"), "y": Numbers("points")})
Traceback (most recent call last):
ValueError: field y has shape (4,); its axis 'points' must have length 3
"""

import reprlib
from typing import Any

import numpy as np

_WORDS = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}


class OneOf:
    def __init__(self, *choices: Any) -> None:
        self.choices = choices


class Numbers:
    """An array. The first field to name an axis sets its length for the fields after it.

    What one item of a list or of a `{str: ...}` sets does not bind the other items.
    """

    def __init__(self, *axes: str, whole: bool = False, finite: bool = True) -> None:
        self.axes, self.whole, self.finite = axes, whole, finite


def check(state: Any, schema: Any) -> None:
    """Raise a ValueError that names the first missing, unknown or wrong field."""
    _check(state, schema, "", {})


def _check(value: Any, schema: Any, where: str, lengths: dict[str, int]) -> None:
    if not _is_like(value, schema):
        found = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else None
        raise ValueError(
            f"field {where or 'state'} is {found or reprlib.repr(value)}; "
            f"it must be {_describe(schema)}"
        )
    if isinstance(schema, OneOf):
        _check_choices(value, schema, where, lengths)
    elif isinstance(schema, Numbers):
        _check_array(value, schema, where, lengths)
    elif isinstance(schema, list):
        for i, item in enumerate(value):
            _check(item, schema[0], f"{where}[{i}]", dict(lengths))
    elif isinstance(schema, dict) and str in schema:
        for name, item in value.items():
            _check(item, schema[str], f"{where}[{name!r}]", dict(lengths))
    elif isinstance(schema, dict):
        prefix = where and f"{where}."
        for name, field in schema.items():
            if name not in value:
                raise ValueError(f"field {prefix}{name} is missing")
            _check(value[name], field, prefix + name, lengths)
        if unknown := value.keys() - schema.keys():
            raise ValueError(f"field {prefix}{min(unknown)} is unknown")


def _check_choices(value: Any, schema: OneOf, where: str, lengths: dict[str, int]) -> None:
    """Of several sets of fields, the one with most names in common is taken to be meant."""
    alike = [choice for choice in schema.choices if _is_like(value, choice)]
    meant = max(alike, key=lambda own: len(own.keys() & value) if isinstance(own, dict) else 0)
    _check(value, meant, where, lengths)


def _check_array(value: np.ndarray, schema: Numbers, where: str, lengths: dict[str, int]) -> None:
    if value.ndim != len(schema.axes):
        raise ValueError(f"field {where} has shape {value.shape}; its axes must be {schema.axes}")
    for axis, length in zip(schema.axes, value.shape, strict=True):
        if lengths.setdefault(axis, length) != length:
            raise ValueError(
                f"field {where} has shape {value.shape}; "
                f"its axis {axis!r} must have length {lengths[axis]}"
            )
    if schema.finite and not np.isfinite(value).all():
        raise ValueError(f"field {where} holds a number that is not finite")


def _is_like(value: Any, schema: Any) -> bool:
    """Whether the value is of the right sort, whatever it holds."""
    if isinstance(schema, OneOf):
        return any(_is_like(value, choice) for choice in schema.choices)
    if isinstance(schema, Numbers):
        return isinstance(value, np.ndarray) and value.dtype.kind in "iu" + "f" * (not schema.whole)
    if isinstance(schema, dict | list):
        return isinstance(value, type(schema))
    if schema in _WORDS:
        return type(value) is schema or (schema is float and type(value) is int)
    return schema is Any or (type(value) is type(schema) and value == schema)


def _describe(schema: Any) -> str:
    if isinstance(schema, OneOf):
        return " or ".join(dict.fromkeys(map(_describe, schema.choices)))
    if isinstance(schema, Numbers):
        return f"an array of {'whole ' * schema.whole}numbers"
    if isinstance(schema, dict | list):
        return "a list" if isinstance(schema, list) else "a set of fields"
    return _WORDS.get(schema, repr(schema))
