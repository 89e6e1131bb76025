// The micro-kernel: a block of a tile held in registers while two panels stream past it.
// Distances, products, substitutions and means are all this one loop.
#pragma once

#include "simd/vectors.hpp"

namespace krigo::KRIGO_ISA {

// Three vectors across, times 8 or 4 rows, leave four registers for the operands, and give two FMA
// units of latency four at least eight independent sums.
inline constexpr int block_vectors = 3;
inline constexpr int block_rows = vector_registers / 4;

struct AddProduct {
    static auto apply(auto sum, auto a, auto b) { return fma(a, b, sum); }
};
struct SubtractProduct {
    static auto apply(auto sum, auto a, auto b) { return fnma(a, b, sum); }
};
struct AddSquaredDifference {
    static auto apply(auto sum, auto a, auto b) { return fma(b - a, b - a, sum); }
};

// The operand that is broadcast: entry (row, k) is data[row * row_step + k * depth_step].
template <class T>
struct Scalars {
    const T* data;
    Index row_step = 1, depth_step = width<T>; // a panel, unless told otherwise
};

template <class T, int Rows = block_rows, int Vectors = block_vectors>
struct Block {
    Vec<T> sums[Rows][Vectors];

    // Calls visit(sum, offset of that sum from the block's corner in a tile).
    template <class Visit>
    KRIGO_INLINE void each(Visit visit) {
        KRIGO_UNROLL(8)
        for (int r = 0; r < Rows; ++r) KRIGO_UNROLL(12)
        for (int v = 0; v < Vectors; ++v) visit(sums[r][v], r * width<T> + v * lanes<T>);
    }
    KRIGO_INLINE void fill(T value) {
        each([&](Vec<T>& sum, Index) { sum = Vec<T>(value); });
    }
    KRIGO_INLINE void read(const T* corner) {
        each([&](Vec<T>& sum, Index offset) { sum = load(corner + offset); });
    }
    KRIGO_INLINE void write(T* corner) {
        each([&](Vec<T>& sum, Index offset) { store(corner + offset, sum); });
    }

    // sums(row, lane) = Op(sums(row, lane), scalars(row, k), panel(lane, k)) for k = 0 .. depth.
    // The order of k is fixed, so cutting a sum into runs never changes its rounding.
    // With `ahead`, each step also fetches one cache line from there into L2.
    template <class Op, class Ahead = std::nullptr_t>
    KRIGO_INLINE void accumulate(Scalars<T> scalars, const T* panel, Index depth,
                                 Ahead ahead = nullptr) {
        for (Index k = 0; k < depth; ++k) {
            if constexpr (std::is_pointer_v<Ahead>)
                system::prefetch_to_l2(ahead + k * (64 / sizeof(T)));
            Vec<T> column[Vectors];
            KRIGO_UNROLL(12)
            for (int v = 0; v < Vectors; ++v) column[v] = load(panel + k * width<T> + v * lanes<T>);
            KRIGO_UNROLL(8)
            for (int r = 0; r < Rows; ++r) {
                const Vec<T> scalar(scalars.data[r * scalars.row_step + k * scalars.depth_step]);
                KRIGO_UNROLL(12)
                for (int v = 0; v < Vectors; ++v)
                    sums[r][v] = Op::apply(sums[r][v], scalar, column[v]);
            }
        }
    }
};

// One whole row of a tile.
template <class T>
using RowBlock = Block<T, 1, width<T> / lanes<T>>;

// Calls visit(row, lane) at the corner of each block of a tile's first `rows` rows, top to bottom.
template <class T, class Visit>
KRIGO_INLINE void for_each_block(Index rows, Visit visit) {
    for (Index row = 0; row < rows; row += block_rows)
        for (Index lane = 0; lane < width<T>; lane += block_vectors * lanes<T>) visit(row, lane);
}

} // namespace krigo::KRIGO_ISA
