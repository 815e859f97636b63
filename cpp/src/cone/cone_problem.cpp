#include "cone/cone_problem.hpp"

#include <cmath>
#include <limits>

#include "problem/costs.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::cone {
namespace {

Model model_of(const Problem& problem) {
  Monitor monitor({});
  return {Programme(problem, Purpose::kFit, monitor), Plan{}};
}

SparseMatrix scaled_groups(const Model& model, const SparseView& given) {
  require(given.columns == model.shape.features, "the groups must have a column for each of X");
  SparseMatrix groups;
  for (std::int64_t group = 0; group < given.rows; ++group) {
    Index previous = -1;
    for (Offset at = given.row_starts[group]; at < given.row_starts[group + 1]; ++at) {
      const Index column = given.column_indices[at];
      require(column > previous && column < given.columns, "a group's columns must rise, within X");
      require(given.values[at] > 0 && std::isfinite(given.values[at]),
              "a group's entries must be positive and finite");
      groups.push(column, given.values[at] * model.design.column_scale[column] / model.weight_unit);
      previous = column;
    }
    if (previous >= 0) groups.end_line();
  }
  return groups;
}

// For each column, the largest magnitude that its bounds allow.
Array bounded_sizes(const Model& model) {
  Array lower = Array::Constant(model.columns, -kNoBound);
  Array upper = -lower;
  for (Index row = model.first_constraint; row < model.first_artificial; ++row) {
    const Index column = model.unit_column(row);
    if (column < 0) continue;
    const double entry = model.design.sparse.values[model.begin(row)];
    (entry > 0 ? lower : upper)[column] = model.target[row] / entry;
  }
  return lower.abs().max(upper.abs());
}

// No penalty costs more at the optimum than the whole objective does at the anchor.
void set_units(const Model& model, const Vector& anchor, Conditions& whole) {
  const Index rows = count(whole.targets);
  const SparseMatrix& groups = whole.groups;
  double most = model.mean_weight * model.first_penalty + whole.linear_size +
                member_values(groups, anchor).abs().sum() +
                (whole.ridge * anchor.array().square()).sum();
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    most +=
        whole.boxes.upper[row] * std::abs(model.target[row] - standard::dot(model, row, anchor));
  }
  Array& units = whole.column_units;
  units = (most / whole.ridge.max(most)).sqrt();
  const Array bounded = bounded_sizes(model);
  units = (bounded > 0).select(units.min(bounded), units);
  for (Offset at = 0; at < groups.entries(); ++at) {
    units[groups.indices[at]] = std::min(units[groups.indices[at]], most / groups.values[at]);
  }
  whole.row_units.setOnes(rows);
  for (Index row = model.first_penalty; row < rows; ++row) {
    double largest = 0;
    standard::for_each_entry(model, row, [&](Index column, double value) {
      largest = std::max(largest, std::abs(value) * units[column]);
    });
    if (largest > 0) whole.row_units[row] = largest;
    if (model.is_constraint(row)) continue;
    whole.row_units[row] = std::min(whole.row_units[row], most / whole.boxes.upper[row]);
  }
}

}  // namespace

ConeProblem::ConeProblem(const Problem& problem, const SparseView& G, const Solution& its_anchor)
    : model(model_of(problem)),
      rows(model.first_equality + model.shape.equalities),
      groups(scaled_groups(model, G)),
      anchor(point_of(its_anchor)),
      aliased(its_anchor.aliased),
      least_df(its_anchor.penalty == 0 && model.shape.inequalities == 0
                   ? static_cast<Index>(its_anchor.df)
                   : 0) {
  for (const std::int64_t column : aliased) {
    require(column >= 0 && column < model.shape.features, "an aliased column lies outside X");
  }
  // The anchor's penalty is another one, so only its observations' multipliers mean anything here.
  anchor.multipliers.tail(rows - model.first_penalty).setZero();
}

Conditions ConeProblem::conditions(double lambda) const {
  const double parameter = lambda / model.lambda_unit();
  Conditions whole{model.dense_rows,
                   model.first_penalty,
                   &model.design.sparse,
                   Eigen::Map<const Array>(model.target.data(), rows),
                   {Array::Constant(rows, -kNoBound), Array::Constant(rows, kNoBound)},
                   groups,
                   Array::Zero(model.columns)};
  const Costs costs = Costs::in_lambda(model);
  // A multiplier is negligible only if it is small beside the weights and every penalty.
  double least = whole.typical_weight = model.mean_weight;
  for (Index row = 0; row < model.first_constraint; ++row) {
    const Box<double> box = costs.of<double>(model, row);
    whole.boxes.lower[row] = std::max(box.lower.at(parameter), -kNoBound);
    whole.boxes.upper[row] = std::min(box.upper.at(parameter), kNoBound);
    if (!model.is_observation(row) && model.weight[row] > 0) {
      least = std::min(least, whole.boxes.upper[row]);
    }
  }
  whole.boxes.lower.segment(model.first_constraint, model.shape.inequalities).setZero();
  for (double& factor : whole.groups.values) least = std::min(least, factor *= lambda);
  constexpr double kNegligible = 1e-3;
  whole.least_multiplier = kNegligible * least;
  for (Index column = 0; column < count(model.ridge); ++column) {
    whole.ridge[column] = parameter * model.ridge[column];
  }
  for (const double cost : model.linear) {
    whole.linear_size = std::max(whole.linear_size, std::abs(cost));
  }
  set_units(model, anchor.theta, whole);
  return whole;
}

double ConeProblem::multiplier_unit(Index row) const {
  if (model.is_observation(row)) return model.weight_unit;
  return (model.is_constraint(row) ? 1 : -1) * model.weight_unit / model.design.row_unit(row);
}

Point ConeProblem::point_of(const Solution& solution) const {
  require(count(solution.coef) == model.shape.features,
          "a start must have a coefficient for each column of X");
  require_finite({solution.coef.data(), count(solution.coef)}, "the start");
  Point point{Vector::Zero(model.columns),
              Array::Constant(rows, std::numeric_limits<double>::quiet_NaN()),
              Array::Zero(groups.entries())};
  double intercept = solution.intercept - model.response_centre;
  for (Index column = 0; column < model.shape.features; ++column) {
    if (solution.coef[column] == 0) continue;
    point.theta[column] = solution.coef[column] / model.coefficient_unit(column);
    if (model.dense_rows > 0)
      intercept += solution.coef[column] * model.design.dense.centre[column];
  }
  if (model.has_intercept) point.theta[model.shape.features] = intercept / model.response_unit;
  const auto read = [&](const std::vector<double>& given, Index first, Index size) {
    for (Index k = 0; count(given) == size && k < size; ++k) {
      point.multipliers[first + k] = given[k] / multiplier_unit(first + k);
    }
  };
  read(solution.observation_multipliers, 0, model.shape.observations);
  read(solution.penalty_multipliers, model.first_penalty, model.shape.penalties);
  read(solution.inequality_multipliers, model.first_constraint, model.shape.inequalities);
  read(solution.equality_multipliers, model.first_equality, model.shape.equalities);
  return point;
}

}  // namespace quantilepath::detail::cone
