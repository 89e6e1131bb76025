// A posterior of theta around its mode: the normal approximation, and draws from the posterior
// itself by Hamiltonian Monte Carlo, whose mass matrix is the information there.
#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/inverse.hpp"
#include "optimize/information.hpp"
#include "optimize/prior.hpp"

namespace krigo::KRIGO_ISA {

// Evaluates the density at the mode, and returns L with L L' = its information.
inline Factor<double> curvature(Likelihood& density, std::span<const double> mode, Evaluation& at) {
    density.evaluate(mode, Order::information, -std::numeric_limits<double>::infinity(), at);
    Factor<double> L(density.size());
    Cholesky cholesky(L);
    const Matrix H = entries(at.information, density.size());
    if (!std::isfinite(at.value)) throw NotPositiveDefinite();
    // An approximate likelihood's H is a difference, which rounding spoils where noise is slight.
    for (const double gain : {1 + 1e-12, 1 + 1e-6, 1 + 1e-3, 2.0, 1e3}) {
        const auto entry = [&](Index i, Index j) {
            return i == j ? gain * std::abs(H(i, i)) : H(i, j);
        };
        if (factorize_entries(cholesky, L, entry)) return L;
    }
    throw NotPositiveDefinite();
}

// With the information H, of which Q is the prior's, there are p - tr(H^-1 Q) parameters.
inline Laplace laplace(PosteriorDensity& density, std::span<const double> mode) {
    const Index p = density.size();
    Evaluation at;
    const Factor<double> L = curvature(density, mode, at);
    Matrix covariance(p, p);
    inverse(L, {covariance.row(0), p, p, p});
    double of_prior_alone = 0;
    for (const auto& [i, j, stiffness] : at.information.springs)
        of_prior_alone +=
            stiffness * (covariance(i, i) + (j < 0 ? 0 : covariance(j, j) - 2 * covariance(i, j)));
    const auto count = static_cast<double>(p);
    return {at.value + density.prior().log_normalizer() +
                0.5 * (count * std::log(2 * std::numbers::pi) - log_determinant(L)),
            count - of_prior_alone};
}

class Hamiltonian {
public:
    Hamiltonian(Likelihood& density, const Chain& chain)
        : density_(&density), chain_(chain), p_(density.size()), theta_(Matrix(chain.start).values),
          L_(curvature(density, theta_, here_)), momentum_(L_.padded_size()),
          work_(L_.padded_size()) {}

    // Writes one theta for each row of random numbers.
    void run(Output draws) {
        double step = 0.9 / std::pow(static_cast<double>(p_), 0.25);
        for (Index d = 0; d < draws.rows; ++d) {
            checkpoint();
            for (Index i = 0; i < p_; ++i) momentum_[i] = chain_.normals(d, i);
            const double acceptance = travel(step * (0.5 + chain_.uniforms(d, 0)));
            if (chain_.uniforms(d, 1) < acceptance) {
                std::swap(theta_, proposal_);
                std::swap(here_, there_);
            }
            // The step adapts ever less, towards accepting 70%.
            step *= std::exp((acceptance - 0.7) / std::sqrt(1.0 + static_cast<double>(d)));
            for (Index i = 0; i < p_; ++i) draws(d, i) = theta_[i];
        }
    }

private:
    double energy(const Evaluation& at) const {
        return 0.5 * dot(momentum_.data(), momentum_.data(), L_.padded_size()) - at.value;
    }

    // The momentum is that of u = L' theta.
    void kick(const Evaluation& at, double time) {
        std::ranges::copy(at.gradient, work_.begin());
        solve_forward(L_, work_.data());
        add_scaled(momentum_.data(), time, work_.data(), p_);
    }

    // Leapfrog steps from theta to the proposal. Returns the probability of accepting that.
    double travel(double step) {
        const double before = energy(here_);
        proposal_ = theta_;
        kick(here_, step / 2);
        for (Index s = 1; s <= chain_.steps; ++s) {
            work_ = momentum_;
            solve_backward(L_, work_.data());
            add_scaled(proposal_.data(), step, work_.data(), p_);
            for (Index i = 0; i < p_; ++i)
                if (!(chain_.bounds(i, 0) <= proposal_[i] && proposal_[i] <= chain_.bounds(i, 1)))
                    return 0;
            const double hopeless = -before - 50;
            density_->evaluate(proposal_, Order::gradient, hopeless, there_);
            if (!(there_.value > hopeless)) return 0;
            kick(there_, s < chain_.steps ? step : step / 2);
        }
        const double loss = energy(there_) - before;
        return std::isnan(loss) ? 0 : std::exp(-std::max(loss, 0.0));
    }

    Likelihood* density_;
    Chain chain_;
    Index p_;
    std::vector<double> theta_, proposal_;
    Evaluation here_, there_;
    Factor<double> L_;
    std::vector<double> momentum_, work_;
};

inline void sample(Likelihood& density, const Chain& chain, Output draws) {
    Hamiltonian(density, chain).run(draws);
}

} // namespace krigo::KRIGO_ISA
