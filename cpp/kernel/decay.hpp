// exp(-x) for x >= 0, within one unit in the last place. The known sign spares the overflow and
// special-value handling of a general exp, which would otherwise be a third of a prediction.
#pragma once

#include "runtime/simd.hpp"

namespace krigo::KRIGO_ISA {

template <class T>
struct DecayConstants;

// `tail` is a Chebyshev fit of (exp(-r) - 1 + r) / r^2 on |r| <= log(2) / 2, highest power first.
template <>
struct DecayConstants<double> {
    static constexpr double limit = 750, log2_high = 0x1.62e42fee00000p-1,
                            log2_low = 0x1.a39ef35793c76p-33;
    static constexpr std::array tail{-2.510038549551032e-08,  2.7620088445409746e-07,
                                     -2.7557268459997064e-06, 2.4801521295954376e-05,
                                     -0.00019841269863053618, 0.0013888888917213717,
                                     -0.008333333333330062,   0.04166666666662413,
                                     -0.16666666666666669,    0.5000000000000001};
};

template <>
struct DecayConstants<float> {
    static constexpr float limit = 110, log2_high = 0x1.63p-1F, log2_low = -0x1.bd0106p-13F;
    static constexpr std::array tail{0.0013926184F, -0.008363179F, 0.041666555F, -0.16666577F,
                                     0.5F};
};

// Caps x where exp(-x) is zero anyway, so that a polynomial in x times that zero stays zero.
template <class V>
[[gnu::always_inline]] inline V cap_exponent(V x) {
    return min(x, V(DecayConstants<typename V::value_type>::limit));
}

// exp(-x) = 2^n exp(-r), with n = round(-x / log 2) and r = x + n log 2. x comes from cap_exponent.
template <class V>
[[gnu::always_inline]] inline V decay(V x) {
    using T = V::value_type;
    using Constants = DecayConstants<T>;
    using Limits = std::numeric_limits<T>;
    // Adding this rounds to an integer, and leaves that integer's exponent code in the low bits.
    const V rounder(T(1.5) / Limits::epsilon() + (Limits::max_exponent - 1));
    const V coded = fma(x, V(-std::numbers::log2e_v<T>), rounder), n = coded - rounder;
    const V r = fma(n, V(Constants::log2_low), fma(n, V(Constants::log2_high), x));
    V sum(Constants::tail[0]);
#pragma GCC unroll 10
    for (std::size_t i = 1; i < Constants::tail.size(); ++i)
        sum = fma(sum, r, V(Constants::tail[i]));
    sum = fma(fma(sum, r, V(-1)), r, V(1));
#ifdef __AVX512F__
    if constexpr (std::is_same_v<T, double>)
        return _mm512_scalef_pd(sum, n);
    else
        return _mm512_scalef_ps(sum, n);
#else
    const auto bits = xsimd::bitwise_cast<xsimd::as_integer_t<T>>(coded) << (Limits::digits - 1);
    return sum * select(n < V(Limits::min_exponent), V(0), xsimd::bitwise_cast<T>(bits));
#endif
}

} // namespace krigo::KRIGO_ISA
