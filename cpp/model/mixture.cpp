#include "model/mixture.hpp"

#include "platform/threads.hpp"

namespace krigo {
namespace {

template <class Visit>
void for_each_row(Index rows, double flops_per_row, Visit visit) {
    parallel_runs(rows, flops_per_row, [&](Range run) {
        for (Index i = run.begin; i < run.end; ++i) visit(i);
    });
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
        MixtureRow{components.data(), means, stds, i}.write_moments(out);
    });
}

void Mixture::quantiles(Input means, Input stds, Input levels, Output out) const {
    for_each_row(means.cols, 8000.0 * static_cast<double>(means.rows * levels.rows), [&](Index i) {
        MixtureRow{components.data(), means, stds, i}.write_quantiles(levels, out);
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
