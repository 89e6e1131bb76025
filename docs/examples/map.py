"""A map across the date line, from stations that measure four times. The readings are made up."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import krigo
from krigo.kernels import Matern

rng = np.random.default_rng(0)
east, north = rng.uniform(-5, 5, (2, 150))
bands = Matern([6.0, 1.5], nu=2.5)(np.column_stack([east + north, east - north]) / np.sqrt(2))
stations = pd.DataFrame({"lon": (east + 360) % 360 - 180, "lat": north - 17})
stations["salinity"] = 35 + 0.4 * rng.multivariate_normal(np.zeros(150), bands, method="cholesky")
table = pd.concat([stations] * 4)
table["salinity"] += rng.normal(0, 0.08, len(table))

model = krigo.Kriging(lon_lat=("lon", "lat")).fit(table[["lon", "lat"]], table.salinity)
print(model.summary())

figure, axes = plt.subplots(1, 3, figsize=(13, 3.6), layout="constrained")
krigo.plot.surface(model, ("lon", "lat"), axes=axes[:2])
krigo.plot.variogram(model, ax=axes[2])
figure.savefig("map.png", dpi=100)
