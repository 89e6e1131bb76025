// The correlation families, each written once, as a function of the squared scaled distance
// r^2 = sum_j ((x_j - x'_j) / l_j)^2. To add one, write its type and list it in AllFamilies.
// V is a vector of the processor, or a number on a GPU.
#pragma once

#include "simd/decay.hpp"

namespace krigo::KRIGO_ISA {

// With u_j = (x_j - x'_j) / l_j:  dk/dlog(l_j) = slope u_j^2  and  dk/dx_j = -slope u_j / l_j.
// Where k has a corner, the slope is zero.
template <class V>
struct Correlation {
    V value;
    V slope;           // -2 dk/d(r^2)
    V by_shape = V(0); // dk/dlog(shape)
};

// 1 / r, or zero at r = 0.
template <class V>
V over_distance(V r) {
    return select(r > V(0), V(1) / r, V(0));
}

// A family is written in one of two variables: r^2 itself, or s = sqrt(stretch r^2).
struct OfSquare {
    static constexpr double stretch = 0;
};

struct Gaussian : OfSquare {
    static constexpr const char* name = "gaussian";
    template <class V>
    static Correlation<V> at(V r2, V /*shape*/) {
        const V k = decay(cap_exponent(V(0.5) * r2));
        return {k, k};
    }
};

// So narrow that it only tells whether two rows are at one site. Its width is no length scale.
struct Site : Gaussian {
    static constexpr const char* name = "site";
};

struct Matern12 {
    static constexpr const char* name = "matern12";
    static constexpr double stretch = 1;
    template <class V>
    static Correlation<V> at(V s, V /*shape*/) {
        const V k = decay(cap_exponent(s));
        return {k, k * over_distance(s)};
    }
};

struct Matern32 {
    static constexpr const char* name = "matern32";
    static constexpr double stretch = 3;
    template <class V>
    static Correlation<V> at(V s, V /*shape*/) {
        s = cap_exponent(s);
        const V e = decay(s);
        return {fma(s, e, e), V(3) * e};
    }
};

struct Matern52 {
    static constexpr const char* name = "matern52";
    static constexpr double stretch = 5;
    template <class V>
    static Correlation<V> at(V s, V /*shape*/) {
        s = cap_exponent(s);
        const V e = decay(s);
        return {fma(fma(s, V(1.0 / 3), V(1)) * s, e, e), V(5.0 / 3) * fma(s, e, e)};
    }
};

// k = (1 + r^2 / (2 alpha))^-alpha
struct RationalQuadratic : OfSquare {
    static constexpr const char* name = "rational";
    template <class V>
    static Correlation<V> at(V r2, V alpha) {
        const V ratio = cap_finite(r2 * (V(0.5) / alpha));
        const V exponent = alpha * log1p(ratio), k = decay(cap_exponent(exponent));
        const V slope = k / (V(1) + ratio);
        return {k, slope, alpha * (ratio * slope) - exponent * k};
    }
};

// k = exp(-2 sin^2(pi r) / shape^2), where r counts periods.
struct Periodic {
    static constexpr const char* name = "periodic";
    static constexpr double stretch = 1;
    template <class V>
    static Correlation<V> at(V r, V shape) {
        const V pi(std::numbers::pi), sharpness = V(2) / (shape * shape);
        r = min(r, V(1e18));
        const auto [sine, cosine] = sincos(pi * (r - nearbyint(r)));
        const V exponent = cap_exponent(sharpness * sine * sine), k = decay(exponent);
        return {k, V(2) * pi * sharpness * sine * cosine * k * over_distance(r),
                V(2) * exponent * k};
    }
};

// k = 1 - 3 r / 2 + r^3 / 2 up to r = 1
struct Spherical {
    static constexpr const char* name = "spherical";
    static constexpr double stretch = 1;
    template <class V>
    static Correlation<V> at(V r, V /*shape*/) {
        r = min(r, V(1));
        const V rest = V(1) - r;
        return {rest * rest * fma(V(0.5), r, V(1)), V(1.5) * rest * (V(1) + r) * over_distance(r)};
    }
};

// k = 1 - r up to r = 1; a kernel in one dimension only, so several inputs multiply it.
struct Triangular {
    static constexpr const char* name = "triangular";
    static constexpr double stretch = 1;
    template <class V>
    static Correlation<V> at(V r, V /*shape*/) {
        return {max(V(1) - r, V(0)), select(r < V(1), over_distance(r), V(0))};
    }
};

template <class... Families>
struct List {};

using AllFamilies = List<Gaussian, Site, Matern12, Matern32, Matern52, RationalQuadratic, Periodic,
                         Spherical, Triangular>;

} // namespace krigo::KRIGO_ISA
