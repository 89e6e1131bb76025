// The likelihood of the covariance Q + blocks(K - Q), where Q = V V', in two passes over the
// blocks. With W = E E' - R^-1 as in the exact one, and H = (W less its blocks) V, its derivatives
// are
//   by K_bb: W_bb / 2        by K_XZ: H L^-1        by K_ZZ: -L^-T V'H L^-1 / 2
// For the average information, the derivative by theta_i times alpha is e_i + V gamma_i. With
// a_b = L^-T V_b' alpha_b and t_b = dK_Zb alpha_b, and their sums a and t:
//   e_b = dK_bb alpha_b + dK_bZ (a - a_b) + V_b L^-1 (dK_ZZ a_b - t_b)
//   gamma = L^-1 (t - dK_ZZ a)
//   information = (e' R^-1 e + gamma' gamma - |B' (U' R^-1 e - gamma)|^2) / 2
#pragma once

#include "approximate/conditioning.hpp"
#include "model/bent_response.hpp"

namespace krigo::KRIGO_ISA {

class SparseLikelihood final : public Likelihood {
public:
    SparseLikelihood(const Problem& problem, const Layout& layout, Bending bending)
        : problem_(problem), blocks_(layout.blocks), basis_(problem.kernel, layout.inducing),
          m_(basis_.rank()), size_(problem.kernel.theta_size + (bending ? 1 : 0)), y_(problem.Y),
          bending_(bending), bent_(bending ? 2 : 0, y_.rows), by_theta_(size_),
          stripes_(stripe_count(blocks_, m_)) {
        if (bending) problem_.Y = {bent_.row(0), y_.rows, 1, 1};
    }

    Index size() const override { return size_; }

    void evaluate(std::span<const double> theta, Order order, double floor,
                  Evaluation& result) override {
        const FlushDenormals flush;
        if (!theta.empty()) basis_.set_theta(theta);
        if (bending_) bend_response(y_, bending_, theta.back(), bent_.row(0), bent_.row(1));
        result.value = -std::numeric_limits<double>::infinity();
        result.gradient.assign(size_, 0.0);
        result.information = {};
        SparseSolution solution;
        if (!basis_.factorize() || !add_blocks(problem_, blocks_, basis_, solution) ||
            !find_root(m_, problem_, solution))
            return;
        result.value = solution.log_likelihood;
        if (order == Order::value || size_ == 0 || !(result.value > floor)) return;

        prepare(solution.root);
        for_each_block_of(
            problem_, blocks_, basis_, std::ssize(stripes_),
            [&](BlockSystem& system, std::span<const Index> rows, Index stripe, int seat) {
                add_block(system, rows, scratch_.at(seat), stripes_[stripe]);
            });
        Sums& total = gathered();
        write_gradient(total, result.gradient);
        write_information(total, solution.root, result.information.dense = Matrix(size_, size_));
    }

private:
    static constexpr Index W = width<double>;

    struct Sums {
        Matrix t;                  // a row for each entry of theta
        Matrix gradient;           // one row
        Panels VH;                 // the lower triangle of V'H
        Panels minus_ee, minus_eU; // -e' R^-1 e and -e' R^-1 [U y]
    };
    struct Scratch {
        Panels Vt, minus_W, minus_H, minus_Ht, e, pull;
    };

    Sums& gathered() {
        Sums& total = stripes_.front();
        const Index count = std::ssize(stripes_);
        for (Matrix Sums::* part : {&Sums::t, &Sums::gradient})
            sum_stripes(count, std::ssize((total.*part).values),
                        [&](Index k) { return (stripes_[k].*part).row(0); });
        for (Panels Sums::* part : {&Sums::VH, &Sums::minus_ee, &Sums::minus_eU})
            sum_stripes(count, (total.*part).size(),
                        [&](Index k) { return (stripes_[k].*part).panel(0); });
        return total;
    }

    void prepare(Matrix root) {
        const Index last = root.rows - 1;
        if (!problem_.restricted) std::fill(root.row(m_), root.row(last), 0.0);
        root_ = Panels(root.view());
        head_ = Panels(Input{root.row(0), root.rows, m_, root.cols}.transposed());
        a_.assign(m_, 0.0);
        add_scaled(a_.data(), -1, root.row(last), m_);
        solve_backward(*basis_.factor, a_.data());
        const Index count = std::ssize(stripes_);
        parallel_for(count, 10.0 * static_cast<double>(count * m_ * m_), [&](Index stripe, int) {
            Sums& sums = stripes_[stripe];
            sums.t = Matrix(size_, m_);
            sums.gradient = Matrix(1, size_);
            sums.VH.reset(m_, m_);
            sums.minus_ee.reset(size_, size_);
            sums.minus_eU.reset(size_, root.rows);
        });
        const auto flops = static_cast<double>(30 * size_ * m_ * m_);
        parallel_for(size_, flops / 3, [&](Index slot, int) { by_theta_[slot].reset(m_, m_); });
        const Points<double>& Z = basis_.points;
        parallel(Z.panels(), flops, [&](Tasks& tasks) {
            Evaluator<double> evaluator(basis_.covariance);
            for (Index i = 0; tasks.next(i);)
                for (Index j = 0; j < Z.panels(); ++j)
                    evaluator.derivatives(
                        Z.tile(i, j, false), By::theta, [&](Index slot, const double* tile) {
                            add_scaled(by_theta_[slot].tile(i, j), 1, tile, W * W);
                        });
        });
        for (Panels& each : by_theta_)
            for (Index k = 0; k < m_; ++k) each(k, k) *= 1 + inducing_noise;
    }

    // Leaves -W_bb, and -H L^-1 in minus_H.
    void find_adjoints(BlockSystem& system, Scratch& s, Panels& VH) const {
        system.project(root_);
        s.Vt.assign_transposed(system.V, m_);
        s.minus_W.assign_identity(system.V.rows());
        solve_forward(*system.C, s.minus_W);
        solve_backward(*system.C, s.minus_W);
        subtract_product(s.minus_W, system.minus_E, system.minus_E);
        s.minus_H.reset(system.V.rows(), m_);
        subtract_product(s.minus_H, system.minus_E, head_,
                         [&](Index, Index j) { return Range{j * W, head_.cols()}; });
        subtract_product(s.minus_H, s.minus_W, s.Vt);
        s.minus_Ht.assign_transposed(s.minus_H, m_);
        subtract_lower_product(VH, s.Vt, s.minus_Ht);
        solve_backward(*basis_.factor, s.minus_H);
    }

    void add_block(BlockSystem& system, std::span<const Index> rows, Scratch& s, Sums& sums) const {
        find_adjoints(system, s, sums.VH);
        const Points<double>& points = *system.points;
        const Index count = points.rows(), padded = points.panels() * W;
        std::vector<double> alpha(padded), own(m_), others = a_;
        for (Index i = 0; i < count; ++i) alpha[i] = -system.minus_E(i, root_.rows() - 1);
        add_product(s.Vt, alpha.data(), own.data());
        solve_backward(*basis_.factor, own.data());
        add_scaled(others.data(), -1, own.data(), m_);

        Matrix e(size_, padded), t(size_, m_);
        // A tile of derivatives adds to the gradient, to e, and by its transpose to `mirror`.
        const auto contract = [&](const AllPairs<double>& pairs, Index i, Index j,
                                  const Panels& minus, double share, const double* x,
                                  Matrix* mirror) {
            system.evaluator.derivatives(pairs, By::theta, [&](Index slot, const double* tile) {
                sums.gradient(0, slot) -= share * dot(minus.tile(i, j), tile, pairs.size());
                RowBlock<double> down;
                down.read(e.row(slot) + i * W);
                down.accumulate<AddProduct>({x + j * W, 0, 1}, tile, pairs.rows);
                down.write(e.row(slot) + i * W);
                if (mirror != nullptr)
                    accumulate_rows<AddProduct>(tile, &alpha[i * W], W, mirror->row(slot) + j * W);
            });
        };
        for (Index i = 0; i < points.panels(); ++i) {
            for (Index j = 0; j <= i; ++j)
                contract(points.tile(i, j), i, j, s.minus_W, i == j ? 0.5 : 1, alpha.data(),
                         i == j ? nullptr : &e);
            for (Index j = 0; j < basis_.points.panels(); ++j)
                contract(basis_.points.against(points.panel(i), j), i, j, s.minus_H, 1,
                         others.data(), &t);
        }
        for (Index i = 0; bending_ && i < count; ++i) {
            sums.gradient(0, size_ - 1) -= alpha[i] * bent_(1, rows[i]);
            e(size_ - 1, i) = -2 * bent_(1, rows[i]);
        }
        add_scaled(sums.t.row(0), 1, t.row(0), size_ * m_);

        s.e = Panels(Input{e.row(0), size_, count, padded});
        s.pull = whitened_excess(t, own);
        subtract_product(s.e, s.pull, system.V);
        solve_forward(*system.C, s.e);
        subtract_product(sums.minus_ee, s.e, s.e);
        subtract_product(sums.minus_eU, s.e, system.whitened);
    }

    // Rows L^-1 (t - dK_ZZ a).
    Panels whitened_excess(Matrix& t, std::vector<double> a) const {
        for (double& each : a) each = -each;
        for (Index slot = 0; slot < size_; ++slot)
            add_product(by_theta_[slot], a.data(), t.row(slot));
        Panels result(t.view());
        solve_forward(*basis_.factor, result);
        return result;
    }

    void write_gradient(Sums& total, std::vector<double>& gradient) const {
        for (Index k = 0; k < m_; ++k)
            for (Index i = 0; i < k; ++i) total.VH(i, k) = total.VH(k, i);
        solve_backward(*basis_.factor, total.VH);
        Panels both;
        both.assign_transposed(total.VH, m_);
        solve_backward(*basis_.factor, both);
        for (Index slot = 0; slot < size_; ++slot)
            gradient[slot] = total.gradient(0, slot) -
                             0.5 * dot(both.panel(0), by_theta_[slot].panel(0), m_ * m_);
    }

    void write_information(Sums& total, const Matrix& root, Matrix& information) const {
        const Panels gamma = whitened_excess(total.t, a_);
        for (Index slot = 0; slot < size_; ++slot)
            for (Index k = 0; k < m_; ++k) total.minus_eU(slot, k) += gamma(slot, k);
        Panels explained(size_, root.rows - 1), minus_gram(size_, size_);
        subtract_product(explained, total.minus_eU,
                         Panels(Input{root.row(0), root.rows - 1, root.cols, root.cols}));
        subtract_product(minus_gram, explained, explained);
        subtract_product(total.minus_ee, gamma, gamma);
        for (Index i = 0; i < size_; ++i)
            for (Index j = 0; j < size_; ++j)
                information(i, j) = 0.5 * (minus_gram(i, j) - total.minus_ee(i, j));
    }

    Problem problem_;
    Lists blocks_;
    Basis basis_;
    Index m_, size_;
    Input y_;
    Bending bending_;
    Matrix bent_;                  // z, and its derivative by the strength
    std::vector<Panels> by_theta_; // dK_ZZ
    Panels root_, head_;           // and the transpose of its first m columns
    std::vector<double> a_;
    std::vector<Sums> stripes_;
    PerSeat<Scratch> scratch_;
};

inline std::unique_ptr<Likelihood> sparse_likelihood(const Problem& problem, const Layout& layout,
                                                     Bending bending) {
    return std::make_unique<SparseLikelihood>(problem, layout, bending);
}

} // namespace krigo::KRIGO_ISA
