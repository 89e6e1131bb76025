// Joint draws. The error of w is drawn once for all queries. That of the residual is a Cholesky
// factor times white noise, for a chunk of one cell's queries and some earlier ones around it. All
// chunks use one max-min order and the same noise, so neighbouring chunks agree nearly as the rows
// of one factor would. No value is conditioned on, so no error can grow.
#pragma once

#include "approximate/experts.hpp"
#include "approximate/ordering.hpp"

namespace krigo::KRIGO_ISA {

class Simulation {
public:
    static constexpr Index chunk = 504;

    Simulation(const Matrix& points, Input metric, Input normals, Output out)
        : points_(&points), tree_(points.view(), metric), ordering_(tree_), positions_(points.rows),
          normals_(normals), out_(out),
          global_(Input{&normals(points.rows, 0), normals.rows - points.rows, normals.cols,
                        normals.row_stride, normals.col_stride}
                      .transposed()) {
        for (Index position = 0; position < points.rows; ++position)
            positions_[tree_.row(position)] = position;
    }

    // Writes the draws of these queries, each scaled to unit variance. Calls tell(query, mean, std)
    // with the expert's own prediction, which comes on the way.
    template <class Tell>
    void draw(const ExactPosterior& expert, std::vector<Index> queries, Tell tell) const {
        std::ranges::sort(queries, {}, [&](Index i) { return positions_[i]; });
        const Index count = ceil_div(std::ssize(queries), chunk);
        parallel_for(count, 1e9 * static_cast<double>(count - 1), [&](Index part, int) {
            draw_chunk(expert,
                       {queries.begin() + part * std::ssize(queries) / count,
                        queries.begin() + (part + 1) * std::ssize(queries) / count},
                       tell);
        });
    }

private:
    static constexpr Index W = width<double>, parents = 4, per_level = 8;
    Index rank(Index query) const { return ordering_.rank(positions_[query]); }

    // With each one's nearest earlier queries, and a few from each coarser level of the order.
    std::vector<Index> with_context(const std::vector<Index>& own) const {
        std::vector<Index> all = own;
        std::vector<double> point = tree_.make_point();
        std::vector<Neighbor> found;
        const auto add = [&](Index query, Index count, Index before) {
            tree_.copy_point(positions_[query], point.data());
            tree_.nearest(
                point.data(), count, found,
                [&](Index other) { return ordering_.rank(other) < before; },
                [&](KdTree::Node node) { return ordering_.earliest(node) < before; });
            for (const Neighbor each : found) all.push_back(tree_.row(each.position));
        };
        for (const Index query : own) add(query, parents, rank(query));
        for (Index before = points_->rows; before > per_level / 4; before /= 4)
            add(own[own.size() / 2], per_level, before);
        std::ranges::sort(all, {}, [&](Index i) { return rank(i); });
        // Clang 14 cannot compile the subrange that ranges::unique returns.
        all.erase(std::unique(all.begin(), all.end()), all.end());
        return all;
    }

    // Of the residual, given w. Close queries make it singular, so it gets the least jitter.
    static Factor<double> residual_factor(const ExactModel<double>& model,
                                          ExactPosterior::Workspace& batches, Index size) {
        Factor<double> L(size);
        Cholesky cholesky(L);
        PerSeat<Evaluator<double>> evaluators;
        for (const double jitter : {1e-14, 1e-12, 1e-10, 1e-8, 1e-5, 1.0}) {
            const auto fill = [&](Index i, Index j, double* tile, int seat) {
                const auto down = batches.batch(i, 0), across = batches.batch(j, 0);
                std::copy_n(evaluators.at(seat, model.covariance)
                                .values(AllPairs<double>{down.features, across.features, W}),
                            W * W, tile);
                for (Index k = 0; i == j && k < W; ++k)
                    tile[k * W + k] += jitter * tile[k * W + k] + 1e-200;
                subtract<double>({tile, across.sides, down.sides, {0, model.points.rows()}},
                                 down.sides);
            };
            if (cholesky(fill, 0)) return L;
        }
        throw NotPositiveDefinite();
    }

    template <class Tell>
    void draw_chunk(const ExactPosterior& expert, std::vector<Index> own, Tell tell) const {
        const ExactModel<double>& model = expert.model();
        const std::vector<Index> all = with_context(own);
        const Matrix X = take_rows(points_->view(), all);
        const Index panels = panel_count<double>(X.rows), terms = model.terms(),
                    trend = model.fit.trend.size();
        ExactPosterior::Workspace batches(model, panels, true);
        Evaluator<double> evaluator(model.covariance);
        for (Index p = 0; p < panels; p += max_group)
            model.condition(X.view(), {p, std::min(p + max_group, panels)}, Spread::latent, batches,
                            p, evaluator);
        const Factor<double> L = residual_factor(model, batches, X.rows);

        std::ranges::sort(own, {}, [&](Index i) { return rank(i); });
        Panels local(std::ssize(own), X.rows), global(std::ssize(own), terms),
            draws(std::ssize(own), out_.cols);
        std::vector<double> variances(own.size());
        for (Index i = 0, at = 0; i < std::ssize(own); ++i) {
            while (all[at] != own[i]) ++at;
            const auto batch = batches.batch(at / W, 0);
            tell(own[i], batch.mean[at % W], std::sqrt(std::max(batch.variance[at % W], 0.0)));
            const double* s = batch.trend_terms + at % W;
            for (Index k = 0; k <= at; ++k) variances[i] += std::pow(local(i, k) = L.at(at, k), 2);
            for (Index k = 0; k < terms; ++k)
                variances[i] += std::pow(global(i, k) = s[(k + trend) % terms * W], 2);
        }
        subtract_product(draws, local, Panels(take_rows(normals_, all).view().transposed()));
        subtract_product(draws, global, global_);
        for (Index i = 0; i < std::ssize(own); ++i) {
            const double gain = -1 / std::sqrt(variances[i]);
            for (Index k = 0; k < out_.cols; ++k) out_(own[i], k) = gain * draws(i, k);
        }
    }

    const Matrix* points_;
    KdTree tree_;
    MaxMinOrdering ordering_;
    std::vector<Index> positions_;
    Input normals_;
    Output out_;
    Panels global_; // the normals of w, a row for each draw
};

} // namespace krigo::KRIGO_ISA
