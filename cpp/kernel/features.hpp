// The coordinates that a kernel's leaves read: scaled inputs, warped inputs, turned axes, and
// amplitudes.
#pragma once

#include "kernel/bend.hpp"
#include "platform/view.hpp"

namespace krigo {

struct Parameter {
    double value = 0;
    Index slot = -1; // position of log(value) in theta, or -1 if fixed
    bool is_free() const { return slot >= 0; }
};

// A function of the input x[column], with the coefficient b = log(parameter).
struct Term {
    enum class Form : std::uint8_t {
        bent,   // the Bend of strength b over middle +- half
        linear, // b x
        ramp,   // b (x - middle) / half, level beyond +-b
        match,  // b where x is the level numbered `middle`, and else zero
        fall    // -t^3 where t = exp(b) (x - middle) / half is positive, and else zero
    };
    Form form = Form::linear;
    Index column = 0;
    double middle = 0, half = 1;
    Parameter parameter{1};

    // Calls use(function), where function(x) is a Bend::Point.
    template <class Use>
    void visit(Use use) const {
        const auto bounded = [&](auto at) {
            use([&](double x) { return at(std::clamp(x, -1e100, 1e100)); });
        };
        const double b = std::log(parameter.value), centre = middle, reach = half;
        switch (form) {
        case Form::bent: return bounded(Bend(centre, reach, b));
        case Form::linear: return bounded([=](double x) { return Bend::Point{b * x, b, x, 0}; });
        case Form::ramp:
            return bounded([=](double x) {
                const double free = (x - centre) / reach, t = std::clamp(free, -1.0, 1.0);
                return Bend::Point{b * t, t == free ? b / reach : 0, t, 0};
            });
        case Form::match:
            return bounded([=](double x) {
                const double t = x == centre ? 1 : 0;
                return Bend::Point{b * t, 0, t, 0};
            });
        case Form::fall:
            return bounded([=, rate = parameter.value / reach](double x) {
                // It levels off at exp(-27), so that its exponential stays a normal float.
                const double free = (x - centre) * rate, t = std::clamp(free, 0.0, 3.0);
                const double slope = t == free ? -3 * t * t : 0;
                return Bend::Point{-t * t * t, slope * rate, slope * t, 0};
            });
        }
    }
};

// One coordinate that a leaf reads: (x[column] - centre) / scale. A derived one has the sum of
// some terms in place of x[column], and `column` is then the input that it stands for, or -1.
struct Feature {
    Index column;
    Parameter scale;
    Range terms{0, 0};
    double centre = 0;
    bool is_level = false;       // x numbers a level: any two different ones lie 1 / scale apart
    bool is_exponential = false; // of that sum

    // The function of x. It is clamped so that the square of a difference is finite in T.
    template <class T>
    auto scaling() const {
        const double offset = centre, gain = is_level ? 1 : std::min(1 / scale.value, 1e308);
        return [=](double x) {
            const double limit = sizeof(T) == sizeof(double) ? 1e150 : 1e18;
            return static_cast<T>(std::min(std::max((x - offset) * gain, -limit), limit));
        };
    }

    // The squared distance between two different levels.
    double level_square() const {
        const double gain = std::min(1 / scale.value, 1e15);
        return gain * gain;
    }
};

} // namespace krigo
