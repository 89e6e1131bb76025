// What one more run at a row is worth to a mixture of normal distributions, as a logarithm.
//
// A run of noise v moves a mean of std s by a step of std s^2 / sqrt(s^2 + v). That is s itself
// without noise, and nothing at a row that is well known.
#pragma once

#include "platform/arrays.hpp"

namespace krigo {

// There are k components. Part p of the mixture is component p % k, with a spread of its own.
struct Aim {
    int sign;                     // 1 to maximise, -1 to minimise, and 0 to trace a contour
    Input levels, noises, floors; // of the components: to beat or to meet; v; added to s
    Input widenings, weights;     // of the parts
};

// `means` and `stds` are k x m. `out` is (1 + 2 k) x m: the worth, then its derivatives by each
// mean, and then by each std.
void improvement(const Aim& aim, Input means, Input stds, Output out);

} // namespace krigo
