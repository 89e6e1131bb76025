// Products with an Information, and its entries.
#pragma once

#include "model/information.hpp"
#include "simd/vectors.hpp"

namespace krigo::KRIGO_ISA {

// Of arrays without padding.
inline double inner(const double* a, const double* b, Index count) {
    const Index whole = count - count % width<double>;
    double sum = dot(a, b, whole);
    for (Index i = whole; i < count; ++i) sum = multiply_add(a[i], b[i], sum);
    return sum;
}

inline double inner(std::span<const double> a, std::span<const double> b) {
    return inner(a.data(), b.data(), std::ssize(b));
}

inline std::vector<double> times(const Information& H, std::span<const double> x) {
    std::vector<double> out(x.size());
    for (Index i = 0; i < H.dense.rows; ++i) out[i] = inner(H.dense.row(i), x.data(), H.dense.cols);
    for (Index k = 0; k < H.root.rows; ++k)
        add_scaled(out.data(), inner(H.root.row(k), x.data(), H.root.cols), H.root.row(k),
                   H.root.cols);
    for (const auto& [i, j, stiffness] : H.springs) {
        const double force = stiffness * (x[i] - (j < 0 ? 0 : x[j]));
        out[i] += force;
        if (j >= 0) out[j] -= force;
    }
    for (const auto& [v, factor] : H.corrections)
        add_scaled(out.data(), factor * inner(v, x), v.data(), std::ssize(v));
    return out;
}

inline std::vector<double> diagonal(const Information& H, Index size) {
    std::vector<double> out(size);
    for (Index i = 0; i < H.dense.rows; ++i) out[i] = H.dense(i, i);
    for (Index k = 0; k < H.root.rows; ++k)
        for (Index i = 0; i < H.root.cols; ++i) out[i] += H.root(k, i) * H.root(k, i);
    for (const auto& [i, j, stiffness] : H.springs) {
        out[i] += stiffness;
        if (j >= 0) out[j] += stiffness;
    }
    for (const auto& [v, factor] : H.corrections)
        for (Index i = 0; i < size; ++i) out[i] += factor * v[i] * v[i];
    return out;
}

inline Matrix entries(const Information& H, Index size) {
    Matrix out(size, size);
    for (Index i = 0; i < size; ++i) {
        if (i < H.dense.rows) std::copy_n(H.dense.row(i), H.dense.cols, out.row(i));
        for (Index k = 0; i < H.root.cols && k < H.root.rows; ++k)
            add_scaled(out.row(i), H.root(k, i), H.root.row(k), H.root.cols);
        for (const auto& [v, factor] : H.corrections)
            add_scaled(out.row(i), factor * v[i], v.data(), size);
    }
    for (const auto& [i, j, stiffness] : H.springs) {
        out(i, i) += stiffness;
        if (j < 0) continue;
        out(j, j) += stiffness;
        out(i, j) -= stiffness;
        out(j, i) -= stiffness;
    }
    return out;
}

} // namespace krigo::KRIGO_ISA
