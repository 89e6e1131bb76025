// Indices, and views of borrowed memory.
#pragma once

#include <cstdint>

namespace krigo {

using Index = std::int64_t;

constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

struct Range {
    Index begin, end;
    Index size() const { return end - begin; }
};

// Borrowed memory. Strides count elements.
template <class T>
struct View {
    T* data = nullptr;
    Index rows = 0, cols = 0, row_stride = 0, col_stride = 1;

    T& operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }
    explicit operator bool() const { return data != nullptr; }
    View transposed() const { return {data, cols, rows, col_stride, row_stride}; }
};
using Input = View<const double>;
using Output = View<double>;

} // namespace krigo
