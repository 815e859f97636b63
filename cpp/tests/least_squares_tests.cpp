// Drives the least-squares homotopy, for the sanitizers to watch, and checks it by duality.
#include <algorithm>
#include <limits>

#include "problems.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::tests {
namespace {

using least_squares::Knots;

std::vector<double> coefficients_at(const Data& data, const Knots& knots, std::size_t knot) {
  std::vector<double> coef(data.X.columns);
  least_squares::coefficients(data.problem(), knots, {static_cast<std::int64_t>(knot)},
                              coef.data());
  return coef;
}

// The conditions of optimality, from the data, the coefficients and the multipliers alone.
bool is_optimal(const Data& data, const Solution& solution, double intercept, double lambda,
                double loss) {
  const double* coef = solution.coef.data();
  std::vector<double> balance(data.X.columns);
  const auto add_row = [&](const Matrix& matrix, int row, double factor) {
    for (int column = 0; column < matrix.columns; ++column) {
      balance[column] += factor * matrix.values[(row * matrix.columns) + column];
    }
  };
  double squares = 0;
  double sum = 0;
  for (int row = 0; row < data.X.rows; ++row) {
    const double residual = data.y[row] - intercept - data.X.dot(row, coef);
    squares += residual * residual;
    sum += residual;
    add_row(data.X, row, residual);
  }
  bool holds = is_close(squares / 2, loss) && (!data.has_intercept || is_close(sum, 0));
  for (int row = 0; row < data.D.rows; ++row) {
    const double multiplier = solution.penalty_multipliers[row];
    const double value = data.D.dot(row, coef);
    holds &= std::abs(multiplier) <= lambda * (1 + 1e-9) &&
             is_close(multiplier * value, lambda * std::abs(value));
    add_row(data.D, row, -multiplier);
  }
  for (int row = 0; row < data.C.rows; ++row) {
    const double multiplier = solution.inequality_multipliers[row];
    const double margin = data.C.dot(row, coef) - data.d[row];
    holds &= multiplier >= 0 && margin >= -1e-9 && is_close(multiplier * margin, 0);
    add_row(data.C, row, multiplier);
  }
  return holds &&
         std::all_of(balance.begin(), balance.end(), [](double net) { return is_close(net, 0); });
}

void check_knots(Tally& tally, const std::string& name, const Data& data) {
  const Knots knots = least_squares::fit_path(data.problem());
  const std::size_t last = knots.lambdas.size() - 1;
  tally.expect(knots.lambdas[last] == 0, name + ": the path is complete");
  for (const std::size_t knot : {std::size_t{0}, last / 3, 2 * last / 3, last}) {
    const double lambda = knots.lambdas[knot];
    const std::vector<double> coef = coefficients_at(data, knots, knot);
    const Solution solution = least_squares::certify(data.problem(), {coef.data(), data.X.columns},
                                                     lambda, status_at(knots, lambda));
    tally.expect(is_optimal(data, solution, knots.intercept[knot], lambda, knots.loss[knot]),
                 name + ": optimality");
    const Solution fit = least_squares::fit(data.problem(), {lambda * 0.9, {}, 0, {}});
    tally.expect(is_optimal(data, fit, fit.intercept, lambda * 0.9, fit.loss), name + ": one fit");
  }
}

// A stored path hands its statuses back to `certify`, which must not take them on trust.
void fuzz_statuses(Tally& tally, const Data& data) {
  const Knots knots = least_squares::fit_path(data.problem());
  const std::size_t knot = knots.lambdas.size() / 2;
  const double lambda = knots.lambdas[knot];
  const std::vector<double> coef = coefficients_at(data, knots, knot);
  int refused = 0;
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 generator(seed);
    std::vector<std::int8_t> status = status_at(knots, lambda);
    for (int blow = 0; blow <= seed % 5; ++blow) {
      const auto value = static_cast<std::int8_t>(static_cast<int>(generator() % 7) - 3);
      status[generator() % status.size()] = value;
    }
    try {
      const Solution solution =
          least_squares::certify(data.problem(), {coef.data(), data.X.columns}, lambda, status);
      tally.expect(is_optimal(data, solution, knots.intercept[knot], lambda, knots.loss[knot]),
                   "a certificate from damaged statuses is valid, seed " + std::to_string(seed));
    } catch (const NumericalFailure&) {
      ++refused;
    } catch (const std::invalid_argument&) {
      ++refused;
    }
  }
  tally.expect(refused > 0, "damaged statuses are refused");
}

void check_all(Tally& tally, bool is_rounded) {
  check_knots(tally, "small", Data(30, 4, 1, 0, is_rounded));
  check_knots(tally, "tall", Data(1500, 9, 1, 0, is_rounded));
  check_knots(tally, "wide", Data(30, 1200, 1, 0, is_rounded));
  check_knots(tally, "sparse", Data(120, 90, 0.04, 0, is_rounded));
  check_knots(tally, "fused", Data(40, 60, 1, 1, is_rounded));
  check_knots(tally, "rising", Data(40, 12, 1, 0, is_rounded).rising(0.01));
  for (int degree = 1; degree <= 3; ++degree) {
    check_knots(tally, "trend", Data(60, 60, 0, degree, is_rounded));
  }
  Data sparse_fused(60, 60, 0, 1, is_rounded);
  sparse_fused.D = stacked(sparse_fused.D, differences(60, 0));
  check_knots(tally, "network", sparse_fused);
  check_knots(tally, "rising trend", Data(110, 110, 0, 2, is_rounded).rising(0));
  Data dependent(25, 10, 1, 1, is_rounded);
  dependent.D = stacked(dependent.D, differences(10, 0));
  check_knots(tally, "dependent penalties", dependent);
  Data twins(25, 6, 1, 0, is_rounded);
  for (int row = 0; row < twins.X.rows; ++row) twins.X(row, 5) = twins.X(row, 0);
  check_knots(tally, "twin columns", twins);

  fuzz_statuses(tally, Data(30, 8, 1, 0, is_rounded));
  fuzz_statuses(tally, sparse_fused);
  fuzz_statuses(tally, Data(60, 60, 0, 2, is_rounded));
  fuzz_statuses(tally, dependent.rising(0));
}

void check_refusals(Tally& tally) {
  Data data(20, 2, 1, 0, false);
  data.C = Matrix(2, 2);
  data.C.values = {1, 1, -1, -1};
  data.d = {1, 0};
  const auto solve = [&] { least_squares::fit_path(data.problem()); };
  tally.expect(throws<Infeasible>(solve), "infeasible constraints");
  data.d = {0, 0};
  data.y[3] = std::numeric_limits<double>::infinity();
  tally.expect(throws<std::invalid_argument>(solve), "infinity in y");
}

}  // namespace
}  // namespace quantilepath::tests

int main() {
  namespace tests = quantilepath::tests;
  tests::Tally tally;
  tests::check_all(tally, false);
  tests::check_all(tally, true);
  tests::check_refusals(tally);
  return tally.finish();
}
