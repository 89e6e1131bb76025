"""Draws docs/speed.png from bench/results.json: `python -m bench.chart`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from bench import results
from bench.problems import SIZES

DOCS = Path(__file__).parents[1] / "docs"
PEERS = ("gpflash", "scikit-learn")


def least_speedups(section, **cells):
    """Over each peer, for the least favourable of the rows that have these cells."""
    rows = [row for row in results.read()[section] if cells.items() <= row.items()]
    return [min(row[peer]["speedup"] for row in rows) for peer in PEERS]


ROWS = {
    f"{label}, n = {n}": least_speedups(
        "predict", **{"n, d": f"{n}, {d}", "work": f"20,000 x {work}"}
    )
    for label, work in (("mean", "mean"), ("mean and std", "mean, std"))
    for n, d in SIZES
} | {
    f"likelihood and gradient, n = {n}": least_speedups(
        "fit", **{"with gradient; n, d": f"likelihood, {n}, {d}"}
    )
    for n, d in SIZES
}

ratios = np.array([*ROWS.values()])
figure, ax = plt.subplots(figsize=(8.5, 4.2), layout="constrained")
for offset, peer, values in zip((-0.2, 0.2), PEERS, ratios.T, strict=True):
    bars = ax.barh(np.arange(len(ROWS)) + offset, values, 0.4, label=f"over {peer}")
    ax.bar_label(bars, fmt="%.1fx", padding=2, fontsize="small")
ax.set_yticks(range(len(ROWS)), [*ROWS])
ax.set_xlabel("speed-up on two cores (20,000 query rows, the least favourable family)")
ax.invert_yaxis()
ax.margins(x=0.1, y=0.02)
ax.legend(loc="upper right")
figure.savefig(DOCS / "speed.png", dpi=100)
