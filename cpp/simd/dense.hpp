// Dense matrices whose rows are contiguous: summing them, and writing tiles to them.
#pragma once

#include "platform/threads.hpp"
#include "simd/vectors.hpp"

namespace krigo::KRIGO_ISA {

// Threads that fault in the same fresh huge page would each zero one, so each first takes its own.
inline void claim_pages(Output out) {
    constexpr Index page = Index{1} << 18;
    const Index size = out.rows * out.cols;
    parallel_for(size / page, static_cast<double>(size),
                 [&](Index p, int) { out.data[p * page] = 0; });
}

// Adds the `size` doubles at sums(stripe) to those of the first stripe, in order.
template <class Sums>
void sum_stripes(Index stripes, Index size, Sums sums) {
    parallel_runs(size, 20 * static_cast<double>(stripes), [&](Range run) {
        for (Index stripe = 1; stripe < stripes; ++stripe)
            add_scaled(sums(0) + run.begin, 1, sums(stripe) + run.begin, run.size());
    });
}

// Writes factor * tile, whose rows are those of panel j and whose lanes are the columns of panel i.
inline void write_tile(const double* tile, Index i, Index j, double factor, Output out) {
    constexpr Index W = width<double>;
    const Index count = rows_in_panel<double>(out.cols, i);
    for (Index row = 0; row < rows_in_panel<double>(out.rows, j); ++row)
        copy_scaled(&out(j * W + row, i * W), factor, tile + row * W, count);
}

inline void transpose_tile(const double* tile, double* mirror) {
    constexpr Index W = width<double>, N = lanes<double>;
    for (Index row = 0; row < W; row += N)
        for (Index lane = 0; lane < W; lane += N) {
            std::array<Vec<double>, N> square;
            for (Index r = 0; r < N; ++r) square[r] = load(tile + (row + r) * W + lane);
            for (Index round = 1; round < N; round *= 2) { // log2(N) perfect shuffles transpose it
                const std::array before = square;
                for (Index r = 0; r < N / 2; ++r) {
                    square[2 * r] = zip_lo(before[r], before[r + N / 2]);
                    square[2 * r + 1] = zip_hi(before[r], before[r + N / 2]);
                }
            }
            for (Index r = 0; r < N; ++r) store(&mirror[(lane + r) * W + row], square[r]);
        }
}

// write_tile with its mirror image, for j <= i.
inline void write_symmetric(const double* tile, Index i, Index j, double factor, Output out) {
    constexpr Index W = width<double>;
    write_tile(tile, i, j, factor, out);
    if (i == j) return;
    std::array<double, W * W> mirror;
    transpose_tile(tile, mirror.data());
    write_tile(mirror.data(), j, i, factor, out);
}

} // namespace krigo::KRIGO_ISA
