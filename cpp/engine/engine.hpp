// The entry points of the vectorised code: one table for each instruction set, chosen at import.
#pragma once

#include <string_view>

#include "model/approximation.hpp"
#include "optimize/prior.hpp"
#include "optimize/search.hpp"

namespace krigo {

struct Engine {
    std::string_view name;

    void (*kernel_matrix)(Kernel, Input X, Input Y, Output);
    void (*kernel_gradient)(Kernel, Input X, Output);
    void (*kernel_diagonal)(Kernel, Input X, bool noisy, double* out);
    void (*embed)(Kernel, Input anchor, Input X, Output);
    void (*sum_waves)(Input points, Input frequencies, Input heights, Output);
    void (*weighted_average)(const Problem&, double sharpness, const FloatView& X, Output mean,
                             Output weights);

    ExactSolution (*solve)(const Problem&, const Factor<double>* known);
    ExactSolution (*solve_with)(const Problem&, const std::shared_ptr<const Factor<double>>&);
    void (*inverse)(const Factor<double>&, Output);
    void (*leave_out)(const ExactSolution&, View<const Index> labels, double* errors,
                      double* variances);
    std::unique_ptr<Likelihood> (*exact_likelihood)(const Problem&, Bending);
    std::unique_ptr<JointPosterior> (*exact_posterior)(ExactFit);
    std::unique_ptr<Posterior> (*single_posterior)(ExactFit);
    void (*subset_means)(const Problem&, Input noises, Input X, double* out);

    std::vector<Index> (*inducing_points)(const Kernel&, Input pool, Index most, double enough);
    void (*explained_variance)(const Kernel&, const Inducing&, Input X, double* out);
    void (*compact_order)(Input X, Input metric, Index size, Index* out);
    void (*nearest_rows)(Input points, Input metric, Input X, View<Index> out);
    SparseSolution (*sparse_solve)(const Problem&, const Layout&, const SparseSolution* known);
    void (*sparse_leave_out)(const Problem&, const Layout&, const SparseSolution&,
                             const Index* labels, double* errors, double* variances);
    void (*add_global_weights)(const Problem&, const Layout&, const SparseSolution&, Input s,
                               Output);
    std::unique_ptr<Likelihood> (*sparse_likelihood)(const Problem&, const Layout&, Bending);
    std::unique_ptr<PatchedPosterior> (*patched_posterior)(PatchedFit);

    std::vector<Optimum> (*maximize)(Likelihood&, const Search&);
    Matrix (*entries)(const Information&, Index size);
    Laplace (*laplace)(PosteriorDensity&, std::span<const double> mode);
    void (*sample)(Likelihood&, const Chain&, Output draws);

    // Runs independent multiply-adds on every thread, and returns how many flops that was.
    double (*saturate)(Index rounds);
};

// Those that this processor can run, the fastest first.
std::vector<const Engine*> available_engines();

// The one that KRIGO_ISA names, or else the fastest.
const Engine& engine();

} // namespace krigo
