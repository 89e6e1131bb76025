// A kernel made ready to evaluate: its families found, and the map from coordinates to features.
#pragma once

#include "kernel/correlate.hpp"
#include "kernel/description.hpp"
#include "kernel/pairs.hpp"
#include "kernel/terms.hpp"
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
    // Distances are taken about a point amid `anchor`, so that a common offset costs no digits.
    // `by` is the kind of derivative that an Evaluator may then be asked for.
    Covariance(Kernel kernel, Input anchor, By by = By::inputs)
        : kernel_(std::move(kernel)), by_(by), families_(kernel_.nodes.size()),
          centres_(kernel_.features.size()), is_exponential_(kernel_.features.size()) {
        for (Index i = 0; i < std::ssize(kernel_.nodes); ++i) {
            const Node& node = kernel_.nodes[i];
            if (node.kind == Kind::amplitude) is_exponential_[node.first_feature] = true;
            if (node.kind != Kind::radial) continue;
            families_[i] = find_family<T>(node.family, AllFamilies{});
            for (Index f = node.first_feature; f < node.first_feature + node.features; ++f)
                if (kernel_.features[f].terms.size() == 0 && !kernel_.features[f].is_level)
                    centres_[f] = typical_value(anchor, kernel_.features[f].column);
        }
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

    // coordinates[column * count + lane] to out[feature * count + lane]. Features are clamped so
    // that the square of a difference is finite.
    void embed(const double* coordinates, Index count, T* out) const {
        constexpr double limit = sizeof(T) == sizeof(double) ? 1e150 : 1e18;
        std::array<double, width<T>> derived;
        for (Index f = 0; f < std::ssize(kernel_.features); ++f) {
            const Range terms = kernel_.features[f].terms;
            if (terms.size() > 0) derive(f, coordinates, count, derived.data(), out);
            const double* in = terms.size() > 0 ? derived.data()
                                                : coordinates + kernel_.features[f].column * count;
            const double centre = centres_[f],
                         gain = kernel_.features[f].is_level
                                    ? 1
                                    : std::min(1 / kernel_.features[f].scale.value, 1e308);
            for (Index lane = 0; lane < count; ++lane)
                out[f * count + lane] =
                    static_cast<T>(std::min(std::max((in[lane] - centre) * gain, -limit), limit));
        }
    }

private:
    void derive(Index f, const double* coordinates, Index count, double* values, T* out) const {
        std::fill_n(values, count, 0.0);
        const Range terms = kernel_.features[f].terms;
        for (Index t = terms.begin; t < terms.end; ++t)
            add_term(kernel_.terms[t], by_, coordinates + kernel_.terms[t].column * count, count,
                     values, out + tangent(t) * count);
        if (is_exponential_[f])
            std::transform(values, values + count, values, [](double x) { return std::exp(x); });
    }

    // The median of up to nine evenly spaced rows: cheap, robust, and one of the data's own values,
    // so that subtracting it from shifted data is exact.
    static double typical_value(Input points, Index column) {
        std::array<double, 9> sample{};
        const Index count = std::min<Index>(sample.size(), points.rows);
        for (Index i = 0; i < count; ++i) sample[i] = points(i * (points.rows / count), column);
        std::nth_element(sample.begin(), sample.begin() + count / 2, sample.begin() + count);
        return sample[count / 2];
    }

    Kernel kernel_;
    By by_;
    std::vector<Correlate<T>> families_;
    std::vector<double> centres_;
    std::vector<bool> is_exponential_;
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
