// The approximation for large data, in types free of any instruction set.
//
// With m inducing points Z, K_ZZ = L L' and V = K_XZ L^-T, the response is U w + residual, where
// U = [V F] and w has m standard normal entries and then the trend's free ones. The residual has
// the covariance R = K - V V'. Across blocks of rows it is taken as independent, which gives the
// likelihood and the posterior of w. A prediction kriges it from a patch of rows around the query.
#pragma once

#include "model/posterior.hpp"

namespace krigo {

// Lists of rows, end to end.
struct Lists {
    std::span<const Index> rows, bounds;
    Index size() const { return std::ssize(bounds) - 1; }
    std::span<const Index> operator[](Index i) const {
        return rows.subspan(bounds[i], bounds[i + 1] - bounds[i]);
    }
};

// Where a kernel has broad and fine terms, each kind has points of its own. Values of their sum
// would show the broad terms only through the fine ones, and leave a residual that no block can
// hold.
struct Inducing {
    Input points; // whole panels of them
    Bands bands;
    std::vector<Index> broad_terms;

    Kernel banded(Kernel kernel) const {
        kernel.set_bands(broad_terms);
        return kernel;
    }
};

struct Layout {
    Inducing inducing;
    Lists blocks; // a row that is in none is left out
};

struct SparseSolution : Solution {
    std::shared_ptr<const Factor<double>> factor; // L
    Matrix gram;                                  // the lower triangle of [U y]' R^-1 [U y]
    // Lower triangular: rows B' with B B' the covariance of w, and then (-w', 1). Several targets
    // each have such a last row. They give means alone.
    Matrix root;
    double log_det_R = 0;
    Index rows = 0;

    Index weights() const { return root.rows - trend.coefficients.rows; }
};

// A point is shared among its nearest centres, within this band of the way to the last compared.
inline constexpr Index compared_cells = 9;
inline constexpr double sharing_band = 0.1;

// Each cell has a centre, and a patch of rows. Cells are near in x / metric.
struct PatchedFit : Fitted {
    std::shared_ptr<const SparseSolution> solution;
    Inducing inducing;
    Input y, noise, metric, centres;
    Lists patches;
    Index kept =
        0; // doubles of experts that may stay between calls, for means and again for spreads
};

class PatchedPosterior : public DifferentiablePosterior {
public:
    // Joint deviations of the function from its mean, standardised, for each column of `normals`.
    // That has a row for each query, and then one for each entry of w. The mean comes with them.
    virtual void simulate(const FloatView& X, Input normals, Output mean, Output out) const = 0;
    // Adds to `local` the weights of the patches' rows, and to `global` the s whose product with B'
    // weighs the mean of w.
    virtual void weights(const FloatView& X, Output local, Output global) const = 0;
};

} // namespace krigo
