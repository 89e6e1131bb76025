// The Cholesky factor as an immutable Python object.
#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

using Cholesky = Factor<double>;

Cholesky from_dense(const Array<double>& array) {
    const Input L = view_of<const double>(array);
    require(L.rows == L.cols && L.rows > 0, "L_ must be a square matrix.");
    return {L.rows, L};
}

// Calls visit(stored column, first row, count, column) for each run of the lower triangle.
template <class Visit>
void for_each_run(const Cholesky& L, Visit visit) {
    for (Index j = 0; j < L.size(); ++j)
        for (Index p = j / Cholesky::W; p < L.panels(); ++p)
            visit(L.panel(p) + j * Cholesky::W, p * Cholesky::W, L.rows_in(p), j);
}

py::array to_dense(const Cholesky& L) {
    const py::array array =
        py::module_::import("numpy").attr("zeros")(py::make_tuple(L.size(), L.size()), "d", "F");
    const Output out = view_of<double>(array);
    for_each_run(L, [&](const double* run, Index i, Index count, Index j) {
        std::copy_n(run, count, &out(i, j));
    });
    return array;
}

bool equals(const Cholesky& L, const Array<double>& array) {
    const Input dense = view_of<const double>(array);
    if (dense.rows != L.size() || dense.cols != L.size()) return false;
    Index differences = 0;
    for_each_run(L, [&](const double* run, Index i, Index count, Index j) {
        const double* column = &dense(i, j);
        const Index stride = dense.row_stride;
        if (stride == 1 && std::memcmp(run, column, count * sizeof(double)) == 0) return;
        for (Index lane = std::max<Index>(j - i, 0); lane < count; ++lane)
            differences += run[lane] != column[lane * stride];
    });
    return differences == 0;
}

py::array inverse(const Cholesky& L) {
    py::array_t<double> out({L.size(), L.size()});
    const Output view = view_of<double>(out);
    without_gil([&] { engine().inverse(L, view); });
    return out;
}

} // namespace

void bind_factor(py::module_& module) {
    py::register_local_exception<NotPositiveDefinite>(
        module, "NotPositiveDefinite", py::module_::import("numpy.linalg").attr("LinAlgError"));
    py::class_<Cholesky, std::shared_ptr<Cholesky>>(module, "Factor")
        .def(py::init(&from_dense))
        .def("dense", to_dense)
        .def("equals", equals)
        .def("inverse", inverse)
        .def(py::pickle(
            [](const Cholesky& L) {
                return py::make_tuple(
                    L.size(), py::array_t<double>(std::ssize(L.packed()), L.packed().data()));
            },
            [](const py::tuple& state) {
                return Cholesky(state[0].cast<Index>(), span_of(Contiguous<double>(state[1])));
            }));
}

} // namespace krigo::bindings
