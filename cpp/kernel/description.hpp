// A kernel as plain data: what Python hands over, before any instruction set is involved.
#pragma once

#include <cmath>
#include <span>
#include <string>

#include "platform/arrays.hpp"

namespace krigo {

enum class Kind : std::uint8_t { sum, product, power, constant, white, radial, dot_product, table };

struct Parameter {
    double value = 0;
    Index slot = -1; // position of log(value) in theta, or -1 if fixed
    bool is_free() const { return slot >= 0; }
};

// One coordinate that a leaf reads: (x[column] - centre) / scale.
struct Feature {
    Index column;
    Parameter scale;
};

struct Node {
    Kind kind = Kind::constant;
    Index left = -1, right = -1; // operands, earlier in the list
    Parameter parameter{};       // exponent, constant, noise level, sigma_0, or a family's shape
    std::string family{};        // of a radial leaf
    Index first_feature = 0, features = 0;
};

// Values that a Python kernel computed itself. The leaf's one feature is a row number, and the
// covariance of rows i >= j is values(i - first_row, j).
struct Table {
    Input values;
    Index first_row = 0;
    Input diagonal; // if given, read instead of `values` where i = j
    Input gradient; // row i * values.cols + j holds that entry's derivatives by theta
};

struct Kernel {
    std::vector<Node> nodes; // the root is last
    std::vector<Feature> features;
    Table table;
    Index theta_size = 0;

    void set_theta(std::span<const double> theta) {
        const auto update = [&](Parameter& parameter) {
            if (parameter.is_free()) parameter.value = std::exp(theta[parameter.slot]);
        };
        for (Node& node : nodes) update(node.parameter);
        for (Feature& feature : features) update(feature.scale);
    }
};

} // namespace krigo
