// Many fits on one design, and a design of a narrow type.
#include <limits>
#include <stdexcept>

#include "problems.hpp"
#include "quantilepath/many.hpp"

namespace quantilepath::tests {
namespace {

void check_responses(Tally& tally, const std::string& name, Data data) {
  const std::vector<double> lambdas{0, 0.5, 1, 20};
  const int spoilt = 2;
  Matrix responses(data.X.rows, 4);
  for (int row = 0; row < responses.rows; ++row) {
    for (int at = 0; at < 4; ++at) responses(row, at) = data.y[row] + std::sin(row * at);
  }
  responses(5, spoilt) = std::numeric_limits<double>::quiet_NaN();
  ManyOptions options;
  options.lambdas = {lambdas.data(), 4};
  options.responses = responses.view();
  const ManyFits fits = fit_many(data.problem(), options);
  tally.expect(fits.failures.size() == 1 && fits.failures[0].position == spoilt, name + ": NaN");
  for (const int at : {0, 1, 3}) {
    for (int row = 0; row < responses.rows; ++row) data.y[row] = responses(row, at);
    FitOptions alone;
    alone.lambda = lambdas[at];
    const Solution best = fit(data.problem(), alone);
    const double* coef = &fits.coef[static_cast<std::size_t>(at) * data.X.columns];
    tally.expect(is_close(data.objective(coef, fits.intercept[at], alone.lambda),
                          best.loss + (alone.lambda * best.penalty)),
                 name);
  }
}

void check_cancellation(Tally& tally) {
  const Data data(2000, 50, 1, 0, false);
  const std::vector<double> lambdas(100000, 1.0);
  ManyOptions options;
  options.lambdas = {lambdas.data(), 100000};
  options.progress = [](std::int64_t, double) { throw std::invalid_argument("cancelled"); };
  tally.expect(throws<std::invalid_argument>([&] { fit_many(data.problem(), options); }),
               "a cancellation is not taken for a failed fit");
}

void check_narrow_type(Tally& tally, int rows, int columns) {
  Data data(rows, columns, 1, 0, false);
  std::vector<std::int8_t> by_column;
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) {
      data.X(row, column) = std::round((3 * data.X(row, column)) + (column == 1 ? 100 : 0));
      by_column.push_back(static_cast<std::int8_t>(data.X(row, column)));
    }
  }
  Problem narrow = data.problem();
  narrow.X = TypedView{EntryType::kInt8, by_column.data(), rows, columns, 1, rows};
  tally.expect(fit_path(narrow).record().loss == fit_path(data.problem()).record().loss,
               "int8 gives the path of its doubles");
}

}  // namespace
}  // namespace quantilepath::tests

int main() {
  namespace tests = quantilepath::tests;
  tests::Tally tally;
  tests::check_responses(tally, "lasso", tests::Data(200, 8, 1, 0, false));
  tests::check_responses(tally, "rising trend", tests::Data(60, 60, 0, 2, false).rising(0));
  tests::check_cancellation(tally);
  tests::check_narrow_type(tally, 700, 12);
  tests::check_narrow_type(tally, 30, 1500);
  return tally.finish();
}
