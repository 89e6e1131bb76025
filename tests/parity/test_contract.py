"""What programs and libraries built on scikit-learn's regressor rely on."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import joblib
import numpy as np
import pandas as pd
import pytest
from bayes_opt import BayesianOptimization
from bayes_opt.parameter import wrap_kernel
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor as Stock
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import krigo
from krigo import GaussianProcessRegressor
from krigo.kernels import RBF, Matern
from krigo.kernels._translate import unwrap
from support import KERNELS, White, close, run_python, sample

X, y, Q = sample()


def fitted(cls=GaussianProcessRegressor):
    return cls(KERNELS["rbf"], optimizer=None, normalize_y=True).fit(X, y)


@parametrize_with_checks(
    [
        GaussianProcessRegressor(),
        krigo.ScaledGaussianProcessRegressor(),
        krigo.WeightedAverageRegressor(),
        krigo.Kriging(n_starts=1),
    ],
    expected_failed_checks=lambda model: (
        {"check_fit2d_predict1d": "It takes one point of shape (d,), as digiqual's class does."}
        if isinstance(model, krigo.ScaledGaussianProcessRegressor)
        else {}
    ),
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_suite(tmp_path):
    result = run_python(f"""
        import os, sys, pytest, sklearn.gaussian_process, krigo
        sklearn.gaussian_process.GaussianProcessRegressor = krigo.GaussianProcessRegressor
        suite = "sklearn.gaussian_process.tests.test_gpr"
        options = ["-q", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir", r"{tmp_path}"]
        status = pytest.main([*options, "--pyargs", suite])
        assert sys.modules[suite].GaussianProcessRegressor is krigo.GaussianProcessRegressor
        sys.exit(status)
    """)
    assert " passed" in result.stdout


EDITS = [
    "model.kernel_.k2.noise_level = 0.5",
    "model.kernel_.k1.k2.length_scale[0] *= 1.01",
    "model.kernel_.theta = model.kernel_.theta + 0.01",
    "model.kernel_.set_params(k2=White(0.0))",
    "model.kernel_ = model.kernel_.k1",
    "model.alpha_ = 2 * model.alpha_",
    "model.alpha_[3] = 0",
    "model.X_train_[:] += 0.001",
    "model.L_ = 2 * model.L_",
    "model.L_[5:, 2] *= 1.01",
    "model._y_train_mean, model._y_train_std = 3.0, 2.0",
    "model.X_train_, model.alpha_, model.L_ = X[:9], model.alpha_[:9], model.L_[:9, :9]",
]


@pytest.mark.filterwarnings("ignore:Predicted variances")
@pytest.mark.parametrize("edit", EDITS)
def test_edits_after_fit(edit, tmp_path):
    ours, stock = fitted(), fitted(Stock)
    for model in (ours, stock):
        model.predict(Q, return_std=True)
        exec(edit, {"model": model, "X": X, "White": White})
    krigo.save(ours, tmp_path / "first")
    krigo.save(krigo.load(tmp_path / "first"), tmp_path / "model")
    for model in (ours, krigo.load(tmp_path / "model"), ours.to_sklearn()):
        close(model.predict(Q, return_std=True), stock.predict(Q, return_std=True))


def test_attributes_assigned_without_a_fit():
    ours, stock = GaussianProcessRegressor(), fitted(Stock)
    for name in (
        "kernel_",
        "X_train_",
        "y_train_",
        "L_",
        "alpha_",
        "_y_train_mean",
        "_y_train_std",
    ):
        setattr(ours, name, getattr(stock, name))
    close(ours.predict(Q, return_cov=True), stock.predict(Q, return_cov=True))


def test_negative_variances_warn():
    model = fitted()
    model.L_ = model.L_ / 2
    with pytest.warns(UserWarning, match="Predicted variances smaller than 0"):
        assert model.predict(Q, return_std=True)[1].min() == 0


@pytest.mark.parametrize("method", ["_constrained_optimization", "log_marginal_likelihood"])
def test_subclass_hooks(method):
    def fit(base):
        def stay(self, obj_func, initial_theta, bounds):
            return initial_theta + 0.5, obj_func(initial_theta + 0.5, eval_gradient=False)

        def penalised(self, theta, eval_gradient=False, clone_kernel=True):
            value, gradient = base.log_marginal_likelihood(self, theta, True, clone_kernel)
            return value - 5 * theta @ theta, gradient - 10 * theta

        hook = stay if method == "_constrained_optimization" else penalised
        return type("Sub", (base,), {method: hook})(KERNELS["rbf"]).fit(X, y)

    close(fit(GaussianProcessRegressor).kernel_.theta, fit(Stock).kernel_.theta, 1e-6)


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("nu", [2.5, 2.0], ids=["native", "in Python"])
def test_restarts_on_workers(backend, nu):
    options = {"alpha": 0.01, "n_restarts_optimizer": 2, "random_state": 0}
    stock, alone = (
        kind(Matern(nu=nu), **options).fit(X, y) for kind in (Stock, GaussianProcessRegressor)
    )
    with joblib.parallel_config(backend):
        shared = GaussianProcessRegressor(Matern(nu=nu), **options, n_jobs=2).fit(X, y)
    close(shared.kernel_.theta, alone.kernel_.theta, 0)
    close(shared.log_marginal_likelihood_value_, stock.log_marginal_likelihood_value_, 1e-6)


def test_copies():
    model = fitted()
    for copy in (pickle.loads(pickle.dumps(model)), deepcopy(model), clone(model).fit(X, y)):
        np.testing.assert_array_equal(copy.predict(Q, True), model.predict(Q, True))
    assert type(model.to_sklearn()) is Stock


def test_grid_search_in_a_pipeline_on_a_data_frame():
    frame = pd.DataFrame(X, columns=list("abc"))
    grid = {"gaussianprocessregressor__kernel__length_scale": [0.3, 3.0]}
    ours, stock = (
        GridSearchCV(
            make_pipeline(StandardScaler(), cls(RBF(), alpha=0.1, optimizer=None)), grid
        ).fit(frame, y)
        for cls in (GaussianProcessRegressor, Stock)
    )
    close(ours.cv_results_["mean_test_score"], stock.cv_results_["mean_test_score"])


def test_column_names_are_checked():
    frame = pd.DataFrame(X, columns=list("abc"))
    model = clone(fitted()).fit(frame, y)
    with warnings.catch_warnings(action="error"):
        close(model.predict(frame), fitted().predict(X))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[list("bac")])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)


def test_bayesian_optimizations_kernel_is_seen_through():
    kernel = wrap_kernel(Matern(0.7, nu=2.5), lambda A: np.round(4 * A) / 4)
    ours, stock = (cls(kernel, alpha=0.1).fit(X, y) for cls in (GaussianProcessRegressor, Stock))
    assert unwrap(ours.kernel_) is not None
    close(ours.predict(Q, return_std=True), stock.predict(Q, return_std=True), 1e-6)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("kind", [GaussianProcessRegressor, krigo.Kriging])
def test_copies_keep_the_hyperparameters_of_a_kernel_that_pickles_itself(kind, nested):
    kernel = wrap_kernel(Matern(30.0, nu=2.5), np.tanh)
    model = kind(kernel + White(0.1) if nested else kernel).fit(X, y)
    expected, predictor = model.predict(Q, True), model.predictor()
    assert model.kernel_.theta[0] < np.log(20)
    copies = [deepcopy(model), pickle.loads(pickle.dumps(model))]
    if kind is GaussianProcessRegressor:
        copies += [model.to_sklearn(), pickle.loads(pickle.dumps(model.to_sklearn()))]
    for copy in copies:
        close(copy.kernel_.theta, model.kernel_.theta, 0)
        close(copy.predict(Q, True), expected, 1e-7)
    for call in (predictor, pickle.loads(pickle.dumps(predictor))):
        close(call(Q, True), expected, 0)


def test_the_default_kernel_is_that_of_the_installed_version():
    ours, stock = (cls(alpha=0.01).fit(X, y) for cls in (GaussianProcessRegressor, Stock))
    close(ours.kernel_.bounds, stock.kernel_.bounds, 0)
    close(ours.predict(Q, True), stock.predict(Q, True), 1e-5)


def test_an_optimiser_may_read_the_model_that_it_fits():
    def fit(cls):
        def optimizer(objective, theta, bounds):
            model.visits = len(model.X_train_)
            return theta + 1, -model.log_marginal_likelihood(theta + 1)

        model = cls(KERNELS["rbf"], optimizer=optimizer)
        return model.fit(X, y).log_marginal_likelihood_value_, model.visits

    close(fit(GaussianProcessRegressor), fit(Stock))


def peak(a, b):
    return -((a - 1) ** 2) - b**2


def test_bayesian_optimization_runs_on_it(monkeypatch):
    monkeypatch.setattr(
        "bayes_opt.bayesian_optimization.GaussianProcessRegressor", GaussianProcessRegressor
    )
    search = BayesianOptimization(peak, {"a": (-2, 2), "b": (-2, 2)}, random_state=0, verbose=0)
    search.maximize(init_points=5, n_iter=12)
    assert type(search._gp) is GaussianProcessRegressor
    assert search.max["target"] > -0.01
    exported = pickle.loads(pickle.dumps(search._gp.to_sklearn()))
    close(exported.kernel_.theta, search._gp.kernel_.theta, 0)


def test_an_optimiser_may_share_or_pickle_the_objective():
    def optimizer(objective, theta, bounds):
        thetas = theta + np.random.default_rng(0).normal(size=(200, len(theta)))
        with ThreadPoolExecutor(4) as pool:
            values = [value for value, _ in pool.map(objective, thetas)]
        copy = pickle.loads(pickle.dumps(objective))
        assert values == [copy(each, eval_gradient=False) for each in thetas]
        return thetas[np.argmin(values)], np.min(values, keepdims=True)

    GaussianProcessRegressor(KERNELS["rbf"], optimizer=optimizer).fit(*sample(200)[:2])


def test_samples_follow_an_overridden_predict():
    class Raised(GaussianProcessRegressor):
        def predict(self, X, return_cov=False):
            mean, covariance = super().predict(X, return_cov=True)
            return mean + 100, covariance

    for model in (Raised(), fitted(Raised)):
        close(model.sample_y(Q, 2000).mean(axis=1), model.predict(Q)[0], 2e-3)
