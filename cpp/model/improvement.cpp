#include "model/improvement.hpp"

#include "model/normal.hpp"
#include "platform/threads.hpp"

namespace krigo {
namespace {

// A gain is factor * exp(exponent), and `slope` is the derivative of its logarithm.
struct Gain {
    double factor, exponent, slope;
};

// phi(t) + t Phi(t). In the tail that cancels, so there Phi / phi = 1 / (x + c) with x = -t and
// Laplace's fraction c = 1 / (x + 2 / (x + 3 / ...)), and the gain is phi c / (x + c).
Gain expected_excess(double t) {
    if (t > -20) {
        const double below = normal_cdf(t), gain = normal_density(t) + t * below;
        return {gain, 0, below / gain};
    }
    double c = 0;
    for (int k = 8; k > 0; --k) c = k / (c - t);
    return {normal_density(0) * c / (c - t), -t * t / 2, 1 / c};
}

Gain nearness(double t) { return {1, -t * t / 2, -t}; }

void write_row(const Aim& aim, Input means, Input stds, Index i, Output out) {
    const Index count = means.rows;
    const double sign = aim.sign == 0 ? 1 : aim.sign;
    // The sums are in units of exp(top).
    double top = -std::numeric_limits<double>::infinity();
    for (Index r = 0; r < out.rows; ++r) out(r, i) = 0;
    for (Index p = 0; p < aim.weights.rows; ++p) {
        const Index k = p % count;
        const double spread = stds(k, i) + aim.floors(k, 0), noise = aim.noises(k, 0);
        const double seen = spread * spread / (spread * spread + noise);
        const double step = aim.widenings(p, 0) * spread * std::sqrt(seen);
        const double t = sign * (means(k, i) - aim.levels(k, 0)) / step;
        const auto [factor, exponent, slope] = aim.sign == 0 ? nearness(t) : expected_excess(t);
        if (exponent > top) {
            const double shrinking = std::exp(top - exponent);
            for (Index r = 0; r < out.rows; ++r) out(r, i) *= shrinking;
            top = exponent;
        }
        const double share = aim.weights(p, 0) * step * factor * std::exp(exponent - top);
        out(0, i) += share;
        out(1 + k, i) += share * slope * sign / step;
        out(1 + count + k, i) += share * (1 - slope * t) * (2 - seen) / spread;
    }
    for (Index r = 1; r < out.rows; ++r) out(r, i) /= out(0, i);
    out(0, i) = top + std::log(out(0, i));
}

} // namespace

void improvement(const Aim& aim, Input means, Input stds, Output out) {
    parallel_runs(means.cols, 2000.0 * static_cast<double>(aim.weights.rows), [&](Range run) {
        for (Index i = run.begin; i < run.end; ++i) write_row(aim, means, stds, i, out);
    });
}

} // namespace krigo
