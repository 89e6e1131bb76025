// One pool for the process. Jobs may nest and may come from several threads at once; an idle
// worker joins any open job. It is not OpenMP because GNU OpenMP hangs in a forked child.
//
// Answers do not depend on the number of threads: callers cut work into tasks by its size alone,
// and add partial sums in task order.
#pragma once

#include <array>
#include <memory>

#include "platform/arrays.hpp"
#include "platform/cores.hpp"
#include "platform/span.hpp"
#include "platform/system.hpp"

namespace krigo {

// Short length scales fill a matrix with tiny numbers, whose products are denormal and, on many
// processors, a hundred times slower. This rounds them to zero until the end of the scope.
class FlushDenormals {
public:
    FlushDenormals() : saved_(system::flush_denormals(true)) {}
    ~FlushDenormals() { system::flush_denormals(saved_); }
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;

private:
    bool saved_;
};

// How many threads work should be cut up for, where the cut does not change the rounding.
int expected_threads();

// Throws if the user has interrupted, or if another thread of an enclosing job has failed.
void checkpoint();
// `check` is called from checkpoint() every 50 ms, on threads that the pool did not start.
void set_interrupt_check(void (*check)());

// One turn of a wait for another thread; `turns` starts at zero.
void back_off(int& turns);

struct Job;

// One thread's share of a job. Tasks are handed out in ascending order, so a task may wait for an
// earlier one.
class Tasks {
public:
    Tasks(Job& job, int seat) : job_(&job), seat_(seat) {}
    bool next(Index& task);
    int seat() const { return seat_; } // distinct among the threads of a job, below max_threads

private:
    Job* job_;
    int seat_;
};

// Calls body(context, tasks) on up to `threads` threads, this one among them, and rethrows the
// first exception. Each further thread that is asked for stands for more work.
void run_job(Index tasks, Index threads, void (*body)(void*, Tasks&), void* context);

// Calls body(tasks) on as many threads as `flops` of work can pay for.
template <class Body>
void parallel(Index tasks, double flops, Body body) {
    constexpr double flops_per_thread = 6e5; // about ten microseconds
    const auto threads = static_cast<Index>(std::min(flops / flops_per_thread, 1e9));
    const auto call = [](void* context, Tasks& share) {
        const FlushDenormals flush;
        (*static_cast<Body*>(context))(share);
    };
    run_job(tasks, threads, call, &body);
}

// Calls body(task, seat) for each task.
template <class Body>
void parallel_for(Index tasks, double flops, Body body) {
    parallel(tasks, flops, [&](Tasks& share) {
        for (Index task = 0; share.next(task);) body(task, share.seat());
    });
}

// Calls body(range) for runs of rows that together cover them all.
template <class Body>
void parallel_runs(Index rows, double flops_per_row, Body body) {
    constexpr Index stride = 256;
    parallel_for(
        ceil_div(rows, stride), flops_per_row * static_cast<double>(rows),
        [&](Index task, int) { body(Range{task * stride, std::min((task + 1) * stride, rows)}); });
}

// Workspaces that outlive a job, each made when its seat is first taken.
template <class Workspace>
class PerSeat {
public:
    template <class... Arguments>
    Workspace& at(int seat, const Arguments&... arguments) {
        if (!seats_[seat]) seats_[seat] = std::make_unique<Workspace>(arguments...);
        return *seats_[seat];
    }

private:
    std::array<std::unique_ptr<Workspace>, max_threads> seats_;
};

} // namespace krigo
