#include "cone/solution.hpp"

#include "results/returned.hpp"

namespace quantilepath::detail::cone {
namespace {

// The dimension in which the fitted values follow y: the rank of the interpolated observations,
// over the directions that keep the zero groups and the other tight rows as they are.
Index degrees_of_freedom(const ConeProblem& problem, const Conditions& whole,
                         const Optimum& optimum, Monitor& monitor) {
  const Model& model = problem.model;
  const SparseMatrix& groups = whole.groups;
  Flags is_free = Flags::Ones(model.columns);
  const Array values = member_values(groups, optimum.point.theta);
  for (Index group = 0; group < groups.lines(); ++group) {
    if ((members_of(groups, group, values) != 0).any()) continue;
    for (Offset at = groups.begin(group); at < groups.end(group); ++at) {
      is_free[groups.indices[at]] = false;
    }
  }
  std::vector<Index> rows;
  std::vector<Index> others;
  for (const Index row : positions_of(optimum.is_tight && whole.boxes.lower < whole.boxes.upper)) {
    if (model.unit_column(row) >= 0) {
      is_free[model.unit_column(row)] = false;
      continue;
    }
    rows.push_back(row);
    if (!model.is_observation(row)) others.push_back(row);
  }
  const std::vector<Index> columns = positions_of(is_free);
  const auto rank = [&](const std::vector<Index>& chosen) {
    return chosen.empty() ? 0 : rank_of(PackedRows(model, chosen, columns), monitor);
  };
  // Where the optimum is not unique, a point inside its face interpolates fewer rows than a vertex.
  return std::max(rank(rows) - rank(others), problem.least_df);
}

void store_multipliers(const ConeProblem& problem, const Conditions& whole, const Point& point,
                       GroupSolution& solution) {
  const Model& model = problem.model;
  const auto of_rows = [&](Index first, Index size) {
    std::vector<double> multipliers(size);
    for (Index k = 0; k < size; ++k) {
      multipliers[k] = point.multipliers[first + k] * problem.multiplier_unit(first + k) + 0.0;
    }
    return multipliers;
  };
  solution.observation_multipliers = of_rows(0, model.shape.observations);
  solution.penalty_multipliers = of_rows(model.first_penalty, model.shape.penalties);
  solution.inequality_multipliers = of_rows(model.first_constraint, model.shape.inequalities);
  solution.equality_multipliers = of_rows(model.first_equality, model.shape.equalities);

  Vector by_groups = Vector::Zero(model.columns);
  whole.subtract_members(-point.directions, by_groups);
  for (Index column = 0; column < model.shape.features; ++column) {
    const double unit = model.weight_unit / model.design.column_scale[column];
    solution.group_multipliers.push_back(by_groups[column] * unit);
  }
}

// Lists the tight rows, and adds up the costs of all.
void store_rows(const Model& model, const Conditions& whole, const Optimum& optimum,
                GroupSolution& solution) {
  solution.penalty_by_row.resize(model.shape.penalties);
  for (Index row = 0; row < model.first_equality; ++row) {
    const double residual = optimum.residuals[row];
    const bool is_tight = optimum.is_tight[row];
    if (model.is_observation(row)) {
      solution.loss += whole.boxes.on_side(row, residual, 0) * residual * model.loss_unit();
      if (is_tight && model.weight[row] > 0) solution.interpolated.push_back(row);
    } else if (model.is_constraint(row)) {
      if (is_tight) solution.binding_inequalities.push_back(row - model.first_constraint);
    } else {
      solution.penalty += solution.penalty_by_row[row - model.first_penalty] =
          std::abs(residual) * model.design.row_unit(row) * model.response_unit;
      if (is_tight) solution.zero_penalty_rows.push_back(row - model.first_penalty);
    }
  }
}

}  // namespace

GroupSolution solution_of(const ConeProblem& problem, const Conditions& whole,
                          const Optimum& optimum, Monitor& monitor) {
  const Model& model = problem.model;
  const Vector& theta = optimum.point.theta;
  GroupSolution solution;
  for (Index column = 0; column < model.shape.features; ++column) {
    solution.coef.push_back(theta[column] * model.coefficient_unit(column));
  }
  if (model.has_intercept) {
    solution.intercept = user_intercept(model, solution.coef, theta[model.shape.features], 0);
  }
  store_rows(model, whole, optimum, solution);
  const Array values = member_values(problem.groups, theta);
  double curved = 0;
  for (Index group = 0; group < problem.groups.lines(); ++group) {
    curved += members_of(problem.groups, group, values).matrix().norm();
  }
  for (Index column = 0; column < count(model.ridge); ++column) {
    curved += model.ridge[column] * theta[column] * theta[column] / 2 / model.lambda_unit();
  }
  solution.penalty += curved * model.loss_unit();
  for (Index column = 0; column < count(model.linear); ++column) {
    solution.linear += model.linear[column] * theta[column] * model.loss_unit();
  }
  store_multipliers(problem, whole, optimum.point, solution);
  solution.df = degrees_of_freedom(problem, whole, optimum, monitor);
  solution.aliased = problem.aliased;
  solution.gap = optimum.duality.gap + optimum.duality.doubt;
  solution.violation = std::max(optimum.duality.imbalance, optimum.duality.infeasibility);
  return solution;
}

}  // namespace quantilepath::detail::cone
