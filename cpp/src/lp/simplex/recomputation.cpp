#include "lp/simplex/recomputation.hpp"

#include "rows/row_chunk.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

double feasibility_floor(const Model& model, const RowStates& states) {
  const double floor = std::min(states.wrong_side(), kFeasibility * model.least_bound);
  return kIsExtended ? std::max(floor, states.visible_tie) : floor;
}

double feasibility_tolerance(const Model& model, Index row, const Vector& theta,
                             const RowStates& states) {
  // A trend's constraints can always be met exactly, and so can a shape beside other rows. One that
  // is missed is taken for tight, and between nearly equal points that miss can hide a real bend.
  const auto is_shape = [&] {
    return !model.plan.tails.empty() && model.target[row] == 0 &&
           model.design.over_points(row).is_divided_difference();
  };
  if (kIsExtended && model.plan.has_fine_scales && (model.plan.trend || is_shape()))
    return feasibility_floor(model, states);
  return feasibility_floor(model, states) + kFeasibility * term_size(model, row, theta);
}

void Recomputation::run(const Model& model, const Costs& costs, const Basis& basis,
                        const Vector& theta, Residuals& residuals) {
  gradient_constant.setZero(model.columns);
  gradient_slope.setZero(model.columns);
  objective = {};
  linear_value = linear_terms = degenerate_loss = infeasibility = slope_scale = squares_ = 0;
  constant_scale = 1;
  flipped.clear();
  is_infeasible = false;
  residuals.states.hidden_penalty = 0;
  if (!residuals.states.superbasic.empty())
    recompute_superbasic_observations(model, theta, residuals.states);
  recompute_observations(model, costs, theta, residuals.states);
  recompute_penalties_and_constraints(model, costs, basis, theta, residuals);
  if (costs.has_linear_term) add_linear_term(model, theta);
  constant_scale =
      std::max({constant_scale, std::sqrt(squares_), largest_magnitude(gradient_constant)});
  slope_scale = std::max(slope_scale, largest_magnitude(gradient_slope));
}

void Recomputation::add_linear_term(const Model& model, const Vector& theta) {
  const Vector gradient = linear_gradient(model);
  gradient_constant -= gradient;
  linear_value = gradient.dot(theta);
  linear_terms = rounded(gradient.cwiseProduct(theta).cwiseAbs().sum());
  objective.constant += linear_value;
  constant_scale = std::max(constant_scale, largest_magnitude(gradient));
}

void Recomputation::recompute_superbasic_observations(const Model& model, const Vector& theta,
                                                      RowStates& states) {
  for (Index row = 0; row < model.first_penalty; ++row) {
    if (states.status[row] != kSuperbasic) continue;
    const Real residual = model.target[row] - dot(model, row, theta);
    if (abs(residual) <= states.wrong_side()) {
      add_row(model, row, states.superbasic[row], gradient_constant);
      degenerate_loss += rounded(model.weight[row] * abs(residual));
    } else {
      states.status[row] = residual > 0 ? kLower : kUpper;  // the wrong one, so that it is flipped
    }
  }
}

void Recomputation::recompute_observations(const Model& model, const Costs& costs,
                                           const Vector& theta, RowStates& states) {
  const Box<double>& box = costs.observation;
  const Real tie = states.tie;
  Array signs;
  for (RowChunk chunk(model, 1, theta); chunk.advance();) {
    const Index size = chunk.size();
    const auto residuals = chunk.residuals();
    Status* status = &states.status[chunk.row(0)];
    Eigen::Map<Array> slacks(&states.slack[chunk.row(0)], size);
    signs.resize(size);
    Offset unclear = 0;
    QUANTILEPATH_INDEPENDENT
    for (Index k = 0; k < size; ++k) {
      signs[k] = sign_of(status[k]);
      slacks[k] = residuals[k] * signs[k];
      unclear += (signs[k] != 0 ? slacks[k] : kUnbounded) <= tie ? 1 : 0;
    }
    for (Index k = 0; unclear > 0 && k < size; ++k) {
      if (slacks[k] > tie || signs[k] == 0) continue;
      if (slacks[k] < -states.wrong_side()) {
        flipped.push_back(chunk.row(k));
        status[k] = opposite(status[k]);
        signs[k] = -signs[k];
        slacks[k] = -slacks[k];
      } else {
        degenerate_loss += rounded(chunk.weights()[k] * abs(slacks[k]));
        slacks[k] = states.perturbation();
      }
    }

    const auto add_part = [&](const auto& lower, const auto& upper, Vector& gradient, Real& value) {
      chunk.factors() = chunk.weights() * (signs.max(Real{0}) * upper - signs.min(Real{0}) * lower);
      chunk.add_to(gradient);
      value +=
          (chunk.factors() * signs * (slacks > Real{kSmallestReal}).select(slacks, Real{0})).sum();
      return rounded(chunk.factors().square().sum());
    };
    if (costs.has_row_levels) {
      squares_ +=
          add_part(chunk.levels() - Real{1}, chunk.levels(), gradient_constant, objective.constant);
    } else if (box.width().constant != 0) {
      squares_ += add_part(Real{box.lower.constant}, Real{box.upper.constant}, gradient_constant,
                           objective.constant);
    }
    if (costs.is_in_tau && add_part(Real{box.lower.slope}, Real{box.upper.slope}, gradient_slope,
                                    objective.slope) > 0) {
      slope_scale = 1;
    }
  }
}

void Recomputation::recompute_penalties_and_constraints(const Model& model, const Costs& costs,
                                                        const Basis& basis, const Vector& theta,
                                                        Residuals& residuals) {
  RowStates& states = residuals.states;
  const double met = std::min(states.tie, feasibility_floor(model, states));
  for (Index row = model.first_penalty; row < model.first_artificial; ++row) {
    Status& side = states.status[row];
    states.slack[row] = 0;
    if (side == kBasic || side == kIdle) {
      residuals.set_degenerate(row, false);
      continue;
    }
    const auto [residual, tie_scale] = basis.penalty_or_constraint_residual(row, theta);
    double allowed = states.wrong_side() * tie_scale;
    if (side == kSuperbasic) {
      residuals.set_degenerate(row, true);
      if (abs(residual) <= allowed) {
        add_row(model, row, states.superbasic_multiplier(row), gradient_constant);
        constant_scale = std::max(constant_scale, std::abs(states.superbasic_multiplier(row)));
        states.hide_penalty(model, row, residual);
        continue;
      }
      side = residual > 0 ? kLower : kUpper;  // the wrong one, so that it is flipped
    }
    if (model.is_constraint(row) && side == kLower && residual > met * tie_scale) {
      allowed = feasibility_tolerance(model, row, theta, states) * tie_scale;
      is_infeasible |= residual > allowed && costs.constraint.upper.constant == kUnbounded;
      infeasibility = std::max(infeasibility, kFeasibility * rounded(residual) / allowed);
    }
    if (residual * sign_of(side) < -allowed) {
      flipped.push_back(row);
      side = opposite(side);
    }

    const Affine<Real> multiplier = costs.of<Real>(model, row).bound(side);
    if (multiplier.constant != 0) add_row(model, row, multiplier.constant, gradient_constant);
    if (multiplier.slope != 0) add_row(model, row, multiplier.slope, gradient_slope);
    squares_ += rounded(multiplier.constant * multiplier.constant);
    slope_scale = std::max(slope_scale, rounded(abs(multiplier.slope)));
    if (const Real slack = residual * sign_of(side); slack > states.tie * tie_scale) {
      states.slack[row] = slack;
      objective.constant += multiplier.constant * residual;
      objective.slope += multiplier.slope * residual;
    } else {
      states.slack[row] = states.perturbation();
    }
    const bool is_degenerate = states.slack[row] <= states.visible_tie * tie_scale;
    residuals.set_degenerate(row, is_degenerate);
    if (is_degenerate) states.hide_penalty(model, row, residual);
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
