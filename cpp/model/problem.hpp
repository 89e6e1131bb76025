// A regression problem, its likelihood and its solution, in types free of any instruction set.
#pragma once

#include <memory>

#include "kernel/description.hpp"
#include "linalg/factor.hpp"
#include "model/information.hpp"
#include "model/trend.hpp"

namespace krigo {

// Y = F beta + f(X) + e, with f ~ GP(kernel) and e_i ~ N(0, noise_i), for each column of Y.
// Whoever builds one keeps the arrays alive.
struct Problem {
    Kernel kernel;
    Input X, Y, noise; // n x d, n x t, n x 1
    Trend trend;
    bool restricted = false; // REML
    Bands bands{};
};

// The range over which a likelihood bends the response, by a strength that ends its theta.
struct Bending {
    double middle = 0, half = 0;
    explicit operator bool() const { return half > 0; }
};

enum class Order : std::uint8_t { value, gradient, information };

struct Evaluation {
    double value = 0;
    std::vector<double> gradient;
    Information information; // positive semi-definite; stands in for minus the Hessian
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
    // The cost of an evaluation if another thread may have a copy, or else zero.
    virtual double flops_of_a_copy() const { return 0; }
    virtual std::unique_ptr<Likelihood> copy() const { return nullptr; }
};

// A solved Problem: the estimate of the trend, and the likelihood.
struct Solution {
    TrendFit trend;
    double log_likelihood = 0;
    double misfit = 0; // r' K^-1 r, which is about n where the kernel suits the data
};

// With K = L L', r = Y - F beta and the whitener M of the TrendFit:
struct ExactSolution : Solution {
    std::shared_ptr<const Factor<double>> factor; // L; a mean needs none
    Matrix alpha;                                 // (K^-1 r)'        t x n
    Matrix whitened;                              // (L^-1 F M')'     q x n; an expert has more rows
    Matrix correction;                            // (K^-1 F M')'     q x n
};

} // namespace krigo
