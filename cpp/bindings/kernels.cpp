// What needs nothing but a kernel.
#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

py::array kernel_matrix(py::handle description, py::handle X, py::handle Y) {
    Keeper keep;
    const Input left = keep(X), right = keep(Y);
    require(left.rows > 0 && (!right || right.rows > 0), "X and Y need at least one row.");
    require(!right || right.cols == left.cols, "X and Y must have the same number of columns.");
    Kernel kernel = parse_kernel(description, left.cols, keep);
    py::array_t<double> out({left.rows, right ? right.rows : left.rows});
    const Output view = view_of<double>(out);
    without_gil([&] { engine().kernel_matrix(std::move(kernel), left, right, view); });
    return out;
}

py::object kernel_gradient(py::handle description, py::handle X) {
    Keeper keep;
    const Input points = keep(X);
    require(points.rows > 0, "X needs at least one row.");
    Kernel kernel = parse_kernel(description, points.cols, keep);
    const py::array out = zeros(points.rows * points.rows, kernel.theta_size);
    const Output view = view_of<double>(out);
    without_gil([&] { engine().kernel_gradient(std::move(kernel), points, view); });
    return out.attr("reshape")(points.rows, points.rows, view.cols);
}

py::array kernel_diagonal(py::handle description, py::handle X, bool noisy) {
    Keeper keep;
    const Input points = keep(X);
    require(points.rows > 0, "X needs at least one row.");
    py::array_t<double> out(points.rows);
    Kernel kernel = parse_kernel(description, points.cols, keep);
    without_gil([&, values = out.mutable_data()] {
        engine().kernel_diagonal(std::move(kernel), points, noisy, values);
    });
    return out;
}

// For each entry of theta: its kind, and the input that it scales (-1: several or none).
py::list theta_roles(py::handle description, Index inputs) {
    Keeper keep;
    const Kernel kernel = parse_kernel(description, inputs, keep);
    py::list roles;
    for (Index i = 0; i < kernel.theta_size; ++i) roles.append(py::make_tuple("shape", -1));
    for (const Node& node : kernel.nodes) {
        const char* kind = node.kind == Kind::constant ? "variance" : "shape";
        if (node.parameter.is_free())
            roles[node.parameter.slot] =
                py::make_tuple(node.kind == Kind::white ? "noise" : kind, -1);
    }
    std::vector<Index> uses(kernel.theta_size);
    for (const Node& node : kernel.nodes)
        for (const Feature& each :
             std::span(kernel.features).subspan(node.first_feature, node.features))
            if (each.scale.is_free())
                roles[each.scale.slot] =
                    py::make_tuple(node.family == "periodic" ? "period" : "scale",
                                   uses[each.scale.slot]++ == 0 ? each.column : -1);
    return roles;
}

// For each input, its shortest length scale; infinity if it has none.
py::array shortest_scales(py::handle description, Index inputs) {
    Keeper keep;
    std::vector<double> scales(inputs, std::numeric_limits<double>::infinity());
    const Kernel kernel = parse_kernel(description, inputs, keep);
    const auto shorten = [&](Index j, double scale) { scales[j] = std::min(scales[j], scale); };
    for (const Node& node : kernel.nodes)
        if (node.kind == Kind::radial && node.family != "site")
            for (const Feature& each :
                 std::span(kernel.features).subspan(node.first_feature, node.features)) {
                const double scale = each.scale.value;
                if (each.column >= 0)
                    shorten(each.column, scale);
                else // a turned axis, along which each input moves by its coefficient
                    for (Index i = each.terms.begin; i < each.terms.end; ++i)
                        shorten(kernel.terms[i].column,
                                scale / std::abs(std::log(kernel.terms[i].parameter.value)));
            }
    return py::array_t<double>(inputs, scales.data());
}

} // namespace

void bind_kernels(py::module_& module) {
    module.def("kernel_matrix", kernel_matrix);
    module.def("kernel_gradient", kernel_gradient);
    module.def("kernel_diagonal", kernel_diagonal);
    module.def("theta_roles", theta_roles);
    module.def("shortest_scales", shortest_scales);
}

} // namespace krigo::bindings
