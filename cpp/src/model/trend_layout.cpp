#include "model/trend_layout.hpp"

#include <cmath>

#include "model/model.hpp"
#include "numeric/tolerances.hpp"

namespace quantilepath::detail {
namespace {

Index point_of(const Model& model, Index row) { return model.sparse.indices[model.begin(row)]; }

// There must also be enough weighted points to fix a polynomial.
bool reads_points_in_order(const Model& model, Index order) {
  Index weighted_points = 0;
  Index last_weighted = -1;
  for (Index row = 0; row < model.first_penalty; ++row) {
    if (model.sparse.values[model.begin(row)] != 1 ||
        model.column_scale[point_of(model, row)] != 1 ||
        (row > 0 && point_of(model, row) < point_of(model, row - 1))) {
      return false;
    }
    if (model.weight[row] > 0 && point_of(model, row) != last_weighted) {
      last_weighted = point_of(model, row);
      ++weighted_points;
    }
  }
  return weighted_points > order;
}

bool is_divided_difference(const Model& model, Index index, Index size, const double* points) {
  const Index row = model.first_penalty + index;
  if (model.entries(row) != size || point_of(model, row) != index ||
      model.sparse.indices[model.end(row) - 1] != index + size - 1) {
    return false;
  }
  double first = 0;
  for (Index k = 0; k < size; ++k) {
    double product = model.sparse.values[model.begin(row) + k];
    for (Index other = 0; other < size; ++other) {
      if (other != k) product *= points[index + k] - points[index + other];
    }
    if (k == 0) first = product;
    if (!(std::abs(product - first) < kSameRow * std::abs(first))) return false;
  }
  return true;
}

void assign_keys(const Model& model, TrendLayout& layout) {
  layout.key_of_row.resize(model.first_anchor);
  layout.row_of_key.assign(1, -1);
  layout.centre_of_key.assign(1, layout.points[0]);
  layout.observations_before.assign(1, 0);
  Index observation = 0;
  const auto add = [&](Index row, Index point) {
    layout.key_of_row[row] = count(layout.row_of_key);
    layout.row_of_key.push_back(row);
    layout.centre_of_key.push_back(layout.points[point]);
    layout.observations_before.push_back(observation);
  };
  for (Index point = 0; point < model.columns; ++point) {
    // A difference stands at the middle of its points.
    const Index difference = point - (layout.order + 2) / 2;
    if (difference >= 0 && difference < model.shape.penalties) {
      add(model.first_penalty + difference, point);
    }
    for (; observation < model.first_penalty && point_of(model, observation) == point;
         ++observation) {
      add(observation, point);
    }
  }
  layout.observations_before.push_back(observation);
}

}  // namespace

std::unique_ptr<const TrendLayout> find_trend(const Model& model, const VectorView& points) {
  TrendLayout layout;
  layout.order = model.columns - model.shape.penalties - 1;
  if (model.has_intercept || !model.reads_single_columns ||
      model.first_constraint < model.first_anchor || model.shape.penalties == 0 ||
      layout.order < 0 || layout.order > TrendLayout::kHighestOrder ||
      !reads_points_in_order(model, layout.order)) {
    return nullptr;
  }
  layout.points.resize(model.columns);
  std::iota(layout.points.begin(), layout.points.end(), 0.0);
  if (points.size == model.columns) {
    const double spacing =
        (points.values[points.size - 1] - points.values[0]) / (model.columns - 1);
    if (!(spacing > 0 && std::isfinite(spacing))) return nullptr;
    for (Index point = 0; point < model.columns; ++point) {
      layout.points[point] = std::ldexp(points.values[point], -std::ilogb(spacing));
      if (point > 0 && !(layout.points[point] > layout.points[point - 1])) return nullptr;
    }
  }
  for (Index index = 0; index < model.shape.penalties; ++index) {
    if (!is_divided_difference(model, index, layout.order + 2, layout.points.data())) {
      return nullptr;
    }
  }
  assign_keys(model, layout);
  return std::make_unique<const TrendLayout>(std::move(layout));
}

}  // namespace quantilepath::detail
