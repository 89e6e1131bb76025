// The inner loop of the bootstrap: one small model after another, each on some of the rows.
#pragma once

#include "exact/conditioning.hpp"
#include "exact/prediction.hpp"

namespace krigo::KRIGO_ISA {

// Row b of `noises` replaces the problem's noise, and a row whose noise is infinite is left out.
// Writes the mean at X of each such model, m x t, one after another.
inline void subset_means(const Problem& problem, Input noises, Input X, double* out) {
    const Index targets = problem.Y.cols;
    const auto n = static_cast<double>(noises.cols);
    // A large factorisation fills the cores by itself.
    const double flops = n > 1000 ? 0 : n * n * (n + 100) / 10 * static_cast<double>(noises.rows);
    parallel_for(noises.rows, flops, [&](Index b, int) {
        std::vector<Index> rows;
        for (Index i = 0; i < noises.cols; ++i)
            if (std::isfinite(noises(b, i))) rows.push_back(i);
        if (rows.empty()) throw std::invalid_argument("A subset has no rows.");
        const Matrix points = take_rows(problem.X, rows), Y = take_rows(problem.Y, rows);
        const Matrix noise = take_rows({&noises(b, 0), noises.cols, 1, noises.col_stride}, rows);
        const Problem subset{problem.kernel, points.view(), Y.view(), noise.view(), problem.trend};
        const auto solution = std::make_shared<ExactSolution>(solve(subset, nullptr));
        const Fitted fit{subset.kernel, subset.X, subset.trend, solution->trend, {}};
        const Output mean{out + b * X.rows * targets, X.rows, targets, targets};
        ExactModel<double>({fit, solution}).predict(X, {mean, {}});
    });
}

} // namespace krigo::KRIGO_ISA
