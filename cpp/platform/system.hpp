// Every difference between compilers, systems and processors. What is unknown gets the plain way.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#if defined(__x86_64__) || defined(_M_X64)
#define KRIGO_X86 1
#include <xmmintrin.h>
#elif defined(__aarch64__) || defined(_M_ARM64)
#define KRIGO_ARM 1
#else // xsimd then emulates vectors
#define XSIMD_WITH_EMULATED 1
#define XSIMD_DEFAULT_ARCH emulated<128>
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#define KRIGO_MSVC 1
#define KRIGO_INLINE __forceinline
#define KRIGO_NOINLINE __declspec(noinline)
#define KRIGO_FLATTEN [[msvc::flatten]]
#define KRIGO_UNROLL(count)
#else
#define KRIGO_INLINE [[gnu::always_inline]] inline
#define KRIGO_NOINLINE [[gnu::noinline]]
#define KRIGO_FLATTEN [[gnu::flatten]]
#define KRIGO_PRAGMA(text) _Pragma(#text)
#define KRIGO_UNROLL(count) KRIGO_PRAGMA(GCC unroll count)
#endif

// The one symbol of an engine that the other objects see.
#if defined(__GNUC__) && !defined(__clang__)
#define KRIGO_ENTRY [[gnu::externally_visible]]
#else
#define KRIGO_ENTRY
#endif

#ifdef _WIN32
#define KRIGO_EXPORT __declspec(dllexport)
#include <intrin.h>
#else
#define KRIGO_EXPORT [[gnu::visibility("default")]]
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#endif

// Of the instruction set being compiled. MSVC has no macro for FMA, which its AVX2 includes.
#if defined(__FMA__) || defined(__AVX2__) || defined(KRIGO_ARM)
#define KRIGO_FUSES 1
#endif
#ifdef __AVX512F__
#define KRIGO_AVX512 1
#endif
#if defined(KRIGO_AVX512) || defined(KRIGO_ARM)
#define KRIGO_VECTOR_REGISTERS 32
#else
#define KRIGO_VECTOR_REGISTERS 16
#endif

namespace krigo::system {

KRIGO_INLINE void prefetch_to_l2([[maybe_unused]] const void* address) {
#ifndef KRIGO_MSVC
    __builtin_prefetch(address, 0, 2);
#elif defined(KRIGO_X86)
    _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
#endif
}

// Within a loop that waits for another thread.
KRIGO_INLINE void relax() {
#ifdef KRIGO_X86
    _mm_pause();
#elif defined(KRIGO_ARM) && !defined(KRIGO_MSVC)
    asm volatile("yield");
#endif
}

// Sets whether this thread rounds denormal results to zero, and returns whether it did.
KRIGO_INLINE bool flush_denormals([[maybe_unused]] bool flush) {
#ifdef KRIGO_X86
    const unsigned mode = _mm_getcsr(), bit = _MM_FLUSH_ZERO_ON;
    _mm_setcsr(flush ? mode | bit : mode & ~bit);
    return (mode & bit) != 0;
#elif defined(KRIGO_ARM) && !defined(KRIGO_MSVC)
    constexpr std::uint64_t bit = 1 << 24; // FPCR.FZ
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    asm volatile("msr fpcr, %0" : : "r"(flush ? mode | bit : mode & ~bit));
    return (mode & bit) != 0;
#else
    return false;
#endif
}

// What both the processor and the system support.
struct Extensions {
    bool avx2 = false;   // with FMA
    bool avx512 = false; // those, and F, CD, DQ, BW and VL
};

inline Extensions extensions() {
#if defined(KRIGO_X86) && defined(_MSC_VER)
    std::array<int, 4> highest{}, first{}, seventh{};
    __cpuid(highest.data(), 0);
    __cpuid(first.data(), 1);
    constexpr int fma_and_xgetbv = 1 << 12 | 1 << 27;
    if (highest[0] < 7 || (first[2] & fma_and_xgetbv) != fma_and_xgetbv) return {};
    __cpuidex(seventh.data(), 7, 0);
    const auto saved = _xgetbv(0); // the registers that the system keeps
    constexpr unsigned wide = 1U << 16 | 1U << 17 | 1U << 28 | 1U << 30 | 1U << 31;
    const bool avx2 = (seventh[1] & 1 << 5) != 0 && (saved & 6) == 6;
    return {avx2, avx2 && (seventh[1] & wide) == wide && (saved & 0xE0) == 0xE0};
#elif defined(KRIGO_X86)
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    return {avx2, avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl")};
#else
    return {};
#endif
}

inline void in_forked_child([[maybe_unused]] void (*action)()) {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, action);
#endif
}

inline void ask_for_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

// How many cores this thread may run on, or zero if that is not known.
inline int allowed_cores() {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return 0;
}

inline void run_on([[maybe_unused]] const std::vector<int>& cores) {
#ifdef __linux__
    cpu_set_t allowed{};
    for (const int core : cores) CPU_SET(core, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
#endif
}

} // namespace krigo::system
