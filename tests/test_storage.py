import json
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import krigo
from krigo import GaussianProcessRegressor, Kriging, load, save
from support import KERNELS, NATIVE_KERNELS, ROOT, White, close, each, on_linux, run_python, sample

X, y, Q = sample(40)
FRAME, QUERIES = (pd.DataFrame(A, columns=["a", "b $", "ç"]) for A in (X, Q))
Y = np.column_stack([y, y**2])
FIXTURES = ROOT / "tests" / "fixtures"
MODELS = {
    "regressor": GaussianProcessRegressor(
        KERNELS["periodic"],
        alpha=np.full(40, 0.01),
        normalize_y=True,
        random_state=np.random.RandomState(0),
    ),
    "scaled": krigo.ScaledGaussianProcessRegressor(KERNELS["rbf"]).freeze_scaling(
        [0, 1, 2], [1, 2, 3]
    ),
    "average": krigo.WeightedAverageRegressor(0.3),
    "kriging": Kriging(trend="linear", objective="reml"),
    "neighbors": Kriging({"mine": KERNELS["spherical"]}, method="neighbors", n_neighbors=7),
}


def answers(model):
    return model.predict(QUERIES) if hasattr(model, "sigma") else model.predict(QUERIES, True)


def round_trip(model, folder):
    save(model, folder / "model.krigo")
    return load(str(folder / "model.krigo"))


@pytest.mark.parametrize("name", MODELS)
def test_round_trip(name, tmp_path):
    model = clone(MODELS[name]).fit(FRAME, Y)
    loaded = round_trip(model, tmp_path)
    np.testing.assert_array_equal(answers(loaded), answers(model))
    assert {name for name in vars(model) if name.endswith("_")} <= set(vars(loaded))
    np.testing.assert_array_equal(answers(clone(loaded).fit(FRAME, Y)), answers(model))
    if isinstance(model, Kriging):
        assert loaded.summary() == model.summary()
    if name != "average":
        model.update(
            QUERIES[:3],
            Y[:3],
            noise_variance=np.outer([1, 2, 3], Y.var(axis=0)) if name == "regressor" else 0.1,
        )
        close(answers(round_trip(model, tmp_path)), answers(model))


@each(NATIVE_KERNELS | {"pairwise": KERNELS["pairwise"]})
def test_every_kernel(kernel, tmp_path):
    assert (
        round_trip(GaussianProcessRegressor(kernel, optimizer=None).fit(X, y), tmp_path).kernel_
        == kernel
    )


def test_a_version_1_file_of_neighbours_keeps_its_rows_and_kernels():
    """So few rows now share one patch, which is the exact model."""
    model = load(FIXTURES / "version1_neighbors.krigo")
    assert model.method_ == ["neighbors"] * 2
    for i, kernel in enumerate(model.kernel_):
        exact = Kriging(kernel, optimize=False).fit(FRAME, Y[:, i])
        close(np.array(answers(model))[..., i], np.array(answers(exact)))


@pytest.mark.parametrize("name", [name for name in MODELS if name != "neighbors"])
def test_version_1_files_open(name):
    expected = json.loads((FIXTURES / "version1.json").read_text())[name]
    close(np.array(answers(load(FIXTURES / f"version1_{name}.krigo")))[..., :3, :], expected)


@pytest.mark.parametrize("name", ["rational", "periodic"])
def test_version_1_files_with_a_scale_for_each_input_open(name, tmp_path):
    expected = json.loads((FIXTURES / "version1_scales.json").read_text())[name]
    model = load(FIXTURES / f"version1_{name}.krigo")
    for each_model in (model, round_trip(model, tmp_path)):
        close(np.array(answers(each_model))[:, :3], expected)


@pytest.mark.parametrize("alpha", [1.0, np.ones(3), np.ones(40)])
@pytest.mark.parametrize("name", ["regressor", "scaled"])
def test_a_new_alpha_waits_for_the_next_fit(name, alpha, tmp_path):
    model = clone(MODELS[name]).fit(FRAME, y).set_params(alpha=alpha)
    loaded = round_trip(round_trip(model, tmp_path), tmp_path)
    close(answers(loaded), answers(model))
    close(loaded.loo().std, model.loo().std)
    np.testing.assert_array_equal(loaded.alpha, alpha)


def test_a_version_2_mixture_opens():
    expected = json.loads((FIXTURES / "version2.json").read_text())
    model = load(FIXTURES / "version2_mixture.krigo")
    x, t, kind = sample(40)[2][:3].T
    dates = np.datetime64("2020-01-01") + (900 * t).astype(int).astype("m8[D]")
    rows = pd.DataFrame({"x": x, "t": dates, "kind": np.where(kind < 0.5, "a", "b")})
    close(model.predict_quantiles(rows, [0.025, 0.5, 0.975]), expected, 1e-6)


def test_size_is_linear(tmp_path):
    round_trip(
        GaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(*sample(2000)[:2]), tmp_path
    )
    assert (tmp_path / "model.krigo").stat().st_size < 2000 * 8 * 6


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save(Kriging(), tmp_path / "model")
    with pytest.raises(TypeError, match="Stretched cannot be saved"):
        save(
            GaussianProcessRegressor(KERNELS["subclass"], optimizer=None).fit(X, y),
            tmp_path / "model",
        )
    assert not [*tmp_path.iterdir()]


def test_an_interrupted_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path, model = tmp_path / "model", Kriging().fit(X, y)
    path.write_text("earlier")
    monkeypatch.setattr(zipfile.ZipFile, "writestr", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(model, path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"x,y\n1,2\n",
        pickle.dumps([1]),
        (FIXTURES / "version1_kriging.krigo").read_bytes()[:-9],
    ],
    ids=["empty", "text", "pickle", "truncated"],
)
def test_foreign_and_truncated_files(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match="not a krigo model, or is damaged"):
        load(tmp_path / "file")


@pytest.mark.parametrize(
    ("document", "compression", "cause"),
    [
        ('{"version": 3}', 0, "version 3.*Upgrade"),
        ('{"version": 1, "content": ' + "[" * 200 + "]" * 200 + "}", 0, "nesting"),
        ("[" * 100_000, 0, "damaged"),
        ('{"version": 1, "content": {"array": [0, "<f8", [1000000, 1000000]]}}', 0, "reshape"),
        ('{"version": 1, "content": {"kernel": ["eval", {}]}}', 0, "damaged"),
        ("{}", zipfile.ZIP_DEFLATED, "compressed"),
    ],
    ids=[
        "newer",
        "deep",
        "deeper",
        "oversized array",
        "unknown class",
        "compressed",
    ],
)
def test_limits(document, compression, cause, tmp_path):
    with zipfile.ZipFile(tmp_path / "file", "w", compression) as archive:
        archive.writestr("krigo.json", document)
        archive.writestr("arrays/0", bytes(8))
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "file")


@on_linux
def test_damaged_copies(tmp_path):
    result = run_python(f"import fuzz_load; fuzz_load.main({str(tmp_path)!r})")
    assert "refused" in result.stdout


@pytest.mark.parametrize("generator", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("name", ["regressor", "kriging"])
def test_any_random_state(name, generator, tmp_path):
    rng = np.random.RandomState(getattr(np.random, generator)(0))
    model = clone(MODELS[name]).set_params(random_state=rng).fit(X, y)
    close(round_trip(model, tmp_path).random_state.normal(size=9), rng.normal(size=9), 0)


@pytest.mark.heavy
def test_many_targets_share_their_inputs(tmp_path):
    X, y, Q = sample(20, 500)
    model = Kriging(White(), optimize=False).fit(X, y[:, None] + np.arange(10_001))
    close(round_trip(model, tmp_path).predict(Q), model.predict(Q), 0)
    assert (tmp_path / "model.krigo").stat().st_size < 10_001 * X.nbytes / 20


@on_linux
def test_a_pipe_is_neither_replaced_nor_waited_for(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for call in (lambda: save(clone(MODELS["average"]).fit(X, y), pipe), lambda: load(pipe)):
        with pytest.raises(OSError, match="not a regular file"):
            call()
    assert pipe.is_fifo()


def test_a_description_too_large_for_memory_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("krigo.json", " " * 2**24 + "{}")
    monkeypatch.setattr("krigo._base.memory.usable_memory", lambda: 1e8)
    with pytest.raises(MemoryError, match="Reading this model"):
        load(tmp_path / "file")
