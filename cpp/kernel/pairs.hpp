// The two arrangements of pairs of points on which a kernel is evaluated. Each covers at most one
// tile of results, and offers:
//   size()                  the number of results
//   reduce<Op>(f, n, c, o)  o = c folded with Op over features f .. f + n of both points
//   for_each(f, visit)      visit(result offset, feature f of own point, of other point)
//   mark_same(c, o)         o = c where both points are one observation, else 0
//   band                    the terms of the kernel that the pairs have
//   has_same                whether any pair is such: white noise is zero on all others
#pragma once

#include <span>

#include "kernel/description.hpp"
#include "simd/block.hpp"

namespace krigo::KRIGO_ISA {

// Every lane of the panel `own` with each of the first `rows` lanes of the panel `other`.
// The result is a tile with one row for each other point.
template <class T>
struct AllPairs {
    const T* own;
    const T* other;
    Index rows;
    bool has_same = false; // both are the same panel of observations
    Band band = Band::both;

    Index size() const { return rows * width<T>; }

    template <class Op>
    void reduce(Index first, Index count, T start, T* out) const {
        for_each_block<T>(rows, [&](Index row, Index lane) {
            Block<T> block;
            block.fill(start);
            block.template accumulate<Op>({other + first * width<T> + row},
                                          own + first * width<T> + lane, count);
            block.write(out + row * width<T> + lane);
        });
    }

    template <class Visit>
    void for_each(Index feature, Visit visit) const {
        const T* mine = own + feature * width<T>;
        const T* theirs = other + feature * width<T>;
        for (Index row = 0, end = rows; row < end; ++row) {
            const Vec<T> point(theirs[row]);
            KRIGO_UNROLL(12)
            for (Index lane = 0; lane < width<T>; lane += lanes<T>)
                visit(row * width<T> + lane, load(mine + lane), point);
        }
    }

    void mark_same(T value, T* out) const {
        std::fill_n(out, size(), T(0));
        for (Index row = 0; row < rows; ++row) out[row * width<T> + row] = value;
    }
};

// Where a vector of own points and a vector of other points start.
struct Link {
    Index own, other;
};

// Lane with lane, for each link. A point's features lie `stride` apart.
template <class T>
struct LanePairs {
    static constexpr Band band = Band::both;
    static constexpr Index max_links = tile_size<T> / lanes<T>;

    const T* own;
    const T* other;
    std::span<const Link> links;
    Index stride;
    bool has_same = false; // every link joins observations to themselves

    Index size() const { return std::ssize(links) * lanes<T>; }

    template <class Op>
    void reduce(Index first, Index count, T start, T* out) const {
        constexpr Index together = 6; // independent sums, to hide the latency of each
        const Index total = std::ssize(links), grouped = total - total % together;
        for (Index link = 0; link < grouped; link += together)
            reduce_links<Op, together>(link, first, count, start, out);
        for (Index link = grouped; link < total; ++link)
            reduce_links<Op, 1>(link, first, count, start, out);
    }

    template <class Visit>
    void for_each(Index feature, Visit visit) const {
        const T* mine = own + feature * stride;
        const T* theirs = other + feature * stride;
        Index offset = 0;
        for (const Link link : links) {
            visit(offset, load(mine + link.own), load(theirs + link.other));
            offset += lanes<T>;
        }
    }

    void mark_same(T value, T* out) const { std::fill_n(out, size(), value); }

    template <class Op, Index N>
    KRIGO_INLINE void reduce_links(Index link, Index first, Index count, T start, T* out) const {
        std::array<Vec<T>, N> sums;
        sums.fill(Vec<T>(start));
        for (Index f = first; f < first + count; ++f) KRIGO_UNROLL(6)
        for (Index i = 0; i < N; ++i)
            sums[i] = Op::apply(sums[i], load(other + f * stride + links[link + i].other),
                                load(own + f * stride + links[link + i].own));
        for (Index i = 0; i < N; ++i) store(out + (link + i) * lanes<T>, sums[i]);
    }
};

// Each of the first `count` points of a panel with itself; `noisy` counts white noise in.
template <class T>
LanePairs<T> self_pairs(const T* panel, Index count, bool noisy) {
    static constexpr auto links = [] {
        std::array<Link, width<T> / lanes<T>> all{};
        for (Index i = 0; i < std::ssize(all); ++i) all[i] = {i * lanes<T>, i * lanes<T>};
        return all;
    }();
    return {panel, panel, std::span(links.data(), ceil_div(count, lanes<T>)), width<T>, noisy};
}

} // namespace krigo::KRIGO_ISA
