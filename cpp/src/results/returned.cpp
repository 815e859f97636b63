#include "results/returned.hpp"

#include <cmath>
#include <limits>

#include "base/double_double.hpp"

namespace quantilepath::detail {
namespace {

// The coefficients in the model's units, then a zero for the intercept. The scaling is exact.
std::vector<double> scaled_coefficients(const Model& model, const std::vector<double>& coef) {
  std::vector<double> theta(model.columns);
  for (Index column = 0; column < count(coef); ++column) {
    theta[column] = coef[column] / model.coefficient_unit(column);
  }
  return theta;
}

// By how much the intercept of the centred problem exceeds the user's.
DoubleDouble shift_by_centring(const Model& model, const std::vector<double>& coef) {
  DoubleDouble shift = -model.response_centre;
  for (const Index column : model.design.centred_columns) {
    if (coef[column] != 0) shift += DoubleDouble(coef[column]) * model.design.dense.centre[column];
  }
  return shift;
}

DoubleDouble sparse_product(const Model& model, Index row, const std::vector<double>& theta) {
  DoubleDouble sum = 0;
  for (Offset at = model.begin(row); at < model.end(row); ++at) {
    sum += DoubleDouble(model.design.sparse.values[at]) * theta[model.design.sparse.indices[at]];
  }
  return sum;
}

// map(row, its fitted value in the model's units) for each observation, rounded only at the end.
template <class Map>
std::vector<double> map_fitted_values(const Model& model, const Returned& returned, Map map) {
  const std::vector<double> theta = scaled_coefficients(model, returned.coef);
  const DoubleDouble intercept =
      (shift_by_centring(model, returned.coef) + returned.intercept) * (1 / model.response_unit);
  std::vector<Index> support;
  for (Index column = 0; model.dense_rows > 0 && column < model.shape.features; ++column) {
    if (theta[column] != 0) support.push_back(column);
  }
  std::vector<double> values(model.first_penalty);
  for (Index row = 0; row < model.first_penalty; ++row) {
    DoubleDouble fitted = row < model.dense_rows ? 0 : sparse_product(model, row, theta);
    for (const Index column : support) {
      fitted +=
          DoubleDouble(model.design.dense.entry(row, column) * model.design.column_scale[column]) *
          theta[column];
    }
    values[row] = static_cast<double>(map(row, fitted + intercept));
  }
  return values;
}

}  // namespace

double user_intercept(const Model& model, const std::vector<double>& coef, double high,
                      double low) {
  return static_cast<double>((DoubleDouble(high) + low) * model.response_unit -
                             shift_by_centring(model, coef));
}

double rounding_of_fit(const Model& model, const Returned& returned) {
  // A column's mean magnitude is at most the root of 2 in the model's units.
  double size = std::abs(returned.intercept);
  for (Index column = 0; column < count(returned.coef); ++column) {
    size += std::abs(returned.coef[column]) / model.design.column_scale[column];
  }
  return std::numeric_limits<double>::epsilon() * size / model.response_unit;
}

std::vector<double> returned_residuals(const Model& model, const Returned& returned) {
  return map_fitted_values(model, returned, [&model](Index row, DoubleDouble fitted) {
    return model.weight[row] == 0 ? 0 : model.target[row] - fitted;
  });
}

std::vector<double> returned_fitted_values(const Model& model, const Returned& returned) {
  return map_fitted_values(model, returned, [&model](Index /*row*/, DoubleDouble fitted) {
    return fitted * model.response_unit + model.response_centre;
  });
}

double returned_violation(const Model& model, const std::vector<double>& coef, double floor) {
  if (model.first_constraint == model.first_artificial) return 0;
  const std::vector<double> theta = scaled_coefficients(model, coef);
  constexpr double kUnseen = 1e-30;  // the fraction of the terms that 31 digits may lose
  double violation = 0;
  for (Index row = model.first_constraint; row < model.first_artificial; ++row) {
    double terms = std::abs(model.target[row]);
    double entries = 0;
    for (Offset at = model.begin(row); at < model.end(row); ++at) {
      terms += std::abs(model.design.sparse.values[at] * theta[model.design.sparse.indices[at]]);
      entries += std::abs(model.design.sparse.values[at]);
    }
    const double miss = static_cast<double>(model.target[row] - sparse_product(model, row, theta)) +
                        kUnseen * terms;
    if (miss > floor * entries) violation = std::max(violation, miss / terms);
  }
  return violation;
}

}  // namespace quantilepath::detail
