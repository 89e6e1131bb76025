// Exact prediction, in either precision. With k the covariances to the training rows, v = L^-1 k,
// and the trend's whitened basis Q and whitener M:
//   mean = k' alpha + f' beta        variance = k(x, x) - |v|^2 + |M f - Q' v|^2
// An expert of the approximation has further rows in Q, whose terms have no f.
// Queries go through in panels, so nothing of size n x m exists. A few queries go one by one, with
// the training rows across the lanes instead; both ways round alike, to the last bit.
#pragma once

#include <atomic>

#include "kernel/evaluator.hpp"
#include "linalg/row_combinations.hpp"
#include "linalg/substitution.hpp"
#include "model/queries.hpp"

namespace krigo::KRIGO_ISA {

// A view of the state of N queries, carved from a workspace.
template <class T, Index N>
struct Batch {
    Index first; // row of X
    double *coordinates, *mean;
    double* trend_terms; // q x N: f, until find_variance leaves M f - Q' v
    double *prior, *variance;
    T* features; // a panel even if N = 1
    T* sides;    // n x N right-hand sides, solved in place: k, then v
};

template <class T>
class ExactModel {
public:
    static constexpr Index W = width<T>;

    explicit ExactModel(ExactFit source)
        : fit(std::move(source)), covariance(std::move(fit.kernel), fit.X),
          points(covariance, fit.X, fit.bands), alpha(fit.solution->alpha.view().transposed()),
          whitened_(fit.solution->whitened.view().transposed()) {
        if constexpr (std::is_same_v<T, double>)
            factor = fit.solution->factor;
        else
            factor = std::make_shared<Factor<T>>(fit.X.rows, [&](Index i, Index j) {
                // A denormal entry would slow every solve.
                const double entry = fit.solution->factor->at(i, j);
                return std::abs(entry) < std::numeric_limits<T>::min() ? 0.0 : entry;
            });
        links_.reserve(std::min(points.panels(), W) * W / lanes<T>);
        for (Index row = 0; row < std::min(round_up(points.rows(), lanes<T>), W * W);
             row += lanes<T>)
            links_.push_back({row / W * covariance.features() * W + row % W, 0});
    }

    Index terms() const { return std::max(fit.trend.size(), whitened_.columns()); }

    // Memory for `batches` batches of N queries; `solving` adds room for their v.
    template <Index N>
    class Workspace {
    public:
        Workspace(const ExactModel& model, Index batches, bool solving)
            : model_(&model), terms_(model.terms()),
              doubles_size_((model.fit.X.cols + model.alpha.columns() + terms_ + 2) * N),
              features_size_(model.covariance.features() * W),
              values_size_(features_size_ + (solving ? model.points.panels() * W * N : 0)),
              doubles_(batches * doubles_size_), values_(batches * values_size_) {}

        Batch<T, N> batch(Index slot, Index first) {
            double* coordinates = doubles_.data() + slot * doubles_size_;
            double* mean = coordinates + model_->fit.X.cols * N;
            double* trend_terms = mean + model_->alpha.columns() * N;
            T* features = values_.data() + slot * values_size_;
            return {first,
                    coordinates,
                    mean,
                    trend_terms,
                    trend_terms + terms_ * N,
                    trend_terms + (terms_ + 1) * N,
                    features,
                    values_size_ > features_size_ ? features + features_size_ : nullptr};
        }

    private:
        const ExactModel* model_;
        Index terms_, doubles_size_, features_size_, values_size_;
        Buffer<double> doubles_;
        Buffer<T> values_;
    };

    // Reads the batch's queries, and leaves their mean, their trend basis and, if it has room, k.
    template <Index N>
    void correlate(const FloatView& X, const Batch<T, N>& batch, Evaluator<T>& evaluator) const {
        read_queries(X, batch.first, N, fit.units, batch.coordinates);
        covariance.embed(batch.coordinates, N, batch.features);
        std::fill_n(batch.mean, alpha.columns() * N, 0.0);
        if (batch.sides != nullptr)
            std::fill_n(batch.sides + (points.panels() - 1) * W * N, W * N, T(0));
        const auto take = [&](Index p, const T* tile, T gain) {
            const Index rows = rows_in_panel<T>(points.rows(), p);
            alpha.template apply<N>(p, tile, rows, gain, batch.mean);
            if (batch.sides != nullptr) copy_scaled(batch.sides + p * W * N, gain, tile, rows * N);
        };
        if constexpr (N > 1) {
            for (Index p = 0; p < points.panels(); ++p) {
                const auto [tile, gain] =
                    evaluator.scaled_values(points.against(batch.features, p));
                take(p, tile, gain);
            }
        } else {
            for (Index f = covariance.features() - 1; f >= 0; --f)
                store(batch.features + f * W, Vec<T>(batch.features[f]));
            for (Index first = 0; first < points.panels(); first += W) {
                const Index rows = std::min(W * W, points.rows() - first * W);
                const auto [k, gain] = evaluator.scaled_values(
                    LanePairs<T>{points.panel(first),
                                 batch.features,
                                 {links_.data(), std::size_t(ceil_div(rows, lanes<T>))},
                                 W});
                for (Index p = 0; p * W < rows; ++p) take(first + p, k + p * W, gain);
            }
        }
        fit.trend.basis(batch.coordinates, N, batch.trend_terms);
        add_trend(fit, batch.trend_terms, N, batch.mean);
    }

    // Once k has become v: leaves the prior, the variance, and M f - Q' v in `trend_terms`.
    template <Index N>
    void find_variance(const Batch<T, N>& batch, Spread kind, Evaluator<T>& evaluator) const {
        const T* prior = evaluator.values(self_pairs(batch.features, N, kind != Spread::latent));
        std::array<T, N> rest{};
        std::copy_n(prior, N, batch.prior);
        // Subtracting term by term rounds less than subtracting the sum, as the rest soon shrinks.
        if (kind != Spread::certainty) std::copy_n(prior, N, rest.begin());
        if constexpr (N == 1) {
            for (Index i = 0; i < points.rows(); ++i)
                rest[0] = multiply_add(-batch.sides[i], batch.sides[i], rest[0]);
        } else {
            RowBlock<T> block;
            block.read(rest.data());
            for (const T *v = batch.sides, *end = v + points.rows() * N; v < end; v += N)
                block.each([&](Vec<T>& sum, Index lane) {
                    sum = fnma(load(v + lane), load(v + lane), sum);
                });
            block.write(rest.data());
        }
        std::copy_n(rest.begin(), N, batch.variance);
        const Index known = fit.trend.size(), first = kind == Spread::certainty ? known : 0;
        if (first == terms()) return;
        whiten_terms(fit, batch.trend_terms, N);
        std::fill(batch.trend_terms + known * N, batch.trend_terms + terms() * N, 0.0);
        for (Index p = 0; p < points.panels(); ++p)
            whitened_.template apply<N>(p, batch.sides + p * W * N, factor->rows_in(p), -1,
                                        batch.trend_terms);
        add_trend_variance(batch.trend_terms + first * N, terms() - first, N, batch.variance);
        // Dense data take an expert's variance below the rounding of the terms that it came from.
        for (Index lane = 0; terms() > known && kind != Spread::certainty && lane < N; ++lane)
            batch.variance[lane] = std::max(batch.variance[lane], 2e-14 * batch.prior[lane]);
    }

    // All of the above for up to max_group panels of X, in the workspace's batches from `slot` on.
    void condition(const FloatView& X, Range panels, Spread kind, Workspace<W>& workspace,
                   Index slot, Evaluator<T>& evaluator) const {
        const auto batch = [&](Index g) {
            return workspace.batch(slot + g, (panels.begin + g) * W);
        };
        std::array<Sides<T>, max_group> sides{};
        for (Index g = 0; g < panels.size(); ++g) {
            correlate(X, batch(g), evaluator);
            sides[g] = {batch(g).sides};
        }
        if (kind == Spread::none) return;
        solve_forward(*factor, std::span<const Sides<T>>(sides.data(), panels.size()));
        for (Index g = 0; g < panels.size(); ++g) find_variance(batch(g), kind, evaluator);
    }

    double flops_per_query(bool solving) const {
        const auto n = static_cast<double>(points.rows());
        return 200 + n * (covariance.flops_per_entry() +
                          2.0 * static_cast<double>(alpha.columns()) + (solving ? n : 0));
    }

    bool predict(const FloatView& X, const Prediction& out) const {
        // A single row meets several panels at once, which must then have the same terms.
        return X.rows <= 3 && fit.bands.broad == 0 ? predict_rows(X, out) : predict_panels(X, out);
    }

    ExactFit fit;
    Covariance<T> covariance;
    Points<T> points;
    RowCombinations<T> alpha;
    std::shared_ptr<const Factor<T>> factor;

private:
    bool predict_rows(const FloatView& X, const Prediction& out) const {
        const FlushDenormals flush;
        Evaluator<T> evaluator(covariance);
        Workspace<1> workspace(*this, 1, out.kind != Spread::none);
        bool negative = false;
        for (Index row = 0; row < X.rows; ++row) {
            const Batch<T, 1> batch = workspace.batch(0, row);
            correlate(X, batch, evaluator);
            write_mean(fit.units, batch.mean, row, 1, out.mean);
            if (out.kind == Spread::none) continue;
            solve_forward(*factor, batch.sides);
            find_variance(batch, out.kind, evaluator);
            negative |= write_spread(fit.units, batch.prior, batch.variance, row, 1, out);
        }
        return negative;
    }

    bool predict_panels(const FloatView& X, const Prediction& out) const {
        const bool solving = out.kind != Spread::none;
        const Index panels = panel_count<T>(X.rows);
        const Index group =
            solving ? std::min(group_size(points.panels()), ceil_div(panels, 4)) : 1;
        const double flops = flops_per_query(solving) * W; // of a panel
        // Tasks of some 30 microseconds, so that threads seldom touch the same cache line.
        const auto wanted = static_cast<Index>(2e6 / flops);
        const Index stride = group * std::clamp<Index>(panels / (8 * group), 1, wanted + 1);
        std::atomic<bool> negative{false};
        parallel(ceil_div(panels, stride), flops * static_cast<double>(panels), [&](Tasks& tasks) {
            Evaluator<T> evaluator(covariance);
            Workspace<W> workspace(*this, group, solving);
            for (Index task = 0; tasks.next(task);)
                for (Index p = task * stride; p < std::min((task + 1) * stride, panels); p += group)
                    if (predict_group(X, {p, std::min(p + group, panels)}, out, workspace,
                                      evaluator))
                        negative = true;
        });
        return negative;
    }

    bool predict_group(const FloatView& X, Range panels, const Prediction& out,
                       Workspace<W>& workspace, Evaluator<T>& evaluator) const {
        condition(X, panels, out.kind, workspace, 0, evaluator);
        bool negative = false;
        for (Index g = 0; g < panels.size(); ++g) {
            const Batch<T, W> batch = workspace.batch(g, (panels.begin + g) * W);
            write_mean(fit.units, batch.mean, batch.first, W, out.mean);
            if (out.kind != Spread::none)
                negative |=
                    write_spread(fit.units, batch.prior, batch.variance, batch.first, W, out);
        }
        return negative;
    }

    RowCombinations<T> whitened_;
    std::vector<Link> links_; // one query with a tile's worth of training rows
};

class SinglePosterior final : public Posterior {
public:
    explicit SinglePosterior(ExactFit fit) : model_(std::move(fit)) {}
    bool predict(const FloatView& X, const Prediction& out) const override {
        return model_.predict(X, out);
    }

private:
    ExactModel<float> model_;
};

inline std::unique_ptr<Posterior> single_posterior(ExactFit fit) {
    return std::make_unique<SinglePosterior>(std::move(fit));
}

} // namespace krigo::KRIGO_ISA
