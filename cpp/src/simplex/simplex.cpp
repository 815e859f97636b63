// Recomputing a vertex from the data.
#include "simplex/simplex.hpp"

#include "numeric/rows.hpp"
#include "numeric/trouble.hpp"
#include "simplex/assemble.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Simplex::Simplex(const Model& model, Monitor& monitor)
    : model_(model),
      monitor_(monitor),
      basis_(make_basis(model, monitor)),
      residuals_(make_residuals(model)),
      multipliers_(make_multipliers(model, count(basis_->rows()))),
      direction_(model.columns),
      expansion_(count(basis_->rows())),
      overlap_(model.columns) {
  combination_.reserve(model.columns);
  if (!model.has_fine_scales)
    multipliers_->set_flat_share(std::max(kTolerance.flat_slope, kRoundedData));
}

void Simplex::restore(std::vector<Status> status) {
  basis_->restore(status);
  residuals_->states.status = std::move(status);
  theta_.setZero(model_.columns);
}

void Simplex::set_costs(const Costs& costs, Real parameter) {
  costs_ = costs;
  parameter_ = parameter;
  doubtful_pivots_ = 0;
}

void Simplex::set_status(Index row, Status status) {
  residuals_->states.status[row] = status;
  if (recorder_ != nullptr) recorder_->log(row, status);
}

void Simplex::set_tie_tolerance(double magnitude) {
  if (!(magnitude <= kTolerance.largest_theta)) throw Trouble("the coefficients are too large");
  theta_magnitude_ = magnitude;
  residuals_->states.tie = tie_tolerance(magnitude);
  residuals_->states.visible_tie = visible_tie(model_, magnitude);
}

void Simplex::require_representable() const {
  if (!kIsExtended || !model_.has_intercept) return;
  const double response =
      Eigen::Map<const Eigen::VectorXd>(model_.target.data(), model_.first_anchor)
          .lpNorm<Eigen::Infinity>();
  if (kRoundedData * abs(theta_[model_.shape.features]) > 1 + response) {
    throw Trouble(
        "columns of X repeat the intercept but for rounding; leave it or one of them out");
  }
}

bool Simplex::is_due_for_refresh() const {
  constexpr Offset kFewestPivots = 500;
  return has_grown_ || stale_pivots_ > kFewestPivots + model_.first_anchor / 4;
}

void Simplex::refresh() {
  monitor_.look();
  basis_->refine(theta_);
  set_tie_tolerance(largest_magnitude(theta_));
  survey_.run(model_, costs_, *basis_, theta_, *residuals_);
  for (const Index row : survey_.flipped) set_status(row, states().status[row]);
  residuals_->reset();
  monitor_.look();
  if (survey_.is_infeasible) throw LostFeasibility("a constraint is no longer met");
  multipliers_->reset(survey_.constant_scale, survey_.slope_scale);
  solve_multipliers();
  objective_ = survey_.objective;
  stale_pivots_ = 0;
  has_grown_ = false;
}

void Simplex::solve_multipliers() {
  const auto solve = [this](const Vector& gradient, Real Affine<Real>::* part) {
    return basis_->multipliers(gradient,
                               [this, part](Index row) { return nonbasic_multiplier(row).*part; });
  };
  const Vector constant = solve(survey_.gradient_constant, &Affine<Real>::constant);
  const Vector slope = solve(survey_.gradient_slope, &Affine<Real>::slope);
  if (!std::isfinite(rounded(constant.sum() + slope.sum()))) {
    throw Trouble("the multipliers overflow");
  }
  basic_observations_ = 0;
  for (Index position = 0; position < count(constant); ++position) {
    const Index row = basis_->rows()[position];
    multipliers_->set_value(position, {constant[position], slope[position]});
    multipliers_->set_box(position, row == kVacant ? Box<Real>{{-kUnbounded, 0}, {kUnbounded, 0}}
                                                   : costs_.of<Real>(model_, row));
    if (row != kVacant && model_.is_observation(row)) ++basic_observations_;
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
