// How the cells share a point. With D the squared distances to the nearest centres, in rising
// order, a cell's share is in proportion to (1 - u)^2 (1 + 2 u), for u = (D - D_1) / (band (D_9 -
// D_1)) < 1. It is zero well before the cell leaves the nine, so predictions are continuous.
#pragma once

#include "approximate/kd_tree.hpp"
#include "model/approximation.hpp"

namespace krigo::KRIGO_ISA {

inline void require_distances(bool all_found) {
    if (!all_found) throw std::invalid_argument("The distances between the rows are not finite.");
}

struct Share {
    Index cell;
    double weight;
};

// One thread's workspace. Fewer than nine centres must be one.
class Sharing {
public:
    explicit Sharing(const KdTree& centres) : tree_(&centres), point_(centres.make_point()) {}

    // The nearest cell comes first.
    std::span<const Share> at(const double* x) {
        shares_.assign(1, {0, 1});
        if (tree_->size() == 1) return shares_;
        tree_->place(x, 1, point_.data());
        tree_->nearest(point_.data(), compared_cells, found_);
        require_distances(std::ssize(found_) == std::min(compared_cells, tree_->size()));
        std::ranges::sort(found_, {},
                          [](Neighbor each) { return std::pair(each.distance, each.position); });
        reach_ = sharing_band * (found_.back().distance - found_.front().distance);
        shares_[0].cell = tree_->row(found_[0].position);
        total_ = 1;
        for (Index k = 1; found_[k].distance - found_[0].distance < reach_; ++k) {
            shares_.push_back(
                {tree_->row(found_[k].position), (1 - u(k)) * (1 - u(k)) * (1 + 2 * u(k))});
            total_ += shares_.back().weight;
        }
        for (Share& share : shares_) share.weight /= total_;
        return shares_;
    }

    // After `at`: the derivative of share k, before their sum is made one, by an input along which
    // the centres lie at `column` and lengths are divided by `scale`.
    double slope(Index k, Input column, double scale) const {
        if (k == 0) return 0;
        const auto of_gap = [&](Index i) { // of D_i - D_1
            return 2 * (column(shares_[0].cell, 0) - column(tree_->row(found_[i].position), 0)) /
                   scale / scale;
        };
        return 6 * u(k) * (u(k) - 1) *
               (of_gap(k) - u(k) * sharing_band * of_gap(std::ssize(found_) - 1)) / reach_ / total_;
    }

private:
    double u(Index k) const { return (found_[k].distance - found_[0].distance) / reach_; }

    const KdTree* tree_;
    std::vector<double> point_;
    std::vector<Neighbor> found_;
    std::vector<Share> shares_;
    double reach_ = 0, total_ = 1;
};

// For each row of X, the `out.cols` nearest rows of `points`, the nearest first.
inline void nearest_rows(Input points, Input metric, Input X, View<Index> out) {
    constexpr Index stride = 256;
    const KdTree tree(points, metric);
    parallel(ceil_div(X.rows, stride), 2e4 * static_cast<double>(X.rows), [&](Tasks& tasks) {
        std::vector<double> point = tree.make_point();
        std::vector<Neighbor> found;
        for (Index task = 0; tasks.next(task);)
            for (Index i = task * stride; i < std::min((task + 1) * stride, X.rows); ++i) {
                tree.place(&X(i, 0), X.col_stride, point.data());
                tree.nearest(point.data(), out.cols, found);
                require_distances(std::ssize(found) == out.cols);
                std::sort(found.begin(), found.end());
                for (Index k = 0; k < out.cols; ++k) out(i, k) = tree.row(found[k].position);
            }
    });
}

// The rows in an order in which each run of `size`, a whole number of panels, is compact.
inline void compact_order(Input X, Input metric, Index size, Index* out) {
    const KdTree tree(X, metric, size / KdTree::W);
    for (Index position = 0; position < X.rows; ++position) out[position] = tree.row(position);
}

} // namespace krigo::KRIGO_ISA
