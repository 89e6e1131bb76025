"""The automatic model's kernels, priors and transforms, against formulas and finite differences."""

import numpy as np
import pytest
from scipy import stats

from krigo import GaussianProcessRegressor
from krigo._model.data import Data
from krigo._model.noise import Noise
from krigo._model.trend import affordable_trend
from krigo._process.inducing import Inducing
from krigo._process.layout import Layout, Lists
from krigo._process.likelihood import likelihood
from krigo._search.posterior import Evidence, Hypothesis, Posterior
from krigo.kernels import Matern
from krigo.kernels._resolved import resolve
from krigo.kernels._structure import Key, Structure
from krigo.kernels._structured import StructuredKernel
from support import close, differences, known_shortfall, sample

X, y, Q = sample(50)
Q = 6 * Q - 2.5  # beyond the ranges too
ALL, RANGES = (0, 1, 2), ((0.5, 0.5), (0.4, 0.6), (0.5, 0.3))
BOXES = ((0, 0.4, -0.2), (0, 0.4, 0.3), (2, 0.6, -0.5)), ((2, 0.1, 0.4),)
PARTS = {
    "plain": {},
    "additive": {"additive": (0, 2), "noisy": False},
    "product": {"product": True, "warped": (1,)},
    "turned": {"turned": (ALL, (0, 1)), "amplitude": (1, 2)},
    "local detail": {"boxes": BOXES, "local": (0, 2), "warped": (2,)},
    "local noise": {"noisy_boxes": BOXES, "varying": (1,)},
    "all": {
        "additive": ALL,
        "second": (1, 2),
        "warped": ALL,
        "turned": (ALL,),
        "amplitude": ALL,
        "varying": (0, 2),
        "noise_steps": 3,
    },
}
STRUCTURES = {name: Structure(RANGES, "matern52", ALL, **parts) for name, parts in PARTS.items()}
each_structure = pytest.mark.parametrize("structure", STRUCTURES.values(), ids=STRUCTURES)
DATA = Data(X, y, Noise(np.full(50, 0.01)), affordable_trend(0, X, 50), True)


def kernel_of(structure):
    return StructuredKernel(
        structure, np.random.default_rng(1).normal(-0.3, 0.5, len(structure.keys))
    )


def formula(kernel, A):
    s, log = kernel.structure, dict(zip(kernel.structure.keys, kernel.theta, strict=True))
    value = {key: np.exp(each) for key, each in log.items()}
    middle, half = np.transpose(RANGES)
    T, U = (A - middle) / half, A.copy()
    for j in s.warped:
        k = np.tanh(log[Key("warp", j)])
        w = 1 + k * T[:, j]
        cut = np.clip(w, (1 - abs(k)) / 4, 2 * (1 + abs(k)))
        U[:, j] = half[j] * (np.log(cut) + w / cut - 1) / k

    def R(role, inputs, nu=2.5, turned=(), order=1):
        columns = [U[:, j] / value[Key(role, j, order)] for j in inputs]
        for r, row in enumerate(turned):
            axis = sum(log[Key("turn", j, r)] * A[:, j] for j in row)
            columns.append(axis / value[Key(f"turned {role}", order=r)])
        return Matern(nu=nu)(np.transpose(columns))

    def amplitude(role, reach=1):
        log_g = np.zeros(len(A))
        for key, b in log.items():
            if key.role == role:
                log_g += b * np.clip(T[:, key.input] / reach, -1, 1)
            elif (key.role, role) == ("noise step", "noise slope"):
                log_g += b * np.clip(
                    s.noise_steps * (T[:, key.input] + 1) - 2 * key.order - 1, -1, 1
                )
        return np.exp(np.add.outer(log_g, log_g))

    core = R("scale", ALL, turned=s.turned)
    if s.product:
        core = np.prod(
            [
                (1 + value[Key("share", j)] * R("scale", [j])) / (1 + value[Key("share", j)])
                for j in ALL
            ],
            axis=0,
        )
    signal = value[Key("variance")] * core + sum(
        value[Key("own variance", j)] * R("own scale", [j]) for j in s.additive
    )
    if s.second:
        signal += value[Key("second variance")] * R("second scale", s.second, 1.5, s.turned)

    def inside(box, order):
        log_m = np.zeros(len(A))
        for j, at, reach in box:
            steepness = value[Key("upper edge" if reach > 0 else "lower edge", j, order)]
            log_m -= np.clip(steepness * (A[:, j] - at) / reach, 0, 3) ** 3
        return np.exp(np.add.outer(log_m, log_m))

    for k, box in enumerate(s.boxes, 1):
        detail = R("local scale", s.local, order=k)
        signal += value[Key("local variance", order=k)] * inside(box, k) * detail
    noise = value.get(Key("noise"), 0) * amplitude("noise slope")
    for k, box in enumerate(s.noisy_boxes, 1):
        noise += value[Key("local noise", order=k)] * inside(box, -k)
    return signal * amplitude("amplitude", 2) + noise * np.eye(len(A))


@each_structure
def test_formula_and_its_derivatives(structure):
    kernel, A = kernel_of(structure), np.vstack([X, Q])
    K, gradient = kernel(A, eval_gradient=True)
    close((K, kernel.diag(A)), (formula(kernel, A), K.diagonal()), 1e-12)
    expected = differences(lambda theta: formula(kernel.clone_with_theta(theta), A), kernel.theta)
    close(gradient, np.moveaxis(expected, 0, 2), 1e-6)


@each_structure
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_predictions_and_their_gradients(structure, dtype):
    model = GaussianProcessRegressor(kernel_of(structure), alpha=0.1, optimizer=None).fit(X, y)
    predictor = model.predictor(dtype)
    close(
        predictor(Q, True),
        model.to_sklearn().predict(Q, True),
        1e-9 if dtype is np.float64 else 1e-4,
    )
    np.testing.assert_array_equal(predictor(Q[:2], True), np.array(predictor(Q, True))[:, :2])
    for i, slopes in enumerate(model.predict_gradient(Q, True)):
        close(slopes, differences(lambda A, i=i: model.predict(A, True)[i], Q), 1e-6)


@each_structure
def test_one_block_is_exact(structure):
    kernel = resolve(kernel_of(structure))
    exact, local = (
        likelihood(kernel, DATA, layout)
        for layout in (None, Layout(Inducing(X[:24]), Lists.runs(np.arange(50), 50)))
    )
    close(local.evaluate(kernel.source.theta, 1)[:2], exact.evaluate(kernel.source.theta, 1)[:2])


@each_structure
@pytest.mark.parametrize("transform", ["none", "log", "bent"])
@pytest.mark.parametrize(
    "layout", [None, Layout(Inducing(X[:24] + 0.1), Lists.runs(np.arange(50), 20))]
)
def test_posterior_density(structure, transform, layout):
    data = DATA._replace(noise=Noise(np.zeros(50))) if structure.noisy else DATA
    posterior = Posterior(
        Hypothesis(structure, transform),
        Evidence(data, np.arange(50), -3.0, np.arange(50), layout=layout),
    )
    prior, density = posterior.prior, posterior.density()
    thetas = np.random.default_rng(2).normal(-0.5, 0.4, (2, len(prior.keys)))

    def plainly(theta):
        model, transform = posterior.model(theta)
        held = (
            model.data._replace(noise=data.noise)
            if posterior.hypothesis.transform == "bent"
            else model.data
        )
        of_data = (
            likelihood(model.kernel, held, layout).evaluate(None, 0)[0]
            + np.log(transform.slope(y)).sum()
        )
        centre = prior.centre + np.where(prior.parent < 0, 0, theta[prior.parent.astype(int)])
        return of_data + stats.t.logpdf(theta, prior.degrees, centre, prior.scale).sum()

    close(
        np.diff([density.evaluate(each, 0)[0] for each in thetas]), np.diff([*map(plainly, thetas)])
    )
    close(density.evaluate(thetas[0], 1)[1], differences(plainly, thetas[0], 1e-5), 1e-6)


@pytest.mark.parametrize(("n", "is_shipped"), [(8, False), (8, True), (50, True)])
def test_draws_and_evidence_match_a_quadrature(n, is_shipped, request):
    rows = np.arange(n)
    posterior = Posterior(Hypothesis(Structure(RANGES)), Evidence(DATA.take(rows), rows, 0.0, rows))
    if not is_shipped:
        posterior.prior.centre = np.array([-3 + np.log(np.var(y[rows]))])
        posterior.prior.scale = np.array([2.0])
    mode, prior, grid = (
        posterior.mode([{Key("noise"): 0.0}]),
        posterior.prior,
        np.linspace(-9, 5, 2000),
    )
    of_data = [
        likelihood(*posterior.model(np.array([t]))[0][:2]).evaluate(None, 0)[0] for t in grid
    ]
    density = np.exp(of_data) * stats.t.pdf(grid, prior.degrees, prior.centre, prior.scale)
    draws, cdf = (
        mode.draws(4000, np.random.default_rng(0))[:, 0],
        np.cumsum(density) / density.sum(),
    )
    assert stats.kstest(draws, lambda t: np.interp(t, grid, cdf)).statistic < 0.03
    if is_shipped and n == 8:
        known_shortfall(request, "Laplace's method misses 0.09 in the tail of the Cauchy prior")
    assert mode.log_evidence == pytest.approx(np.log(density.sum() * (grid[1] - grid[0])), abs=0.05)
