// One term of a polynomial trend.
#pragma once

#include "platform/view.hpp"

namespace krigo {

struct Monomial {
    // (x[column] - centre) gain, or the number one if the column is -1.
    struct Factor {
        Index column = -1;
        double centre = 0, gain = 0;

        template <class Point>
        double at(Point x) const {
            return column < 0 ? 1 : (x(column) - centre) * gain;
        }
    };
    Factor first, second;

    // x(column) is a coordinate.
    template <class Point>
    double at(Point x) const {
        return first.at(x) * second.at(x);
    }
};

} // namespace krigo
