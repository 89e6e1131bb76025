"""Which inputs move a cantilever's tip, and how often it sags too far, from 25 runs."""

import numpy as np
import pandas as pd
from scipy import stats

import krigo

INPUTS = {
    "load": stats.gumbel_r(900, 120),  # N
    "length": stats.norm(2000, 20),  # mm
    "depth": stats.norm(60, 2),
    "modulus": stats.lognorm(0.04, scale=210_000),  # MPa
}


def sag(beam):
    return 4 * beam.load * beam.length**3 / (beam.modulus * 40 * beam.depth**3)


ends = np.transpose([each.interval(0.9999) for each in INPUTS.values()])
design = stats.qmc.scale(stats.qmc.LatinHypercube(4, seed=0).random(25), *ends)
runs = pd.DataFrame(design, columns=[*INPUTS])
model = krigo.Kriging(noise="none").fit(runs, sag(runs))

rng = np.random.default_rng(0)
use = pd.DataFrame({name: each.ppf(rng.random(50_000)) for name, each in INPUTS.items()})
failure = krigo.exceedance(model, use, 28, groups=np.zeros(len(use)))
print("P(sag > 28 mm):", failure.value, failure.interval(), "true:", np.mean(sag(use) > 28))

ax = krigo.plot.sensitivity(krigo.sensitivity(model, INPUTS))
ax.figure.savefig("beam.png", dpi=100)
