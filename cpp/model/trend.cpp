#include "model/trend.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace krigo {

namespace {

auto point(const double* coordinates, Index count, Index lane) {
    return [=](Index column) { return coordinates[column * count + lane]; };
}

} // namespace

Trend::Trend(int degree, const std::vector<double>& centre, const std::vector<double>& scale) {
    const auto input = [&](Index j) { return Monomial::Factor{j, centre[j], 1 / scale[j]}; };
    if (degree >= 0) terms_.emplace_back();
    for (Index i = 0; degree >= 1 && i < std::ssize(centre); ++i) terms_.push_back({input(i), {}});
    for (Index i = 0; degree >= 2 && i < std::ssize(centre); ++i)
        for (Index j = 0; j <= i; ++j) terms_.push_back({input(i), input(j)});
}

void Trend::basis(const double* coordinates, Index count, double* out) const {
    for (const Monomial term : terms_)
        for (Index lane = 0; lane < count; ++lane)
            *out++ = term.at(point(coordinates, count, lane));
}

void Trend::add_gradient(const double* coordinates, Index count, const double* coefficients,
                         double* gradient) const {
    for (const Monomial& term : terms_) {
        for (const auto [by, other] : {term, Monomial{term.second, term.first}})
            for (Index lane = 0; by.column >= 0 && lane < count; ++lane)
                gradient[by.column * count + lane] +=
                    coefficients[lane] * by.gain * other.at(point(coordinates, count, lane));
        coefficients += count;
    }
}

// Gram-Schmidt in the inner product A: row k of M is term k less its projection on the earlier
// rows.
void TrendFit::assign(const Matrix& gram) {
    constexpr double dependent = 1e-11; // share of a term's squared norm that is rounding error
    const Index terms = whitener.rows;
    whitener.clear();
    coefficients.clear();
    log_determinant = 0;
    rank = 0;
    const auto project = [&](Index k, Index column) {
        return std::inner_product(whitener.row(k), whitener.row(k) + k + 1, gram.row(column), 0.0);
    };
    for (Index k = 0; k < terms; ++k) {
        double* row = whitener.row(k);
        double remainder = gram(k, k);
        for (Index j = 0; j < k; ++j) {
            const double overlap = project(j, k);
            remainder -= overlap * overlap;
            for (Index i = 0; i <= j; ++i) row[i] -= overlap * whitener(j, i);
        }
        row[k] = 1;
        const bool kept = remainder > dependent * gram(k, k);
        const double gain = kept ? 1 / std::sqrt(remainder) : 0;
        for (Index i = 0; i <= k; ++i) row[i] *= gain;
        if (!kept) continue;
        log_determinant += std::log(remainder);
        ++rank;
        for (Index target = 0; target < coefficients.rows; ++target) {
            const double overlap = project(k, terms + target);
            for (Index i = 0; i <= k; ++i) coefficients(target, i) += overlap * row[i];
        }
    }
}

double TrendFit::log_likelihood(Index n, double log_det_K, double misfit, bool restricted) const {
    const auto count = static_cast<double>(restricted ? n - rank : n);
    const double per_target =
        log_det_K + (restricted ? log_determinant : 0) + count * std::log(2 * std::numbers::pi);
    return -0.5 * (misfit + static_cast<double>(coefficients.rows) * per_target);
}

} // namespace krigo
