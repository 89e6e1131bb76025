// Measures a program's critical path: the time that it would take on any number of cores, were
// handing out a task free. The program runs on one thread, and a clock is set back for each task.
// Time outside the core, or with Python's lock, counts as serial wherever it is spent.
#pragma once

namespace krigo::span {

struct Times {
    double work, path; // seconds
};

// From one thread, while no other uses the core.
void start();
Times stop();
bool is_measured();

// Without a measurement these do nothing, and the times are zero.
void enter_core();
void leave_core();
Times now();
void set_path(double time);
void wait_until(double time);

} // namespace krigo::span
