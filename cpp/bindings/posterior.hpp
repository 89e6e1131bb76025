// What every posterior shows to Python: predictions, and the arrays that they go into.
#pragma once

#include "bindings/convert.hpp"

namespace krigo::bindings {

class OwnedPosterior {
public:
    OwnedPosterior(const OwnedPosterior&) = delete;
    OwnedPosterior& operator=(const OwnedPosterior&) = delete;
    virtual ~OwnedPosterior() = default;

    // Returns the mean, or (mean, spread, whether a variance was negative).
    py::object predict(py::array X, int kind, const py::object& mean_out,
                       const py::object& spread_out) const;

protected:
    OwnedPosterior() = default;

    // `inputs` and `response` have a centre and a scale, as in Units.
    Fitted read_fit(py::handle kernel, py::handle X, py::handle trend, const Solution& solution,
                    py::handle inputs, py::handle response);
    // Converts X only if it does not hold aligned floats.
    FloatView read_queries(py::array& X) const;
    py::array result(const py::object& given, Index rows) const;
    // The slopes of the mean and, if asked, of the std: each (m, d, t).
    py::list slopes(const DifferentiablePosterior& posterior, py::array X, int kind) const;
    void require_factor() const { require(solves_, "L_ does not match X_train_."); }

    Keeper keep_;
    const Posterior* posterior_ = nullptr; // the subclass owns it
    Index rows_ = 0, inputs_ = 0, targets_ = 0;
    bool single_ = false, solves_ = true, may_be_brief_ = true;
};

void bind_exact_posteriors(py::module_& module);
void bind_patched_posterior(py::module_& module);

} // namespace krigo::bindings
