import json

import numpy as np
import pandas as pd
import pytest
from test_fit import CM, curve

import fymdn
from fymdn.evaluation import refit
from fymdn.evaluation.experiments import terms as instruments
from fymdn.evaluation.nature import bases, terms
from fymdn.resources import bundled

SHIPPED, CF = bundled("data") / "evaluation.npz", "Cf-252(sf)"


def rewritten(path, change):
    arrays = dict(np.load(SHIPPED))
    state = json.loads(arrays["state"].tobytes())
    change(state)
    np.savez(path, **arrays | {"state": np.frombuffer(json.dumps(state).encode(), np.uint8)})
    return path


def test_a_file_does_not_depend_on_the_codes_table_of_terms(monkeypatch):
    for module in (terms, instruments, refit):
        monkeypatch.setattr(module, "TERMS", module.TERMS[::-1])
    np.testing.assert_array_equal(fymdn.load(SHIPPED).predict(CF).mean, fymdn.predict(CF).mean)


def test_a_changed_basis_is_noticed(monkeypatch):
    monkeypatch.setitem(bases.KINDS, "shift", bases.KINDS["blur"])
    with pytest.raises(ValueError, match="no longer give the curves that were saved"):
        fymdn.load(SHIPPED).predict(CF)


def test_a_damaged_file_names_its_field(tmp_path):
    path = rewritten(tmp_path / "a.npz", lambda state: state["terms"][3].pop("size"))
    with pytest.raises(ValueError, match=r"terms\[3\].size is missing"):
        fymdn.load(path)


def test_the_file_states_its_resolution_and_stays_small():
    assert json.loads(np.load(SHIPPED)["state"].tobytes())["curve_resolution_fwhm_u"] == 0
    assert SHIPPED.stat().st_size < 15e6


def test_added_rows_keep_their_covariance_and_any_other_column(tmp_path):
    table = curve("a").assign(day=pd.Timestamp("2020-01-01"))
    yields = table["yield"].to_numpy()
    matrix = np.diag(table["uncertainty"] ** 2) + 1e-3 * np.outer(yields, yields)
    first = fymdn.evaluate(table, covariance={"a": matrix})
    first.save(tmp_path / "model.npz")
    direct, loaded = (
        fymdn.evaluate(curve("b", shift=0.5), prior=prior).predict(CM, 1)
        for prior in (first, tmp_path / "model.npz")
    )
    np.testing.assert_allclose(loaded.covariance, direct.covariance, atol=1e-12)
