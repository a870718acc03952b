"""Where the project's data and notebooks are."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """The "data" or "notebooks" folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
