// Climbs a likelihood by bounded trust-region steps on its information.
#pragma once

#include "model/problem.hpp"
#include "optimize/search.hpp"
#include "optimize/step.hpp"

namespace krigo::KRIGO_ISA {

class TrustRegion {
public:
    TrustRegion(Likelihood& likelihood, const Search& search)
        : likelihood_(&likelihood), search_(search), size_(likelihood.size()),
          // With many hyperparameters, each must still be able to move as far.
          reach_(std::max(1.0, std::sqrt(static_cast<double>(size_) / most_direct))),
          solver_(search.bounds), candidate_(size_), step_(size_) {}

    // Ends early if gives_up(the point, its information, the gain that it may hope for).
    template <class GivesUp>
    Optimum climb(Index start, GivesUp gives_up) {
        Optimum result{.theta = std::vector<double>(size_), .value = lowest, .evaluations = 1};
        std::vector<double>& theta = result.theta;
        for (Index i = 0; i < size_; ++i) theta[i] = within_bounds(i, search_.starts(start, i));
        if (!evaluate(theta, lowest, here_)) return result;
        const double max_radius = 4 * reach_; // in natural logarithms
        double hope = 0;
        bool has_moved = true;
        for (double radius = max_radius / 2; result.evaluations < max_evaluations;) {
            checkpoint();
            result.value = here_.value;
            if (has_moved) {
                solver_.move_to(theta, here_);
                hope = solver_.solve(max_radius);
            }
            if (hope < search_.tolerance) break;
            result.dropped = result.evaluations >= 3 && gives_up(result, here_.information, hope);
            if (result.dropped) break;
            const double promised = solver_.solve(radius);
            if (!(promised > 0.03 * search_.tolerance)) break;
            for (Index i = 0; i < size_; ++i) {
                candidate_[i] = within_bounds(i, theta[i] + solver_.step()[i]);
                step_[i] = candidate_[i] - theta[i];
            }
            ++result.evaluations;
            has_moved = evaluate(candidate_, here_.value, trial_);
            const double length = std::sqrt(inner(step_, step_));
            const double ratio = has_moved ? (trial_.value - here_.value) / promised : 0;
            if (ratio < 0.25) radius = (has_moved ? 0.5 : 0.25) * length;
            if (ratio > 0.6) radius = std::clamp(2 * length, radius, max_radius);
            if (!has_moved) continue;
            if (trial_.value - here_.value < local_gain) match_secant();
            std::swap(here_, trial_);
            std::swap(theta, candidate_);
        }
        result.value = here_.value;
        return result;
    }

private:
    static constexpr double lowest = -std::numeric_limits<double>::infinity();
    static constexpr double local_gain = 3; // steps that gain less are taken to be near an optimum
    static constexpr Index max_evaluations = 200;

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
               std::ranges::all_of(diagonal(out.information, size_), finite);
    }

    // The information is the curvature only of a model that is right. A BFGS update with the last
    // step corrects it in the direction where the search has been slow.
    void match_secant() {
        Information& H = trial_.information;
        std::vector<double> change = here_.gradient, curved = times(H, step_);
        add_scaled(change.data(), -1, trial_.gradient.data(), size_);
        const double modelled = inner(curved, step_), seen = inner(change, step_);
        if (!(modelled > 0)) return;
        // Powell's damping keeps H positive.
        const double share = seen >= 0.2 * modelled ? 1 : 0.8 * modelled / (modelled - seen);
        for (Index i = 0; i < size_; ++i) change[i] = share * change[i] + (1 - share) * curved[i];
        const double damped = inner(change, step_);
        H.corrections.push_back({std::move(change), 1 / damped});
        H.corrections.push_back({std::move(curved), -1 / modelled});
    }

    Likelihood* likelihood_;
    Search search_;
    Index size_;
    double reach_;
    StepSolver solver_;
    Evaluation here_, trial_;
    std::vector<double> candidate_, step_;
};

} // namespace krigo::KRIGO_ISA
