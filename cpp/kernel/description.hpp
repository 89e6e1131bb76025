// A kernel as plain data: what Python hands over, before any instruction set is involved.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <string>

#include "kernel/features.hpp"
#include "platform/arrays.hpp"

namespace krigo {

enum class Kind : std::uint8_t {
    sum,
    product,
    power,
    blend, // (1 + c k) / (1 + c): the share c / (1 + c) of its operand k, and the rest constant
    constant,
    white,
    radial,
    dot_product,
    amplitude, // g(x) g(x'), where g is the exponential of its one feature, a derived coordinate
    table
};

// An inducing point may stand for the kernel's broad terms alone, or for the others. A pair of
// points has the terms that both have.
enum class Band : std::uint8_t { neither, broad, fine, both };

constexpr Band operator&(Band a, Band b) {
    return a == Band::both || a == b ? b : (b == Band::both ? a : Band::neither);
}

// Of the leading rows of a set of points, so many are broad, and then so many fine.
struct Bands {
    Index broad = 0, fine = 0;
    Band of(Index row) const {
        return row < broad ? Band::broad : (row < broad + fine ? Band::fine : Band::both);
    }
};

struct Node {
    Kind kind = Kind::constant;
    Index left = -1, right = -1; // operands, earlier in the list
    Parameter parameter{};       // exponent, c, constant, noise level, sigma_0, or a family's shape
    std::string family{};        // of a radial leaf
    Index first_feature = 0, features = 0;
    Index levels = 0; // how many of the features, the last ones, are levels
    Band band = Band::both;
};

// Values that a Python kernel computed itself. The leaf's one feature is a row number, and the
// covariance of rows i >= j is values(i - first_row, j).
struct Table {
    Input values;
    Index first_row = 0;
    Input diagonal; // if given, read instead of `values` where i = j
    Input gradient; // row i * values.cols + j holds that entry's derivatives by theta
};

enum class By : std::uint8_t {
    theta, // the logarithms of the free hyperparameters
    inputs // the coordinates of each pair's own point
};

// The median of up to nine evenly spaced rows: cheap, robust, and one of the data's own values,
// so that subtracting it from shifted data is exact.
inline double typical_value(Input points, Index column) {
    std::array<double, 9> sample{};
    const Index count = std::min<Index>(sample.size(), points.rows);
    for (Index i = 0; i < count; ++i) sample[i] = points(i * (points.rows / count), column);
    std::nth_element(sample.begin(), sample.begin() + count / 2, sample.begin() + count);
    return sample[count / 2];
}

struct Kernel {
    std::vector<Node> nodes; // the root is last
    std::vector<Feature> features;
    std::vector<Term> terms;
    Table table;
    Index theta_size = 0;

    // The nodes whose values the kernel is a sum of, but for common factors and white noise.
    std::vector<Index> summands(Index root) const {
        const Node& node = nodes[root];
        if (node.kind == Kind::white) return {};
        if (node.kind != Kind::sum && node.kind != Kind::product) return {root};
        std::vector<Index> left = summands(node.left), right = summands(node.right);
        if (node.kind == Kind::sum) {
            left.insert(left.end(), right.begin(), right.end());
            return left;
        }
        if (std::max(left.size(), right.size()) < 2) return {root};
        return left.size() >= right.size() ? left : right;
    }

    // `broad` numbers some of those, and the others are fine.
    void set_bands(std::span<const Index> broad) {
        const std::vector<Index> roots = summands(std::ssize(nodes) - 1);
        for (Index i = 0; i < std::ssize(roots); ++i)
            nodes[roots[i]].band = std::ranges::count(broad, i) > 0 ? Band::broad : Band::fine;
        for (Index i = std::ssize(nodes) - 1; i >= 0; --i)
            if (nodes[i].band != Band::both)
                for (const Index operand : {nodes[i].left, nodes[i].right})
                    if (operand >= 0) nodes[operand].band = nodes[i].band;
    }

    // Distances are taken about a point amid `anchor`, so that a common offset costs no digits.
    void centre_on(Input anchor) {
        for (const Node& node : nodes)
            for (Feature& each : std::span(features).subspan(node.first_feature, node.features))
                if (node.kind == Kind::radial && each.terms.size() == 0 && !each.is_level)
                    each.centre = typical_value(anchor, each.column);
    }

    void set_theta(std::span<const double> theta) {
        const auto update = [&](Parameter& parameter) {
            if (parameter.is_free()) parameter.value = std::exp(theta[parameter.slot]);
        };
        for (Node& node : nodes) update(node.parameter);
        for (Feature& feature : features) update(feature.scale);
        for (Term& term : terms) update(term.parameter);
    }
};

} // namespace krigo
