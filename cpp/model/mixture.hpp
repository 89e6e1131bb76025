// Mixtures of transformed normal distributions, one for each of m rows. `means` and `stds` are
// components x m, each in its component's own z.
#pragma once

#include "model/transform.hpp"
#include "platform/arrays.hpp"

namespace krigo {

struct Component {
    double weight; // they sum to one
    Transform transform;
};

struct Mixture {
    std::vector<Component> components;

    // `out` is 2 x m: the mean and the standard deviation.
    void moments(Input means, Input stds, Output out) const;
    // `levels` is q x 2: a probability and its standard normal quantile. `out` is m x q.
    void quantiles(Input means, Input stds, Input levels, Output out) const;
};

// `atoms` holds k distributions for each of m rows, each as q ascending values of equal weight: k x
// m x q. Writes the mean of |a - b| for draws from each two of them, k x k, over the rows by
// `shares`.
void mean_distances(const double* atoms, Index k, Index q, Input shares, Output out);

} // namespace krigo
