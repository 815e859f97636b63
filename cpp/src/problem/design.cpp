#include "problem/design.hpp"

#include <algorithm>
#include <cmath>

namespace quantilepath::detail {
namespace {

// Appends the nonzero entries of `matrix`, and a 1 in column `ones_column` unless that is -1.
void append_rows(const MatrixView& matrix, const char* name, Index rows, double sign,
                 Index ones_column, SparseMatrix& out) {
  const std::optional<TypedView> dense = dense_view(matrix);
  std::vector<double> values(dense ? dense->columns : 0);
  const auto* sparse = std::get_if<SparseView>(&matrix);
  for (Index row = 0; row < rows; ++row) {
    const auto push = [&](Index column, double value) {
      if (value == 0) return;
      if (!std::isfinite(value)) refuse_entry(name, value, row, column);
      out.push(column, sign * value);
    };
    if (dense) {
      read_entries(select_rows(*dense, row, 1, 1), values.data());
      for (Index column = 0; column < count(values); ++column) push(column, values[column]);
    } else if (sparse != nullptr) {
      for (Offset at = sparse->row_starts[row]; at < sparse->row_starts[row + 1]; ++at) {
        push(sparse->column_indices[at], sparse->values[at]);
      }
    } else {
      push(row, 1);
    }
    if (ones_column >= 0) out.push(ones_column, 1);
    out.end_line();
  }
}

Offset stored_entries(const MatrixView& matrix) {
  const auto* sparse = std::get_if<SparseView>(&matrix);
  return sparse == nullptr ? 0 : sparse->row_starts[sparse->rows];
}

Index count_weighted(const double* weights, Index rows) {
  return rows - static_cast<Index>(std::count(weights, weights + rows, 0.0));
}

}  // namespace

double power_of_two(double magnitude) {
  constexpr int kLargestExponent = 1000;
  if (magnitude == 0) return 1;
  const int exponent = std::ilogb(magnitude * 0.7071067811865476) + 1;
  return std::ldexp(1.0, std::clamp(exponent, -kLargestExponent, kLargestExponent));
}

Design::Design(const Problem& problem, const RowLayout& layout, const double* weights,
               Purpose purpose, Monitor& monitor)
    : RowLayout(layout),
      column_scale(columns, 1.0),
      column_density(columns, 1.0),
      weighted_rows_(count_weighted(weights, first_penalty)) {
  const std::optional<TypedView> view = dense_view(problem.X);
  const Offset room = stored_entries(problem.X) + stored_entries(problem.D) +
                      stored_entries(problem.C) + 2 * stored_entries(problem.E) +
                      Offset{2} * columns + (view ? 0 : first_penalty);
  sparse.starts.reserve(rows - first_penalty + 1);
  sparse.indices.reserve(room);
  sparse.values.reserve(room);
  if (view && !is_mostly_zero(*view)) {
    read_dense(*view, weights, purpose, monitor);
  } else {
    read_sparse(problem.X, weights);
  }
  monitor.look();
  read_penalties_and_constraints(problem);
  describe_rows();
  read_points(problem.trend_points);
  monitor.look();
}

void Design::read_dense(const TypedView& X, const double* weights, Purpose purpose,
                        Monitor& monitor) {
  dense_rows = shape.observations;
  const Ownership ownership = is_path(purpose) ? Ownership::kCopy : Ownership::kBorrow;
  dense = DenseDesign(X, weights, has_intercept, ownership, monitor);
  if (purpose != Purpose::kStoredPath) dense.flatten_constant_columns(dense_rows);
  for (Index column = 0; column < shape.features; ++column) {
    column_scale[column] = 1 / power_of_two(dense.magnitude[column]);
    column_density[column] = dense.density[column];
    if (dense.centre[column] != 0) centred_columns.push_back(column);
  }
}

void Design::read_sparse(const MatrixView& X, const double* weights) {
  append_rows(X, "X", shape.observations, 1, has_intercept ? shape.features : -1, sparse);
  reads_single_columns = true;
  for (Index row = 0; row < first_penalty; ++row) reads_single_columns &= entries(row) == 1;
  const auto [total, nonzeros] = magnitudes(weights);
  for (Index column = 0; column < columns; ++column) {
    column_scale[column] = 1 / power_of_two(total[column] / std::max(nonzeros[column], 1.0));
    column_density[column] = nonzeros[column] / weighted_rows_;
  }
  for (Offset at = 0; at < sparse.entries(); ++at) {
    sparse.values[at] *= column_scale[sparse.indices[at]];
  }
}

Design::Magnitudes Design::magnitudes(const double* weights) const {
  Magnitudes found{std::vector<double>(columns), std::vector<double>(columns)};
  RowRoom room;
  for (Index row = 0; row < first_penalty; ++row) {
    if (weights[row] == 0) continue;
    if (row < dense_rows) {
      const double* values = dense.row(row, room);
      for (Index column = 0; column < shape.features; ++column) {
        found.total[column] += std::abs(values[column]) * column_scale[column];
        found.nonzeros[column] += values[column] != 0 ? 1.0 : 0.0;
      }
      continue;
    }
    for (Offset at = begin(row); at < end(row); ++at) {
      found.total[sparse.indices[at]] += std::abs(sparse.values[at]);
      found.nonzeros[sparse.indices[at]] += 1;
    }
  }
  return found;
}

// Scales that were chosen with other weights may not fit. If a row with a huge entry has lost its
// weight, the rest of that column would look like rounding error.
bool Design::suits(const double* weights) const {
  constexpr double kLargestMisfit = 64;
  if (weighted_rows_ == first_penalty && count_weighted(weights, first_penalty) == first_penalty) {
    return true;
  }
  const auto [total, nonzeros] = magnitudes(weights);
  for (Index column = 0; column < shape.features; ++column) {
    if (total[column] > kLargestMisfit * nonzeros[column] ||
        total[column] < nonzeros[column] / kLargestMisfit) {
      return false;
    }
  }
  return true;
}

// A column with no entries in X takes its scale from a column with which it shares a penalty or
// constraint row. Normally it is scaled so that its entry in that row is as large as the other's.
// It copies the other's scale instead in three cases. If the two scales would be within
// kAlikeEntries, as in a difference, the entries are no sign of different units. If the other's
// scale was itself inferred, the ratios would multiply along a run of empty columns. And in a
// series, where each observation reads one column, all columns have one unit.
void Design::scale_empty_columns() {
  constexpr double kAlikeEntries = 1e3;
  std::vector<std::uint8_t> is_inferred(columns);
  for (Index row = first_penalty; row < first_artificial; ++row) {
    double largest = 0;
    Index source = 0;
    for (Offset at = begin(row); at < end(row); ++at) {
      const Index column = sparse.indices[at];
      const double size = std::abs(sparse.values[at]) * column_scale[column];
      if (column_density[column] == 0 || size <= largest) continue;
      largest = size;
      source = column;
    }
    for (Offset at = begin(row); at < end(row) && largest > 0; ++at) {
      const Index column = sparse.indices[at];
      if (column_density[column] > 0) continue;
      const double scale = power_of_two(largest / std::abs(sparse.values[at]));
      const double given = column_scale[source];
      const bool is_alike = reads_single_columns || is_inferred[source] != 0 ||
                            std::max(scale / given, given / scale) < kAlikeEntries;
      column_scale[column] = is_alike ? given : scale;
      is_inferred[column] = 1;
      column_density[column] = 1;
    }
  }
  std::replace(column_density.begin(), column_density.end(), 0.0, 1.0);
}

// A column can be next to empty, as a B-spline is whose only entries lie at the very end of its
// support. On its own scale, a difference between its coefficient and a neighbour's would be below
// the tolerances of every precision. So it is scaled up only as far as keeps that difference
// visible.
void Design::limit_coupled_scales() {
  constexpr double kWidestRatio = 0x1p80;
  const std::vector<double> unlimited = column_scale;
  const auto size_of = [&](Offset at) {
    return std::abs(sparse.values[at]) * unlimited[sparse.indices[at]];
  };
  for (Index row = first_penalty; row < first_artificial; ++row) {
    Offset least = begin(row);
    for (Offset at = begin(row); at < end(row); ++at) {
      if (unlimited[sparse.indices[at]] < unlimited[sparse.indices[least]]) least = at;
    }
    for (Offset at = begin(row); at < end(row); ++at) {
      if (size_of(at) <= kWidestRatio * size_of(least)) continue;
      double& scale = column_scale[sparse.indices[at]];
      scale = std::min(scale, kWidestRatio * unlimited[sparse.indices[least]]);
    }
  }
  if (dense_rows > 0 || column_scale == unlimited) return;
  for (Offset at = 0; at < begin(first_penalty); ++at)
    sparse.values[at] *= column_scale[sparse.indices[at]] / unlimited[sparse.indices[at]];
}

void Design::read_penalties_and_constraints(const Problem& problem) {
  append_rows(problem.D, "D", shape.penalties, 1, -1, sparse);
  append_rows(problem.C, "C", shape.inequalities, 1, -1, sparse);
  append_rows(problem.E, "E", shape.equalities, 1, -1, sparse);
  append_rows(problem.E, "E", shape.equalities, -1, -1, sparse);
  append_rows({}, "", columns, 1, -1, sparse);

  scale_empty_columns();
  limit_coupled_scales();
  row_unit_.resize(first_artificial - first_penalty);
  double largest_unit = 0;
  for (Index row = first_penalty; row < first_artificial; ++row) {
    double largest = 0;
    for (Offset at = begin(row); at < end(row); ++at) {
      sparse.values[at] *= column_scale[sparse.indices[at]];
      largest = std::max(largest, std::abs(sparse.values[at]));
    }
    const double unit = power_of_two(largest);
    for (Offset at = begin(row); at < end(row); ++at) sparse.values[at] /= unit;
    row_unit_[row - first_penalty] = unit;
    if (!is_constraint(row) && largest > 0) largest_unit = std::max(largest_unit, unit);
  }
  penalty_unit = power_of_two(largest_unit);
}

void Design::read_points(const VectorView& given) {
  has_given_points = given.size > 0 && given.size == shape.features;
  if (has_given_points) points.assign(given.values, given.values + given.size);
  bool has_coupled_columns = false;
  for (Index row = first_penalty; row < first_artificial; ++row)
    has_coupled_columns |= entries(row) > 1;
  if (has_given_points || !has_coupled_columns) return;
  points.resize(shape.features);
  std::iota(points.begin(), points.end(), 0.0);
}

void Design::describe_rows() {
  is_network = reads_single_columns;
  for (Index row = first_penalty; row < first_artificial; ++row) {
    const double* values = sparse.values.data() + begin(row);
    is_network &= entries(row) < 2 || (entries(row) == 2 && values[0] == -values[1]);
    if (entries(row) <= std::max(columns / 8, 2)) {
      difference_order = std::max(difference_order, entries(row) - 1);
    }
  }
}

// The mean number of separate runs of entries in a row of a sparse X, besides its dense columns.
// Splines have one, and fixed effects one for each factor. With more, sparse factors fill in.
double Design::runs_per_row() const {
  double runs = 0;
  for (Index row = 0; row < first_penalty; ++row) {
    for (Offset at = begin(row); at < end(row); ++at) {
      const bool starts_run = at == begin(row) || sparse.indices[at] > sparse.indices[at - 1] + 1;
      if (starts_run && column_density[sparse.indices[at]] < 0.5) ++runs;
    }
  }
  return runs / first_penalty;
}

}  // namespace quantilepath::detail
