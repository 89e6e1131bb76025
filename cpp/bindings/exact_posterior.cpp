// The posteriors of an exact solution, in float64 and in float32.
#include "bindings/posterior.hpp"

namespace krigo::bindings {
namespace {

using Shared = std::shared_ptr<const ExactSolution>;

class OfExactSolution : public OwnedPosterior {
protected:
    ExactFit read_exact(py::handle kernel, py::handle X, py::handle trend, const Shared& solution,
                        py::handle inputs, py::handle response) {
        ExactFit fit{read_fit(kernel, X, trend, *solution, inputs, response), solution};
        const Index terms = fit.trend.size();
        require(solution->alpha.cols == rows_ && solution->alpha.rows == targets_,
                "The model's arrays do not have matching shapes.");
        require(solution->whitened.rows == terms &&
                    (terms == 0 || solution->whitened.cols == rows_),
                "The trend does not match the training rows.");
        solves_ = solution->factor != nullptr && solution->factor->size() == rows_;
        return fit;
    }
};

class ExactPosterior final : public OfExactSolution {
public:
    ExactPosterior(py::handle kernel, py::handle X, py::handle trend, const Shared& solution,
                   py::handle inputs, py::handle response)
        : joint_(
              engine().exact_posterior(read_exact(kernel, X, trend, solution, inputs, response))) {
        posterior_ = joint_.get();
    }

    py::list gradient(const py::array& X, int kind) const { return slopes(*joint_, X, kind); }

    py::array covariance(py::array X, bool noisy, double factor) const {
        const FloatView queries = read_queries(X);
        return matrix(queries.rows, queries.rows,
                      [&](Output out) { joint_->covariance(queries, noisy, factor, out); });
    }

    py::array weights(py::array X) const {
        const FloatView queries = read_queries(X);
        return matrix(queries.rows, rows_, [&](Output out) { joint_->weights(queries, out); });
    }

private:
    template <class Fill>
    py::array matrix(Index rows, Index cols, Fill fill) const {
        require_factor();
        py::array_t<double> array({rows, cols});
        without_gil([&, out = view_of<double>(array)] { fill(out); });
        return array;
    }

    std::unique_ptr<JointPosterior> joint_;
};

class SinglePosterior final : public OfExactSolution {
public:
    SinglePosterior(py::handle kernel, py::handle X, py::handle trend, const Shared& solution,
                    py::handle inputs, py::handle response) {
        ExactFit fit = read_exact(kernel, X, trend, solution, inputs, response);
        require_factor();
        rounded_ = without_gil([&] { return engine().single_posterior(std::move(fit)); });
        posterior_ = rounded_.get();
        single_ = true;
    }

private:
    std::unique_ptr<Posterior> rounded_;
};

template <class Bound>
auto bind(py::module_& module, const char* name) {
    return py::classh<Bound, OwnedPosterior>(module, name)
        .def(py::init<py::handle, py::handle, py::handle, const Shared&, py::handle, py::handle>(),
             "kernel"_a, "X"_a, "trend"_a, "solution"_a.none(false), "inputs"_a, "response"_a);
}

} // namespace

void bind_exact_posteriors(py::module_& module) {
    bind<ExactPosterior>(module, "ExactPosterior")
        .def("gradient", &ExactPosterior::gradient)
        .def("covariance", &ExactPosterior::covariance)
        .def("weights", &ExactPosterior::weights);
    bind<SinglePosterior>(module, "SinglePosterior");
}

} // namespace krigo::bindings
