"""Draws the README's charts from bench/results.json: `python -m bench.chart`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from bench import results
from bench.problems import SIZES

DOCS = Path(__file__).parents[1] / "docs"
PEERS = ("gpflash", "scikit-learn")


def least_speedups(section, cells):
    """Over each peer, for the least favourable of the rows that have these cells."""
    rows = [row for row in results.read()[section] if cells.items() <= row.items()]
    return [min(row[peer]["speedup"] for row in rows) for peer in PEERS]


def draw(name, rows, series, label, style):
    """Each of `rows` has one bar for each of `series`."""
    figure, ax = plt.subplots(figsize=(8.5, 4.2), layout="constrained")
    height = 0.8 / len(series)
    for k, values in enumerate(np.transpose([*rows.values()])):
        places = np.arange(len(rows)) + (k + 0.5) * height - 0.4
        bars = ax.barh(places, values, height, label=series[k])
        ax.bar_label(bars, fmt=style, padding=2, fontsize="small")
    ax.set_yticks(range(len(rows)), [*rows])
    ax.set_xlabel(label)
    ax.invert_yaxis()
    ax.margins(x=0.1, y=0.02)
    ax.legend(loc="best")
    figure.savefig(DOCS / f"{name}.png", dpi=100)


def speedups():
    for label, work in (("mean", "mean"), ("mean and std", "mean, std")):
        for n, d in SIZES:
            cells = {"n, d": f"{n}, {d}", "work": f"20,000 x {work}"}
            yield f"{label}, n = {n}", least_speedups("predict", cells)
    for n, d in SIZES:
        cells = {"with gradient; n, d": f"likelihood, {n}, {d}"}
        yield f"likelihood and gradient, n = {n}", least_speedups("fit", cells)


draw(
    "speed",
    dict(speedups()),
    [f"over {peer}" for peer in PEERS],
    "speed-up on two cores (20,000 query rows, the least favourable family)",
    "%.1fx",
)
draw(
    "arena",
    {
        row["group"]: (row["CRPS"], row["botorch"], row["hetgpy"])
        for row in results.read()["arena"][1:]
    },
    ["Kriging()", "BoTorch", "hetGPy"],
    "CRPS on held-out rows, over that of classical kriging (lower is better)",
    "%.2f",
)
