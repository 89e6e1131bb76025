// Plain matrices and views: the types that cross between the bindings and the numerical code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <span>
#include <vector>

#include "platform/view.hpp"

namespace krigo {

// Borrowed float64 or float32 memory, so that neither queries nor results need a converted copy.
struct FloatView {
    void* data = nullptr;
    Index rows = 0, cols = 0, row_stride = 0, col_stride = 1;
    bool single = false;

    FloatView() = default;
    template <class T>
    FloatView(View<T> view)
        : data(const_cast<std::remove_const_t<T>*>(view.data)), rows(view.rows), cols(view.cols),
          row_stride(view.row_stride), col_stride(view.col_stride),
          single(sizeof(T) == sizeof(float)) {}

    explicit operator bool() const { return data != nullptr; }
    template <class Visitor>
    void visit(Visitor visitor) const {
        if (single)
            visitor(View<float>{static_cast<float*>(data), rows, cols, row_stride, col_stride});
        else
            visitor(View<double>{static_cast<double*>(data), rows, cols, row_stride, col_stride});
    }
    void set(Index i, Index j, double value) const {
        visit([&]<class T>(View<T> view) { view(i, j) = static_cast<T>(value); });
    }
};

// Owned, row-major, zero at first.
struct Matrix {
    Index rows = 0, cols = 0;
    std::vector<double> values;

    Matrix() = default;
    Matrix(Index rows, Index cols) : rows(rows), cols(cols), values(rows * cols) {}
    explicit Matrix(Input source) : Matrix(source.rows, source.cols) {
        for (Index i = 0; i < rows; ++i)
            for (Index j = 0; j < cols; ++j) (*this)(i, j) = source(i, j);
    }

    double* row(Index i) { return values.data() + i * cols; }
    const double* row(Index i) const { return values.data() + i * cols; }
    double& operator()(Index i, Index j) { return row(i)[j]; }
    double operator()(Index i, Index j) const { return row(i)[j]; }
    Input view() const { return {values.data(), rows, cols, cols, 1}; }
    void clear() { std::fill(values.begin(), values.end(), 0.0); }
};

inline Matrix take_rows(Input source, std::span<const Index> rows) {
    Matrix result(std::ssize(rows), source.cols);
    for (Index i = 0; i < result.rows; ++i)
        for (Index j = 0; j < source.cols; ++j) result(i, j) = source(rows[i], j);
    return result;
}

} // namespace krigo
