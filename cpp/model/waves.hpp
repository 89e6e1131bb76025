// Sums of plane waves over a kernel's features, from which functions are drawn.
#pragma once

#include "kernel/covariance.hpp"
#include "linalg/panels.hpp"
#include "simd/cosine.hpp"

namespace krigo::KRIGO_ISA {

// out = the kernel's features at the rows of X.
inline void embed(Kernel kernel, Input anchor, Input X, Output out) {
    constexpr Index W = width<double>;
    const Covariance<double> covariance(std::move(kernel), anchor);
    const Points<double> points(covariance, X);
    for (Index i = 0; i < X.rows; ++i)
        for (Index f = 0; f < out.cols; ++f) out(i, f) = points.panel(i / W)[f * W + i % W];
}

// out(i, k) = the sum over w of heights(k, w) cos(2 pi points_i . frequencies_w)
inline void sum_waves(Input points, Input frequencies, Input heights, Output out) {
    constexpr Index W = width<double>, run = 4; // tiles of cosines that stay in L1
    const Panels waves(frequencies), coefficients(heights);
    const double flops = static_cast<double>(points.rows * waves.rows()) *
                         static_cast<double>(30 + 2 * (points.cols + heights.rows));
    parallel(panel_count<double>(points.rows), flops, [&](Tasks& tasks) {
        Buffer<double> own(points.cols * W), cosines(run * W * W);
        Panels sums;
        for (Index p = 0; tasks.next(p);) {
            gather_rows(points, p * W, W, own.data());
            sums.reset(W, heights.rows);
            for (Index first = 0; first < waves.rows(); first += run * W) {
                const Index count = std::min(run * W, waves.rows() - first);
                for (Index w = 0; w < count; w += W)
                    AllPairs<double>{own.data(), waves.panel((first + w) / W), W}
                        .reduce<AddProduct>(0, points.cols, 0, &cosines[w * W]);
                for (Index i = 0; i < count * W; i += lanes<double>)
                    store(&cosines[i], cosine_of_turns(load(&cosines[i])));
                for (Index j = 0; j < sums.tiles(); ++j)
                    subtract<double>({sums.tile(0, j),
                                      coefficients.panel(j) + first * W,
                                      cosines.data(),
                                      {0, count},
                                      rows_in_panel<double>(heights.rows, j)},
                                     coefficients.panel(j) + first * W);
            }
            // The micro-kernel has subtracted them.
            for (Index lane = 0; lane < rows_in_panel<double>(points.rows, p); ++lane)
                for (Index k = 0; k < out.cols; ++k)
                    out(p * W + lane, k) = -sums.panel(0)[k * W + lane];
        }
    });
}

} // namespace krigo::KRIGO_ISA
