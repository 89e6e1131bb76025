// The two ends of every prediction: queries into standardised units, and results out of them.
// Arrays hold `count` queries side by side: entry (j, lane) is at j * count + lane.
#pragma once

#include "kernel/covariance.hpp"
#include "model/posterior.hpp"

namespace krigo::KRIGO_ISA {

inline void read_queries(const FloatView& X, Index first, Index count, const Units& units,
                         double* coordinates) {
    gather_rows(X, first, count, coordinates);
    const std::span values(coordinates, X.cols * count);
    Index faults = 0;
    for (const double value : values)
        faults += !(std::abs(value) <= std::numeric_limits<double>::max());
    if (faults > 0)
        throw std::invalid_argument(
            std::ranges::any_of(values, [](double value) { return std::isnan(value); })
                ? "Input X contains NaN."
                : "Input X contains infinity or a value too large for dtype('float64').");
    for (Index j = 0; j < units.x_mean.rows; ++j) {
        const double mean = units.x_mean(j, 0), scale = units.x_scale(j, 0);
        for (double& value : values.subspan(j * count, count)) value = (value - mean) / scale;
    }
}

inline double y_scale(const Units& units, Index target) {
    return units.y_scale ? units.y_scale(target, 0) : 1;
}

// mean[target * count + lane] += the trend, given its basis.
inline void add_trend(const Fitted& fit, const double* basis, Index count, double* mean) {
    for (Index t = 0; t < fit.estimate.coefficients.rows; ++t)
        for (Index k = 0; k < fit.estimate.coefficients.cols; ++k)
            add_scaled(mean + t * count, fit.estimate.coefficients(t, k), basis + k * count, count);
}

// `trend_terms` is g = f - F' K^-1 k, the trend's basis less what the rows explain, or just f when
// the caller subtracts the rest afterwards. Replaces it by M g.
inline void whiten_terms(const Fitted& fit, double* trend_terms, Index count) {
    for (Index k = fit.estimate.whitener.rows - 1; k >= 0; --k) {
        for (Index lane = 0; lane < count; ++lane)
            trend_terms[k * count + lane] *= fit.estimate.whitener(k, k);
        for (Index j = 0; j < k; ++j)
            add_scaled(trend_terms + k * count, fit.estimate.whitener(k, j),
                       trend_terms + j * count, count);
    }
}

// Replaces M g by the Lagrange multipliers M' M g.
inline void find_multipliers(const Fitted& fit, double* trend_terms, Index count) {
    for (Index j = 0; j < fit.estimate.whitener.rows; ++j) {
        for (Index lane = 0; lane < count; ++lane)
            trend_terms[j * count + lane] *= fit.estimate.whitener(j, j);
        for (Index k = j + 1; k < fit.estimate.whitener.rows; ++k)
            add_scaled(trend_terms + j * count, fit.estimate.whitener(k, j),
                       trend_terms + k * count, count);
    }
}

// variance += |M g|^2, the uncertainty of the trend.
inline void add_trend_variance(const double* trend_terms, Index terms, Index count,
                               double* variance) {
    for (Index k = 0; k < terms; ++k)
        for (Index lane = 0; lane < count; ++lane)
            variance[lane] = multiply_add(trend_terms[k * count + lane],
                                          trend_terms[k * count + lane], variance[lane]);
}

inline void write_mean(const Units& units, const double* mean, Index first, Index count,
                       const FloatView& out) {
    out.visit([&]<class T>(View<T> view) {
        for (Index t = 0; t < view.cols; ++t) {
            const double scale = y_scale(units, t), offset = units.y_mean ? units.y_mean(t, 0) : 0;
            for (Index lane = 0; lane < std::min(count, view.rows - first); ++lane)
                view(first + lane, t) = static_cast<T>(scale * mean[t * count + lane] + offset);
        }
    });
}

// For Spread::certainty, `variance` is -k' K^-1 k. Overwrites it; returns whether any was negative.
inline bool write_spread(const Units& units, const double* prior, double* variance, Index first,
                         Index count, const Prediction& out) {
    const bool certainty = out.kind == Spread::certainty;
    for (Index lane = 0; certainty && lane < count; ++lane)
        variance[lane] =
            prior[lane] > 0 ? std::clamp(-variance[lane] / prior[lane], 0.0, 1.0) + 0.0 : 0;
    Index negatives = 0;
    for (Index lane = 0; lane < count; ++lane) {
        negatives += variance[lane] < 0;
        variance[lane] = std::sqrt(variance[lane] < 0 ? 0 : variance[lane]);
    }
    out.spread.visit([&]<class T>(View<T> view) {
        for (Index t = 0; t < view.cols; ++t) {
            const double scale = certainty ? 1 : std::abs(y_scale(units, t));
            for (Index lane = 0; lane < std::min(count, view.rows - first); ++lane)
                view(first + lane, t) = static_cast<T>(scale * variance[lane]);
        }
    });
    return negatives > 0;
}

// Collects the derivatives of `count` predictions by the standardised inputs.
class Slopes {
public:
    Slopes(const Fitted& fit, Index targets, Index count)
        : fit_(&fit), targets_(targets), count_(count), mean_(fit.X.cols, targets * count),
          variance_(fit.X.cols, count), trend_(fit.X.cols, count), beta_(fit.trend.size(), count) {}

    double* mean(Index column) { return mean_.row(column); }         // t x count
    double* variance(Index column) { return variance_.row(column); } // of half the variance

    // Starts from the trend's share. `multipliers` (from find_multipliers) may be null.
    void start(const double* coordinates, const double* multipliers) {
        variance_.clear();
        if (multipliers != nullptr)
            fit_->trend.add_gradient(coordinates, count_, multipliers, variance(0));
        for (Index t = 0; t < targets_; ++t) {
            for (Index k = 0; k < beta_.rows; ++k)
                std::fill_n(beta_.row(k), count_, fit_->estimate.coefficients(t, k));
            trend_.clear();
            fit_->trend.add_gradient(coordinates, count_, beta_.row(0), trend_.row(0));
            for (Index j = 0; j < trend_.rows; ++j)
                std::copy_n(trend_.row(j), count_, mean(j) + t * count_);
        }
    }

    // In physical units. Where the variance is zero the deviation has a corner, and gets slope
    // zero.
    void write(const double* variance, Index first, Output mean, Output std) const {
        const Units& units = fit_->units;
        for (Index lane = 0; lane < std::min(count_, mean.rows - first); ++lane) {
            const double gain = std && variance[lane] > 0 ? 1 / std::sqrt(variance[lane]) : 0;
            for (Index j = 0; j < mean_.rows; ++j)
                for (Index t = 0; t < targets_; ++t) {
                    const double scale =
                        y_scale(units, t) / (units.x_scale ? units.x_scale(j, 0) : 1);
                    mean(first + lane, j * targets_ + t) = scale * mean_(j, t * count_ + lane);
                    if (std)
                        std(first + lane, j * targets_ + t) = scale * gain * variance_(j, lane);
                }
        }
    }

private:
    const Fitted* fit_;
    Index targets_, count_;
    Matrix mean_, variance_, trend_, beta_;
};

} // namespace krigo::KRIGO_ISA
