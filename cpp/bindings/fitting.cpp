// Problems, their likelihoods, and the search for hyperparameters.
#include <pybind11/stl.h>

#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

using Sets = py::array_t<Index, 0>; // as conditioning_sets makes them

class OwnedProblem {
public:
    OwnedProblem(py::handle kernel, py::handle X, py::handle Y, py::handle noise, py::handle trend,
                 bool restricted) {
        problem_.restricted = restricted;
        problem_.X = keep_(X);
        require(problem_.X.rows > 0, "X needs at least one row.");
        problem_.Y = keep_(Y, problem_.X.rows);
        problem_.noise = keep_(noise, problem_.X.rows);
        require(problem_.Y.cols > 0 && problem_.noise.cols == 1,
                "Expected targets, and one noise level a row.");
        problem_.kernel = parse_kernel(kernel, problem_.X.cols, keep_);
        problem_.trend = parse_trend(trend, problem_.X.cols);
    }

    ExactSolution solve(const Factor<double>* known) const {
        require(known == nullptr || known->size() <= problem_.X.rows,
                "L_ has more rows than X_train_.");
        return without_gil([&] { return engine().solve(problem_, known); });
    }

    Solution solve_with_neighbors(const Sets& sets) const {
        const Neighborhoods view = view_of<const Index>(sets);
        return without_gil([&] { return engine().vecchia_solve(problem_, view); });
    }

    std::unique_ptr<Likelihood> likelihood() const { return engine().exact_likelihood(problem_); }

    std::unique_ptr<Likelihood> likelihood_with_neighbors(const Sets& sets) const {
        return engine().vecchia_likelihood(problem_, view_of<const Index>(sets));
    }

    py::array subset_means(const Array<double>& noises, const Array<double>& X) const {
        const Input levels = view_of<const double>(noises), queries = view_of<const double>(X);
        require(levels.cols == problem_.X.rows && queries.cols == problem_.X.cols,
                "The noises or X do not match the training data.");
        py::array_t<double> out({levels.rows, queries.rows, problem_.Y.cols});
        double* data = out.mutable_data();
        without_gil([&] { engine().subset_means(problem_, levels, queries, data); });
        return out;
    }

    py::array weighted_average(double sharpness, const Array<double>& X, bool weights) const {
        const Input queries = view_of<const double>(X);
        require(queries.cols == problem_.X.cols, "X has the wrong number of columns.");
        py::array_t<double> out({queries.rows, weights ? problem_.X.rows : problem_.Y.cols});
        const Output view = view_of<double>(out);
        without_gil([&] {
            engine().weighted_average(problem_, sharpness, queries, weights ? Output{} : view,
                                      weights ? view : Output{});
        });
        return out;
    }

private:
    Keeper keep_;
    Problem problem_;
};

// None stands for the kernel's own theta.
py::tuple evaluate(Likelihood& likelihood, const py::object& given, int order) {
    const Contiguous<double> array =
        given.is_none() ? Contiguous<double>(0) : Contiguous<double>(given);
    const std::span theta = span_of(array);
    if (!given.is_none() && std::ssize(theta) != likelihood.size())
        throw py::value_error("theta has not the correct number of entries. Should be " +
                              std::to_string(likelihood.size()) + "; given are " +
                              std::to_string(theta.size()));
    Evaluation result(likelihood.size());
    result.value = -infinity;
    if (std::ranges::none_of(theta, [](double value) { return std::isnan(value); }))
        without_gil(
            [&] { likelihood.evaluate(theta, static_cast<Order>(order), -infinity, result); });
    const py::object information =
        order == 2 ? py::object(to_array(result.information)) : py::none();
    return py::make_tuple(
        result.value, py::array_t<double>(likelihood.size(), result.gradient.data()), information);
}

std::vector<Optimum> maximize(Likelihood& likelihood, py::handle starts, py::handle bounds,
                              double tolerance, double margin) {
    Keeper keep;
    const Search search{keep(starts), keep(bounds, likelihood.size()), tolerance, margin};
    require(likelihood.size() > 0 && search.starts.cols == likelihood.size() &&
                search.bounds.cols == 2,
            "The starts and bounds do not match theta.");
    for (Index i = 0; i < likelihood.size(); ++i)
        require(search.bounds(i, 0) <= search.bounds(i, 1),
                "The bounds of a hyperparameter must be positive, the lower one first.");
    return without_gil([&] { return engine().maximize(likelihood, search); });
}

py::array conditioning_sets(py::handle X, py::handle metric, Index neighbors, Index count) {
    Keeper keep;
    const Input points = keep(X), scales = keep(metric, points.cols);
    require(neighbors > 0 && 0 < count && count <= points.rows,
            "Expected at least one neighbour and one row.");
    py::array_t<Index> out({count, neighbors + 1});
    const View<Index> view = view_of<Index>(out);
    without_gil([&] { engine().conditioning_sets(points, scales, view); });
    return out;
}

} // namespace

void bind_fitting(py::module_& module) {
    py::class_<Likelihood>(module, "Likelihood")
        .def("evaluate", evaluate)
        .def("maximize", maximize);
    py::class_<Optimum>(module, "Optimum")
        .def_property_readonly("theta",
                               [](const Optimum& self) {
                                   return py::array_t<double>(std::ssize(self.theta),
                                                              self.theta.data());
                               })
        .def_readonly("value", &Optimum::value)
        .def_readonly("evaluations", &Optimum::evaluations)
        .def_readonly("dropped", &Optimum::dropped);
    py::class_<OwnedProblem>(module, "Problem")
        .def(py::init<py::handle, py::handle, py::handle, py::handle, py::handle, bool>(),
             "kernel"_a, "X"_a, "y"_a, "noise"_a = 0.0, "trend"_a = py::none(),
             "restricted"_a = false)
        .def("solve", &OwnedProblem::solve, "known"_a = py::none())
        .def("solve_with_neighbors", &OwnedProblem::solve_with_neighbors)
        .def("likelihood", &OwnedProblem::likelihood, py::keep_alive<0, 1>())
        .def("likelihood_with_neighbors", &OwnedProblem::likelihood_with_neighbors,
             py::arg().noconvert(), py::keep_alive<0, 1>(), py::keep_alive<0, 2>())
        .def("subset_means", &OwnedProblem::subset_means)
        .def("weighted_average", &OwnedProblem::weighted_average);
    module.def("conditioning_sets", conditioning_sets);
}

} // namespace krigo::bindings
