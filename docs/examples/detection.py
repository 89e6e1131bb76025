"""The size of flaw that an inspection finds nine times in ten. The signals are made up."""

import matplotlib.pyplot as plt
import numpy as np

import krigo

THRESHOLD = 15
rng = np.random.default_rng(0)
length = rng.uniform(0, 10, 250)
signal = 10 + 1.5 * length + 0.2 * length**2 + rng.gamma(2, 0.5 + 0.8 * length)
model = krigo.Kriging().fit(length[:, None], signal)

sizes = np.linspace(0, 4, 401)
detection = krigo.exceedance(model, sizes[:, None], THRESHOLD)
lower, upper = detection.interval(0.9)  # each end is a one-sided 95% bound
a90, a90_95 = (sizes[np.argmax(curve >= 0.9)] for curve in (detection.value, lower))
print(f"Found 90% of the time: {a90:.2f} mm, and with 95% confidence {a90_95:.2f} mm")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
krigo.plot.slices(model, axes=[left])
left.axhline(THRESHOLD, color="C3")
left.set(xlabel="length (mm)", ylabel="signal")
right.plot(sizes, detection.value)
right.fill_between(sizes, lower, upper, alpha=0.3, lw=0)
right.plot([a90, a90_95], [0.9, 0.9], "k.-")
right.set(xlabel="length (mm)", ylabel="probability of detection")
figure.savefig("detection.png", dpi=100)
