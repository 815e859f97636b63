#include <algorithm>
#include <cmath>

#include "least_squares/certificate.hpp"
#include "least_squares/homotopy.hpp"
#include "least_squares/start.hpp"
#include "numeric/trouble.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::least_squares {
namespace {

using namespace detail;
using namespace detail::standard;
using namespace detail::standard::squares;

// The intercept is worked out anew: in the user's units, centred columns cost it digits.
Vector theta_of(const Model& model, const Design& design, const VectorView& coef) {
  Vector theta = Vector::Zero(model.columns);
  for (Index column = 0; column < model.shape.features; ++column) {
    theta[column] = coef.values[column] / model.coefficient_unit(column);
  }
  if (model.has_intercept) {
    theta[model.columns - 1] = design.root_weight.dot(design.response - design.times(theta)) /
                               design.root_weight.squaredNorm();
  }
  return theta;
}

Solution solution_of(const Model& model, const Design& design, const Vector& theta,
                     const Certificate& proof) {
  Solution solution;
  solution.gap = proof.gap;
  solution.violation = proof.violation;
  const double tie = kSquaresTie * design.term_size(theta);
  for (Index row = 0; row < model.first_penalty; ++row) {
    const double root = design.root_weight[row];
    solution.observation_multipliers.push_back(root * proof.residual[row] * model.loss_unit());
    if (root > 0 && abs(proof.residual[row]) <= tie) solution.interpolated.push_back(row);
  }
  const RowSizes sizes(model, theta);
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    const double value =
        proof.multipliers[row - model.first_penalty] * model.loss_unit() / model.row_unit(row);
    const bool is_tied = sizes.is_tied(row, residual_of(model, row, theta));
    if (row < model.first_constraint) {
      solution.penalty_multipliers.push_back(-value);
      if (is_tied) solution.zero_penalty_rows.push_back(row - model.first_penalty);
    } else if (row < model.first_equality) {
      solution.inequality_multipliers.push_back(value);
      if (is_tied) solution.binding_inequalities.push_back(row - model.first_constraint);
    } else {
      solution.equality_multipliers.push_back(value);
    }
  }
  return solution;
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
  const Model model(problem, Use::kFit);
  require(model.columns > 0, "X has no columns and there is no intercept: nothing is left to fit");
  const Design design(model);
  require(std::isnormal(loss_unit(model)) && std::isnormal(lambda_unit(model)) &&
              std::isfinite(design.response.squaredNorm() * loss_unit(model)),
          "y is so large or so small that its squares leave double precision; rescale it");
  Knots knots;
  Monitor monitor([&] {
    if (!options.progress) return;
    options.progress(count(knots.lambdas),
                     knots.lambdas.empty() ? kInfinity : knots.lambdas.back());
  });
  try {
    Face face = least_penalty_point(problem, model, design, options.progress);
    knots.aliased = optimise_at_infinity(face, monitor);
    Homotopy(face, options, knots).run(monitor);
  } catch (const Trouble& trouble) {
    throw PathFailure(trouble.what(), std::move(knots));
  }
  return knots;
}

Solution certify(const Problem& problem, const VectorView& coef, double lambda,
                 const std::vector<std::int8_t>& status) {
  const Model model(problem, Use::kFit);
  require(lambda >= 0 && std::isfinite(lambda), "lambda must be finite, and zero or positive");
  require(coef.size == model.shape.features, "coef must have one entry for each column of X");
  require(count(status) == model.rows - model.first_penalty,
          "status must come from a path of this problem");
  std::vector<Status> sides(model.first_penalty, kIdle);
  for (const std::int8_t value : status) sides.push_back(static_cast<Status>(value));
  const Design design(model);
  const Vector theta = theta_of(model, design, coef);
  try {
    WorkingSet working(model, basic_rows(sides));
    std::replace(sides.begin(), sides.end(), kBasic, kIdle);
    working.mark(sides);
    Solution solution = solution_of(
        model, design, theta,
        verify(model, design, working, sides, theta, lambda / squares::lambda_unit(model)));
    solution.coef.assign(coef.values, coef.values + coef.size);
    return solution;
  } catch (const Trouble& trouble) {
    throw NumericalFailure(trouble.what());
  }
}

}  // namespace quantilepath::least_squares
