// What the estimators ask of a Gaussian process, in types free of any instruction set.
#pragma once

#include <memory>

#include "gp/trend.hpp"
#include "kernel/description.hpp"
#include "linalg/factor.hpp"

namespace krigo {

// Y = F beta + f(X) + e, with f ~ GP(kernel) and e_i ~ N(0, noise_i), for each column of Y.
// Whoever builds one keeps the arrays alive.
struct Problem {
    Kernel kernel;
    Input X, Y, noise; // n x d, n x t, n x 1
    Trend trend;
};

enum class Order : std::uint8_t { value, gradient, information };

struct Evaluation {
    double value = 0;
    std::vector<double> gradient;
    Matrix information; // positive semi-definite; stands in for minus the Hessian

    explicit Evaluation(Index size) : gradient(size), information(size, size) {}
};

// A log likelihood of theta with its workspace: for one thread at a time.
class Likelihood {
public:
    virtual ~Likelihood() = default;
    virtual Index size() const = 0;
    // The value is -infinity where K is not positive definite. Derivatives may be skipped unless
    // the value exceeds `floor`.
    virtual void evaluate(std::span<const double> theta, Order order, double floor,
                          Evaluation& result) = 0;
};

// A solved Problem. With r = Y - F beta and the whitener M of the TrendFit:
struct Solution {
    Matrix alpha;      // (K^-1 r)'        t x n
    Matrix whitened;   // (L^-1 F M')'     q x n, orthonormal rows
    Matrix correction; // (K^-1 F M')'     q x n
    TrendFit trend;
    double log_likelihood = 0;
};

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
    Input coefficients, whitener; // as in TrendFit
    Units units;
};

struct ExactFit : Fitted {
    Input alpha;    // n x t
    Input whitened; // as in Solution
    std::shared_ptr<const Factor<double>> factor;
};

struct NeighborFit : Fitted {
    Input y, noise; // n x 1
    Input metric;   // d x 1: neighbours are nearest in x / metric
    Index neighbors = 0;
};

// Row i lists the rows that one observation is conditioned on (-1: none), then that observation.
using Neighborhoods = View<const Index>;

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
    // Results are m x (d t), target fastest. `std` may be empty, and is that of Spread::noisy.
    virtual void gradient(const FloatView& X, Output mean, Output std) const = 0;
};

class JointPosterior : public DifferentiablePosterior {
public:
    // `factor` times the m x m covariance in standardised units.
    virtual void covariance(const FloatView& X, bool noisy, double factor, Output out) const = 0;
    virtual void weights(const FloatView& X, Output out) const = 0; // m x n
};

class LocalPosterior : public DifferentiablePosterior {
public:
    // Predicts training rows `rows`, each from its nearest rows in other groups.
    virtual void leave_out(std::span<const Index> rows, std::span<const Index> groups,
                           const Prediction& out) const = 0;
};

} // namespace krigo
