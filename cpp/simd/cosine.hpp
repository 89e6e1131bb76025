// cos(2 pi t), to about 1e-15. Counting in turns makes the reduction of the range exact.
#pragma once

#include "simd/decay.hpp"

namespace krigo::KRIGO_ISA {

KRIGO_INLINE Vec<double> cosine_of_turns(Vec<double> t) {
    // A Chebyshev fit of sin(2 pi x) / x in x^2, on |x| <= 1/4.
    static constexpr std::array terms{-0.6925067010720717, 3.817365633469135,  -15.09450614073429,
                                      42.05868995395094,   -76.70585968962867, 81.60524927557977,
                                      -41.341702240398284, 6.283185307179585};
    const Vec<double> x = 0.25 - abs(t - nearbyint(t));
    return x * polynomial(terms, x * x);
}

} // namespace krigo::KRIGO_ISA
