"""Problems beside the arena's, in its six groups: other test functions, and random ones."""

import numpy as np
from scipy.stats import qmc
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

from bench.problems import split, table

PI = np.pi


def scaled(U, *ranges):
    return [low + (high - low) * u for u, (low, high) in zip(U.T, ranges, strict=True)]


def circuit(U):
    r1, r2, rf, c1, c2, gain = scaled(
        U, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)
    )
    load = gain * (c2 + 9)
    return ((12 * r2 / (r1 + r2) + 0.74) * load + 11.35 * rf + 0.74 * rf * load / c1) / (load + rf)


def piston(U):
    m, s, v, k, p, ta, t0 = scaled(
        U, (30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 11e4), (290, 296), (340, 360)
    )
    a, heat = p * s + 19.62 * m - k * v / s, p * v * ta / t0
    volume = s / (2 * k) * (np.sqrt(a**2 + 4 * k * heat) - a)
    return 2 * PI * np.sqrt(m / (k + s**2 * heat / volume**2))


def arm(U):
    angles = np.cumsum(2 * PI * U[:, :3], axis=1)
    return np.abs(np.sum(U[:, 3:] * np.exp(1j * angles), axis=1))


def branin(U):
    a, b = scaled(U, (-5, 10), (0, 15))
    return (
        (b - 5.1 * a**2 / (4 * PI**2) + 5 * a / PI - 6) ** 2
        + 10 * (1 - 1 / (8 * PI)) * np.cos(a)
        + 10
    )


def impedance(U):
    r, w, inductance, c = scaled(U, (0, 100), (40 * PI, 560 * PI), (0, 1), (1, 11))
    return np.arctan((w * inductance - 1 / (w * c)) / r)


def oscillator(U):
    frequency, damping, force = scaled(U, (0.2, 2), (0.1, 0.5), (1, 3))
    return force / np.hypot(1 - frequency**2, 2 * damping * frequency)


def random_function(kind, d):
    rng = np.random.default_rng([d, *kind.encode()])
    W, b, a = rng.normal(size=(d, 200)), rng.random(200), rng.normal(size=200)
    fading, centres = W * (0.7 ** np.arange(d))[:, None], rng.random((4, d))
    return {
        "network": lambda U: np.tanh((U - 0.5) @ (2 * W[:, :6]) + b[:6]) @ a[:6],
        "smooth": lambda U: np.cos(U @ (4 * fading) + 2 * PI * b) @ a,
        "rough": lambda U: np.cos(U @ (2 * fading / np.abs(a[::-1]) ** 0.8) + 2 * PI * b) @ a,
        "bumps": lambda U: np.exp(-20 / d * np.sum((U[:, None] - centres) ** 2, axis=2)) @ a[:4],
        "hinges": lambda U: np.max((U - 0.5) @ W[:, :4], axis=1),
    }[kind]


FUNCTIONS = {
    "circuit": (circuit, 6),
    "piston": (piston, 7),
    "arm": (arm, 6),
    "branin": (branin, 2),
    "impedance": (impedance, 4),
    "oscillator": (oscillator, 3),
    "friedman": (
        lambda U: (
            10 * np.sin(PI * U[:, 0] * U[:, 1]) + 20 * (U[:, 2] - 0.5) ** 2 + U[:, 3:5] @ [10, 5]
        ),
        10,
    ),
    "chirp": (lambda U: np.sin(12 * U[:, 0] ** 2) * (1 + U[:, 0]), 1),
    "step": (lambda U: 2.0 * (U[:, 0] + U[:, 1] / 2 > 0.7) + np.sin(3 * U[:, 1]), 2),
    **{
        f"{kind}{d}": (random_function(kind, d), d)
        for kind, sizes in {
            "network": (3, 8),
            "smooth": (2, 5, 12),
            "rough": (1, 4),
            "bumps": (2, 5),
            "hinges": (4,),
        }.items()
        for d in sizes
    },
}


def simulated(group, name, seed):
    function, d = FUNCTIONS[name]
    rng = np.random.default_rng([seed, *(group + name).encode()])
    least = {"few": None, "exact": 60, "noisy": 60}.get(group, 150)
    n = np.clip(25 * d, least, 300) if least else np.clip(6 * d, 12, 100)
    U = np.vstack([qmc.LatinHypercube(d, seed=rng).random(n), rng.random((500, d))])
    y = function(U)
    level = {"noisy": 0.1, "outliers": 0.05}.get(group, 0)
    if group == "uneven":
        along = U[:, -1] if d % 2 else (y - y.min()) / np.ptp(y)
        level = 0.02 + 0.3 * along
    spread = y.std()
    y = y + spread * level * rng.standard_normal(len(y))
    if group == "outliers":
        rows = rng.choice(n, n // 25, replace=False)
        y[rows] += spread * rng.choice([-1, 1], len(rows)) * rng.uniform(1, 6, len(rows))
    return U[:n], y[:n], U[n:], y[n:]


def problems(seed=0):
    for group in ("few", "exact", "noisy", "uneven", "outliers"):
        for name in FUNCTIONS:
            yield f"{group}-{name}", simulated(group, name, seed)
    meuse = table("meuse")
    sets = {"diabetes": load_diabetes(return_X_y=True), "meuse": (meuse[0][:, :2], meuse[1])}
    sets |= {name: table(name) for name in ("flaw_signal", "motorcycle", "power", "kin8nm")}
    for name, load, column in (
        ("wine", load_wine, 9),
        ("tumours", load_breast_cancer, 14),
        ("iris", load_iris, 1),
    ):
        columns = load(return_X_y=True)[0]
        sets[name] = np.delete(columns, column, axis=1), columns[:, column]
    for name, (X, y) in sets.items():
        for n in (30, min(300, 2 * len(y) // 3)):
            yield f"real-{name}{n}", split(X, y, n, seed, most=500)
