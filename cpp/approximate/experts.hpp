// The expert of a cell: an exact posterior on the inducing points and the cell's patch. With J the
// factor of their covariance, the rows of [alpha; Q] come from the global root as
//   J^-1 [-L root_V; [F y] root_Fy]
// and the uncertainty of w counts as so many more trend terms.
#pragma once

#include <deque>
#include <mutex>
#include <utility>

#include "approximate/basis.hpp"
#include "exact/conditioning.hpp"
#include "exact/posterior.hpp"
#include "model/approximation.hpp"

namespace krigo::KRIGO_ISA {

class Expert {
public:
    // Without `solving` it gives means alone, and keeps no factor.
    Expert(const PatchedFit& fit, Index cell, bool solving)
        : X_(joined(fit, fit.patches[cell])), posterior(own_fit(fit, fit.patches[cell], solving)) {}

    bool solves() const { return posterior.model().factor != nullptr; }
    Index doubles() const {
        const ExactModel<double>& model = posterior.model();
        return X_.rows * (X_.cols + model.covariance.features() + 2 * model.alpha.columns() +
                          (solves() ? X_.rows / 2 + 2 * model.terms() : 0));
    }

private:
    static constexpr Index W = width<double>;

    static Matrix joined(const PatchedFit& fit, std::span<const Index> rows) {
        Matrix X(fit.inducing.points);
        const Matrix patch = take_rows(fit.X, rows);
        X.values.insert(X.values.end(), patch.values.begin(), patch.values.end());
        X.rows += patch.rows;
        return X;
    }

    // A patch is larger than a block, and may need jitter where no block did.
    std::shared_ptr<const Factor<double>> joint_factor(const PatchedFit& fit,
                                                       std::span<const Index> rows) const {
        const Factor<double>& L = *fit.solution->factor;
        if (rows.empty()) return fit.solution->factor;
        Matrix noise(X_.rows, 1);
        for (const double share : {0.0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6}) {
            for (Index i = 0; i < std::ssize(rows); ++i)
                noise(L.size() + i, 0) = fit.noise(rows[i], 0) + share * L.at(0, 0) * L.at(0, 0);
            const auto J = std::make_shared<Factor<double>>(X_.rows);
            J->copy_panels(L, L.panels());
            Cholesky cholesky(*J);
            if (TrainingCovariance(
                    {fit.kernel, X_.view(), {}, noise.view(), {}, false, fit.inducing.bands})
                    .factorize(cholesky, L.panels()))
                return J;
        }
        throw NotPositiveDefinite();
    }

    std::shared_ptr<const ExactSolution> solve(const PatchedFit& fit, std::span<const Index> rows,
                                               bool solving) const {
        const Matrix& root = fit.solution->root;
        const Index m = fit.inducing.points.rows, terms = fit.trend.size(),
                    first = solving ? 0 : m + terms;
        const std::shared_ptr<const Factor<double>> J = joint_factor(fit, rows);
        Panels given(terms + fit.y.cols, std::ssize(rows)), sides(root.rows - first, X_.rows);
        write_trend_and_response(fit.trend, take_rows(fit.X, rows), fit.y, rows, 0, given);
        for (Index i = first; i < root.rows; ++i) {
            for (Index k = 0; k < std::min(i + 1, m); ++k) sides(i - first, k) = -root(i, k);
            for (Index term = 0; term <= i - m; ++term)
                for (Index k = 0; k < given.cols() && root(i, m + term) != 0; ++k)
                    sides(i - first, m + k) += root(i, m + term) * given(term, k);
        }
        for (Index j = m / W; j < J->panels(); ++j)
            for (Index p = 0; p < sides.panels(); ++p) {
                const Range nonzero{0, std::min(first + (p + 1) * W, m)};
                subtract<double>(
                    {sides.tile(p, j), J->panel(j), sides.panel(p), nonzero, J->rows_in(j)},
                    J->panel(j));
                substitute_tile(*J, j, sides.panel(p), m);
            }

        const auto solution = std::make_shared<ExactSolution>();
        Matrix alpha(fit.y.cols, J->padded_size());
        for (Index t = 0; t < alpha.rows; ++t)
            for (Index k = 0; k < X_.rows; ++k) alpha(t, k) = sides(m + terms - first + t, k);
        RowSolver()(*J, Direction::backward, alpha, {0, alpha.rows});
        solution->alpha = Matrix(Input{alpha.row(0), alpha.rows, X_.rows, alpha.cols});
        if (!solving) return solution;
        solution->factor = J;
        solution->whitened = Matrix(m + terms, X_.rows); // the trend's rows come first
        for (Index i = 0; i < m + terms; ++i) {
            double* row = solution->whitened.row((i + terms) % (m + terms));
            for (Index k = 0; k < X_.rows; ++k) row[k] = sides(i, k);
        }
        return solution;
    }

    ExactFit own_fit(const PatchedFit& fit, std::span<const Index> rows, bool solving) const {
        // Solved first: GCC 12 destroys a base twice if a later initialiser throws.
        const std::shared_ptr<const ExactSolution> solution = solve(fit, rows, solving);
        return {{fit.kernel, X_.view(), fit.trend, fit.estimate, {}}, solution, fit.inducing.bands};
    }

    Matrix X_;

public:
    ExactPosterior posterior;
};

// Builds experts when they are first needed, and keeps the latest within a budget.
class Experts {
public:
    explicit Experts(const PatchedFit& fit) : fit_(&fit) {
        for (Shelf& shelf : shelves_) shelf.experts.resize(fit.patches.size());
    }

    Experts(const Experts&) = delete;
    Experts& operator=(const Experts&) = delete;
    ~Experts() { in_all_models -= shelves_[0].doubles + shelves_[1].doubles; }

    // A `sweep` over many cells evicts nothing, as each would leave just before its next use.
    std::shared_ptr<const Expert> at(Index cell, bool solving, bool sweep) {
        {
            const std::scoped_lock lock(mutex_);
            for (const Shelf& shelf : std::span(shelves_).subspan(solving ? 1 : 0))
                if (shelf.experts[cell]) return shelf.experts[cell];
        }
        const auto expert = std::make_shared<const Expert>(*fit_, cell, solving);
        const std::scoped_lock lock(mutex_);
        Shelf& shelf = shelves_[solving ? 1 : 0];
        while (!sweep && shelf.doubles > fit_->kept) {
            shelf.add(-std::exchange(shelf.experts[shelf.order.front()], nullptr)->doubles());
            shelf.order.pop_front();
        }
        if (shelf.doubles <= fit_->kept && in_all_models <= most_in_all && !shelf.experts[cell]) {
            shelf.experts[cell] = expert;
            shelf.order.push_back(cell);
            shelf.add(expert->doubles());
        }
        return expert;
    }

private:
    static constexpr Index most_in_all = Index{1}
                                         << 28; // so that many targets cannot fill the memory
    static inline constinit std::atomic<Index> in_all_models{0};

    struct Shelf {
        std::vector<std::shared_ptr<const Expert>> experts;
        std::deque<Index> order;
        Index doubles = 0;

        void add(Index count) {
            doubles += count;
            in_all_models += count;
        }
    };

    const PatchedFit* fit_;
    std::array<Shelf, 2> shelves_; // for means, and for spreads
    std::mutex mutex_;
};

} // namespace krigo::KRIGO_ISA
