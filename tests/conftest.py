from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import fymdn
from fymdn.training_sets import draw_samples, model_table

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def cgmf():
    folder = ROOT.parent / "shared" / "cgmf"
    if not folder.is_dir():
        pytest.skip("needs CGMF's data files in ../shared/cgmf")
    return folder


@pytest.fixture(scope="session")
def cf_samples():
    return draw_samples(model_table("Cf-252(sf)", delta=0.05), 50, seed=0)


@pytest.fixture(scope="session")
def cf_model(cf_samples):
    return fymdn.fit_samples(cf_samples, seed=0)
