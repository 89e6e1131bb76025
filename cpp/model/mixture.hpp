// Mixtures of transformed normal distributions, one for each of m rows.
#pragma once

#include "model/mixture_row.hpp"
#include "platform/arrays.hpp"

namespace krigo {

// The arguments are those of a MixtureRow.
struct Mixture {
    std::vector<Component> components;

    void moments(Input means, Input stds, Output out) const;
    void quantiles(Input means, Input stds, Input levels, Output out) const;
};

// `atoms` holds k distributions for each of m rows, each as q ascending values of equal weight: k x
// m x q. Writes the mean of |a - b| for draws from each two of them, k x k, over the rows by
// `shares`.
void mean_distances(const double* atoms, Index k, Index q, Input shares, Output out);

} // namespace krigo
