// Linear combinations of the rows of covariance tiles: the step from k to k' alpha.
#pragma once

#include "platform/memory.hpp"
#include "simd/block.hpp"

namespace krigo::KRIGO_ISA {

// Each column holds one factor for every training row.
template <class T>
class RowCombinations {
public:
    explicit RowCombinations(Input source)
        : columns_(source.cols), values_(source.rows * source.cols) {
        for (Index i = 0; i < source.rows; ++i)
            for (Index j = 0; j < columns_; ++j)
                values_[i * columns_ + j] = static_cast<T>(source(i, j));
    }
    Index columns() const { return columns_; }

    // totals(column, lane) += gain * the sum over one tile's rows of factor * tile(row, lane), for
    // N lanes. Summing a tile at a time keeps the rounding error of cancelling terms small.
    template <Index N>
    void apply(Index p, const T* tile, Index rows, double gain, double* totals) const {
        const T* factors = values_.data() + p * width<T> * columns_;
        std::array<T, block_rows * width<T>> sums;
        for (Index column = 0, count = 0; column < columns_; column += count) {
            const Scalars<T> scalars{factors + column, 1, columns_};
            count = N > 1 && columns_ - column >= block_rows ? block_rows : 1;
            if constexpr (N == 1) {
                sums[0] = 0;
                for (Index row = 0; row < rows; ++row)
                    sums[0] = multiply_add(scalars.data[row * columns_], tile[row], sums[0]);
            } else if (count == 1) {
                sum_block<RowBlock<T>>(scalars, tile, rows, sums.data());
            } else {
                for_each_block<T>(1, [&](Index, Index lane) {
                    sum_block<Block<T>>(scalars, tile + lane, rows, sums.data() + lane);
                });
            }
            for (Index r = 0; r < count; ++r)
                for (Index lane = 0; lane < N; ++lane)
                    totals[(column + r) * N + lane] += gain * sums[r * N + lane];
        }
    }

private:
    template <class B>
    KRIGO_INLINE static void sum_block(Scalars<T> scalars, const T* tile, Index rows, T* out) {
        B block;
        block.fill(0);
        block.template accumulate<AddProduct>(scalars, tile, rows);
        block.write(out);
    }

    Index columns_;
    Buffer<T> values_;
};

} // namespace krigo::KRIGO_ISA
