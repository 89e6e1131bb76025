// Likelihoods and posterior densities of hyperparameters: their values, optima and draws.
#include <pybind11/stl.h>

#include "approximate/crossed.hpp"
#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// None stands for the kernel's own theta.
py::tuple evaluate(Likelihood& likelihood, const py::object& given, int order) {
    const Contiguous<double> array =
        given.is_none() ? Contiguous<double>(0) : Contiguous<double>(given);
    const std::span theta = span_of(array);
    if (!given.is_none() && std::ssize(theta) != likelihood.size())
        throw py::value_error("theta has not the correct number of entries. Should be " +
                              std::to_string(likelihood.size()) + "; given are " +
                              std::to_string(theta.size()));
    Evaluation result{-infinity, std::vector<double>(likelihood.size()), {}};
    if (std::ranges::none_of(theta, [](double value) { return std::isnan(value); }))
        without_gil(
            [&] { likelihood.evaluate(theta, static_cast<Order>(order), -infinity, result); });
    const py::object information =
        order == 2 ? py::object(to_array(engine().entries(result.information, likelihood.size())))
                   : py::none();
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

// `prior` has the arrays centre, scale, degrees and parent.
std::unique_ptr<PosteriorDensity> with_prior(Likelihood& likelihood, py::handle prior) {
    Keeper keep;
    const Input centre = keep(prior.attr("centre")), scale = keep(prior.attr("scale"), centre.rows),
                degrees = keep(prior.attr("degrees"), centre.rows),
                parent = keep(prior.attr("parent"), centre.rows);
    require(centre.rows >= likelihood.size() && centre.data && scale.data && degrees.data &&
                parent.data,
            "The prior does not match theta.");
    Prior result;
    for (Index i = 0; i < centre.rows; ++i) {
        result.entries.push_back(
            {centre(i, 0), scale(i, 0), degrees(i, 0), static_cast<Index>(parent(i, 0))});
        require(result.entries.back().parent < centre.rows, "The prior does not match theta.");
    }
    return std::make_unique<PosteriorDensity>(likelihood, std::move(result));
}

std::unique_ptr<CrossedLikelihood> crossed(Likelihood& first, Likelihood& second,
                                           Likelihood& common) {
    require(first.size() == second.size() && first.size() == common.size(),
            "The likelihoods do not share theta.");
    return std::make_unique<CrossedLikelihood>(first, second, common);
}

Laplace laplace(PosteriorDensity& density, const Contiguous<double>& mode) {
    require(mode.size() == density.size(), "The mode does not match theta.");
    return without_gil([&, theta = span_of(mode)] { return engine().laplace(density, theta); });
}

py::array sample(PosteriorDensity& density, py::handle mode, py::handle bounds, py::handle normals,
                 py::handle uniforms, Index steps) {
    Keeper keep;
    const Index p = density.size();
    const Chain chain{keep(mode, p), keep(bounds, p), keep(normals), keep(uniforms), steps};
    require(chain.start.cols == 1 && chain.bounds.cols == 2 && chain.normals.cols == p &&
                chain.uniforms.cols == 2 && chain.uniforms.rows == chain.normals.rows && steps > 0,
            "The chain does not match theta.");
    py::array_t<double> draws({chain.normals.rows, p});
    without_gil([&, out = view_of<double>(draws)] { engine().sample(density, chain, out); });
    return draws;
}

} // namespace

void bind_search(py::module_& module) {
    py::class_<Likelihood>(module, "Likelihood")
        .def("evaluate", evaluate)
        .def("maximize", maximize);
    py::class_<CrossedLikelihood, Likelihood>(module, "CrossedLikelihood")
        .def(py::init(&crossed), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
             py::keep_alive<1, 4>());
    py::class_<Optimum>(module, "Optimum")
        .def_property_readonly("theta",
                               [](const Optimum& self) {
                                   return py::array_t<double>(std::ssize(self.theta),
                                                              self.theta.data());
                               })
        .def_readonly("value", &Optimum::value)
        .def_readonly("evaluations", &Optimum::evaluations)
        .def_readonly("dropped", &Optimum::dropped);
    py::class_<Laplace>(module, "Laplace")
        .def_readonly("log_evidence", &Laplace::log_evidence)
        .def_readonly("parameters", &Laplace::parameters);
    py::class_<PosteriorDensity, Likelihood>(module, "PosteriorDensity")
        .def(py::init(&with_prior), "likelihood"_a, "prior"_a, py::keep_alive<1, 2>())
        .def("laplace", laplace)
        .def("sample", sample, "mode"_a, "bounds"_a, "normals"_a, "uniforms"_a, "steps"_a);
}

} // namespace krigo::bindings
