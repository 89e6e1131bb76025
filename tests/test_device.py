"""Prediction on a GPU equals that on the processor. Without one, its programs are only compiled."""

import pickle
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krigo import GaussianProcessRegressor, Kriging, _core
from krigo._device.source import OPTIONS, covariance_source, rows_source
from krigo._process.mixture import as_mixture
from krigo.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel
from krigo.kernels._structure import Structure
from krigo.kernels._structured import StructuredKernel
from support import KERNELS, NATIVE_KERNELS, close, each, on_linux, run_python, sample

pytestmark = pytest.mark.heavy
X, y, Q = sample(130, m=1001)
Y = np.column_stack([y, 2 - y, y**2])


@pytest.fixture
def cp():
    cupy = pytest.importorskip("cupy")
    if not cupy.is_available():
        pytest.skip("there is no GPU")
    return cupy


def drop_in(kernel=KERNELS["rbf"], response=y, **options):
    return GaussianProcessRegressor(kernel, optimizer=None, **options).fit(X, response)


@cache
def found_by_itself(name):
    """A model, and queries in the form of its inputs."""
    rng = np.random.default_rng(1)
    U, noise = rng.random((700, 5)), rng.standard_normal(700)
    a, b, c = U.T[:3]
    level, days = rng.integers(3, size=700), pd.date_range("2020", periods=700)
    inputs, response = {
        "skewed": (U[:, :2], np.exp(2 * np.sin(4 * a) + b + 0.3 * noise)),
        "additive": (U, np.sin(6 * U).sum(axis=1) + 0.05 * noise),
        "warped": (U[:, :2], np.sin(2 * np.log(a + 0.01)) + b + 0.05 * noise),
        "turned": (U[:, :2], np.sin(14 * (a + b)) + 0.05 * noise),
        "uneven": (U[:, :2], np.sin(5 * a) * b + (0.01 + a**2) * noise),
        "outliers": (U[:, :2], np.sin(5 * a) + b + 0.05 * rng.standard_cauchy(700)),
        "cut at zero": (U[:, :2], np.maximum(np.sin(5 * a) + b - 0.5 + 0.05 * noise, 0)),
        "targets": (U[:, :3], np.column_stack([a * b, np.exp(3 * c)]) + 0.05 * noise[:, None]),
        "levels": (
            pd.DataFrame({"a": a, "kind": np.array([*"xyz"])[level]}),
            np.sin(5 * a + 0.3 * level) + level + 0.05 * noise,
        ),
        "seasons": (
            pd.DataFrame({"day": days[np.argsort(a)]}),
            np.sin(np.argsort(a) * 2 * np.pi / 30) + 0.1 * noise,
        ),
    }[name]
    return Kriging().fit(inputs[:200], response[:200]), inputs[200:]


FINDINGS = (
    *("skewed", "additive", "warped", "turned", "uneven", "outliers", "cut at zero", "targets"),
    *("levels", "seasons"),
)


def tree_of(model):
    fitted = model._predictive(vars(model))
    kernel, data = as_mixture(fitted).components[0].process.model[:2]
    return _core.KernelTree(kernel.description, data.X.shape[1])


def compile_for_a_gpu(source):
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc")
    program = nvrtc.createProgram(source, "krigo.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*OPTIONS, "--gpu-architecture=compute_75"])
    finally:
        assert not nvrtc.getProgramLog(program).strip()
    return nvrtc.getPTX(program)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_programs_compile_for_every_kind_of_node(dtype):
    everything = drop_in(sum(NATIVE_KERNELS.values(), DotProduct(0.5) ** -2 * 1e-9))
    product = Structure(((0.5, 0.5),) * 3, "matern52", (0, 1, 2), product=True)
    models = everything, drop_in(StructuredKernel(product, np.zeros(len(product.keys))))
    models += tuple(found_by_itself(name)[0] for name in ("additive", "uneven", "levels"))
    trees = [*map(tree_of, models)]
    assert len({node.kind for tree in trees for node in tree.nodes}) == 9  # all but tables
    assert b"quantiles" in compile_for_a_gpu(rows_source(dtype))
    for tree in trees:
        assert b"add_means" in compile_for_a_gpu(covariance_source(tree, dtype))


def test_a_missing_driver_is_named():
    pytest.importorskip("cupy")
    code = "import krigo; krigo.Kriging().fit([[0], [1], [2]], [0, 1, 3]).predictor(device='cuda')"
    message = run_python(code, check=False, CUDA_VISIBLE_DEVICES="").stderr
    assert "RuntimeError: No GPU can be used" in message


def test_a_missing_cupy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.delitem(sys.modules, "krigo._device.runtime", raising=False)
    with pytest.raises(ImportError, match="cuda extra"):
        drop_in().predictor(device="cuda")


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", 0, None])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(ValueError, match="device must be"):
        drop_in().predictor(device=device)


def assert_same_answers(model, queries, dtype=np.float64, tolerance=1e-9):
    on_gpu, on_host = model.predictor(dtype, device="cuda"), model.predictor()
    assert on_gpu(queries).dtype == dtype
    close(on_gpu(queries), on_host(queries), tolerance)
    for noisy in (True, False):
        found, expected = (call(queries, True, include_noise=noisy) for call in (on_gpu, on_host))
        close(found, expected, tolerance)
        found, expected = (
            call.predict_quantiles(queries, [0.01, 0.5, 0.9], include_noise=noisy)
            for call in (on_gpu, on_host)
        )
        close(found, expected, tolerance)


@each(NATIVE_KERNELS)
def test_native_kernels(cp, kernel):
    assert_same_answers(drop_in(kernel), Q)
    assert_same_answers(drop_in(kernel), Q, np.float32, 1e-3)


@pytest.mark.parametrize("trend", ["none", "constant", "linear", "quadratic"])
def test_trends_and_units(cp, trend):
    inputs, queries = (np.column_stack([1e6 + 30 * each, np.ones(len(each))]) for each in (X, Q))
    model = Kriging("Matern 5/2", trend=trend).fit(inputs, 7 - 100 * Y, noise_variance=1.0)
    assert_same_answers(model, queries)


def test_targets_that_share_a_kernel(cp):
    assert_same_answers(drop_in(response=Y), Q)
    assert_same_answers(drop_in(response=Y, normalize_y=True), Q)


def test_a_kernel_without_inputs_and_one_of_many(cp):
    assert_same_answers(drop_in(ConstantKernel() + WhiteKernel()), Q)
    wide, response, queries = sample(70, 1000)
    model = GaussianProcessRegressor(RBF(12.0) + WhiteKernel(0.1), optimizer=None)
    assert_same_answers(model.fit(wide, response), queries)


@pytest.mark.parametrize("name", FINDINGS)
def test_automatic_models(cp, name):
    assert_same_answers(*found_by_itself(name))


def test_far_queries(cp):
    for kernel in ("rbf", "matern52", "rational", "periodic"):
        assert_same_answers(drop_in(KERNELS[kernel]), np.vstack([Q, [[1e300, 0.5, -1e300]]]))


def test_any_size(cp):
    @settings(max_examples=25)
    @given(st.integers(1, 700), st.integers(1, 300))
    def check(n, m):
        inputs, response, queries = sample(n, m=m)
        model = GaussianProcessRegressor(KERNELS["matern52"], optimizer=None)
        assert_same_answers(model.fit(inputs, response), queries)

    check()


def test_many_chunks_in_flat_memory(cp):
    inputs, response, queries = sample(600, m=700_001)
    model = GaussianProcessRegressor(KERNELS["matern52"], optimizer=None).fit(inputs, response)
    predict, expected = model.predictor(device="cuda"), model.predict(queries, True)
    pool = cp.get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes(), pool.used_bytes()
    close(tuple(map(cp.asnumpy, predict(cp.asarray(queries), True))), expected)
    close(predict(queries, True), expected)
    assert pool.total_bytes() - before[0] < 1.2 * 2**30  # all the covariances are 3.4 GB
    assert pool.used_bytes() - before[1] < 2 * 8 * 600**2


def test_cupy_arrays_in_any_form(cp):
    predict, on_gpu = drop_in().predictor(), cp.asarray(Q)
    forms = on_gpu, on_gpu[::-2], cp.asfortranarray(on_gpu), on_gpu.astype("f"), on_gpu > 0.5
    for queries in (*forms, (3 * on_gpu).astype(int)):
        mean, std = predict(queries, True)
        assert isinstance(mean, cp.ndarray)
        close((mean.get(), std.get()), predict(queries.get(), True))
    close(predict.predict_quantiles(on_gpu, [0.1]).get(), predict.predict_quantiles(Q, [0.1]))


def test_arrays_of_the_host_in_any_form(cp):
    predict, on_host = drop_in().predictor(device="cuda:0"), drop_in().predictor()
    for queries in (Q.tolist(), Q[::-2], Q.astype("f"), Q.astype(">f8"), (3 * Q).astype(int)):
        close(pickle.loads(pickle.dumps(predict))(queries, True), on_host(queries, True))


def test_levels_and_the_globe_in_a_cuda_array(cp):
    inputs, queries = (np.column_stack([40 * U[:, :2], 7 * (U[:, 2] > 0.5)]) for U in (X, Q))
    predict = Kriging(categorical_features=[2], lon_lat=(0, 1)).fit(inputs, y).predictor()
    close(predict(cp.asarray(queries)).get(), predict(queries))


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_another_library_gets_its_own_kind(cp, library, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    predict, single = drop_in().predictor(np.float32), Q.astype(np.float32)
    queries = pytest.importorskip(library).from_dlpack(cp.asarray(single))
    for found, expected in zip(predict(queries, True), predict(single, True), strict=True):
        assert type(found) is type(queries)
        close(cp.from_dlpack(found).get(), expected, 1e-3)


def test_out(cp):
    predict, queries = drop_in().predictor(device="cuda"), cp.asarray(Q)
    for own in (Q.copy(), queries.copy()):  # the results overwrite the queries
        mean, std = own[:, 0], own[:, 2]
        assert predict(own, True, out=(mean, std))[1] is std
        close((cp.asnumpy(mean), cp.asnumpy(std)), drop_in().predict(Q, True))
    for bad in (np.empty(len(Q)), cp.empty(3), cp.empty(len(Q), np.float32)):
        with pytest.raises(ValueError, match="out must"):
            predict(queries, out=bad)


def test_bad_queries(cp):
    predict, late = drop_in().predictor(device="cuda"), np.zeros((300_000, 3))
    late[-2, 1] = np.nan
    causes = {"2D": Q[0], "one row": Q[:0], "3 features": Q[:, :2], "infinity": Q * np.inf}
    for cause, bad in (causes | {"column 1 .* row 299998": late, "(?i)complex": Q * 1j}).items():
        for queries in (bad, cp.asarray(bad)):
            with pytest.raises(ValueError, match=cause):
                predict(queries)
    with pytest.raises(TypeError, match="predictor"):
        drop_in().predict(cp.asarray(Q))


def test_what_it_cannot_serve_is_named(cp):
    approximate = Kriging(KERNELS["rbf"], method="neighbors", optimize=False).fit(X, y)
    for cause, model in {"exact": approximate, "native": drop_in(KERNELS["subclass"])}.items():
        with pytest.raises(ValueError, match=cause):
            model.predictor(device="cuda")
        with pytest.raises(ValueError, match=cause):
            model.predictor()(cp.asarray(Q))
    with pytest.raises(ValueError, match="ill-conditioned"):
        drop_in(RBF(1.0)).predictor(np.float32, device="cuda")
    with pytest.raises(ValueError, match="no device cuda:99"):
        drop_in().predictor(device="cuda:99")


def test_a_full_device_is_named_and_the_predictor_lives_on(cp):
    predict, queries = drop_in().predictor(device="cuda"), np.tile(Q, (200, 1))
    pool = cp.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 2**20)
    try:
        with pytest.raises(MemoryError, match="GPU cuda:0 is full"):
            predict(queries, True)
    finally:
        pool.set_limit(0)
    close(predict(Q, True), drop_in().predict(Q, True))


def test_threads_on_their_own_streams(cp):
    model, queries = found_by_itself("skewed")
    predict = model.predictor(device="cuda")

    def call(i):
        with cp.cuda.Stream(non_blocking=True):
            return predict(queries[i:], True)

    with ThreadPoolExecutor(8) as pool:
        for i, found in enumerate(pool.map(call, range(32))):
            close(found, model.predict(queries[i:], True))


@on_linux
def test_it_can_be_interrupted(cp):
    model = GaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(*sample(3000)[:2])
    predict, queries = model.predictor(), cp.broadcast_to(cp.asarray(Q[0]), (10**8, 3))
    predict(queries[:10], True)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        predict(queries, True)
    signal.signal(signal.SIGALRM, previous)
    assert time.perf_counter() - start < 2
