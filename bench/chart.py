"""Draws docs/speed.png from the tables in docs/performance.md: `python -m bench.chart`."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"
# A label, and how its row starts. The row's speed-ups are over gpflash, then scikit-learn.
ROWS = {
    f"{work}, n = {n}": start.format(f"{n}, {d}")
    for work, start in (
        ("mean", "| {} | RBF | 20,000 x mean |"),
        ("mean and std", "| {} | RBF | 20,000 x mean, std |"),
        ("likelihood and gradient", "| likelihood, {} |"),
    )
    for n, d in ((100, 3), (500, 8), (2000, 8))
}

lines = (DOCS / "performance.md").read_text().splitlines()
rows = [next(line for line in lines if line.startswith(start)) for start in ROWS.values()]
ratios = np.array([re.findall(r"\(([\d.]+)x", row) for row in rows], dtype=float)
figure, ax = plt.subplots(figsize=(8.5, 4.2), layout="constrained")
for offset, peer, values in zip((-0.2, 0.2), ("gpflash", "scikit-learn"), ratios.T, strict=True):
    bars = ax.barh(np.arange(len(ROWS)) + offset, values, 0.4, label=f"over {peer}")
    ax.bar_label(bars, fmt="%.1fx", padding=2, fontsize="small")
ax.set_yticks(range(len(ROWS)), [*ROWS])
ax.set_xlabel("speed-up on two cores (20,000 query rows with RBF; likelihood with Matern 5/2)")
ax.invert_yaxis()
ax.margins(x=0.1, y=0.02)
ax.legend(loc="upper right")
figure.savefig(DOCS / "speed.png", dpi=100)
