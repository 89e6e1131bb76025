// Choosing inducing points from a pool, by a pivoted Cholesky factorisation, a panel at a time.
// Candidates are drawn in proportion to their unexplained variance, which follows the density of
// the rows and knows the kernel. Among them the choice is greedy, so that none repeats another.
#pragma once

#include <numeric>

#include "approximate/basis.hpp"

namespace krigo::KRIGO_ISA {

class InducingPoints {
public:
    // The pool is in random order.
    InducingPoints(const Kernel& kernel, Input pool, Index most)
        : pool_(pool), covariance_(kernel, pool), points_(covariance_, pool),
          evaluator_(covariance_), L_(most), V_(pool.rows, most), unexplained_(V_.panels() * W) {
        for (Index p = 0; p < points_.panels(); ++p) {
            const Index count = rows_in_panel<double>(pool.rows, p);
            std::copy_n(evaluator_.values(self_pairs(points_.panel(p), count, false)), count,
                        &unexplained_[p * W]);
        }
    }

    double unexplained() const { // the mean over the pool
        return std::accumulate(unexplained_.begin(), unexplained_.end(), 0.0) /
               static_cast<double>(pool_.rows);
    }

    // Appends a panel of rows of the pool to `chosen`.
    void extend(std::vector<Index>& chosen) {
        const Index done = std::ssize(chosen), j = done / W;
        pick(candidates(), chosen);
        const Points<double> added(covariance_, take_rows(pool_, std::span(chosen).last(W)).view());
        PerSeat<Evaluator<double>> evaluators;
        parallel_for(
            points_.panels(), static_cast<double>(pool_.rows * W * (2 * done + 100)),
            [&](Index p, int seat) {
                double* tile = V_.tile(p, j);
                std::copy_n(
                    evaluators.at(seat, covariance_).values(added.against(points_.panel(p), 0)),
                    W * W, tile);
                substitute_tile(L_, j, V_.panel(p), 0);
                for (Index lane = 0; lane < rows_in_panel<double>(pool_.rows, p); ++lane) {
                    double& rest = unexplained_[p * W + lane];
                    for (Index k = 0; k < W; ++k) rest -= tile[k * W + lane] * tile[k * W + lane];
                    rest = std::max(rest, 0.0);
                }
            });
    }

private:
    static constexpr Index W = width<double>, tried = 4 * W;

    // Even steps along the cumulative unexplained variance.
    std::vector<Index> candidates() const {
        const double step = unexplained() * static_cast<double>(pool_.rows) / tried;
        std::vector<Index> found;
        double reached = step / 2;
        for (Index i = 0; i < pool_.rows; ++i) {
            reached += unexplained_[i];
            if (reached < step || std::ssize(found) == tried) continue;
            found.push_back(i);
            reached = step > 0 ? std::fmod(reached, step) : 0;
        }
        found.push_back(std::ranges::max_element(unexplained_) - unexplained_.begin());
        return found;
    }

    // Chooses among the candidates, and writes their rows of L.
    void pick(const std::vector<Index>& candidates, std::vector<Index>& chosen) {
        const Index count = std::ssize(candidates), done = std::ssize(chosen);
        const Points<double> points(covariance_, take_rows(pool_, candidates).view());
        Panels rest, V(count, done);
        tabulate(evaluator_, points, points, rest);
        std::vector<double> prior(count);
        for (Index i = 0; i < count; ++i) {
            prior[i] = rest(i, i);
            for (Index k = 0; k < done; ++k) V(i, k) = V_(candidates[i], k);
        }
        subtract_product(rest, V, V);
        Matrix columns(W, count);
        for (Index t = 0; t < W; ++t) {
            Index best = 0;
            for (Index i = 1; i < count; ++i) best = rest(i, i) > rest(best, best) ? i : best;
            const double pivot =
                std::max(rest(best, best), 0.0) + with_inducing_noise(prior[best]) - prior[best];
            for (Index k = 0; k < done + W; ++k)
                L_.at(done + t, k) = k < done ? V(best, k) : columns(k - done, best);
            const double root = L_.at(done + t, done + t) = std::sqrt(pivot + 1e-200);
            L_.reciprocals(done / W)[t] = 1 / root;
            for (Index i = 0; i < count; ++i) columns(t, i) = rest(i, best) / root;
            for (Index k = 0; k < count; ++k)
                for (Index i = 0; i < count; ++i) rest(i, k) -= columns(t, i) * columns(t, k);
            chosen.push_back(candidates[best]);
        }
    }

    Input pool_;
    Covariance<double> covariance_;
    Points<double> points_;
    Evaluator<double> evaluator_;
    Factor<double> L_;
    Panels V_;
    std::vector<double> unexplained_;
};

// Rows of the pool, until the mean unexplained variance is `enough` or there are `most`.
inline std::vector<Index> inducing_points(const Kernel& kernel, Input pool, Index most,
                                          double enough) {
    const FlushDenormals flush;
    InducingPoints search(kernel, pool, round_up(most, width<double>));
    std::vector<Index> chosen;
    while (chosen.empty() || (std::ssize(chosen) < most && search.unexplained() > enough)) {
        checkpoint();
        search.extend(chosen);
    }
    return chosen;
}

} // namespace krigo::KRIGO_ISA
