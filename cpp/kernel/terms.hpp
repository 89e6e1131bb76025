// The terms of derived coordinates: warped inputs, turned axes, and the exponents of amplitudes.
#pragma once

#include "kernel/bend.hpp"
#include "kernel/description.hpp"

namespace krigo::KRIGO_ISA {

// Adds the term's values at `count` points to `sums`, and writes their derivatives to `tangents`.
template <class T>
void add_term(const Term& term, By by, const double* x, Index count, double* sums, T* tangents) {
    const auto each = [&](auto at) {
        for (Index i = 0; i < count; ++i) {
            const Bend::Point point = at(std::clamp(x[i], -1e100, 1e100));
            sums[i] += point.value;
            tangents[i] = static_cast<T>(by == By::theta ? point.by_strength : point.slope);
        }
    };
    const double b = std::log(term.parameter.value);
    switch (term.form) {
    case Term::Form::bent: return each(Bend(term.middle, term.half, b));
    case Term::Form::linear: return each([=](double x) { return Bend::Point{b * x, b, x, 0}; });
    case Term::Form::ramp:
        return each([&](double x) {
            const double free = (x - term.middle) / term.half, t = std::clamp(free, -1.0, 1.0);
            return Bend::Point{b * t, t == free ? b / term.half : 0, t, 0};
        });
    case Term::Form::match:
        return each([&](double x) {
            const double t = x == term.middle ? 1 : 0;
            return Bend::Point{b * t, 0, t, 0};
        });
    }
}

} // namespace krigo::KRIGO_ISA
