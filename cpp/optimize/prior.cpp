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
        if (order == Order::gradient) continue;
        result.information(i, i) += precision;
        if (parent < 0) continue;
        result.information(parent, parent) += precision;
        result.information(i, parent) -= precision;
        result.information(parent, i) -= precision;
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
    result.value = 0;
    std::ranges::fill(result.gradient, 0.0);
    if (order == Order::information) result.information.clear();
    prior_.add_to(theta, order, result);
    const Index own = likelihood_->size();
    likelihood_->evaluate(theta.first(own), order, floor - result.value, of_data_);
    result.value += of_data_.value;
    for (Index i = 0; i < own; ++i) {
        result.gradient[i] += of_data_.gradient[i];
        for (Index j = 0; order == Order::information && j < own; ++j)
            result.information(i, j) += of_data_.information(i, j);
    }
}

} // namespace krigo
