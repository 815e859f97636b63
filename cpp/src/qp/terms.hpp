// The rows of D, C and E, as the squared loss meets them.
//
// With residuals r of the observations, the KKT conditions are X'r + sum_j z_j a_j = 0. A row in
// the working set has status kBasic: its residual is zero and its multiplier z_j is free within its
// bounds. Any other has its multiplier at the bound of its side, or is kIdle: its residual is zero
// and so is its multiplier, until something moves it and it joins the working set. A row with a
// zero residual is tight: the tight penalty rows are the set 𝓐, and the tight inequalities 𝓑.
#pragma once

#include <limits>

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// It stands for an infinite lambda or step in comparisons only: wide arithmetic turns it into NaN.
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kSquaresNoise = kTolerance.squares_noise;
inline constexpr double kSquaresTie = kTolerance.squares_tie;

// The wider precisions resolve what only the rounding of the data has caused. This raises a
// relative tolerance to that level, unless the problem's own scales go so far down.
inline double at_least_data_rounding(const Model& model, double tolerance) {
  return model.plan.has_fine_scales || model.plan.trend ? tolerance
                                                        : std::max(tolerance, kRoundedData);
}

// The end of the rows that the homotopy uses. It takes each equality once, with a multiplier of
// either sign.
inline Index end_of_terms(const Model& model) {
  return model.first_equality + model.shape.equalities;
}

inline bool has_bound(const Model& model, Index row, Status side) {
  return row < model.first_constraint || (row < model.first_equality && side == kLower);
}

// A bound of the multiplier is side * lambda times this.
inline double price(const Model& model, Index row) {
  return row < model.first_constraint ? model.weight[row] : 0;
}

inline Real residual_of(const Model& model, Index row, const Vector& theta) {
  return model.target[row] - dot(model, row, theta);
}

// The lambda at which a violation is gone, if it is `excess` at lambda = 0 and shrinks at `rate`.
inline Real crossing(Real excess, Real rate) { return rate > 0 ? excess / rate : kInfinity; }

// If the row is a unit row, this puts its coefficient exactly on its bound (`target_factor` 1) or
// on zero (`target_factor` 0).
inline void meet_unit_row(const Model& model, Index row, double target_factor, Vector& theta) {
  if (const Index column = model.unit_column(row); column >= 0) {
    theta[column] = pinned_value(model, row) * target_factor;
  }
}

// The sum of z_j a_j over the rows outside the working set, for lambda = 1.
inline Vector pull_of(const Model& model, const std::vector<Status>& status) {
  Vector pull = Vector::Zero(model.columns);
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    if (is_nonbasic(status[row])) add_row(model, row, status[row] * price(model, row), pull);
  }
  return pull;
}

// If all coefficients are as small as rounding error, no tolerance can be relative to their size,
// so they are set to zero.
inline void flush_to_zero(const Model& model, Vector& theta) {
  auto coefficients = theta.head(model.shape.features);
  const double largest = largest_magnitude(coefficients);
  if (largest > kSquaresNoise) return;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (model.target[row] != 0 && largest > kSquaresNoise * abs(model.target[row])) return;
  }
  coefficients.setZero();
}

// The size against which a row's product with a vector counts as rounding. An entry is as uncertain
// as the largest one, in the model's units or in the user's, whichever is stricter.
class RowSizes {
 public:
  RowSizes(const Model& model, const Vector& vector) : model_(model) {
    const auto entries = vector.head(model.shape.features);
    const Eigen::Map<const Eigen::VectorXd> scale(model.design.column_scale.data(),
                                                  model.shape.features);
    largest_ = largest_magnitude(entries);
    largest_for_user_ = largest_magnitude(entries.cast<double>().cwiseProduct(scale));
  }

  [[nodiscard]] double of_product(Index row) const {
    double size = 0;
    for (Offset at = model_.begin(row); at < model_.end(row); ++at) {
      const double scale = model_.design.column_scale[model_.design.sparse.indices[at]];
      size += abs(model_.design.sparse.values[at]) * std::min(largest_, largest_for_user_ / scale);
    }
    return size;
  }
  [[nodiscard]] double of_residual(Index row) const {
    return abs(model_.target[row]) + of_product(row);
  }
  [[nodiscard]] bool is_tied(Index row, Real residual) const {
    return abs(residual) <= kSquaresTie * of_residual(row);
  }
  // Whether the row is reported as tight, in 𝓐 and 𝓑 and in df.
  [[nodiscard]] bool looks_tied(Index row, Real residual) const {
    return abs(residual) <= at_least_data_rounding(model_, kSquaresTie) * of_residual(row);
  }

 private:
  const Model& model_;
  double largest_, largest_for_user_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
