// Paths and fits under a ridge.
#include "problems.hpp"
#include "quantilepath/ridge.hpp"

namespace quantilepath::tests {
namespace {

void check_knots(Tally& tally, const std::string& name, const Data& data) {
  const std::vector<double> weights(data.X.columns, 0.5);
  Problem problem = data.problem();
  problem.ridge = {weights.data(), data.X.columns};
  const ridge::Knots knots = ridge::fit_path(problem);
  tally.expect(knots.lambdas.size() > 2 && knots.lambdas.back() == 0, name + ": ends");
  for (std::size_t knot = 1; knot < knots.lambdas.size(); knot += 1 + (knots.lambdas.size() / 5)) {
    FitOptions options;
    options.lambda = knots.lambdas[knot];
    std::vector<double> coef(data.X.columns);
    double squares = 0;
    for (std::int64_t at = knots.coef_starts[knot]; at < knots.coef_starts[knot + 1]; ++at) {
      coef[knots.coef_columns[at]] = knots.coef_values[at];
      squares += knots.coef_values[at] * knots.coef_values[at];
    }
    const double intercept = knots.intercept[knot];
    const double objective =
        data.objective(coef.data(), intercept, options.lambda) + (options.lambda * squares / 4);
    const Solution best = fit(problem, options);
    tally.expect(is_close(objective, best.loss + (options.lambda * best.penalty)), name + ": fit");
    tally.expect(is_close(objective, knots.loss[knot] + (options.lambda * knots.penalty[knot])),
                 name + ": record");
    tally.expect(
        ridge::certify(problem, {coef.data(), data.X.columns}, intercept, options.lambda).gap <
            1e-9,
        name + ": certificate");
  }
}

}  // namespace
}  // namespace quantilepath::tests

int main() {
  namespace tests = quantilepath::tests;
  tests::Tally tally;
  tests::check_knots(tally, "tall", tests::Data(600, 8, 1, 0, false));
  tests::check_knots(tally, "wide", tests::Data(25, 300, 1, 0, false));
  tests::check_knots(tally, "sparse and tied", tests::Data(150, 50, 0.05, 0, true));
  tests::check_knots(tally, "rising trend", tests::Data(40, 40, 0, 2, false).rising(0));
  return tally.finish();
}
