// The max-min ordering. Each row in turn is the one farthest from all earlier rows, so early rows
// carry the long range and late ones the short.
#pragma once

#include "approximate/kd_tree.hpp"

namespace krigo::KRIGO_ISA {

class MaxMinOrdering {
public:
    explicit MaxMinOrdering(const KdTree& tree)
        : tree_(&tree), distances_(round_up(tree.size(), W), taken),
          widest_(tree.nodes(), infinity), ranks_(tree.size()),
          earliest_(tree.nodes(), tree.size()), point_(tree.make_point()) {
        std::fill_n(distances_.begin(), tree.size(), infinity);
        for (Index rank = 0; rank < tree.size(); ++rank) {
            if (rank % 64 == 0) checkpoint();
            const Index position = farthest(rank);
            ranks_[position] = rank;
            distances_[position] = taken;
            tree.copy_point(position, point_.data());
            shrink_distances(tree.root(), position / W);
        }
    }

    Index rank(Index position) const { return ranks_[position]; }
    Index earliest(KdTree::Node node) const { return earliest_[node.id]; }

private:
    static constexpr Index W = width<double>;
    static constexpr double taken = -1, infinity = std::numeric_limits<double>::infinity();

    Index farthest(Index rank) {
        for (KdTree::Node node = tree_->root();;) {
            earliest_[node.id] = std::min(earliest_[node.id], rank);
            if (node.is_leaf()) {
                const auto first = distances_.begin() + node.leaves.begin * W;
                return std::find(first, first + W, widest_[node.id]) - distances_.begin();
            }
            node = widest_[node.left().id] >= widest_[node.right().id] ? node.left() : node.right();
        }
    }

    void shrink_distances(KdTree::Node node, Index home) {
        const bool holds_point = node.leaves.begin <= home && home < node.leaves.end;
        if (!holds_point && tree_->box_distance(node, point_.data()) >= widest_[node.id]) return;
        if (!node.is_leaf()) {
            shrink_distances(node.left(), home);
            shrink_distances(node.right(), home);
            widest_[node.id] = std::max(widest_[node.left().id], widest_[node.right().id]);
            return;
        }
        const std::array<double, W> to_point = tree_->leaf_distances(node, point_.data());
        double* known = &distances_[node.leaves.begin * W];
        Vec<double> widest(taken);
        for (Index lane = 0; lane < W; lane += lanes<double>) {
            const Vec<double> least = min(load(known + lane), load(&to_point[lane]));
            store(known + lane, least);
            widest = max(widest, least);
        }
        widest_[node.id] = reduce_max(widest);
    }

    const KdTree* tree_;
    std::vector<double> distances_,
        widest_; // squared distance to the rows taken; its maximum in a node
    std::vector<Index> ranks_, earliest_;
    std::vector<double> point_;
};

} // namespace krigo::KRIGO_ISA
