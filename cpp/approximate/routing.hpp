// Queries sorted by the cells that share them, so that each expert is visited once.
#pragma once

#include "approximate/shares.hpp"
#include "model/queries.hpp"

namespace krigo::KRIGO_ISA {

class Routing {
public:
    // Of rows `rows` of X.
    Routing(const FloatView& X, Range rows, const Units& units, const KdTree& centres)
        : points(rows.size(), X.cols), first_(rows.size() + 1), starts_(centres.size() + 1) {
        constexpr Index stride = 1024;
        std::vector<std::vector<Share>> parts(ceil_div(rows.size(), stride));
        parallel(std::ssize(parts), 1e4 * static_cast<double>(rows.size()), [&](Tasks& tasks) {
            Sharing sharing(centres);
            for (Index task = 0; tasks.next(task);)
                for (Index i = task * stride; i < std::min((task + 1) * stride, rows.size()); ++i) {
                    read_queries(X, rows.begin + i, 1, units, points.row(i));
                    const std::span<const Share> own = sharing.at(points.row(i));
                    parts[task].insert(parts[task].end(), own.begin(), own.end());
                    first_[i + 1] = std::ssize(own);
                }
        });
        for (const auto& part : parts) shares.insert(shares.end(), part.begin(), part.end());
        for (const Share share : shares) ++starts_[share.cell + 1];
        for (Index cell = 0; cell < centres.size(); ++cell)
            if (starts_[cell + 1] > 0) cells.push_back(cell);
        std::partial_sum(first_.begin(), first_.end(), first_.begin());
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        std::vector<Index> next = starts_;
        queries.resize(shares.size());
        visits.resize(shares.size());
        for (Index i = 0; i < rows.size(); ++i)
            for (Index s = first_[i]; s < first_[i + 1]; ++s)
                queries[visits[s] = next[shares[s].cell]++] = i;
    }

    Range shares_of(Index query) const { return {first_[query], first_[query + 1]}; }
    Range visits_of(Index cell) const { return {starts_[cell], starts_[cell + 1]}; }
    std::span<const Index> queries_of(Index cell) const {
        return std::span(queries).subspan(starts_[cell], visits_of(cell).size());
    }

    // The sum over a query's shares of their weight times value(visit).
    template <class Value>
    double blend(Index query, Value value) const {
        double sum = 0;
        for (Index s = first_[query]; s < first_[query + 1]; ++s)
            sum += shares[s].weight * value(visits[s]);
        return sum;
    }

    Matrix points;              // standardised
    std::vector<Share> shares;  // query by query
    std::vector<Index> visits;  // for each share, its position when they are sorted by cell
    std::vector<Index> queries; // for each visit
    std::vector<Index> cells;   // those that have any

private:
    std::vector<Index> first_, starts_;
};

} // namespace krigo::KRIGO_ISA
