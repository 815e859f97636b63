#include "results/export.hpp"

namespace quantilepath::detail {
namespace {

SparseMatrix user_rows(const Model& model, Index first, Index last) {
  SparseMatrix out;
  for (Index row = first; row < last; ++row) {
    const double unit = model.is_observation(row) ? 1 : model.design.row_unit(row);
    for (Offset at = model.begin(row); at < model.end(row); ++at) {
      const Index column = model.design.sparse.indices[at];
      if (column < model.shape.features) {
        out.push(column, model.design.sparse.values[at] * unit / model.design.column_scale[column]);
      }
    }
    out.end_line();
  }
  return out;
}

void visit_with_constraints(const Model& model, Problem problem,
                            const std::function<void(const Problem&)>& visit) {
  const SparseMatrix C = user_rows(model, model.first_constraint, model.first_equality);
  const SparseMatrix E =
      user_rows(model, model.first_equality, model.first_equality + model.shape.equalities);
  std::vector<double> bounds;
  for (Index row = model.first_constraint; row < model.first_artificial; ++row) {
    bounds.push_back(model.target[row] * model.response_unit * model.design.row_unit(row));
  }
  problem.C = view_of(C, model.shape.features);
  problem.d = {bounds.data(), model.shape.inequalities};
  problem.E = view_of(E, model.shape.features);
  problem.f = {bounds.data() + model.shape.inequalities, model.shape.equalities};
  visit(problem);
}

}  // namespace

SparseView view_of(const SparseMatrix& matrix, Index columns) {
  return {matrix.starts.data(), matrix.indices.data(), matrix.values.data(), matrix.lines(),
          columns};
}

void visit_problem(const Model& model, const std::function<void(const Problem&)>& visit) {
  const Index n = model.shape.observations;
  const Index p = model.shape.features;
  RowRoom room;
  const SparseMatrix sparse_x = user_rows(model, model.dense_rows, n);
  const SparseMatrix D = user_rows(model, model.first_penalty, model.first_constraint);
  std::vector<double> weights(model.weight.begin(), model.weight.begin() + n);
  for (double& value : weights) value *= model.weight_unit;

  std::vector<double> user_linear(model.linear.empty() ? 0 : p);
  for (Index column = 0; column < count(user_linear); ++column) {
    user_linear[column] =
        model.linear[column] * model.weight_unit / model.design.column_scale[column];
  }

  Problem problem;
  problem.linear = {user_linear.data(), count(user_linear)};
  problem.row_tau = {model.row_tau.data(), count(model.row_tau)};
  problem.penalty_center = {model.penalty_center.data(), count(model.penalty_center)};
  problem.X =
      model.dense_rows > 0 ? model.design.dense.uncentred(room) : MatrixView(view_of(sparse_x, p));
  problem.y = {model.user_y.data(), n};
  problem.sample_weight = {weights.data(), n};
  problem.fit_intercept = model.has_intercept;
  problem.tau = model.tau;
  problem.D = view_of(D, p);
  if (model.plan.trend || model.design.has_given_points)
    problem.trend_points = {model.design.points.data(), p};
  visit_with_constraints(model, problem, visit);
}

std::unique_ptr<Model> without_data(const Model& model) {
  SparseMatrix empty_row;
  empty_row.end_line();
  const double zero = 0;
  Problem problem;
  problem.X = view_of(empty_row, model.shape.features);
  problem.y = {&zero, 1};
  problem.fit_intercept = false;
  std::unique_ptr<Model> bare;
  visit_with_constraints(model, problem, [&bare](const Problem& constrained) {
    bare = std::make_unique<Model>(constrained, Purpose::kFit);
  });
  return bare;
}

}  // namespace quantilepath::detail
