#include "api/start.hpp"

#include <algorithm>
#include <cmath>

namespace quantilepath::detail {

Start cold_start(const Model& model, double tau) {
  constexpr Index kFewestRows = 256;
  constexpr Index kSamples = 2048;
  Start start{std::vector<double>(model.columns), false};
  if (!model.has_intercept || model.first_penalty < kFewestRows) return start;
  std::vector<double> sample;
  for (Index row = 0; row < model.first_penalty; row += model.first_penalty / kSamples + 1) {
    sample.push_back(model.target[row]);
  }
  const auto quantile = sample.begin() + static_cast<Index>(tau * (count(sample) - 1));
  std::nth_element(sample.begin(), quantile, sample.end());
  start.theta.back() = *quantile;
  return start;
}

Start warm_start(const Model& model, const VectorView& coef, double intercept) {
  require(coef.size == model.shape.features,
          "warm_start must have one coefficient for each column of X");
  require_finite(coef, "warm_start");
  require_finite({&intercept, 1}, "warm_start's intercept");
  Start start{std::vector<double>(model.columns), true};
  for (Index column = 0; column < model.shape.features; ++column) {
    start.theta[column] = coef.values[column] / model.coefficient_unit(column);
  }
  for (const Index column : model.centred_columns) {
    intercept += model.dense.centre[column] * coef.values[column];
  }
  if (model.has_intercept) {
    start.theta.back() = (intercept - model.response_centre) / model.response_unit;
  }
  return start;
}

}  // namespace quantilepath::detail
