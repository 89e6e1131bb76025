// One point and its neighbours in each lane: the small kriging system that both the likelihood and
// the predictions of the nearest-neighbour approximation solve. The point itself is the last
// member.
#pragma once

#include "kernel/evaluator.hpp"
#include "linalg/lane_cholesky.hpp"
#include "model/problem.hpp"
#include "platform/threads.hpp"

namespace krigo::KRIGO_ISA {

class LocalSystem {
public:
    using V = Vec<double>;
    static constexpr Index N = lanes<double>;

    struct Data {
        const Covariance<double>* covariance;
        const Trend* trend;
        Input X, y, noise;
        Index neighbors;

        Index members() const { return round_up(neighbors + 1, LaneCholesky::block); }
        double flops_per_point() const {
            const auto m = static_cast<double>(members());
            return m * m * (m + covariance->flops_per_entry());
        }
    };

    explicit LocalSystem(const Data& data)
        : size(data.members()), last(size - 1), terms(data.trend->size()), L(size), data_(data),
          evaluator_(*data.covariance), point_size_(data.covariance->features() * N),
          rows_(size * N), coordinates_(size, data.X.cols * N), basis_(terms * N),
          features_(size * point_size_), noise_(size), columns_((terms + 1) * size) {
        for (Index i = 0; i < size; ++i) {
            selves_.push_back({i * point_size_, i * point_size_});
            for (Index j = 0; j < i; ++j) links_.push_back({i * point_size_, j * point_size_});
        }
    }

    // The training row of each member, or -1 for none. A last member of -1 is a query, whose
    // coordinates the caller writes.
    Index& row(Index member, Index lane) { return rows_[member * N + lane]; }
    double* coordinates(Index member) { return coordinates_.row(member); }

    // Column k of [F y] over the members.
    V* column(Index k) { return columns_.data() + k * size; }

    // Gathers the members, and leaves their covariance in L.
    void assemble() {
        for (Index member = last; member >= 0; --member) gather(member);
        for_each_run(links_, false, [&](Index first, const LanePairs<double>& pairs) {
            const auto [values, gain] = evaluator_.scaled_values(pairs);
            for (Index e = 0; e * N < pairs.size(); ++e)
                L.row(0)[first + e] = load(values + e * N) * gain;
        });
        for_each_run(selves_, true, [&](Index first, const LanePairs<double>& pairs) {
            const double* values = evaluator_.values(pairs);
            for (Index e = 0; e * N < pairs.size(); ++e)
                L.diagonal(first + e) = load(values + e * N) + noise_[first + e];
        });
    }

    V prior(bool noisy) {
        return load(evaluator_.values(pairs_of(std::span(selves_).last(1), noisy)));
    }

    // Once factorised: the kriging weights of the neighbours.
    void weights(V* out) const {
        std::copy_n(L.row(last), last, out);
        L.backward_leading(out);
    }

    // products[slot * size ..] += (dK / dtheta_slot) b
    void multiply_derivatives(const V* b, V* products) {
        Index i = 1, j = 0; // the members that a run's first link joins
        for_each_run(links_, false, [&](Index, const LanePairs<double>& pairs) {
            const Index count = std::ssize(pairs.links);
            evaluator_.derivatives(pairs, By::theta, [&](Index slot, const double* entries) {
                V* product = products + slot * size;
                for (Index r = i, c = j, left = count; left > 0; ++r, c = 0) {
                    const V weight = b[r];
                    V sum(0);
                    for (; c < r && left > 0; ++c, --left, entries += N) {
                        sum = fma(load(entries), b[c], sum);
                        product[c] = fma(load(entries), weight, product[c]);
                    }
                    product[r] += sum;
                }
            });
            for (j += count; j >= i; ++i) j -= i;
        });
        for_each_run(selves_, true, [&](Index first, const LanePairs<double>& pairs) {
            evaluator_.derivatives(pairs, By::theta, [&](Index slot, const double* entries) {
                for (Index e = 0; e * N < pairs.size(); ++e)
                    products[slot * size + first + e] += load(entries + e * N) * b[first + e];
            });
        });
    }

    // Calls emit(column, member, dk(x, member) / dx_column), where x is the last member. For the
    // last member itself that is half the derivative of k(x, x).
    template <class Emit>
    void input_derivatives(Emit emit) {
        const auto run = [&](Index first, const LanePairs<double>& pairs) {
            evaluator_.derivatives(pairs, By::inputs, [&](Index input, const double* entries) {
                for (Index e = 0; e * N < pairs.size(); ++e)
                    emit(input, first + e, load(entries + e * N));
            });
        };
        for_each_run(std::span(links_).last(last), false, run);
        run(last, pairs_of(std::span(selves_).last(1), true));
    }

    const Index size, last, terms;
    LaneCholesky L;

private:
    // A missing neighbour is a copy of the point, observed with so much noise that it says nothing.
    static constexpr double endless_noise = 1e200;

    void gather(Index member) {
        std::array<double, N> noise{}, y{};
        double* point = coordinates(member);
        for (Index lane = 0; lane < N; ++lane) {
            const Index source = row(member, lane);
            for (Index j = 0; j < data_.X.cols; ++j)
                point[j * N + lane] =
                    source >= 0 ? data_.X(source, j) : coordinates(last)[j * N + lane];
            const double absent = member == last ? 0 : endless_noise;
            noise[lane] = source >= 0 ? data_.noise(source, 0) : absent;
            y[lane] = source >= 0 ? data_.y(source, 0) : 0;
        }
        data_.covariance->embed(point, N, features_.data() + member * point_size_);
        data_.trend->basis(point, N, basis_.data());
        for (Index k = 0; k < terms; ++k) column(k)[member] = load(basis_.data() + k * N);
        column(terms)[member] = load(y.data());
        noise_[member] = load(noise.data());
    }

    LanePairs<double> pairs_of(std::span<const Link> links, bool same) const {
        return {features_.data(), features_.data(), links, N, same};
    }

    template <class Visit>
    void for_each_run(std::span<const Link> links, bool same, Visit visit) {
        constexpr Index run = LanePairs<double>::max_links;
        for (Index first = 0; first < std::ssize(links); first += run) {
            if (first > 32 * run) checkpoint();
            visit(first,
                  pairs_of(links.subspan(first, std::min(run, std::ssize(links) - first)), same));
        }
    }

    Data data_;
    Evaluator<double> evaluator_;
    Index point_size_;
    std::vector<Index> rows_;
    std::vector<Link> links_, selves_;
    Matrix coordinates_;
    Buffer<double> basis_, features_;
    Buffer<V> noise_, columns_;
};

} // namespace krigo::KRIGO_ISA
