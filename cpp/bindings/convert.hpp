// Between NumPy arrays and the core's views. The core trusts shapes, so the bindings check all that
// a program or a file can influence.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "engine/engine.hpp"
#include "platform/span.hpp"

namespace krigo::bindings {

namespace py = pybind11;
using namespace py::literals;

inline void require(bool condition, const char* message) {
    if (!condition) throw py::value_error(message);
}

inline constexpr int aligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
template <class T>
using Array = py::array_t<T, py::array::forcecast | aligned>;
template <class T>
using Contiguous = py::array_t<T, py::array::forcecast | py::array::c_style | aligned>;

// A vector is one column, and a scalar one entry.
template <class T>
View<T> view_of(const py::array& array) {
    require(array.ndim() <= 2, "Expected an array of at most two dimensions.");
    const auto extent = [&](int axis) { return axis < array.ndim() ? array.shape()[axis] : 1; };
    const auto stride = [&](int axis) {
        return axis < array.ndim() ? array.strides()[axis] / Index{sizeof(T)} : 0;
    };
    return {static_cast<T*>(const_cast<void*>(array.data())), extent(0), extent(1), stride(0),
            stride(1)};
}

template <class T>
std::span<const T> span_of(const Contiguous<T>& array) {
    return {array.data(), static_cast<std::size_t>(array.size())};
}

inline bool holds_floats(const py::array& array) {
    return (array.flags() & aligned) != 0 &&
           (Array<double>::check_(array) || Array<float>::check_(array));
}

// The array holds floats.
inline FloatView float_view(const py::array& array) {
    return array.itemsize() == sizeof(float) ? FloatView(view_of<float>(array))
                                             : FloatView(view_of<double>(array));
}

inline py::array to_array(const Matrix& matrix) {
    return py::array_t<double>({matrix.rows, matrix.cols}, matrix.values.data());
}

inline py::array zeros(Index rows, Index cols) {
    return py::module_::import("numpy").attr("zeros")(py::make_tuple(rows, cols));
}

inline void require_solution(const SparseSolution& solution, const Inducing& inducing,
                             const Trend& trend, Index targets) {
    const Index rank = inducing.points.rows;
    require(rank > 0 && solution.factor->size() == rank &&
                solution.root.rows == rank + trend.size() + targets,
            "The solution does not match the model.");
}

// Hands out views, and keeps their arrays alive.
class Keeper {
public:
    Keeper() { arrays_.reserve(8); }

    // None gives an empty view. With `rows`, a single row is repeated that often.
    Input operator()(py::handle source, Index rows = -1) {
        if (source.is_none()) return {};
        Input view = view_of<const double>(
            arrays_.emplace_back(Array<double>(py::reinterpret_borrow<py::object>(source))));
        if (rows >= 0 && view.rows == 1) view = {view.data, rows, view.cols, 0, view.col_stride};
        require(rows < 0 || (view.rows == rows && view.cols > 0),
                "The model's arrays do not have matching shapes.");
        return view;
    }

    // Reads an object with `points`, of which the first `broad` stand for the kernel's `terms`.
    Inducing inducing(py::handle source, Index inputs) {
        const Input points = (*this)(source.attr("points"));
        const auto broad = source.attr("broad").cast<Index>();
        const Contiguous<Index> terms(source.attr("terms"));
        require(0 <= broad && broad < points.rows && points.rows % width<double> == 0 &&
                    broad % width<double> == 0 && points.cols == inputs,
                "The inducing points do not match the model.");
        return {points,
                {broad, broad > 0 ? points.rows - broad : 0},
                {terms.data(), terms.data() + terms.size()}};
    }

    // Reads an object with `rows`, each below `limit`, and the `bounds` of its lists.
    Lists lists(py::handle source, Index limit) {
        const Contiguous<Index> rows(source.attr("rows")), bounds(source.attr("bounds"));
        arrays_.insert(arrays_.end(), {rows, bounds});
        const Lists result{span_of(rows), span_of(bounds)};
        require(result.size() > 0 && result.bounds.front() == 0 &&
                    result.bounds.back() == rows.size() && std::ranges::is_sorted(result.bounds) &&
                    std::ranges::all_of(result.rows,
                                        [=](Index row) { return 0 <= row && row < limit; }),
                "The lists of rows do not match the model.");
        return result;
    }

private:
    std::vector<py::array> arrays_;
};

// Reads the description that krigo.kernels makes, for points with `inputs` columns.
Kernel parse_kernel(py::handle description, Index inputs, Keeper& keep);

// Reads None, or an object with a degree, a centre and a scale.
Trend parse_trend(py::handle description, Index inputs);

template <class Work>
auto without_gil(Work work) {
    const auto restore = [](PyThreadState* state) {
        span::leave_core();
        PyEval_RestoreThread(state);
    };
    const std::unique_ptr<PyThreadState, decltype(restore)> released(PyEval_SaveThread(), restore);
    span::enter_core();
    return work();
}

void bind_runtime(py::module_& module);
void bind_kernels(py::module_& module);
void bind_waves(py::module_& module);
void bind_factor(py::module_& module);
void bind_solutions(py::module_& module);
void bind_search(py::module_& module);
void bind_mixture(py::module_& module);
void bind_fitting(py::module_& module);
void bind_layout(py::module_& module);
void bind_posterior(py::module_& module);
void bind_device(py::module_& module);

} // namespace krigo::bindings
