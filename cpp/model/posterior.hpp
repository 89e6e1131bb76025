// What a fitted process can be asked, in types free of any instruction set.
#pragma once

#include "model/problem.hpp"

namespace krigo {

// Queries become (x - x_mean) / x_scale, and results y_mean + y_scale y. Empty views: no change.
struct Units {
    Input x_mean, x_scale; // d x 1
    Input y_mean, y_scale; // t x 1
};

// Everything that a prediction reads. Whoever builds one keeps the arrays alive.
struct Fitted {
    Kernel kernel;
    Input X;
    Trend trend;
    TrendFit estimate;
    Units units;
};

struct ExactFit : Fitted {
    std::shared_ptr<const ExactSolution> solution;
    Bands bands{};
};

enum class Spread : std::uint8_t {
    none,
    noisy,    // standard deviation of a new observation
    latent,   // the same without white noise
    certainty // sqrt(k' K^-1 k / k(x, x))
};

struct Prediction {
    FloatView mean, spread; // m x t
    Spread kind = Spread::none;
};

// Immutable, and so safe to share among threads. A query that is not finite raises
// invalid_argument.
class Posterior {
public:
    virtual ~Posterior() = default;
    // Returns whether rounding made any variance negative; such a variance is set to zero.
    virtual bool predict(const FloatView& X, const Prediction& out) const = 0;
};

class DifferentiablePosterior : public Posterior {
public:
    // Results are m x (d t), target fastest. `std` is empty for Spread::none.
    virtual void gradient(const FloatView& X, Spread kind, Output mean, Output std) const = 0;
};

class JointPosterior : public DifferentiablePosterior {
public:
    // `factor` times the m x m covariance in standardised units.
    virtual void covariance(const FloatView& X, bool noisy, double factor, Output out) const = 0;
    virtual void weights(const FloatView& X, Output out) const = 0; // m x n
};

} // namespace krigo
