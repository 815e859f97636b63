// From a model back to the problem that the user gave, exactly.
#include "model/model.hpp"

namespace quantilepath::detail {
namespace {

SparseView view_of(const SparseMatrix& matrix, Index columns) {
  return {matrix.starts.data(), matrix.indices.data(), matrix.values.data(), matrix.lines(),
          columns};
}

}  // namespace

SparseMatrix Model::user_rows(Index first, Index last) const {
  SparseMatrix out;
  for (Index row = first; row < last; ++row) {
    const double unit = is_observation(row) ? 1 : row_unit(row);
    for (Offset at = begin(row); at < end(row); ++at) {
      const Index column = sparse.indices[at];
      if (column < shape.features) {
        out.push(column, sparse.values[at] * unit / column_scale[column]);
      }
    }
    out.end_line();
  }
  return out;
}

void Model::visit_with_constraints(Problem problem,
                                   const std::function<void(const Problem&)>& visit) const {
  const SparseMatrix C = user_rows(first_constraint, first_equality);
  const SparseMatrix E = user_rows(first_equality, first_equality + shape.equalities);
  std::vector<double> bounds;
  for (Index row = first_constraint; row < first_anchor; ++row) {
    bounds.push_back(target[row] * response_unit * row_unit(row));
  }
  problem.C = view_of(C, shape.features);
  problem.d = {bounds.data(), shape.inequalities};
  problem.E = view_of(E, shape.features);
  problem.f = {bounds.data() + shape.inequalities, shape.equalities};
  visit(problem);
}

void Model::visit_problem(const std::function<void(const Problem&)>& visit) const {
  const Index n = shape.observations;
  const Index p = shape.features;
  DenseView dense_x{dense.row(0), n, p, dense.stride(), 1};
  Buffer<double> uncentred(centred_columns.empty() ? 0 : static_cast<Offset>(dense_rows) * p);
  if (!uncentred.empty()) dense_x = {uncentred.data(), n, p, p, 1};
  for (Index row = 0; row < dense_rows && !uncentred.empty(); ++row) {
    for (Index column = 0; column < p; ++column) {
      uncentred[static_cast<Offset>(row) * p + column] =
          dense.row(row)[column] + dense.centre[column];
    }
  }
  const SparseMatrix sparse_x = user_rows(dense_rows, n);
  const SparseMatrix D = user_rows(first_penalty, first_constraint);
  std::vector<double> weights(weight.begin(), weight.begin() + n);
  for (double& value : weights) value *= weight_unit;

  std::vector<double> user_linear(linear.empty() ? 0 : p);
  for (Index column = 0; column < count(user_linear); ++column) {
    user_linear[column] = linear[column] * weight_unit / column_scale[column];
  }

  Problem problem;
  problem.linear = {user_linear.data(), count(user_linear)};
  problem.row_tau = {row_tau.data(), count(row_tau)};
  problem.penalty_center = {penalty_center.data(), count(penalty_center)};
  problem.X = dense_rows > 0 ? MatrixView(dense_x) : MatrixView(view_of(sparse_x, p));
  problem.y = {user_y_.data(), n};
  problem.sample_weight = {weights.data(), n};
  problem.fit_intercept = has_intercept;
  problem.tau = tau;
  problem.D = view_of(D, p);
  if (trend || has_given_points_) problem.trend_points = {points.data(), p};
  visit_with_constraints(problem, visit);
}

std::unique_ptr<Model> Model::without_data() const {
  SparseMatrix empty_row;
  empty_row.end_line();
  const double zero = 0;
  Problem problem;
  problem.X = view_of(empty_row, shape.features);
  problem.y = {&zero, 1};
  problem.fit_intercept = false;
  std::unique_ptr<Model> model;
  visit_with_constraints(problem, [&model](const Problem& constrained) {
    model = std::make_unique<Model>(constrained, Use::kFit);
  });
  return model;
}

}  // namespace quantilepath::detail
