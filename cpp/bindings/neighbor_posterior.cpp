// The posterior that predicts from nearest neighbours.
#include "bindings/posterior.hpp"

namespace krigo::bindings {
namespace {

class NeighborPosterior final : public OwnedPosterior {
public:
    NeighborPosterior(py::handle kernel, py::handle X, py::handle trend, const Solution& solution,
                      py::handle inputs, py::handle response, py::handle y, py::handle noise,
                      py::handle metric, Index neighbors) {
        NeighborFit fit{read_fit(kernel, X, trend, solution, inputs, response), keep_(y, rows_),
                        keep_(noise, rows_), keep_(metric, inputs_), neighbors};
        require(targets_ == 1 && neighbors > 0, "Expected one target and at least one neighbour.");
        local_ = without_gil([&] { return engine().neighbor_posterior(std::move(fit)); });
        posterior_ = local_.get();
    }

    py::list gradient(const py::array& X, bool with_std) const {
        return slopes(*local_, X, with_std);
    }

    py::tuple leave_out(const Contiguous<Index>& rows, const Contiguous<Index>& groups) const {
        const auto in_range = [&](Index row) { return 0 <= row && row < rows_; };
        require(groups.size() == rows_ && std::ranges::all_of(span_of(rows), in_range),
                "The rows or groups do not match the model.");
        const py::array mean = result(py::none(), rows.size()),
                        std = result(py::none(), rows.size());
        const Prediction out{float_view(mean), float_view(std), Spread::noisy};
        without_gil([&, chosen = span_of(rows), labels = span_of(groups)] {
            local_->leave_out(chosen, labels, out);
        });
        return py::make_tuple(mean, std);
    }

private:
    std::unique_ptr<LocalPosterior> local_;
};

} // namespace

void bind_neighbor_posterior(py::module_& module) {
    using py::handle;
    py::classh<NeighborPosterior, OwnedPosterior>(module, "NeighborPosterior")
        .def(py::init<handle, handle, handle, const Solution&, handle, handle, handle, handle,
                      handle, Index>(),
             "kernel"_a, "X"_a, "trend"_a, "solution"_a, "inputs"_a, "response"_a, "y"_a, "noise"_a,
             "metric"_a, "neighbors"_a)
        .def("gradient", &NeighborPosterior::gradient)
        .def("leave_out", &NeighborPosterior::leave_out);
}

} // namespace krigo::bindings
