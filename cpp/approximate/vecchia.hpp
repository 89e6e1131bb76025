// Vecchia's likelihood, the product over rows of p(y_i | neighbours of i), with its gradient and
// Fisher information in one pass. For one row, with local factor L, b' the last row of L^-1,
// Z = L^-1 [F y], e' the last row of Z, and c_p = L^-1 (dK/dtheta_p) b:
//   G = sum e e'  stands for [F y]' K^-1 [F y]        dlog|K|/dtheta_p = sum c_p[last]
//   dG/dtheta_p = -(H_p + H_p'),  H_p = sum (Z' c_p - c_p[last] e / 2) e'
//   information_pq = sum c_p' c_q - c_p[last] c_q[last] / 2
#pragma once

#include <atomic>

#include "approximate/local_system.hpp"
#include "platform/threads.hpp"

namespace krigo::KRIGO_ISA {

class VecchiaLikelihood final : public Likelihood {
public:
    VecchiaLikelihood(const Problem& problem, Neighborhoods sets)
        : covariance_(problem.kernel, problem.X, By::theta), trend_(problem.trend), sets_(sets),
          data_{&covariance_, &trend_, problem.X, problem.Y, problem.noise, sets.cols - 1},
          restricted_(problem.restricted), layout_{problem.kernel.theta_size, trend_.size() + 1},
          stripes_(std::min(ceil_div(sets.rows, 16 * N), layout_.most_stripes()), layout_.end()),
          gram_(layout_.columns, trend_.size()), fit_(trend_.size(), 1),
          residual_(layout_.columns) {}

    Index size() const override { return layout_.parameters; }

    void evaluate(std::span<const double> theta, Order order, double /*floor*/,
                  Evaluation& result) override {
        if (!theta.empty()) covariance_.set_theta(theta);
        result.value = -std::numeric_limits<double>::infinity();
        std::ranges::fill(result.gradient, 0.0);
        if (!sum_rows(order != Order::value)) return;
        const double* sums = stripes_.row(0);
        const Index terms = trend_.size();
        for (Index i = 0; i <= terms; ++i)
            std::copy_n(sums + Layout::gram + i * layout_.columns, terms, gram_.row(i));
        fit_.assign(gram_);
        for (Index k = 0; k < terms; ++k) residual_[k] = -fit_.coefficients(0, k);
        residual_[terms] = 1;
        result.value = fit_.log_likelihood(sets_.rows, sums[0],
                                           form(sums + Layout::gram, residual_), restricted_);
        if (order == Order::value) return;
        for (Index p = 0; p < size(); ++p) {
            const double* H = sums + layout_.by_theta(p) + 1;
            result.gradient[p] = form(H, residual_) - 0.5 * sums[layout_.by_theta(p)];
            for (Index k = 0; restricted_ && k < terms; ++k)
                result.gradient[p] += form(H, {fit_.whitener.row(k), std::size_t(terms)});
            for (Index q = 0; q <= p; ++q)
                result.information(p, q) = result.information(q, p) =
                    sums[layout_.information() + p * size() + q];
        }
    }

    const TrendFit& trend_fit() const { return fit_; }

private:
    using V = Vec<double>;
    static constexpr Index N = lanes<double>;

    // Where the sums lie: log|K|; G; for each p, dlog|K| and H_p; the information.
    struct Layout {
        Index parameters, columns;
        static constexpr Index gram = 1;
        Index by_theta(Index p) const { return (p + 1) * (1 + columns * columns); }
        Index information() const { return by_theta(parameters); }
        Index most_stripes() const { return std::clamp<Index>((Index{1} << 22) / end(), 2, 64); }
        Index end() const { return information() + parameters * parameters; }
    };

    struct Workspace {
        Workspace(const LocalSystem::Data& data, const Layout& layout)
            : system(data), sums(layout.end()), b(system.size), c(layout.parameters * system.size) {
        }
        LocalSystem system;
        Buffer<V> sums, b, c;
    };

    // x' A x over the leading entries of a square block of the sums.
    double form(const double* A, std::span<const double> x) const {
        double sum = 0;
        for (Index i = 0; i < std::ssize(x); ++i)
            for (Index j = 0; j < std::ssize(x); ++j)
                sum += x[i] * A[i * layout_.columns + j] * x[j];
        return sum;
    }

    // Leaves the totals in the first stripe.
    bool sum_rows(bool with_derivatives) {
        const Index batches = ceil_div(sets_.rows, N), count = stripes_.rows;
        std::atomic<bool> sound{true};
        parallel_for(count, data_.flops_per_point() * static_cast<double>(sets_.rows),
                     [&](Index s, int seat) {
                         Workspace& workspace = workspaces_.at(seat, data_, layout_);
                         std::fill_n(workspace.sums.data(), layout_.end(), V(0));
                         for (Index batch = s * batches / count;
                              sound && batch < (s + 1) * batches / count; ++batch) {
                             checkpoint();
                             if (!add_batch(batch * N, with_derivatives, workspace)) sound = false;
                         }
                         for (Index i = 0; i < layout_.end(); ++i)
                             stripes_(s, i) = reduce_add(workspace.sums[i]);
                     });
        for (Index s = 1; s < count; ++s)
            add_scaled(stripes_.row(0), 1, stripes_.row(s), stripes_.cols);
        return sound;
    }

    bool add_batch(Index first, bool with_derivatives, Workspace& workspace) const {
        LocalSystem& system = workspace.system;
        const Index last = system.last, columns = layout_.columns,
                    padding = system.size - sets_.cols;
        std::array<double, N> present{};
        for (Index lane = 0; lane < N; ++lane) {
            present[lane] = first + lane < sets_.rows ? 1 : 0;
            for (Index member = 0; member <= last; ++member)
                system.row(member, lane) =
                    member < padding
                        ? -1
                        : sets_(std::min(first + lane, sets_.rows - 1), member - padding);
        }
        system.assemble();
        if (!system.L.factorize()) return false;
        const V mask = load(present.data());
        V* sums = workspace.sums.data();
        sums[0] = fma(mask, log(system.L.diagonal(last)), sums[0]);
        for (Index i = 0; i < columns; ++i) system.L.forward(system.column(i));
        for (Index i = 0; i < columns; ++i)
            add_row_of_outer(system, mask * system.column(i)[last],
                             sums + Layout::gram + i * columns);
        if (with_derivatives) add_derivatives(mask, workspace);
        return true;
    }

    // out += factor * e'
    void add_row_of_outer(LocalSystem& system, V factor, V* out) const {
        for (Index j = 0; j < layout_.columns; ++j)
            out[j] = fma(factor, system.column(j)[system.last], out[j]);
    }

    void add_derivatives(V mask, Workspace& workspace) const {
        LocalSystem& system = workspace.system;
        const Index last = system.last;
        V *b = workspace.b.data(), *sums = workspace.sums.data();
        system.weights(b);
        b[last] = mask * system.L.reciprocal(last);
        for (Index i = 0; i < last; ++i) b[i] *= -b[last];
        std::fill_n(workspace.c.data(), size() * system.size, V(0));
        system.multiply_derivatives(b, workspace.c.data());
        // x' y with the last term halved
        const auto product = [&](const V* x, const V* y) {
            V even = V(0.5) * x[last] * y[last], odd = x[0] * y[0];
            for (Index i = 1; i < last; i += 2) {
                odd = fma(x[i], y[i], odd);
                even = fma(x[i + 1], y[i + 1], even);
            }
            return even + odd;
        };
        for (Index p = 0; p < size(); ++p) {
            V* c = workspace.c.data() + p * system.size;
            system.L.forward(c);
            V* own = sums + layout_.by_theta(p);
            own[0] += c[last];
            for (Index i = 0; i < layout_.columns; ++i)
                add_row_of_outer(system, product(system.column(i), c),
                                 own + 1 + i * layout_.columns);
            for (Index q = 0; q <= p; ++q)
                sums[layout_.information() + p * size() + q] +=
                    product(c, workspace.c.data() + q * system.size);
        }
    }

    Covariance<double> covariance_;
    Trend trend_;
    Neighborhoods sets_;
    LocalSystem::Data data_;
    bool restricted_;
    Layout layout_;
    Matrix stripes_, gram_;
    TrendFit fit_;
    std::vector<double> residual_; // (-beta, 1)
    PerSeat<Workspace> workspaces_;
};

inline std::unique_ptr<Likelihood> vecchia_likelihood(const Problem& problem, Neighborhoods sets) {
    return std::make_unique<VecchiaLikelihood>(problem, sets);
}

inline Solution vecchia_solve(const Problem& problem, Neighborhoods sets) {
    Problem fixed = problem;
    fixed.kernel.theta_size = 0;
    VecchiaLikelihood likelihood(fixed, sets);
    Evaluation result(0);
    likelihood.evaluate({}, Order::value, 0, result);
    if (!std::isfinite(result.value)) throw NotPositiveDefinite();
    return {likelihood.trend_fit(), result.value};
}

} // namespace krigo::KRIGO_ISA
