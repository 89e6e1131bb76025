// A mixture of transformed normal distributions at one row.
#pragma once

#include "model/transform.hpp"
#include "platform/view.hpp"

namespace krigo {

struct Component {
    double weight; // they sum to one
    Transform transform;
};

// `means` and `stds` are components x rows, each in its component's own z.
struct MixtureRow {
    const Component* components;
    Input means, stds;
    Index row;

    // `out` is 2 x rows: the mean and the standard deviation.
    void write_moments(Output out) const {
        // Sums about the first mean, so that a small variance keeps its digits.
        double origin = 0, shift = 0, square = 0;
        for (Index k = 0; k < means.rows; ++k) {
            const auto& [weight, transform] = components[k];
            const Moments own = transform.moments(means(k, row), stds(k, row));
            if (k == 0) origin = own.mean;
            shift += weight * (own.mean - origin);
            square += weight * (own.variance + (own.mean - origin) * (own.mean - origin));
        }
        out(0, row) = origin + shift;
        out(1, row) = std::sqrt(std::max(square - shift * shift, 0.0));
    }

    // `levels` is q x 2: a probability and its standard normal quantile. `out` is rows x q.
    void write_quantiles(Input levels, Output out) const {
        for (Index j = 0; j < levels.rows; ++j) out(row, j) = quantile(levels(j, 0), levels(j, 1));
    }

    struct Probability {
        double below = 0, density = 0;
    };

    // `side` is 1, or -1 for the probability above y, which keeps its digits in the upper tail.
    Probability probability(double y, double side) const {
        Probability sum;
        for (Index k = 0; k < means.rows; ++k) {
            const auto& [weight, transform] = components[k];
            const double std = std::max(stds(k, row), 1e-150),
                         u = (transform.forward(y) - means(k, row)) / std;
            sum.below += weight * normal_cdf(side * u);
            sum.density += weight * normal_density(u) * transform.slope(y) / std;
        }
        return sum;
    }

    // Newton's method on the logarithm of the nearer tail, kept between the components' own
    // quantiles.
    double quantile(double level, double score) const {
        double low = 0, high = 0, y = 0;
        for (Index k = 0; k < means.rows; ++k) {
            const auto& [weight, transform] = components[k];
            const double own = transform.inverse(means(k, row) + score * stds(k, row));
            low = k == 0 ? own : std::min(low, own);
            high = k == 0 ? own : std::max(high, own);
            y += weight * own;
        }
        const double side = level > 0.5 ? -1 : 1, tail = level > 0.5 ? 1 - level : level;
        for (int round = 0; round < 200 && low < high; ++round) {
            const Probability at = probability(y, side);
            const double excess = side * std::log(at.below / tail);
            (excess > 0 ? high : low) = y;
            const double newton = y - excess * at.below / at.density;
            const bool trusted = low <= newton && newton <= high && round % 8 != 7;
            if (trusted && std::abs(excess) < 1e-6) return newton;
            const double next = trusted ? newton : 0.5 * (low + high);
            if (next == y) break;
            y = next;
        }
        return y;
    }
};

} // namespace krigo
