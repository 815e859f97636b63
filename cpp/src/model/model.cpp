#include "model/model.hpp"

#include <algorithm>
#include <cmath>

namespace quantilepath::detail {
namespace {

// The power of two nearest to a positive magnitude, and 1 for zero.
double power_of_two(double magnitude) {
  constexpr int kLargestExponent = 1000;
  if (magnitude == 0) return 1;
  const int exponent = std::ilogb(magnitude * 0.7071067811865476) + 1;
  return std::ldexp(1.0, std::clamp(exponent, -kLargestExponent, kLargestExponent));
}

// Appends the nonzero entries of `matrix`, and a 1 in column `ones_column` unless that is -1.
void append_rows(const MatrixView& matrix, const char* name, Index rows, double sign,
                 Index ones_column, SparseMatrix& out) {
  const auto* dense = std::get_if<DenseView>(&matrix);
  const auto* sparse = std::get_if<SparseView>(&matrix);
  for (Index row = 0; row < rows; ++row) {
    const auto push = [&](Index column, double value) {
      if (value == 0) return;
      if (!std::isfinite(value)) refuse_entry(name, value, row, column);
      out.push(column, sign * value);
    };
    if (dense != nullptr) {
      for (Index column = 0; column < dense->columns; ++column) {
        push(column, dense->values[row * dense->row_stride + column * dense->column_stride]);
      }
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

bool is_path(Use use) { return use == Use::kPath || use == Use::kStoredPath; }

Offset stored_entries(const MatrixView& matrix) {
  const auto* sparse = std::get_if<SparseView>(&matrix);
  return sparse == nullptr ? 0 : sparse->row_starts[sparse->rows];
}

bool is_all_zero(const VectorView& vector) {
  return std::all_of(vector.values, vector.values + vector.size,
                     [](double value) { return value == 0; });
}

double median(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + count(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// The median of a few nonzero |value(row)|, spread over the rows where there are any.
template <class Value>
double typical_magnitude(Index first, Index last, Value value) {
  constexpr Index kSamples = 31;
  std::vector<double> sample;
  sample.reserve(kSamples + 1);
  const Index stride = (last - first) / kSamples + 1;
  for (Index row = first; row < last;) {
    const double magnitude = std::abs(value(row));
    if (magnitude > 0) sample.push_back(magnitude);
    row += magnitude > 0 ? stride : 1;
  }
  return median(sample);
}

}  // namespace

Model::Model(const Problem& problem, Use use, Monitor monitor)
    : shape(validate(problem)),
      has_intercept(problem.fit_intercept),
      tau(problem.tau),
      columns(shape.features + (has_intercept ? 1 : 0)),
      first_penalty(shape.observations),
      first_constraint(first_penalty + shape.penalties),
      first_equality(first_constraint + shape.inequalities),
      first_anchor(first_equality + 2 * shape.equalities),
      rows(first_anchor + columns),
      target(first_anchor),
      weight(first_anchor),
      column_scale(columns, 1.0),
      column_density(columns, 1.0) {
  const Offset entries = stored_entries(problem.X) + stored_entries(problem.D) +
                         stored_entries(problem.C) + 2 * stored_entries(problem.E) +
                         Offset{2} * columns +
                         (std::holds_alternative<DenseView>(problem.X) ? 0 : first_penalty);
  sparse.starts.reserve(rows - first_penalty + 1);
  sparse.indices.reserve(entries);
  sparse.values.reserve(entries);
  read_weights(problem.sample_weight);
  read_design(problem.X, use, monitor);
  monitor.look();
  read_structure(problem);
  monitor.look();
  read_levels(problem.row_tau);
  read_linear_term(problem.linear);
  read_targets(problem);
  describe_rows();
  read_points(problem.trend_points);
  const double faintest_difference = choose_trend(use);
  monitor.look();
  choose_layout(is_path(use));
  monitor.look();
  choose_precision(faintest_difference);
  if (is_path(use)) {
    user_y_.assign(problem.y.values, problem.y.values + problem.y.size);
  }
}

void Model::read_design(const MatrixView& X, Use use, Monitor& monitor) {
  const auto* view = std::get_if<DenseView>(&X);
  if (view != nullptr && !is_mostly_zero(*view)) {
    dense_rows = shape.observations;
    const Ownership ownership = is_path(use) ? Ownership::kCopy : Ownership::kBorrow;
    dense = DenseDesign(*view, weight.data(), has_intercept, ownership, monitor);
    if (use != Use::kStoredPath) dense.flatten_constant_columns(dense_rows);
    for (Index column = 0; column < shape.features; ++column) {
      column_scale[column] = 1 / power_of_two(dense.magnitude[column]);
      column_density[column] = dense.density[column];
      if (dense.centre[column] != 0) centred_columns.push_back(column);
    }
    return;
  }
  append_rows(X, "X", shape.observations, 1, has_intercept ? shape.features : -1, sparse);
  std::vector<double> total(columns);
  std::vector<double> nonzeros(columns);
  double weighted = 0;
  reads_single_columns = true;
  for (Index row = 0; row < first_penalty; ++row) {
    reads_single_columns &= entries(row) == 1;
    if (weight[row] == 0) continue;
    ++weighted;
    for (Offset at = begin(row); at < end(row); ++at) {
      total[sparse.indices[at]] += std::abs(sparse.values[at]);
      nonzeros[sparse.indices[at]] += 1;
    }
  }
  for (Index column = 0; column < columns; ++column) {
    column_scale[column] = 1 / power_of_two(total[column] / std::max(nonzeros[column], 1.0));
    column_density[column] = nonzeros[column] / weighted;
  }
  for (Offset at = 0; at < sparse.entries(); ++at) {
    sparse.values[at] *= column_scale[sparse.indices[at]];
  }
}

// A column that X says nothing about takes its scale from the columns that it shares a row with.
// Entries as unlike as those of a difference do not tell of other units. Nor do any along a run of
// such columns, where their ratios would multiply, or between the points of a series.
void Model::scale_empty_columns() {
  constexpr double kAlikeEntries = 1e3;
  std::vector<std::uint8_t> is_inferred(columns);
  for (Index row = first_penalty; row < first_anchor; ++row) {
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

void Model::read_structure(const Problem& problem) {
  append_rows(problem.D, "D", shape.penalties, 1, -1, sparse);
  append_rows(problem.C, "C", shape.inequalities, 1, -1, sparse);
  append_rows(problem.E, "E", shape.equalities, 1, -1, sparse);
  append_rows(problem.E, "E", shape.equalities, -1, -1, sparse);
  append_rows({}, "", columns, 1, -1, sparse);

  scale_empty_columns();
  row_unit_.resize(first_anchor - first_penalty);
  double largest_unit = 0;
  for (Index row = first_penalty; row < first_anchor; ++row) {
    double largest = 0;
    for (Offset at = begin(row); at < end(row); ++at) {
      sparse.values[at] *= column_scale[sparse.indices[at]];
      largest = std::max(largest, std::abs(sparse.values[at]));
    }
    const double unit = power_of_two(largest);
    for (Offset at = begin(row); at < end(row); ++at) sparse.values[at] /= unit;
    row_unit_[row - first_penalty] = unit;
    const double penalty_weight = largest > 0 ? unit : 0;
    weight[row] = is_constraint(row) ? 1 : penalty_weight;
    if (!is_constraint(row)) largest_unit = std::max(largest_unit, penalty_weight);
  }
  penalty_unit = power_of_two(largest_unit);
  for (Index row = first_penalty; row < first_constraint; ++row) weight[row] /= penalty_unit;
}

void Model::read_points(const VectorView& given) {
  has_given_points_ = given.size > 0 && given.size == shape.features;
  if (has_given_points_) points.assign(given.values, given.values + given.size);
  bool has_coupled_columns = false;
  for (Index row = first_penalty; row < first_anchor; ++row)
    has_coupled_columns |= entries(row) > 1;
  if (has_given_points_ || !has_coupled_columns) return;
  points.resize(shape.features);
  std::iota(points.begin(), points.end(), 0.0);
}

// Decides whether the basis is a spline, and completes the rows of any other. Returns their
// faintest difference, as `complete_differences` does.
double Model::choose_trend(Use use) {
  // A stored path with constraints names its points if it was walked on a spline. If not, its bases
  // need not suit one.
  const bool has_constraints = first_constraint < first_anchor;
  if (use != Use::kStoredPath || has_given_points_ || !has_constraints) trend = find_trend(*this);
  // On a spline, one constrained fit takes about a pivot a point. From an interior point it takes
  // hardly any, as long as 31 digits resolve the rows.
  constexpr Index kFewestPoints = 256;
  constexpr double kFaintestResolved = 1e-20;
  const bool may_start_inside = use == Use::kFit && has_constraints && columns >= kFewestPoints;
  if (trend && !may_start_inside && use != Use::kSquares) return 1;
  const double faintest = complete_differences();
  if (may_start_inside && faintest > kFaintestResolved) trend.reset();
  // The squared loss has no spline basis, but finds out for itself when a trend needs more digits.
  return trend ? 1 : faintest;
}

// Finds the tails of the divided differences. Returns the least value that one of them takes on a
// polynomial of its degree that changes by about 1 over its whole trend.
double Model::complete_differences() {
  double faintest = 1;
  // A trend is a chain of rows of which each shares a column with the one before.
  RowOverPoints previous{};
  double origin = 0;
  double least_multiple = 0;
  std::vector<Tail> found;
  for (Index row = first_penalty; row < first_anchor && !points.empty(); ++row) {
    const RowOverPoints difference = over_points(row);
    if (difference.size < 3 || !difference.is_divided_difference()) continue;
    const Index* own = difference.columns;
    const double multiple = std::abs(difference.multiple(0)) * column_scale[own[0]];
    if (previous.size != difference.size ||
        !std::binary_search(previous.columns, previous.columns + previous.size, own[1])) {
      origin = points[own[0]];
      least_multiple = multiple;
    }
    previous = difference;
    least_multiple = std::min(least_multiple, multiple);
    const double span = std::abs(points[own[difference.size - 1]] - origin);
    faintest = std::min(faintest, least_multiple / std::pow(span, difference.size - 1));

    found.assign(difference.size, Tail{});
    if (!difference.find_tails(found.data())) continue;
    tails.resize(sparse.entries());
    std::copy(found.begin(), found.end(), tails.begin() + begin(row));
  }
  return faintest;
}

void Model::read_weights(const VectorView& weights) {
  if (weights.values == nullptr) {
    std::fill_n(weight.begin(), shape.observations, 1.0);
    return;
  }
  weight_unit = power_of_two(*std::max_element(weights.values, weights.values + weights.size));
  for (Index row = 0; row < shape.observations; ++row) {
    weight[row] = weights.values[row] / weight_unit;
  }
  mean_weight =
      std::accumulate(weight.begin(), weight.begin() + first_penalty, 0.0) / first_penalty;
}

void Model::read_levels(const VectorView& levels) {
  if (levels.size == 0) return;
  constexpr double kMostExtreme = 0.01;
  row_tau.assign(levels.values, levels.values + levels.size);
  const double total = std::inner_product(row_tau.begin(), row_tau.end(), weight.begin(), 0.0);
  tau = std::clamp(total / (mean_weight * first_penalty), kMostExtreme, 1 - kMostExtreme);
}

void Model::read_linear_term(const VectorView& given) {
  if (is_all_zero(given)) return;
  linear.resize(columns);
  for (Index column = 0; column < shape.features; ++column) {
    linear[column] = given.values[column] * column_scale[column] / weight_unit;
  }
}

void Model::read_centers(const VectorView& centers) {
  std::fill(target.begin() + first_penalty, target.begin() + first_constraint, 0.0);
  if (is_all_zero(centers)) return;
  penalty_center.assign(centers.values, centers.values + centers.size);
  for (Index row = first_penalty; row < first_constraint; ++row) {
    if (center(row) == 0 || entries(row) == 0) continue;
    require(entries(row) == 1, "only a row of D with one entry can have a center");
    target[row] = center(row) / column_scale[unit_column(row)] * sparse.values[begin(row)];
  }
}

void Model::read_targets(const Problem& problem) {
  const double* y = problem.y.values;
  if (has_intercept) {
    // If most responses lie near one value, as times do, that value is taken off them all.
    const double size = typical_magnitude(0, first_penalty,
                                          [&](Index row) { return weight[row] > 0 ? y[row] : 0; });
    const auto is_near = [&](Index row, double centre) {
      return weight[row] == 0 || std::abs(y[row] - centre) < size / 4;
    };
    for (const double centre : {size, -size}) {
      const Index stride = first_penalty / 32 + 1;
      Index votes = 0;
      for (Index row = 0; row < first_penalty; row += stride) {
        votes += is_near(row, centre) ? 1 : -1;
      }
      if (votes > 0) response_centre = centre;
    }
  }
  for (Index row = 0; row < first_penalty; ++row) {
    target[row] = weight[row] > 0 ? y[row] - response_centre : 0;
  }
  read_centers(problem.penalty_center);
  for (Index index = 0; index < shape.inequalities; ++index) {
    target[first_constraint + index] = problem.d.values[index] / row_unit(first_constraint + index);
  }
  for (Index index = 0; index < shape.equalities; ++index) {
    const Index row = first_equality + index;
    target[row] = problem.f.values[index] / row_unit(row);
    target[row + shape.equalities] = -target[row];
  }

  const auto target_at = [this](Index row) { return target[row]; };
  double size = typical_magnitude(0, first_penalty, target_at);
  if (size == 0) size = std::abs(response_centre);
  if (size == 0) size = typical_magnitude(first_penalty, first_anchor, target_at);
  response_unit = power_of_two(size);
  const double scale = 1 / response_unit;
  for (double& value : target) value *= scale;
}

}  // namespace quantilepath::detail
