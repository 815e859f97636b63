#include "problem/programme.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/tolerances.hpp"

namespace quantilepath::detail {
namespace {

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

// The median of a sample of the nonzero |value(row)|, taken at about even steps through the rows.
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

// Makes values equal that differ only by the rounding of a typical one, which is 1.
void merge_near_ties(double* values, Index size) {
  constexpr double kTieWidth = 4 * kRoundedEntry;
  std::vector<std::pair<double, Index>> sorted(size);
  for (Index at = 0; at < size; ++at) sorted[at] = {values[at], at};
  std::sort(sorted.begin(), sorted.end());
  for (Index first = 0, last = 0; first < size; first = last) {
    while (last < size && sorted[last].first - sorted[first].first <= kTieWidth) ++last;
    const bool holds_zero = sorted[first].first <= 0 && sorted[last - 1].first >= 0;
    const double common = holds_zero ? 0 : sorted[first + (last - first) / 2].first;
    for (Index at = first; at < last; ++at) values[sorted[at].second] = common;
  }
}

double unit_of_weights(const VectorView& weights) {
  if (weights.values == nullptr) return 1;
  return power_of_two(*std::max_element(weights.values, weights.values + weights.size));
}

}  // namespace

Programme::Programme(const Problem& problem, Purpose purpose, Monitor& monitor)
    : RowLayout(validate(problem), problem.fit_intercept),
      weight_unit(unit_of_weights(problem.sample_weight)),
      weight(scaled_weights(problem.sample_weight)),
      shared_design_(design_for(problem, purpose, monitor)),
      design(*shared_design_),
      target(first_artificial),
      tau(problem.tau) {
  dense_rows = design.dense_rows;
  if (problem.sample_weight.values != nullptr) {
    mean_weight =
        std::accumulate(weight.begin(), weight.begin() + first_penalty, 0.0) / first_penalty;
  }
  weigh_penalties_and_constraints();
  read_levels(problem.row_tau);
  read_linear_term(problem.linear);
  read_targets(problem);
  read_ridge(problem.ridge);
  least_bound = least_bound_above(kFinestBound);
  // A shaped trend is flat along runs of tied responses. Had those kept their rounding, two close
  // points would turn it into a slope that breaks the shape, time and again.
  if (purpose != Purpose::kSquares && design.reads_single_columns && design.difference_order > 1 &&
      has_constraints() && least_bound > 1 / kWidestScales) {
    merge_near_ties(target.data(), first_penalty);
  }
  if (is_path(purpose)) user_y.assign(problem.y.values, problem.y.values + problem.y.size);
}

Buffer<double> Programme::scaled_weights(const VectorView& given) const {
  Buffer<double> scaled(first_artificial);
  for (Index row = 0; row < first_penalty; ++row) {
    scaled[row] = given.values == nullptr ? 1 : given.values[row] / weight_unit;
  }
  return scaled;
}

SharedDesign Programme::design_for(const Problem& problem, Purpose purpose,
                                   Monitor& monitor) const {
  if (const Design* given = problem.design.get()) {
    require(given->columns == columns && given->has_intercept == has_intercept &&
                given->first_penalty == first_penalty &&
                given->first_constraint == first_constraint &&
                given->first_equality == first_equality && given->rows == rows,
            "the shared design comes from a problem of another shape");
    if (given->suits(weight.data())) return problem.design;
  }
  return std::make_shared<const Design>(problem, *this, weight.data(), purpose, monitor);
}

// The design has divided each penalty row by its unit, and the row's weight makes up for that.
void Programme::weigh_penalties_and_constraints() {
  for (Index row = first_penalty; row < first_constraint; ++row) {
    weight[row] = entries(row) > 0 ? design.row_unit(row) / design.penalty_unit : 0;
  }
  std::fill(weight.begin() + first_constraint, weight.end(), 1.0);
}

void Programme::read_levels(const VectorView& levels) {
  if (levels.size == 0) return;
  constexpr double kMostExtreme = 0.01;
  row_tau.assign(levels.values, levels.values + levels.size);
  const double total = std::inner_product(row_tau.begin(), row_tau.end(), weight.begin(), 0.0);
  tau = std::clamp(total / (mean_weight * first_penalty), kMostExtreme, 1 - kMostExtreme);
}

void Programme::read_linear_term(const VectorView& given) {
  if (is_all_zero(given)) return;
  linear.resize(columns);
  for (Index column = 0; column < shape.features; ++column) {
    linear[column] = given.values[column] * design.column_scale[column] / weight_unit;
  }
}

void Programme::read_ridge(const VectorView& given) {
  if (is_all_zero(given)) return;
  ridge.resize(columns);
  for (Index column = 0; column < shape.features; ++column) {
    ridge[column] = given.values[column] * design.column_scale[column] / design.penalty_unit *
                    coefficient_unit(column);
    require(given.values[column] == 0 || std::isnormal(ridge[column]),
            "the ridge leaves double precision at the scales of X and y; rescale them");
  }
}

void Programme::read_centers(const VectorView& centers) {
  std::fill(target.begin() + first_penalty, target.begin() + first_constraint, 0.0);
  if (is_all_zero(centers)) return;
  penalty_center.assign(centers.values, centers.values + centers.size);
  for (Index row = first_penalty; row < first_constraint; ++row) {
    if (center(row) == 0 || entries(row) == 0) continue;
    require(entries(row) == 1, "only a row of D with one entry can have a center");
    target[row] =
        center(row) / design.column_scale[unit_column(row)] * design.sparse.values[begin(row)];
  }
}

void Programme::read_targets(const Problem& problem) {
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
    target[first_constraint + index] =
        problem.d.values[index] / design.row_unit(first_constraint + index);
  }
  for (Index index = 0; index < shape.equalities; ++index) {
    const Index row = first_equality + index;
    target[row] = problem.f.values[index] / design.row_unit(row);
    target[row + shape.equalities] = -target[row];
  }

  const auto target_at = [this](Index row) { return target[row]; };
  double size = typical_magnitude(0, first_penalty, target_at);
  if (size == 0) size = std::abs(response_centre);
  if (size == 0) size = typical_magnitude(first_penalty, first_artificial, target_at);
  response_unit = power_of_two(size);
  const double scale = 1 / response_unit;
  for (double& value : target) value *= scale;
}

bool Programme::excludes_zero() const {
  return std::any_of(target.begin() + first_constraint, target.end(),
                     [](double bound) { return bound > 0; });
}

double Programme::least_bound_above(double floor) const {
  double least = std::numeric_limits<double>::infinity();
  for (Index row = first_penalty; row < first_artificial; ++row) {
    if (std::abs(target[row]) > floor) least = std::min(least, std::abs(target[row]));
  }
  return least;
}

}  // namespace quantilepath::detail
