// Instruction sets, threads and interrupts.
#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "platform/threads.hpp"

namespace krigo::bindings {
namespace {

unsigned long main_thread = 0;

void check_signals() {
    if (PyThread_get_thread_ident() != main_thread) return; // only it receives them
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// Python tasks on the core's own pool: they share its thread limit with the native work inside
// them.
void for_each_task(const py::function& task, Index count) {
    auto body = [&](Tasks& tasks) {
        // Python halts the threads that it knows at its exit, but would let a new one in.
        if (tasks.seat() > 0 && Py_IsFinalizing() != 0) return;
        const py::gil_scoped_acquire gil;
        for (Index i = 0; tasks.next(i); span::enter_core()) {
            span::leave_core();
            task(i);
        }
    };
    const auto call = [](void* context, Tasks& tasks) {
        (*static_cast<decltype(body)*>(context))(tasks);
    };
    without_gil([&] { run_job(count, std::min<Index>(count, max_threads), call, &body); });
}

} // namespace

void bind_runtime(py::module_& module) {
    main_thread =
        py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
    system::in_forked_child([] { main_thread = PyThread_get_thread_ident(); });
    set_interrupt_check(check_signals);

    py::list available;
    for (const Engine* candidate : available_engines()) available.append(candidate->name);
    module.attr("available_isas") = available;
    module.attr("isa") = engine().name;
    module.def("thread_count", thread_count);
    module.def("set_cores", set_cores, "quota"_a, "places"_a);
    module.def("start_span", span::start);
    module.def("stop_span", [] {
        const auto [work, path] = span::stop();
        return py::make_tuple(work, path);
    });
    module.def("for_each_task", for_each_task);
    module.def("saturate", engine().saturate, py::call_guard<py::gil_scoped_release>());
}

} // namespace krigo::bindings
