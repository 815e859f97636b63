#include "qp/ridge/rounding.hpp"

#include <limits>

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// A ridge leaves tiny coefficients that matter, so they are taken for ties only where a row that
// joins several columns, or a centre, calls for it.
Rounding::Rounding(const Data& data) : data_(data), model_(data.model), coefficients_(model_) {
  if (!model_.penalty_center.empty()) relative_tie_ = kUnseen;
  for (Index row = model_.first_penalty; row < model_.first_artificial; ++row) {
    if (model_.entries(row) > 1) relative_tie_ = data.noise;
  }
}

void Rounding::update(const Vector& theta, double tie) {
  coefficients_.note_all_changed();
  update(theta, {}, tie);
}

void Rounding::update(const Vector& theta, const std::vector<Index>& changed, double tie) {
  for (const Index column : changed) coefficients_.note_change(column);
  if (relative_tie_ > 0) {
    tie = std::max({tie, kUnseen * largest_magnitude(theta),
                    relative_tie_ * largest_magnitude(theta.head(model_.shape.features))});
  }
  coefficients_.update(theta, tie, nullptr);
  coefficients_.clear();
  intercept_ = intercept_of(model_, theta, coefficients_.values(), tie);
}

bool Rounding::can_change(double loss) const {
  const double total_weight = model_.mean_weight * model_.first_penalty;
  return rounding_of_fit(model_, returned()) * total_weight >
         kReturnedLoss * loss + kRoundedData * total_weight;
}

double Rounding::measured_loss(double exact) const {
  const std::vector<double> residuals = returned_residuals(model_, returned());
  double loss = 0;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    loss += rounded(data_.cost(row, residuals[row]));
  }
  const double floor = kGapFloor * model_.mean_weight * model_.first_penalty;
  if (loss - exact > kSpoiledLoss * (exact + floor))
    throw PrecisionFailure(Cause::kLargeCoefficients, "rounding the coefficients spoils the loss");
  return loss;
}

void Rounding::check(const Vector& theta) const {
  constexpr double kLargestCancellation =
      1e10;  // the ratio of the coefficients to the fitted values
  const double size = largest_magnitude(theta);
  if (size > kLargestCancellation &&
      size > kLargestCancellation *
                 largest_magnitude(data_.products(theta).head(model_.first_penalty))) {
    throw PrecisionFailure(Cause::kLargeCoefficients,
                           "the optimum needs coefficients that cancel beyond double precision");
  }
  // Coefficients that should be zero may all be rounding error, and then give no scale.
  const double floor =
      kWrongTies * std::max(data_.noise * size, kIsExtended ? kTolerance.finest_visible : 0);
  if (!(returned_violation(model_, coefficients_.values(),
                           std::min(floor, kFeasibility * model_.least_bound)) <= kCertified)) {
    throw PrecisionFailure(Cause::kLostFeasibility, "the rounded coefficients miss a constraint");
  }
}

Values values_at(const Data& data, const Vector& theta, double tie, const Iterate* face) {
  const Model& model = data.model;
  const Vector products = data.products(theta);
  Real loss = 0;
  Real penalty = 0;
  for (Index row = 0; row < model.first_constraint; ++row) {
    const Real residual = model.target[row] - products[row];
    if (abs(residual) <= tie || (face != nullptr && face->status[row] == kBasic)) continue;
    (model.is_observation(row) ? loss : penalty) += data.cost(row, residual);
  }
  return {rounded(loss), rounded(data.linear.dot(theta)), rounded(penalty)};
}

// A difference is tight only to the rounding of theta, which near the top of a path can be most of
// the penalty. Rows over uneven points stand for exact ones, so their penalty is not measured.
double l1_penalty_of(const Model& model, const std::vector<double>& coef, double unrounded) {
  const bool has_only_unit_rows = model.design.points.empty();
  if (has_only_unit_rows || !model.plan.tails.empty() || model.plan.trend) return unrounded;
  Vector theta = Vector::Zero(model.columns);
  for (Index column = 0; column < count(coef); ++column)
    theta[column] = coef[column] / model.coefficient_unit(column);
  double penalty = 0;
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    const double residual = std::abs(rounded(model.target[row] - dot(model, row, theta)));
    if (residual > kRoundedEntry * term_size(model, row, theta))
      penalty += model.weight[row] * residual;
  }
  return penalty;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
