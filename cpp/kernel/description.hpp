// A kernel as plain data: what Python hands over, before any instruction set is involved.
#pragma once

#include <cmath>
#include <span>
#include <string>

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

struct Parameter {
    double value = 0;
    Index slot = -1; // position of log(value) in theta, or -1 if fixed
    bool is_free() const { return slot >= 0; }
};

// A function of the input x[column], with the coefficient b = log(parameter).
struct Term {
    enum class Form : std::uint8_t {
        bent,   // the Bend of strength b over middle +- half
        linear, // b x
        ramp,   // b (x - middle) / half, level beyond +-b
        match   // b where x is the level numbered `middle`, and else zero
    };
    Form form = Form::linear;
    Index column = 0;
    double middle = 0, half = 1;
    Parameter parameter{1};
};

// One coordinate that a leaf reads: (x[column] - centre) / scale. A derived one has the sum of
// some terms in place of x[column], and `column` is then the input that it stands for, or -1.
struct Feature {
    Index column;
    Parameter scale;
    Range terms{0, 0};
    bool is_level = false; // x numbers a level: any two different ones lie 1 / scale apart
};

struct Node {
    Kind kind = Kind::constant;
    Index left = -1, right = -1; // operands, earlier in the list
    Parameter parameter{};       // exponent, c, constant, noise level, sigma_0, or a family's shape
    std::string family{};        // of a radial leaf
    Index first_feature = 0, features = 0;
    Index levels = 0; // how many of the features, the last ones, are levels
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

struct Kernel {
    std::vector<Node> nodes; // the root is last
    std::vector<Feature> features;
    std::vector<Term> terms;
    Table table;
    Index theta_size = 0;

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
