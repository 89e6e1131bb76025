// The curvature of a log density, as a sum of parts. With more hyperparameters than rows it has a
// low rank, and a product with it is then linear in their number.
#pragma once

#include <span>

#include "platform/arrays.hpp"

namespace krigo {

struct Information {
    struct Spring { // stiffness (e_i - e_j)(e_i - e_j)', or without e_j if j is -1
        Index i, j;
        double stiffness;
    };
    struct Outer { // factor v v'
        std::vector<double> v;
        double factor;
    };

    Matrix dense, root; // the leading entries are dense + root' root
    std::vector<Spring> springs;
    std::vector<Outer> corrections;
};

} // namespace krigo
