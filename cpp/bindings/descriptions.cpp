// Reads the nested tuples that describe a kernel, and the description of a trend.
#include <numeric>

#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

py::handle item(py::handle tuple, Index i) {
    PyObject* found = PyTuple_GetItem(tuple.ptr(), i);
    if (found == nullptr) throw py::error_already_set();
    return found;
}

// Free parameters take their slots in the order of scikit-learn's theta.
class Parser {
public:
    Parser(Index inputs, Keeper& keep) : keep_(&keep) {
        kernel.nodes.reserve(8);
        kernel.features.reserve(inputs);
    }

    Index parse(py::handle node, std::span<const Index> columns) {
        const auto kind = item(node, 0).cast<std::string_view>();
        if (kind == "sum" || kind == "product") {
            const Index left = parse(item(node, 1), columns), right = parse(item(node, 2), columns);
            return add({kind == "sum" ? Kind::sum : Kind::product, left, right});
        }
        if (kind == "constant")
            return add({.kind = Kind::constant, .parameter = parameter(node, 1)});
        if (kind == "white") return add({.kind = Kind::white, .parameter = parameter(node, 1)});
        if (kind == "radial" || kind == "separable")
            return correlation(node, columns, kind == "separable");
        if (kind == "dot_product")
            return leaf({.kind = Kind::dot_product, .parameter = parameter(node, 1)}, columns);
        if (kind == "power")
            return add({Kind::power, parse(item(node, 1), columns), -1, {number(item(node, 2))}});
        if (kind == "columns") return parse(item(node, 1), select(columns, item(node, 2)));
        require(kind == "table", "Unknown kind of kernel.");
        kernel.table = {(*keep_)(item(node, 1)), item(node, 2).cast<Index>(),
                        (*keep_)(item(node, 3)), (*keep_)(item(node, 4))};
        kernel.theta_size = kernel.table.gradient.cols;
        return leaf({.kind = Kind::table}, columns.last(1));
    }

    Kernel kernel;

private:
    Index add(Node node) {
        kernel.nodes.push_back(std::move(node));
        return std::ssize(kernel.nodes) - 1;
    }

    // Its features have scale one until the caller sets them.
    Index leaf(Node node, std::span<const Index> columns) {
        node.first_feature = std::ssize(kernel.features);
        node.features = std::ssize(columns);
        for (const Index column : columns) kernel.features.push_back({column, {1}});
        return add(std::move(node));
    }

    double number(py::handle source) {
        const bool is_float = PyFloat_Check(source.ptr());
        const Input array = is_float ? Input{} : (*keep_)(source);
        require(is_float || array.rows * array.cols == 1,
                "This hyperparameter must be one number.");
        const double value = is_float ? PyFloat_AS_DOUBLE(source.ptr()) : array(0, 0);
        require(std::isfinite(value), "A hyperparameter of the kernel is NaN or infinite.");
        return value;
    }

    // A value and whether it is free, from two consecutive items.
    Parameter parameter(py::handle node, Index at) {
        return {number(item(node, at)), item(node, at + 1).cast<bool>() ? kernel.theta_size++ : -1};
    }

    static std::vector<Index> select(std::span<const Index> columns, py::handle chosen) {
        std::vector<Index> result;
        for (const py::handle entry : chosen) {
            const auto i = entry.cast<Index>();
            require(-std::ssize(columns) <= i && i < std::ssize(columns),
                    "OnColumns names a column that X does not have.");
            result.push_back(columns[i < 0 ? i + std::ssize(columns) : i]);
        }
        require(!result.empty(), "OnColumns needs at least one column.");
        return result;
    }

    // (kind, family, shape, is free, length scales, are free, most inputs). A separable family is
    // the product of one leaf for each input.
    Index correlation(py::handle node, std::span<const Index> columns, bool separable) {
        const Node prototype{.kind = Kind::radial,
                             .parameter = parameter(node, 2),
                             .family = item(node, 1).cast<std::string>()};
        const Index count = std::ssize(columns), first = std::ssize(kernel.features);
        Input scales = (*keep_)(item(node, 4));
        if (scales.rows == 1) scales = scales.transposed();
        require(scales.cols == 1, "length_scale cannot be of dimension greater than 1");
        if (scales.rows != 1 && scales.rows != count)
            throw py::value_error(
                "Anisotropic kernel must have the same number of dimensions as data (" +
                std::to_string(scales.rows) + "!=" + std::to_string(count) + ")");
        if (const py::handle most = item(node, 6); !most.is_none() && count > most.cast<Index>())
            throw py::value_error(
                "The " + prototype.family + " kernel is not positive definite on more than " +
                std::to_string(most.cast<Index>()) + " inputs; got " + std::to_string(count) + ".");
        Index root = leaf(prototype, separable ? columns.first(1) : columns);
        for (Index j = 1; separable && j < count; ++j)
            root = add({Kind::product, root, leaf(prototype, columns.subspan(j, 1))});
        const bool free = item(node, 5).cast<bool>();
        for (Index j = 0; j < count; ++j) {
            const Index own = scales.rows == 1 ? 0 : j;
            require(std::abs(scales(own, 0)) > 0, "A length scale of the kernel is zero or NaN.");
            kernel.features[first + j].scale = {std::abs(scales(own, 0)),
                                                free ? kernel.theta_size + own : -1};
        }
        if (free) kernel.theta_size += scales.rows;
        return root;
    }

    Keeper* keep_;
};

} // namespace

Kernel parse_kernel(py::handle description, Index inputs, Keeper& keep) {
    require(inputs > 0, "X needs at least one column.");
    std::vector<Index> columns(inputs);
    std::iota(columns.begin(), columns.end(), 0);
    Parser parser(inputs, keep);
    parser.parse(description, columns);
    return std::move(parser.kernel);
}

Trend parse_trend(py::handle description, Index inputs) {
    if (description.is_none()) return {};
    const Contiguous<double> centre(description.attr("centre")), scale(description.attr("scale"));
    require(centre.size() == scale.size() && centre.size() <= inputs,
            "The trend does not match X.");
    return {description.attr("degree").cast<int>(),
            {centre.data(), centre.data() + centre.size()},
            {scale.data(), scale.data() + scale.size()}};
}

} // namespace krigo::bindings
