// Triangular solves. Right-hand sides lie in the lanes of a panel or, when there are few, in plain
// vectors; forward substitution rounds alike either way. All are padded to the factor's size.
#pragma once

#include <atomic>
#include <span>

#include "linalg/factor.hpp"
#include "linalg/product.hpp"
#include "platform/threads.hpp"

namespace krigo::KRIGO_ISA {

// Forward substitution on `Rows` rows of tile j of `panel`, from `row` on, at one block of lanes.
template <int Rows, class T>
KRIGO_NOINLINE void substitute_block(const Factor<T>& L, Index j, Index row, T* panel, Index from) {
    constexpr Index W = width<T>;
    const Index k = j * W + row;
    const T *rows = L.panel(j) + row, *triangle = rows + k * W,
            *reciprocals = L.reciprocals(j) + row;
    Block<T, Rows> block;
    block.read(panel + k * W);
    block.template accumulate<SubtractProduct>({rows + from * W}, panel + from * W, k - from);
    KRIGO_UNROLL(8)
    for (int r = 0; r < Rows; ++r) KRIGO_UNROLL(3)
    for (int v = 0; v < block_vectors; ++v) {
        const Vec<T> solved = block.sums[r][v] *= Vec<T>(reciprocals[r]);
        KRIGO_UNROLL(8)
        for (int s = r + 1; s < Rows; ++s)
            block.sums[s][v] = fnma(Vec<T>(triangle[r * W + s]), solved, block.sums[s][v]);
    }
    block.write(panel + k * W);
}

// Forward substitution on tile j of `panel`, whose terms before k = `from` are already subtracted.
template <class T>
void substitute_tile(const Factor<T>& L, Index j, T* panel, Index from) {
    const Index count = L.rows_in(j);
    for_each_block<T>(count, [&](Index row, Index lane) {
        if (count - row > 4)
            substitute_block<block_rows>(L, j, row, panel + lane, from);
        else
            substitute_block<4>(L, j, row, panel + lane, from);
    });
}

// A panel of right-hand sides that are zero, and need not be stored, before tile `first`.
template <class T>
struct Sides {
    T* panel;
    Index first = 0;
};

// One forward substitution of so many `sides`, shared among threads. For each panel j of L, calls
// subtract_terms(j, range of k) on the terms that are ready, and finish(j, k) once all are.
template <class T, class Subtract, class Finish>
void substitute_in_turns(const Factor<T>& L, Index first, Index sides, Subtract subtract_terms,
                         Finish finish) {
    constexpr Index W = width<T>, cached_panels = 24; // so few stay in one core's cache
    if (L.panels() - first <= cached_panels) {
        for (Index j = first; j < L.panels(); ++j) finish(j, first * W);
        return;
    }
    std::atomic<Index> solved{first};
    double last = 0; // when the panel before was finished, while the critical path is measured
    const Index rows = L.size() - first * W;
    const auto flops = static_cast<double>(sides * rows * rows);
    parallel_for(L.panels() - first, flops, [&](Index task, int) {
        const Index j = first + task;
        Index done = first;
        for (int turns = 0; done < j;) {
            const Index ready = solved.load(std::memory_order_acquire);
            if (ready > done) {
                subtract_terms(j, Range{done * W, ready * W});
                done = ready;
                turns = 0;
            } else {
                back_off(turns);
                checkpoint();
            }
        }
        if (span::is_measured()) span::wait_until(last);
        finish(j, j * W);
        if (span::is_measured()) last = span::now().path;
        solved.store(j + 1, std::memory_order_release);
    });
}

// Replaces a panel B by L^-1 B.
template <class T>
void solve_forward(const Factor<T>& L, Sides<T> sides) {
    const auto subtract_terms = [&](Index j, Range depth) {
        subtract_all<T>({0, 1}, {0, 1}, depth, [&](Index, Index) {
            return Product<T>{sides.panel + j * tile_size<T>, L.panel(j), sides.panel, depth,
                              L.rows_in(j)};
        });
    };
    substitute_in_turns(L, sides.first, width<T>, subtract_terms,
                        [&](Index j, Index from) { substitute_tile(L, j, sides.panel, from); });
}

// The same for a group of panels, along which `first` does not decrease.
template <class T>
void solve_forward(const Factor<T>& L, std::span<const Sides<T>> group) {
    constexpr Index W = width<T>;
    const Index count = std::ssize(group);
    if (count == 1) return solve_forward(L, group.front());
    for (Index j0 = group.front().first; j0 < L.panels(); j0 += count) {
        if (j0 > 64) checkpoint();
        const Range tiles{j0, std::min(j0 + count, L.panels())};
        const Index done = j0 * W;
        subtract_all<T>(tiles, {0, count}, {group.front().first * W, done}, [&](Index j, Index g) {
            T* panel = group[g].panel;
            return Product<T>{panel + j * tile_size<T>,
                              L.panel(j),
                              panel,
                              {group[g].first * W, done},
                              L.rows_in(j)};
        });
        for (Index j = tiles.begin; j < tiles.end; ++j)
            for (const Sides<T>& sides : group)
                if (j >= sides.first)
                    substitute_tile(L, j, sides.panel, std::max(done, sides.first * W));
    }
}

// Replaces a panel B by L^-T B. Each solved tile is subtracted from all before it, which reads L
// in the order in which it lies.
inline void solve_backward(const Factor<double>& L, Sides<double> sides) {
    constexpr Index W = width<double>;
    for (Index j = L.panels() - 1; j >= 0; --j) {
        if (j > 64) checkpoint();
        const double* rows = L.panel(j);
        double* solved = sides.panel + j * W * W;
        const Index count = L.rows_in(j);
        for (Index r = count - 1; r >= 0; --r) {
            RowBlock<double> row;
            row.read(solved + r * W);
            row.accumulate<SubtractProduct>({rows + (j * W + r) * W + r + 1, 0, 1},
                                            solved + (r + 1) * W, count - r - 1);
            row.each([&](Vec<double>& sum, Index) { sum *= L.reciprocals(j)[r]; });
            row.write(solved + r * W);
        }
        for_each_block<double>(j * W, [&](Index k, Index lane) {
            Block<double> block;
            block.read(sides.panel + k * W + lane);
            block.accumulate<SubtractProduct>({rows + k * W, W, 1}, solved + lane, count);
            block.write(sides.panel + k * W + lane);
        });
    }
}

// x = L^-1 x
template <class T>
void solve_forward(const Factor<T>& L, T* x) {
    constexpr Index W = width<T>;
    const auto subtract_terms = [&](Index p, Range depth) {
        RowBlock<T> block;
        block.read(x + p * W);
        block.template accumulate<SubtractProduct>({x + depth.begin, 0, 1},
                                                   L.panel(p) + depth.begin * W, depth.size());
        block.write(x + p * W);
    };
    substitute_in_turns(L, 0, 1, subtract_terms, [&](Index p, Index from) {
        subtract_terms(p, {from, p * W});
        const T* triangle = L.panel(p) + p * tile_size<T>;
        // The triangle is latency-bound: scalars in registers beat vectors through memory.
        for (Index first = 0; first < L.rows_in(p); first += 8) {
            std::array<T, 8> part;
            std::copy_n(x + p * W + first, 8, part.begin());
            for (Index k = 0; k < first; ++k) KRIGO_UNROLL(8)
            for (int r = 0; r < 8; ++r)
                part[r] = multiply_add(-triangle[k * W + first + r], x[p * W + k], part[r]);
            KRIGO_UNROLL(8)
            for (int k = 0; k < 8; ++k) {
                x[p * W + first + k] = part[k] *= L.reciprocals(p)[first + k];
                KRIGO_UNROLL(8)
                for (int r = k + 1; r < 8; ++r)
                    part[r] =
                        multiply_add(-triangle[(first + k) * W + first + r], part[k], part[r]);
            }
        }
    });
}

// x = L^-T x, where x is zero in the padding.
inline void solve_backward(const Factor<double>& L, double* x) {
    constexpr Index W = width<double>;
    for (Index p = L.panels() - 1; p >= 0; --p) {
        const double* rows = L.panel(p);
        double* solved = x + p * W;
        for (Index r = L.rows_in(p) - 1; r >= 0; --r) {
            const double value = solved[r] *= L.reciprocals(p)[r];
            for (Index k = 0; k < r; ++k)
                solved[k] = multiply_add(-rows[(p * W + k) * W + r], value, solved[k]);
        }
        accumulate_rows<SubtractProduct>(rows, solved, p * W, x);
    }
}

enum class Direction : std::uint8_t { forward, backward };

// Solves in place for rows `which` of `sides`, each a right-hand side that is zero in the padding.
class RowSolver {
public:
    void operator()(const Factor<double>& L, Direction direction, Matrix& sides, Range which) {
        const auto solve = [&](auto target) {
            direction == Direction::forward ? solve_forward(L, target) : solve_backward(L, target);
        };
        const double flops = static_cast<double>(L.size() * L.size());
        if (which.size() <= 4) // a vector costs a fifth of a panel
            return parallel_for(which.size(), 4 * flops * static_cast<double>(which.size()),
                                [&](Index i, int) { solve(sides.row(which.begin + i)); });
        const Index panels = panel_count<double>(which.size());
        parallel_for(panels, flops * static_cast<double>(panels * W), [&](Index p, int seat) {
            double* panel = panels_.at(seat, L.padded_size() * W).data();
            const Index first = which.begin + p * W, count = std::min(W, which.end - first);
            for (Index k = 0; k < L.padded_size(); ++k)
                for (Index lane = 0; lane < W; ++lane)
                    panel[k * W + lane] = lane < count ? sides(first + lane, k) : 0;
            solve(Sides<double>{panel});
            for (Index lane = 0; lane < count; ++lane)
                for (Index k = 0; k < L.size(); ++k) sides(first + lane, k) = panel[k * W + lane];
        });
    }

private:
    static constexpr Index W = width<double>;
    PerSeat<Buffer<double>> panels_; // so one solver serves factors of one size
};

} // namespace krigo::KRIGO_ISA
