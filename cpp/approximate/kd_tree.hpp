// A k-d tree whose leaves are panels. Unlike a general-purpose tree it lets a search skip rows and
// whole subtrees, which is what "the nearest earlier rows" need.
#pragma once

#include <numeric>

#include "platform/threads.hpp"
#include "simd/block.hpp"

namespace krigo::KRIGO_ISA {

struct Neighbor {
    double distance; // squared
    Index position;  // in the tree's order
    bool operator<(const Neighbor& other) const { return distance < other.distance; }
};

class KdTree {
public:
    static constexpr Index W = width<double>;

    // Nodes are numbered in preorder, and cover a range of leaves.
    struct Node {
        Index id;
        Range leaves;
        Index unit; // larger nodes are cut at multiples of so many leaves
        bool is_leaf() const { return leaves.size() == 1; }
        Index middle() const {
            const bool by_units = unit > 1 && leaves.size() > unit; // a division is slow
            return leaves.begin +
                   (by_units ? ceil_div(leaves.size(), unit) / 2 * unit : leaves.size() / 2);
        }
        Node left() const { return {id + 1, {leaves.begin, middle()}, unit}; }
        Node right() const {
            return {id + 2 * (middle() - leaves.begin), {middle(), leaves.end}, unit};
        }
    };

    // Of the points X / metric. Inputs whose metric is infinite are left out.
    KdTree(Input X, Input metric, Index unit = 1) : size_(X.rows), unit_(unit), rows_(X.rows) {
        for (Index j = 0; j < X.cols; ++j)
            if (std::isfinite(metric(j, 0)))
                axes_.push_back({j, X(0, j), std::min(1 / metric(j, 0), 1e308)});
        stride_ = round_up(dimensions(), lanes<double>);
        Matrix points(size_, dimensions());
        parallel_runs(size_, 100, [&](Range rows) {
            for (Index i = rows.begin; i < rows.end; ++i)
                place(&X(i, 0), X.col_stride, points.row(i));
        });
        leaves_.resize(root().leaves.end * dimensions() * W);
        boxes_.resize(nodes() * 2 * stride_);
        std::iota(rows_.begin(), rows_.end(), 0);
        build(root(), points);
    }

    Index size() const { return size_; }
    Index nodes() const { return 2 * panel_count<double>(size_) - 1; }
    Node root() const { return {0, {0, panel_count<double>(size_)}, unit_}; }
    Range positions(Node node) const {
        return {node.leaves.begin * W, std::min(node.leaves.end * W, size_)};
    }
    Index row(Index position) const { return rows_[position]; }

    // A point is a vector from make_point, filled by place or by copy_point.
    std::vector<double> make_point() const { return std::vector<double>(stride_); }
    void place(const double* coordinates, Index stride, double* point) const {
        for (const Axis& axis : axes_)
            *point++ = std::clamp((coordinates[axis.column * stride] - axis.origin) * axis.gain,
                                  -1e150, 1e150);
    }
    void copy_point(Index position, double* point) const {
        for (Index j = 0; j < dimensions(); ++j)
            point[j] = leaf(position / W)[j * W + position % W];
    }

    double box_distance(Node node, const double* point) const {
        const double* low = boxes_.data() + node.id * 2 * stride_;
        if (dimensions() <= 3) { // a sum over lanes would take longer than all the rest
            double total = 0;
            for (Index j = 0; j < dimensions(); ++j) {
                const double outside =
                    point[j] - std::min(std::max(point[j], low[j]), low[stride_ + j]);
                total = multiply_add(outside, outside, total);
            }
            return total;
        }
        Vec<double> sum(0);
        for (Index j = 0; j < stride_; j += lanes<double>) {
            const Vec<double> x = load(point + j),
                              outside = x - clip(x, load(low + j), load(low + stride_ + j));
            sum = fma(outside, outside, sum);
        }
        return reduce_add(sum);
    }

    std::array<double, W> leaf_distances(Node node, const double* point) const {
        RowBlock<double> block;
        block.fill(0);
        block.accumulate<AddSquaredDifference>({point, 0, 1}, leaf(node.leaves.begin),
                                               dimensions());
        std::array<double, W> distances;
        block.write(distances.data());
        return distances;
    }

    // The `count` nearest among the positions that `admits` admits, or all if there are fewer.
    // Only nodes for which `may_hold` is true are entered.
    template <class Admits, class MayHold>
    void nearest(const double* point, Index count, std::vector<Neighbor>& found, Admits admits,
                 MayHold may_hold) const {
        found.clear();
        double bound = std::numeric_limits<double>::infinity();
        const auto trim = [&] {
            std::nth_element(found.begin(), found.begin() + count - 1, found.end());
            found.resize(count);
            bound = found.back().distance;
        };
        const auto offer = [&](Neighbor next) {
            if (count > few) { // selecting now and then is cheaper than keeping a heap
                found.push_back(next);
                if (std::ssize(found) >= (std::isinf(bound) ? count : 2 * count)) trim();
                return;
            }
            if (std::ssize(found) < count) found.emplace_back();
            auto at = found.end() - 1;
            for (; at != found.begin() && next < at[-1]; --at) *at = at[-1];
            *at = next;
            if (std::ssize(found) == count) bound = found.back().distance;
        };
        const auto search = [&](const auto& self, Node node) -> void {
            if (!may_hold(node)) return;
            if (node.is_leaf()) {
                const std::array<double, W> distances = leaf_distances(node, point);
                std::uint64_t closer = 0;
                for (Index lane = 0; lane < W; lane += lanes<double>)
                    closer |= (load(&distances[lane]) < bound).mask() << lane;
                for (; closer != 0; closer &= closer - 1) {
                    const Index lane = std::countr_zero(closer),
                                position = node.leaves.begin * W + lane;
                    if (distances[lane] < bound && position < size_ && admits(position))
                        offer({distances[lane], position});
                }
                return;
            }
            std::pair near(box_distance(node.left(), point), node.left());
            std::pair far(box_distance(node.right(), point), node.right());
            if (far.first < near.first) std::swap(near, far);
            if (near.first < bound) self(self, near.second);
            if (far.first < bound) self(self, far.second);
        };
        search(search, root());
        if (std::ssize(found) > count) trim();
    }

    void nearest(const double* point, Index count, std::vector<Neighbor>& found) const {
        nearest(point, count, found, [](Index) { return true; }, [](Node) { return true; });
    }

private:
    static constexpr Index few = 16; // neighbours, which are kept in order

    struct Axis {
        Index column;
        double origin, gain;
    };

    Index dimensions() const { return std::ssize(axes_); }
    const double* leaf(Index p) const { return leaves_.data() + p * dimensions() * W; }

    // Splits at the median of the widest side.
    void build(Node node, const Matrix& points) {
        const auto first = rows_.begin() + positions(node).begin,
                   last = rows_.begin() + positions(node).end;
        double *low = boxes_.data() + node.id * 2 * stride_, *high = low + stride_;
        parallel_for(dimensions(), 100.0 * static_cast<double>(last - first), [&](Index j, int) {
            double least = points(*first, j), most = least;
            for (auto row = first; row != last; ++row) {
                least = std::min(least, points(*row, j));
                most = std::max(most, points(*row, j));
            }
            low[j] = least;
            high[j] = most;
        });
        if (node.is_leaf()) {
            for (Index j = 0; j < dimensions(); ++j)
                for (Index lane = 0; lane < last - first; ++lane)
                    leaves_[(node.leaves.begin * dimensions() + j) * W + lane] =
                        points(first[lane], j);
            return;
        }
        Index axis = 0;
        for (Index j = 1; j < dimensions(); ++j)
            if (high[j] - low[j] > high[axis] - low[axis]) axis = j;
        if (dimensions() > 0) split(positions(node), node.middle() * W, points, axis);
        // All the levels below take as long as 1e4 flops for each row.
        parallel_for(2, 1e4 * static_cast<double>(last - first), [&](Index side, int) {
            build(side == 0 ? node.left() : node.right(), points);
        });
    }

    // The keys move with their rows, so that comparing them misses no cache.
    void split(Range range, Index middle, const Matrix& points, Index axis) {
        const std::span rows = std::span(rows_).subspan(range.begin, range.size());
        std::vector<std::pair<double, Index>> keyed(rows.size());
        std::ranges::transform(rows, keyed.begin(),
                               [&](Index row) { return std::pair(points(row, axis), row); });
        std::nth_element(keyed.begin(), keyed.begin() + (middle - range.begin), keyed.end(),
                         [](const auto& a, const auto& b) { return a.first < b.first; });
        std::ranges::transform(keyed, rows.begin(), [](const auto& each) { return each.second; });
    }

    Index size_, unit_, stride_ = 0;
    std::vector<Axis> axes_;
    std::vector<Index> rows_;
    std::vector<double> leaves_, boxes_;
};

} // namespace krigo::KRIGO_ISA
