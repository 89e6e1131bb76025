// The vector loop around a correlation family, and finding that loop by the family's name.
#pragma once

#include <stdexcept>
#include <string>

#include "kernel/families.hpp"

namespace krigo::KRIGO_ISA {

// Turns `count` squared distances into correlations, in place. The derivatives may be null.
template <class T>
using Correlate = void (*)(T* values, Index count, T shape, T* slopes, T* by_shape);

template <class Family, class T>
KRIGO_FLATTEN void correlate(T* values, Index count, T shape, T* slopes, T* by_shape) {
    // Square roots run eight vectors ahead, so that their unit works while the others do.
    constexpr Index lead = 8 * lanes<T>;
    const auto take_root = [=](Index i) {
        if (Family::stretch > 0 && i < count)
            store(values + i, sqrt(load(values + i) * T(Family::stretch)));
    };
    const auto each = [&](auto keep) {
        for (Index i = 0; i < lead; i += lanes<T>) take_root(i);
        for (Index i = 0; i < count; i += lanes<T>) {
            take_root(i + lead);
            const auto k = Family::at(load(values + i), Vec<T>(shape));
            store(values + i, k.value);
            keep(i, k);
        }
    };
    if (slopes == nullptr) return each([](Index, const auto&) {});
    each([=](Index i, const auto& k) {
        store(slopes + i, k.slope);
        if (by_shape != nullptr) store(by_shape + i, k.by_shape);
    });
}

template <class T, class... Families>
Correlate<T> find_family(std::string_view name, List<Families...> /*among*/) {
    Correlate<T> found = nullptr;
    ((found = name == Families::name ? &correlate<Families, T> : found), ...);
    if (found == nullptr) throw std::invalid_argument("unknown family " + std::string(name));
    return found;
}

} // namespace krigo::KRIGO_ISA
