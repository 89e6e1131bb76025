"""The process for large data: global by its inducing points, and local by patches of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from krigo import _core
from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Data, Model
from krigo._model.jitter import with_least_jitter
from krigo._model.units import ResponseMap
from krigo._process.draws import check_draws
from krigo._process.inducing import inducing_points, unexplained_rows, whole_panels
from krigo._process.layout import Layout, Lists, blocks, metric
from krigo._process.likelihood import problem
from krigo._process.outputs import in_precision
from krigo._process.patches import Cells
from krigo._process.process import FEWER_ROWS, Method, Process
from krigo._process.protocol import NOISY, Predict
from krigo.kernels._resolved import Resolved

MAX_NEIGHBORS, MAX_RANK = 1000, 1536
RANKS, CELL_SIZES = (96, 192, 384, 768, MAX_RANK), (48, 96, 144, 240)
_LEAVING_ROWS = 400  # of the blocks within which single rows leave
_FOLDS, _SMALL_GROUPS, _MOSTLY_WHOLE = 10, 10, 1.005
_GROWTH = 1.25  # by updates, beyond which the rows are laid out afresh


@dataclass(frozen=True)
class Approximation(Method):
    """At most `rank` inducing points, and cells of `neighbors` rows. A patch has about five times
    as many. It is not `patched` if the inducing points leave nothing to explain."""

    rank: int = 96
    neighbors: int = 48
    patched: bool = True

    @classmethod
    def global_alone(cls, rank: int) -> Self:
        return cls(rank, rank // 4, patched=False)

    @property
    def size(self) -> int:
        return whole_panels(self.neighbors)

    def layout(self, kernel: Resolved, data: Data) -> Layout:
        runs = blocks(data.X, metric(kernel, data.X), self.size)
        return Layout(inducing_points(kernel, data, self.rank), runs)

    def condition(
        self, model: Model, layout: Layout | None = None, laid_out: int | None = None
    ) -> ApproximateProcess:
        """The rows after the first `laid_out` came by updates."""
        layout = layout or self.layout(model.kernel, model.data)
        laid_out, solution = laid_out or len(model.data.y), None
        # The later rows are summed apart, as an update sums them, so that a file rounds alike.
        for part in layout.blocks.split(laid_out):
            system = problem(model.kernel, model.data, layout=layout._replace(blocks=part))
            solution = system.solve_sparse(solution)
        assert solution is not None
        return ApproximateProcess(model, self, solution, layout, laid_out)

    def footprint(self, rows: int) -> float:
        return 3 * self.rank**2 + 8 * rows


class ApproximateProcess(Process):
    method: Approximation
    solution: _core.SparseSolution
    kept = 40_000_000  # doubles of experts, between calls

    def __init__(
        self,
        model: Model,
        method: Approximation,
        solution: _core.SparseSolution,
        layout: Layout,
        laid_out: int,
    ) -> None:
        super().__init__(model, method, solution)
        self.layout, self.laid_out = layout, laid_out

    @cached_property
    def cells(self) -> Cells:
        X, later = np.split(self.model.data.X, [self.laid_out])
        scales = metric(self.model.kernel, X)
        if not self.method.patched:
            return Cells.single(scales, 0)
        first = self.layout.take(np.arange(len(X))).blocks if len(later) else self.layout.blocks
        cells = Cells.around(X, scales, first, self.method.size)
        return cells.extended(later, len(X)) if len(later) else cells

    def focused(self, X: Rows) -> ApproximateProcess:
        if not self.method.patched:
            return self
        kernel, data, inputs, _ = self.model
        twin = type(self)(self.model, self.method, self.solution, self.layout, self.laid_out)
        twin.cells = Cells.at(inputs(X), data.X, metric(kernel, data.X))
        return twin

    @property
    def rows_at_a_time(self) -> int:
        return 2**21 if self.method.patched else 0  # each call may build every expert

    def _bind(self) -> Any:
        kernel, data, inputs, response = self.model
        return _core.PatchedPosterior(
            kernel=kernel.among(data.X).description,
            X=data.X,
            trend=data.trend,
            solution=self.solution,
            inputs=inputs,
            response=response,
            y=data.y,
            noise=data.noise.beside_kernel,
            inducing=self.layout.inducing,
            cells=self.cells,
            kept=self.kept,
        )

    def predicting(self, dtype: Any = np.float64) -> Predict:
        return in_precision(super().predicting(), self.width, 1, dtype)

    def given(self, y: Floats, response: ResponseMap, means_only: bool = False) -> Process:
        """Several targets give means alone."""
        model = self.model._replace(data=self.model.data._replace(y=y), response=response)
        process = self.method.condition(model, self.layout, self.laid_out)
        process.cells = self.cells
        return process

    def updated(self, X: Rows, y: Floats, known_noise: Floats) -> ApproximateProcess:
        model, method = self.model.extended(X, y, known_noise), self.method
        new = self._new_in(model)
        if not method.patched and len(unexplained_rows(model.kernel, self.layout.inducing, new)):
            patched = Approximation(max(method.rank, RANKS[0]), CELL_SIZES[1])
            return with_least_jitter(patched.condition, model)
        return self._grown_to(model)

    def updated_quickly(self, X: Rows, y: Floats, known_noise: Floats) -> ApproximateProcess:
        return self._grown_to(self.model.extended(X, y, known_noise))

    def _new_in(self, model: Model) -> Data:
        return model.data.take(np.arange(self.rows, len(model.data.y)))

    def _grown_to(self, model: Model) -> ApproximateProcess:
        try:
            return self._joined(model)
        except _core.NotPositiveDefinite:
            return with_least_jitter(self.method.condition, model)

    def _joined(self, model: Model) -> ApproximateProcess:
        """The new rows form blocks of their own, and join the patches around them."""
        method, (rows, bounds) = self.method, self.layout.blocks
        new = self._new_in(model)
        cells = self.cells.extended(new.X, self.rows)
        has_outgrown = len(model.data.y) > _GROWTH * self.laid_out or cells.is_crowded(method.size)
        if method.patched and (has_outgrown or len(cells.centres) == 1):
            return method.condition(model)
        added = blocks(new.X, cells.metric, method.size)
        added = added._replace(rows=added.rows + self.rows)
        solution = problem(
            model.kernel, model.data, layout=self.layout._replace(blocks=added)
        ).solve_sparse(self.solution)
        joined = Lists(np.append(rows, added.rows), np.append(bounds, added.bounds[1:] + self.rows))
        process = ApproximateProcess(
            model, self.method, solution, self.layout._replace(blocks=joined), self.laid_out
        )
        process.cells = cells
        return process

    def left_out_in_ways(self, groups: Indices, nearby: bool = False) -> tuple[Floats, Floats]:
        errors, variances = zip(
            *map(self._left_out_in_blocks if nearby else self._left_out, groups), strict=True
        )
        return np.array(errors), np.array(variances)

    def _left_out(self, groups: Indices) -> tuple[Floats, Floats]:
        """Small groups that lie within blocks leave in closed form. Others leave in up to ten
        folds, each predicted by a model of the other rows."""
        if self.rows > len(np.unique(groups)) * _SMALL_GROUPS:
            return self._left_out_in_folds(groups)
        wide = self.widened()
        pieces = np.unique(wide.layout.blocks.labels * self.rows + groups)
        if len(pieces) > _MOSTLY_WHOLE * len(np.unique(groups)):
            return self._left_out_in_folds(groups)
        return wide._left_out_in_blocks(groups)

    def widened(self, every: int = 1) -> ApproximateProcess:
        """With blocks so large that few rows are at an edge, for leaving rows out within them.
        One in `every` is made so."""
        if not self.method.patched or (count := -(-_LEAVING_ROWS // self.method.size)) == 1:
            return self
        wide = self.layout.blocks.merged(count, every)
        return self.method.condition(self.model, self.layout._replace(blocks=wide))

    def _left_out_in_folds(self, groups: Indices) -> tuple[Floats, Floats]:
        labels = np.unique(groups, return_inverse=True)[1]
        folds = np.random.default_rng(0).permutation(labels.max() + 1)[labels] % _FOLDS
        errors, variances = np.empty((self.rows, 1)), np.empty(self.rows)
        for rows in (np.flatnonzero(folds == k) for k in range(folds.max() + 1)):
            mean, std = self.predicted_without(rows, own := self.model.data.take(rows))
            errors[rows, 0], variances[rows] = own.y - mean, std**2
        return errors, variances

    def _left_out_in_blocks(self, labels: Indices) -> tuple[Floats, Floats]:
        """The rows of a block that share a label leave together."""
        system = problem(self.model.kernel, self.model.data, layout=self.layout)
        errors, variances = system.leave_out(self.solution, labels)
        return errors[:, None], variances

    def predicted_without(self, leaving: Indices, rows: Data) -> tuple[Floats, Floats]:
        """The standardised mean and std of observations, without the training rows `leaving`."""
        if len(rest := np.delete(np.arange(self.rows), leaving)) == 0:
            return np.full(len(rows.y), np.nan), np.full(len(rows.y), np.nan)
        others = Model(self.model.kernel, self.model.data.take(rest))
        process = self.method.condition(others, self.layout.take(rest))
        mean, std, _ = process.predicting()(rows.X, NOISY, None, None)
        return mean, np.sqrt(std**2 + rows.noise.beside_kernel)

    def deviations(
        self, X: Rows, count: int, noisy: bool, rng: np.random.RandomState
    ) -> tuple[Floats, Floats]:
        check_draws(size := len(X) + self.solution.weights, count)
        if count == 0:
            return self.mean(X), np.empty((len(X), 1, 0))
        mean, draws = self.posterior().simulate(X, rng.standard_normal((size, count)))
        if noisy:
            draws += np.sqrt(self.noise(X))[:, None] * rng.standard_normal(draws.shape)
        return mean, draws[:, None]

    def standardized_covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        """That of the draws, which are linear in their normal numbers."""
        size = len(X) + self.solution.weights
        require_memory(4 * size**2, f"The covariance of {len(X):,} rows", FEWER_ROWS)
        root = self.posterior().simulate(X, np.eye(size))[1]
        covariance: Floats = root @ root.T
        covariance[np.diag_indices(len(X))] += self.noise(X) * noisy
        return factor * covariance

    def weights(self, X: Rows) -> Floats:
        require_memory(2 * len(X) * self.rows, f"The weights of {len(X):,} rows", FEWER_ROWS)
        local, sides = self.posterior().weights(X)
        local += problem(self.model.kernel, self.model.data, layout=self.layout).global_weights(
            self.solution, sides
        )
        return np.asarray(local[..., None])
