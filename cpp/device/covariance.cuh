// The two passes over all pairs of a query and a training row, in the terms of
// exact/prediction.hpp. A program adds to this file the precision T, the number of `features`, the
// shape of a block, and a `covariance` with one statement for each node of its kernel.
//
// A block has `warps` warps. All have the same queries, `together` for each lane, and they share
// out the training rows.

namespace krigo::device {

template <int Size>
struct Name {
    char text[Size];

    constexpr Name(const char (&literal)[Size]) {
        for (int i = 0; i < Size; ++i) text[i] = literal[i];
    }
    constexpr bool is(const char* other) const {
        for (int i = 0; i < Size; ++i)
            if (text[i] != other[i]) return false;
        return true;
    }
};

template <Name name, class Family, class... Others>
T correlation(T r2, T shape, List<Family, Others...> /*among*/) {
    if constexpr (!name.is(Family::name))
        return correlation<name>(r2, shape, List<Others...>{});
    else
        return Family::at(Family::stretch > 0 ? sqrt(r2 * T(Family::stretch)) : r2, shape).value;
}

// The exponent is a literal, so one branch is left.
inline T raise(T x, double exponent) {
    if (exponent != trunc(exponent) || abs(exponent) > 1024) return pow(x, T(exponent));
    T power = 1;
#pragma unroll
    for (int bit = 0; bit <= 10; ++bit, x *= x)
        if ((int(abs(exponent)) >> bit & 1) != 0) power *= x;
    return exponent < 0 ? 1 / power : power;
}

// Of the features first .. last that a leaf reads, those from `level` on number levels.
struct Pair {
    const T *own, *other;
    Index own_stride, other_stride;
    const T* level_squares;
    bool is_same; // one observation, so that it has the white noise

    template <int first, int last, class Add>
    T sum(T total, Add add) const {
#pragma unroll 32
        for (int f = first; f < last; ++f)
            total = add(total, own[f * own_stride], other[f * other_stride], f);
        return total;
    }

    template <Name family, int first, int level, int last>
    T radial(T shape) const {
        T r2 = sum<first, level>(T(0), [](T r2, T a, T b, int) { return fma(a - b, a - b, r2); });
        r2 = sum<level, last>(
            r2, [&](T r2, T a, T b, int f) { return r2 + (a == b ? 0 : level_squares[f]); });
        return correlation<family>(r2, shape, AllFamilies{});
    }

    template <int first, int level, int last>
    T dot_product(T total) const {
        total = sum<first, level>(total, [](T total, T a, T b, int) { return fma(a, b, total); });
        return sum<level, last>(total, [](T total, T a, T b, int) { return total + (a == b); });
    }
};

// `p` holds the nodes' parameters.
__forceinline__ T covariance(const Pair& pair, const T* p);

// The sum over the warps, in a fixed order.
inline double block_sum(double value) {
    __shared__ double parts[warps][32];
    __syncthreads();
    parts[threadIdx.y][threadIdx.x] = value;
    __syncthreads();
    double sum = 0;
    for (int warp = 0; warp < warps; ++warp) sum += parts[warp][threadIdx.x];
    return sum;
}

// Past the end the last query repeats, so that every thread reaches the barriers.
inline Index query(int which, Index m) {
    return std::min((Index{blockIdx.x} * together + which) * 32 + threadIdx.x, m - 1);
}

inline bool writes(int which, Index m) {
    return threadIdx.y == 0 && (Index{blockIdx.x} * together + which) * 32 + threadIdx.x < m;
}

template <bool keeps>
__forceinline__ void correlate(const T* queries, int m, const T* rows, int n, const T* p,
                               const T* level_squares, const T* alpha, double* mean, T* sides) {
    T sums[together] = {};
#pragma unroll 2
    for (int i = threadIdx.y; i < n; i += warps)
#pragma unroll
        for (int which = 0; which < together; ++which) {
            const Index q = query(which, m);
            const T k = covariance(
                {queries + q, rows + Index{i} * features, m, 1, level_squares, false}, p);
            sums[which] = fma(alpha[i], k, sums[which]);
            if constexpr (keeps) sides[Index{i} * m + q] = k;
        }
#pragma unroll
    for (int which = 0; which < together; ++which)
        if (const double sum = block_sum(sums[which]); writes(which, m))
            mean[query(which, m)] += sum;
}

// Adds k' alpha to `mean`, and writes k into `sides` (n x m) unless that is null. `queries` is
// features x m, and `rows` n x features.
extern "C" __global__ void __launch_bounds__(32 * warps)
    add_means(const T* __restrict__ queries, int m, const T* __restrict__ rows, int n,
              const T* __restrict__ p, const T* __restrict__ level_squares,
              const T* __restrict__ alpha, double* __restrict__ mean, T* __restrict__ sides) {
    if (sides == nullptr)
        correlate<false>(queries, m, rows, n, p, level_squares, alpha, mean, sides);
    else
        correlate<true>(queries, m, rows, n, p, level_squares, alpha, mean, sides);
}

// The first n rows of `sides` hold v, and the others M f - Q' v.
extern "C" __global__ void __launch_bounds__(32 * warps)
    find_stds(const T* queries, int m, View<const T> sides, int n, const T* p,
              const T* level_squares, bool noisy, double* stds) {
    for (int which = 0; which < together; ++which) {
        const Index q = query(which, m);
        double rest = 0;
        if (threadIdx.y == 0)
            rest = covariance({queries + q, queries + q, m, m, level_squares, noisy}, p);
#pragma unroll 8
        for (int i = threadIdx.y; i < sides.rows; i += warps) {
            const double v = sides(i, q);
            rest = fma(i < n ? -v : v, v, rest);
        }
        if (const double variance = block_sum(rest); writes(which, m))
            stds[q] = sqrt(std::max(variance, 0.0));
    }
}

} // namespace krigo::device
