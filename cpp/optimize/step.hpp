// The trust-region step: maximises g's - s'Hs/2 with |s| <= radius and theta + s within bounds.
// On the coordinates not pinned to a bound, s = (H + lambda I)^-1 g, with lambda from Newton's
// method on 1/|s| (More and Sorensen).
#pragma once

#include "linalg/cholesky.hpp"
#include "optimize/information.hpp"

namespace krigo::KRIGO_ISA {

inline bool is_pressed(Input bounds, Index i, double theta, double slope) {
    return (theta <= bounds(i, 0) && slope <= 0) || (theta >= bounds(i, 1) && slope >= 0);
}

class DenseStep {
public:
    explicit DenseStep(Input bounds)
        : bounds_(bounds), size_(bounds.rows), L_(size_), cholesky_(L_), pinned_(size_),
          step_(size_), free_step_(L_.padded_size()), work_(L_.padded_size()) {}

    // Returns the gain that the model predicts for step().
    double solve(std::span<const double> theta, std::span<const double> g, const Matrix& H,
                 double radius) {
        for (Index i = 0; i < size_; ++i) {
            step_[i] = 0;
            pinned_[i] = is_pressed(bounds_, i, theta[i], g[i]);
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

inline constexpr Index most_direct = 120;

// With more hyperparameters, the step is sought in the Krylov space of g, and then cut back to the
// bounds. That takes a fixed number of products with H.
class StepSolver {
public:
    explicit StepSolver(Input bounds)
        : bounds_(bounds), is_direct_(bounds.rows <= most_direct),
          dense_(is_direct_ ? bounds : Input{everywhere.data(), dimension, 2, 0}) {}

    // The point from which the next steps go.
    void move_to(std::span<const double> theta, const Evaluation& at) {
        theta_ = theta;
        at_ = &at;
        if (is_direct_)
            H_ = entries(at.information, bounds_.rows);
        else
            span_krylov_space();
    }

    // Returns the gain that the model predicts for step().
    double solve(double radius) {
        if (is_direct_) return dense_.solve(theta_, at_->gradient, H_, radius);
        dense_.solve(std::array<double, dimension>{}, slopes_, H_, radius);
        step_.assign(bounds_.rows, 0.0);
        for (Index k = 0; k < dimension; ++k)
            add_scaled(step_.data(), dense_.step()[k], basis_.row(k), bounds_.rows);
        for (Index i = 0; i < bounds_.rows; ++i)
            step_[i] = std::clamp(step_[i], bounds_(i, 0) - theta_[i], bounds_(i, 1) - theta_[i]);
        const double slope = inner(at_->gradient, step_),
                     bend = inner(times(at_->information, step_), step_);
        if (!(slope > 0)) return radius > 1e-3 ? solve(radius / 4) : 0;
        const double share = bend > slope ? slope / bend : 1;
        for (double& each : step_) each *= share;
        return share * (slope - share * bend / 2);
    }

    std::span<const double> step() const { return is_direct_ ? dense_.step() : step_; }

private:
    static constexpr Index dimension = 24;
    static constexpr std::array everywhere{-1e100, 1e100};

    // Lanczos's method, on the coordinates that the gradient does not press against a bound.
    void span_krylov_space() {
        const Index size = bounds_.rows;
        const std::vector<double>& g = at_->gradient;
        basis_ = Matrix(dimension, size);
        H_ = Matrix(dimension, dimension);
        slopes_.fill(0);
        std::vector<double> next = g;
        for (Index k = 0; k < dimension; ++k) {
            for (Index i = 0; i < size; ++i)
                if (is_pressed(bounds_, i, theta_[i], g[i])) next[i] = 0;
            const double before = std::sqrt(inner(next, next));
            for (Index pass = 0; pass < 2 * k; ++pass)
                add_scaled(next.data(), -inner(basis_.row(pass % k), next.data(), size),
                           basis_.row(pass % k), size);
            const double length = std::sqrt(inner(next, next));
            if (!(length > 1e-10 * before)) return;
            if (k == 0)
                slopes_[0] = length;
            else
                H_(k, k - 1) = H_(k - 1, k) = length;
            add_scaled(basis_.row(k), 1 / length, next.data(), size);
            next = times(at_->information, {basis_.row(k), next.size()});
            H_(k, k) = inner(basis_.row(k), next.data(), size);
        }
    }

    Input bounds_;
    bool is_direct_;
    DenseStep dense_;
    std::span<const double> theta_;
    const Evaluation* at_ = nullptr;
    Matrix H_, basis_;
    std::array<double, dimension> slopes_{};
    std::vector<double> step_;
};

} // namespace krigo::KRIGO_ISA
