#include "bindings/convert.hpp"

PYBIND11_MODULE(_core, module) {
    using namespace krigo::bindings;
    module.doc() = "krigo's native core. Private: it may change in any release.";
    bind_runtime(module);
    bind_kernels(module);
    bind_waves(module);
    bind_factor(module);
    bind_solutions(module);
    bind_search(module);
    bind_mixture(module);
    bind_fitting(module);
    bind_layout(module);
    bind_posterior(module);
    bind_device(module);
}
