// A kernel made ready to evaluate: its families found, and the map from coordinates to features.
#pragma once

#include "kernel/correlate.hpp"
#include "kernel/description.hpp"
#include "kernel/pairs.hpp"
#include "platform/memory.hpp"

namespace krigo::KRIGO_ISA {

// Copies rows first .. first + count into coordinates[column * count + lane]. Past the end of
// `points` the last row repeats, so that padding is always an ordinary point.
inline void gather_rows(const FloatView& points, Index first, Index count, double* coordinates) {
    points.visit([&](auto view) {
        const Index present = std::min(count, view.rows - first);
        for (Index column = 0; column < view.cols; ++column) {
            double* out = coordinates + column * count;
            for (Index lane = 0; lane < present; ++lane) out[lane] = view(first + lane, column);
            std::fill(out + present, out + count, out[present - 1]);
        }
    });
}

template <class T>
class Covariance {
public:
    // `by` is the kind of derivative that an Evaluator may then be asked for.
    Covariance(Kernel kernel, Input anchor, By by = By::inputs)
        : kernel_(std::move(kernel)), by_(by), families_(kernel_.nodes.size()) {
        kernel_.centre_on(anchor);
        for (Index i = 0; i < std::ssize(kernel_.nodes); ++i)
            if (kernel_.nodes[i].kind == Kind::radial)
                families_[i] = find_family<T>(kernel_.nodes[i].family, AllFamilies{});
    }

    const Kernel& kernel() const { return kernel_; }
    Correlate<T> family(Index node) const { return families_[node]; }
    // After the kernel's own features comes one for each term, which holds its derivative.
    Index features() const { return tangent(std::ssize(kernel_.terms)); }
    Index tangent(Index term) const { return std::ssize(kernel_.features) + term; }
    void set_theta(std::span<const double> theta) { kernel_.set_theta(theta); }

    // Rough cost of one entry, in the time of matrix-product flops.
    double flops_per_entry() const {
        return 60.0 + 3.0 * static_cast<double>(features()) +
               8.0 * static_cast<double>(std::max<Index>(std::ssize(kernel_.nodes) - 5, 0));
    }

    // coordinates[column * count + lane] to out[feature * count + lane].
    void embed(const double* coordinates, Index count, T* out) const {
        std::array<double, width<T>> derived;
        for (Index f = 0; f < std::ssize(kernel_.features); ++f) {
            const Feature& feature = kernel_.features[f];
            const bool is_derived = feature.terms.size() > 0;
            if (is_derived) derive(feature, coordinates, count, derived.data(), out);
            const double* in = is_derived ? derived.data() : coordinates + feature.column * count;
            std::transform(in, in + count, out + f * count, feature.scaling<T>());
        }
    }

private:
    void derive(const Feature& feature, const double* coordinates, Index count, double* values,
                T* out) const {
        std::fill_n(values, count, 0.0);
        for (Index t = feature.terms.begin; t < feature.terms.end; ++t) {
            const double* x = coordinates + kernel_.terms[t].column * count;
            T* tangents = out + tangent(t) * count;
            kernel_.terms[t].visit([&, by = by_](auto at) {
                for (Index i = 0; i < count; ++i) {
                    const Bend::Point point = at(x[i]);
                    values[i] += point.value;
                    tangents[i] = static_cast<T>(by == By::theta ? point.by_strength : point.slope);
                }
            });
        }
        if (feature.is_exponential)
            std::transform(values, values + count, values, [](double x) { return std::exp(x); });
    }

    Kernel kernel_;
    By by_;
    std::vector<Correlate<T>> families_;
};

// The features of a set of points, in panels.
template <class T>
class Points {
public:
    Points(const Covariance<T>& covariance, Input X, Bands bands = {})
        : bands_(bands), rows_(X.rows), panel_size_(covariance.features() * width<T>),
          features_(panels() * panel_size_), coordinates_(X.cols * width<T>) {
        assign(covariance, X);
    }

    // Again for the same points, after the length scales have changed.
    void assign(const Covariance<T>& covariance, Input X) {
        for (Index p = 0; p < panels(); ++p) {
            gather_rows(X, p * width<T>, width<T>, coordinates_.data());
            covariance.embed(coordinates_.data(), width<T>, features_.data() + p * panel_size_);
        }
    }

    Index rows() const { return rows_; }
    Index panels() const { return panel_count<T>(rows_); }
    const T* panel(Index p) const { return features_.data() + p * panel_size_; }

    // A panel of foreign points with panel p of these.
    AllPairs<T> against(const T* own, Index p) const {
        return {own, panel(p), rows_in_panel<T>(rows_, p), false, bands_.of(p * width<T>)};
    }
    // Tile (i, j) of these points with themselves, with or without the white noise.
    AllPairs<T> tile(Index i, Index j, bool noisy = true) const {
        return {panel(i), panel(j), rows_in_panel<T>(rows_, j), noisy && i == j,
                bands_.of(i * width<T>) & bands_.of(j * width<T>)};
    }

private:
    Bands bands_; // in whole panels
    Index rows_, panel_size_;
    Buffer<T> features_;
    Buffer<double> coordinates_;
};

} // namespace krigo::KRIGO_ISA
