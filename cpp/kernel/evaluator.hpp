// Evaluates a kernel tree, and its derivatives, on one tile of pairs at a time. Each node makes one
// vectorised pass over a tile in L1, so the tree is walked once for hundreds of pairs.
#pragma once

#include <functional>

#include "kernel/covariance.hpp"

namespace krigo::KRIGO_ISA {

// x^exponent; whole exponents by squaring, which also serves negative x.
template <class T>
Vec<T> raise(Vec<T> x, double exponent) {
    if (exponent == std::trunc(exponent) && std::abs(exponent) <= 1024)
        return xsimd::pow(x, static_cast<int>(exponent));
    return xsimd::pow(x, Vec<T>(static_cast<T>(exponent)));
}

// One thread's workspace. What it returns is valid until its next call.
template <class T>
class Evaluator {
public:
    explicit Evaluator(const Covariance<T>& covariance)
        : covariance_(&covariance), kernel_(&covariance.kernel()), states_(kernel_->nodes.size()),
          memory_((std::ssize(states_) * tiles_per_node + 2) * tile_size<T>) {}

    // The values are gain * tile. Most callers can apply the gain for free, which saves a pass.
    struct Scaled {
        const T* tile;
        T gain;
    };

    template <class Pairs>
    Scaled scaled_values(const Pairs& pairs) {
        forward(pairs, false);
        const Operand root = states_.back().value;
        return root.is_uniform() ? Scaled{written(pairs.size(), spare(), root), 1}
                                 : Scaled{root.data, root.gain};
    }

    template <class Pairs>
    const T* values(const Pairs& pairs) {
        forward(pairs, false);
        return written(pairs.size(), spare(), states_.back().value);
    }

    // Calls emit(index, tile) with terms whose sum, for each index, is the derivative by that
    // entry of theta or that input column. Terms that are zero may be left out.
    template <class Pairs, class Emit>
    void derivatives(const Pairs& pairs, By by, Emit emit) {
        forward(pairs, true);
        states_.back().influence = uniform(1, one_.data());
        for (Index i = std::ssize(states_) - 1; i >= 0; --i) {
            const Node& node = kernel_->nodes[i];
            if (is_muted(node, pairs.band)) continue;
            if (node.kind == Kind::blend && by == By::theta) blend_by_theta(i, pairs.size(), emit);
            if (node.left >= 0)
                pass_influence(i, pairs.size());
            else if (states_[i].influence.is_zero())
                continue;
            else if (by == By::theta)
                leaf_by_theta(i, pairs, emit);
            else
                leaf_by_inputs(i, pairs, emit);
        }
    }

private:
    using V = Vec<T>;

    // gain times a tile, or (mask 0) one vector that stands for a tile of equal entries.
    struct Operand {
        const T* data = nullptr;
        Index mask = -1;
        T gain = 1;
        bool is_uniform() const { return mask == 0; }
        bool is_zero() const { return is_uniform() && *data == 0; }
        V operator[](Index i) const { return load(data + (i & mask)) * gain; }
    };
    struct State {
        Operand value;
        Operand influence; // d(root) / d(value)
    };
    enum Slot : std::uint8_t { value_tile, influence_tile, slope_tile, shape_tile, tiles_per_node };

    T* tile(Index node, Slot slot) {
        return memory_.data() + (2 + slot * std::ssize(states_) + node) * tile_size<T>;
    }
    T* spare(Index which = 0) { return memory_.data() + which * tile_size<T>; }

    static Operand uniform(double value, T* out) {
        store(out, V(static_cast<T>(value)));
        return {out, 0};
    }
    template <class Function, class... Operands>
    static Operand map(Index size, T* out, Function function, Operands... operands) {
        for (Index i = 0; i < size; i += lanes<T>) store(out + i, V(function(operands[i]...)));
        return {out};
    }
    static const T* written(Index size, T* out, Operand a) {
        return a.is_uniform() || a.gain != 1 ? map(size, out, std::identity(), a).data : a.data;
    }
    static Operand add(Index size, T* out, Operand a, Operand b) {
        if (a.is_zero() || b.is_zero()) return a.is_zero() ? b : a;
        return map(size, out, std::plus(), a, b);
    }
    static Operand multiply(Index size, T* out, Operand a, Operand b) {
        if (a.is_uniform() && b.is_uniform()) return uniform(*a.data * *b.data, out);
        if (b.is_uniform()) std::swap(a, b);
        if (a.is_zero()) return a;
        if (a.is_uniform()) return {b.data, b.mask, b.gain * *a.data};
        return map(size, out, std::multiplies(), a, b);
    }

    template <class Pairs>
    void forward(const Pairs& pairs, bool with_slopes) {
        for (Index i = 0; i < std::ssize(states_); ++i)
            states_[i].value = value_of(i, pairs, with_slopes);
    }

    template <class Pairs>
    Operand value_of(Index i, const Pairs& pairs, bool with_slopes) {
        const Node& node = kernel_->nodes[i];
        const double parameter = node.parameter.value;
        const Index size = pairs.size();
        T* out = tile(i, value_tile);
        if (is_muted(node, pairs.band)) return uniform(0, out);
        switch (node.kind) {
        case Kind::sum: return add(size, out, states_[node.left].value, states_[node.right].value);
        case Kind::product:
            return multiply(size, out, states_[node.left].value, states_[node.right].value);
        case Kind::power:
            return map(
                size, out, [=](V x) { return raise(x, parameter); }, states_[node.left].value);
        case Kind::blend: {
            const V share(static_cast<T>(parameter / (1 + parameter))),
                rest(static_cast<T>(1 / (1 + parameter)));
            return map(
                size, out, [=](V k) { return fma(share, k, rest); }, states_[node.left].value);
        }
        case Kind::constant: return uniform(parameter, out);
        case Kind::white:
            if (!pairs.has_same) return uniform(0, out);
            pairs.mark_same(static_cast<T>(parameter), out);
            break;
        case Kind::radial:
            squared_distances(node, pairs, out);
            covariance_->family(i)(out, size, static_cast<T>(parameter),
                                   with_slopes ? tile(i, slope_tile) : nullptr,
                                   node.parameter.is_free() ? tile(i, shape_tile) : nullptr);
            break;
        case Kind::dot_product:
            pairs.template reduce<AddProduct>(node.first_feature, node.features - node.levels,
                                              static_cast<T>(parameter * parameter), out);
            for (Index f = first_level(node); f < node.first_feature + node.features; ++f)
                pairs.for_each(f, [=](Index offset, V own, V other) {
                    store(out + offset, load(out + offset) + select(own == other, V(1), V(0)));
                });
            break;
        case Kind::amplitude:
            pairs.template reduce<AddProduct>(node.first_feature, 1, 0, out);
            break;
        case Kind::table:
            look_up(pairs, node, out, [&table = kernel_->table](Index row, Index column) {
                const Index local = row - table.first_row;
                return row == column && table.diagonal ? table.diagonal(local, 0)
                                                       : table.values(local, column);
            });
            break;
        }
        return {out};
    }

    static bool is_muted(const Node& node, Band band) {
        return (node.band & band) == Band::neither;
    }

    static Index first_level(const Node& node) {
        return node.first_feature + node.features - node.levels;
    }

    V level_square(Index f) const { return V(static_cast<T>(kernel_->features[f].level_square())); }

    template <class Pairs>
    void squared_distances(const Node& node, const Pairs& pairs, T* out) const {
        pairs.template reduce<AddSquaredDifference>(node.first_feature, node.features - node.levels,
                                                    0, out);
        for (Index f = first_level(node); f < node.first_feature + node.features; ++f)
            pairs.for_each(f, [=, square = level_square(f)](Index offset, V own, V other) {
                store(out + offset, load(out + offset) + select(own == other, V(0), square));
            });
    }

    template <class Pairs, class Entry>
    static void look_up(const Pairs& pairs, const Node& node, T* out, Entry entry) {
        pairs.for_each(node.first_feature, [&](Index offset, V own, V other) {
            std::array<T, lanes<T>> rows, columns;
            store(rows.data(), max(own, other));
            store(columns.data(), min(own, other));
            for (Index lane = 0; lane < lanes<T>; ++lane)
                out[offset + lane] = static_cast<T>(
                    entry(static_cast<Index>(rows[lane]), static_cast<Index>(columns[lane])));
        });
    }

    // The chain rule, from an operator to its operands.
    void pass_influence(Index i, Index size) {
        const Node& node = kernel_->nodes[i];
        const Operand influence = states_[i].influence;
        State& left = states_[node.left];
        if (node.kind == Kind::power) {
            const double exponent = node.parameter.value;
            const auto chain = [=](V outer, V x) {
                const V inner = V(static_cast<T>(exponent)) * raise(x, exponent - 1);
                return outer * (exponent < 1 ? select(x == V(0), V(0), inner) : inner);
            };
            left.influence =
                map(size, tile(node.left, influence_tile), chain, influence, left.value);
            return;
        }
        if (node.kind == Kind::blend) {
            const double c = node.parameter.value;
            T* out = tile(node.left, influence_tile);
            left.influence =
                multiply(size, out, influence, uniform(c / (1 + c), tile(i, shape_tile)));
            return;
        }
        State& right = states_[node.right];
        left.influence = right.influence = influence;
        if (node.kind == Kind::sum) return;
        left.influence = multiply(size, tile(node.left, influence_tile), influence, right.value);
        right.influence = multiply(size, tile(node.right, influence_tile), influence, left.value);
    }

    template <class Emit>
    void blend_by_theta(Index i, Index size, Emit& emit) {
        const Node& node = kernel_->nodes[i];
        if (!node.parameter.is_free()) return;
        const double c = node.parameter.value;
        const V gain(static_cast<T>(c / (1 + c) / (1 + c)));
        const auto chain = [=](V outer, V k) { return outer * fms(gain, k, gain); };
        emit(node.parameter.slot,
             map(size, spare(), chain, states_[i].influence, states_[node.left].value).data);
    }

    // For each term of feature f, emits `factor` times the derivative of the pair's difference in
    // that feature, or for an amplitude of the sum of its exponents.
    template <class Pairs, class Emit>
    void through_terms(Index f, const T* factor, const Pairs& pairs, By by, bool sum, Emit& emit) {
        const Range terms = kernel_->features[f].terms;
        const V of_other(static_cast<T>(by == By::inputs ? 0 : (sum ? 1 : -1)));
        T* out = spare();
        for (Index t = terms.begin; t < terms.end; ++t) {
            const Term& term = kernel_->terms[t];
            if (by == By::theta && !term.parameter.is_free()) continue;
            pairs.for_each(covariance_->tangent(t), [=](Index offset, V own, V other) {
                store(out + offset, fma(of_other, other, own) * load(factor + offset));
            });
            emit(by == By::theta ? term.parameter.slot : term.column, out);
        }
    }

    template <class Pairs, class Emit>
    void amplitude_by(By by, Index i, const Pairs& pairs, Emit& emit) {
        const Operand factor =
            map(pairs.size(), spare(1), std::multiplies(), states_[i].influence, states_[i].value);
        through_terms(kernel_->nodes[i].first_feature, factor.data, pairs, by, true, emit);
    }

    // The influence of a radial leaf times its slope.
    const T* chained_slope(Index i, Index size) {
        T* slope = tile(i, slope_tile);
        return written(size, slope, multiply(size, slope, states_[i].influence, {slope}));
    }

    template <class Pairs, class Emit>
    void leaf_by_theta(Index i, const Pairs& pairs, Emit& emit) {
        const Node& node = kernel_->nodes[i];
        const Index size = pairs.size();
        T* out = spare();
        const auto chain = [&](Index slot, Operand derivative) {
            if (derivative.is_zero()) return;
            emit(slot, map(size, out, std::multiplies(), states_[i].influence, derivative).data);
        };
        if (const Parameter parameter = node.parameter; parameter.is_free()) {
            if (node.kind == Kind::radial)
                chain(parameter.slot, {tile(i, shape_tile)});
            else if (node.kind == Kind::dot_product)
                chain(parameter.slot,
                      uniform(2 * parameter.value * parameter.value, tile(i, shape_tile)));
            else // a constant or a noise level: d/dlog(c) of c
                chain(parameter.slot, states_[i].value);
        }
        if (node.kind == Kind::amplitude) amplitude_by(By::theta, i, pairs, emit);
        if (node.kind == Kind::radial) radial_by_theta(i, pairs, emit);
        if (node.kind != Kind::table) return;
        const Table& table = kernel_->table;
        for (Index slot = 0; slot < table.gradient.cols; ++slot) {
            look_up(pairs, node, out, [&](Index row, Index column) {
                return table.gradient(row * table.values.cols + column, slot);
            });
            chain(slot, {out});
        }
    }

    template <class Pairs, class Emit>
    void radial_by_theta(Index i, const Pairs& pairs, Emit& emit) {
        const Node& node = kernel_->nodes[i];
        const Index first = node.first_feature, last = first + node.features - 1,
                    size = pairs.size();
        const auto slot = [&](Index feature) { return kernel_->features[feature].scale.slot; };
        if (slot(first) < 0 && kernel_->terms.empty()) return;
        const T* slope = chained_slope(i, size);
        T* out = spare();
        bool shared = first < last && slot(first) >= 0;
        for (Index f = first + 1; shared && f <= last; ++f) shared = slot(f) == slot(first);
        if (shared) { // one length scale for all inputs
            squared_distances(node, pairs, out);
            emit(slot(first), multiply(size, out, {slope}, {out}).data);
        }
        for (Index f = first; f <= last; ++f) {
            if (kernel_->features[f].terms.size() > 0)
                through_terms(f, by_feature(f, {slope}, true, pairs, spare(1)), pairs, By::theta,
                              false, emit);
            if (shared || slot(f) < 0) continue;
            if (f >= first_level(node))
                pairs.for_each(f, [=, square = level_square(f)](Index offset, V own, V other) {
                    store(out + offset, select(own == other, V(0), square * load(slope + offset)));
                });
            else
                pairs.for_each(f, [=](Index offset, V own, V other) {
                    store(out + offset, (own - other) * (own - other) * load(slope + offset));
                });
            emit(slot(f), out);
        }
    }

    // The derivative by the own point's coordinate behind feature f.
    template <class Pairs>
    const T* by_feature(Index f, Operand factor, bool radial, const Pairs& pairs, T* out) {
        const V gain(static_cast<T>(1 / kernel_->features[f].scale.value));
        pairs.for_each(f, [=](Index offset, V own, V other) {
            store(out + offset, factor[offset] * (radial ? other - own : other) * gain);
        });
        return out;
    }

    template <class Pairs, class Emit>
    void leaf_by_inputs(Index i, const Pairs& pairs, Emit& emit) {
        const Node& node = kernel_->nodes[i];
        if (node.kind == Kind::table) throw std::invalid_argument("a table has no input gradient");
        if (node.kind == Kind::amplitude) return amplitude_by(By::inputs, i, pairs, emit);
        const bool radial = node.kind == Kind::radial;
        const Operand factor =
            radial ? Operand{chained_slope(i, pairs.size())} : states_[i].influence;
        for (Index f = node.first_feature; f < first_level(node); ++f) {
            const T* slopes = by_feature(f, factor, radial, pairs, spare(1));
            if (kernel_->features[f].terms.size() > 0)
                through_terms(f, slopes, pairs, By::inputs, false, emit);
            else
                emit(kernel_->features[f].column, slopes);
        }
    }

    const Covariance<T>* covariance_;
    const Kernel* kernel_;
    std::vector<State> states_;
    Buffer<T> memory_;
    std::array<T, lanes<T>> one_{};
};

} // namespace krigo::KRIGO_ISA
