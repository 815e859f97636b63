// Drives every factorisation, both screens and every precision, for the sanitizers to watch.
#include <limits>
#include <numeric>

#include "problems.hpp"

namespace quantilepath::tests {
namespace {

double dual_objective(const Data& data, const Solution& solution) {
  return std::inner_product(data.y.begin(), data.y.end(), solution.observation_multipliers.begin(),
                            0.0) +
         std::inner_product(data.d.begin(), data.d.end(), solution.inequality_multipliers.begin(),
                            0.0);
}

void check_path(Tally& tally, const std::string& name, const Data& data) {
  const Path path = fit_path(data.problem());
  PathRecord record = path.record();
  record.change_end.clear();
  const Path replayed(data.problem(), record);
  const std::vector<std::int64_t> segments{
      0, path.size() / 2, (path.size() / 2) + (path.size() > 2 ? 1 : 0), path.size() - 1};
  std::vector<double> rows(segments.size() * path.features());
  replayed.coefficients(segments, rows.data());

  const double* coef = rows.data();
  for (const std::int64_t segment : segments) {
    FitOptions options;
    options.lambda = record.breakpoints[segment];
    const double objective = data.objective(coef, record.intercept[segment], options.lambda);
    tally.expect(is_close(dual_objective(data, path.solution(segment, options.lambda)), objective),
                 name + ": duality");
    for (const bool is_warm : {false, true}) {
      if (is_warm) options.start = {rows.data(), path.features()};
      const Solution direct = fit(data.problem(), options);
      tally.expect(
          is_close(data.objective(direct.coef.data(), direct.intercept, options.lambda), objective),
          name + ": direct fit");
    }
    coef += path.features();
  }
}

void check_process(Tally& tally, const Data& data) {
  const Path process = fit_process(data.problem(), 0.5);
  std::int64_t segment = 0;
  while (process.record().breakpoints[segment] > data.tau) ++segment;
  FitOptions options;
  options.lambda = 0.5;
  const Solution direct = fit(data.problem(), options);
  tally.expect(is_close(process.solution(segment, data.tau).loss, direct.loss), "the path in tau");
}

// Levels by row are the same as one level and a linear term, but for a constant.
void check_linear_term(Tally& tally, const Data& given) {
  Data data = given;
  data.has_intercept = false;
  std::vector<double> levels(data.X.rows);
  std::vector<double> linear(data.X.columns);
  double constant = 0;
  for (int row = 0; row < data.X.rows; ++row) {
    levels[row] = (row % 3) / 2.0;
    constant += (levels[row] - data.tau) * data.y[row];
    for (int column = 0; column < data.X.columns; ++column) {
      linear[column] -= (levels[row] - data.tau) * data.X(row, column);
    }
  }
  const std::vector<double> center(data.X.columns, 0.25);
  Problem by_row = data.problem();
  by_row.penalty_center = {center.data(), data.X.columns};
  by_row.design = share_design(by_row);
  Problem tilted = by_row;
  by_row.row_tau = {levels.data(), data.X.rows};
  tilted.linear = {linear.data(), data.X.columns};

  const Path path = fit_path(tilted);
  const PathRecord& record = path.record();
  for (const std::int64_t at : {std::int64_t{0}, path.size() / 2, path.size() - 1}) {
    FitOptions options;
    options.lambda = record.breakpoints[at];
    const Solution direct = fit(by_row, options);
    tally.expect(is_close(direct.loss + (options.lambda * direct.penalty),
                          constant + record.loss[at] + record.linear[at] +
                              (options.lambda * record.penalty[at])),
                 "a linear term");
  }

  linear[0] = 10.0 * data.X.rows;
  tally.expect(throws<Unbounded>([&] { fit(tilted); }), "an unbounded fit");
  tally.expect(fit_path(tilted).record().breakpoints.back() > data.X.rows,
               "a path that ends early");
}

void check_refusals(Tally& tally) {
  Data data(20, 1, 1, 0, false);
  data.C = Matrix(2, 1);
  data.C.values = {1, -1};
  data.d = {1, 0};
  tally.expect(throws<Infeasible>([&] { fit_path(data.problem()); }), "infeasible constraints");
  data.X(3, 0) = std::numeric_limits<double>::quiet_NaN();
  tally.expect(throws<std::invalid_argument>([&] { fit(data.problem()); }), "NaN in X");
}

void check_all(Tally& tally, bool is_rounded) {
  check_path(tally, "small", Data(30, 4, 1, 0, is_rounded));
  check_path(tally, "tall", Data(1500, 9, 1, 0, is_rounded));
  check_path(tally, "interior point on the wide side", Data(100, 160, 1, 0, is_rounded));
  check_path(tally, "large basis", Data(150, 110, 1, 0, is_rounded));
  check_path(tally, "wide", Data(40, 1200, 1, 0, is_rounded));
  check_path(tally, "sparse", Data(120, 90, 0.04, 0, is_rounded));
  check_path(tally, "tall and sparse", Data(500, 70, 0.04, 0, is_rounded));
  check_path(tally, "long fusion", Data(15, 420, 1, 1, is_rounded));
  for (int degree = 1; degree <= 4; ++degree) {
    check_path(tally, "trend", Data(200, 200, 0, degree, is_rounded));
  }

  check_path(tally, "rising trend", Data(60, 60, 0, 2, is_rounded).rising(0.01));
  Data outlier(12, 14, 1, 0, is_rounded);
  outlier.y[0] = 1e7;
  check_path(tally, "extended precision", outlier);
  Data graded(20, 4, 1, 1, is_rounded);
  for (int row = 0; row < graded.X.rows; ++row) graded.X(row, 1) *= 1e-15;
  check_path(tally, "widest precision", graded);
  check_process(tally, Data(600, 3, 1, 0, is_rounded));
  check_linear_term(tally, Data(700, 6, 1, 0, is_rounded));
  check_linear_term(tally, Data(120, 90, 0.04, 0, is_rounded));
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
