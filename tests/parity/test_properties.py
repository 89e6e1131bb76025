"""Random kernel trees, shapes, layouts and magnitudes, against scikit-learn."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor as Stock

from krigo import GaussianProcessRegressor, kernel_matrix
from krigo import kernels as k
from support import C, White, close, sample

values = st.floats(0.3, 3.0)
bounds = st.sampled_from(["fixed", (1e-5, 1e5)])


def trees(d):
    scales = values | st.lists(values, min_size=d, max_size=d)
    leaves = st.one_of(
        st.builds(C, values, bounds),
        st.builds(White, values, bounds),
        st.builds(k.RBF, scales, bounds),
        st.builds(k.Matern, scales, bounds, st.sampled_from([0.5, 1.5, 2.5, np.inf])),
        st.builds(k.RationalQuadratic, values, values, bounds, bounds),
        st.builds(k.DotProduct, values, bounds),
        st.builds(k.Triangular, scales, bounds),
        st.builds(
            k.OnColumns,
            st.builds(k.ExpSineSquared, values, values, bounds, bounds),
            st.integers(0, d - 1),
        ),
    )
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds(k.Sum, inner, inner)
            | st.builds(k.Product, inner, inner)
            | st.builds(k.Exponentiation, inner, st.integers(1, 2))
        ),
        max_leaves=5,
    )


LAYOUTS = [
    np.asfortranarray,
    np.ndarray.tolist,
    lambda a: a.astype(np.float32),
    lambda a: a.astype(">f8"),
    lambda a: np.repeat(a, 2, axis=0)[::2],
    lambda a: a[::-1].copy()[::-1],
    lambda a: np.broadcast_to(a, a.shape),
    lambda a: np.frombuffer(b"\0" + a.tobytes(), offset=1).reshape(a.shape),
]


@settings(max_examples=150)
@given(st.data(), st.integers(1, 60), st.integers(1, 4), st.integers(1, 55))
def test_kernel_trees(data, n, d, m):
    X, y, Q = sample(n, d, m)
    kernel = data.draw(trees(d))
    level = kernel.diag(X).max()
    assume(level < 1e6)
    kernel += White(0.1 * level)
    ours, stock = (
        cls(kernel, optimizer=None).fit(X, y) for cls in (GaussianProcessRegressor, Stock)
    )
    close(kernel_matrix(kernel, X), kernel(X), 1e-12)
    close(ours.predict(Q, return_std=True), stock.predict(Q, return_std=True))
    close(ours.predict(Q, return_cov=True), stock.predict(Q, return_cov=True))
    close(
        ours.log_marginal_likelihood(kernel.theta, True),
        stock.log_marginal_likelihood(kernel.theta, True),
    )


@given(st.sampled_from(LAYOUTS), st.integers(1, 50), st.integers(1, 4), st.integers(1, 50))
def test_layouts(layout, n, d, m):
    clean = [np.round(a * 256) / 256 for a in sample(n, d, m)]  # exact in float32
    results = [
        GaussianProcessRegressor(
            k.RBF(0.5) + White(0.1), optimizer=None, normalize_y=True, copy_X_train=False
        )
        .fit(X, y)
        .predict(Q, return_std=True)
        for X, y, Q in (clean, map(layout, clean))
    ]
    close(*results, 1e-13)


@given(
    st.integers(-140, 140),
    st.integers(-140, 140),
    st.integers(-12, 12),
    st.sampled_from([0.5, 1.5, 2.5, np.inf]),
)
def test_extreme_magnitudes(x_power, y_power, scale_power, nu):
    X, y, Q = sample(30, 2, 9)
    unit, variance = 10.0**x_power, 100.0**y_power
    kernel = C(variance) * k.Matern(unit * 10.0**scale_power, nu=nu) + White(0.1 * variance)
    ours, stock = (
        cls(kernel, alpha=0.0, optimizer=None)
        .fit(X * unit, y * 10.0**y_power)
        .predict(np.vstack([Q, X]) * unit, True)
        for cls in (GaussianProcessRegressor, Stock)
    )
    close(ours, stock)
