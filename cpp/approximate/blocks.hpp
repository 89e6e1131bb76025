// The algebra of one block of rows, and sums over all blocks that any thread count rounds alike.
#pragma once

#include "approximate/basis.hpp"
#include "model/approximation.hpp"

namespace krigo::KRIGO_ISA {

// One thread's workspace.
class BlockSystem {
public:
    explicit BlockSystem(const Basis& basis) : evaluator(basis.covariance), basis_(&basis) {}

    // Finds V, R = C C', and whitened = (C^-1 [V F y])'. False if R is not positive definite.
    bool assign(const Problem& problem, std::span<const Index> rows) {
        constexpr Index W = width<double>;
        const Index m = basis_->rank();
        const Matrix X = take_rows(problem.X, rows);
        points = std::make_unique<Points<double>>(basis_->covariance, X.view());
        tabulate(evaluator, *points, basis_->points, V);
        solve_forward(*basis_->factor, V);
        if (!C || C->size() != X.rows) C = std::make_shared<Factor<double>>(X.rows);
        PerSeat<Evaluator<double>> helpers; // a large block's factorisation is shared
        const auto fill = [&](Index i, Index j, double* tile, int seat) {
            const AllPairs<double> pairs = points->tile(i, j);
            const auto [values, gain] =
                (seat == 0 ? evaluator : helpers.at(seat, basis_->covariance)).scaled_values(pairs);
            copy_scaled(tile, gain, values, pairs.size());
            subtract<double>({tile, V.panel(j), V.panel(i), {0, m}, pairs.rows}, V.panel(i));
            for (Index row = 0; i == j && row < pairs.rows; ++row)
                tile[row * W + row] += problem.noise(rows[i * W + row], 0);
        };
        if (!Cholesky(*C)(fill, 0)) return false;
        whitened.assign_transposed(V, m + problem.trend.size() + problem.Y.cols);
        write_trend_and_response(problem.trend, X, problem.Y, rows, m, whitened);
        solve_forward(*C, whitened);
        return true;
    }

    // Finds minus_E = -R^-1 [U y] root' = -[S alpha], so that the block of P is R^-1 - S S'.
    void project(const Panels& root) {
        solved_.assign(whitened);
        solve_backward(*C, solved_);
        transposed_.assign_transposed(solved_, V.rows());
        minus_E.reset(V.rows(), root.rows());
        subtract_product(minus_E, transposed_, root,
                         [](Index, Index j) { return Range{0, (j + 1) * Panels::W}; });
    }

    Evaluator<double> evaluator;
    std::unique_ptr<Points<double>> points;
    std::shared_ptr<Factor<double>> C;
    Panels V, whitened, minus_E;

private:
    const Basis* basis_;
    Panels solved_, transposed_;
};

// Fixed shares of the blocks: as many as threads can use, and their sums of rank^2 can afford.
inline Index stripe_count(const Lists& blocks, Index rank) {
    const Index worth = std::clamp<Index>(std::ssize(blocks.rows) / (2 * rank), 32, 128);
    return std::min(blocks.size(), std::clamp<Index>(8'000'000 / (rank * rank), 2, worth) / 2 * 2);
}

// Calls visit(system, rows, stripe, seat) for each block, in order within a stripe. False if one is
// not positive definite.
template <class Visit>
bool for_each_block_of(const Problem& problem, const Lists& blocks, const Basis& basis,
                       Index stripes, Visit visit) {
    std::atomic<bool> failed{false};
    const auto flops =
        static_cast<double>(std::ssize(blocks.rows) * basis.rank() * (basis.rank() + 200));
    parallel(stripes, flops, [&](Tasks& tasks) {
        BlockSystem system(basis);
        for (Index stripe = 0; tasks.next(stripe);)
            for (Index b = stripe; b < blocks.size() && !failed; b += stripes) {
                checkpoint();
                if (system.assign(problem, blocks[b]))
                    visit(system, blocks[b], stripe, tasks.seat());
                else
                    failed = true;
            }
    });
    return !failed;
}

} // namespace krigo::KRIGO_ISA
