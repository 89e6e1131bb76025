#include "model/crowd.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace krigo {

Crowd best_interval(Input x, Input scores, Index bins, Index fewest) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const Index n = x.rows;
    std::vector<std::pair<double, double>> rows(n);
    for (Index i = 0; i < n; ++i) rows[i] = {x(i, 0), scores(i, 0)};
    std::ranges::sort(rows);

    struct Cut {
        Index rows; // before it
        double sum, at;
    };
    std::vector<Cut> cuts{{0, 0, -infinity}};
    double sum = 0;
    for (Index bin = 1, i = 0; bin <= bins; ++bin) {
        const double next = bin < bins ? rows[bin * n / bins].first : infinity;
        for (; i < n && rows[i].first < next; ++i) sum += rows[i].second;
        if (i > cuts.back().rows) cuts.push_back({i, sum, rows[i - 1].first / 2 + next / 2});
    }

    Crowd best{0, -infinity, -infinity};
    for (auto low = cuts.begin(); low != cuts.end(); ++low)
        for (auto high = low + 1; high != cuts.end(); ++high) {
            const auto count = static_cast<double>(high->rows - low->rows);
            const double excess = (high->sum - low->sum) / count - 1;
            if (high->rows - low->rows < fewest || excess <= 0) continue;
            const double gain = count * (excess - std::log1p(excess));
            if (gain > best.gain) best = {gain, low->at, high->at};
        }
    return best;
}

} // namespace krigo
