// What a search for the most likely hyperparameters is given, and what it finds.
#pragma once

#include "platform/arrays.hpp"

namespace krigo {

struct Search {
    Input starts;     // one theta a row, the most promising first
    Input bounds;     // p x 2
    double tolerance; // a start has converged when a step promises less log likelihood than this
    double margin;    // a start is dropped when it cannot hope to come this close to the best
};

struct Optimum {
    std::vector<double> theta;
    double value = 0; // -infinity if the start could not be factorised
    Index evaluations = 0;
    bool dropped = false;
};

} // namespace krigo
