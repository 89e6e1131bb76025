#include "optimize/prior.hpp"

#include <cmath>
#include <numbers>

namespace krigo {

void Prior::add_to(std::span<const double> theta, Order order, Evaluation& result) const {
    for (Index i = 0; i < std::ssize(entries); ++i) {
        const auto [centre, scale, degrees, parent] = entries[i];
        const double offset = theta[i] - centre - (parent < 0 ? 0 : theta[parent]);
        const double spread = degrees * scale * scale;
        result.value -= 0.5 * (degrees + 1) * std::log1p(offset * offset / spread);
        if (order == Order::value) continue;
        const double precision = (degrees + 1) / (spread + offset * offset);
        result.gradient[i] -= precision * offset;
        if (parent >= 0) result.gradient[parent] += precision * offset;
        if (order == Order::information)
            result.information.springs.push_back({i, parent, precision});
    }
}

double Prior::log_normalizer() const {
    double sum = 0;
    for (const Entry& entry : entries)
        sum += std::log(std::tgamma((entry.degrees + 1) / 2) / std::tgamma(entry.degrees / 2) /
                        (std::sqrt(entry.degrees * std::numbers::pi) * entry.scale));
    return sum;
}

void PosteriorDensity::evaluate(std::span<const double> theta, Order order, double floor,
                                Evaluation& result) {
    if (!best_theta_.empty() && std::ranges::equal(theta, best_theta_)) {
        result = best_;
        return;
    }
    Evaluation of_prior;
    prior_.add_to(theta, Order::value, of_prior);
    floor -= of_prior.value;
    likelihood_->evaluate(theta.first(likelihood_->size()), order, floor, result);
    const bool is_whole = order == Order::information && result.value > floor;
    result.gradient.resize(theta.size());
    prior_.add_to(theta, order, result);
    if (is_whole && (best_theta_.empty() || result.value > best_.value)) {
        best_theta_.assign(theta.begin(), theta.end());
        best_ = result;
    }
}

std::unique_ptr<Likelihood> PosteriorDensity::copy() const {
    std::unique_ptr<Likelihood> likelihood = likelihood_->copy();
    auto twin = std::make_unique<PosteriorDensity>(*likelihood, prior_);
    twin->owned_ = std::move(likelihood);
    return twin;
}

} // namespace krigo
