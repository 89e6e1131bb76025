// A response under a Bend, scaled so that the geometric mean of dz/dy over the rows is one. The
// likelihood of z is then that of y, and its variance hardly depends on the strength.
#pragma once

#include "kernel/bend.hpp"
#include "model/problem.hpp"

namespace krigo {

// Writes z and dz/dstrength, and returns the factor from the Bend's values to z.
inline double bend_response(Input y, Bending range, double strength, double* z, double* tangent) {
    const Bend bend(range.middle, range.half, strength);
    const auto n = static_cast<double>(y.rows);
    double log_slope = 0, log_slope_by_strength = 0;
    for (Index i = 0; i < y.rows; ++i) {
        const Bend::Point point = bend(y(i, 0));
        z[i] = point.value;
        tangent[i] = point.by_strength;
        log_slope += std::log(point.slope) / n;
        log_slope_by_strength += point.log_slope_by_strength / n;
    }
    const double gain = std::exp(-log_slope);
    for (Index i = 0; i < y.rows; ++i) {
        tangent[i] = gain * (tangent[i] - log_slope_by_strength * z[i]);
        z[i] *= gain;
    }
    return gain;
}

} // namespace krigo
