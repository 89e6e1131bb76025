// Vectors of the instruction set being compiled. Every header that includes this one puts its code
// in namespace krigo::KRIGO_ISA, and is compiled once for each set.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "platform/system.hpp"
#include "simd/panel.hpp"
// After system.hpp, which configures it.
#include <xsimd/xsimd.hpp>

namespace krigo::KRIGO_ISA {

template <class T>
using Vec = xsimd::batch<T>;

template <class T>
inline constexpr Index lanes = Vec<T>::size;

inline constexpr int vector_registers = KRIGO_VECTOR_REGISTERS;

template <class T>
KRIGO_INLINE Vec<T> load(const T* source) {
    return Vec<T>::load_unaligned(source);
}

template <class T>
KRIGO_INLINE void store(T* target, Vec<T> value) {
    value.store_unaligned(target);
}

// a b + c, rounded as the vectors of this set round it. With it, a scalar loop reproduces a lane
// of a vector loop to the last bit.
template <std::floating_point T>
KRIGO_INLINE T multiply_add(T a, T b, T c) {
#ifdef KRIGO_FUSES
    return std::fma(a, b, c);
#else
    return a * b + c;
#endif
}

// Both arrays are padded to a multiple of the panel width.
inline double dot(const double* a, const double* b, Index count) {
    constexpr Index step = lanes<double>;
    Vec<double> first(0.0), second(0.0), third(0.0);
    for (Index i = 0; i < count; i += 3 * step) {
        first = fma(load(a + i), load(b + i), first);
        second = fma(load(a + i + step), load(b + i + step), second);
        third = fma(load(a + i + 2 * step), load(b + i + 2 * step), third);
    }
    return reduce_add(first + second + third);
}

// target = factor * source
template <class T>
void copy_scaled(T* target, T factor, const T* source, Index count) {
    Index i = 0;
    for (; i + lanes<T> <= count; i += lanes<T>) store(target + i, load(source + i) * factor);
    for (; i < count; ++i) target[i] = source[i] * factor;
}

// target += factor * source
inline void add_scaled(double* target, double factor, const double* source, Index count) {
    for (Index i = 0; i < count; ++i) target[i] = multiply_add(factor, source[i], target[i]);
}

} // namespace krigo::KRIGO_ISA
