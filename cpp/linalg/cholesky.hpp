// K = L L', left-looking by groups of tiles. K is never stored: each tile is generated in place
// just before its first use. Tasks run in column order and wait on each other, with no barriers.
#pragma once

#include <atomic>

#include "linalg/substitution.hpp"
#include "linalg/triangle.hpp"

namespace krigo::KRIGO_ISA {

// Factorises the diagonal tile of panel p, once all earlier columns are subtracted from it.
inline bool factorize_diagonal_tile(Factor<double>& L, Index p) {
    constexpr Index W = width<double>;
    double* tile = L.panel(p) + p * W * W;
    const Index count = L.rows_in(p);
    static constexpr auto positions = [] {
        std::array<double, W> all{};
        for (Index lane = 0; lane < W; ++lane) all[lane] = static_cast<double>(lane);
        return all;
    }();
    for (Index k = 0; k < count; ++k) {
        RowBlock<double> column;
        column.read(tile + k * W);
        column.accumulate<SubtractProduct>({tile + k}, tile, k);
        column.write(tile + k * W);
        const double pivot = tile[k * W + k];
        if (!(pivot > 0 && pivot <= std::numeric_limits<double>::max())) return false;
        const double root = std::sqrt(pivot), reciprocal = L.reciprocals(p)[k] = 1 / root;
        column.each([&](Vec<double>& entry, Index lane) {
            const Vec<double> offset = load(positions.data() + lane) - static_cast<double>(k);
            entry = select(offset > 0.0, entry * reciprocal,
                           select(offset == 0.0, Vec<double>(root), Vec<double>(0)));
        });
        column.write(tile + k * W);
    }
    for (Index k = count; k < W; ++k) {
        std::fill_n(tile + k * W, W, 0.0);
        tile[k * W + k] = L.reciprocals(p)[k] = 1;
    }
    return true;
}

class Cholesky {
public:
    explicit Cholesky(Factor<double>& L)
        : L_(&L), group_(task_group_size(L.panels())), progress_(ceil_div(L.panels(), group_)) {}

    // fill(i, j, tile, seat) writes tile (i, j) of K: lanes from panel i, rows from panel j.
    // Panels before `first` are already factorised. False if K is not positive definite.
    template <class Fill>
    bool operator()(Fill fill, double flops_per_entry, Index first = 0) {
        const Index first_group = first / group_;
        for (Index g = 0; g < std::ssize(progress_); ++g)
            progress_[g].columns.store(g < first_group ? g + 1 : 0, std::memory_order_relaxed);
        failed_ = false;
        const LowerTriangle groups(first_group, std::ssize(progress_));
        const auto n = static_cast<double>(L_->size()), kept = static_cast<double>(first * W);
        const double flops = (n - kept) * n * (n / 3 + flops_per_entry / 2);
        parallel(groups.size(), flops, [&](Tasks& tasks) {
            for (Index task = 0; !failed_ && tasks.next(task);) {
                const auto [row, column] = groups[task];
                const Range rows{std::max(first, row * group_), range(row).end};
                generate(rows, range(column), fill, tasks.seat());
                if (!eliminate(rows, row, column)) failed_ = true;
            }
        });
        return !failed_;
    }

private:
    static constexpr Index W = width<double>;
    struct alignas(64) Progress {
        std::atomic<Index> columns; // finished groups in one row of groups
        std::vector<double> times;  // of each, while the critical path is measured
    };

    Range range(Index group) const { return group_range(group, group_, L_->panels()); }
    double* tile(Index i, Index j) { return L_->panel(i) + j * W * W; }

    template <class Fill>
    void generate(Range rows, Range columns, Fill& fill, int seat) {
        for (Index i = rows.begin; i < rows.end; ++i)
            for (Index j = columns.begin; j < std::min(columns.end, i + 1); ++j) {
                fill(i, j, tile(i, j), seat);
                const Index count = L_->rows_in(i);
                if (count == W) continue;
                for (Index k = 0; k < W; ++k)
                    std::fill(tile(i, j) + k * W + (k < L_->rows_in(j) ? count : 0),
                              tile(i, j) + (k + 1) * W, 0.0);
            }
    }

    bool await(Index row, Index columns) {
        for (int turns = 0; progress_[row].columns.load(std::memory_order_acquire) < columns;) {
            if (failed_) return false;
            back_off(turns);
            checkpoint();
        }
        if (columns <= std::ssize(progress_[row].times))
            span::wait_until(progress_[row].times[columns - 1]);
        return true;
    }

    bool eliminate(Range rows, Index row, Index column) {
        Factor<double>& L = *L_;
        const Range columns = range(column), done{0, columns.begin * W};
        const auto product = [&](Index j, Index i, Range depth) {
            if (j > i) return Product<double>{};
            return Product<double>{tile(i, j), L.panel(j), L.panel(i), depth, L.rows_in(j)};
        };
        // What is ready is subtracted while the later columns are still under way.
        for (Index first = 0, ready = 0; first < column; first = ready) {
            if (!await(row, first + 1) || !await(column, first + 1)) return false;
            ready = span::is_measured() ? first + 1
                                        : std::min({column, progress_[row].columns.load(),
                                                    progress_[column].columns.load()});
            const Range depth{first * group_ * W, ready * group_ * W};
            subtract_all<double>(columns, rows, depth,
                                 [&](Index j, Index i) { return product(j, i, depth); });
        }
        if (row > column && !await(column, column + 1)) return false;
        for (Index j = columns.begin; j < columns.end; ++j)
            for (Index i = std::max(j, rows.begin); i < rows.end; ++i) {
                if (i > j) {
                    substitute_tile(L, j, L.panel(i), done.end);
                    continue;
                }
                subtract(product(j, j, {done.end, j * W}), L.panel(j));
                if (!factorize_diagonal_tile(L, j)) return false;
            }
        if (span::is_measured()) {
            progress_[row].times.resize(column + 1);
            progress_[row].times[column] = span::now().path;
        }
        progress_[row].columns.store(column + 1, std::memory_order_release);
        return true;
    }

    Factor<double>* L_;
    Index group_;
    std::vector<Progress> progress_;
    std::atomic<bool> failed_{false};
};

// For a matrix that is given as entry(i, j), and not by tiles. `cholesky` is that of L.
template <class Entry>
bool factorize_entries(Cholesky& cholesky, const Factor<double>& L, Entry entry) {
    constexpr Index W = width<double>;
    const auto fill = [&](Index i, Index j, double* tile, int) {
        for (Index row = 0; row < L.rows_in(j); ++row)
            for (Index lane = 0; lane < L.rows_in(i); ++lane)
                tile[row * W + lane] = entry(j * W + row, i * W + lane);
    };
    return cholesky(fill, 20);
}

inline double log_determinant(const Factor<double>& L) {
    double sum = 0;
    for (Index i = 0; i < L.size(); ++i) sum += std::log(L.at(i, i));
    return 2 * sum;
}

} // namespace krigo::KRIGO_ISA
