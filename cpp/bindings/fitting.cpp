// Problems: from data and a kernel to solutions and likelihoods.
#include "bindings/convert.hpp"
#include "model/resample.hpp"

namespace krigo::bindings {
namespace {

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

    // With the factor of these very rows. A solution that does not keep it gives means alone.
    ExactSolution solve_with(const std::shared_ptr<Factor<double>>& factor, bool keep) const {
        require(factor != nullptr && factor->size() == problem_.X.rows,
                "L_ does not match X_train_.");
        ExactSolution solution = without_gil([&] { return engine().solve_with(problem_, factor); });
        if (!keep) solution.factor = nullptr;
        return solution;
    }

    // From here on, the methods for the approximation use these inducing points and blocks.
    void lay_out(py::handle inducing, py::handle blocks) {
        const Layout layout{keep_.inducing(inducing, problem_.X.cols),
                            keep_.lists(blocks, problem_.X.rows)};
        require(std::ranges::adjacent_find(layout.blocks.bounds) == layout.blocks.bounds.end(),
                "Expected no empty block.");
        layout_ = layout;
    }

    SparseSolution solve_sparse(const SparseSolution* known) const {
        require(bool(layout_.inducing.points), "The problem has no layout.");
        if (known != nullptr) check(*known);
        return without_gil([&] { return engine().sparse_solve(problem_, layout_, known); });
    }

    // Errors and variances, as two rows.
    py::array leave_out(const SparseSolution& solution, const Contiguous<Index>& labels) const {
        check(solution);
        require(labels.size() == problem_.X.rows, "The groups do not match the model.");
        const py::array result = zeros(2, problem_.X.rows);
        without_gil([&, out = view_of<double>(result), own = labels.data()] {
            engine().sparse_leave_out(problem_, layout_, solution, own, &out(0, 0), &out(1, 0));
        });
        return result;
    }

    py::array global_weights(const SparseSolution& solution, const Array<double>& s) const {
        check(solution);
        const Input sides = view_of<const double>(s);
        const py::array result = zeros(sides.rows, problem_.X.rows);
        without_gil([&, out = view_of<double>(result)] {
            engine().add_global_weights(problem_, layout_, solution, sides, out);
        });
        return result;
    }

    // With a range of the response, theta ends in the strength of its bend.
    std::unique_ptr<Likelihood> likelihood(double middle, double half) const {
        require(problem_.Y.cols == 1 || (half == 0 && !layout_.inducing.points),
                "Only one target can be bent or approximated.");
        if (layout_.inducing.points)
            return engine().sparse_likelihood(problem_, layout_, {middle, half});
        return engine().exact_likelihood(problem_, {middle, half});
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
    void check(const SparseSolution& solution) const {
        require_solution(solution, layout_.inducing, problem_.trend, problem_.Y.cols);
    }

    Keeper keep_;
    Problem problem_;
    Layout layout_;
};

py::array resamples(std::uint64_t first, Index count, py::handle total, py::handle learned) {
    Keeper keep;
    const Input totals = keep(total), parts = keep(learned, totals.rows);
    py::array_t<double> out({count, totals.rows});
    without_gil([&, view = view_of<double>(out)] { resampled_noises(first, totals, parts, view); });
    return out;
}

} // namespace

void bind_fitting(py::module_& module) {
    module.def("resampled_noises", resamples, "first"_a, "count"_a, "total"_a, "learned"_a);
    py::class_<OwnedProblem>(module, "Problem")
        .def(py::init<py::handle, py::handle, py::handle, py::handle, py::handle, bool>(),
             "kernel"_a, "X"_a, "y"_a, "noise"_a = 0.0, "trend"_a = py::none(),
             "restricted"_a = false)
        .def("solve", &OwnedProblem::solve, "known"_a = py::none())
        .def("solve_with", &OwnedProblem::solve_with, "factor"_a, "keep"_a)
        .def("lay_out", &OwnedProblem::lay_out)
        .def("solve_sparse", &OwnedProblem::solve_sparse, "known"_a = py::none())
        .def("leave_out", &OwnedProblem::leave_out)
        .def("global_weights", &OwnedProblem::global_weights)
        .def("likelihood", &OwnedProblem::likelihood, "middle"_a = 0.0, "half"_a = 0.0,
             py::keep_alive<0, 1>())
        .def("subset_means", &OwnedProblem::subset_means)
        .def("weighted_average", &OwnedProblem::weighted_average);
}

} // namespace krigo::bindings
