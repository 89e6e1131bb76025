// What a thread does for one row, whatever the kernel. T is the precision of the features.

namespace krigo::device {

// From queries X (m x d) to their features (F x m), the trend's basis (q x m) and the trend (t x
// m). `units` holds the centres and scales of the inputs (2 x d), and `beta` is t x q.
extern "C" __global__ void embed(Input X, Input units, const Feature* features, const Term* terms,
                                 const Monomial* monomials, Input beta, View<T> out, Output basis,
                                 Output trend) {
    const Index row = own_row();
    if (row >= X.rows) return;
    const auto x = [&](Index j) { return (X(row, j) - units(0, j)) / units(1, j); };
    for (Index f = 0; f < out.rows; ++f) {
        const Feature& feature = features[f];
        double value = feature.terms.size() > 0 ? 0 : x(feature.column);
        for (Index t = feature.terms.begin; t < feature.terms.end; ++t)
            terms[t].visit([&](auto at) { value += at(x(terms[t].column)).value; });
        out(f, row) = feature.scaling<T>()(feature.is_exponential ? exp(value) : value);
    }
    for (Index k = 0; k < basis.rows; ++k) basis(k, row) = monomials[k].at(x);
    for (Index t = 0; t < trend.rows; ++t) {
        double sum = 0;
        for (Index k = 0; k < basis.rows; ++k) sum = fma(beta(t, k), basis(k, row), sum);
        trend(t, row) = sum;
    }
}

// Forward substitution with one diagonal block of L, whose rows are `stride` apart, in as many rows
// of `sides` (m wide). The squares of the first `subtracted` results leave the variances, and those
// of the others join them.
extern "C" __global__ void __launch_bounds__(128)
    substitute(const T* L, int stride, T* sides, int m, int subtracted, double* variances) {
    __shared__ __align__(16) T columns[leaf][leaf];
    for (int i = threadIdx.x; i < leaf * leaf; i += blockDim.x) {
        const int row = i / leaf, column = i % leaf;
        const T entry = L[Index{row} * stride + column];
        columns[column][row] = row == column ? 1 / entry : entry;
    }
    __syncthreads();
    const Index q = own_row();
    if (q >= m) return;
    T v[leaf];
#pragma unroll
    for (int i = 0; i < leaf; ++i) v[i] = sides[Index{i} * m + q];
    double variance = variances[q];
#pragma unroll
    for (int i = 0; i < leaf; ++i) {
        const double solved = sides[Index{i} * m + q] = v[i] *= columns[i][i];
        variance = fma(i < subtracted ? -solved : solved, solved, variance);
#pragma unroll
        for (int j = i + 1; j < leaf; ++j) v[j] = fma(-columns[i][j], v[i], v[j]);
    }
    variances[q] = variance;
}

extern "C" __global__ void moments(const Component* components, Input means, Input stds,
                                   Output out) {
    if (own_row() < means.cols) MixtureRow{components, means, stds, own_row()}.write_moments(out);
}

extern "C" __global__ void quantiles(const Component* components, Input means, Input stds,
                                     Input levels, Output out) {
    if (own_row() < means.cols)
        MixtureRow{components, means, stds, own_row()}.write_quantiles(levels, out);
}

} // namespace krigo::device
