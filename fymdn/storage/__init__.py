"""Saved models: a NumPy archive with a JSON description. It holds no pickle.

Each kind's class has a `SCHEMA` (see schema.py), and a `from_state` for a state that meets it.
"""

import json
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fymdn.storage import schema
from fymdn.storage.format_1 import from_version_1
from fymdn.storage.format_2 import from_version_2

FORMAT_VERSION = 3
_KINDS = {
    "mass-energy": ("fymdn.mass_energy", "MassEnergyModel"),
    "evaluation": ("fymdn.evaluation.results.evaluation", "Evaluation"),
    "mdn": ("fymdn.mdn.model", "MDN"),
    "samples": ("fymdn.samples.model", "SampleModel"),
}


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole."""
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def save(path: str | PathLike[str], kind: str, state: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray) -> dict[str, str]:
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"__array__": name}

    header = {"format": "fymdn", "version": FORMAT_VERSION, "kind": kind}
    description = json.dumps(state, default=set_aside).encode()
    with replacing(path) as file:
        np.savez_compressed(
            file,
            allow_pickle=False,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            state=np.frombuffer(description, np.uint8),
            **arrays,
        )
        # A file that would not load must not take the place of one that does.
        _check(kind, _decoded(description, arrays))


def load(path: str | PathLike[str], *, kinds: Collection[str] = ()) -> Any:
    """Open a model that `model.save(path)` wrote. If `kinds` are given, it must be of one."""
    with Path(path).expanduser().open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(archive["header"].tobytes())
            version, kind = int(header["version"]), str(header["kind"])
            if version <= FORMAT_VERSION:
                state = _decoded(archive["state"].tobytes(), archive)
        # One wrong byte can make zipfile, its decompressors or NumPy raise almost anything.
        except Exception as error:
            raise ValueError(f"{path} is not a saved fymdn model, or is damaged") from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this fymdn reads up to {FORMAT_VERSION}; "
            "upgrade fymdn"
        )
    if kind not in (kinds or _KINDS):
        wanted = " or ".join(map(repr, kinds or _KINDS))
        raise ValueError(f"{path} holds a model of kind {kind!r}; it must be {wanted}")
    try:
        for migrate in (from_version_1, from_version_2)[version - 1 :]:
            state = migrate(kind, state)
        _check(kind, state)
        return _model_class(kind).from_state(state)
    except (LookupError, TypeError, ValueError) as error:
        reason = f"field {error.args[0]} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged: {reason}") from error


def _decoded(description: bytes, arrays: Any) -> Any:
    return json.loads(
        description, object_hook=lambda d: arrays[d["__array__"]] if "__array__" in d else d
    )


def _check(kind: str, state: Any) -> None:
    schema.check(state, _model_class(kind).SCHEMA)


def _model_class(kind: str) -> Any:
    module, name = _KINDS[kind]
    return getattr(import_module(module), name)
