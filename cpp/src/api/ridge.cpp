#include "api/ridge.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "api/path_options.hpp"
#include "api/progress.hpp"
#include "api/recovery.hpp"
#include "base/tolerances.hpp"
#include "lp/start/guesses.hpp"
#include "qp/ridge/solver.hpp"
#include "quantilepath/ridge.hpp"

namespace quantilepath::detail {
namespace {

RidgeSolver ridge_solver_in(Precision precision) {
  if (precision == kStandard) return standard::ridge::solver();
  return precision == kExtended ? extended::ridge::solver() : widest::ridge::solver();
}

// The ratio of the largest to the least of the positive weights.
template <class Iterator>
double spread_of(Iterator first, Iterator last) {
  double lightest = std::numeric_limits<double>::infinity();
  double heaviest = 0;
  for (; first != last; ++first) {
    if (*first > 0) lightest = std::min(lightest, *first);
    heaviest = std::max(heaviest, *first);
  }
  return heaviest / lightest;
}

// The coefficients under the heaviest ridge are smaller than the others by its ratio to the
// lightest, and their digits must not be lost among those.
Precision least_ridge_precision(const Model& model) {
  constexpr double kWidestInDouble = 1e13;
  constexpr double kWidestInExtended = 1e26;
  const double spread = spread_of(model.ridge.begin(), model.ridge.end());
  if (spread > kWidestInExtended) return kWidest;
  // A trend has heavy rows at nearly equal points. Fewer digits take a residual of theirs for zero
  // though it is a real part of the penalty.
  constexpr double kWidestRows = 1e15;
  const auto weights = model.weight.begin();
  if (!model.design.points.empty() &&
      spread_of(weights + model.first_penalty, weights + model.first_constraint) > kWidestRows) {
    return kWidest;
  }
  // Divided differences that are not exact in one double are too ill-conditioned for it.
  const bool needs_extended = spread > kWidestInDouble || !model.plan.tails.empty();
  return std::max(model.plan.least_precision, needs_extended ? kExtended : kStandard);
}

void describe_ridge_plan(Statistics& statistics) {
  statistics.basis = "range-space";
  statistics.screens_rows = statistics.screens_columns = true;
}

RidgeStart start_at(const Model& model, const std::vector<double>& coef, double intercept) {
  return {warm_start(model, {coef.data(), count(coef)}, intercept).theta, true};
}

bool is_feasible(const Model& model, const std::vector<double>& theta) {
  std::vector<double> coef(model.shape.features);
  double largest = 0;
  for (Index column = 0; column < count(coef); ++column) {
    coef[column] = theta[column] * model.coefficient_unit(column);
    largest = std::max(largest, std::abs(theta[column]));
  }
  return returned_violation(model, coef, kRoundedEntry * largest) <= kSameRow;
}

// The centres of the lasso, or else a vertex that the linear solver finds without the data. Throws
// Infeasible.
RidgeStart feasible_start(const Problem& problem, const Model& model, const Progress& progress) {
  RidgeStart start{cold_start(model, model.tau).theta};
  if (is_feasible(model, start.theta)) return start;
  const std::vector<double> zeros(model.shape.features + 1);
  Problem bare{DenseView{zeros.data(), 1, model.shape.features, model.shape.features},
               {zeros.data(), 1},
               {},
               false,
               Problem().tau,
               {},
               problem.C,
               problem.d,
               problem.E,
               problem.f,
               problem.trend_points,
               {},
               {},
               {},
               {}};
  const Solution vertex = fit(bare, {std::numeric_limits<double>::infinity(), {}, 0, progress});
  start.theta = start_at(model, vertex.coef, 0).theta;
  if (model.has_intercept) start.theta.back() = 0;
  return start;
}

// The optimum of a like problem, unless it has none that can be verified.
std::optional<RidgeStart> start_from(const Problem& like, const Model& model,
                                     const FitOptions& options) {
  try {
    const Solution solution = fit(like, {options.lambda, {}, 0, options.progress});
    return start_at(model, solution.coef, solution.intercept);
  } catch (const Unbounded&) {
    return std::nullopt;
  } catch (const NumericalFailure&) {
    return std::nullopt;
  }
}

// Each row that crosses the fit takes a pivot or two. From a cold start about half of them do. From
// the fit to every fourth row, a few times sqrt(rows * columns) do, and from the fit without the
// ridge, about lambda times its weight.
std::optional<RidgeStart> guessed_start(Problem problem, const Model& model,
                                        const FitOptions& options, Statistics& statistics) {
  constexpr Index kStride = 4;
  constexpr double kFewestRows = 500;
  constexpr double kRowsPerColumn = 4;
  constexpr double kCrossingsPerRoot = 3;
  std::vector<double> weights(model.first_penalty);
  Index rows = 0;
  for (Index row = 0; row < model.first_penalty; ++row) {
    if (model.weight[row] > 0 && rows++ % kStride == 0)
      weights[row] = kStride * model.weight[row] * model.weight_unit;
  }
  if (rows < std::max(kFewestRows, kRowsPerColumn * model.columns) || std::isinf(options.lambda))
    return std::nullopt;
  const double heaviest = *std::max_element(model.ridge.begin(), model.ridge.end());
  const double mean_weight = model.mean_weight * model.first_penalty / rows;
  problem.design = model.shared_design();
  if (options.lambda / model.lambda_unit() * heaviest <=
      kCrossingsPerRoot * mean_weight * std::sqrt(rows) * std::sqrt(model.columns)) {
    problem.ridge = {};
    statistics.starts.emplace_back("linear");
  } else if (rows >= kStride * kRowsPerColumn * model.columns) {
    problem.sample_weight = {weights.data(), count(weights)};
    statistics.starts.emplace_back(kGuessNames[kSubsample]);
  } else {
    return std::nullopt;
  }
  return start_from(problem, model, options);
}

Solution solve_with_ridge(const Model& model, const RidgeStart& start, double lambda,
                          const Returned* given, Monitor& monitor, Statistics statistics) {
  describe_ridge_plan(statistics);
  Solution solution =
      Recovery(least_ridge_precision(model), statistics).attempt([&](Precision precision) {
        return ridge_solver_in(precision).solve(model, start, lambda, given, monitor);
      });
  statistics.pivots = solution.pivots;
  solution.statistics = std::move(statistics);
  return solution;
}

Solution fit_by_homotopy(const Problem& problem, const FitOptions& options) {
  Monitor monitor = reporting(options.progress, options.lambda);
  const Model model(problem, Purpose::kSquares, monitor, options.lambda, options.overrides);
  Statistics statistics;
  std::optional<RidgeStart> start;
  if (options.start.values != nullptr) {
    start = {warm_start(model, options.start, options.start_intercept).theta, true};
    statistics.starts = {"warm"};
  } else {
    statistics.starts = {"cold"};
    start = guessed_start(problem, model, options, statistics);
  }
  if (!start || !is_feasible(model, start->theta)) {
    start = feasible_start(problem, model, options.progress);
    statistics.starts = {"cold"};
  }
  return solve_with_ridge(model, *start, options.lambda, nullptr, monitor, std::move(statistics));
}

double size_of_y(const Problem& problem) {
  const VectorView& weights = problem.sample_weight;
  double size = 0;
  for (std::int64_t row = 0; row < problem.y.size; ++row)
    size += (weights.size == 0 ? 1 : weights.values[row]) * std::abs(problem.y.values[row]);
  return size;
}

// At lambda = 0 the ridge only chooses among the optima of the loss. The homotopy finds that choice
// at the very end of its path, where nearly repeated columns can defeat it. So the linear solver's
// optimum is the measure of the homotopy's, and stands in for one that falls short.
Solution fit_at_zero(const Problem& problem, const FitOptions& options) {
  Problem linear = problem;
  linear.ridge = {};
  Solution vertex;
  try {
    vertex = fit(linear, {0, options.start, options.start_intercept, options.progress});
  } catch (const NumericalFailure&) {
    return fit_by_homotopy(problem, options);
  }
  try {
    Solution least = fit_by_homotopy(problem, options);
    const double excess = least.loss + least.linear - vertex.loss - vertex.linear;
    const double size = vertex.loss + std::abs(vertex.linear);
    if (std::abs(excess) <= kCertified * (size > 0 ? size : kResidualFloor * size_of_y(problem)))
      return least;
  } catch (const NumericalFailure&) {
    vertex.statistics.recoveries.emplace_back(
        kCauseNames.at(static_cast<std::size_t>(Cause::kUnproved)));
  }
  for (Index column = 0; column < count(vertex.coef); ++column) {
    vertex.penalty += problem.ridge.values[column] * std::pow(vertex.coef[column], 2) / 2;
  }
  return vertex;
}

void add_penalties(ridge::Knots& knots, const VectorView& weights) {
  for (std::size_t knot = 0; knot < knots.lambdas.size(); ++knot) {
    double squares = 0;
    for (Offset at = knots.coef_starts[knot]; at < knots.coef_starts[knot + 1]; ++at) {
      const double value = knots.coef_values[at];
      squares += weights.values[knots.coef_columns[at]] * value * value;
    }
    knots.penalty.push_back(knots.l1_penalty[knot] + squares / 2);
  }
}

class RidgeWalker final : public Walker {
 public:
  explicit RidgeWalker(RidgeTask& task) : task_(task), first_start_(task.start) {}

  bool walk(Precision precision, Offset pivots) override {
    return ridge_solver_in(precision).walk(task_, pivots);
  }

  // Only verified windows are recorded, but the top of the path is not yet a place to go on from.
  void go_back() override {
    if (!task_.verified_t) task_.recorder.clear();
  }

  bool start_over() override {
    task_.start = first_start_;
    return std::exchange(task_.verified_t, std::nullopt).has_value();
  }

 private:
  RidgeTask& task_;
  RidgeStart first_start_;
};

}  // namespace

bool has_ridge(const Problem& problem) {
  return std::any_of(problem.ridge.values, problem.ridge.values + problem.ridge.size,
                     [](double weight) { return weight != 0; });
}

Solution fit_with_ridge(const Problem& problem, const FitOptions& options) {
  return options.lambda > 0 ? fit_by_homotopy(problem, options) : fit_at_zero(problem, options);
}

}  // namespace quantilepath::detail

namespace quantilepath::ridge {

using namespace detail;

Knots fit_path(const Problem& problem, const PathOptions& options) {
  validate(options);
  require(has_ridge(problem),
          "the problem has no ridge; its path comes from quantilepath::fit_path");
  KnotRecorder recorder(options);
  const Knots& knots = recorder.knots();
  Monitor monitor([&] {
    if (!options.progress) return;
    options.progress(count(knots.lambdas),
                     knots.lambdas.empty() ? options.lambda_max : knots.lambdas.back());
  });
  const Model model(problem, Purpose::kSquares, monitor, options.lambda_max, options.overrides);
  RidgeTask task{model, options, monitor, recorder,
                 feasible_start(problem, model, options.progress)};
  RidgeWalker walker(task);
  Statistics statistics;
  describe_ridge_plan(statistics);
  const auto finished = [&] {
    Knots result = recorder.finish();
    statistics.pivots = result.statistics.pivots;
    result.statistics = statistics;
    add_penalties(result, problem.ridge);
    return result;
  };
  try {
    Recovery(least_ridge_precision(model), statistics).follow(walker);
  } catch (const PrecisionFailure& failure) {
    throw PathFailure(failure.what(), finished());
  }
  return finished();
}

Solution certify(const Problem& problem, const VectorView& coef, double intercept, double lambda) {
  require(lambda >= 0, "lambda must be zero or positive");
  require(has_ridge(problem), "the problem has no ridge");
  Monitor monitor({});
  const Model model(problem, Purpose::kSquares);
  const RidgeStart start{warm_start(model, coef, intercept).theta, true};
  const std::vector<double> values(coef.values, coef.values + coef.size);
  const Returned given{values, intercept};
  return solve_with_ridge(model, start, lambda, &given, monitor, {});
}

}  // namespace quantilepath::ridge
