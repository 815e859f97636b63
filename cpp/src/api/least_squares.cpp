#include "quantilepath/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "api/recovery.hpp"
#include "qp/solver.hpp"

namespace quantilepath::least_squares {
namespace {

using namespace detail;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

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
  require(problem.linear.size == 0 && problem.row_tau.size == 0 && problem.penalty_center.size == 0,
          "least squares takes no linear term, levels by row or center");
  problem.tau = Problem().tau;
  return problem;
}

// A feasible vertex of least penalty, or nothing if zero is one. Throws Infeasible.
std::optional<Solution> least_penalty_vertex(const Problem& problem, const Model& model,
                                             const Progress& progress) {
  if (!model.excludes_zero()) return std::nullopt;
  return fit(without_level(problem), {kInfinity, {}, 0, progress});
}

}  // namespace

Knots fit_path(const Problem& problem, const Options& options) {
  require(options.lambda_min >= 0 && std::isfinite(options.lambda_min) &&
              options.lambda_max >= options.lambda_min,
          "lambda_min must be finite, and lie between 0 and lambda_max");
  require(options.lambda_min_ratio >= 0 && options.lambda_min_ratio <= 1,
          "lambda_min_ratio must lie between 0 and 1");
  require(options.max_df >= 0, "max_df must be zero or positive");
  require(options.lambda_per_residual >= 0 && std::isfinite(options.lambda_per_residual),
          "lambda_per_residual must be finite, and zero or positive");
  const Model model(without_level(problem), Purpose::kSquares);
  require(model.columns > 0, "X has no columns and there is no intercept: nothing is left to fit");
  require_squares_in_range(model);
  Knots knots;
  Monitor monitor([&] {
    if (!options.progress) return;
    options.progress(count(knots.lambdas),
                     knots.lambdas.empty() ? kInfinity : knots.lambdas.back());
  });
  const std::optional<Solution> vertex = least_penalty_vertex(problem, model, options.progress);
  SquaresTask task{model, options, vertex ? &*vertex : nullptr, monitor, knots};
  KnotWalker walker(task);
  try {
    Recovery(model.plan.least_precision, knots.statistics).follow(walker);
  } catch (const PrecisionFailure& failure) {
    throw PathFailure(failure.what(), std::move(knots));
  }
  knots.statistics.basis = "sparse";
  knots.statistics.pivots = count(knots.log_row);
  return knots;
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
  require(count(status) == model.rows - model.first_penalty,
          "status must come from a path of this problem");
  std::vector<Status> sides(model.first_penalty, kIdle);
  for (const std::int8_t value : status) sides.push_back(static_cast<Status>(value));
  Statistics statistics;
  Solution solution = Recovery(kStandard, statistics).attempt([&](Precision precision) {
    return homotopy_in(precision).certify(model, coef, lambda, sides);
  });
  solution.statistics = std::move(statistics);
  solution.coef.assign(coef.values, coef.values + coef.size);
  return solution;
}

}  // namespace quantilepath::least_squares
