// How rows lie among each other: inducing points, compact runs, neighbours, copies and crowds.
#include <atomic>
#include <bit>

#include "bindings/convert.hpp"
#include "model/crowd.hpp"
#include "platform/threads.hpp"

namespace krigo::bindings {
namespace {

py::array inducing_points(py::handle description, py::handle pool, Index most, double enough) {
    Keeper keep;
    const Input points = keep(pool);
    require(points.rows > 0 && most > 0, "Expected at least one row.");
    const Kernel kernel = parse_kernel(description, points.cols, keep);
    const std::vector<Index> rows =
        without_gil([&] { return engine().inducing_points(kernel, points, most, enough); });
    return py::array_t<Index>(std::ssize(rows), rows.data());
}

py::array explained_variance(py::handle description, py::handle inducing, py::handle X) {
    Keeper keep;
    const Input points = keep(X);
    const Inducing Z = keep.inducing(inducing, points.cols);
    const Kernel kernel = parse_kernel(description, points.cols, keep);
    py::array_t<double> result(points.rows);
    without_gil(
        [&, out = result.mutable_data()] { engine().explained_variance(kernel, Z, points, out); });
    return result;
}

Index term_count(py::handle description, Index inputs) {
    Keeper keep;
    const Kernel kernel = parse_kernel(description, inputs, keep);
    return std::ssize(kernel.summands(std::ssize(kernel.nodes) - 1));
}

py::array compact_order(py::handle X, py::handle metric, Index size) {
    Keeper keep;
    const Input points = keep(X), scales = keep(metric, points.cols);
    require(points.rows > 0 && size > 0 && size % width<double> == 0,
            "Expected rows, and whole panels.");
    py::array_t<Index> result(points.rows);
    without_gil(
        [&, out = result.mutable_data()] { engine().compact_order(points, scales, size, out); });
    return result;
}

py::array nearest_rows(py::handle among, py::handle metric, py::handle X, Index count) {
    Keeper keep;
    const Input points = keep(among), scales = keep(metric, points.cols), queries = keep(X);
    require(0 < count && count <= points.rows && queries.cols == points.cols,
            "Expected enough points, with the same inputs.");
    py::array_t<Index> result({queries.rows, count});
    without_gil(
        [&, out = view_of<Index>(result)] { engine().nearest_rows(points, scales, queries, out); });
    return result;
}

// Rows are equal if their bytes are. Sorting them, as NumPy must, takes ten times as long.
py::array first_equal_rows(const Contiguous<double>& table) {
    const Input rows = view_of<const double>(table);
    const auto bytes = [&](Index i) {
        return std::string_view(reinterpret_cast<const char*>(rows.data + i * rows.cols),
                                rows.cols * sizeof(double));
    };
    py::array_t<Index> result(rows.rows);
    Index* first = result.mutable_data();
    // A slot holds one more than the least row of its kind so far, or else zero.
    std::vector<std::atomic<Index>> slots(std::bit_ceil(2 * static_cast<std::size_t>(rows.rows)));
    // Returns the row's slot. A failed exchange reloads `held`, which is then judged again.
    const auto enter = [&](Index i) {
        for (std::size_t at = std::hash<std::string_view>()(bytes(i));; ++at) {
            at &= slots.size() - 1;
            for (Index held = slots[at]; held == 0 || bytes(held - 1) == bytes(i);)
                if ((0 < held && held <= i) || slots[at].compare_exchange_weak(held, i + 1))
                    return static_cast<Index>(at);
        }
    };
    without_gil([&] {
        parallel_runs(rows.rows, 1000, [&](Range run) {
            for (Index i = run.begin; i < run.end; ++i) first[i] = enter(i);
        });
        parallel_runs(rows.rows, 100, [&](Range run) {
            for (Index i = run.begin; i < run.end; ++i) first[i] = slots[first[i]] - 1;
        });
    });
    return result;
}

py::tuple interval(py::handle x, py::handle scores, Index bins, Index fewest) {
    Keeper keep;
    const Input values = keep(x), of_rows = keep(scores, values.rows);
    require(values.rows > 0 && bins > 0, "Expected rows and bins.");
    const Crowd best = without_gil([&] { return best_interval(values, of_rows, bins, fewest); });
    return py::make_tuple(best.gain, py::make_tuple(best.low, best.high));
}

} // namespace

void bind_layout(py::module_& module) {
    module.attr("panel") = width<double>;
    module.attr("compared_cells") = compared_cells;
    module.attr("sharing_band") = sharing_band;
    module.def("inducing_points", inducing_points);
    module.def("explained_variance", explained_variance);
    module.def("term_count", term_count);
    module.def("compact_order", compact_order);
    module.def("first_equal_rows", first_equal_rows);
    module.def("nearest_rows", nearest_rows);
    module.def("best_interval", interval);
}

} // namespace krigo::bindings
