"""Instruction sets, threads, forks, interrupts and memory."""

import gc
import os
import platform
import signal
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import krigo
from krigo import GaussianProcessRegressor, Kriging, _core
from support import KERNELS, ROOT, on_linux, run_python, sample

# The sanitiser keeps freed memory, and aborts where an allocation would fail.
measures_memory = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ or sys.platform != "linux", reason="it needs plain Linux"
)
THREADS = "import krigo; print(krigo._core.thread_count())"


@pytest.mark.skipif("KRIGO_ISA" in os.environ, reason="one instruction set was asked for")
@pytest.mark.parametrize("isa", _core.available_isas[1:])
@pytest.mark.heavy
def test_the_other_instruction_sets(isa):
    names = ["parity/test_answers", "parity/test_properties"]
    names += [
        f"test_{name}"
        for name in (
            "methods",
            "likelihood",
            "kernels",
            "kriging",
            "mixture",
            "structures",
            "approximation",
            "predictor",
            "toolkit",
            "functions",
        )
    ]
    files = [str(ROOT / "tests" / f"{name}.py") for name in names]
    options = ["-q", "-m", os.environ.get("KRIGO_ISA_TESTS", "not heavy"), *files]
    code = f"import sys, pytest, krigo; krigo.show_config(); sys.exit(pytest.main({options}))"
    assert f"instruction set: {isa} " in run_python(code, KRIGO_ISA=isa).stdout


def test_an_unknown_instruction_set():
    assert "KRIGO_ISA is 'z80'" in run_python("import krigo", check=False, KRIGO_ISA="z80").stderr


def test_thread_limits():
    assert run_python(THREADS, OMP_NUM_THREADS="1").stdout == "1\n"
    assert int(run_python(THREADS, OMP_NUM_THREADS="").stdout) == joblib.cpu_count()
    before = threadpool_info()
    with threadpool_limits(1):
        assert _core.thread_count() == 1
    Kriging().fit(*sample()[:2])
    assert threadpool_info() == before
    assert np.float64(1e-300) * 1e-10 > 0  # denormals are not left switched off


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="its MXCSR")
def test_float32_variances_meet_no_denormal_number():
    run_python(
        """
        import ctypes, numpy as np, krigo, support
        from krigo.kernels import Matern, WhiteKernel
        X, y, Q = support.sample(300, m=100)
        kernel = Matern([1, 0.005, 1], nu=2.5) + WhiteKernel(0.1)
        model = krigo.GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)
        assert np.any((abs(model.L_) > 1e-44) & (abs(model.L_) < 1e-38))
        predictor, libm = model.predictor(dtype=np.float32), ctypes.CDLL("libm.so.6")
        libm.fegetenv(state := (ctypes.c_uint32 * 8)())
        state[7] &= ~0x100  # a denormal operand now ends the process
        libm.fesetenv(state)
        predictor(Q, True)
    """,
        OMP_NUM_THREADS="1",
    )


def test_the_drop_in_leaves_the_blas_as_it_was():
    before, model = threadpool_info(), GaussianProcessRegressor(KERNELS["rbf"])
    joblib.Parallel(4, prefer="threads")(
        joblib.delayed(clone(model).fit)(*sample(seed=seed)[:2]) for seed in range(12)
    )
    assert threadpool_info() == before


@pytest.mark.heavy
def test_the_critical_path_is_measured():
    def ratio(call):
        _core.start_span()
        call()
        work, path = _core.stop_span()
        return work / path

    X, y, Q = sample(300, m=50_000)
    model = GaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(X, y)
    assert ratio(lambda: _core.for_each_task(lambda _: time.sleep(0.001), 8)) < 1.5  # Python's
    assert max(ratio(lambda: model.predict(Q, True)) for _ in range(5)) > 24


@on_linux
def test_a_quota_is_obeyed_and_a_pinning_is_not_kept():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert run_python(pin + THREADS).stdout == "1\n"
    assert run_python(THREADS, LOKY_MAX_CPU_COUNT="1").stdout == "1\n"
    run_python(
        """
        import os, joblib
        cores, count = os.sched_getaffinity(0), joblib.cpu_count()
        os.sched_setaffinity(0, [min(cores)])
        import krigo
        os.sched_setaffinity(0, cores)
        assert krigo._core.thread_count() == count
    """,
        OMP_NUM_THREADS="",
    )


@pytest.mark.parametrize("first", ["krigo", "sklearn"])
@on_linux
def test_all_cores_are_used_where_openmp_pins_the_importing_thread(first):
    run_python(
        f"""
        import os, joblib, numpy, scipy.linalg
        cores, count = os.sched_getaffinity(0), joblib.cpu_count()
        import {first}, krigo, support
        own, before = os.sched_getaffinity(0), set(os.listdir("/proc/self/task"))
        assert krigo._core.thread_count() == count
        krigo.Kriging("Matern 5/2").fit(*support.sample(300)[:2])
        workers = set(os.listdir("/proc/self/task")) - before
        assert [os.sched_getaffinity(int(each)) for each in workers] == [cores] * (count - 1)
        assert os.sched_getaffinity(0) == own
    """,
        OMP_PROC_BIND="true",
        OMP_NUM_THREADS="",
    )


def test_the_pool_is_listed_like_any_blas():
    pools = {each["internal_api"]: each for each in threadpool_info() if each["user_api"] == "blas"}
    assert all(pools["krigo"].keys() >= each.keys() for each in pools.values())
    assert pools["krigo"]["architecture"] == _core.isa


@pytest.mark.parametrize(
    ("membership", "limit_file"),
    [
        ("0::/pod/box", "sys/fs/cgroup/pod/memory.max"),
        ("0::/", "sys/fs/cgroup/memory.max"),
        ("5:cpu:/\n4:memory:/docker/box", "sys/fs/cgroup/memory/memory.limit_in_bytes"),
    ],
)
def test_a_containers_memory_limit(membership, limit_file, tmp_path, monkeypatch):
    files = {
        "proc/self/cgroup": membership,
        "sys/fs/cgroup/pod/box/memory.max": "max",
        limit_file: "200000000",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr("krigo._base.memory._ROOT", tmp_path)
    with pytest.raises(MemoryError, match=r"only 0\.2 GB"):
        GaussianProcessRegressor(optimizer=None).fit(*sample(8000)[:2])


@pytest.mark.heavy
def test_memory_is_checked_for_all_targets_together(monkeypatch, tmp_path):
    (X, y, _), options = sample(2100), {"kernel": KERNELS["rbf"], "optimize": False}
    Y = y[:, None] + np.arange(8)
    exact = Kriging(method="exact", **options).fit(X, Y)
    krigo.save(exact, tmp_path / "model")
    monkeypatch.setattr("krigo._base.memory.usable_memory", lambda: 1e8)  # five such factors
    for call in (
        lambda: exact.fit(X, Y),
        lambda: exact.update(X[:1], Y[:1]),
        lambda: krigo.load(tmp_path / "model"),
    ):
        with pytest.raises(MemoryError, match="8 models of 2,10"):
            call()
    assert Kriging(**options).fit(X, Y).method_ == ["neighbors"] * 8
    assert Kriging(**options).fit(X, y).method_ == "hybrid"


def test_any_thread_count_gives_the_same_bits():
    def results():
        X, y, Q = sample(700, m=2000)
        drop_in = GaussianProcessRegressor(
            KERNELS["rbf"], n_restarts_optimizer=1, random_state=0
        ).fit(X[:300], y[:300])
        models = [
            drop_in,
            Kriging(n_starts=2).fit(X, y),
            Kriging(n_starts=1, method="neighbors").fit(X, y),
        ]
        return [
            *(model.predict(Q, True) for model in models),
            *(model.sample_functions(2)(Q).T for model in models),
        ]

    with threadpool_limits(1):
        serial = results()
    np.testing.assert_array_equal(results(), serial)


@on_linux
def test_a_forked_child():
    run_python("""
        import multiprocessing, numpy as np, krigo, support
        X, y, Q = support.sample(300, m=5000)
        def work(_=None):
            return krigo.Kriging(n_starts=1).fit(X, y).predict(Q, True)
        expected = work()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            np.testing.assert_array_equal(pool.map(work, range(2)), [expected] * 2)
    """)


@pytest.mark.heavy
def test_the_gil_is_released():
    X, y, Q = sample(1500, m=40_000)
    model = GaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(X, y)
    worker, turns = threading.Thread(target=model.predict, args=(Q, True)), 0
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 10


LONG_CALLS = {
    "predict": lambda model: model.predict(np.zeros((10**7, 3)), return_std=True),
    "fit": lambda model: model.set_params(method="exact").fit(*sample(15_000)[:2]),
    "search": lambda model: model.set_params(kernel="auto", optimize=True, n_starts=10_000).fit(
        *sample(500)[:2]
    ),
    "neighbors": lambda model: model.set_params(n_neighbors=1000).fit(*sample(150_000)[:2]),
    "update": lambda model: model.update(*sample(15_000, seed=1)[:2]),
    "functions": lambda model: model.sample_functions(20)(np.zeros((5 * 10**6, 3))),
    "exceedance": lambda model: krigo.exceedance(
        model, np.zeros((10**6, 3)), 0, groups=[0] * 10**6
    ),
    "average": lambda model: krigo.average(model, np.zeros((10**6, 3))),
    "sensitivity": lambda model: [krigo.sensitivity(model) for _ in range(100)],
    "suggest": lambda model: krigo.suggest(model, n=500),
    "bootstrap": lambda model: krigo.bootstrap(model, np.zeros((1, 3)), 10**5, refit=True),
}


@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_an_interrupt_ends_the_call_and_keeps_the_model(call):
    X, y, Q = sample(1000)
    model = Kriging(KERNELS["rbf"], optimize=False).fit(X, y)
    before = model.predict(Q, True)
    gc.collect()  # Python drops an interrupt that lands in the finaliser of old garbage
    timer = threading.Timer(0.4, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        call(model)
    np.testing.assert_array_equal(model.predict(Q, True), before)


def test_an_interrupt_while_scipy_loads_its_sobol_tables():
    run_python("""
        import signal, numpy as np, pytest, krigo, support
        from scipy.stats import qmc
        from unittest.mock import patch
        model, load = krigo.Kriging("Matern 5/2").fit(*support.sample(20)[:2]), np.load
        def interrupted(file):
            signal.raise_signal(signal.SIGINT)
            return load(file)
        with patch("numpy.load", interrupted), pytest.raises(KeyboardInterrupt):
            krigo.sensitivity(model)
        assert qmc.Sobol(2, scramble=False).random(4)[:, 0].tolist() == [0, 0.5, 0.75, 0.25]
    """)


PEAK = """
    import re, numpy as np, krigo, support
    def peak():
        return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


@measures_memory
def test_a_fit_holds_under_three_matrices():
    run_python(
        PEAK
        + """
    X, y, _ = support.sample(2000, 10)
    kernel = krigo.build_kriging_candidate_kernels(10)["Matern 5/2"]
    before = peak()
    krigo.GaussianProcessRegressor(kernel, optimizer=lambda f, x, bounds: (x, f(x)[0])).fit(X, y)
    assert peak() - before < 2 * 8 * 2000**2
    """
    )


@measures_memory
def test_prediction_memory_does_not_grow_with_the_rows():
    run_python(
        PEAK
        + """
    X, y, Q = support.sample(50, m=2_000_000)
    model = krigo.Kriging().fit(X, y)
    before = peak()
    model.predict(Q, return_std=True)
    assert peak() - before < 2 * 8 * len(Q) + 6e6
    """
    )


@measures_memory
def test_the_memory_of_functions_does_not_grow_with_the_rows():
    run_python(
        PEAK
        + """
    X, y, Q = support.sample(50, m=1_000_000)
    f = krigo.Kriging().fit(X, y).sample_functions(2)
    before = peak()
    f(Q)
    assert peak() - before < 2 * 8 * len(Q) + 2e6 * (1 + krigo._core.thread_count())
    """
    )


@measures_memory
@pytest.mark.heavy
def test_repeated_calls_leak_nothing():
    run_python(
        PEAK
        + """
    X, y, Q = support.sample(10, m=5)
    model = krigo.GaussianProcessRegressor(support.KERNELS["rbf"], optimizer=None)
    for call in range(31_000):
        if call == 1000:
            before = peak()
        model.fit(X, y).predict(Q, return_std=True)
    assert peak() - before < 3e5
    """
    )


@measures_memory
def test_running_out_of_memory_raises():
    run_python("""
        import pytest, krigo, support, fuzz_load
        X, y, Q = support.sample(12_000)
        model = krigo.GaussianProcessRegressor(alpha=0.1, optimizer=None).fit(X[:900], y[:900])
        before = model.predict(Q)
        fuzz_load.cap_memory(2**28)
        with pytest.raises(MemoryError):
            model.fit(X, y)
        assert (model.predict(Q) == before).all()
    """)


def test_no_worker_takes_up_a_task_while_python_exits():
    result = run_python("""
        import os, sys, threading, time, krigo, support
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(1.5)
        def task(_, is_late=sys.is_finalizing, write=os.write, sleep=time.sleep):
            if is_late():
                write(1, b"late")
            sleep(9)
        X, y, Q = support.sample(1000, m=10_000)
        model = krigo.GaussianProcessRegressor(alpha=0.1, optimizer=None).fit(X, y)
        sys.slow_exit = SlowExit()
        # The first keeps the workers busy until the exit has begun.
        for call, *arguments in [(model.predict, Q, True), (krigo._core.for_each_task, task, 99)]:
            threading.Thread(target=call, args=arguments, daemon=True).start()
            time.sleep(0.02)
    """)
    assert result.stdout == ""


@pytest.mark.parametrize("call", ["model.predict(Q, True)", "model.fit(X, y)"])
def test_exit_while_a_daemon_thread_is_in_the_core(call):
    run_python(f"""
        import threading, time, krigo, support
        X, y, Q = support.sample(300, m=2000)
        model = krigo.Kriging().fit(X, y)
        def work():
            while True:
                {call}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
    """)
