// Problems, their likelihoods, and the search for hyperparameters.
#include "bindings/convert.hpp"

namespace krigo::bindings {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// With `sets`, the problem is Vecchia's approximation.
class OwnedProblem {
public:
    OwnedProblem(py::handle kernel, py::handle X, py::handle Y, py::handle noise, py::handle trend,
                 bool restricted, const py::object& sets)
        : restricted_(restricted) {
        problem_.X = keep_(X);
        require(problem_.X.rows > 0, "X needs at least one row.");
        problem_.Y = keep_(Y, problem_.X.rows);
        problem_.noise = keep_(noise, problem_.X.rows);
        require(problem_.Y.cols > 0 && problem_.noise.cols == 1,
                "Expected targets, and one noise level a row.");
        problem_.kernel = parse_kernel(kernel, problem_.X.cols, keep_);
        problem_.trend = parse_trend(trend, problem_.X.cols);
        if (sets.is_none()) return;
        sets_array_ = Array<Index>(sets);
        sets_ = view_of<const Index>(sets_array_.cast<py::array>());
    }

    Factor<double> factorize(const Factor<double>* known) const {
        require(known == nullptr || known->size() <= problem_.X.rows,
                "L_ has more rows than X_train_.");
        return without_gil([&] { return engine().factorize(problem_, known); });
    }

    py::tuple solve(const Factor<double>* L) const {
        require(sets_ || (L != nullptr && L->size() == problem_.X.rows),
                "L_ does not match X_train_.");
        const Solution solution = without_gil([&] {
            return sets_ ? engine().vecchia_solve(problem_, sets_, restricted_)
                         : engine().solve(problem_, *L, restricted_);
        });
        return py::make_tuple(to_array(solution.alpha).attr("T"),
                              to_array(solution.trend.coefficients),
                              to_array(solution.trend.whitener), to_array(solution.whitened),
                              to_array(solution.correction), solution.log_likelihood);
    }

    std::unique_ptr<Likelihood> likelihood() const {
        return sets_ ? engine().vecchia_likelihood(problem_, sets_, restricted_)
                     : engine().exact_likelihood(problem_, restricted_);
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
    bool restricted_;
    py::object sets_array_;
    Neighborhoods sets_;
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

py::list maximize(Likelihood& likelihood, py::handle starts, py::handle bounds, double tolerance,
                  double margin) {
    Keeper keep;
    const Search search{keep(starts), keep(bounds, likelihood.size()), tolerance, margin};
    require(likelihood.size() > 0 && search.starts.cols == likelihood.size() &&
                search.bounds.cols == 2,
            "The starts and bounds do not match theta.");
    for (Index i = 0; i < likelihood.size(); ++i)
        require(search.bounds(i, 0) <= search.bounds(i, 1),
                "The bounds of a hyperparameter must be positive, the lower one first.");
    py::list optima;
    for (const Optimum& optimum :
         without_gil([&] { return engine().maximize(likelihood, search); }))
        optima.append(py::make_tuple(py::array_t<double>(likelihood.size(), optimum.theta.data()),
                                     optimum.value, optimum.evaluations, optimum.dropped));
    return optima;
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
    py::class_<OwnedProblem>(module, "Problem")
        .def(py::init<py::handle, py::handle, py::handle, py::handle, py::handle, bool,
                      const py::object&>())
        .def("factorize", &OwnedProblem::factorize)
        .def("solve", &OwnedProblem::solve)
        .def("likelihood", &OwnedProblem::likelihood, py::keep_alive<0, 1>())
        .def("subset_means", &OwnedProblem::subset_means)
        .def("weighted_average", &OwnedProblem::weighted_average);
    module.def("conditioning_sets", conditioning_sets);
}

} // namespace krigo::bindings
