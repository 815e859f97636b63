// Recomputing a vertex from the data.
#include "lp/simplex/simplex.hpp"

#include "base/precision_failure.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Simplex::Simplex(const Model& model, Parts parts, Monitor& monitor)
    : model_(model),
      monitor_(monitor),
      basis_(std::move(parts.basis)),
      residuals_(std::move(parts.residuals)),
      multipliers_(std::move(parts.multipliers)),
      direction_(model.columns),
      expansion_(count(basis_->rows())),
      overlap_(model.columns),
      flatness_(model, *basis_, direction_),
      is_aliased_(model.columns) {
  combination_.reserve(model.columns);
  if (!model.plan.has_fine_scales)
    multipliers_->set_slope_tolerance(std::max(kTolerance.flat_slope, kRoundedData));
}

void Simplex::restore(std::vector<Status> status) {
  basis_->restore(status);
  for (Index column = 0; column < model_.columns; ++column) {
    is_aliased_[column] = status[model_.first_artificial + column] == kBasic ? 1 : 0;
  }
  flat_rows_.clear();
  residuals_->states.status = std::move(status);
  theta_.setZero(model_.columns);
}

void Simplex::set_costs(const Costs& costs, Real parameter) {
  costs_ = costs;
  parameter_ = parameter;
  doubtful_pivots_ = 0;
  flat_rows_.clear();
  shift_constant_ = shift_slope_ = Vector();
}

void Simplex::set_status(Index row, Status status) {
  residuals_->states.status[row] = status;
  if (recorder_ != nullptr) recorder_->log(row, status);
}

void Simplex::set_tie_tolerance(double magnitude) {
  if (!(magnitude <= kTolerance.largest_theta))
    throw PrecisionFailure(Cause::kLargeCoefficients, "the coefficients are too large");
  theta_magnitude_ = magnitude;
  residuals_->states.tie = tie_tolerance(magnitude);
  residuals_->states.visible_tie = visible_tie(model_, magnitude);
}

// A vacant position or an aliased column's artificial row never leaves, whatever its multiplier.
Box<Real> Simplex::box_of(Index row) const {
  if (row == kVacant ||
      (model_.is_artificial(row) && is_aliased_[row - model_.first_artificial] != 0)) {
    return {{-kUnbounded, 0}, {kUnbounded, 0}};
  }
  return costs_.of<Real>(model_, row);
}

bool Simplex::is_due_for_recomputation() const {
  constexpr Offset kFewestPivots = 500;
  return has_grown_ || has_doubtful_loss_ ||
         stale_pivots_ > kFewestPivots + model_.first_artificial / 4;
}

void Simplex::recompute() {
  monitor_.look();
  basis_->refine(theta_);
  set_tie_tolerance(largest_magnitude(theta_));
  recomputed_.run(model_, costs_, *basis_, theta_, *residuals_);
  for (const Index row : recomputed_.flipped) set_status(row, states().status[row]);
  residuals_->reset();
  monitor_.look();
  if (recomputed_.is_infeasible) throw LostFeasibility();
  multipliers_->reset(recomputed_.constant_scale, recomputed_.slope_scale);
  // Once the fit interpolates every observation, the gradient has no constant part and so no
  // rounding to cancel. A shift that was left would make breakpoints at a lambda of its own size.
  // In a path in tau, the slope takes it over, so that the multipliers do not jump.
  if (largest_magnitude(recomputed_.gradient_constant) == 0) {
    if (costs_.is_in_tau && parameter_ > 0) shift_slope_ += shift_constant_ / parameter_;
    shift_constant_.setZero();
  }
  solve_multipliers();
  objective_ = recomputed_.objective;
  linear_value_ = recomputed_.linear_value;
  stale_pivots_ = 0;
  has_grown_ = has_doubtful_loss_ = false;
}

// A jump can pass between knots at nearly equal points and hardly move the fit. It is then within
// the tie tolerance whatever its size, although its penalty is not small. The same goes for the
// faint differences of a model with fine scales.
void Simplex::require_no_hidden_penalty(Real parameter) {
  const double hidden = std::exchange(residuals_->states.hidden_penalty, 0);
  const bool may_matter = model_.plan.trend || model_.plan.has_fine_scales;
  if (hidden == 0 || !may_matter || kPrecision == kWidest || parameter >= kInfiniteParameter)
    return;
  const double floor = kGapFloor * model_.mean_weight * model_.first_penalty;
  const double price = costs_.penalty.upper.at(rounded(parameter));
  if (price * hidden > kReturnedLoss * (rounded(objective_.at(parameter)) + floor))
    throw PrecisionFailure(Cause::kUnproved, "a penalty that matters was taken for zero");
}

void Simplex::solve_multipliers() {
  const auto solve = [this](const Vector& gradient, const Vector& shift,
                            Real Affine<Real>::* part) {
    return basis_->multipliers(shift.size() == 0 ? gradient : gradient + shift,
                               [this, part](Index row) { return nonbasic_multiplier(row).*part; });
  };
  const Vector constant =
      solve(recomputed_.gradient_constant, shift_constant_, &Affine<Real>::constant);
  const Vector slope = solve(recomputed_.gradient_slope, shift_slope_, &Affine<Real>::slope);
  if (!std::isfinite(rounded(constant.sum() + slope.sum()))) {
    throw PrecisionFailure(Cause::kLargeMultipliers, "the multipliers overflow");
  }
  basic_observations_ = 0;
  for (Index position = 0; position < count(constant); ++position) {
    const Index row = basis_->rows()[position];
    multipliers_->set_value(position, {constant[position], slope[position]});
    multipliers_->set_box(position, box_of(row));
    if (row != kVacant && model_.is_observation(row)) ++basic_observations_;
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
