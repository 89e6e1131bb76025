#include "platform/threads.hpp"

#include <pthread.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

namespace krigo {

struct Job {
    void (*body)(void*, Tasks&);
    void* context;
    Index tasks;
    const Job* parent;
    int seats = 1, seats_taken = 1; // guarded by the pool's mutex
    std::exception_ptr error{};     // written by whoever sets `failed`
    std::atomic<bool> failed{false};
    alignas(64) std::atomic<Index> cursor{0};
    std::atomic<int> helpers{0};

    void fail() {
        if (!failed.exchange(true)) error = std::current_exception();
    }
    bool descends_from(const Job* ancestor) const {
        return parent == ancestor || (parent != nullptr && parent->descends_from(ancestor));
    }
};

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

std::atomic<void (*)()> interrupt_check{nullptr};

struct ThreadState {
    const Job* job = nullptr; // the innermost that this thread works on
    bool is_worker = false, is_counted = false;
    Clock::duration::rep next_check = 0;
};
constinit thread_local ThreadState this_thread;

void take_part(Job& job, int seat) {
    const Job* outer = std::exchange(this_thread.job, &job);
    try {
        Tasks tasks(job, seat);
        job.body(job.context, tasks);
    } catch (const std::exception&) {
        job.fail();
    }
    this_thread.job = outer;
}

class Pool {
public:
    void run(Job& job, int threads) {
        const bool counted = std::exchange(this_thread.is_counted, true);
        if (!counted) ++busy_;
        open(job, threads);
        take_part(job, 0);
        {
            const std::scoped_lock lock(mutex_);
            std::erase(jobs_, &job);
        }
        await_helpers(job);
        if (!counted) --busy_;
        this_thread.is_counted = counted;
    }

private:
    void open(Job& job, int threads) {
        {
            const std::scoped_lock lock(mutex_);
            threads_ = threads;
            try {
                for (; workers_ < threads - 1; ++workers_) std::thread([this] { work(); }).detach();
            } catch (const std::system_error&) {
                threads_ = workers_ + 1; // the system has no more threads to give
            }
            jobs_.push_back(&job);
        }
        ++opened_;
        wake_.notify_all();
    }

    // Meanwhile, works on the jobs that those helpers have opened.
    void await_helpers(Job& job) {
        Index seen = -1;
        for (int turns = 0; job.helpers > 0; back_off(turns)) {
            if (const Index opened = opened_; std::exchange(seen, opened) != opened) {
                std::unique_lock lock(mutex_);
                while (help(lock, &job)) turns = 0;
            }
            try {
                checkpoint();
            } catch (const std::exception&) {
                job.fail();
            }
        }
    }

    // Joins one open job under `ancestor` (any job, if null), and says whether there was one.
    bool help(std::unique_lock<std::mutex>& lock, const Job* ancestor) {
        const auto found = std::ranges::find_if(jobs_, [&](const Job* job) {
            return job->seats_taken < job->seats && job->cursor < job->tasks &&
                   job->descends_from(ancestor);
        });
        if (found == jobs_.end()) return false;
        Job& job = **found;
        const int seat = job.seats_taken++, newly_busy = ancestor == nullptr ? 1 : 0;
        ++job.helpers;
        busy_ += newly_busy;
        lock.unlock();
        take_part(job, seat);
        busy_ -= newly_busy;
        --job.helpers; // the job may be gone after this
        lock.lock();
        return true;
    }

    void work() {
        this_thread.is_worker = this_thread.is_counted = true;
        use_all_cores();
        std::fesetenv(FE_DFL_ENV); // its creator may have been flushing denormals
        std::unique_lock lock(mutex_);
        for (bool idle = false;;) {
            const Index seen = opened_;
            if (busy_ < threads_ && help(lock, nullptr)) {
                idle = false;
            } else if (idle) {
                wake_.wait(lock);
                idle = false;
            } else { // an optimiser's next job comes sooner than a sleeping thread wakes
                lock.unlock();
                const auto deadline = Clock::now() + 500us;
                for (int turns = 0; opened_ == seen && Clock::now() < deadline;) back_off(turns);
                idle = opened_ == seen;
                lock.lock();
            }
        }
    }

    std::mutex mutex_;
    std::condition_variable wake_;
    std::vector<Job*> jobs_;
    int workers_ = 0, threads_ = 1;
    std::atomic<int> busy_{0};
    alignas(64) std::atomic<Index> opened_{0};
};

// Never destroyed, since workers outlive main(). A forked child has none of the parent's threads
// and may have inherited a held mutex, so it starts a pool of its own.
Pool& pool() {
    static Pool* instance = [] {
        pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
        return new Pool;
    }();
    return *instance;
}

} // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void checkpoint() {
    ThreadState& state = this_thread;
    for (const Job* job = state.job; job != nullptr; job = job->parent)
        if (job->failed.load(std::memory_order_relaxed)) throw std::runtime_error("cancelled");
    if (state.is_worker) return;
    const Clock::duration now = Clock::now().time_since_epoch();
    if (now.count() < state.next_check) return;
    state.next_check = (now + 50ms).count();
    if (const auto check = interrupt_check.load()) check();
}

void back_off(int& turns) {
    constexpr int spins = 200, yields = 10000;
    turns = std::min(turns + 1, yields);
    if (turns == yields) return std::this_thread::sleep_for(50us);
    if (turns > spins) return std::this_thread::yield();
#ifdef __x86_64__
    _mm_pause();
#else
    asm volatile("yield");
#endif
}

bool Tasks::next(Index& task) {
    task = job_->cursor.fetch_add(1, std::memory_order_relaxed);
    if (task >= job_->tasks) return false;
    if (task > 0) checkpoint();
    return true;
}

void run_job(Index tasks, Index threads, void (*body)(void*, Tasks&), void* context) {
    Job job{.body = body, .context = context, .tasks = tasks, .parent = this_thread.job};
    const Index wanted = std::min(tasks, threads);
    const int allowed = wanted > 1 ? thread_count() : 1;
    job.seats = static_cast<int>(std::min<Index>(wanted, allowed));
    if (job.seats > 1)
        pool().run(job, allowed);
    else
        take_part(job, 0);
    if (job.error) std::rethrow_exception(job.error);
}

} // namespace krigo
