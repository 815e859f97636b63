#include "quantilepath/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "api/logged_knots.hpp"
#include "api/path_options.hpp"
#include "api/recovery.hpp"
#include "qp/cuts/level_cuts.hpp"
#include "qp/solver.hpp"
#include "quantilepath/smooth.hpp"

namespace quantilepath::least_squares {
namespace {

using namespace detail;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Index kFewestColumns = 100;  // with fewer, a path is about as quick as any other method

SquaresSolver homotopy_in(Precision precision) {
  if (precision == kStandard) return standard::squares::solver();
  return precision == kExtended ? extended::squares::solver() : widest::squares::solver();
}

class KnotWalker final : public Walker {
 public:
  explicit KnotWalker(SquaresTask& task) : task_(task) {}

  bool walk(Precision precision, Offset pivots) override {
    return homotopy_in(precision).walk(task_, pivots);
  }

  void go_back() override {
    const SquaresCheckpoint& checkpoint = task_.verified;
    Knots& knots = task_.knots;
    const auto cut = [](std::size_t size, auto&... arrays) { (arrays.resize(size), ...); };
    cut(checkpoint.knots, knots.lambdas, knots.loss, knots.penalty, knots.intercept, knots.df,
        knots.df_above);
    cut(checkpoint.knots + 1, knots.coef_starts);
    cut(knots.coef_starts.back(), knots.coef_columns, knots.coef_values);
    cut(checkpoint.log_size, knots.log_lambda, knots.log_row, knots.log_status);
  }

  bool start_over() override { return std::exchange(task_.verified, {}).lambda < kInfinity; }

 private:
  SquaresTask& task_;
};

void require_squares_in_range(const Model& model) {
  double squares = 0;
  for (Index row = 0; row < model.first_penalty; ++row) {
    squares += model.weight[row] * model.target[row] * model.target[row];
  }
  require(std::isnormal(squares_loss_unit(model)) && std::isnormal(squares_lambda_unit(model)) &&
              std::isfinite(squares * squares_loss_unit(model)),
          "y is so large or so small that its squares leave double precision; rescale it");
}

// The problem as the model takes it. Its level has no meaning here, so any value is accepted.
Problem without_level(Problem problem) {
  require(problem.linear.size == 0 && problem.row_tau.size == 0 && problem.ridge.size == 0,
          "least squares takes no linear term, levels by row or ridge");
  problem.tau = Problem().tau;
  return problem;
}

// A feasible vertex of least penalty, or nothing if zero is one. Throws Infeasible.
std::optional<Solution> least_penalty_vertex(const Problem& problem, const Model& model,
                                             const Progress& progress) {
  if (!model.excludes_zero() && model.penalty_center.empty()) return std::nullopt;
  return quantilepath::fit(without_level(problem), {kInfinity, {}, 0, progress});
}

Model checked_model(const Problem& problem) {
  Model model(without_level(problem), Purpose::kSquares);
  require(model.columns > 0, "X has no columns and there is no intercept: nothing is left to fit");
  require_squares_in_range(model);
  return model;
}

// The path on a face with a dense factor, which suits any problem.
Knots stored_knots(const Problem& problem, const Model& model, const Options& options) {
  Knots knots;
  Monitor monitor = monitor_of(knots, options.progress);
  const std::optional<Solution> vertex = least_penalty_vertex(problem, model, options.progress);
  SquaresTask task{model, options, vertex ? &*vertex : nullptr, monitor, knots};
  KnotWalker walker(task);
  // Faint divided differences seldom need 62 digits here, and the checks of the path show where.
  const Precision least = model.plan.tails.empty()
                              ? model.plan.least_precision
                              : std::min(model.plan.least_precision, kExtended);
  try {
    Recovery(least, knots.statistics).follow(walker);
  } catch (const PrecisionFailure& failure) {
    throw PathFailure(failure.what(), std::move(knots));
  }
  knots.statistics.basis = "sparse";
  knots.statistics.pivots = count(knots.log_row);
  return knots;
}

void read_stored(const Knots& knots, std::int64_t knot, Index features, double* coef) {
  std::fill_n(coef, features, 0.0);
  for (Offset at = knots.coef_starts.at(knot); at < knots.coef_starts.at(knot + 1); ++at) {
    const Index column = knots.coef_columns.at(at);
    require(column >= 0 && column < features, "knots must come from a path of this problem");
    coef[column] = knots.coef_values.at(at);
  }
}

Solution certify_on_model(const Model& model, const VectorView& coef, double lambda,
                          const std::vector<std::int8_t>& status) {
  // A log has fewer statuses, since it has none for the artificial rows.
  if (count(status) != model.rows - model.first_penalty) {
    return KnotReader(model).solve(status, lambda, coef);
  }
  std::vector<Status> sides(model.first_penalty, kIdle);
  for (const std::int8_t value : status) sides.push_back(static_cast<Status>(value));
  Statistics statistics;
  Solution solution = Recovery(kStandard, statistics).attempt([&](Precision precision) {
    return homotopy_in(precision).certify(model, coef, lambda, sides);
  });
  solution.statistics = std::move(statistics);
  return solution;
}

// The fit at `lambda`, from a path whose one knot is there or, for infinity, is its first.
Solution fit_from(const Model& model, const Knots& knots, double lambda) {
  if (lambda == kInfinity) lambda = knots.lambdas[0] > 0 ? 2 * knots.lambdas[0] : 1;
  Solution solution;
  if (knots.log_ends.empty()) {
    std::vector<double> coef(model.shape.features);
    read_stored(knots, 0, model.shape.features, coef.data());
    solution =
        certify_on_model(model, {coef.data(), count(coef)}, lambda, status_at(knots, lambda));
    solution.coef = std::move(coef);
  } else {
    solution = KnotReader(model).at_knot(knots, 0);
  }
  solution.intercept = knots.intercept[0];
  solution.loss = knots.loss[0];
  solution.penalty = knots.penalty[0];
  solution.df = knots.df[0];
  solution.aliased = knots.aliased;
  solution.statistics = knots.statistics;
  solution.pivots = knots.statistics.pivots;
  return solution;
}

// A path of one knot: that at `lambda` or, for infinity, the first.
Options down_to(double lambda, const Progress& progress) {
  Options options;
  options.progress = progress;
  if (lambda < kInfinity) {
    options.lambda_max = options.lambda_min = lambda;
  } else {
    options.lambda_min_ratio = 1;
  }
  return options;
}

// A local path starts with no penalty, and is optimal for infinite lambda until it has some. So a
// lambda far above its first knot serves, and spares the many pivots that a graph takes to that.
std::optional<Solution> try_local_path(const Model& model, const FitOptions& options) {
  constexpr double kFarAbove = 1e50;
  const bool is_infinite = options.lambda == kInfinity;
  const double lambda = is_infinite ? kFarAbove * squares_lambda_unit(model) : options.lambda;
  const std::optional<Knots> knots = logged_knots(model, down_to(lambda, options.progress));
  if (!knots || (is_infinite && knots->penalty[0] > 0)) return std::nullopt;
  return fit_from(model, *knots, lambda);
}

// With many columns, the active-set method for smooth losses is several times as quick as a path.
std::optional<Solution> try_active_set(const Problem& problem, const Model& model,
                                       const FitOptions& options) {
  if (model.dense_rows == 0 || model.columns < kFewestColumns || options.lambda == kInfinity) {
    return std::nullopt;
  }
  try {
    return smooth::make_solver(without_level(problem), smooth::Loss::kSquared, {}, 0,
                               options.progress)
        ->solve({options.lambda, options.progress})
        .solution;
  } catch (const NumericalFailure&) {
    return std::nullopt;
  }
}

std::optional<Solution> try_cuts(const Model& model, double lambda, Monitor& monitor) {
  try {
    return standard::squares::fit_by_cuts(model, lambda, monitor);
  } catch (const PrecisionFailure&) {
    return std::nullopt;
  }
}

// Several trends share their polynomials, and interior points can drift far along those flat
// directions. The coefficients then cancel, and their rounding spoils the fit.
bool has_cancelling_terms(const Model& model, const Solution& solution) {
  double largest = 1;
  for (Index row = 0; row < model.first_penalty; ++row)
    largest = std::max(largest, std::abs(model.target[row]));
  for (Index column = 0; column < model.shape.features; ++column) {
    const double theta = solution.coef[column] / model.coefficient_unit(column);
    if (std::abs(theta) > kDoubleTolerances.worst_cancellation * largest) return true;
  }
  return false;
}

std::optional<Solution> try_interior_points(const Problem& problem, const Model& model,
                                            const FitOptions& options, Monitor& monitor) {
  if (model.dense_rows > 0 || model.columns < kFewestColumns || options.lambda == kInfinity) {
    return std::nullopt;
  }
  // One double cannot hold both the loss and rows that are stiff enough to keep a curve exact.
  const bool is_curved = model.design.difference_order > 2 || !model.plan.tails.empty();
  const Precision least = std::max(model.plan.least_precision, is_curved ? kExtended : kStandard);
  Statistics statistics;
  statistics.basis = "sparse";
  statistics.starts = {kGuessNames[kInterior]};
  try {
    std::optional<Solution> solution =
        Recovery(least, statistics).attempt([&](Precision precision) {
          // The linear solver can tell whether the failure came from conflicting constraints.
          if (precision == least + 1) least_penalty_vertex(problem, model, options.progress);
          return sparse_solver_in(precision).fit(model, options.lambda, monitor);
        });
    if (!solution || has_cancelling_terms(model, *solution)) return std::nullopt;
    solution->statistics = std::move(statistics);
    return solution;
  } catch (const NumericalFailure&) {
    return std::nullopt;
  }
}

}  // namespace

// Each method gives nothing if it does not suit the problem, or cannot prove its result.
Solution fit(const Problem& problem, const FitOptions& options) {
  const double lambda = options.lambda;
  require(lambda >= 0, "lambda must be zero or positive");
  const Model model = checked_model(problem);
  const Knots none;
  Monitor monitor = monitor_of(none, options.progress);
  if (lambda < kInfinity) {
    if (auto found = try_cuts(model, lambda, monitor)) return std::move(*found);
    if (auto found = fit_by_jump(model, lambda, monitor)) return std::move(*found);
  }
  if (auto found = try_local_path(model, options)) return std::move(*found);
  if (auto found = try_interior_points(problem, model, options, monitor)) return std::move(*found);
  if (auto found = try_active_set(problem, model, options)) return std::move(*found);
  try {
    return fit_from(model, stored_knots(problem, model, down_to(lambda, options.progress)), lambda);
  } catch (const PathFailure& failure) {
    throw NumericalFailure(failure.what());
  }
}

Knots fit_path(const Problem& problem, const Options& options) {
  validate(options);
  require(options.lambda_per_residual >= 0 && std::isfinite(options.lambda_per_residual),
          "lambda_per_residual must be finite, and zero or positive");
  const Model model = checked_model(problem);
  if (std::optional<Knots> knots = logged_knots(model, options)) return std::move(*knots);
  return stored_knots(problem, model, options);
}

void coefficients(const Problem& problem, const Knots& knots,
                  const std::vector<std::int64_t>& wanted, double* rows,
                  const std::function<void()>& poll) {
  const Model model = checked_model(problem);
  const Index features = model.shape.features;
  std::vector<Offset> order(wanted.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Offset a, Offset b) { return wanted[a] < wanted[b]; });
  Monitor monitor(poll);
  KnotReader reader(model);
  const double* previous = nullptr;
  for (Index at = 0; at < count(order); ++at) {
    const std::int64_t knot = wanted[order[at]];
    require(knot >= 0 && knot < count(knots.lambdas), "there is no such knot");
    double* row = rows + order[at] * features;
    if (at > 0 && knot == wanted[order[at - 1]]) {
      std::copy_n(previous, features, row);
    } else if (knots.log_ends.empty()) {
      read_stored(knots, knot, features, row);
    } else {
      std::copy_n(reader.at_knot(knots, knot).coef.begin(), features, row);
    }
    previous = row;
    monitor.look();
  }
}

std::vector<std::int8_t> status_at(const Knots& knots, double lambda) {
  std::vector<std::int8_t> status = knots.first_status;
  for (std::size_t at = 0; at < knots.log_row.size() && knots.log_lambda.at(at) > lambda; ++at) {
    status.at(knots.log_row[at]) = knots.log_status.at(at);
  }
  return status;
}

Solution certify(const Problem& problem, const VectorView& coef, double lambda,
                 const std::vector<std::int8_t>& status) {
  const Model model(without_level(problem), Purpose::kSquares);
  require(lambda >= 0 && std::isfinite(lambda), "lambda must be finite, and zero or positive");
  require(coef.size == model.shape.features, "coef must have one entry for each column of X");
  Solution solution = certify_on_model(model, coef, lambda, status);
  solution.coef.assign(coef.values, coef.values + coef.size);
  return solution;
}

}  // namespace quantilepath::least_squares
