// Many small Cholesky factorisations at once, one in each lane of a vector.
#pragma once

#include "platform/memory.hpp"
#include "platform/threads.hpp"
#include "simd/vectors.hpp"

namespace krigo::KRIGO_ISA {

class LaneCholesky {
public:
    using V = Vec<double>;
    static constexpr Index block = 4; // sixteen sums for eight loads; sizes are multiples of it

    explicit LaneCholesky(Index size)
        : size_(size), lower_(size * (size - 1) / 2), diagonal_(size), reciprocals_(size) {}

    // The matrix, and afterwards the factor: row i has the i entries left of the diagonal, and rows
    // follow each other without gaps. The diagonal becomes the pivots, L(i, i)^2.
    V* row(Index i) { return lower_.data() + i * (i - 1) / 2; }
    const V* row(Index i) const { return lower_.data() + i * (i - 1) / 2; }
    V& diagonal(Index i) { return diagonal_[i]; }
    V reciprocal(Index i) const { return reciprocals_[i]; }

    // A pivot lost to rounding is divided by as if it were that rounding error; the result is then
    // false.
    bool factorize() {
        sound_ = true;
        for (Index i = 0; i < size_; i += block) {
            if (i > 128) checkpoint();
            for (Index j = 0; j < i; j += block) eliminate<false>(i, j);
            eliminate<true>(i, i);
        }
        return sound_;
    }

    // x = L^-1 x
    void forward(V* x) const {
        if (size_ > 128) checkpoint();
        for (Index i = 0; i < size_; i += block) {
            std::array<V, block> sums{x[i], x[i + 1], x[i + 2], x[i + 3]};
            const std::array rows{row(i), row(i + 1), row(i + 2), row(i + 3)};
            for (Index k = 0; k < i; ++k)
#pragma GCC unroll 4
                for (Index r = 0; r < block; ++r) sums[r] = fnma(rows[r][k], x[k], sums[r]);
#pragma GCC unroll 4
            for (Index r = 0; r < block; ++r) {
                for (Index k = i; k < i + r; ++k) sums[r] = fnma(rows[r][k], x[k], sums[r]);
                x[i + r] = sums[r] * reciprocals_[i + r];
            }
        }
    }

    // x = L^-T x, with the last row and column of L left out.
    void backward_leading(V* x) const {
        for (Index i = size_ - 2; i >= 0; --i) {
            const V solved = x[i] *= reciprocals_[i];
            const V* entries = row(i);
            for (Index k = i - 1; k >= 0; --k) x[k] = fnma(entries[k], solved, x[k]);
        }
    }

private:
    template <bool Diagonal>
    void eliminate(Index i, Index j) {
        const std::array mine{row(i), row(i + 1), row(i + 2), row(i + 3)};
        const std::array theirs{row(j), row(j + 1), row(j + 2), row(j + 3)};
        V sums[block][block];
        const auto each = [&](auto visit) __attribute__((always_inline)) {
#pragma GCC unroll 4
            for (Index r = 0; r < block; ++r)
#pragma GCC unroll 4
                for (Index c = 0; c < block; ++c)
                    if (!Diagonal || c <= r) visit(r, c);
        };
        each([&](Index r, Index c) {
            sums[r][c] = Diagonal && r == c ? diagonal_[i + r] : mine[r][j + c];
        });
        for (Index k = 0; k < j; ++k)
            each(
                [&](Index r, Index c) { sums[r][c] = fnma(mine[r][k], theirs[c][k], sums[r][c]); });
        each([&](Index r, Index c) {
#pragma GCC unroll 4
            for (Index k = 0; k < c; ++k)
                sums[r][c] = fnma(sums[r][k], Diagonal ? sums[c][k] : theirs[c][j + k], sums[r][c]);
            if (Diagonal && r == c)
                take_pivot(i + r, sums[r][c]);
            else
                mine[r][j + c] = sums[r][c] *= reciprocals_[j + c];
        });
    }

    void take_pivot(Index i, V pivot) {
        const V least = fma(diagonal_[i], V(4 * std::numeric_limits<double>::epsilon()), V(1e-300));
        sound_ &= all(pivot > least);
        diagonal_[i] = pivot;
        reciprocals_[i] = V(1) / sqrt(max(pivot, least));
    }

    Index size_;
    Buffer<V> lower_, diagonal_, reciprocals_;
    bool sound_ = true;
};

} // namespace krigo::KRIGO_ISA
