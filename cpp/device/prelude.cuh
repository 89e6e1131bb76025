// NVRTC has no standard library. This is what the headers that it shares with the processor use
// of that, and of simd/.
#define KRIGO_ISA device

namespace std {

using int64_t = long long;
using uint8_t = unsigned char;
using ::abs, ::copysign, ::erfc, ::exp, ::expm1, ::log, ::log1p, ::sqrt, ::tanh;

template <class T>
T min(T a, T b) {
    return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
    return a < b ? b : a;
}

template <class T>
T clamp(T x, T low, T high) {
    return min(max(x, low), high);
}

namespace numbers {
constexpr double pi = 3.141592653589793, sqrt2 = 1.4142135623730951,
                 inv_sqrtpi = 0.5641895835477563;
}

} // namespace std

namespace krigo::device {

template <class T>
T select(bool condition, T a, T b) {
    return condition ? a : b;
}

template <class T>
T decay(T x) {
    return exp(-x);
}

template <class T>
T cap_exponent(T x) {
    return std::min(x, T(750));
}

template <class T>
T cap_finite(T x) {
    return std::min(x, T(sizeof(T) == sizeof(double) ? 1.79e308 : 3.4e38));
}

template <class T>
auto sincos(T x) {
    struct {
        T sine, cosine;
    } both;
    ::sincos(x, &both.sine, &both.cosine);
    return both;
}

} // namespace krigo::device
