// Maximises a likelihood from several starts, each judged against the optima of the earlier ones.
// A free thread runs ahead on a later start. It keeps the points that it could not yet judge, and
// goes back to the first that fails, so the result is that of running them in order.
#pragma once

#include <atomic>

#include "optimize/trust_region.hpp"

namespace krigo::KRIGO_ISA {

// A start is hopeless if it lags far behind what its model still promises, or is heading for a
// known optimum.
inline bool is_hopeless(const Optimum& current, const Information& H, double hope, double margin,
                        std::span<const Optimum> known) {
    const Index size = std::ssize(current.theta);
    const std::vector<double> curvatures = diagonal(H, size);
    return std::ranges::any_of(known, [&](const Optimum& other) {
        if (current.value + 4 * hope + margin < other.value) return true;
        if (other.dropped || other.value < current.value) return false;
        std::vector<double> offset = other.theta;
        add_scaled(offset.data(), -1, current.theta.data(), size);
        for (Index i = 0; i < size; ++i)
            if (std::abs(offset[i]) * std::min(1.0, std::sqrt(curvatures[i])) >= 0.5) return false;
        return inner(times(H, offset), offset) < 4;
    });
}

class Starts {
public:
    explicit Starts(const Search& search) : optima(search.starts.rows), margin_(search.margin) {}

    void run(Index start, TrustRegion& region) {
        std::vector<Point> unjudged;
        Optimum result =
            region.climb(start, [&](const Optimum& at, const Information& H, double hope) {
                if (unjudged.size() == most_unjudged) await(start);
                const Index finished = finished_.load(std::memory_order_acquire);
                if (finished < start) unjudged.push_back({at, H, hope});
                return is_hopeless(at, H, hope, margin_, std::span(optima).first(finished));
            });
        await(start);
        const auto failed = std::ranges::find_if(unjudged, [&](const Point& each) {
            return is_hopeless(each.at, each.H, each.hope, margin_, std::span(optima).first(start));
        });
        if (failed != unjudged.end()) {
            result = failed->at;
            result.dropped = true;
        }
        optima[start] = std::move(result);
        finished_.store(start + 1, std::memory_order_release);
    }

    std::vector<Optimum> optima;

private:
    struct Point {
        Optimum at;
        Information H;
        double hope;
    };

    static constexpr std::size_t most_unjudged = 30; // which bounds their memory

    void await(Index start) const {
        for (int turns = 0; finished_.load(std::memory_order_acquire) < start; back_off(turns))
            checkpoint();
    }

    double margin_;
    std::atomic<Index> finished_{0};
};

inline std::vector<Optimum> maximize(Likelihood& likelihood, const Search& search) {
    Starts starts(search);
    const double flops =
        likelihood.flops_of_a_copy() * static_cast<double>(10 * search.starts.rows);
    parallel(search.starts.rows, flops, [&](Tasks& tasks) {
        const std::unique_ptr<Likelihood> own = tasks.seat() > 0 ? likelihood.copy() : nullptr;
        TrustRegion region(own ? *own : likelihood, search);
        for (Index start = 0; tasks.next(start);) starts.run(start, region);
    });
    return std::move(starts.optima);
}

} // namespace krigo::KRIGO_ISA
