#include "qp/curved_face.hpp"

#include <algorithm>
#include <utility>

#include "base/precision_failure.hpp"
#include "qp/gram.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

using std::sqrt;

// Products of columns lose twice the digits that the columns themselves would. A direction that
// keeps less than this share of its squared length is therefore finished from the data.
constexpr double kLeastShareKept = 1e-4;

}  // namespace

// `products` has a row for each of `columns`, and a column for each of the last ones.
Matrix CurvedFace::with_diagonal_term(Matrix products, const std::vector<Index>& columns) const {
  const Index first = static_cast<Index>(products.rows() - products.cols());
  for (Index j = first; curvature_.columns.size() > 0 && j < count(columns); ++j) {
    products(j, j - first) += curvature_.columns[columns[j]];
  }
  return products;
}

// Only the upper triangle is set.
Matrix CurvedFace::reduced_hessian(Monitor& monitor) {
  if (working.is_diagonal()) {
    const std::vector<Index>& columns = working.free_columns();
    if (multiplied_columns_ != columns || columns.empty()) {
      products_ = curved_products(model, observations, curvature_.rows, columns, 0, monitor);
      multiplied_columns_ = columns;
    }
    return with_diagonal_term(products_, columns);
  }
  const Index size = working.dimension();
  Matrix hessian(size, size);
  for (Index j = 0; j < size; ++j) {
    monitor.tick();
    Edge axis;
    axis.direction = working.extend(Vector::Unit(size, j));
    axis.fitted = observations.times(axis.direction);
    hessian.col(j) = reduced_curvature(axis);
  }
  return hessian;
}

// The Gram-Schmidt method on the coordinates' axes, which makes J upper triangular.
void CurvedFace::refactor(Curvature curvature, Monitor& monitor) {
  if (curvature_.rows.size() == 0 || curvature_.rows != curvature.rows) multiplied_columns_.clear();
  curvature_ = std::move(curvature);
  const Matrix hessian = reduced_hessian(monitor);
  const Index size = working.dimension();
  auto factor = directions_.corner(size, size);
  factor.setZero();
  for (Index j = 0; j < size; ++j) {
    monitor.tick();
    Vector next = Vector::Unit(size, j);
    Real squares = hessian(j, j);
    for (Index i = 0; i < j; ++i) {
      const Real amount = factor.col(i).head(i + 1).dot(hessian.col(j).head(i + 1));
      next.head(i + 1) -= amount * factor.col(i).head(i + 1);
      squares -= amount * amount;
    }
    if (squares > kLeastShareKept * hessian(j, j)) {
      factor.col(j) = next / sqrt(squares);
      continue;
    }
    Edge axis;
    axis.direction = working.extend(next);
    orthogonalise(axis);
    if (axis.is_flat) {
      throw PrecisionFailure(Cause::kNearlyRepeatedColumns, "the loss has lost its curvature");
    }
    for (Index i = 0; i <= j; ++i) factor(i, j) = axis.direction[working.free_columns()[i]];
  }
}

double CurvedFace::trace_of_diagonal_term() {
  const Index size = working.dimension();
  Real trace = 0;
  for (Index j = 0; j < size; ++j) {
    const Vector direction = working.extend(directions_.corner(size, size).col(j));
    trace += curvature_.columns.dot(direction.cwiseAbs2());
  }
  return rounded(trace);
}

std::vector<Index> CurvedFace::held_rows() const {
  std::vector<Index> rows = working.rows();
  for (const Index column : working.free_columns()) {
    rows[working.position(model.first_artificial + column)] = -1;
  }
  rows.erase(std::remove(rows.begin(), rows.end(), -1), rows.end());
  return rows;
}

void CurvedFace::expect(const std::vector<Index>& rows, Monitor& monitor) {
  if (!working.is_diagonal()) return;
  // In a diagonal basis, a row's position is its column.
  std::vector<Index> columns = working.free_columns();
  for (const Index row : rows) columns.push_back(working.position(row));
  places_.resize(model.columns);
  for (Index place = 0; place < count(columns); ++place) places_[columns[place]] = place;
  expected_ = with_diagonal_term(
      curved_products(model, observations, curvature_.rows, columns, working.dimension(), monitor),
      columns);
}

Edge CurvedFace::quick_edge(Index row) {
  if (!working.is_diagonal()) return edge(row);
  Edge edge;
  edge.row = row;
  edge.column = working.position(row);
  const Index place = places_[edge.column];
  const auto products = expected_.col(place - expected_.rows() + expected_.cols());
  Vector slopes(working.dimension());
  for (Index k = 0; k < count(slopes); ++k)
    slopes[k] = products[places_[working.free_columns()[k]]];
  const Vector amounts = project(slopes);
  const Real squares = products[place] - amounts.squaredNorm();
  edge.is_delicate = !(squares > kLeastShareKept * products[place]);
  edge.direction = -working.extend(combine(amounts));
  edge.direction[edge.column] = 1;
  const Real sign = std::copysign(1.0, model.design.sparse.values[model.begin(row)]);
  edge.direction *= edge.is_delicate ? sign : sign / sqrt(squares);
  return edge;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
