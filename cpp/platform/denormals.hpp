// Short length scales fill a matrix with tiny numbers, whose products are denormal and, on many
// processors, a hundred times slower.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace krigo {

// Rounds this thread's denormal results to zero until the end of the scope.
class FlushDenormals {
public:
    FlushDenormals() : saved_(mode()) { set_mode(saved_ | flush_bit); }
    ~FlushDenormals() { set_mode(saved_); }
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;

private:
#ifdef __x86_64__
    using Mode = unsigned;
    static constexpr Mode flush_bit = _MM_FLUSH_ZERO_ON;
    static Mode mode() { return _mm_getcsr(); }
    static void set_mode(Mode mode) { _mm_setcsr(mode); }
#else
    using Mode = unsigned long;
    static constexpr Mode flush_bit = Mode{1} << 24; // FPCR.FZ
    static Mode mode() {
        Mode mode = 0;
        asm volatile("mrs %0, fpcr" : "=r"(mode));
        return mode;
    }
    static void set_mode(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif
    Mode saved_;
};

} // namespace krigo
