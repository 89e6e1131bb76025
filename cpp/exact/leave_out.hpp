// Leaving groups of rows out, in closed form. With P = K^-1 - H'H for the correction H, group g has
// the errors P_gg^-1 alpha_g and the covariance P_gg^-1. Both are NaN where the other rows cannot
// determine the trend.
#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/inverse.hpp"
#include "model/problem.hpp"

namespace krigo::KRIGO_ISA {

class GroupsLeftOut {
public:
    // Single rows need only the diagonal of K^-1.
    GroupsLeftOut(const ExactSolution& solution, bool single_rows)
        : alpha_(&solution.alpha), H_(&solution.correction), n_(solution.factor->size()),
          entries_(single_rows ? n_ : n_ * n_), stride_(single_rows ? 0 : n_) {
        if (single_rows)
            inverse_diagonal(*solution.factor, entries_.data());
        else
            inverse(*solution.factor, {entries_.data(), n_, n_, n_});
    }

    // `errors` is n x t, and `variances` has n entries.
    void leave(std::span<const Index> rows, Output errors, double* variances) const {
        const double inflation =
            rows.size() == 1 ? one_row(rows[0], errors, variances) : block(rows, errors, variances);
        if (inflation <= 1e10) return;
        for (const Index i : rows) {
            variances[i] = std::numeric_limits<double>::quiet_NaN();
            std::fill_n(&errors(i, 0), errors.cols, variances[i]);
        }
    }

private:
    double of_trend(Index i, Index j) const {
        double sum = 0;
        for (Index k = 0; k < H_->rows; ++k) sum += (*H_)(k, i) * (*H_)(k, j);
        return sum;
    }

    // The shortfall from one keeps a block invertible when it holds all of a trend term.
    double precision(Index i, Index j) const {
        return entries_[i * stride_ + j] - (1 - 1e-13) * of_trend(i, j);
    }

    // These two return tr(H_g P_gg^-1 H_g'), by which the trend's variance grows without the rows.
    double one_row(Index i, Output errors, double* variances) const {
        variances[i] = 1 / precision(i, i);
        for (Index t = 0; t < errors.cols; ++t) errors(i, t) = variances[i] * (*alpha_)(t, i);
        return std::abs(of_trend(i, i) * variances[i]);
    }

    double block(std::span<const Index> rows, Output errors, double* variances) const {
        const Index size = std::ssize(rows);
        Factor<double> L(size);
        Cholesky cholesky(L);
        if (!factorize_entries(cholesky, L,
                               [&](Index a, Index b) { return precision(rows[a], rows[b]); }))
            return std::numeric_limits<double>::infinity();
        std::vector<double> x(L.padded_size());
        const auto whiten = [&](const double* source) {
            for (Index a = 0; a < size; ++a) x[a] = source[rows[a]];
            solve_forward(L, x.data());
        };
        for (Index t = 0; t < errors.cols; ++t) {
            whiten(alpha_->row(t));
            solve_backward(L, x.data());
            for (Index a = 0; a < size; ++a) errors(rows[a], t) = x[a];
        }
        double inflation = 0;
        for (Index k = 0; k < H_->rows; ++k) {
            whiten(H_->row(k));
            inflation += dot(x.data(), x.data(), L.padded_size());
        }
        inverse_diagonal(L, x.data());
        for (Index a = 0; a < size; ++a) variances[rows[a]] = x[a];
        return inflation;
    }

    const Matrix *alpha_, *H_;
    Index n_;
    Buffer<double> entries_;
    Index stride_;
};

// Each row of `labels` groups the training rows in one way; a label is below n. For each way,
// writes n x t errors and n variances.
inline void leave_out(const ExactSolution& solution, View<const Index> labels, double* errors,
                      double* variances) {
    const Index n = labels.cols, targets = solution.alpha.rows;
    std::vector<std::vector<Index>> groups(labels.rows * n);
    for (Index way = 0; way < labels.rows; ++way)
        for (Index i = 0; i < n; ++i) groups[way * n + labels(way, i)].push_back(i);
    double flops = 0;
    for (const auto& rows : groups) flops += rows.size() > 1 ? 1e5 + std::pow(rows.size(), 3) : 0;
    const GroupsLeftOut leaving(solution, flops == 0);
    constexpr Index stride = 32;
    parallel_for(ceil_div(std::ssize(groups), stride), flops, [&](Index task, int) {
        for (Index g = task * stride; g < std::min<Index>((task + 1) * stride, std::ssize(groups));
             ++g)
            if (!groups[g].empty())
                leaving.leave(groups[g], {errors + g / n * n * targets, n, targets, targets},
                              variances + g / n * n);
    });
}

} // namespace krigo::KRIGO_ISA
