// The interval of one input in which exponential scores of mean one are too large.
#pragma once

#include "platform/arrays.hpp"

namespace krigo {

struct Crowd {
    double gain;      // the log likelihood ratio of its own mean score
    double low, high; // between two rows, or else at infinity
};

// Its ends are among `bins` + 1 quantiles of x, and it holds at least `fewest` rows.
Crowd best_interval(Input x, Input scores, Index bins, Index fewest);

} // namespace krigo
