// The weighted average sum_i w_i y_i, with w_i proportional to exp(-|x - x_i|^2 / (2 sigma^2)).
// Weights are taken relative to the nearest row's, so they stay right where every raw one
// underflows.
#pragma once

#include "linalg/row_combinations.hpp"
#include "model/queries.hpp"
#include "platform/threads.hpp"

namespace krigo::KRIGO_ISA {

class Smoother {
public:
    // `kernel` is one isotropic Gaussian leaf. Its length scale only has to keep distances finite:
    // `sharpness` is (length scale / sigma)^2.
    Smoother(Kernel kernel, Input X, Input Y, double sharpness)
        : covariance_(std::move(kernel), X), points_(covariance_, X), values_(Y),
          sharpness_(sharpness) {}

    // Either result may be empty.
    void operator()(const FloatView& X, Output mean, Output weights) const {
        const Index n = points_.rows(), targets = values_.columns();
        const double flops = covariance_.flops_per_entry() * static_cast<double>(n * X.rows);
        parallel(panel_count<double>(X.rows), flops, [&](Tasks& tasks) {
            Buffer<double> coordinates(X.cols * W), features(X.cols * W),
                raw(points_.panels() * W * W);
            Matrix sums(targets, W);
            for (Index p = 0; tasks.next(p);) {
                read_queries(X, p * W, W, {}, coordinates.data());
                covariance_.embed(coordinates.data(), W, features.data());
                sums.clear();
                const std::array<double, W> total = weigh(features.data(), raw.data(), sums.row(0));
                for (Index lane = 0; lane < rows_in_panel<double>(X.rows, p); ++lane) {
                    for (Index t = 0; t < mean.cols; ++t)
                        mean(p * W + lane, t) = sums(t, lane) / total[lane];
                    for (Index i = 0; i < weights.cols; ++i)
                        weights(p * W + lane, i) = raw[i * W + lane] / total[lane];
                }
            }
        });
    }

private:
    static constexpr Index W = width<double>;
    using V = Vec<double>;

    // Leaves the unnormalised weights and their sums with Y, and returns their total.
    std::array<double, W> weigh(const double* features, double* raw, double* sums) const {
        RowBlock<double> nearest, total;
        nearest.fill(std::numeric_limits<double>::infinity());
        total.fill(0);
        for (Index p = 0; p < points_.panels(); ++p) {
            const AllPairs<double> pairs = points_.against(features, p);
            double* tile = raw + p * W * W;
            pairs.reduce<AddSquaredDifference>(0, covariance_.features(), 0, tile);
            for (Index row = 0; row < pairs.rows; ++row)
                nearest.each(
                    [&](V& least, Index lane) { least = min(least, load(tile + row * W + lane)); });
        }
        std::array<double, W> result{};
        nearest.write(result.data());
        for (Index p = 0; p < points_.panels(); ++p) {
            const Index rows = rows_in_panel<double>(points_.rows(), p);
            double* tile = raw + p * W * W;
            for (double* row = tile; row < tile + rows * W; row += W)
                total.each([&](V& sum, Index lane) {
                    const V weight =
                        Gaussian::at((load(row + lane) - load(&result[lane])) * sharpness_, V(0))
                            .value;
                    store(row + lane, weight);
                    sum += weight;
                });
            values_.apply<W>(p, tile, rows, 1, sums);
        }
        total.write(result.data());
        return result;
    }

    Covariance<double> covariance_;
    Points<double> points_;
    RowCombinations<double> values_;
    double sharpness_;
};

inline void weighted_average(const Problem& problem, double sharpness, const FloatView& X,
                             Output mean, Output weights) {
    Smoother(problem.kernel, problem.X, problem.Y, sharpness)(X, mean, weights);
}

} // namespace krigo::KRIGO_ISA
