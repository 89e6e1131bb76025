"""A fitted model's hyperparameters again, on some of its rows."""

import numpy as np

from krigo._base.typing import Indices
from krigo._model.data import Model
from krigo._process.process import Method
from krigo._search.climb import climb
from krigo._search.posterior import Evidence, Hypothesis, Posterior
from krigo.kernels._structured import StructuredKernel

_TOLERANCE = 0.01


class Refit:
    """By the posterior for a structure of the automatic model, and else by the likelihood."""

    def __init__(self, model: Model, method: Method) -> None:
        self._model, self._method, kernel = model, method, model.kernel.source
        self._start, self._bounds, self._posterior = kernel.theta, kernel.bounds, None
        if isinstance(kernel, StructuredKernel):
            evidence = Evidence(
                model.data,
                rows := np.arange(len(model.data.y)),
                0.0,
                rows,
                layout=method.layout(model.kernel, model.data),
            )
            self._posterior = Posterior(Hypothesis(kernel.structure), evidence, is_member=True)
            values = dict(zip(kernel.structure.keys, kernel.theta, strict=True))
            self._start, self._bounds = (
                self._posterior.prior.start(values),
                self._posterior.prior.bounds,
            )

    def __call__(self, rows: Indices) -> Model:
        """The whole model, at the optimum of these rows."""
        model, starts = self._model, self._start[None]
        if self._posterior is not None:
            theta = (
                self._posterior.density(rows).maximize(starts, self._bounds, _TOLERANCE, 0)[0].theta
            )
            return model.with_theta(theta[: len(model.kernel.source.theta)])
        some = model._replace(data=model.data.take(rows))
        layout = self._method.layout(model.kernel, some.data)
        return model.with_theta(climb(some, starts, self._bounds, layout, _TOLERANCE)[0].theta)
