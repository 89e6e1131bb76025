// Resamples with replacement, as noise: a row drawn c times is one row with 1 / c of its noise.
#pragma once

#include <random>

#include "platform/threads.hpp"

namespace krigo {

// Row b of `out` is the resample with the seed `first + b`. Each of its n entries is
// total / c - learned, since the kernel adds the learned part, or infinite if c is zero.
inline void resampled_noises(std::uint64_t first, Input total, Input learned, Output out) {
    const Index n = out.cols;
    parallel_for(out.rows, 1000 * static_cast<double>(out.rows * n), [&](Index b, int) {
        std::mt19937_64 random(first + b);
        std::vector<int> counts(n);
        for (Index k = 0; k < n; ++k) ++counts[random() % n];
        for (Index i = 0; i < n; ++i)
            out(b, i) = counts[i] > 0 ? total(i, 0) / counts[i] - learned(i, 0)
                                      : std::numeric_limits<double>::infinity();
    });
}

} // namespace krigo
