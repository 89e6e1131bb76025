// From the blocks to the posterior of w, whose precision is diag(I, 0) + U' R^-1 U.
#pragma once

#include <numeric>

#include "approximate/blocks.hpp"
#include "exact/leave_out.hpp"

namespace krigo::KRIGO_ISA {

// Adds the blocks to the solution's sums.
inline bool add_blocks(const Problem& problem, const Lists& blocks, const Basis& basis,
                       SparseSolution& solution) {
    const Index size = basis.rank() + problem.trend.size() + problem.Y.cols,
                stripes = stripe_count(blocks, basis.rank());
    std::vector<Panels> grams(stripes);
    std::vector<double> log_dets(stripes);
    const auto add = [&](const BlockSystem& system, auto /*rows*/, Index stripe, int /*seat*/) {
        if (grams[stripe].rows() == 0) grams[stripe].reset(size, size);
        subtract_lower_product(grams[stripe], system.whitened, system.whitened);
        log_dets[stripe] += log_determinant(*system.C);
    };
    if (!for_each_block_of(problem, blocks, basis, stripes, add)) return false;
    sum_stripes(stripes, grams[0].size(), [&](Index k) { return grams[k].panel(0); });
    if (solution.rows == 0) solution.gram = Matrix(size, size);
    for (Index i = 0; i < size; ++i)
        for (Index k = 0; k <= i; ++k) solution.gram(i, k) -= grams[0](i, k);
    solution.log_det_R += std::accumulate(log_dets.begin(), log_dets.end(), 0.0);
    solution.rows += std::ssize(blocks.rows);
    return true;
}

// Eliminates the m global weights, which leaves generalised least squares for the trend.
inline bool find_root(Index m, const Problem& problem, SparseSolution& solution) {
    const Matrix& gram = solution.gram;
    const Index terms = problem.trend.size(), size = gram.rows - m;
    Factor<double> M(m);
    Cholesky cholesky(M);
    if (!factorize_entries(cholesky, M,
                           [&](Index j, Index i) { return gram(i, j) + (i == j ? 1 : 0); }))
        return false;
    Matrix J(Input{gram.row(m), size, m, gram.cols}), rest(size, size);
    RowSolver solve;
    solve(M, Direction::forward, J, {0, J.rows});
    for (Index i = 0; i < size; ++i)
        for (Index k = 0; k <= i; ++k) rest(i, k) = gram(m + i, m + k) - dot(J.row(i), J.row(k), m);
    TrendFit& trend = solution.trend = TrendFit(terms, size - terms);
    trend.assign(rest);
    double misfit = rest(terms, terms);
    for (Index k = 0; k < terms; ++k) misfit -= trend.coefficients(0, k) * rest(terms, k);
    solution.misfit = misfit;
    solution.log_likelihood = trend.log_likelihood(
        solution.rows, solution.log_det_R + log_determinant(M), misfit, problem.restricted);

    Matrix head(gram.rows, m);
    Matrix& root = solution.root = Matrix(gram.rows, gram.rows);
    for (Index i = 0; i < m; ++i) head(i, i) = 1;
    for (Index i = 0; i < size; ++i)
        for (Index k = 0; k <= i; ++k) {
            if (k >= terms && k != i) continue;
            if (i < terms)
                root(m + i, m + k) = trend.whitener(i, k);
            else
                root(m + i, m + k) = k < terms ? -trend.coefficients(i - terms, k) : 1;
            add_scaled(head.row(m + i), -root(m + i, m + k), J.row(k), m);
        }
    solve(M, Direction::backward, head, {0, head.rows});
    for (Index i = 0; i < root.rows; ++i) std::copy_n(head.row(i), m, root.row(i));
    return std::isfinite(solution.log_likelihood);
}

// If `known` is the solution of other blocks with the same inducing points, these are added to it.
inline SparseSolution sparse_solve(const Problem& problem, const Layout& layout,
                                   const SparseSolution* known) {
    const FlushDenormals flush;
    Basis basis(problem.kernel, layout.inducing);
    SparseSolution solution = known != nullptr ? *known : SparseSolution{};
    basis.factor = solution.factor;
    if ((known == nullptr && !basis.factorize()) ||
        !add_blocks(problem, layout.blocks, basis, solution) ||
        !find_root(basis.rank(), problem, solution))
        throw NotPositiveDefinite();
    solution.factor = basis.factor;
    return solution;
}

// Calls visit(system, rows) for each block of a solution, after its projection.
template <class Visit>
void revisit_blocks(const Problem& problem, const Layout& layout, const SparseSolution& solution,
                    Visit visit) {
    Basis basis(problem.kernel, layout.inducing);
    basis.factor = solution.factor;
    const Panels root(solution.root.view());
    const auto each = [&](BlockSystem& system, std::span<const Index> rows, Index, int) {
        system.project(root);
        visit(system, rows);
    };
    if (!for_each_block_of(problem, layout.blocks, basis, layout.blocks.size(), each))
        throw NotPositiveDefinite();
}

// Within each block, the rows that share a label leave together. Writes n errors and variances.
inline void sparse_leave_out(const Problem& problem, const Layout& layout,
                             const SparseSolution& solution, const Index* labels, double* errors,
                             double* variances) {
    revisit_blocks(
        problem, layout, solution, [&](const BlockSystem& system, std::span<const Index> rows) {
            const Index count = std::ssize(rows), weights = solution.weights();
            ExactSolution block{{}, system.C, Matrix(1, count), {}, Matrix(weights, count)};
            std::vector<Index> own(count);
            for (Index i = 0; i < count; ++i) {
                own[i] = std::ranges::find(rows, labels[rows[i]],
                                           [=](Index row) { return labels[row]; }) -
                         rows.begin();
                block.alpha(0, i) = -system.minus_E(i, weights);
                for (Index k = 0; k < weights; ++k) block.correction(k, i) = system.minus_E(i, k);
            }
            Matrix found(2, count);
            leave_out(block, {own.data(), 1, count, count}, found.row(0), found.row(1));
            for (Index i = 0; i < count; ++i) {
                errors[rows[i]] = found(0, i);
                variances[rows[i]] = found(1, i);
            }
        });
}

// out += s S': what each row weighs through the mean of w.
inline void add_global_weights(const Problem& problem, const Layout& layout,
                               const SparseSolution& solution, Input s, Output out) {
    const Panels sides(s);
    revisit_blocks(problem, layout, solution,
                   [&](const BlockSystem& system, std::span<const Index> rows) {
                       Panels product(s.rows, std::ssize(rows));
                       subtract_product(product, sides, system.minus_E);
                       for (Index query = 0; query < s.rows; ++query)
                           for (Index i = 0; i < product.cols(); ++i)
                               out(query, rows[i]) += product(query, i);
                   });
}

} // namespace krigo::KRIGO_ISA
