// Compiled once for each instruction set, with KRIGO_ISA, KRIGO_ISA_NAME and KRIGO_ENGINE defined.
#include "approximate/inducing.hpp"
#include "approximate/likelihood.hpp"
#include "approximate/posterior.hpp"
#include "engine/engine.hpp"
#include "exact/leave_out.hpp"
#include "exact/likelihood.hpp"
#include "exact/posterior.hpp"
#include "exact/resampling.hpp"
#include "exact/smoother.hpp"
#include "kernel/matrix.hpp"
#include "model/waves.hpp"
#include "optimize/sampling.hpp"
#include "optimize/starts.hpp"
#include "simd/peak.hpp"

namespace krigo {

KRIGO_ENTRY extern const Engine KRIGO_ENGINE;

// Constant-initialised: no instruction of this file runs before its set has been chosen.
constinit const Engine KRIGO_ENGINE{
    .name = KRIGO_ISA_NAME,
    .kernel_matrix = KRIGO_ISA::kernel_matrix,
    .kernel_gradient = KRIGO_ISA::kernel_gradient,
    .kernel_diagonal = KRIGO_ISA::kernel_diagonal,
    .embed = KRIGO_ISA::embed,
    .sum_waves = KRIGO_ISA::sum_waves,
    .weighted_average = KRIGO_ISA::weighted_average,
    .solve = KRIGO_ISA::solve,
    .solve_with = KRIGO_ISA::solve_with,
    .inverse = KRIGO_ISA::inverse,
    .leave_out = KRIGO_ISA::leave_out,
    .exact_likelihood = KRIGO_ISA::exact_likelihood,
    .exact_posterior = KRIGO_ISA::exact_posterior,
    .single_posterior = KRIGO_ISA::single_posterior,
    .subset_means = KRIGO_ISA::subset_means,
    .inducing_points = KRIGO_ISA::inducing_points,
    .explained_variance = KRIGO_ISA::explained_variance,
    .compact_order = KRIGO_ISA::compact_order,
    .nearest_rows = KRIGO_ISA::nearest_rows,
    .sparse_solve = KRIGO_ISA::sparse_solve,
    .sparse_leave_out = KRIGO_ISA::sparse_leave_out,
    .add_global_weights = KRIGO_ISA::add_global_weights,
    .sparse_likelihood = KRIGO_ISA::sparse_likelihood,
    .patched_posterior = KRIGO_ISA::patched_posterior,
    .maximize = KRIGO_ISA::maximize,
    .entries = KRIGO_ISA::entries,
    .laplace = KRIGO_ISA::laplace,
    .sample = KRIGO_ISA::sample,
    .saturate = KRIGO_ISA::saturate,
};

} // namespace krigo
