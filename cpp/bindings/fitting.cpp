// Problems: from data and a kernel to solutions and likelihoods.
#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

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

    // With a range of the response, theta ends in the strength of its bend.
    std::unique_ptr<Likelihood> likelihood(double middle, double half) const {
        require(half == 0 || problem_.Y.cols == 1, "Only one target can be bent.");
        return engine().exact_likelihood(problem_, {middle, half});
    }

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
    py::class_<OwnedProblem>(module, "Problem")
        .def(py::init<py::handle, py::handle, py::handle, py::handle, py::handle, bool>(),
             "kernel"_a, "X"_a, "y"_a, "noise"_a = 0.0, "trend"_a = py::none(),
             "restricted"_a = false)
        .def("solve", &OwnedProblem::solve, "known"_a = py::none())
        .def("solve_with_neighbors", &OwnedProblem::solve_with_neighbors)
        .def("likelihood", &OwnedProblem::likelihood, "middle"_a = 0.0, "half"_a = 0.0,
             py::keep_alive<0, 1>())
        .def("likelihood_with_neighbors", &OwnedProblem::likelihood_with_neighbors,
             py::arg().noconvert(), py::keep_alive<0, 1>(), py::keep_alive<0, 2>())
        .def("subset_means", &OwnedProblem::subset_means)
        .def("weighted_average", &OwnedProblem::weighted_average);
    module.def("conditioning_sets", conditioning_sets);
}

} // namespace krigo::bindings
