// The exact log likelihood, its gradient and its average information, in n^3 flops and two
// triangles of memory, whatever the number of hyperparameters. With D_i = dK/dtheta_i:
//   gradient_i       = t/2 sum((E E' - K^-1) * D_i),  E = [alpha / sqrt(t), the correction if REML]
//   information_ij   = 1/2 (D_i a)' P (D_j a),        a = the sum of alpha over the t targets
// Neither K^-1 nor any D_i is stored: their tiles meet in L1.
// A bent response z adds an entry with the gradient -alpha' dz, and -2 dz in place of D_i a: that
// is exact where dz is a multiple of z, and keeps the information positive.
#pragma once

#include "exact/conditioning.hpp"
#include "linalg/inverse.hpp"
#include "model/bent_response.hpp"

namespace krigo::KRIGO_ISA {

class ExactLikelihood final : public Likelihood {
public:
    ExactLikelihood(const Problem& problem, Bending bending)
        : problem_(problem), n_(problem.X.rows),
          size_(problem.kernel.theta_size + (bending ? 1 : 0)), targets_(problem.Y.cols),
          restricted_(problem.restricted), K_(problem), L_(n_), cholesky_(L_), solver_(problem),
          y_(problem.Y), bending_(bending), tangent_(bending ? L_.padded_size() : 0) {}

    Index size() const override { return size_; }

    // A large evaluation fills the cores by itself.
    double flops_of_a_copy() const override {
        const auto n = static_cast<double>(n_);
        return n_ > 1000 ? 0 : n * n * (n + 2 * K_.flops_per_entry());
    }
    std::unique_ptr<Likelihood> copy() const override {
        return std::make_unique<ExactLikelihood>(problem_, bending_);
    }

    void evaluate(std::span<const double> theta, Order order, double floor,
                  Evaluation& result) override {
        const FlushDenormals flush;
        if (!theta.empty()) K_.set_theta(theta);
        if (bending_)
            bend_response(y_, bending_, theta.back(), solver_.response(), tangent_.data());
        result.value = -std::numeric_limits<double>::infinity();
        result.gradient.assign(size_, 0.0);
        result.information = {};
        if (!K_.factorize(cholesky_)) return;
        result.value = solver_.whiten(L_);
        if (order == Order::value || size_ == 0 || !(result.value > floor)) return;

        if (!U_) U_ = std::make_unique<InverseFactor>(n_);
        // The serial back substitution hides behind the inversion.
        parallel_for(2, U_->flops(), [&](Index task, int) {
            task == 0 ? U_->assign(L_) : lay_out_low_rank(solver_.finish(L_, restricted_));
        });
        contract(order == Order::information);
        for (const Stripe& stripe : stripes_)
            add_scaled(result.gradient.data(), static_cast<double>(targets_),
                       stripe.gradient.data(), size_);
        if (bending_)
            result.gradient.back() = -dot(summed_alpha_.data(), tangent_.data(), L_.padded_size());
        if (order == Order::information) write_information(result.information);
    }

private:
    static constexpr Index W = width<double>;
    using V = Vec<double>;

    // The sums over a fixed share of the tiles.
    struct Stripe {
        std::vector<double> gradient;
        Matrix products; // row i: D_i a
    };

    // E and -E in panels, and a.
    void lay_out_low_rank(Range rows) {
        const Matrix& solved = solver_.solved();
        rank_ = rows.size();
        for (auto* panels : {&low_rank_, &negated_low_rank_}) panels->resize(rank_ * solved.cols);
        summed_alpha_.assign(solved.cols, 0.0);
        for (Index k = 0; k < rank_; ++k) {
            const bool is_alpha = k >= rank_ - targets_;
            const double* row = solved.row(rows.begin + k);
            const double gain = is_alpha ? 1 / std::sqrt(static_cast<double>(targets_)) : 1;
            if (is_alpha) add_scaled(summed_alpha_.data(), 1, row, solved.cols);
            for (Index p = 0; p < L_.panels(); ++p)
                for (Index lane = 0; lane < W; ++lane) {
                    const Index at = (p * rank_ + k) * W + lane;
                    low_rank_[at] = gain * row[p * W + lane];
                    negated_low_rank_[at] = -low_rank_[at];
                }
        }
    }

    void contract(bool with_products) {
        const Index panels = L_.panels(),
                    size = std::min<Index>(group_size(panels), panels < 160 ? 4 : max_group);
        const LowerTriangle groups(0, ceil_div(panels, size));
        stripes_.resize(std::bit_floor<std::size_t>(std::min<Index>(panels, 64)));
        const Index count = std::ssize(stripes_);
        const double flops = U_->flops() + K_.flops_per_entry() * static_cast<double>(n_ * n_);
        parallel_for(count, flops, [&](Index s, int seat) {
            Stripe& stripe = stripes_[s];
            stripe.gradient.assign(size_, 0.0);
            if (with_products && stripe.products.rows == 0)
                stripe.products = Matrix(size_, panels * W);
            stripe.products.clear();
            TileGroup& group = groups_.at(seat, size);
            for (Index g = s; g < groups.size(); g += count) {
                if (size > 1) checkpoint();
                group.move_to(groups[g], panels);
                U_->negated_inverse(group);
                group.for_each([&](Index i, Index j, double* tile) {
                    contract_tile(i, j, tile, seat, stripe, with_products);
                });
            }
        });
    }

    // `by_entry` comes as tile (i, j) of -K^-1, and is completed to the likelihood's derivative by
    // those entries of K. A tile off the diagonal also stands for its mirror image.
    void contract_tile(Index i, Index j, double* by_entry, int seat, Stripe& stripe,
                       bool with_products) {
        const Index rows = L_.rows_in(j);
        subtract<double>({by_entry,
                          &negated_low_rank_[j * rank_ * W],
                          &low_rank_[i * rank_ * W],
                          {0, rank_},
                          rows},
                         by_entry);
        K_.derivatives(i, j, seat, [&](Index slot, const double* derivative) {
            stripe.gradient[slot] += (i == j ? 0.5 : 1) * dot(by_entry, derivative, rows * W);
            if (!with_products) return;
            double* product = stripe.products.row(slot);
            RowBlock<double> down;
            down.read(product + i * W);
            down.accumulate<AddProduct>({&summed_alpha_[j * W], 0, 1}, derivative, rows);
            down.write(product + i * W);
            if (i != j)
                accumulate_rows<AddProduct>(derivative, &summed_alpha_[i * W], W, product + j * W);
        });
    }

    void write_information(Information& information) {
        Matrix& products = stripes_.front().products;
        sum_stripes(std::ssize(stripes_), size_ * products.cols,
                    [&](Index k) { return stripes_[k].products.row(0); });
        for (Index i = 0; i < size_; ++i) std::fill(products.row(i) + n_, products.row(i + 1), 0.0);
        if (bending_) add_scaled(products.row(size_ - 1), -2, tangent_.data(), n_);
        solver_.project(L_, products);
        if (size_ > std::max<Index>(n_, 64)) {
            information.root = Matrix(Input{products.row(0), n_, size_, 1, products.cols});
            for (double& entry : information.root.values) entry *= std::sqrt(0.5);
            return;
        }
        Matrix& dense = information.dense = Matrix(size_, size_);
        parallel_for(size_, static_cast<double>(4 * size_ * size_ * n_), [&](Index i, int) {
            for (Index j = 0; j <= i; ++j)
                dense(i, j) = dense(j, i) =
                    0.5 * dot(products.row(i), products.row(j), products.cols);
        });
    }

    Problem problem_;
    Index n_, size_, targets_, rank_ = 0;
    bool restricted_;
    TrainingCovariance K_;
    Factor<double> L_;
    Cholesky cholesky_;
    Solver solver_;
    Input y_;
    Bending bending_;
    std::vector<double> tangent_;
    std::unique_ptr<InverseFactor> U_; // with the rest below, sized by the first gradient
    std::vector<double> low_rank_, negated_low_rank_, summed_alpha_;
    std::vector<Stripe> stripes_;
    PerSeat<TileGroup> groups_;
};

inline std::unique_ptr<Likelihood> exact_likelihood(const Problem& problem, Bending bending) {
    return std::make_unique<ExactLikelihood>(problem, bending);
}

} // namespace krigo::KRIGO_ISA
