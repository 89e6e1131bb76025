// What drawing a function needs: a kernel's tree and features, and sums of waves over those.
#include <pybind11/stl.h>

#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

Kernel kernel_tree(py::handle description, Index inputs) {
    Keeper keep;
    Kernel kernel = parse_kernel(description, inputs, keep);
    kernel.table = {}; // its arrays are not kept
    return kernel;
}

py::array embed(py::handle description, py::handle anchor, py::handle X) {
    Keeper keep;
    const Input origin = keep(anchor), points = keep(X);
    require(origin.rows > 0 && points.rows > 0 && points.cols == origin.cols,
            "X does not match the training data.");
    Kernel kernel = parse_kernel(description, points.cols, keep);
    py::array_t<double> out({points.rows, static_cast<Index>(kernel.features.size())});
    without_gil([&, view = view_of<double>(out)] {
        engine().embed(std::move(kernel), origin, points, view);
    });
    return out;
}

py::array sum_waves(py::handle points, py::handle frequencies, py::handle heights) {
    Keeper keep;
    const Input U = keep(points), waves = keep(frequencies), coefficients = keep(heights);
    require(U.cols == waves.cols && coefficients.cols == waves.rows,
            "The waves do not match the points.");
    py::array_t<double> out({U.rows, coefficients.rows});
    without_gil(
        [&, view = view_of<double>(out)] { engine().sum_waves(U, waves, coefficients, view); });
    return out;
}

} // namespace

void bind_waves(py::module_& module) {
    static constexpr std::array kinds{"sum",   "product", "power",       "blend",     "constant",
                                      "white", "radial",  "dot_product", "amplitude", "table"};
    py::class_<Node>(module, "Node")
        .def_property_readonly(
            "kind", [](const Node& self) { return kinds.at(static_cast<std::size_t>(self.kind)); })
        .def_property_readonly("parameter", [](const Node& self) { return self.parameter.value; })
        .def_readonly("left", &Node::left)
        .def_readonly("right", &Node::right)
        .def_readonly("family", &Node::family)
        .def_readonly("first_feature", &Node::first_feature)
        .def_readonly("features", &Node::features)
        .def_readonly("levels", &Node::levels);
    py::class_<Feature>(module, "Feature")
        .def_property_readonly("scale", [](const Feature& self) { return self.scale.value; })
        .def_property_readonly("level_square", &Feature::level_square)
        .def_readonly("is_level", &Feature::is_level);
    py::class_<Kernel>(module, "KernelTree")
        .def(py::init(&kernel_tree))
        .def_readonly("nodes", &Kernel::nodes)
        .def_readonly("features", &Kernel::features);
    module.def("embed", embed);
    module.def("sum_waves", sum_waves);
}

} // namespace krigo::bindings
