// The polynomial trend of universal kriging, and its estimate by generalised least squares.
#pragma once

#include <span>

#include "model/monomial.hpp"
#include "platform/arrays.hpp"

namespace krigo {

// The monomials up to `degree` (-1: none at all) in u_j = (x_j - centre_j) / scale_j, over the
// leading centre.size() inputs.
class Trend {
public:
    Trend() = default;
    Trend(int degree, const std::vector<double>& centre, const std::vector<double>& scale);

    Index size() const { return std::ssize(terms_); }
    const std::vector<Monomial>& terms() const { return terms_; }

    // coordinates[column * count + lane] to out[term * count + lane].
    void basis(const double* coordinates, Index count, double* out) const;
    // gradient[column * count + lane] += d/dx of sum_term coefficients[term * count + lane] f_term.
    void add_gradient(const double* coordinates, Index count, const double* coefficients,
                      double* gradient) const;

private:
    std::vector<Monomial> terms_;
};

// With basis F (n x q) and targets Y (n x t): A = F' K^-1 F and beta = A^-1 F' K^-1 Y. A term that
// the earlier ones explain, such as a copied column's, is left out and gets the coefficient zero.
struct TrendFit {
    Matrix whitener;     // M (q x q), lower triangular, with M' M = A^-1
    Matrix coefficients; // beta' (t x q)
    double log_determinant = 0;
    Index rank = 0;

    TrendFit() = default;
    TrendFit(Index terms, Index targets) : whitener(terms, terms), coefficients(targets, terms) {}

    // From the first q columns of the lower triangle of [F Y]' K^-1 [F Y].
    void assign(const Matrix& gram);

    // The log likelihood of n rows, given log|K| and the sum over targets of r' K^-1 r. The
    // restricted one (REML) is that of the n - rank contrasts that the trend does not touch.
    double log_likelihood(Index n, double log_det_K, double misfit, bool restricted) const;
};

} // namespace krigo
