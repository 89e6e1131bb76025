// Checks the core without Python, against plain loops: for processors that only an emulator offers,
// and for ThreadSanitizer.
#include <cstdio>
#include <random>
#include <thread>

#include "engine/engine.hpp"

using namespace krigo;

namespace {

// 51 panels, the last one partial: the Cholesky factorisation works in groups from 24, and threads
// share one substitution from 25. For one vector, that starts a second thread from 1,100 rows.
#ifndef KRIGO_CHECK_ROWS
#define KRIGO_CHECK_ROWS 1201
#endif
constexpr Index rows = KRIGO_CHECK_ROWS, inputs = 2, queries = 500;
constexpr double variance = 1.5, scale = 0.4, noise = 0.05;

Matrix random_points(Index count, unsigned seed) {
    std::mt19937_64 generator(seed);
    Matrix points(count, inputs);
    for (double& value : points.values) value = std::generate_canonical<double, 53>(generator);
    return points;
}

double matern(const double* a, const double* b) {
    const double s = std::sqrt(5.0) * std::hypot(a[0] - b[0], a[1] - b[1]) / scale;
    return variance * (1 + s + s * s / 3) * std::exp(-s);
}

Kernel native_kernel() {
    return {.nodes = {{.kind = Kind::constant, .parameter = {variance, 0}},
                      {.kind = Kind::radial, .family = "matern52", .features = inputs},
                      {Kind::product, 0, 1},
                      {.kind = Kind::white, .parameter = {noise, 2}},
                      {Kind::sum, 2, 3}},
            .features = {{0, {scale, 1}}, {1, {scale, 1}}},
            .terms = {},
            .table = {},
            .theta_size = 3};
}

// The textbook algorithm.
struct Reference {
    Matrix X = random_points(rows, 1), y{rows, 1}, Q = random_points(queries, 2);
    Matrix expected{queries, 2}; // mean and std
    double log_likelihood = 0;

    Reference() {
        Matrix L(rows + queries, rows);
        std::vector<double> z(rows);
        for (Index i = 0; i < L.rows; ++i) {
            const double* point = i < rows ? X.row(i) : Q.row(i - rows);
            double mean = 0, rest = variance + noise;
            for (Index j = 0; j < std::min(i, rows); ++j) {
                double entry = matern(point, X.row(j));
                for (Index k = 0; k < j; ++k) entry -= L(i, k) * L(j, k);
                L(i, j) = entry / L(j, j);
                mean += L(i, j) * z[j];
                rest -= L(i, j) * L(i, j);
            }
            if (i >= rows) {
                expected(i - rows, 0) = mean;
                expected(i - rows, 1) = std::sqrt(rest);
                continue;
            }
            y(i, 0) = std::sin(5 * point[0]) + point[1] + 0.2 * std::sin(1e4 * point[1]);
            L(i, i) = std::sqrt(rest);
            z[i] = (y(i, 0) - mean) / L(i, i);
            log_likelihood -= 0.5 * (z[i] * z[i] + std::log(8 * std::atan(1.0) * rest));
        }
    }
};

double prediction_error(const Posterior& posterior, const Reference& truth, Index count) {
    Matrix out(count, 2);
    const Input X{truth.Q.row(0), count, inputs, inputs};
    posterior.predict(
        X, {Output{out.row(0), count, 1, 2}, Output{out.row(0) + 1, count, 1, 2}, Spread::noisy});
    double error = 0;
    for (Index i = 0; i < 2 * count; ++i)
        error += std::abs(out.values[i] - truth.expected.values[i]);
    return error / static_cast<double>(count);
}

int failures(const Engine& core, const Reference& truth) {
    int failed = 0;
    const auto expect = [&](const char* what, double error, double tolerance) {
        const bool passed = std::abs(error) <= tolerance;
        std::printf("%s %s: %.1e%s\n", core.name.data(), what, error, passed ? "" : " FAILED");
        failed += passed ? 0 : 1;
    };
    const double zero = 0, one = 1;
    const Problem problem{native_kernel(), truth.X.view(), truth.y.view(), {&zero, rows, 1, 0}, {}};
    const auto solution = std::make_shared<ExactSolution>(core.solve(problem, nullptr));
    expect("likelihood", solution->log_likelihood - truth.log_likelihood, 1e-9);

    const Fitted fit{problem.kernel, problem.X, {}, solution->trend, {}};
    const ExactFit exact{fit, solution};
    const Input metric{&one, inputs, 1, 0};
    expect("panels", prediction_error(*core.exact_posterior(exact), truth, queries), 1e-12);
    expect("one row", prediction_error(*core.exact_posterior(exact), truth, 1), 1e-12);
    expect("float32", prediction_error(*core.single_posterior(exact), truth, queries), 1e-4);

    // One block with one patch is exact. Blocks of 48 rows have a likelihood of their own.
    std::vector<Index> order(rows), bounds;
    core.compact_order(problem.X, metric, 48, order.data());
    for (Index first = 0; first < rows + 48; first += 48) bounds.push_back(std::min(first, rows));
    const std::array<Index, 2> ends{0, rows};
    const Inducing inducing{{truth.Q.row(0), 48, inputs, inputs}, {}, {}};
    const Input centre{&zero, 1, inputs, 0, 0};
    const auto sparse = std::make_shared<SparseSolution>(
        core.sparse_solve(problem, {inducing, {order, ends}}, nullptr));
    expect("one block", sparse->log_likelihood - truth.log_likelihood, 1e-8);
    const PatchedFit patched{fit,           sparse, inducing, problem.Y,
                             problem.noise, metric, centre,   {order, ends}};
    expect("one patch", prediction_error(*core.patched_posterior(patched), truth, queries), 1e-10);

    const std::array likelihoods{core.exact_likelihood(problem, {}),
                                 core.sparse_likelihood(problem, {inducing, {order, bounds}}, {})};
    for (const auto& likelihood : likelihoods) {
        const std::array start{0.0, 0.0, -2.0};
        const std::array bounds{-9.0, 9.0};
        Evaluation here, there;
        likelihood->evaluate(start, Order::gradient, -1e300, here);
        likelihood->evaluate(std::array{1e-7, 1e-7, -2.0 + 1e-7}, Order::value, 0, there);
        expect("gradient",
               (there.value - here.value) / 1e-7 /
                       (here.gradient[0] + here.gradient[1] + here.gradient[2]) -
                   1,
               1e-4);
        const Optimum best = core.maximize(
            *likelihood, {{start.data(), 3, 3, 0}, {bounds.data(), 3, 2, 0}, 1e-7, 3})[0];
        likelihood->evaluate(best.theta, Order::gradient, -1e300, here);
        expect("optimum", std::hypot(here.gradient[0], here.gradient[1], here.gradient[2]), 1e-2);
    }
    return failed;
}

} // namespace

int main() {
    const Reference truth;
    int failed = 0;
    for (const Engine* core : available_engines()) failed += failures(*core, truth);
    // Two callers at once share the pool.
    int elsewhere = 0;
    std::thread other([&] { elsewhere = failures(engine(), truth); });
    failed += failures(engine(), truth);
    other.join();
    return failed + elsewhere;
}
