"""CPU time against a tuning parameter, by the weighted average and by the full weights.

The measurements are made up. Six of them crowd around one setting.
"""

import matplotlib.pyplot as plt
import numpy as np

import krigo
from krigo.kernels import RBF, WhiteKernel

parameter = np.array([0.0, 0.25, 0.47, 0.48, 0.49, 0.51, 0.52, 0.53, 0.75, 1.0])[:, None]
seconds = np.array([1.21, 1.25, 1.50, 1.53, 1.51, 1.54, 1.51, 1.53, 1.34, 1.40])
cluster = slice(2, 8)

average = krigo.WeightedAverageRegressor(sigma=0.15).fit(parameter, seconds)
kernel = RBF(0.15, "fixed") + WhiteKernel(0.02, "fixed")
full = krigo.GaussianProcessRegressor(kernel, normalize_y=True).fit(parameter, seconds)

grid = np.linspace(-0.1, 1.1, 300)[:, None]
mean, std = full.predict(grid, return_std=True, include_noise=False)
figure, (curve, share) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
curve.fill_between(grid[:, 0], mean - 1.96 * std, mean + 1.96 * std, alpha=0.2, label="95% band")
for name, model in (("full weights", full), ("weighted average", average)):
    curve.plot(grid, model.predict(grid), label=name)
    share.plot(grid, model.weights(grid)[:, cluster].sum(axis=1), label=name)
    print(f"{name}: at 0.25 the cluster weighs {model.weights([[0.25]])[0, cluster].sum():.2f}")
curve.plot(parameter, seconds, "ok", ms=4, label="measured")
curve.set(xlabel="parameter", ylabel="CPU time (s)")
share.set(xlabel="parameter", ylabel="total weight of the cluster")
curve.legend()
figure.savefig("cpu_time.png", dpi=100)
