// The exact posterior beyond mean and deviation. In the terms of prediction.hpp:
//   s = M f - Q' v                  covariance(x, z) = k(x, z) - v_x' v_z + s_x' s_z
//   weights w = L^-T (v + Q s)      d(variance) / 2 = dk(x, x) / 2 - w' dk + (M' s)' df
#pragma once

#include "exact/prediction.hpp"
#include "linalg/triangle.hpp"

namespace krigo::KRIGO_ISA {

class ExactPosterior final : public JointPosterior {
public:
    static constexpr Index W = width<double>;
    using Workspace = ExactModel<double>::Workspace<W>;
    using Queries = Batch<double, W>;

    explicit ExactPosterior(ExactFit fit) : model_(std::move(fit)) {}

    const ExactModel<double>& model() const { return model_; }

    // Leaves v in batch.sides, and s in batch.trend_terms.
    void condition(const FloatView& X, const Queries& batch, Evaluator<double>& evaluator,
                   Spread kind = Spread::noisy) const {
        model_.correlate(X, batch, evaluator);
        solve_forward(*model_.factor, Sides<double>{batch.sides});
        model_.find_variance(batch, kind, evaluator);
    }

    bool predict(const FloatView& X, const Prediction& out) const override {
        return model_.predict(X, out);
    }

    void covariance(const FloatView& X, bool noisy, double factor, Output out) const override {
        const Index panels = panel_count<double>(X.rows), n = model_.points.rows();
        Workspace all(model_, panels, true);
        const auto batch = [&](Index p) { return all.batch(p, p * W); };
        PerSeat<Evaluator<double>> evaluators;
        parallel_for(panels, flops(X, 1), [&](Index p, int seat) {
            condition(X, batch(p), evaluators.at(seat, model_.covariance));
        });
        const double cost = static_cast<double>(n) + model_.covariance.flops_per_entry();
        fill_symmetric(out, factor, cost * static_cast<double>(X.rows * X.rows),
                       [&](TileGroup& group, int seat) {
                           group.for_each([&](Index i, Index j, double* tile) {
                               const AllPairs<double> pairs{batch(i).features, batch(j).features, W,
                                                            noisy && i == j};
                               const double* prior =
                                   evaluators.at(seat, model_.covariance).values(pairs);
                               std::fill_n(tile, W * W, 0.0);
                               subtract<double>({tile,
                                                 batch(j).trend_terms,
                                                 batch(i).trend_terms,
                                                 {0, model_.fit.trend.size()}},
                                                tile);
                               std::transform(prior, prior + W * W, tile, tile, std::minus());
                           });
                           group.subtract_gram(
                               X.rows, n, [&](Index p) { return batch(p).sides; },
                               [](Index) { return Index{0}; });
                       });
    }

    void weights(const FloatView& X, Output out) const override {
        parallel(panel_count<double>(X.rows), flops(X, 2), [&](Tasks& tasks) {
            Evaluator<double> evaluator(model_.covariance);
            Workspace workspace(model_, 1, true);
            for (Index p = 0; tasks.next(p);) {
                const Queries batch = workspace.batch(0, p * W);
                find_weights(X, batch, evaluator);
                for (Index lane = 0; lane < rows_in_panel<double>(X.rows, p); ++lane)
                    for (Index i = 0; i < out.cols; ++i)
                        out(p * W + lane, i) = batch.sides[i * W + lane];
            }
        });
    }

    void gradient(const FloatView& X, Spread kind, Output mean, Output std) const override {
        parallel(panel_count<double>(X.rows), 3 * flops(X, std ? 1 : 0), [&](Tasks& tasks) {
            Evaluator<double> evaluator(model_.covariance);
            Workspace workspace(model_, 1, bool(std));
            Slopes slopes(model_.fit, model_.alpha.columns(), W);
            for (Index p = 0; tasks.next(p);) {
                const Queries batch = workspace.batch(0, p * W);
                if (std) {
                    find_weights(X, batch, evaluator, kind);
                    find_multipliers(model_.fit, batch.trend_terms, W);
                } else {
                    read_queries(X, batch.first, W, model_.fit.units, batch.coordinates);
                    model_.covariance.embed(batch.coordinates, W, batch.features);
                }
                slopes.start(batch.coordinates, std ? batch.trend_terms : nullptr);
                add_kernel_slopes(batch, kind == Spread::noisy, evaluator, slopes);
                slopes.write(batch.variance, batch.first, mean, std);
            }
        });
    }

private:
    double flops(const FloatView& X, int solves) const {
        return model_.flops_per_query(solves > 0) *
               static_cast<double>(X.rows * std::max(solves, 1));
    }

    // Leaves w in batch.sides.
    void find_weights(const FloatView& X, const Queries& batch, Evaluator<double>& evaluator,
                      Spread kind = Spread::noisy) const {
        condition(X, batch, evaluator, kind);
        const Matrix& Q = model_.fit.solution->whitened;
        for (Index k = 0; k < Q.rows; ++k)
            for (Index i = 0; i < Q.cols; ++i)
                add_scaled(batch.sides + i * W, Q(k, i), batch.trend_terms + k * W, W);
        solve_backward(*model_.factor, Sides<double>{batch.sides});
    }

    void add_kernel_slopes(const Queries& batch, bool noisy, Evaluator<double>& evaluator,
                           Slopes& slopes) const {
        for (Index p = 0; p < model_.points.panels(); ++p) {
            const AllPairs<double> pairs = model_.points.against(batch.features, p);
            evaluator.derivatives(pairs, By::inputs, [&](Index column, const double* tile) {
                model_.alpha.apply<W>(p, tile, pairs.rows, 1, slopes.mean(column));
                if (batch.sides == nullptr) return;
                RowBlock<double> block;
                block.read(slopes.variance(column));
                for (Index row = 0; row < pairs.rows; ++row)
                    block.each([&](Vec<double>& sum, Index lane) {
                        sum = fnma(load(batch.sides + (p * W + row) * W + lane),
                                   load(tile + row * W + lane), sum);
                    });
                block.write(slopes.variance(column));
            });
        }
        evaluator.derivatives(self_pairs(batch.features, W, noisy), By::inputs,
                              [&](Index column, const double* half) {
                                  add_scaled(slopes.variance(column), 1, half, W);
                              });
    }

    ExactModel<double> model_;
};

inline std::unique_ptr<JointPosterior> exact_posterior(ExactFit fit) {
    return std::make_unique<ExactPosterior>(std::move(fit));
}

} // namespace krigo::KRIGO_ISA
