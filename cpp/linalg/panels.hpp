// A rectangular matrix in panels, and its products and triangular solves, on one thread.
#pragma once

#include "linalg/substitution.hpp"
#include "simd/dense.hpp"

namespace krigo::KRIGO_ISA {

// Padded with zeros to whole tiles. Tile (i, j) has its lanes from the rows of panel i.
class Panels {
public:
    static constexpr Index W = width<double>;

    Panels() = default;
    Panels(Index rows, Index cols) { reset(rows, cols); }
    explicit Panels(Input source) : Panels(source.rows, source.cols) {
        for (Index i = 0; i < rows_; ++i)
            for (Index k = 0; k < cols_; ++k) (*this)(i, k) = source(i, k);
    }

    // All zero. The memory is kept if it is enough.
    void reset(Index rows, Index cols) {
        rows_ = rows;
        cols_ = cols;
        stride_ = round_up(cols, W) * W;
        if (size() > capacity_) entries_ = Buffer<double>(capacity_ = size());
        std::fill_n(entries_.data(), size(), 0.0);
    }
    void assign(const Panels& source) {
        reset(source.rows_, source.cols_);
        std::copy_n(source.panel(0), size(), panel(0));
    }
    void assign_identity(Index size) {
        reset(size, size);
        for (Index i = 0; i < size; ++i) (*this)(i, i) = 1;
    }
    // Of the leading columns of `source`, with room for `rows` rows in all.
    void assign_transposed(const Panels& source, Index rows) {
        reset(rows, source.rows_);
        for (Index i = 0; i < std::min(panels(), source.tiles()); ++i)
            for (Index j = 0; j < source.panels(); ++j)
                transpose_tile(source.tile(j, i), tile(i, j));
    }

    Index rows() const { return rows_; }
    Index cols() const { return cols_; }
    Index panels() const { return panel_count<double>(rows_); }
    Index tiles() const { return panel_count<double>(cols_); } // in a panel
    Index size() const { return panels() * stride_; }

    double* panel(Index i) { return entries_.data() + i * stride_; }
    const double* panel(Index i) const { return entries_.data() + i * stride_; }
    double* tile(Index i, Index j) { return panel(i) + j * W * W; }
    const double* tile(Index i, Index j) const { return panel(i) + j * W * W; }
    double& operator()(Index i, Index k) { return panel(i / W)[k * W + i % W]; }
    double operator()(Index i, Index k) const { return panel(i / W)[k * W + i % W]; }

    // Restores the zeros below the last row, after whole tiles were written.
    void clear_padding() {
        for (Index k = 0; k < cols_ && rows_ % W != 0; ++k)
            std::fill_n(&(*this)(rows_, k), W - rows_ % W, 0.0);
    }

private:
    Index rows_ = 0, cols_ = 0, stride_ = 0, capacity_ = 0;
    Buffer<double> entries_;
};

// C -= A B'. Tile (i, j) of C takes the terms depth(i, j), which lets triangles skip their zeros.
template <class Depth>
void subtract_product(Panels& C, const Panels& A, const Panels& B, Depth depth) {
    for (Index first = 0; first < C.tiles(); first += max_group)
        subtract_all<double>({0, C.panels()}, {first, std::min(first + max_group, C.tiles())},
                             {0, std::min(A.cols(), B.cols())}, [&](Index i, Index j) {
                                 return Product<double>{C.tile(i, j), B.panel(j), A.panel(i),
                                                        depth(i, j),
                                                        rows_in_panel<double>(C.cols(), j)};
                             });
}

inline void subtract_product(Panels& C, const Panels& A, const Panels& B) {
    subtract_product(C, A, B, [&](Index, Index) { return Range{0, A.cols()}; });
}

// The tiles of the lower triangle alone.
inline void subtract_lower_product(Panels& C, const Panels& A, const Panels& B) {
    subtract_product(C, A, B, [&](Index i, Index j) { return Range{0, j <= i ? A.cols() : 0}; });
}

// A = A L^-T: each row is whitened.
inline void solve_forward(const Factor<double>& L, Panels& A) {
    for (Index first = 0; first < A.panels(); first += max_group) {
        std::array<Sides<double>, max_group> sides{};
        const Index count = std::min(max_group, A.panels() - first);
        for (Index g = 0; g < count; ++g) sides[g] = {A.panel(first + g)};
        solve_forward(L, std::span<const Sides<double>>(sides.data(), count));
    }
}

// A = A L^-1
inline void solve_backward(const Factor<double>& L, Panels& A) {
    for (Index i = 0; i < A.panels(); ++i) solve_backward(L, Sides<double>{A.panel(i)});
}

// out += A x, where `out` is padded to whole panels.
inline void add_product(const Panels& A, const double* x, double* out) {
    for (Index i = 0; i < A.panels(); ++i) {
        RowBlock<double> block;
        block.read(out + i * Panels::W);
        block.accumulate<AddProduct>({x, 0, 1}, A.panel(i), A.cols());
        block.write(out + i * Panels::W);
    }
}

} // namespace krigo::KRIGO_ISA
