import matplotlib.pyplot as plt
import numpy as np
import pytest

import fymdn
from fymdn import plots, storage
from fymdn.cf252 import measured_cf252

CF = "Cf-252(sf)"


def test_the_moments_are_those_of_the_drawn_curves(cf_model):
    y = cf_model.predict(CF)
    drawn = y.sample(40000, seed=1)
    np.testing.assert_allclose(drawn.mean(0), y.mean, rtol=1.2e-3)
    assert np.abs((np.cov(drawn.T) - y.covariance) / np.outer(y.std, y.std)).max() < 0.03
    assert np.abs(y.covariance.sum(1)).max() < 1e-18
    assert np.linalg.eigvalsh(y.covariance).min() > -1e-18


def test_the_interval_is_the_gaussian_one(cf_model):
    y = cf_model.predict(CF)
    low, high = y.interval(0.95)
    np.testing.assert_allclose((high - low) / 2, 1.96 * y.std, rtol=0.04)
    with pytest.raises(ValueError, match="level is 95"):
        y.interval(95)


def test_other_masses_are_a_slice(cf_model):
    whole, part = cf_model.predict(CF), cf_model.predict(CF, masses=[140, 100])
    rows = [50, 10]
    np.testing.assert_array_equal(part.mean, whole.mean[rows])
    np.testing.assert_array_equal(part.covariance, whole.covariance[np.ix_(rows, rows)])
    np.testing.assert_array_equal(part.sample(5), whole.sample(5)[:, rows])


def test_it_says_which_spread_it_holds_and_opens_no_figure(cf_model):
    y, before = cf_model.predict(CF), plt.get_fignums()
    assert "spread of the samples" in repr(y)
    assert "spread of the samples" in y._repr_html_()
    assert set(y.to_frame()["spread"]) == {"samples"}
    assert plt.get_fignums() == before


def test_plots_draw_on_the_given_axes(cf_model):
    y = cf_model.predict(CF)
    table = measured_cf252().replace({"dataset": {"Hambsch": r"_run $\oops$"}})
    figure, (a, b, c, d) = plt.subplots(4)
    assert y.plot(a) is a
    assert plots.density(y.masses, y.sample(100), ax=b, log=True) is b
    assert plots.points(table, ax=c) is c
    assert plots.correlation(y.masses, y.covariance, ax=d) is d
    figure.canvas.draw()
    np.testing.assert_array_equal(a.lines[0].get_ydata(), y.mean)
    assert len(c.get_legend().get_texts()) == 4
    plt.close(figure)


def test_a_saved_model_predicts_the_same(cf_model, tmp_path):
    cf_model.save(path := tmp_path / "model.fymdn")
    assert list(tmp_path.iterdir()) == [path]
    np.testing.assert_array_equal(
        fymdn.load(path).predict(CF).sample(3), cf_model.predict(CF).sample(3)
    )


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(ValueError, match="allow_pickle"):
        storage.save(path, "samples", {"weights": np.array([object()])})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_damaged_or_newer_file_is_refused(cf_model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 99)
        cf_model.save(path := tmp_path / "model")
    with pytest.raises(ValueError, match="format version 99"):
        fymdn.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="damaged"):
        fymdn.load(path)
