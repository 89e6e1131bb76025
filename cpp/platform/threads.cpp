#include "platform/threads.hpp"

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
    bool is_long;             // so much that it gains even from a core that others share
    bool is_measured = false; // its tasks then take turns, and each begins at `begin`
    double begin = -1, end = 0;
    int seats = 1, seats_taken = 1; // guarded by the pool's mutex
    std::exception_ptr error{};     // written by the first that has `failed`
    std::atomic<int> failed{0};
    alignas(64) std::atomic<Index> cursor{0};
    std::atomic<int> helpers{0};

    void fail() {
        if (failed++ == 0) error = std::current_exception();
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

// A thread that shares its core is taken off it for milliseconds, and whoever needs its task then
// waits. So it keeps out of short jobs for a while, and for longer each time.
class Rest {
public:
    // Offers the core to other threads. True if one has taken it.
    bool offer_core() {
        const Clock::time_point before = Clock::now();
        std::this_thread::yield();
        const Clock::time_point now = Clock::now();
        if (now - before < 500us) return false;
        length_ = now < until + 50ms ? std::min<Clock::duration>(4 * length_, 500ms) : 1ms;
        until = now + length_;
        return true;
    }

    Clock::time_point until;

private:
    Clock::duration length_{};
};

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
            vacancies_ -= job.seats - job.seats_taken;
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
                for (std::fenv_t settings; workers_ < threads - 1; ++workers_) {
                    std::fegetenv(&settings);
                    std::thread([this, settings] { work(settings); }).detach();
                }
            } catch (const std::system_error&) {
                threads_ = workers_ + 1; // the system has no more threads to give
            }
            jobs_.push_back(&job);
            ++opened_;
            vacancies_ += job.seats - 1;
        }
        // Those that spin see the vacancies themselves.
        for (int seat = 1 + spinning_; seat < job.seats; ++seat) wake_.notify_one();
        if (job.is_long) end_rest_.notify_all();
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
    bool help(std::unique_lock<std::mutex>& lock, const Job* ancestor, bool rests = false) {
        const auto found = std::ranges::find_if(jobs_, [&](const Job* job) {
            return job->seats_taken < job->seats && job->cursor < job->tasks &&
                   job->descends_from(ancestor) && (job->is_long || !rests);
        });
        if (found == jobs_.end()) return false;
        Job& job = **found;
        const int seat = job.seats_taken++, newly_busy = ancestor == nullptr ? 1 : 0;
        --vacancies_;
        ++job.helpers;
        busy_ += newly_busy;
        lock.unlock();
        take_part(job, seat);
        busy_ -= newly_busy;
        --job.helpers; // the job may be gone after this
        lock.lock();
        return true;
    }

    void work(const std::fenv_t& settings) {
        this_thread.is_worker = this_thread.is_counted = true;
        use_all_cores();
        std::fesetenv(&settings); // the x87's precision differs in a new thread of Windows
        system::flush_denormals(false);
        Rest rest;
        std::unique_lock lock(mutex_);
        for (;;) {
            const bool rests = Clock::now() < rest.until;
            const Index seen = opened_;
            if (busy_ < threads_ && help(lock, nullptr, rests)) continue;
            if (rests) {
                end_rest_.wait_until(lock, rest.until);
            } else {
                lock.unlock();
                const bool is_idle = spin(seen, rest);
                lock.lock();
                if (!is_idle || (opened_ != seen && vacancies_ > 0)) continue;
                wake_.wait(lock);
            }
            lock.unlock();
            rest.offer_core();
            lock.lock();
        }
    }

    // An optimiser's next job comes sooner than a sleeping thread wakes. True if none has come.
    bool spin(Index seen, Rest& rest) {
        const auto deadline = Clock::now() + 500us;
        bool is_idle = true;
        ++spinning_;
        for (int turn = 1; is_idle && (turn % 64 != 0 || Clock::now() < deadline); ++turn) {
            system::relax();
            is_idle =
                (opened_ == seen || vacancies_ == 0) && !(turn % 128 == 0 && rest.offer_core());
        }
        --spinning_;
        return is_idle;
    }

    std::mutex mutex_;
    std::condition_variable wake_, end_rest_;
    std::vector<Job*> jobs_;
    int workers_ = 0, threads_ = 1;
    std::atomic<int> busy_{0}, spinning_{0};
    alignas(64) std::atomic<Index> opened_{0};
    std::atomic<int> vacancies_{0}; // seats of the open jobs
};

// Never destroyed, since workers outlive main(). A forked child has none of the parent's threads
// and may have inherited a held mutex, so it starts a pool of its own.
Pool& pool() {
    static Pool* instance = [] {
        system::in_forked_child([] { instance = new Pool; });
        return new Pool;
    }();
    return *instance;
}

} // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void checkpoint() {
    ThreadState& state = this_thread;
    for (const Job* job = state.job; job != nullptr; job = job->parent)
        if (job->failed.load(std::memory_order_relaxed) > 0) throw std::runtime_error("cancelled");
    if (state.is_worker) return;
    const Clock::duration now = Clock::now().time_since_epoch();
    if (now.count() < state.next_check) return;
    state.next_check = (now + 50ms).count();
    if (const auto check = interrupt_check.load()) check();
}

void back_off(int& turns) {
    constexpr int spins = 2000, yields = 10000;
    turns = std::min(turns + 1, yields);
    if (turns == yields) return std::this_thread::sleep_for(50us);
    if (turns > spins) return std::this_thread::yield();
    system::relax();
}

int expected_threads() { return span::is_measured() ? 64 : thread_count(); }

bool Tasks::next(Index& task) {
    if (job_->is_measured) {
        job_->end = std::max(job_->end, span::now().path);
        if (job_->begin < 0) job_->begin = job_->end;
        span::set_path(job_->begin);
    }
    task = job_->cursor.fetch_add(1, std::memory_order_relaxed);
    if (task >= job_->tasks) return false;
    if (task > 0) checkpoint();
    return true;
}

void run_job(Index tasks, Index threads, void (*body)(void*, Tasks&), void* context) {
    constexpr Index long_job = 3000; // threads' worth of work: about 30 ms
    Job job{body, context, tasks, this_thread.job, threads >= long_job};
    const Index wanted = std::min(tasks, threads);
    job.is_measured = wanted > 1 && span::is_measured();
    const int allowed = wanted > 1 && !job.is_measured ? thread_count() : 1;
    job.seats = static_cast<int>(std::min<Index>(wanted, allowed));
    if (job.seats > 1)
        pool().run(job, allowed);
    else
        take_part(job, 0);
    if (job.is_measured) span::wait_until(job.end);
    if (job.error) std::rethrow_exception(job.error);
}

} // namespace krigo
