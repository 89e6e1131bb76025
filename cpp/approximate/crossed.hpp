// Independent blocks lose the correlations across their borders. A second partition has most of
// those within its blocks. With `common` for the intersections of the two,
//   log likelihood = first + (second - common) / 2
// Inclusion and exclusion would take the whole difference. That overcorrects, since the neighbours
// that a row has in one partition screen those that it has in the other.
#pragma once

#include "model/problem.hpp"

namespace krigo {

// The three must outlive it. Its information is that of the first.
class CrossedLikelihood final : public Likelihood {
public:
    CrossedLikelihood(Likelihood& first, Likelihood& second, Likelihood& common)
        : first_(&first), second_(&second), common_(&common) {}

    Index size() const override { return first_->size(); }

    void evaluate(std::span<const double> theta, Order order, double floor,
                  Evaluation& result) override {
        constexpr double lowest = -std::numeric_limits<double>::infinity();
        Evaluation second, common;
        second_->evaluate(theta, order, lowest, second);
        common_->evaluate(theta, order, lowest, common);
        const double gain = (second.value - common.value) / 2;
        first_->evaluate(theta, order, floor - gain, result);
        result.value = std::isfinite(gain) ? result.value + gain : lowest;
        for (Index i = 0; i < size(); ++i)
            result.gradient[i] += (second.gradient[i] - common.gradient[i]) / 2;
    }

private:
    Likelihood *first_, *second_, *common_;
};

} // namespace krigo
