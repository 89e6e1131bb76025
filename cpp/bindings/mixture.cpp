// Transforms of the response, and mixtures of transformed normal distributions.
#include "model/mixture.hpp"

#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "model/bent_response.hpp"
#include "model/improvement.hpp"

namespace krigo::bindings {
namespace {

Transform checked(double pole, double gain, double rate, double least, double most) {
    require(std::isfinite(pole + gain + rate + most) && gain * rate > 0 && 0 < least &&
                least < most,
            "The transform of the response is invalid.");
    return {pole, gain, rate, least, most};
}

// The one that a likelihood of y applies at this strength.
Transform bent(const Array<double>& y, double middle, double half, double strength) {
    const Input values = view_of<const double>(y);
    std::vector<double> z(values.rows), tangent(values.rows);
    const double scale = bend_response(values, {middle, half}, strength, z.data(), tangent.data());
    const Bend bend(middle, half, strength);
    return checked(bend.pole(), bend.rate(), bend.rate() / scale, bend.least(), bend.most());
}

py::dict fields(const Transform& self) {
    if (self.is_identity()) return {};
    return py::dict("pole"_a = self.pole, "gain"_a = self.gain, "rate"_a = self.rate,
                    "least"_a = self.least, "most"_a = self.most);
}

template <double (Transform::*Map)(double) const>
py::array elementwise(const Transform& self, const Contiguous<double>& values) {
    py::array_t<double> out(std::vector(values.shape(), values.shape() + values.ndim()));
    const auto work = [&, in = span_of(values), first = out.mutable_data()] {
        std::ranges::transform(in, first, [&](double value) { return (self.*Map)(value); });
    };
    values.size() < 10000 ? work() : without_gil(work);
    return out;
}

// The views of means and stds, checked against the mixture.
std::pair<Input, Input> read(const Mixture& mixture, py::handle means, py::handle stds,
                             Keeper& keep) {
    const std::pair views(keep(means), keep(stds));
    require(views.first.rows == std::ssize(mixture.components) && views.first.rows > 0 &&
                views.second.rows == views.first.rows && views.second.cols == views.first.cols,
            "Expected a row of means and of stds for each component.");
    return views;
}

py::array moments(const Mixture& mixture, py::handle means, py::handle stds) {
    Keeper keep;
    const auto views = read(mixture, means, stds, keep);
    py::array_t<double> out({Index{2}, views.first.cols});
    without_gil(
        [&, view = view_of<double>(out)] { mixture.moments(views.first, views.second, view); });
    return out;
}

py::array quantiles(const Mixture& mixture, py::handle means, py::handle stds, py::handle levels) {
    Keeper keep;
    const auto views = read(mixture, means, stds, keep);
    const Input pairs = keep(levels);
    require(pairs.cols == 2, "Expected each level with its normal quantile.");
    py::array_t<double> out({views.first.cols, pairs.rows});
    without_gil([&, view = view_of<double>(out)] {
        mixture.quantiles(views.first, views.second, pairs, view);
    });
    return out;
}

py::array distances(const Contiguous<double>& atoms, const Array<double>& shares) {
    require(atoms.ndim() == 3 && atoms.shape(1) == shares.size() && atoms.shape(2) > 0 &&
                shares.ndim() == 1,
            "Expected atoms (k, m, q) and m shares.");
    const Index k = atoms.shape(0), q = atoms.shape(2);
    py::array_t<double> out({k, k});
    without_gil([=, data = atoms.data(), by_row = view_of<const double>(shares),
                 view = view_of<double>(out)] { mean_distances(data, k, q, by_row, view); });
    return out;
}

py::array worth(py::handle means, py::handle stds, int sign, py::handle levels, py::handle noises,
                py::handle floors, py::handle widenings, py::handle weights) {
    Keeper keep;
    const Input centres = keep(means), spreads = keep(stds, centres.rows), of_parts = keep(weights);
    const Index k = centres.rows;
    require(k > 0 && spreads.cols == centres.cols && of_parts.cols == 1,
            "Expected a row of means and of stds for each component.");
    const Aim aim{
        sign,    keep(levels, k), keep(noises, k), keep(floors, k), keep(widenings, of_parts.rows),
        of_parts};
    py::array_t<double> out({1 + 2 * k, centres.cols});
    without_gil([&, view = view_of<double>(out)] { improvement(aim, centres, spreads, view); });
    return out;
}

} // namespace

void bind_mixture(py::module_& module) {
    py::class_<Transform>(module, "Transform")
        .def(py::init<>())
        .def(py::init(&checked), "pole"_a, "gain"_a, "rate"_a, "least"_a, "most"_a)
        .def_static("bent", bent, "y"_a, "middle"_a, "half"_a, "strength"_a)
        .def_readonly("rate", &Transform::rate)
        .def_readonly("pole", &Transform::pole)
        .def_readonly("gain", &Transform::gain)
        .def_readonly("least", &Transform::least)
        .def("fields", fields)
        .def("forward", elementwise<&Transform::forward>)
        .def("slope", elementwise<&Transform::slope>)
        .def("inverse", elementwise<&Transform::inverse>)
        .def(py::pickle([](const Transform& self) { return py::make_tuple(fields(self)); },
                        [](const py::tuple& state) {
                            return py::type::of<Transform>()(**state[0]).cast<Transform>();
                        }));
    py::class_<Mixture>(module, "Mixture")
        .def(py::init(
                 [](const std::vector<double>& weights, const std::vector<Transform>& transforms) {
                     require(weights.size() == transforms.size(),
                             "Expected a weight for each transform.");
                     Mixture mixture;
                     for (std::size_t k = 0; k < weights.size(); ++k)
                         mixture.components.push_back({weights[k], transforms[k]});
                     return mixture;
                 }),
             "weights"_a, "transforms"_a)
        .def("moments", moments)
        .def("quantiles", quantiles);
    module.def("improvement", worth, "means"_a, "stds"_a, "sign"_a, "levels"_a, "noises"_a,
               "floors"_a, "widenings"_a, "weights"_a);
    module.def("mean_distances", distances);
}

} // namespace krigo::bindings
