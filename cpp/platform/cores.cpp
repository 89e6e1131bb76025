#include "platform/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

namespace krigo {
namespace {

int limit_from_environment() noexcept {
    const char* text = std::getenv("OMP_NUM_THREADS");
    const long limit = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    return limit > 0 && limit < max_threads ? static_cast<int>(limit) : max_threads;
}

std::atomic<int> thread_limit{limit_from_environment()};
int cpu_quota = max_threads;

#ifdef __linux__
cpu_set_t all_places;
#endif

int allowed_cores() {
#ifdef __linux__
    cpu_set_t allowed = all_places;
    if (CPU_COUNT(&allowed) > 0 || sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return std::min(cpu_quota, CPU_COUNT(&allowed));
#endif
    return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, cpu_quota);
}

} // namespace

int thread_count() { return std::min(thread_limit.load(), allowed_cores()); }

// All cores means no limit, so that restoring a count leaves later changes of affinity in force.
void set_thread_limit(int limit) {
    thread_limit = limit >= allowed_cores() ? max_threads : std::clamp(limit, 1, max_threads);
}

void set_cores(int quota, [[maybe_unused]] const std::vector<int>& places) {
    cpu_quota = std::max(quota, 1);
#ifdef __linux__
    for (const int core : places) CPU_SET(core, &all_places);
#endif
}

void use_all_cores() {
#ifdef __linux__
    if (CPU_COUNT(&all_places) > 0) sched_setaffinity(0, sizeof all_places, &all_places);
#endif
}

} // namespace krigo

// threadpoolctl finds the pool by these names.
extern "C" {
[[gnu::visibility("default")]] int krigo_get_num_threads() { return krigo::thread_count(); }
[[gnu::visibility("default")]] void krigo_set_num_threads(int n) { krigo::set_thread_limit(n); }
}
