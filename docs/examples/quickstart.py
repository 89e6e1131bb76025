"""Fit scikit-learn's diabetes data, compare with scikit-learn, and predict a million points."""

import time
import warnings

import numpy as np
from sklearn import gaussian_process
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

import krigo


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


krigo.show_config()
data = load_diabetes()
X = data.data / data.data.std(axis=0)
X, X_test, y, y_test = train_test_split(X, data.target, random_state=0)

print("\nKriging: the automatic model, with no tuning")
model, seconds = timed(krigo.Kriging().fit, X, y)
mean, std = model.predict(X_test, return_std=True)
print(f"  fitted in {seconds:.2f} s; test R^2 {model.score(X_test, y_test):.3f}")
print(f"  95% intervals hold {np.mean(abs(y_test - mean) < 1.96 * std):.0%} of the test rows")
million = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (1_000_000, X.shape[1]))
print(f"  a million points with std in {timed(model.predict, million, True)[1]:.2f} s\n")
print(model.summary())

print("\nThe drop-in beside scikit-learn: one kernel, then 50,000 points with std")
warnings.simplefilter("ignore", ConvergenceWarning)  # both report the inputs that go flat
kernel = krigo.build_kriging_candidate_kernels(X.shape[1])["Matern 5/2"]
answers = []
for name, module in (("krigo", krigo), ("scikit-learn", gaussian_process)):
    regressor, fitting = timed(module.GaussianProcessRegressor(kernel, normalize_y=True).fit, X, y)
    answer, predicting = timed(regressor.predict, million[:50_000], True)
    answers.append(answer)
    score = regressor.score(X_test, y_test)
    print(f"  {name:13} fit {fitting:.3f} s, predict {predicting:.3f} s, test R^2 {score:.3f}")
print(f"  largest difference: {np.abs(np.subtract(*answers)).max() / y.std():.0e} of the std of y")

columns = [data.feature_names.index(name) for name in ("bmi", "bp", "s5")]
axes = krigo.plot.slices(model, columns)
for ax, column in zip(axes, columns, strict=True):
    ax.set_xlabel(f"{data.feature_names[column]} (standardised)")
axes[0].figure.savefig("quickstart.png", dpi=120)
print("\nSaved quickstart.png")
