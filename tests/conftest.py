import functools
import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import fymdn
from fymdn import catalogue
from fymdn.training_sets import draw_samples, model_table

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@functools.cache
def why_no_entries():
    try:
        catalogue.entry_paths()
    except catalogue.EntriesUnavailable as error:
        return f"needs the EXFOR entries: {error}"
    return None


def skip_for(reason):
    if reason:
        (pytest.fail if os.environ.get("FYMDN_REQUIRE_ENTRIES") else pytest.skip)(reason)


def reference(name):
    """A folder of reference files that the project cannot hold."""
    folder = Path(os.environ.get("FYMDN_REFERENCE_DIR", "")) / name
    known = "FYMDN_REFERENCE_DIR" in os.environ and folder.is_dir()
    skip_for(None if known else f"needs the folder {name} in $FYMDN_REFERENCE_DIR")
    return folder


def pytest_collection_modifyitems(items):
    notebooks = {item.path for item in items if item.path.suffix == ".ipynb"}
    online = {path for path in notebooks if '"needs-entries"' in path.read_text(encoding="utf-8")}
    if online and not why_no_entries():
        # Or the first parse would show its progress among a notebook's checked outputs.
        catalogue.screened_whole()
    elif online and not os.environ.get("FYMDN_REQUIRE_ENTRIES"):
        for item in items:
            if item.path in online:
                item.add_marker(pytest.mark.skip(reason=why_no_entries()))


@pytest.fixture(scope="session")
def entries():
    skip_for(why_no_entries())
    return catalogue.entry_paths()


@pytest.fixture(scope="session")
def exfor_folder():
    return reference("exfor")


@pytest.fixture(scope="session")
def cgmf():
    return reference("cgmf")


@pytest.fixture(scope="session")
def cf_samples():
    return draw_samples(model_table("Cf-252(sf)", delta=0.05), 50, seed=0)


@pytest.fixture(scope="session")
def cf_model(cf_samples):
    return fymdn.fit_samples(cf_samples, seed=0)
