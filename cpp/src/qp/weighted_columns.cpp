#include "qp/weighted_columns.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The loop has no branch, because a sparse solution would make one unpredictable.
std::vector<Index> nonzero_places(const Eigen::Ref<const Vector>& vector) {
  std::vector<Index> places(vector.size());
  Index found = 0;
  for (Index place = 0; place < count(vector); ++place) {
    places[found] = place;
    found += vector[place] != 0 ? 1 : 0;
  }
  places.resize(found);
  return places;
}

WeightedColumns::WeightedColumns(const Model& model)
    : norms(model.columns), is_dense_(model.dense_rows > 0) {
  const Index rows = model.shape.observations;
  using Given = Eigen::Map<const Eigen::VectorXd>;
  root_weight = Given(model.weight.data(), rows).cwiseSqrt().cast<Real>();
  response = Given(model.target.data(), rows).cast<Real>().cwiseProduct(root_weight);
  response_norm = response.cast<double>().norm();
  if (!is_dense_) {
    SparseMatrix given;
    given.transpose(model.design.sparse, 0, rows, 0, model.columns);
    sparse_ = {std::move(given.starts), std::move(given.indices),
               std::vector<Real>(given.values.begin(), given.values.end())};
    for (Index column = 0; column < model.columns; ++column) {
      double squares = 0;
      for (Offset at = sparse_.begin(column); at < sparse_.end(column); ++at) {
        sparse_.values[at] *= root_weight[sparse_.indices[at]];
        squares += rounded(sparse_.values[at] * sparse_.values[at]);
      }
      norms[column] = std::sqrt(squares);
    }
    return;
  }
  constexpr Index kTile = 64;  // rows whose lines stay in cache while the columns go by
  dense_.reserve(rows, model.columns);
  for (Index first = 0; first < rows; first += kTile) {
    const Index last = std::min(first + kTile, rows);
    for (Index column = 0; column < model.shape.features; ++column) {
      const double scale = model.design.column_scale[column];
      for (Index row = first; row < last; ++row) {
        dense_(row, column) = model.design.dense.entry(row, column) * scale * root_weight[row];
      }
    }
  }
  if (model.has_intercept) std::copy_n(root_weight.data(), rows, dense_.column(model.columns - 1));
  for (Index column = 0; column < model.columns; ++column) {
    norms[column] = dense_column(column).cast<double>().norm();
  }
}

Real WeightedColumns::correlation(Index column, const Vector& residual) const {
  if (is_dense_) return dense_column(column).dot(residual);
  Real sum = 0;
  for (Offset at = sparse_.begin(column); at < sparse_.end(column); ++at) {
    sum += sparse_.values[at] * residual[sparse_.indices[at]];
  }
  return sum;
}

Vector WeightedColumns::correlations(const Vector& residual) const {
  Vector out(norms.size());
  for (Index column = 0; column < count(out); ++column) out[column] = correlation(column, residual);
  return out;
}

Vector WeightedColumns::times(const Vector& theta) const {
  Vector out = Vector::Zero(response.size());
  std::vector<Index> columns = nonzero_places(theta);
  const auto term = [&](Index column) { return theta[column] * dense_column(column); };
  // Four at a time keep more reads from memory in flight.
  for (Index left = count(columns); is_dense_ && left >= 4; left -= 4) {
    const Index* last = &columns[left - 4];
    out += term(last[0]) + term(last[1]) + term(last[2]) + term(last[3]);
    columns.resize(left - 4);
  }
  for (const Index column : columns) {
    if (is_dense_) {
      out += term(column);
      continue;
    }
    for (Offset at = sparse_.begin(column); at < sparse_.end(column); ++at) {
      out[sparse_.indices[at]] += theta[column] * sparse_.values[at];
    }
  }
  return out;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
