// What a thread does for one row, whatever the kernel. T is the precision of the features.

namespace krigo::device {

inline Index own_row() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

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
