#include "platform/span.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace krigo::span {
namespace {

double clock() {
    const auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(time).count();
}

struct State {
    bool measured = false, in_core = false;
    double last = 0;
    Times core{};
    double outside = 0;
};
constinit State state{};

} // namespace

void start() { state = {true, false, clock()}; }

Times stop() {
    const Times core = now();
    state.measured = false;
    return {core.work + state.outside, core.path + state.outside};
}

bool is_measured() { return state.measured; }

Times now() {
    if (!state.measured) return {};
    const double before = std::exchange(state.last, clock()), seconds = state.last - before;
    (state.in_core ? state.core.work : state.outside) += seconds;
    if (state.in_core) state.core.path += seconds;
    return state.core;
}

void enter_core() {
    now();
    if (state.measured) state.in_core = true;
}

void leave_core() {
    now();
    if (state.measured) state.in_core = false;
}

void set_path(double time) {
    now();
    if (state.measured) state.core.path = time;
}

void wait_until(double time) { set_path(std::max(now().path, time)); }

} // namespace krigo::span
