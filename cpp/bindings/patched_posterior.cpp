// The posterior of the approximation.
#include "bindings/posterior.hpp"

namespace krigo::bindings {
namespace {

class OwnedPatches final : public OwnedPosterior {
public:
    OwnedPatches(py::handle kernel, py::handle X, py::handle trend,
                 const std::shared_ptr<const SparseSolution>& solution, py::handle inputs,
                 py::handle response, py::handle y, py::handle noise, py::handle inducing,
                 py::handle cells, Index kept) {
        PatchedFit fit;
        static_cast<Fitted&>(fit) = read_fit(kernel, X, trend, *solution, inputs, response);
        fit.solution = solution;
        fit.inducing = keep_.inducing(inducing, inputs_);
        fit.y = keep_(y, rows_);
        fit.noise = keep_(noise, rows_);
        fit.metric = keep_(cells.attr("metric"), inputs_);
        fit.centres = keep_(cells.attr("centres"));
        fit.patches = keep_.lists(cells.attr("patches"), rows_);
        fit.kept = kept;
        require_solution(*solution, fit.inducing, fit.trend, fit.y.cols);
        require(fit.centres.rows == fit.patches.size() && fit.centres.cols == inputs_ &&
                    fit.centres.rows > 0,
                "The cells do not match the model.");
        weights_ = solution->weights();
        solves_ = targets_ == 1;
        may_be_brief_ = false; // it may have to build an expert
        patched_ = without_gil([&] { return engine().patched_posterior(std::move(fit)); });
        posterior_ = patched_.get();
    }

    py::list gradient(const py::array& X, int kind) const { return slopes(*patched_, X, kind); }

    py::tuple simulate(py::array X, const Array<double>& normals) const {
        const FloatView queries = read_queries(X);
        const Input numbers = view_of<const double>(normals);
        require(numbers.rows == queries.rows + weights_, "The normals do not match the queries.");
        require_factor();
        const py::array mean = zeros(queries.rows, 1), draws = zeros(queries.rows, numbers.cols);
        without_gil([&, first = view_of<double>(mean), second = view_of<double>(draws)] {
            patched_->simulate(queries, numbers, first, second);
        });
        return py::make_tuple(mean, draws);
    }

    py::tuple weights(py::array X) const {
        const FloatView queries = read_queries(X);
        const py::array local = zeros(queries.rows, rows_), global = zeros(queries.rows, weights_);
        without_gil([&, first = view_of<double>(local), second = view_of<double>(global)] {
            patched_->weights(queries, first, second);
        });
        return py::make_tuple(local, global);
    }

private:
    std::unique_ptr<PatchedPosterior> patched_;
    Index weights_ = 0;
};

} // namespace

void bind_patched_posterior(py::module_& module) {
    using py::handle;
    py::classh<OwnedPatches, OwnedPosterior>(module, "PatchedPosterior")
        .def(py::init<handle, handle, handle, const std::shared_ptr<const SparseSolution>&, handle,
                      handle, handle, handle, handle, handle, Index>(),
             "kernel"_a, "X"_a, "trend"_a, "solution"_a.none(false), "inputs"_a, "response"_a,
             "y"_a, "noise"_a, "inducing"_a, "cells"_a, "kept"_a)
        .def("gradient", &OwnedPatches::gradient)
        .def("simulate", &OwnedPatches::simulate)
        .def("weights", &OwnedPatches::weights);
}

} // namespace krigo::bindings
