// The entry points of the vectorised code: one table for each instruction set, chosen at import.
#pragma once

#include <string_view>

#include "model/posterior.hpp"
#include "optimize/prior.hpp"
#include "optimize/search.hpp"

namespace krigo {

struct Engine {
    std::string_view name;

    void (*kernel_matrix)(Kernel, Input X, Input Y, Output);
    void (*kernel_gradient)(Kernel, Input X, Output);
    void (*kernel_diagonal)(Kernel, Input X, bool noisy, double* out);
    void (*weighted_average)(const Problem&, double sharpness, const FloatView& X, Output mean,
                             Output weights);

    ExactSolution (*solve)(const Problem&, const Factor<double>* known);
    void (*inverse)(const Factor<double>&, Output);
    void (*leave_out)(const ExactSolution&, View<const Index> labels, double* errors,
                      double* variances);
    std::unique_ptr<Likelihood> (*exact_likelihood)(const Problem&, Bending);
    std::unique_ptr<JointPosterior> (*exact_posterior)(ExactFit);
    std::unique_ptr<Posterior> (*single_posterior)(ExactFit);
    void (*subset_means)(const Problem&, Input noises, Input X, double* out);

    void (*conditioning_sets)(Input X, Input metric, View<Index> out);
    Solution (*vecchia_solve)(const Problem&, Neighborhoods);
    std::unique_ptr<Likelihood> (*vecchia_likelihood)(const Problem&, Neighborhoods);
    std::unique_ptr<LocalPosterior> (*neighbor_posterior)(NeighborFit);

    std::vector<Optimum> (*maximize)(Likelihood&, const Search&);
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
