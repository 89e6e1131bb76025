// Prediction from each query's nearest training rows N, about the trend of the whole data. With the
// local kriging weights w and g = f - F_N' w:
//   mean = w' y_N + g' beta        variance = k(x, x) - k' w + |M g|^2
#pragma once

#include "approximate/kd_tree.hpp"
#include "approximate/local_system.hpp"
#include "model/queries.hpp"

namespace krigo::KRIGO_ISA {

class NeighborPosterior final : public LocalPosterior {
public:
    explicit NeighborPosterior(NeighborFit fit)
        : fit_(std::move(fit)), covariance_(std::move(fit_.kernel), fit_.X),
          tree_(fit_.X, fit_.metric),
          data_{&covariance_, &fit_.trend, fit_.X, fit_.y, fit_.noise, fit_.neighbors} {}

    bool predict(const FloatView& X, const Prediction& out) const override {
        for_each_batch(X.rows, [&](Index first, Workspace& workspace) {
            locate(X, first, workspace);
            report(first, out, workspace);
        });
        return false;
    }

    void leave_out(std::span<const Index> rows, std::span<const Index> groups,
                   const Prediction& out) const override {
        for_each_batch(std::ssize(rows), [&](Index first, Workspace& workspace) {
            double* queries = workspace.system.coordinates(workspace.system.last);
            for (Index lane = 0; lane < N; ++lane) {
                const Index row = rows[std::min(first + lane, std::ssize(rows) - 1)];
                for (Index j = 0; j < fit_.X.cols; ++j) queries[j * N + lane] = fit_.X(row, j);
                find_neighbors(lane, workspace, [&](Index position) {
                    return groups[tree_.row(position)] != groups[row];
                });
            }
            report(first, out, workspace);
        });
    }

    // With the set of neighbours held fixed.
    void gradient(const FloatView& X, Output mean, Output std) const override {
        for_each_batch(X.rows, [&](Index first, Workspace& workspace) {
            LocalSystem& system = workspace.system;
            const Index last = system.last;
            locate(X, first, workspace);
            krige(Spread::noisy, workspace);
            find_multipliers(fit_, workspace.trend_terms.data(), N);
            workspace.slopes.start(system.coordinates(last), workspace.trend_terms.data());
            // alpha = K^-1 (y - F beta), and the full weights w + K^-1 F (M' M g).
            V *alpha = system.column(system.terms), *extra = workspace.extra.data();
            std::fill_n(extra, system.size, V(0));
            for (Index k = 0; k < system.terms; ++k)
                for (Index i = 0; i < last; ++i) {
                    alpha[i] -= fit_.estimate.coefficients(0, k) * system.column(k)[i];
                    extra[i] += load(workspace.trend_terms.data() + k * N) * system.column(k)[i];
                }
            for (V* x : {alpha, extra}) {
                system.L.forward(x);
                system.L.backward_leading(x);
            }
            system.input_derivatives([&](Index column, Index i, V slope) {
                double *of_mean = workspace.slopes.mean(column),
                       *of_variance = workspace.slopes.variance(column);
                if (i < last) store(of_mean, fma(alpha[i], slope, load(of_mean)));
                store(of_variance, fnma(i < last ? workspace.weights[i] + extra[i] : V(-1), slope,
                                        load(of_variance)));
            });
            workspace.slopes.write(workspace.variance.data(), first, mean, std);
        });
    }

private:
    using V = Vec<double>;
    static constexpr Index N = lanes<double>;

    struct Workspace {
        explicit Workspace(const NeighborPosterior& owner)
            : system(owner.data_), slopes(owner.fit_, 1, N), weights(system.size),
              extra(system.size), trend_terms(system.terms * N), point(owner.tree_.make_point()) {}
        LocalSystem system;
        Slopes slopes;
        Buffer<V> weights, extra;
        std::vector<double> trend_terms, point;
        std::vector<Neighbor> found;
        std::array<double, N> mean{}, prior{}, variance{};
    };

    template <class Visit>
    void for_each_batch(Index rows, Visit visit) const {
        const Index batches = ceil_div(rows, N);
        parallel(batches, data_.flops_per_point() * static_cast<double>(batches * N),
                 [&](Tasks& tasks) {
                     Workspace workspace(*this);
                     for (Index batch = 0; tasks.next(batch);) visit(batch * N, workspace);
                 });
    }

    template <class Admits>
    void find_neighbors(Index lane, Workspace& workspace, Admits admits) const {
        LocalSystem& system = workspace.system;
        tree_.place(system.coordinates(system.last) + lane, N, workspace.point.data());
        tree_.nearest(workspace.point.data(), fit_.neighbors, workspace.found, admits,
                      [](KdTree::Node) { return true; });
        for (Index member = 0; member < system.size; ++member)
            system.row(member, lane) = member < std::ssize(workspace.found)
                                           ? tree_.row(workspace.found[member].position)
                                           : -1;
    }

    void locate(const FloatView& X, Index first, Workspace& workspace) const {
        LocalSystem& system = workspace.system;
        read_queries(X, first, N, fit_.units, system.coordinates(system.last));
        for (Index lane = 0; lane < N; ++lane)
            if (first + lane < X.rows)
                find_neighbors(lane, workspace, [](Index) { return true; });
            else
                for (Index member = 0; member < system.size; ++member)
                    system.row(member, lane) = -1;
    }

    // Leaves the weights, the mean, the prior, the variance, and M g in `trend_terms`.
    void krige(Spread kind, Workspace& workspace) const {
        LocalSystem& system = workspace.system;
        const Index last = system.last;
        system.assemble();
        const V prior = system.prior(kind != Spread::latent);
        system.L.diagonal(last) = kind == Spread::certainty ? V(0) : prior;
        system.L.factorize();
        system.weights(workspace.weights.data());
        const auto weigh = [&](const V* column) {
            return std::inner_product(column, column + last, workspace.weights.data(), V(0));
        };
        store(workspace.prior.data(), prior);
        store(workspace.variance.data(), system.L.diagonal(last));
        store(workspace.mean.data(), weigh(system.column(system.terms)));
        for (Index k = 0; k < system.terms; ++k)
            store(workspace.trend_terms.data() + k * N,
                  system.column(k)[last] - weigh(system.column(k)));
        add_trend(fit_, workspace.trend_terms.data(), N, workspace.mean.data());
        if (kind == Spread::certainty) return;
        whiten_terms(fit_, workspace.trend_terms.data(), N);
        add_trend_variance(workspace.trend_terms.data(), system.terms, N,
                           workspace.variance.data());
    }

    void report(Index first, const Prediction& out, Workspace& workspace) const {
        krige(out.kind, workspace);
        write_mean(fit_.units, workspace.mean.data(), first, N, out.mean);
        if (out.kind != Spread::none)
            write_spread(fit_.units, workspace.prior.data(), workspace.variance.data(), first, N,
                         out);
    }

    NeighborFit fit_;
    Covariance<double> covariance_;
    KdTree tree_;
    LocalSystem::Data data_;
};

inline std::unique_ptr<LocalPosterior> neighbor_posterior(NeighborFit fit) {
    return std::make_unique<NeighborPosterior>(std::move(fit));
}

} // namespace krigo::KRIGO_ISA
