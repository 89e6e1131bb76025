// Posteriors, and the arrays that their predictions go into.
#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

class OwnedPosterior {
public:
    // `trend` is None or (description, coefficients, whitener); `units` has the four arrays of
    // Units. `state` is (alpha, whitened, factor) of an exact model, or (y, noise, metric,
    // neighbours).
    OwnedPosterior(py::handle kernel, py::handle X, const py::tuple& state, py::handle trend,
                   const py::tuple& units, bool single)
        : single_(single) {
        const Input points = keep_(X), targets = keep_(state[0], points.rows);
        rows_ = points.rows;
        inputs_ = points.cols;
        targets_ = targets.cols;
        require(rows_ > 0 && targets_ > 0, "The model has no training data.");
        Fitted fit = read_fit(kernel, points, trend, units);
        if (state.size() == 4) {
            NeighborFit local{std::move(fit), targets, keep_(state[1], rows_),
                              keep_(state[2], inputs_), state[3].cast<Index>()};
            require(targets_ == 1 && local.neighbors > 0,
                    "Expected one target and at least one neighbour.");
            posterior_ = without_gil([&] { return engine().neighbor_posterior(std::move(local)); });
            return;
        }
        const Index terms = fit.trend.size();
        ExactFit exact{std::move(fit), targets, keep_(state[1], terms),
                       state[2].cast<std::shared_ptr<Factor<double>>>()};
        require(terms == 0 || exact.whitened.cols == rows_,
                "The trend does not match the training rows.");
        solves_ = exact.factor != nullptr && exact.factor->size() == rows_;
        if (!single) {
            posterior_ = engine().exact_posterior(std::move(exact));
            return;
        }
        require_factor();
        posterior_ = without_gil([&] { return engine().single_posterior(std::move(exact)); });
    }

    // Returns the mean, or (mean, spread, whether a variance was negative).
    py::object predict(py::array X, int kind, const py::object& mean_out,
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
        const bool brief = queries.rows * rows_ * (spread ? 16 + rows_ / 8 : 8) < 20000;
        const auto work = [&] { return posterior_->predict(queries, out); };
        const bool negative = brief ? work() : without_gil(work);
        return spread ? py::object(py::make_tuple(mean, spread, negative)) : py::object(mean);
    }

    py::tuple gradient(py::array X, bool with_std) const {
        const FloatView queries = read_queries(X);
        if (with_std) require_factor();
        const py::array_t<double> mean({queries.rows, inputs_ * targets_}),
            std({with_std ? queries.rows : 0, inputs_ * targets_});
        const Output of_mean = view_of<double>(mean),
                     of_std = with_std ? view_of<double>(std) : Output{};
        without_gil([&] { as<DifferentiablePosterior>().gradient(queries, of_mean, of_std); });
        return py::make_tuple(mean, std);
    }

    py::array covariance(py::array X, bool noisy, double factor) const {
        const FloatView queries = read_queries(X);
        return matrix(queries.rows, queries.rows, [&](Output out) {
            as<JointPosterior>().covariance(queries, noisy, factor, out);
        });
    }

    py::array weights(py::array X) const {
        const FloatView queries = read_queries(X);
        return matrix(queries.rows, rows_,
                      [&](Output out) { as<JointPosterior>().weights(queries, out); });
    }

    py::tuple leave_out(const Contiguous<Index>& rows, const Contiguous<Index>& groups) const {
        const auto in_range = [&](Index row) { return 0 <= row && row < rows_; };
        require(groups.size() == rows_ && std::ranges::all_of(span_of(rows), in_range),
                "The rows or groups do not match the model.");
        const py::array mean = result(py::none(), rows.size()),
                        std = result(py::none(), rows.size());
        const Prediction out{float_view(mean), float_view(std), Spread::noisy};
        without_gil([&, chosen = span_of(rows), labels = span_of(groups)] {
            as<LocalPosterior>().leave_out(chosen, labels, out);
        });
        return py::make_tuple(mean, std);
    }

private:
    Fitted read_fit(py::handle kernel, Input points, py::handle trend, const py::tuple& units) {
        Fitted fit{parse_kernel(kernel, inputs_, keep_),
                   points,
                   {},
                   {},
                   {},
                   {keep_(units[0], inputs_), keep_(units[1], inputs_), keep_(units[2], targets_),
                    keep_(units[3], targets_)}};
        require(bool(fit.units.x_mean) == bool(fit.units.x_scale),
                "Expected both a mean and a scale.");
        if (trend.is_none()) return fit;
        const auto parts = trend.cast<py::tuple>();
        fit.trend = parse_trend(parts[0], inputs_);
        fit.coefficients = keep_(parts[1], targets_);
        fit.whitener = keep_(parts[2], fit.trend.size());
        require(fit.coefficients.cols == fit.trend.size() && fit.whitener.cols == fit.trend.size(),
                "The trend does not match its coefficients.");
        return fit;
    }

    template <class Interface>
    const Interface& as() const {
        return dynamic_cast<const Interface&>(*posterior_);
    }

    void require_factor() const { require(solves_, "L_ does not match X_train_."); }

    // Converts X only if it does not hold aligned floats.
    FloatView read_queries(py::array& X) const {
        if (X.ndim() != 2 || X.shape(0) == 0 || X.shape(1) != inputs_)
            throw py::value_error(
                py::str("Expected a 2D array with at least one row and {} features, got shape {}.")
                    .format(inputs_, X.attr("shape")));
        if (!holds_floats(X)) X = Array<double>(X);
        return float_view(X);
    }

    // One target gives a vector.
    py::array result(const py::object& given, Index rows) const {
        const py::dtype type = single_ ? py::dtype::of<float>() : py::dtype::of<double>();
        if (given.is_none())
            return targets_ == 1 ? py::array(type, rows) : py::array(type, {rows, targets_});
        require(py::isinstance<py::array>(given), "out must hold NumPy arrays.");
        const auto array = py::reinterpret_borrow<py::array>(given);
        require(holds_floats(array) && array.itemsize() == type.itemsize(),
                "out must have the predictor's dtype.");
        require(array.writeable(), "out is read-only.");
        require(array.ndim() == (targets_ == 1 ? 1 : 2) && array.shape(0) == rows &&
                    array.size() == rows * targets_,
                "out must have the shape of the result.");
        return array;
    }

    template <class Fill>
    py::array matrix(Index rows, Index cols, Fill fill) const {
        require_factor();
        py::array_t<double> array({rows, cols});
        without_gil([&, out = view_of<double>(array)] { fill(out); });
        return array;
    }

    Keeper keep_;
    std::unique_ptr<Posterior> posterior_;
    Index rows_ = 0, inputs_ = 0, targets_ = 0;
    bool single_, solves_ = true;
};

} // namespace

void bind_posterior(py::module_& module) {
    py::class_<OwnedPosterior>(module, "Posterior")
        .def(py::init<py::handle, py::handle, const py::tuple&, py::handle, const py::tuple&,
                      bool>())
        .def("predict", &OwnedPosterior::predict)
        .def("gradient", &OwnedPosterior::gradient)
        .def("covariance", &OwnedPosterior::covariance)
        .def("weights", &OwnedPosterior::weights)
        .def("leave_out", &OwnedPosterior::leave_out);
}

} // namespace krigo::bindings
