import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import fymdn
from fymdn.mdn.mixture import Mixture
from fymdn.storage import schema
from fymdn.storage.format_1 import from_version_1
from fymdn.storage.schema import Numbers, OneOf
from fymdn.training_sets import draw_samples, model_table

FROZEN = Path(__file__).parent / "frozen" / "version_1"


def stored(path):
    """A file's header and state, read without fymdn."""
    with np.load(path) as archive:
        return [
            json.loads(
                archive[part].tobytes(),
                object_hook=lambda d: archive[d["__array__"]] if "__array__" in d else d,
            )
            for part in ("header", "state")
        ]


def rewrite(source, target, change):
    header, state = stored(source)
    change(state)
    arrays = {}

    def set_aside(array):
        arrays[name := f"array{len(arrays)}"] = array
        return {"__array__": name}

    texts = {"header": json.dumps(header), "state": json.dumps(state, default=set_aside)}
    np.savez(target, **{k: np.frombuffer(v.encode(), np.uint8) for k, v in texts.items()}, **arrays)
    return target


@pytest.fixture(params=["as it is", "saved again"])
def frozen(request, tmp_path):
    def load(name):
        model = fymdn.load(FROZEN / name)
        if request.param == "as it is":
            return model
        model.save(tmp_path / name)
        assert stored(tmp_path / name)[0]["version"] == 3
        return fymdn.load(tmp_path / name)

    return load


def test_a_version_1_sample_model_predicts_as_before(frozen):
    expected = pd.read_csv(FROZEN / "yields.csv").query("file == 'samples'")
    y = frozen("samples.npz").predict("Cf-252(sf)", masses=expected["mass"])
    np.testing.assert_allclose(y.mean, expected["mean"], rtol=1e-5)
    np.testing.assert_allclose(y.std, expected["std"], rtol=1e-5)


def test_a_version_1_mass_energy_model_predicts_as_before(frozen):
    expected = pd.read_csv(FROZEN / "moments.csv")
    np.testing.assert_allclose(frozen("mass_energy.npz").moments(), expected, rtol=1e-7)


def test_version_1_networks_with_two_layers_and_an_energy_are_unpacked_in_order():
    _, old = stored(FROZEN / "mass_energy.npz")
    old["network"]["options"] |= {"hidden": [2, 1], "linear_inputs": [1]}
    old["network"]["scaling"] |= {"x_centre": np.zeros(2), "x_scale": np.ones(2)}
    old["network"]["weights"] = np.arange(6 + 3 + 6 * 4.0)[None]
    network = from_version_1("mass-energy", old)["network"]
    assert network["input_names"] == ["mass_u", "energy_mev"]
    assert [own["biases"].tolist() for own in network["hidden_layers"]] == [[[2, 5]], [[8]]]
    assert network["means"]["biases"].ravel().tolist() == [10, 12, 14, 16]
    assert network["logits"]["weights"].ravel().tolist() == [25, 27, 29, 31]


@pytest.fixture(scope="module")
def x():
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 2)), columns=["a", "b"])


@pytest.fixture(scope="module")
def mdn(x):
    y = np.random.default_rng(1).normal(5 * x, 0.3)
    options = {"members": 2, "log_mean": True, "linear_inputs": [1], "max_steps": 6}
    return fymdn.MDN(3, (5, 4), **options).fit(x, y)


@pytest.fixture(scope="module")
def saved(mdn, tmp_path_factory):
    mdn.save(path := tmp_path_factory.mktemp("saved") / "mdn.npz")
    return path


def test_a_saved_mdn_keeps_its_predictions_names_and_options(mdn, saved, x):
    loaded = fymdn.load(saved)
    np.testing.assert_equal(loaded.mixtures(x[["b", "a"]]), mdn.mixtures(x))
    np.testing.assert_equal(loaded.quantiles(x, 0.9), mdn.quantiles(x, 0.9))
    assert (repr(loaded), loaded.max_steps) == (repr(mdn), 6)


def test_the_file_alone_says_how_to_compute_the_mixture(mdn, saved, x):
    _, file = stored(saved)
    inputs = (x[file["input_names"]].to_numpy()[0] - file["input_centres"]) / file["input_scales"]
    nodes = inputs
    for layer in file["hidden_layers"]:
        nodes = np.tanh(layer["weights"][1] @ nodes + layer["biases"][1])
    mean, relative_width, share = (
        np.exp((own["weights"][1] @ nodes + own["biases"][1]) @ [1, *inputs[file["linear_inputs"]]])
        for own in (file["means"], file["widths"], file["logits"])
    )
    assert (file["means"]["gives"], file["widths"]["gives"]) == ("log(mean)", "log(sd / mean)")
    expected = (
        share / share.sum(),
        file["target_centres"] + file["target_scales"] * mean,
        file["target_scales"] * mean * relative_width,
    )
    for ours, theirs in zip(mdn.mixtures(x), expected, strict=True):
        np.testing.assert_allclose(ours[1, 0], theirs)


def test_the_file_alone_says_how_to_draw_from_the_posterior(x, tmp_path):
    mdn = fymdn.MDN(hidden=3, members=1).fit(x, np.random.default_rng(1).normal(x["a"] ** 3, 0.1))
    mdn.save(tmp_path / "mdn.npz")
    _, file = stored(tmp_path / "mdn.npz")
    inputs = np.append((x.to_numpy()[0] - file["input_centres"]) / file["input_scales"], 1)
    (layer,), means, root = file["hidden_layers"], file["means"], file["posterior"]
    rng, small = np.random.default_rng(0), 1e-4  # where the network is linear in its weights
    u, v = (small * rng.normal(size=(size, 20000)) for size in (9, 4))
    hidden = np.c_[layer["weights"][0], layer["biases"][0]].reshape(9, 1) + root["hidden"][0] @ u
    readout = np.append(means["weights"], means["biases"])[:, None]
    readout = readout + root["means"]["shared"][0, 0, 0] @ u + root["means"]["own"][0, 0, 0] @ v
    drawn = (np.tanh(inputs @ hidden.reshape(3, 3, -1)) * readout[:3]).sum(0) + readout[3]
    error = drawn.std() / small * file["target_scales"][0]
    assert error == pytest.approx(mdn.uncertainty(x).fit[0], rel=0.02)


def test_reordering_the_outputs_in_the_code_changes_no_loaded_model(mdn, saved, x, monkeypatch):
    expected = mdn.mixtures(x), fymdn.load(FROZEN / "mass_energy.npz").moments().to_numpy()
    parts = Mixture.parts
    monkeypatch.setattr(Mixture, "parts", lambda *a: tuple(parts(*a)[i] for i in (1, 0, 2)))
    assert not np.allclose(mdn.mixtures(x)[1], expected[0][1])
    np.testing.assert_allclose(fymdn.load(saved).mixtures(x)[1], expected[0][1])
    np.testing.assert_allclose(fymdn.load(FROZEN / "mass_energy.npz").moments(), expected[1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s["widths"].pop("biases"), "widths.biases is missing"),
        (lambda s: s.update(dropout=0.1), "dropout is unknown"),
        (lambda s: s["hidden_layers"][1].update(activation="relu"), "it must be 'tanh'"),
        (lambda s: s["training"].update(max_steps="6"), "max_steps is '6'; it must be a whole"),
        (lambda s: s.update(input_scales=np.ones(3)), "input_scales has shape .* length 2"),
        (lambda s: s["logits"]["biases"].fill(np.nan), "logits.biases holds a number that is not"),
        (lambda s: s["hidden_layers"].pop(0), r"hidden_layers\[0\].weights has shape"),
        (lambda s: s["widths"].update(gives="log(sd)"), "widths.gives does not suit"),
        (lambda s: s.update(logits=None), "logits does not suit"),
        (lambda s: s["posterior"].update(logits=None), "posterior.logits does not suit"),
        (
            lambda s: s["posterior"].update(hidden=s["posterior"]["hidden"][:, 1:]),
            "posterior.hidden has shape",
        ),
    ],
)
def test_a_wrong_field_is_named(saved, tmp_path, change, message):
    with pytest.raises(ValueError, match=f"bad.npz is damaged: field .*{message}"):
        fymdn.load(rewrite(saved, tmp_path / "bad.npz", change))


def test_a_saved_sample_model_keeps_its_correlations(tmp_path):
    table = model_table("Cf-252(sf)", delta=0.05)
    covariance = (1 + np.eye(73)) * np.outer(table["uncertainty"], table["uncertainty"])
    samples = draw_samples(table, 50, covariance=covariance)
    model = fymdn.fit_samples(samples, members=1, normalised=False)
    model.save(path := tmp_path / "samples.npz")
    before, after = (own.predict("Cf-252(sf)") for own in (model, fymdn.load(path)))
    assert after.covariance.min() > 0
    np.testing.assert_allclose(after.sample(5), before.sample(5))
    bad = rewrite(
        path, tmp_path / "bad.npz", lambda s: s["reactions"][0].update(correlation=np.eye(3))
    )
    with pytest.raises(ValueError, match=r"correlation has shape \(3, 3\)"):
        fymdn.load(bad)


def test_a_missing_field_of_version_1_is_named(tmp_path):
    bad = rewrite(FROZEN / "mass_energy.npz", tmp_path / "bad.npz", lambda s: s.pop("shares"))
    with pytest.raises(ValueError, match="field shares is missing"):
        fymdn.load(bad)


def test_a_schema_takes_any_names_and_alternatives():
    picture = {str: OneOf({"a": float, "b": Any}, {"c": Numbers("n", whole=True)})}
    schema.check({"x": {"a": 1, "b": []}, "y": {"c": np.arange(2)}}, picture)
    with pytest.raises(ValueError, match=r"\['y'\].c is an array of float64; .* whole numbers"):
        schema.check({"y": {"c": np.ones(2)}}, picture)


@pytest.mark.parametrize(("offset", "byte"), [(6, 99), (8, 1), (8, 64), (10, 99), (10, 12)])
def test_any_damage_to_the_archive_is_named(tmp_path, offset, byte):
    """These are the zip version, the flags for encryption, and the method of compression."""
    data = bytearray((FROZEN / "samples.npz").read_bytes())
    data[data.index(b"PK\x01\x02") + offset] = byte
    (path := tmp_path / "damaged.npz").write_bytes(data)
    with pytest.raises(ValueError, match="not a saved fymdn model, or is damaged"):
        fymdn.load(path)
