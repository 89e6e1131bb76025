// Reads the nested tuples that describe a kernel, and the description of a trend.
#include <utility>

#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

py::handle item(py::handle tuple, Index i) {
    PyObject* found = PyTuple_GetItem(tuple.ptr(), i);
    if (found == nullptr) throw py::error_already_set();
    return found;
}

// An input, or a coordinate derived from the inputs, before a leaf gives it a scale.
using Columns = std::span<const Feature>;

// Free parameters take their slots in the order of scikit-learn's theta. Within a "block", which
// brings a theta of its own, a parameter instead names its position in that.
class Parser {
public:
    Parser(Index inputs, Keeper& keep) : keep_(&keep) {
        kernel.nodes.reserve(8);
        kernel.features.reserve(inputs);
    }

    Index parse(py::handle node, Columns columns) {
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
            return leaf({.kind = Kind::dot_product, .parameter = parameter(node, 1)},
                        with_twin({columns.begin(), columns.end()}));
        if (kind == "power")
            return add({Kind::power, parse(item(node, 1), columns), -1, {number(item(node, 2))}});
        if (kind == "blend") {
            const Index operand = parse(item(node, 1), columns);
            return add({Kind::blend, operand, -1, parameter(node, 2)});
        }
        if (kind == "amplitude") {
            Feature gain = derived(-1, item(node, 1), columns);
            gain.is_exponential = true;
            return leaf({.kind = Kind::amplitude}, std::array{gain});
        }
        if (kind == "derived") return parse(item(node, 1), derive(columns, item(node, 2)));
        if (kind == "without") return without(node, columns);
        if (kind == "read_as") return read_as(node, columns);
        if (kind == "block") return block(node, columns);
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

    Index leaf(Node node, Columns features) {
        node.first_feature = std::ssize(kernel.features);
        node.features = std::ssize(features);
        node.levels = std::ranges::count(features, true, &Feature::is_level);
        for (const bool is_level : {false, true})
            for (const Feature& each : features)
                if (each.is_level == is_level) kernel.features.push_back(each);
        return add(std::move(node));
    }

    // ("read_as", kernel, the columns that number levels, the column that has a twin or -1). The
    // twin is the last column. The kernel does not see it, but reads it wherever it reads the
    // other.
    Index read_as(py::handle node, Columns columns) {
        std::vector<Feature> seen(columns.begin(), columns.end());
        const auto own = [&](py::handle position) -> Feature& {
            const auto i = position.cast<Index>();
            require(0 <= i && i < std::ssize(seen),
                    "The kernel was made for more inputs than X has.");
            return seen[i];
        };
        for (const py::handle each : item(node, 2)) own(each).is_level = true;
        if (item(node, 3).cast<Index>() >= 0) {
            twin_ = seen.back().column;
            seen.pop_back();
            twinned_ = own(item(node, 3)).column;
        }
        const Index root = parse(item(node, 1), seen);
        twin_ = -1;
        return root;
    }

    // ("without", kernel, the numbers of some of its summands)
    Index without(py::handle node, Columns columns) {
        const Index root = parse(item(node, 1), columns);
        const std::vector<Index> summands = kernel.summands(root);
        for (const py::handle each : item(node, 2))
            kernel.nodes[summands.at(each.cast<Index>())] = {};
        return root;
    }

    std::vector<Feature> with_twin(std::vector<Feature> features) const {
        const auto found = std::ranges::find(features, twinned_, &Feature::column);
        if (twin_ >= 0 && found != features.end()) features.push_back({twin_, found->scale});
        return features;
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

    // ("block", kernel, theta)
    Index block(py::handle node, Columns columns) {
        block_ = (*keep_)(item(node, 2));
        const Index root = parse(item(node, 1), columns);
        kernel.theta_size += std::exchange(block_, {}).rows;
        return root;
    }

    bool is_position(py::handle free) const { return block_ && PyLong_CheckExact(free.ptr()); }

    Parameter of_block(Index position) const {
        require(0 <= position && position < block_.rows, "The kernel has too few hyperparameters.");
        const double value = std::exp(block_(position, 0));
        require(std::isfinite(value) && value > 0,
                "A hyperparameter of the kernel is out of range.");
        return {value, kernel.theta_size + position};
    }

    // `terms` holds (form, column, middle, half, value, is free).
    Feature derived(Index column, py::handle terms, Columns columns) {
        static constexpr std::array forms{"bent", "linear", "ramp", "match", "fall"};
        const auto input = [&](Index i) {
            require(0 <= i && i < std::ssize(columns) && columns[i].terms.size() == 0,
                    "The kernel was made for more inputs than X has.");
            return columns[i].column;
        };
        const Index first = std::ssize(kernel.terms);
        for (const py::handle term : terms) {
            const auto form =
                std::ranges::find(forms, item(term, 0).cast<std::string_view>()) - forms.begin();
            require(form < std::ssize(forms), "Unknown kind of term.");
            const double half = number(item(term, 3)); // only a fall has a direction
            require(half > 0 || (half < 0 && static_cast<Term::Form>(form) == Term::Form::fall),
                    "A term needs a width.");
            kernel.terms.push_back({static_cast<Term::Form>(form),
                                    input(item(term, 1).cast<Index>()), number(item(term, 2)), half,
                                    parameter(term, 4)});
        }
        require(std::ssize(kernel.terms) > first, "A derived coordinate needs a term.");
        return {column < 0 ? -1 : input(column), {1}, {first, std::ssize(kernel.terms)}};
    }

    // `coordinates` holds (the input that it stands for or -1, terms), or (input, None) for a plain
    // one.
    std::vector<Feature> derive(Columns columns, py::handle coordinates) {
        std::vector<Feature> result;
        for (const py::handle each : coordinates)
            result.push_back(item(each, 1).is_none()
                                 ? select(columns, py::make_tuple(item(each, 0)))[0]
                                 : derived(item(each, 0).cast<Index>(), item(each, 1), columns));
        return result;
    }

    // A value and whether it is free, from two consecutive items.
    Parameter parameter(py::handle node, Index at) {
        if (is_position(item(node, at + 1))) return of_block(item(node, at + 1).cast<Index>());
        return {number(item(node, at)), item(node, at + 1).cast<bool>() ? kernel.theta_size++ : -1};
    }

    static std::vector<Feature> select(Columns columns, py::handle chosen) {
        std::vector<Feature> result;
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
    Index correlation(py::handle node, Columns columns, bool separable) {
        const Node prototype{.kind = Kind::radial,
                             .parameter = parameter(node, 2),
                             .family = item(node, 1).cast<std::string>()};
        const Index count = std::ssize(columns);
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
        std::vector<Feature> features(columns.begin(), columns.end());
        const bool in_block = is_position(item(node, 5)),
                   free = !in_block && item(node, 5).cast<bool>();
        for (Index j = 0; j < count; ++j) {
            const Index own = scales.rows == 1 ? 0 : j;
            require(std::abs(scales(own, 0)) > 0, "A length scale of the kernel is zero or NaN.");
            features[j].scale =
                in_block ? of_block(item(node, 5).cast<Index>() + j)
                         : Parameter{std::abs(scales(own, 0)), free ? kernel.theta_size + own : -1};
        }
        if (free) kernel.theta_size += scales.rows;
        features = with_twin(std::move(features));
        Index root = leaf(prototype, Columns(features).first(separable ? 1 : features.size()));
        for (Index j = 1; separable && j < std::ssize(features); ++j)
            root = add({Kind::product, root, leaf(prototype, Columns(features).subspan(j, 1))});
        return root;
    }

    Keeper* keep_;
    Input block_;
    Index twinned_ = -1, twin_ = -1;
};

} // namespace

Kernel parse_kernel(py::handle description, Index inputs, Keeper& keep) {
    require(inputs > 0, "X needs at least one column.");
    std::vector<Feature> columns(inputs);
    for (Index j = 0; j < inputs; ++j) columns[j] = {j, {1}};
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
