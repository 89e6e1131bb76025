// The trust-region step: maximises g's - s'Hs/2 with |s| <= radius and theta + s within bounds.
// On the coordinates not pinned to a bound, s = (H + lambda I)^-1 g, with lambda from Newton's
// method on 1/|s| (More and Sorensen).
#pragma once

#include "linalg/cholesky.hpp"

namespace krigo::KRIGO_ISA {

class StepSolver {
public:
    explicit StepSolver(Input bounds)
        : bounds_(bounds), size_(bounds.rows), L_(size_), cholesky_(L_), pinned_(size_),
          step_(size_), free_step_(L_.padded_size()), work_(L_.padded_size()) {}

    // Returns the gain that the model predicts for step().
    double solve(std::span<const double> theta, std::span<const double> g, const Matrix& H,
                 double radius) {
        for (Index i = 0; i < size_; ++i) {
            step_[i] = 0;
            pinned_[i] = (theta[i] <= bounds_(i, 0) && g[i] <= 0) ||
                         (theta[i] >= bounds_(i, 1) && g[i] >= 0);
        }
        // Walk towards the free optimum; a coordinate that meets its bound on the way stays there.
        for (Index round = 0; round < 12 && solve_free(g, H, radius); ++round)
            if (advance(theta)) break;
        double gain = 0;
        for (Index i = 0; i < size_; ++i)
            gain += step_[i] * (g[i] - 0.5 * times_step(H.row(i), false));
        return gain;
    }

    std::span<const double> step() const { return step_; }

private:
    double times_step(const double* row, bool pinned_only) const {
        double sum = 0;
        for (Index j = 0; j < size_; ++j) sum += pinned_only && !pinned_[j] ? 0 : row[j] * step_[j];
        return sum;
    }

    double squared_norm(const std::vector<double>& x) const {
        return dot(x.data(), x.data(), L_.padded_size());
    }

    bool factorize(const Matrix& H, double damping) {
        return factorize_entries(cholesky_, L_, [&](Index a, Index b) {
            return (pinned_[a] || pinned_[b] ? 0 : H(a, b)) + (a == b ? damping : 0);
        });
    }

    bool solve_free(std::span<const double> g, const Matrix& H, double radius) {
        double damping = 1e-7;
        for (Index round = 0; round < 30; ++round) {
            if (!factorize(H, damping)) {
                damping *= 100;
                continue;
            }
            for (Index i = 0; i < size_; ++i)
                free_step_[i] = pinned_[i] ? 0 : g[i] - times_step(H.row(i), true);
            solve_forward(L_, free_step_.data());
            solve_backward(L_, free_step_.data());
            const double length = std::sqrt(squared_norm(free_step_));
            if (length <= 1.1 * radius) return true;
            work_ = free_step_;
            solve_forward(L_, work_.data());
            damping += length * length / squared_norm(work_) * (length - radius) / radius;
        }
        return false;
    }

    // Returns whether the free optimum was reached.
    bool advance(std::span<const double> theta) {
        const auto room = [&](Index i) { // the share of the way at which coordinate i meets a bound
            const double move = free_step_[i] - step_[i];
            return pinned_[i] || move == 0
                       ? 2
                       : (bounds_(i, move > 0 ? 1 : 0) - theta[i] - step_[i]) / move;
        };
        double share = 1;
        for (Index i = 0; i < size_; ++i) share = std::min(share, room(i));
        for (Index i = 0; i < size_; ++i) {
            if (pinned_[i]) continue;
            const bool blocked = room(i) <= share;
            step_[i] += share * (free_step_[i] - step_[i]);
            pinned_[i] = blocked;
        }
        return share == 1;
    }

    Input bounds_;
    Index size_;
    Factor<double> L_;
    Cholesky cholesky_;
    std::vector<bool> pinned_;
    std::vector<double> step_, free_step_, work_;
};

} // namespace krigo::KRIGO_ISA
