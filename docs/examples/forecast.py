"""A forecast of monthly sales in two shops, from a table as it comes. The sales are made up."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import krigo

rng, t = np.random.default_rng(0), np.tile(np.arange(120), 2)
months = np.datetime64("2015-01") + t.astype("m8[M]")
table = pd.DataFrame({"month": months, "shop": np.repeat(["coast", "town"], 120)})
summer = np.maximum(np.cos(2 * np.pi * (t - 6) / 12), -0.3)
level = np.where(table.shop == "coast", 4 + 0.5 * summer, 4.6 + 0.1 * summer) + t / 150
table["sales"] = np.exp(level + rng.normal(0, 0.04, len(t)))

past = table[table.month < "2023"]
model = krigo.Kriging().fit(past[["month", "shop"]], past.sales)
print(model.summary())

figure, ax = plt.subplots(figsize=(9, 3.6), layout="constrained")
for shop, rows in table.groupby("shop"):
    ahead = rows.loc[rows.month >= "2023", ["month", "shop"]]
    (points,) = ax.plot(rows.month, rows.sales, ".", ms=4, label=shop)
    lower, upper = model.predict_quantiles(ahead, [0.025, 0.975]).T
    ax.plot(ahead.month, model.predict(ahead), color=points.get_color())
    ax.fill_between(ahead.month, lower, upper, color=points.get_color(), alpha=0.2, lw=0)
ax.set(ylabel="sales", title="Fitted until 2022, and forecast with 95% intervals")
ax.legend()
figure.savefig("forecast.png", dpi=100)
