// Dense kernel matrices.
#pragma once

#include "kernel/evaluator.hpp"
#include "platform/threads.hpp"
#include "simd/dense.hpp"

namespace krigo::KRIGO_ISA {

// out = k(X, Y); without Y, k(X, X) with the white noise on its diagonal. Rows of out are
// contiguous.
inline void kernel_matrix(Kernel kernel, Input X, Input Y, Output out) {
    constexpr Index side = 4; // of a task, in tiles: threads then seldom write to one cache line
    const Input columns = Y ? Y : X;
    const Covariance<double> covariance(std::move(kernel), columns);
    const Points<double> down(covariance, X), across(covariance, columns);
    const Index bands = ceil_div(across.panels(), side);
    const double flops = covariance.flops_per_entry() * static_cast<double>(out.rows * out.cols);
    claim_pages(out);
    parallel(ceil_div(down.panels(), side) * bands, flops, [&](Tasks& tasks) {
        Evaluator<double> evaluator(covariance);
        for (Index task = 0; tasks.next(task);) {
            const Index top = task / bands * side, left = task % bands * side;
            for (Index i = top; i < std::min(top + side, down.panels()); ++i)
                for (Index j = Y ? left : std::max(left, i);
                     j < std::min(left + side, across.panels()); ++j) {
                    AllPairs<double> pairs = down.against(across.panel(j), i);
                    pairs.has_same = !Y && i == j;
                    const auto [tile, gain] = evaluator.scaled_values(pairs);
                    (Y ? write_tile : write_symmetric)(tile, j, i, gain, out);
                }
        }
    });
}

// Adds to row i n + j of `out` the derivatives of k(x_i, x_j) by theta.
inline void kernel_gradient(Kernel kernel, Input X, Output out) {
    constexpr Index W = width<double>;
    const Covariance<double> covariance(std::move(kernel), X, By::theta);
    const Points<double> points(covariance, X);
    parallel(points.panels(), covariance.flops_per_entry() * static_cast<double>(out.rows),
             [&](Tasks& tasks) {
                 Evaluator<double> evaluator(covariance);
                 for (Index i = 0; tasks.next(i);)
                     for (Index j = 0; j < points.panels(); ++j)
                         evaluator.derivatives(
                             points.tile(j, i), By::theta, [&](Index slot, const double* tile) {
                                 for (Index row = 0; row < rows_in_panel<double>(X.rows, i); ++row)
                                     for (Index lane = 0; lane < rows_in_panel<double>(X.rows, j);
                                          ++lane)
                                         out((i * W + row) * X.rows + j * W + lane, slot) +=
                                             tile[row * W + lane];
                             });
             });
}

// out = k(x, x) for each row of X, with or without the white noise.
inline void kernel_diagonal(Kernel kernel, Input X, bool noisy, double* out) {
    const Covariance<double> covariance(std::move(kernel), X);
    parallel_runs(X.rows, 20 * covariance.flops_per_entry(), [&](Range rows) {
        const Points<double> points(
            covariance, {&X(rows.begin, 0), rows.size(), X.cols, X.row_stride, X.col_stride});
        Evaluator<double> evaluator(covariance);
        for (Index p = 0; p < points.panels(); ++p) {
            const Index count = rows_in_panel<double>(rows.size(), p);
            std::copy_n(evaluator.values(self_pairs(points.panel(p), count, noisy)), count,
                        out + rows.begin + p * width<double>);
        }
    });
}

} // namespace krigo::KRIGO_ISA
