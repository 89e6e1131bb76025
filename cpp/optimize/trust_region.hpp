// Maximises a likelihood from several starts by bounded trust-region steps on its information
// matrix. Starts run in order, so each is judged against the optima already found.
#pragma once

#include <numeric>

#include "model/problem.hpp"
#include "optimize/search.hpp"
#include "optimize/step.hpp"

namespace krigo::KRIGO_ISA {

class TrustRegion {
public:
    TrustRegion(Likelihood& likelihood, const Search& search)
        : likelihood_(&likelihood), search_(search), size_(likelihood.size()),
          solver_(search.bounds), here_(size_), trial_(size_), candidate_(size_), step_(size_),
          curved_(size_), offset_(size_) {}

    Optimum climb(Index start, std::span<const Optimum> known) {
        Optimum result{.theta = std::vector<double>(size_), .evaluations = 1};
        std::vector<double>& theta = result.theta;
        for (Index i = 0; i < size_; ++i) theta[i] = within_bounds(i, search_.starts(start, i));
        if (!evaluate(theta, lowest, here_)) here_.value = lowest;
        for (double radius = first_radius;
             here_.value > lowest && result.evaluations < max_evaluations;) {
            checkpoint();
            const double hope = solver_.solve(theta, here_.gradient, here_.information, max_radius);
            if (hope < search_.tolerance) break;
            result.dropped = is_hopeless(result, hope, known);
            if (result.dropped) break;
            const double promised = solver_.solve(theta, here_.gradient, here_.information, radius);
            if (!(promised > 0.03 * search_.tolerance)) break;
            for (Index i = 0; i < size_; ++i) {
                candidate_[i] = within_bounds(i, theta[i] + solver_.step()[i]);
                step_[i] = candidate_[i] - theta[i];
            }
            ++result.evaluations;
            const bool better = evaluate(candidate_, here_.value, trial_);
            const double length = std::sqrt(product(step_.data(), step_));
            const double ratio = better ? (trial_.value - here_.value) / promised : 0;
            if (ratio < 0.25) radius = (better ? 0.5 : 0.25) * length;
            if (ratio > 0.6) radius = std::clamp(2 * length, radius, max_radius);
            if (!better) continue;
            if (trial_.value - here_.value < local_gain) match_secant();
            std::swap(here_, trial_);
            std::swap(theta, candidate_);
        }
        result.value = here_.value;
        return result;
    }

private:
    static constexpr double lowest = -std::numeric_limits<double>::infinity();
    static constexpr double first_radius = 2, max_radius = 4; // in natural logarithms
    static constexpr double local_gain = 3; // steps that gain less are taken to be near an optimum
    static constexpr Index max_evaluations = 200;

    double product(const double* a, std::span<const double> b) const {
        return std::inner_product(b.begin(), b.end(), a, 0.0);
    }

    // Snaps to a bound that only rounding has missed.
    double within_bounds(Index i, double value) const {
        const double low = search_.bounds(i, 0), high = search_.bounds(i, 1);
        if (value < low + 1e-12) return low;
        return value > high - 1e-12 ? high : value;
    }

    // True if theta is better than `floor` and has usable derivatives.
    bool evaluate(std::span<const double> theta, double floor, Evaluation& out) {
        likelihood_->evaluate(theta, Order::information, floor, out);
        const auto finite = [](double value) { return std::isfinite(value); };
        return out.value > floor && finite(out.value) &&
               std::ranges::all_of(out.gradient, finite) &&
               std::ranges::all_of(out.information.values, finite);
    }

    // The information is the curvature only of a model that is right. A BFGS update with the last
    // step corrects it in the direction where the search has been slow.
    void match_secant() {
        Matrix& H = trial_.information;
        std::vector<double>& change = here_.gradient; // the old point is done with
        for (Index i = 0; i < size_; ++i) {
            change[i] -= trial_.gradient[i];
            curved_[i] = product(H.row(i), step_);
        }
        const double modelled = product(curved_.data(), step_),
                     seen = product(change.data(), step_);
        if (!(modelled > 0)) return;
        // Powell's damping keeps H positive.
        const double share = seen >= 0.2 * modelled ? 1 : 0.8 * modelled / (modelled - seen);
        for (Index i = 0; i < size_; ++i) change[i] = share * change[i] + (1 - share) * curved_[i];
        const double damped = product(change.data(), step_);
        for (Index i = 0; i < size_; ++i)
            for (Index j = 0; j < size_; ++j)
                H(i, j) += change[i] * change[j] / damped - curved_[i] * curved_[j] / modelled;
    }

    // A start is hopeless if it lags far behind what its model still promises, or is heading for a
    // known optimum.
    bool is_hopeless(const Optimum& current, double hope, std::span<const Optimum> known) {
        if (current.evaluations < 3) return false;
        return std::ranges::any_of(known, [&](const Optimum& other) {
            if (here_.value + 4 * hope + search_.margin < other.value) return true;
            if (other.dropped || other.value < here_.value) return false;
            double farthest = 0, separation = 0;
            for (Index i = 0; i < size_; ++i) {
                offset_[i] = other.theta[i] - current.theta[i];
                farthest =
                    std::max(farthest, std::abs(offset_[i]) *
                                           std::min(1.0, std::sqrt(here_.information(i, i))));
            }
            for (Index i = 0; i < size_; ++i)
                separation += 0.5 * offset_[i] * product(here_.information.row(i), offset_);
            return farthest < 0.5 && separation < 2;
        });
    }

    Likelihood* likelihood_;
    Search search_;
    Index size_;
    StepSolver solver_;
    Evaluation here_, trial_;
    std::vector<double> candidate_, step_, curved_, offset_;
};

inline std::vector<Optimum> maximize(Likelihood& likelihood, const Search& search) {
    TrustRegion region(likelihood, search);
    std::vector<Optimum> optima;
    optima.reserve(search.starts.rows);
    for (Index start = 0; start < search.starts.rows; ++start)
        optima.push_back(region.climb(start, optima));
    return optima;
}

} // namespace krigo::KRIGO_ISA
