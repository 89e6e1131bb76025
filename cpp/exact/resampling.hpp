// The inner loop of the bootstrap: one small model after another, each on some of the rows.
#pragma once

#include "exact/conditioning.hpp"
#include "exact/prediction.hpp"

namespace krigo::KRIGO_ISA {

// Row b of `noises` replaces the problem's noise, and a row whose noise is infinite is left out.
// Writes the mean at X of each such model, m x t, one after another.
inline void subset_means(const Problem& problem, Input noises, Input X, double* out) {
    const Index targets = problem.Y.cols;
    for (Index b = 0; b < noises.rows; ++b) {
        checkpoint();
        std::vector<Index> rows;
        for (Index i = 0; i < noises.cols; ++i)
            if (std::isfinite(noises(b, i))) rows.push_back(i);
        if (rows.empty()) throw std::invalid_argument("A subset has no rows.");
        const auto take = [&](Input source) {
            Matrix taken(std::ssize(rows), source.cols);
            for (Index i = 0; i < taken.rows; ++i)
                for (Index j = 0; j < taken.cols; ++j) taken(i, j) = source(rows[i], j);
            return taken;
        };
        const Matrix points = take(problem.X), Y = take(problem.Y);
        const Matrix noise = take({&noises(b, 0), noises.cols, 1, noises.col_stride});
        const Problem subset{problem.kernel, points.view(), Y.view(), noise.view(), problem.trend};
        const auto solution = std::make_shared<ExactSolution>(solve(subset, nullptr));
        const Fitted fit{subset.kernel, subset.X, subset.trend, solution->trend, {}};
        const Output mean{out + b * X.rows * targets, X.rows, targets, targets};
        ExactModel<double>({fit, solution}).predict(X, {mean, {}});
    }
}

} // namespace krigo::KRIGO_ISA
