// K^-1 = U U' with U = L^-T, for likelihood gradients and leave-out. Never for a predictive
// variance, where only substitution is accurate.
#pragma once

#include "linalg/substitution.hpp"
#include "linalg/triangle.hpp"

namespace krigo::KRIGO_ISA {

// The rows of U in panels; panel p stores columns from p * width on. Padding rows are zero.
class InverseFactor {
public:
    explicit InverseFactor(Index size)
        : size_(size), panels_(panel_count<double>(size)),
          entries_(panels_ * (panels_ + 1) / 2 * W * W) {}

    void assign(const Factor<double>& L) {
        const Index group = task_group_size(panels_);
        parallel_for(ceil_div(panels_, group), flops(), [&](Index task, int) {
            const Range range = group_range(task, group, panels_);
            std::array<Sides<double>, max_group> sides{};
            for (Index p = range.begin; p < range.end; ++p) {
                double* identity = entries_.data() + offset(p);
                std::fill(identity + p * W * W, identity + panels_ * W * W, 0.0);
                for (Index lane = 0; lane < L.rows_in(p); ++lane)
                    identity[(p * W + lane) * W + lane] = 1;
                sides[p - range.begin] = {identity, p};
            }
            solve_forward(L, std::span<const Sides<double>>(sides.data(), range.size()));
        });
    }

    // Sets the tiles of a group to those of -K^-1.
    void negated_inverse(TileGroup& group) const {
        group.for_each([](Index, Index, double* tile) { std::fill_n(tile, W * W, 0.0); });
        group.subtract_gram(
            size_, size_, [&](Index p) { return panel(p); }, [](Index p) { return p * W; });
    }

    void write_diagonal(double* out) const {
        for (Index p = 0; p < panels_; ++p) {
            std::array<double, W> sums{};
            for (Index k = p * W; k < size_; ++k)
                for (Index lane = 0; lane < W; ++lane)
                    sums[lane] += panel(p)[k * W + lane] * panel(p)[k * W + lane];
            std::copy_n(sums.begin(), rows_in_panel<double>(size_, p), out + p * W);
        }
    }

    // Of assign, and again of all the tiles of the inverse.
    double flops() const { return std::pow(static_cast<double>(size_), 3) / 3; }

private:
    static constexpr Index W = width<double>;
    // Where column 0 of panel p would be.
    Index offset(Index p) const { return (p * panels_ - p * (p + 1) / 2) * W * W; }
    const double* panel(Index p) const { return entries_.data() + offset(p); }

    Index size_, panels_;
    Buffer<double> entries_;
};

inline void inverse(const Factor<double>& L, Output out) {
    InverseFactor U(L.size());
    U.assign(L);
    fill_symmetric(out, -1, U.flops(), [&](TileGroup& group, int) { U.negated_inverse(group); });
}

inline void inverse_diagonal(const Factor<double>& L, double* out) {
    InverseFactor U(L.size());
    U.assign(L);
    U.write_diagonal(out);
}

} // namespace krigo::KRIGO_ISA
