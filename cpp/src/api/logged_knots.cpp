#include "api/logged_knots.hpp"

#include <algorithm>
#include <cmath>

#include "api/recovery.hpp"
#include "base/tolerances.hpp"
#include "qp/solver.hpp"

namespace quantilepath::detail {
namespace {

using least_squares::Knots;

// The walk has summed the penalty over all its segments, so an error in any of them shows here.
bool has_tracked_penalty(const Model& model, const Solution& solution, double tracked) {
  double largest = 0;
  for (Index column = 0; column < model.columns; ++column) {
    largest = std::max(largest, std::abs(solution.coef[column] / model.coefficient_unit(column)));
  }
  const double rounding = kRoundedEntry * largest * model.shape.penalties;
  return std::abs(solution.penalty - tracked) <=
         kReturnedLoss * tracked + rounding * squares_penalty_unit(model);
}

// Verifies the two ends and some knots between, and completes the losses from the last one.
void verify_and_complete(const Model& model, Knots& knots, Monitor& monitor) {
  constexpr Index kStretches = 3;
  const Index last = count(knots.lambdas) - 1;
  const Index step = last / kStretches + 1;
  KnotReader reader(model);
  for (Index knot = 0;; knot = std::min(knot + step, last)) {
    monitor.look();
    const Solution solution = reader.at_knot(knots, knot);
    if (!has_tracked_penalty(model, solution, knots.penalty[knot])) {
      throw PrecisionFailure(Cause::kDrift, "the penalty has drifted along the path");
    }
    if (knot < last) continue;
    for (double& loss : knots.loss) loss += solution.loss;
    return;
  }
}

// The largest lambda on a whole path that is at most ratio * sqrt(RSS).
double lambda_at_ratio(const Knots& knots, double ratio) {
  const double factor = 2 * ratio * ratio;
  for (std::size_t knot = 0; knot < knots.lambdas.size(); ++knot) {
    const double low = knots.lambdas[knot];
    const double spare = factor * knots.loss[knot] - low * low;
    if (spare < 0) continue;
    if (knot == 0) return std::sqrt(factor * knots.loss[0]);
    // The loss is linear in the square of lambda.
    const double high = knots.lambdas[knot - 1];
    const double lack = high * high - factor * knots.loss[knot - 1];
    return std::sqrt(low * low + (high - low) * (high + low) * (spare / (spare + lack)));
  }
  return 0;
}

std::optional<Knots> follow_log(const Model& model, const PathOptions& options, Monitor& monitor,
                                Knots& knots) {
  Statistics statistics;
  const auto walk = [&](Precision precision) {
    knots = {};
    const std::unique_ptr<LoggedPath> path = sparse_solver_in(precision).logged_path(model);
    if (!path || !path->walk(options, monitor, knots)) return false;
    try {
      verify_and_complete(model, knots, monitor);
    } catch (const NumericalFailure& failure) {
      throw PrecisionFailure(Cause::kUnproved, failure.what());
    }
    return true;
  };
  try {
    if (!Recovery(model.plan.least_precision, statistics).attempt(walk)) return std::nullopt;
  } catch (const NumericalFailure&) {
    return std::nullopt;
  }
  statistics.basis = knots.statistics.basis;
  statistics.pivots = count(knots.log_row);
  knots.statistics = std::move(statistics);
  return std::move(knots);
}

}  // namespace

SparseSquaresSolver sparse_solver_in(Precision precision) {
  if (precision == kStandard) return standard::squares::sparse_solver();
  return precision == kExtended ? extended::squares::sparse_solver()
                                : widest::squares::sparse_solver();
}

std::optional<Knots> logged_knots(const Model& model, const least_squares::Options& options) {
  Knots knots;
  Monitor monitor = monitor_of(knots, options.progress);
  std::optional<Knots> whole = follow_log(model, options, monitor, knots);
  if (!whole || options.lambda_per_residual == 0) return whole;
  // The losses are known only once a walk has ended, so a second walk stops at the right place.
  PathOptions shorter = options;
  shorter.lambda_min = std::clamp(lambda_at_ratio(*whole, options.lambda_per_residual),
                                  whole->lambdas.back(), options.lambda_max);
  return follow_log(model, shorter, monitor, knots);
}

std::optional<Solution> fit_by_jump(const Model& model, double lambda, Monitor& monitor) {
  if (!model.plan.trend || model.plan.trend->order == 0) return std::nullopt;
  const std::unique_ptr<LoggedPath> path =
      sparse_solver_in(model.plan.least_precision).logged_path(model);
  Knots knots;
  try {
    if (!path || !path->jump(lambda, monitor, knots)) return std::nullopt;
    Solution solution = KnotReader(model).at_knot(knots, 0);
    solution.df = knots.df[0];
    solution.statistics.basis = knots.statistics.basis;
    return solution;
  } catch (const PrecisionFailure&) {
    return std::nullopt;
  } catch (const NumericalFailure&) {
    return std::nullopt;
  }
}

Monitor monitor_of(const Knots& knots, const Progress& progress) {
  return Monitor([&knots, &progress] {
    if (!progress) return;
    progress(count(knots.lambdas), knots.lambdas.empty() ? HUGE_VAL : knots.lambdas.back());
  });
}

Solution KnotReader::solve(const std::vector<std::int8_t>& status, double lambda,
                           const VectorView& coef) {
  Statistics statistics;
  Solution solution =
      Recovery(model_.plan.least_precision, statistics).attempt([&](Precision precision) {
        std::unique_ptr<LoggedPath>& path = paths_.at(precision);
        if (!path) path = sparse_solver_in(precision).logged_path(model_);
        require(path != nullptr, "status must come from a path of this problem");
        return path->solve(status, lambda, coef);
      });
  solution.statistics = std::move(statistics);
  return solution;
}

Solution KnotReader::at_knot(const Knots& knots, std::int64_t knot) {
  const std::int64_t changes = knots.log_ends.at(knot);
  if (changes_read_ == 0 || changes < changes_read_) {
    status_ = knots.first_status;
    changes_read_ = 0;
  }
  for (; changes_read_ < changes; ++changes_read_) {
    status_.at(knots.log_row.at(changes_read_)) = knots.log_status.at(changes_read_);
  }
  return solve(status_, knots.lambdas.at(knot));
}

}  // namespace quantilepath::detail
