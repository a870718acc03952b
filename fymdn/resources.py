"""Where the project's data, notebooks and source are."""

import hashlib
import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

import platformdirs

_PACKAGE = Path(__file__).resolve().parent


def bundled(folder: str) -> Path:
    """The "data" or "notebooks" folder: inside the package in a wheel, beside it in a checkout."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def cache_folder() -> Path:
    return Path(os.environ.get("FYMDN_CACHE_DIR") or platformdirs.user_cache_dir("fymdn"))


def beside_notebooks(module: str) -> ModuleType:
    """Import code that serves one notebook, whatever the working folder."""
    in_wheel = bundled("notebooks").parent == _PACKAGE
    return import_module(f"{'fymdn.' * in_wheel}notebooks.{module}")


def source(*patterns: str) -> list[Path]:
    """The package's files that match these patterns."""
    return sorted({path for pattern in patterns for path in _PACKAGE.glob(pattern)})


def fingerprint(paths: list[Path], extra: bytes = b"") -> str:
    """A short name that changes with these files, the catalogue and its list of entries."""
    catalogue = [bundled("data") / name for name in ("catalogue.toml", "exfor_entries.txt")]
    contents = b"".join(path.read_bytes() for path in (*paths, *catalogue))
    return hashlib.sha256(contents + extra).hexdigest()[:16]
