// The cache-blocking layer: products of panels, many tiles at a time.
#pragma once

#include "platform/threads.hpp"
#include "simd/block.hpp"

namespace krigo::KRIGO_ISA {

// Panels are handled in groups, so that each one fetched from L3 or memory serves several tiles.
inline constexpr Index max_group = 8;

// Small matrices stay in L2 anyway, and need small tasks to share among threads.
inline Index group_size(Index panels) { return std::clamp<Index>(panels / 12, 1, max_group); }

// Where groups only cut the work up, and leave its rounding as it is. The critical path of a
// factorisation is about two groups in each row of them.
inline Index task_group_size(Index panels) {
    return panels < 24
               ? 1
               : std::clamp<Index>(panels / std::max(12, 3 * expected_threads()), 1, max_group);
}

inline Range group_range(Index group, Index size, Index panels) {
    return {group * size, std::min((group + 1) * size, panels)};
}

// tile(row, lane) -= sum over k in `depth` of rows(row, k) lanes(lane, k), for `count` rows.
template <class T>
struct Product {
    T* tile = nullptr;
    const T* rows = nullptr;
    const T* lanes = nullptr;
    Range depth{0, 0};
    Index count = width<T>;
};

// Meanwhile fetches as many entries, from `ahead` on, as it reads from each panel.
template <class T>
KRIGO_NOINLINE void subtract(const Product<T>& product, const T* ahead) {
    constexpr Index W = width<T>;
    const Index start = product.depth.begin * W, depth = product.depth.size();
    for_each_block<T>(product.count, [&](Index row, Index lane) {
        Block<T> block;
        T* corner = product.tile + row * W + lane;
        block.read(corner);
        block.template accumulate<SubtractProduct>({product.rows + start + row},
                                                   product.lanes + start + lane, depth,
                                                   ahead + row * 3 / W * depth * (W / 3));
        block.write(corner);
    });
}

// Carries out product_of(a, b) for all a and b, within `depth`. Products with the same a share
// their rows and those with the same b their lanes. Two runs of 96 k fit in L1.
template <class T, class ProductOf>
void subtract_all(Range as, Range bs, Range depth, ProductOf product_of) {
    constexpr Index run = 96;
    for (Index k = depth.begin; k < depth.end; k += run) {
        const Index end = std::min(k + run, depth.end),
                    next = (end < depth.end ? end : k) * width<T>;
        for (Index a = as.begin; a < as.end; ++a)
            for (Index b = bs.begin; b < bs.end; ++b) {
                Product<T> product = product_of(a, b);
                product.depth = {std::max(k, product.depth.begin),
                                 std::min(end, product.depth.end)};
                if (product.depth.size() <= 0) continue;
                // Alternate, so that every panel's next run is on its way before it is needed.
                const bool rows_turn = (a - as.begin + b - bs.begin) % 2 == 0;
                subtract(product, (rows_turn ? product.rows : product.lanes) + next);
            }
    }
}

// out[k] += the sum over lanes of Op(x[lane], panel(lane, k)), for k below `depth`, a multiple of
// the width: a transposed panel times a vector.
template <class Op>
void accumulate_rows(const double* panel, const double* x, Index depth, double* out) {
    constexpr Index W = width<double>, step = lanes<double>;
    for (Index k = 0; k < depth; k += step) {
        std::array<Vec<double>, step> sums;
        KRIGO_UNROLL(8)
        for (Index r = 0; r < step; ++r) {
            sums[r] = 0;
            KRIGO_UNROLL(12)
            for (Index lane = 0; lane < W; lane += step)
                sums[r] = Op::apply(sums[r], load(x + lane), load(panel + (k + r) * W + lane));
        }
        store(out + k, load(out + k) + xsimd::haddp(sums.data()));
    }
}

} // namespace krigo::KRIGO_ISA
