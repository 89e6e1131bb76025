// The monotone map that warps an input, or transforms the response. With t = (x - middle) / half
// and k = tanh(strength), it is half log(1 + k t) / k: the identity at strength zero, and ever more
// like a logarithm with its pole just below (k > 0) or above the range middle +- half. Well beyond
// that range it goes on straight, so it and its inverse are defined everywhere and grow linearly.
#pragma once

#include <algorithm>
#include <cmath>

namespace krigo {

class Bend {
public:
    struct Point {
        double value, slope, by_strength;
        double log_slope_by_strength;
    };

    Bend(double middle, double half, double strength)
        : middle_(middle), half_(half),
          k_(std::copysign(std::clamp(std::tanh(std::abs(strength)), 1e-7, 1 - 1e-15), strength)),
          least_(lower_margin * (1 - std::abs(k_))), most_(upper_margin * (1 + std::abs(k_))) {}

    Point operator()(double x) const {
        const double t = (x - middle_) / half_, w = 1 + k_ * t, cut = std::clamp(w, least_, most_);
        const double value = (cut == w ? std::log1p(k_ * t) : std::log(cut) + (w - cut) / cut) / k_;
        const double cut_by_k =
            cut == w ? t : std::copysign(1.0, k_) * (w < cut ? -lower_margin : upper_margin);
        const double by_k = ((t - cut_by_k * (w - cut) / cut) / cut - value) / k_;
        const double k_by_strength = 1 - k_ * k_;
        return {half_ * value, 1 / cut, half_ * by_k * k_by_strength,
                -cut_by_k / cut * k_by_strength};
    }

    // In v = rate() * value, the inverse is pole() + w / rate(), where w = exp(v) from least() to
    // most(), and follows its tangents beyond.
    double rate() const { return k_ / half_; }
    double pole() const { return middle_ - half_ / k_; }
    double least() const { return least_; }
    double most() const { return most_; }

private:
    static constexpr double lower_margin = 0.25, upper_margin = 2;
    double middle_, half_, k_, least_, most_;
};

} // namespace krigo
