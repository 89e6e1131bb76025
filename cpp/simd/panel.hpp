// The one memory layout of the core, the same on every instruction set.
//
// A panel holds `width` rows of a matrix side by side: entry (lane, k) is panel[k * width + lane].
// A tile is `width` consecutive k of a panel. Either operand of the micro-kernel reads a panel as
// it lies, so nothing is ever repacked.
#pragma once

#include "platform/arrays.hpp"

namespace krigo {

// Three cache lines: 24 doubles or 48 floats.
template <class T>
inline constexpr Index width = 192 / sizeof(T);

template <class T>
inline constexpr Index tile_size = width<T> * width<T>;

template <class T>
constexpr Index panel_count(Index rows) {
    return ceil_div(rows, width<T>);
}

// How many of `rows` rows fall in panel p.
template <class T>
constexpr Index rows_in_panel(Index rows, Index p) {
    return std::min(width<T>, rows - p * width<T>);
}

} // namespace krigo
