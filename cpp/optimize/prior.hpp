// A prior on theta, and the posterior density that it makes of a likelihood.
#pragma once

#include "model/problem.hpp"

namespace krigo {

// theta_i - theta_parent - centre_i is `scale_i` times Student's t. Entries without a parent (-1)
// have a fixed centre. Theta may have more entries than the likelihood: those are parents alone.
struct Prior {
    struct Entry {
        double centre, scale, degrees;
        Index parent;
    };
    std::vector<Entry> entries;

    // Adds the log density, and what `order` asks for. Its information is that of the normal
    // density which has the same slope there, so it is positive in the tails too.
    void add_to(std::span<const double> theta, Order order, Evaluation& result) const;
    // The part of the log density that does not depend on theta, and that add_to leaves out.
    double log_normalizer() const;
};

// The likelihood must outlive it.
class PosteriorDensity final : public Likelihood {
public:
    PosteriorDensity(Likelihood& likelihood, Prior prior)
        : likelihood_(&likelihood), prior_(std::move(prior)) {}

    Index size() const override { return std::ssize(prior_.entries); }
    void evaluate(std::span<const double> theta, Order order, double floor,
                  Evaluation& result) override;
    double flops_of_a_copy() const override { return likelihood_->flops_of_a_copy(); }
    std::unique_ptr<Likelihood> copy() const override;
    const Prior& prior() const { return prior_; }

private:
    Likelihood* likelihood_;
    Prior prior_;
    std::unique_ptr<Likelihood> owned_; // by a copy
    // The highest point so far, which the normal approximation asks for again.
    std::vector<double> best_theta_;
    Evaluation best_;
};

// The normal approximation of a posterior at its mode.
struct Laplace {
    double log_evidence = 0;
    double parameters = 0; // how many the data determine, and not the prior
};

// The random numbers of a chain: each draw takes a row of p normal and a row of 2 uniform ones.
struct Chain {
    Input start, bounds; // p x 1, p x 2
    Input normals, uniforms;
    Index steps; // of each trajectory
};

} // namespace krigo
