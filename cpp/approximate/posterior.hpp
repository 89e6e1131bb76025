// The experts' means and variances, blended by the cells' shares.
#pragma once

#include "approximate/routing.hpp"
#include "approximate/simulation.hpp"

namespace krigo::KRIGO_ISA {

class BlendedExperts final : public PatchedPosterior {
public:
    explicit BlendedExperts(PatchedFit fit)
        : fit_(std::move(fit)), centres_(fit_.centres, fit_.metric), experts_(fit_) {
        fit_.kernel = fit_.inducing.banded(fit_.kernel);
    }

    bool predict(const FloatView& X, const Prediction& out) const override {
        const Index targets = fit_.y.cols, step = most_means / targets;
        const double scale = out.kind == Spread::certainty ? 1 : std::abs(y_scale(fit_.units, 0));
        std::atomic<bool> negative{false};
        for (Index first = 0; first < X.rows; first += step) {
            const Routing routing(X, {first, std::min(first + step, X.rows)}, fit_.units, centres_);
            Matrix found(std::ssize(routing.queries), targets + 1);
            visit(routing, out.kind != Spread::none,
                  [&](const ExactPosterior& expert, Index cell, Input points) {
                      if (expert.predict(points, into(found, routing.visits_of(cell), out.kind)))
                          negative = true;
                  });
            parallel_runs(routing.points.rows, 1000, [&](Range rows) {
                std::vector<double> means(targets);
                for (Index i = rows.begin; i < rows.end; ++i) {
                    for (Index t = 0; t < targets; ++t)
                        means[t] = routing.blend(i, [&](Index v) { return found(v, t); });
                    write_mean(fit_.units, means.data(), first + i, 1, out.mean);
                    if (out.kind != Spread::none)
                        out.spread.set(first + i, 0, scale * blended_std(routing, i, found));
                }
            });
        }
        return negative;
    }

    void gradient(const FloatView& X, Spread kind, Output mean, Output std) const override {
        const Routing routing(X, {0, X.rows}, fit_.units, centres_);
        const Index d = X.cols, visits = std::ssize(routing.queries);
        Matrix found(visits, 2), slopes(visits, 2 * d);
        visit(routing, bool(std), [&](const ExactPosterior& expert, Index cell, Input points) {
            const Range own = routing.visits_of(cell);
            expert.predict(points, into(found, own, kind));
            expert.gradient(points, kind, {slopes.row(own.begin), own.size(), d, 2 * d},
                            std ? Output{slopes.row(own.begin) + d, own.size(), d, 2 * d}
                                : Output{});
        });
        Sharing sharing(centres_);
        for (Index i = 0; i < X.rows; ++i) {
            const double centre = routing.blend(i, [&](Index v) { return found(v, 0); }),
                         spread = blended_std(routing, i, found);
            const Index count = std::ssize(sharing.at(routing.points.row(i)));
            for (Index j = 0; j < d; ++j) {
                double of_mean = routing.blend(i, [&](Index v) { return slopes(v, j); });
                double of_half_variance =
                    routing.blend(i, [&](Index v) { return found(v, 1) * slopes(v, d + j); });
                for (Index k = 1; k < count; ++k) {
                    const Index v = routing.visits[routing.shares_of(i).begin + k];
                    const double slope = sharing.slope(
                        k, {&fit_.centres(0, j), fit_.centres.rows, 1, fit_.centres.row_stride},
                        fit_.metric(j, 0));
                    of_mean += slope * (found(v, 0) - centre);
                    of_half_variance += slope * (found(v, 1) * found(v, 1) - spread * spread) / 2;
                }
                const double scale =
                    y_scale(fit_.units, 0) / (fit_.units.x_scale ? fit_.units.x_scale(j, 0) : 1);
                mean(i, j) = scale * of_mean;
                if (std) std(i, j) = spread > 0 ? scale * of_half_variance / spread : 0;
            }
        }
    }

    void simulate(const FloatView& X, Input normals, Output mean, Output out) const override {
        const Routing routing(X, {0, X.rows}, fit_.units, centres_);
        const Simulation simulation(routing.points, fit_.metric, normals, out);
        Matrix found(std::ssize(routing.queries), 2);
        visit(routing, true, [&](const ExactPosterior& expert, Index cell, Input points) {
            const Range visits = routing.visits_of(cell);
            const auto home = [&](Index i) { return routing.visits[routing.shares_of(i).begin]; };
            std::vector<Index> at_home, guests;
            for (Index v = visits.begin; v < visits.end; ++v)
                if (const Index i = routing.queries[v]; home(i) == v)
                    at_home.push_back(i);
                else
                    guests.push_back(v - visits.begin);
            Matrix theirs(std::ssize(guests), 2);
            if (!guests.empty())
                expert.predict(take_rows(points, guests).view(),
                               into(theirs, {0, theirs.rows}, Spread::latent));
            for (Index k = 0; k < theirs.rows; ++k)
                std::copy_n(theirs.row(k), 2, found.row(visits.begin + guests[k]));
            if (!at_home.empty())
                simulation.draw(expert, std::move(at_home),
                                [&](Index i, double centre, double std) {
                                    found(home(i), 0) = centre;
                                    found(home(i), 1) = std;
                                });
        });
        for (Index i = 0; i < X.rows; ++i) {
            const double std = blended_std(routing, i, found),
                         centre = routing.blend(i, [&](Index v) { return found(v, 0); });
            write_mean(fit_.units, &centre, i, 1, mean);
            for (Index k = 0; k < out.cols; ++k) out(i, k) *= std;
        }
    }

    void weights(const FloatView& X, Output local, Output global) const override {
        constexpr Index W = width<double>;
        const Routing routing(X, {0, X.rows}, fit_.units, centres_);
        const Index m = fit_.inducing.points.rows, trend = fit_.trend.size();
        for (const Index cell : routing.cells) { // in turn, since cells share queries
            checkpoint();
            const std::shared_ptr<const Expert> expert = experts_.at(cell, true, true);
            const ExactModel<double>& model = expert->posterior.model();
            const std::span<const Index> queries = routing.queries_of(cell),
                                         rows = fit_.patches[cell];
            const Matrix points = take_rows(routing.points.view(), queries);
            ExactPosterior::Workspace workspace(model, 1, true);
            Evaluator<double> evaluator(model.covariance);
            for (Index at = 0; at < points.rows; ++at) {
                const auto batch = workspace.batch(0, at - at % W);
                if (at % W == 0) {
                    expert->posterior.condition(points.view(), batch, evaluator);
                    solve_backward(*model.factor, Sides<double>{batch.sides});
                }
                const Index i = queries[at], own = routing.visits_of(cell).begin + at;
                const double share =
                    routing.blend(i, [=](Index v) { return v == own ? 1.0 : 0.0; });
                for (Index k = 0; k < std::ssize(rows); ++k)
                    local(i, rows[k]) += share * batch.sides[(m + k) * W + at % W];
                for (Index k = 0; k < global.cols; ++k)
                    global(i, k) +=
                        share * batch.trend_terms[(k + trend) % global.cols * W + at % W];
            }
        }
    }

private:
    static constexpr Index most_means = Index{1} << 21; // that are found at a time

    // Calls work(expert, cell, its queries) for each cell that has any.
    template <class Work>
    void visit(const Routing& routing, bool solving, Work work) const {
        const Index count = std::ssize(routing.cells);
        parallel_for(count, 2e7 * static_cast<double>(count - 1), [&](Index task, int) {
            const Index cell = routing.cells[task];
            const std::shared_ptr<const Expert> expert = experts_.at(cell, solving, count > 64);
            work(expert->posterior, cell,
                 take_rows(routing.points.view(), routing.queries_of(cell)).view());
        });
    }

    // Each visit has a row of `found`, which takes its means and then its spread.
    static Prediction into(Matrix& found, Range visits, Spread kind) {
        const Index targets = found.cols - 1;
        return {Output{found.row(visits.begin), visits.size(), targets, found.cols},
                Output{found.row(visits.begin) + targets, visits.size(), 1, found.cols}, kind};
    }

    static double blended_std(const Routing& routing, Index query, const Matrix& found) {
        return std::sqrt(routing.blend(query, [&](Index v) { return found(v, 1) * found(v, 1); }));
    }

    PatchedFit fit_;
    KdTree centres_;
    mutable Experts experts_;
};

inline std::unique_ptr<PatchedPosterior> patched_posterior(PatchedFit fit) {
    return std::make_unique<BlendedExperts>(std::move(fit));
}

} // namespace krigo::KRIGO_ISA
