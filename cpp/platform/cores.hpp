// How many threads the core may use, and where they may run.
#pragma once

#include <vector>

namespace krigo {

inline constexpr int max_threads = 256;

// The least of the limit (at first OMP_NUM_THREADS), the quota and the allowed cores.
int thread_count();
void set_thread_limit(int limit);

// Call before any job. `quota` is the processor time that a container grants, in cores. If `places`
// lists any cores, they are the allowed ones: the calling thread's affinity is then not the user's
// choice, but that of an OpenMP runtime which has pinned it.
void set_cores(int quota, const std::vector<int>& places);

// Frees a new thread from the pinning that it has inherited.
void use_all_cores();

} // namespace krigo
