#include "bindings/posterior.hpp"

namespace krigo::bindings {
namespace {

void check_queries(const py::array& X, Index inputs) {
    if (X.ndim() != 2 || X.shape(0) == 0 || X.shape(1) != inputs)
        throw py::value_error(
            py::str("Expected a 2D array with at least one row and {} features, got shape {}.")
                .format(inputs, X.attr("shape")));
}

// `given`, checked, or else a new array. One target gives a vector.
py::array result_array(const py::object& given, Index rows, Index targets, bool single) {
    const py::dtype type = single ? py::dtype::of<float>() : py::dtype::of<double>();
    if (given.is_none())
        return targets == 1 ? py::array(type, rows) : py::array(type, {rows, targets});
    require(py::isinstance<py::array>(given), "out must hold NumPy arrays.");
    const auto array = py::reinterpret_borrow<py::array>(given);
    require(holds_floats(array) && array.itemsize() == type.itemsize(),
            "out must have the predictor's dtype.");
    require(array.writeable(), "out is read-only.");
    require(array.ndim() == (targets == 1 ? 1 : 2) && array.shape(0) == rows &&
                array.size() == rows * targets,
            "out must have the shape of the result.");
    return array;
}

} // namespace

py::object OwnedPosterior::predict(py::array X, int kind, const py::object& mean_out,
                                   const py::object& spread_out) const {
    const FloatView queries = read_queries(X);
    const py::array mean = result(mean_out, queries.rows);
    Prediction out{float_view(mean), {}, static_cast<Spread>(kind)};
    py::object spread;
    if (out.kind != Spread::none) {
        require_factor();
        const py::array array = result(spread_out, queries.rows);
        out.spread = float_view(array);
        spread = array;
    }
    // Handing the GIL over would cost a few microseconds of work more than it could gain.
    const bool brief =
        may_be_brief_ && queries.rows * rows_ * (spread ? 16 + rows_ / 8 : 8) < 20000;
    const auto work = [&] { return posterior_->predict(queries, out); };
    const bool negative = brief ? work() : without_gil(work);
    return spread ? py::object(py::make_tuple(mean, spread, negative)) : py::object(mean);
}

Fitted OwnedPosterior::read_fit(py::handle kernel, py::handle X, py::handle trend,
                                const Solution& solution, py::handle inputs, py::handle response) {
    const Input points = keep_(X);
    rows_ = points.rows;
    inputs_ = points.cols;
    targets_ = solution.trend.coefficients.rows;
    require(rows_ > 0 && targets_ > 0, "The model has no training data.");
    Fitted fit{parse_kernel(kernel, inputs_, keep_),
               points,
               parse_trend(trend, inputs_),
               solution.trend,
               {keep_(inputs.attr("centre"), inputs_), keep_(inputs.attr("scale"), inputs_),
                keep_(response.attr("centre"), targets_), keep_(response.attr("scale"), targets_)}};
    require(bool(fit.units.x_mean) == bool(fit.units.x_scale), "Expected both a mean and a scale.");
    const Index terms = fit.trend.size();
    require(fit.estimate.coefficients.cols == terms && fit.estimate.whitener.rows == terms &&
                fit.estimate.whitener.cols == terms,
            "The trend does not match its coefficients.");
    return fit;
}

FloatView OwnedPosterior::read_queries(py::array& X) const {
    check_queries(X, inputs_);
    if (!holds_floats(X)) X = Array<double>(X);
    return float_view(X);
}

py::array OwnedPosterior::result(const py::object& given, Index rows) const {
    return result_array(given, rows, targets_, single_);
}

py::list OwnedPosterior::slopes(const DifferentiablePosterior& posterior, py::array X,
                                int kind) const {
    const FloatView queries = read_queries(X);
    const auto spread = static_cast<Spread>(kind);
    const bool with_std = spread != Spread::none;
    if (with_std) require_factor();
    py::list arrays;
    const auto add = [&] {
        py::array_t<double> array({queries.rows, inputs_, targets_});
        arrays.append(array);
        return Output{array.mutable_data(), queries.rows, inputs_ * targets_, inputs_ * targets_};
    };
    const Output of_mean = add(), of_std = with_std ? add() : Output{};
    without_gil([&] { posterior.gradient(queries, spread, of_mean, of_std); });
    return arrays;
}

void bind_posterior(py::module_& module) {
    py::classh<OwnedPosterior>(module, "Posterior").def("predict", &OwnedPosterior::predict);
    module.def("check_queries", check_queries);
    module.def("result_array", result_array);
    bind_exact_posteriors(module);
    bind_patched_posterior(module);
}

} // namespace krigo::bindings
