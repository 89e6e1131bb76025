// Walking the lower triangle of a symmetric matrix, a group of tiles at a time.
#pragma once

#include "linalg/product.hpp"
#include "platform/memory.hpp"
#include "simd/dense.hpp"

namespace krigo::KRIGO_ISA {

// The groups (row, column) with column <= row and first <= row < count, column by column.
class LowerTriangle {
public:
    LowerTriangle(Index first, Index count) : first_(first), count_(count) {}
    Index size() const { return (count_ * (count_ + 1) - first_ * (first_ + 1)) / 2; }
    std::pair<Index, Index> operator[](Index index) const {
        for (Index column = 0;; ++column) {
            const Index top = std::max(column, first_);
            if (index < count_ - top) return {top + index, column};
            index -= count_ - top;
        }
    }

private:
    Index first_, count_;
};

// The tiles of one group of a lower triangle: lanes from panels `down`, rows from panels `across`.
class TileGroup {
public:
    explicit TileGroup(Index size) : size_(size), tiles_(size * size * tile_size<double>) {}

    void move_to(std::pair<Index, Index> group, Index panels) {
        down = group_range(group.first, size_, panels);
        across = group_range(group.second, size_, panels);
    }
    double* tile(Index i, Index j) {
        return tiles_.data() + ((i - down.begin) * size_ + j - across.begin) * tile_size<double>;
    }
    // Calls visit(i, j, tile) for j <= i.
    template <class Visit>
    void for_each(Visit visit) {
        for (Index i = down.begin; i < down.end; ++i)
            for (Index j = across.begin; j < std::min(across.end, i + 1); ++j)
                visit(i, j, tile(i, j));
    }
    // tile(i, j) -= A_j A_i', where panel(i) is A_i and is zero before column first(i).
    template <class Panel, class First>
    void subtract_gram(Index rows, Index depth, Panel panel, First first) {
        subtract_all<double>(across, down, {first(down.begin), depth}, [&](Index j, Index i) {
            if (j > i) return Product<double>{};
            return Product<double>{
                tile(i, j), panel(j), panel(i), {first(i), depth}, rows_in_panel<double>(rows, j)};
        });
    }

    Range down{}, across{};

private:
    Index size_;
    Buffer<double> tiles_;
};

// Fills a symmetric matrix with `factor` times what compute(group, seat) leaves in each group.
template <class Compute>
void fill_symmetric(Output out, double factor, double flops, Compute compute) {
    const Index panels = panel_count<double>(out.rows), size = group_size(panels);
    const LowerTriangle groups(0, ceil_div(panels, size));
    claim_pages(out);
    parallel(groups.size(), flops, [&](Tasks& tasks) {
        TileGroup group(size);
        for (Index task = 0; tasks.next(task);) {
            group.move_to(groups[task], panels);
            compute(group, tasks.seat());
            group.for_each(
                [&](Index i, Index j, double* tile) { write_symmetric(tile, i, j, factor, out); });
        }
    });
}

} // namespace krigo::KRIGO_ISA
