// Solved problems as immutable Python objects. Their arrays are handed out as copies.
#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

Matrix to_matrix(const py::object& array) { return Matrix(Keeper()(array)); }

py::dict fields(const Solution& solution) {
    return py::dict("coefficients"_a = to_array(solution.trend.coefficients),
                    "whitener"_a = to_array(solution.trend.whitener),
                    "log_likelihood"_a = solution.log_likelihood, "misfit"_a = solution.misfit);
}

Solution from_fields(const py::dict& state) {
    Solution solution;
    solution.trend.coefficients = to_matrix(state["coefficients"]);
    solution.trend.whitener = to_matrix(state["whitener"]);
    solution.log_likelihood = state["log_likelihood"].cast<double>();
    solution.misfit = state["misfit"].cast<double>();
    return solution;
}

template <class Solved>
std::shared_ptr<Factor<double>> factor_of(const Solved& solution) {
    return std::const_pointer_cast<Factor<double>>(solution.factor); // Python has no const
}

py::dict exact_fields(const ExactSolution& solution) {
    return py::dict(
        **fields(solution), "factor"_a = factor_of(solution), "alpha"_a = to_array(solution.alpha),
        "whitened"_a = to_array(solution.whitened), "correction"_a = to_array(solution.correction));
}

ExactSolution exact_from_fields(const py::dict& state) {
    return {from_fields(state), state["factor"].cast<std::shared_ptr<Factor<double>>>(),
            to_matrix(state["alpha"]), to_matrix(state["whitened"]),
            to_matrix(state["correction"])};
}

py::dict sparse_fields(const SparseSolution& solution) {
    return py::dict(**fields(solution), "factor"_a = factor_of(solution),
                    "gram"_a = to_array(solution.gram), "root"_a = to_array(solution.root),
                    "log_det_R"_a = solution.log_det_R, "rows"_a = solution.rows);
}

SparseSolution sparse_from_fields(const py::dict& state) {
    return {from_fields(state),
            state["factor"].cast<std::shared_ptr<Factor<double>>>(),
            to_matrix(state["gram"]),
            to_matrix(state["root"]),
            state["log_det_R"].cast<double>(),
            state["rows"].cast<Index>()};
}

// That of a model without a trend, from the parts that a program has assigned.
ExactSolution from_parts(const Array<double>& alpha, std::shared_ptr<Factor<double>> factor) {
    const Input columns = view_of<const double>(alpha);
    return {{TrendFit(0, columns.cols), std::numeric_limits<double>::quiet_NaN()},
            std::move(factor),
            Matrix(columns.transposed()),
            {},
            {}};
}

// For each row of labels: errors (n, t) and variances (n,).
py::tuple leave_out(const ExactSolution& solution, const Contiguous<Index>& labels) {
    const Index n = solution.alpha.cols;
    require(solution.factor != nullptr && solution.factor->size() == n,
            "L_ does not match X_train_.");
    const View<const Index> ways = view_of<const Index>(labels);
    require(ways.cols == n &&
                std::ranges::all_of(span_of(labels),
                                    [&](Index label) { return 0 <= label && label < n; }),
            "The groups do not match the model.");
    py::array_t<double> errors({ways.rows, n, solution.alpha.rows}), variances({ways.rows, n});
    without_gil([&, first = errors.mutable_data(), second = variances.mutable_data()] {
        engine().leave_out(solution, ways, first, second);
    });
    return py::make_tuple(errors, variances);
}

} // namespace

void bind_solutions(py::module_& module) {
    py::classh<Solution>(module, "Solution")
        .def_readonly("log_likelihood", &Solution::log_likelihood)
        .def_readonly("misfit", &Solution::misfit)
        .def_property_readonly("targets",
                               [](const Solution& self) { return self.trend.coefficients.rows; })
        .def_property_readonly(
            "coefficients", [](const Solution& self) { return to_array(self.trend.coefficients); })
        .def_property_readonly("whitener",
                               [](const Solution& self) { return to_array(self.trend.whitener); })
        .def(py::pickle(&fields, &from_fields));
    py::classh<ExactSolution, Solution>(module, "ExactSolution")
        .def(py::init(&from_parts), "alpha"_a, "factor"_a)
        .def_property_readonly("factor", factor_of<ExactSolution>)
        .def_property_readonly("alpha",
                               [](const ExactSolution& self) {
                                   return to_array(self.alpha).attr("T").cast<py::array>();
                               })
        .def_property_readonly("whitened",
                               [](const ExactSolution& self) { return to_array(self.whitened); })
        .def_property_readonly("correction",
                               [](const ExactSolution& self) { return to_array(self.correction); })
        .def("leave_out", leave_out)
        .def(py::pickle(&exact_fields, &exact_from_fields));
    py::classh<SparseSolution, Solution>(module, "SparseSolution")
        .def_property_readonly("weights", &SparseSolution::weights)
        .def(py::pickle(&sparse_fields, &sparse_from_fields));
}

} // namespace krigo::bindings
