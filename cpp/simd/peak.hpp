// The yardstick of the benchmarks: multiply-adds that touch no memory.
#pragma once

#include "platform/threads.hpp"
#include "simd/block.hpp"

namespace krigo::KRIGO_ISA {

inline double saturate(Index rounds) {
    const Index threads = thread_count();
    constexpr Index flops_per_round = 2 * lanes<double> * block_rows * block_vectors;
    parallel_for(threads, 1e12, [&](Index, int) {
        const Vec<double> factor(1 / static_cast<double>(rounds));
        Block<double> block;
        block.each([](Vec<double>& sum, Index offset) { sum = static_cast<double>(offset); });
        for (Index round = 0; round < rounds; ++round)
            block.each([&](Vec<double>& sum, Index) { sum = fma(sum, factor, factor); });
        Vec<double> total(0);
        block.each([&](const Vec<double>& sum, Index) { total += sum; });
        [[maybe_unused]] const volatile double kept = reduce_add(total);
    });
    return static_cast<double>(threads * rounds * flops_per_round);
}

} // namespace krigo::KRIGO_ISA
