// What a GPU needs of the core: the text of its programs, and the structs that they read.
#include "bindings/convert.hpp"
#include "device_sources.inc"
#include "model/mixture.hpp"

namespace krigo::bindings {
namespace {

template <class Struct>
py::array as_bytes(const std::vector<Struct>& structs) {
    static_assert(std::is_trivially_copyable_v<Struct>);
    return py::array_t<std::uint8_t>(static_cast<Index>(structs.size() * sizeof(Struct)),
                                     reinterpret_cast<const std::uint8_t*>(structs.data()));
}

py::tuple embedding_bytes(py::handle description, py::handle X, py::handle trend) {
    Keeper keep;
    const Input anchor = keep(X);
    require(anchor.rows > 0, "X needs at least one row.");
    Kernel kernel = parse_kernel(description, anchor.cols, keep);
    kernel.centre_on(anchor);
    return py::make_tuple(as_bytes(kernel.features), as_bytes(kernel.terms),
                          as_bytes(parse_trend(trend, anchor.cols).terms()));
}

} // namespace

void bind_device(py::module_& module) {
    module.attr("rows_source") = rows_source;
    module.attr("covariance_source") = covariance_source;
    module.def("embedding_bytes", embedding_bytes);
    module.def("mixture_bytes",
               [](const Mixture& mixture) { return as_bytes(mixture.components); });
}

} // namespace krigo::bindings
