#include "platform/cores.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "platform/system.hpp"

namespace krigo {
namespace {

int limit_from_environment() noexcept {
    const char* text = std::getenv("OMP_NUM_THREADS");
    const long limit = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    return limit > 0 && limit < max_threads ? static_cast<int>(limit) : max_threads;
}

std::atomic<int> thread_limit{limit_from_environment()};
int cpu_quota = max_threads;
std::vector<int> all_places;

int allowed_cores() {
    static const auto present = static_cast<int>(std::thread::hardware_concurrency());
    const int known =
        all_places.empty() ? system::allowed_cores() : static_cast<int>(all_places.size());
    return std::clamp(known > 0 ? known : present, 1, cpu_quota);
}

} // namespace

int thread_count() { return std::min(thread_limit.load(), allowed_cores()); }

// All cores means no limit, so that restoring a count leaves later changes of affinity in force.
void set_thread_limit(int limit) {
    thread_limit = limit >= allowed_cores() ? max_threads : std::clamp(limit, 1, max_threads);
}

void set_cores(int quota, const std::vector<int>& places) {
    cpu_quota = std::max(quota, 1);
    all_places = places;
}

void use_all_cores() {
    if (!all_places.empty()) system::run_on(all_places);
}

} // namespace krigo

// threadpoolctl finds the pool by these names.
extern "C" {
KRIGO_EXPORT int krigo_get_num_threads() { return krigo::thread_count(); }
KRIGO_EXPORT void krigo_set_num_threads(int n) { krigo::set_thread_limit(n); }
}
