// Setting up a vertex, and recomputing it from the data.
#include "simplex/simplex.hpp"

#include "numeric/rows.hpp"
#include "numeric/trouble.hpp"
#include "simplex/assemble.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Simplex::Simplex(const Model& model, Monitor& monitor)
    : model_(model),
      monitor_(monitor),
      basis_(make_basis(model)),
      residuals_(make_residuals(model)),
 multipliers_(make_multipliers(model, count(basis_->rows()))), direction_(model.columns), expansion_(count(basis_->rows())),
      overlap_(model.columns) {
  combination_.reserve(model.columns);
}

void Simplex::start_at(Vector theta, const Costs& costs, bool is_warm) {
  theta_ = std::move(theta);
  set_tie_tolerance(largest_magnitude(theta_));
  RowStates& states = residuals_->states;
  states.status.assign(model_.rows, kIdle);
  // Tied observations start on sides that balance; `refresh` corrects all the others.
  const double upper_share = 1 - model_.tau;
  for (Index row = 0; row < model_.first_penalty; ++row) {
    const Status side = states.random.uniform() < upper_share ? kUpper : kLower;
    states.status[row] = model_.weight[row] > 0 ? side : kIdle;
  }

  std::vector<Index> tight;
  const bool seeks_observations = is_warm && model_.basis_kind == BasisKind::kSparse;
  for (Index row = seeks_observations ? 0 : model_.first_penalty; row < model_.first_anchor;
       ++row) {
    const Affine<double> width = costs.of<double>(model_, row).width();
    if (width.constant == 0 && width.slope == 0) continue;
    const Real residual = model_.target[row] - dot(model_, row, theta_);
    const bool is_tight = abs(residual) <= states.tie;
    if (is_tight) tight.push_back(row);
    if (model_.is_constraint(row)) {
      states.status[row] = !is_tight && residual > feasibility_tolerance(row) ? kUpper : kLower;
    } else if (!model_.is_observation(row)) {
      states.status[row] = states.random.uniform() < 0.5 ? kUpper : kLower;
    }
  }
  basis_->crash(tight);
  for (const Index row : basis_->rows()) {
 if (row != kVacant) states.status[row] = kBasic;
}
}

void Simplex::restore(std::vector<Status> status) {
  basis_->factorize(basic_rows(status));
  residuals_->states.status = std::move(status);
  theta_.setZero(model_.columns);
}

void Simplex::set_costs(const Costs& costs, Real parameter) {
  costs_ = costs;
  parameter_ = parameter;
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

double Simplex::feasibility_tolerance(Index row) const {
  return wrong_side_tolerance() + kFeasibility * term_size(model_, row, theta_);
}

bool Simplex::is_due_for_refresh() const {
  constexpr Offset kFewestPivots = 500;
  return stale_pivots_ > kFewestPivots + model_.first_anchor / 4;
}

void Simplex::refresh() {
  monitor_.look(); QP_COUNT(6,1);
  basis_->refine(theta_);
  set_tie_tolerance(largest_magnitude(theta_));
  survey_rows();
  residuals_->reset();
  solve_multipliers();
  objective_ = survey_.objective;
  stale_pivots_ = 0;
}

void Simplex::survey_rows() {
  RowStates& states = residuals_->states;
  survey_.gradient_constant.setZero(model_.columns);
  survey_.gradient_slope.setZero(model_.columns);
  survey_.tied_loss = survey_.infeasibility = 0;
  Affine<Real> objective;
  Index flips = 0;
  double squares = 0;
  double largest_slope = 0;
  for (Index row = 0; row < model_.first_anchor; ++row) {
    Status side = states.status[row];
    states.slack[row] = 0;
    if (!is_nonbasic(side)) {
      if (model_.is_structural(row)) residuals_->set_tied(row, false);
      continue;
    }
    const auto [residual, tie_scale] = model_.is_observation(row) ? Residual{model_.target[row] - dot(model_, row, theta_)} : basis_->structural_residual(row, theta_);
    const double tie = states.tie * tie_scale;
    double allowed = wrong_side_tolerance() * tie_scale;
    if (model_.is_constraint(row) && side == kLower && residual > tie) {
      allowed = feasibility_tolerance(row);
      if (residual > allowed && costs_.constraint.upper.constant == kUnbounded) {
        throw Trouble("a constraint is no longer met");
      }
      survey_.infeasibility =
          std::max(survey_.infeasibility, kFeasibility * rounded(residual) / allowed);
    }
    if (residual * static_cast<double>(side) < -allowed) {
      side = opposite(side);
      set_status(row, side);
      ++flips;
    }

    const Affine<Real> multiplier = nonbasic_multiplier(row);
    if (multiplier.constant != 0)
      add_row(model_, row, multiplier.constant, survey_.gradient_constant);
    if (multiplier.slope != 0) add_row(model_, row, multiplier.slope, survey_.gradient_slope);
    squares += rounded(multiplier.constant) * rounded(multiplier.constant);
    largest_slope = std::max(largest_slope, std::abs(rounded(multiplier.slope)));
    if (const Real slack = residual * static_cast<double>(side); slack > tie) {
      states.slack[row] = slack;
      objective.constant += multiplier.constant * residual;
      objective.slope += multiplier.slope * residual;
    } else {
      states.slack[row] = states.infinitesimal();
      if (model_.is_observation(row))
        survey_.tied_loss += model_.weight[row] * rounded(abs(residual));
    }
    if (model_.is_structural(row)) residuals_->set_tied(row, states.slack[row] <= states.visible_tie * tie_scale);
  }
  survey_.objective = objective;
  survey_.flips = flips;
  multipliers_->reset(
      std::max({1.0, std::sqrt(squares), largest_magnitude(survey_.gradient_constant)}),
      std::max(largest_slope, largest_magnitude(survey_.gradient_slope)));
}

void Simplex::solve_multipliers() {
  const auto solve = [this](const Vector& gradient, Real Affine<Real>::* part) {
    return basis_->multipliers(gradient, [this, part](Index row) {
      return is_nonbasic(states().status[row]) ? nonbasic_multiplier(row).*part : 0;
    });
  };
  const Vector constant = solve(survey_.gradient_constant, &Affine<Real>::constant);
  const Vector slope = solve(survey_.gradient_slope, &Affine<Real>::slope);
  if (!std::isfinite(rounded(constant.sum() + slope.sum()))) throw Trouble("the multipliers overflow");
  basic_observations_ = 0;
  for (Index position = 0; position < count(constant); ++position) {
    const Index row = basis_->rows()[position];
    multipliers_->set_value(position, {constant[position], slope[position]});
    multipliers_->set_box(position, row == kVacant ? Box<Real>{{-kUnbounded, 0}, {kUnbounded, 0}} : costs_.of<Real>(model_, row));
    if (row != kVacant && model_.is_observation(row)) ++basic_observations_;
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
