// The way between a response y and the variable z that a process models as normal.
#pragma once

#include <algorithm>

#include "model/normal.hpp"

namespace krigo {

struct Moments {
    double mean, variance;
};

// y = pole + w / gain, where w = exp(rate z) from `least` to `most`, and follows its tangents
// beyond. Rate and gain have one sign. A rate of zero stands for y = z.
class Transform {
public:
    Transform() = default;
    Transform(double pole, double gain, double rate, double least, double most);

    bool is_identity() const { return rate == 0; }
    double forward(double y) const;
    double slope(double y) const; // dz/dy
    double inverse(double z) const;
    // Of y, for a normal z.
    Moments moments(double mean, double std) const;

    double pole = 0, gain = 1, rate = 0, least = 0, most = 0;

private:
    static double below(double j, double mean, double std, double cut, double at_cut);
    Moments of_w(double mean, double std) const;

    double low_ = 0, high_ = 0; // log(least), log(most)
};

// E[exp(j v); v < cut] for v ~ N(mean, std^2), where exp(j cut) is `at_cut`.
inline double Transform::below(double j, double mean, double std, double cut, double at_cut) {
    const double u = (cut - mean) / std, x = j * std - u;
    if (x < 25) return std::exp(j * mean + 0.5 * j * j * std * std) * normal_cdf(-x);
    const double r = 1 / (x * x); // Mills's ratio by its series, where the product would be inf * 0
    return at_cut * normal_density(u) / x * (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r))));
}

inline Transform::Transform(double pole, double gain, double rate, double least, double most)
    : pole(pole), gain(gain), rate(rate), least(least), most(most), low_(std::log(least)),
      high_(std::log(most)) {}

inline double Transform::forward(double y) const {
    if (is_identity()) return y;
    const double w = (y - pole) * gain, cut = std::clamp(w, least, most);
    return (std::log(cut) + (w - cut) / cut) / rate;
}

inline double Transform::slope(double y) const {
    return is_identity() ? 1 : gain / (rate * std::clamp((y - pole) * gain, least, most));
}

inline double Transform::inverse(double z) const {
    if (is_identity()) return z;
    const double v = rate * z, cut = std::clamp(v, low_, high_);
    return pole + std::exp(cut) * (1 + (v - cut)) / gain;
}

inline Moments Transform::moments(double mean, double std) const {
    if (is_identity() || !(std > 0)) return {inverse(mean), std * std};
    const Moments w = of_w(rate * mean, std::abs(rate) * std);
    return {pole + w.mean / gain, w.variance / gain / gain};
}

inline Moments Transform::of_w(double mean, double std) const {
    constexpr double far = 8.5;                                            // standard deviations
    if (mean - far * std > low_ && mean + (far + 2 * std) * std < high_) { // log-normal
        const double first = std::exp(mean + 0.5 * std * std);
        return {first, first * first * std::expm1(std * std)};
    }
    if (mean + far * std < low_) return {least * (1 + mean - low_), least * least * std * std};
    if (mean - far * std > high_) return {most * (1 + mean - high_), most * most * std * std};
    double first = below(1, mean, std, high_, most) - below(1, mean, std, low_, least);
    double second =
        below(2, mean, std, high_, most * most) - below(2, mean, std, low_, least * least);
    // In a tail, w = level (a + std t) for a standard normal t beyond u.
    const auto add_tail = [&](double cut, double level, double side) {
        const double u = (cut - mean) / std, a = 1 + mean - cut;
        const double share = normal_cdf(-side * u), of_t = side * normal_density(u);
        first += level * (a * share + std * of_t);
        second +=
            level * level * (a * a * share + 2 * a * std * of_t + std * std * (share + u * of_t));
    };
    add_tail(low_, least, -1);
    add_tail(high_, most, 1);
    return {first, std::max(second - first * first, 0.0)};
}

} // namespace krigo
