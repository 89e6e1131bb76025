// Storage of a Cholesky factor L: the lower triangle alone, in panels. Panel p holds columns
// 0 .. (p + 1) width, and the last is padded with rows of the identity. Adding rows only appends.
#pragma once

#include <concepts>
#include <span>
#include <stdexcept>

#include "platform/memory.hpp"
#include "simd/panel.hpp"

namespace krigo {

struct NotPositiveDefinite : std::runtime_error {
    NotPositiveDefinite() : std::runtime_error("The covariance matrix is not positive definite.") {}
};

template <class T>
class Factor {
public:
    static constexpr Index W = width<T>;

    explicit Factor(Index size)
        : size_(size), entries_(offset(panels())), reciprocals_(padded_size()) {}

    // From entry(i, j), which is asked for j <= i < size.
    template <std::invocable<Index, Index> Entry>
    Factor(Index size, Entry entry) : Factor(size) {
        for (Index p = 0; p < panels(); ++p)
            for (Index j = 0; j < (p + 1) * W; ++j)
                for (Index i = p * W; i < (p + 1) * W; ++i)
                    at(i, j) = j <= i && i < size ? static_cast<T>(entry(i, j)) : T(i == j);
        find_reciprocals();
    }

    // From what packed() gave.
    Factor(Index size, std::span<const T> entries) : Factor(size) {
        if (entries.size() != packed().size()) throw std::invalid_argument("wrong size of factor");
        std::ranges::copy(entries, panel(0));
        find_reciprocals();
    }
    std::span<const T> packed() const { return {panel(0), panel(panels())}; }

    Index size() const { return size_; }
    Index panels() const { return panel_count<T>(size_); }
    Index padded_size() const { return panels() * W; }
    Index rows_in(Index p) const { return rows_in_panel<T>(size_, p); }

    T* panel(Index p) { return entries_.data() + offset(p); }
    const T* panel(Index p) const { return entries_.data() + offset(p); }
    T& at(Index i, Index j) { return panel(i / W)[j * W + i % W]; }
    T at(Index i, Index j) const { return panel(i / W)[j * W + i % W]; }

    // 1 / L(i, i) for the rows of panel p.
    T* reciprocals(Index p) { return reciprocals_.data() + p * W; }
    const T* reciprocals(Index p) const { return reciprocals_.data() + p * W; }

    void copy_panels(const Factor& source, Index count) {
        std::copy_n(source.panel(0), offset(count), panel(0));
        std::copy_n(source.reciprocals(0), count * W, reciprocals(0));
    }

private:
    static constexpr Index offset(Index p) { return p * (p + 1) / 2 * tile_size<T>; }
    void find_reciprocals() {
        for (Index i = 0; i < padded_size(); ++i) reciprocals_[i] = 1 / at(i, i);
    }

    Index size_;
    Buffer<T> entries_, reciprocals_;
};

} // namespace krigo
