#include "model/mixture.hpp"

#include <cmath>
#include <limits>

#include "model/normal.hpp"
#include "platform/threads.hpp"

namespace krigo {
namespace {

template <class Visit>
void for_each_row(Index rows, double flops_per_row, Visit visit) {
    parallel_runs(rows, flops_per_row, [&](Range run) {
        for (Index i = run.begin; i < run.end; ++i) visit(i);
    });
}

struct Probability {
    double below = 0, density = 0;
};

// `side` is 1, or -1 for the probability above y, which keeps its digits in the upper tail.
Probability probability(const Mixture& mixture, Input means, Input stds, Index i, double y,
                        double side) {
    Probability sum;
    for (Index k = 0; k < means.rows; ++k) {
        const auto& [weight, transform] = mixture.components[k];
        const double std = std::max(stds(k, i), 1e-150),
                     u = (transform.forward(y) - means(k, i)) / std;
        sum.below += weight * normal_cdf(side * u);
        sum.density += weight * normal_density(u) * transform.slope(y) / std;
    }
    return sum;
}

// Newton's method on the logarithm of the nearer tail, kept between the components' own quantiles.
double quantile(const Mixture& mixture, Input means, Input stds, Index i, double level,
                double score) {
    double low = std::numeric_limits<double>::infinity(), high = -low, y = 0;
    for (Index k = 0; k < means.rows; ++k) {
        const auto& [weight, transform] = mixture.components[k];
        const double own = transform.inverse(means(k, i) + score * stds(k, i));
        low = std::min(low, own);
        high = std::max(high, own);
        y += weight * own;
    }
    const double side = level > 0.5 ? -1 : 1, tail = level > 0.5 ? 1 - level : level;
    for (int round = 0; round < 200 && low < high; ++round) {
        const Probability at = probability(mixture, means, stds, i, y, side);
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

// The sum of |a_i - b_j| over all pairs of two ascending lists.
double total_distance(const double* a, const double* b, Index q) {
    double total = 0, behind = 0, all = 0;
    for (Index j = 0; j < q; ++j) all += b[j] - a[0];
    for (Index i = 0, j = 0; i < q; ++i) {
        for (; j < q && b[j] < a[i]; ++j) behind += b[j] - a[0];
        total += static_cast<double>(2 * j - q) * (a[i] - a[0]) + all - 2 * behind;
    }
    return total;
}

} // namespace

void Mixture::moments(Input means, Input stds, Output out) const {
    double flops = 0;
    for (const Component& each : components) flops += each.transform.is_identity() ? 60 : 2000;
    for_each_row(means.cols, flops, [&](Index i) {
        // Sums about the first mean, so that a small variance keeps its digits.
        double origin = 0, shift = 0, square = 0;
        for (Index k = 0; k < means.rows; ++k) {
            const auto& [weight, transform] = components[k];
            const Moments own = transform.is_identity()
                                    ? Moments{means(k, i), stds(k, i) * stds(k, i)}
                                    : transform.moments(means(k, i), stds(k, i));
            if (k == 0) origin = own.mean;
            shift += weight * (own.mean - origin);
            square += weight * (own.variance + (own.mean - origin) * (own.mean - origin));
        }
        out(0, i) = origin + shift;
        out(1, i) = std::sqrt(std::max(square - shift * shift, 0.0));
    });
}

void Mixture::quantiles(Input means, Input stds, Input levels, Output out) const {
    for_each_row(means.cols, 8000.0 * static_cast<double>(means.rows * levels.rows), [&](Index i) {
        for (Index j = 0; j < levels.rows; ++j)
            out(i, j) = quantile(*this, means, stds, i, levels(j, 0), levels(j, 1));
    });
}

void mean_distances(const double* atoms, Index k, Index q, Input shares, Output out) {
    const Index m = shares.rows;
    parallel_for(k, 100.0 * static_cast<double>(k * k * m * q), [&](Index a, int) {
        for (Index b = 0; b <= a; ++b) {
            double sum = 0;
            for (Index i = 0; i < m; ++i)
                sum += shares(i, 0) *
                       total_distance(atoms + (a * m + i) * q, atoms + (b * m + i) * q, q);
            out(a, b) = out(b, a) = sum / static_cast<double>(q * q);
        }
    });
}

} // namespace krigo
