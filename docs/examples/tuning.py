"""Tuning a program in few runs. A formula with noise stands in for timing it."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import krigo

rng = np.random.default_rng(0)
COST = {"rows": 1.3, "columns": 1.6, "tiles": 1.0}


def seconds(settings):
    misses = 0.08 * (settings.log2_block - 7.5) ** 2 + 2 * (settings.prefetch - 0.3) ** 2
    return settings.layout.map(COST) * (1 + misses) * rng.lognormal(0, 0.03, len(settings))


bounds = {"log2_block": (3, 12), "prefetch": (0, 1), "layout": [*COST]}
runs = pd.DataFrame(
    {"log2_block": rng.uniform(3, 12, 6), "prefetch": rng.random(6), "layout": [*COST] * 2}
)
times = seconds(runs)
for _ in range(8):
    batch = krigo.suggest(krigo.Kriging().fit(runs, times), bounds, n=2)
    runs, times = pd.concat([runs, batch]), pd.concat([times, seconds(batch)])

model = krigo.Kriging().fit(runs, times)
print(runs.iloc[model.predict(runs).argmin()])  # with noise, trust the mean and not the best time

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
left.plot(times.to_numpy(), ".", times.cummin().to_numpy(), "-")
left.set(xlabel="run", ylabel="seconds")
krigo.plot.slices(model, "log2_block", at={"layout": "tiles", "prefetch": 0.3}, axes=[right])
figure.savefig("tuning.png", dpi=100)
