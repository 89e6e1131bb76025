// The global part: the inducing points' factor, and the whitened covariances V of any points.
#pragma once

#include "kernel/evaluator.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/panels.hpp"
#include "model/approximation.hpp"

namespace krigo::KRIGO_ISA {

// The inducing values have this share of noise. It bounds what a block can say about them, and so
// the cancellation in every sum over blocks. The residual takes over what they lose.
inline constexpr double inducing_noise = 1e-11;

inline double with_inducing_noise(double variance) {
    return variance * (1 + inducing_noise) + 1e-200;
}

// out = k(down, across), without white noise.
inline void tabulate(Evaluator<double>& evaluator, const Points<double>& down,
                     const Points<double>& across, Panels& out) {
    out.reset(down.rows(), across.rows());
    for (Index i = 0; i < down.panels(); ++i)
        for (Index j = 0; j < across.panels(); ++j) {
            const AllPairs<double> pairs = across.against(down.panel(i), j);
            const auto [tile, gain] = evaluator.scaled_values(pairs);
            copy_scaled(out.tile(i, j), gain, tile, pairs.size());
        }
    out.clear_padding();
}

// Row i of [F y] goes to out(first + term, i).
inline void write_trend_and_response(const Trend& trend, const Matrix& X, Input y,
                                     std::span<const Index> rows, Index first, Panels& out) {
    std::vector<double> terms(trend.size());
    for (Index i = 0; i < X.rows; ++i) {
        trend.basis(X.row(i), 1, terms.data());
        for (Index k = 0; k < trend.size(); ++k) out(first + k, i) = terms[k];
        for (Index t = 0; t < y.cols; ++t) out(first + trend.size() + t, i) = y(rows[i], t);
    }
}

class Basis {
public:
    Basis(const Kernel& kernel, const Inducing& inducing)
        : covariance(inducing.banded(kernel), inducing.points, By::theta),
          points(covariance, inducing.points, inducing.bands), inducing_(inducing.points) {}

    void set_theta(std::span<const double> theta) {
        covariance.set_theta(theta);
        points.assign(covariance, inducing_);
    }

    bool factorize() {
        constexpr Index W = width<double>;
        const auto L = std::make_shared<Factor<double>>(rank());
        factor = L;
        PerSeat<Evaluator<double>> evaluators;
        const auto fill = [&](Index i, Index j, double* tile, int seat) {
            std::copy_n(evaluators.at(seat, covariance).values(points.tile(i, j, false)), W * W,
                        tile);
            for (Index k = 0; i == j && k < W; ++k)
                tile[k * W + k] = with_inducing_noise(tile[k * W + k]);
        };
        return Cholesky(*L)(fill, covariance.flops_per_entry());
    }

    Index rank() const { return points.rows(); }

    Covariance<double> covariance;
    Points<double> points;
    std::shared_ptr<const Factor<double>> factor;

private:
    Input inducing_;
};

// out[i] = |v_i|^2, the variance that the inducing points explain at each row of X.
inline void explained_variance(const Kernel& kernel, const Inducing& inducing, Input X,
                               double* out) {
    constexpr Index stride = max_group * width<double>;
    Basis basis(kernel, inducing);
    if (!basis.factorize()) throw NotPositiveDefinite();
    parallel(ceil_div(X.rows, stride), 100.0 * static_cast<double>(X.rows * basis.rank()),
             [&](Tasks& tasks) {
                 Evaluator<double> evaluator(basis.covariance);
                 Panels V;
                 for (Index task = 0; tasks.next(task);) {
                     const Index first = task * stride;
                     const Input rows{&X(first, 0), std::min(stride, X.rows - first), X.cols,
                                      X.row_stride, X.col_stride};
                     tabulate(evaluator, Points<double>(basis.covariance, rows), basis.points, V);
                     solve_forward(*basis.factor, V);
                     std::fill_n(out + first, rows.rows, 0.0);
                     for (Index k = 0; k < V.cols(); ++k)
                         for (Index i = 0; i < rows.rows; ++i) out[first + i] += V(i, k) * V(i, k);
                 }
             });
}

} // namespace krigo::KRIGO_ISA
