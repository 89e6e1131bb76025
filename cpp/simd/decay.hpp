// exp(-x) for x >= 0, to about one unit in the last place. The known sign spares the overflow and
// special-value handling of a general exp, which would otherwise be a third of a prediction.
#pragma once

#include "simd/vectors.hpp"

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
KRIGO_INLINE V cap_exponent(V x) {
    return min(x, V(DecayConstants<typename V::value_type>::limit));
}

template <class V>
KRIGO_INLINE V cap_finite(V x) {
    return min(x, V(std::numeric_limits<typename V::value_type>::max()));
}

template <class V, std::size_t N>
KRIGO_INLINE V polynomial(const std::array<typename V::value_type, N>& terms, V x) {
    V sum(terms[0]);
    KRIGO_UNROLL(10)
    for (std::size_t i = 1; i < N; ++i) sum = fma(sum, x, V(terms[i]));
    return sum;
}

// exp(-x) = 2^n exp(-r), where n is -x / log 2 rounded to the last place of `rounder`. The low bits
// of `code` hold n, offset by those of `rounder`.
template <class V>
struct Reduction {
    using T = typename V::value_type;
    V code, n, r;

    KRIGO_INLINE Reduction(V x, T rounder)
        : code(fma(x, V(-std::numbers::log2e_v<T>), V(rounder))), n(code - rounder),
          r(fma(n, V(DecayConstants<T>::log2_low), fma(n, V(DecayConstants<T>::log2_high), x))) {}
};

// x comes from cap_exponent.
template <class V>
KRIGO_INLINE V decay(V x) {
    using T = typename V::value_type;
    using Limits = std::numeric_limits<T>;
    const auto [code, n, r] =
        Reduction<V>(x, T(1.5) / Limits::epsilon() + (Limits::max_exponent - 1));
    const V rest = fma(fma(polynomial(DecayConstants<T>::tail, r), r, V(-1)), r, V(1));
    const auto power = xsimd::bitwise_cast<xsimd::as_integer_t<T>>(code) << (Limits::digits - 1);
    return rest * select(n < V(Limits::min_exponent), V(0), xsimd::bitwise_cast<T>(power));
}

#ifdef KRIGO_AVX512
// Two registers hold a table of 2^(j / 16), so n can count sixteenths, which halves the polynomial.
KRIGO_INLINE Vec<double> decay(Vec<double> x) {
    static constexpr std::array powers{1.0,
                                       1.0442737824274138,
                                       1.0905077326652577,
                                       1.1387886347566916,
                                       1.189207115002721,
                                       1.241857812073484,
                                       1.2968395546510096,
                                       1.3542555469368927,
                                       1.4142135623730951,
                                       1.4768261459394993,
                                       1.5422108254079407,
                                       1.6104903319492543,
                                       1.681792830507429,
                                       1.7562521603732995,
                                       1.8340080864093424,
                                       1.9152065613971474};
    // A Chebyshev fit of (exp(-r) - 1) / r on |r| <= log(2) / 32.
    static constexpr std::array terms{0.001388906347556763, -0.008333473002881155,
                                      0.04166666666359425,  -0.16666666664208724,
                                      0.5000000000000001,   -1.0000000000000007};
    const auto [code, n, r] = Reduction<Vec<double>>(x, 0x1.8p48);
    const Vec<double> power = _mm512_permutex2var_pd(load(powers.data()), _mm512_castpd_si512(code),
                                                     load(powers.data() + 8));
    return _mm512_scalef_pd(fma(polynomial(terms, r), r * power, power), n);
}
#endif

} // namespace krigo::KRIGO_ISA
