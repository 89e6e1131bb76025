// From a Problem to its factor and its solution: the part of a fit that one theta costs.
#pragma once

#include "kernel/evaluator.hpp"
#include "linalg/cholesky.hpp"
#include "model/problem.hpp"

namespace krigo::KRIGO_ISA {

// K = k(X, X) + diag(noise), as a source of tiles.
class TrainingCovariance {
public:
    explicit TrainingCovariance(const Problem& problem)
        : X_(problem.X), noise_(problem.noise), covariance_(problem.kernel, X_, By::theta),
          points_(covariance_, X_, problem.bands) {}

    void set_theta(std::span<const double> theta) {
        covariance_.set_theta(theta);
        points_.assign(covariance_, X_);
    }

    bool factorize(Cholesky& cholesky, Index first_panel = 0) {
        constexpr Index W = width<double>;
        const auto fill = [&](Index i, Index j, double* tile, int seat) {
            const AllPairs<double> pairs = points_.tile(i, j);
            const auto [values, gain] = evaluators_.at(seat, covariance_).scaled_values(pairs);
            copy_scaled(tile, gain, values, pairs.size());
            for (Index row = 0; i == j && row < pairs.rows; ++row)
                tile[row * W + row] += noise_(i * W + row, 0);
        };
        return cholesky(fill, flops_per_entry(), first_panel);
    }

    template <class Emit>
    void derivatives(Index i, Index j, int seat, Emit emit) {
        evaluators_.at(seat, covariance_).derivatives(points_.tile(i, j), By::theta, emit);
    }

    double flops_per_entry() const { return covariance_.flops_per_entry(); }

private:
    Input X_, noise_;
    Covariance<double> covariance_;
    Points<double> points_;
    PerSeat<Evaluator<double>> evaluators_;
};

// The factor of K. If `known` is that of its leading rows, only the rest is computed, in O(n^2) a
// row.
inline Factor<double> factorize(const Problem& problem, const Factor<double>* known) {
    Factor<double> L(problem.X.rows);
    const Index kept = known != nullptr ? known->size() / width<double> : 0;
    if (known != nullptr) L.copy_panels(*known, kept);
    Cholesky cholesky(L);
    if (!TrainingCovariance(problem).factorize(cholesky, kept)) throw NotPositiveDefinite();
    return L;
}

// Generalised least squares against a factor. All vectors are padded with zeros to whole panels.
class Solver {
public:
    explicit Solver(const Problem& problem)
        : n_(problem.X.rows), terms_(problem.trend.size()), targets_(problem.Y.cols),
          restricted_(problem.restricted), given_(terms_ + targets_, round_up(n_, width<double>)),
          rows_(given_.rows, given_.cols), whitened_(terms_, given_.cols),
          gram_(given_.rows, terms_), trend_(terms_, targets_) {
        std::vector<double> point(problem.X.cols), basis(terms_);
        for (Index i = 0; i < n_; ++i) {
            for (Index j = 0; j < std::ssize(point); ++j) point[j] = problem.X(i, j);
            problem.trend.basis(point.data(), 1, basis.data());
            for (Index k = 0; k < terms_; ++k) given_(k, i) = basis[k];
            for (Index t = 0; t < targets_; ++t) given_(terms_ + t, i) = problem.Y(i, t);
        }
    }

    // The first target, for a caller that changes it between solves.
    double* response() { return given_.row(terms_); }

    // Estimates the trend, and returns the log likelihood.
    double whiten(const Factor<double>& L) {
        const Index size = rows_.cols;
        rows_.values = given_.values;
        solve_(L, Direction::forward, rows_, {0, rows_.rows});
        for (Index i = 0; i < rows_.rows; ++i)
            for (Index k = 0; k < std::min(i + 1, terms_); ++k)
                gram_(i, k) = dot(rows_.row(i), rows_.row(k), size);
        trend_.assign(gram_);
        misfit_ = 0;
        for (Index t = 0; t < targets_; ++t) {
            double* residual = rows_.row(terms_ + t);
            for (Index k = 0; k < terms_; ++k)
                add_scaled(residual, -trend_.coefficients(t, k), rows_.row(k), size);
            misfit_ += dot(residual, residual, size);
        }
        whitened_.clear();
        for (Index k = 0; k < terms_; ++k)
            for (Index j = 0; j <= k; ++j)
                add_scaled(whitened_.row(k), trend_.whitener(k, j), rows_.row(j), size);
        std::ranges::copy(whitened_.values, rows_.values.begin());
        return trend_.log_likelihood(n_, log_determinant(L), misfit_, restricted_);
    }

    // After whiten: solves for alpha, and for the correction if asked. Returns which rows of
    // solved() now hold them; the last t are alpha.
    Range finish(const Factor<double>& L, bool with_correction) {
        const Range which{with_correction ? 0 : terms_, rows_.rows};
        solve_(L, Direction::backward, rows_, which);
        return which;
    }

    // After whiten: v = (I - Q Q') L^-1 v for each row, so that their products are u' P u with
    // P = K^-1 - K^-1 F A^-1 F' K^-1.
    void project(const Factor<double>& L, Matrix& vectors) {
        solve_(L, Direction::forward, vectors, {0, vectors.rows});
        for (Index i = 0; i < vectors.rows; ++i)
            for (Index k = 0; k < terms_; ++k) {
                const double overlap = dot(vectors.row(i), whitened_.row(k), vectors.cols);
                add_scaled(vectors.row(i), -overlap, whitened_.row(k), vectors.cols);
            }
    }

    const Matrix& solved() const { return rows_; }

    ExactSolution solution(const std::shared_ptr<const Factor<double>>& L) {
        const double log_likelihood = whiten(*L);
        finish(*L, true);
        const auto trimmed = [&](const double* first, Index count) {
            return Matrix(Input{first, count, n_, rows_.cols});
        };
        return {{trend_, log_likelihood, misfit_},
                L,
                trimmed(rows_.row(terms_), targets_),
                trimmed(whitened_.row(0), terms_),
                trimmed(rows_.row(0), terms_)};
    }

private:
    Index n_, terms_, targets_;
    bool restricted_;
    Matrix given_, rows_; // [F Y]', and what the solves make of it
    Matrix whitened_, gram_;
    TrendFit trend_;
    double misfit_ = 0;
    RowSolver solve_;
};

inline ExactSolution solve_with(const Problem& problem,
                                const std::shared_ptr<const Factor<double>>& L) {
    return Solver(problem).solution(L);
}

inline ExactSolution solve(const Problem& problem, const Factor<double>* known) {
    return solve_with(problem, std::make_shared<Factor<double>>(factorize(problem, known)));
}

} // namespace krigo::KRIGO_ISA
