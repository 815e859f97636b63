#include "qp/certificate.hpp"

#include "base/precision_failure.hpp"
#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

namespace {

// What the errors in the KKT conditions are measured against.
struct Sizes {
  Sizes(const Model& model, const WeightedColumns& observations, const Vector& theta,
        double residual_norm)
      : data(observations.response_norm + residual_norm),
        terms(std::max(
            observations.response_norm,
            observations.term_size(theta) * (kSquaresNoise / kDoubleTolerances.squares_noise))),
        gradient((residual_norm + kResidualFloor * data + kGapFloor * terms) *
                 observations.norms.maxCoeff()) {
    // Columns that repeat others but for rounding can be balanced only to that rounding.
    gradient += residual_norm * observations.norms.maxCoeff() *
                DataRounding(model).of_any_direction() / kCertified;
  }

  double data;
  double terms;  // the size of the residuals' terms, which sets their rounding
  double gradient;
};

SmoothPart squared_loss(const WeightedColumns& observations, const Vector& theta, Real lambda) {
  Vector residual = observations.response - observations.times(theta);
  // A perfect fit needs no multipliers, and those that come from its rounding error prove nothing.
  if (lambda == 0 &&
      residual.norm() <= kDoubleTolerances.squares_tie * (observations.response_norm + 1)) {
    residual.setZero();
  }
  return {residual, observations.correlations(residual), residual.squaredNorm() / 2};
}

// A row whose edge is flat stays in the working set, though the rounding of the data may have put
// its multiplier out of bounds. This brings such a multiplier back, by a change of the gradient
// that is no larger than that rounding. `basic` holds the multipliers by position.
void undo_flat_violations(const Model& model, WorkingSet& working, Real lambda, double rounding,
                          Vector& basic) {
  constexpr int kMostRows = 8;
  for (Index at = 0, left = kMostRows; at < model.columns && left > 0; ++at) {
    const Index row = working.rows()[at];
    const Status side = basic[at] > 0 ? kUpper : kLower;
    if (model.is_artificial(row) || !has_bound(model, row, side)) continue;
    const Real limit = lambda * price(model, row);
    const Real excess = abs(basic[at]) - limit;
    if (excess <= kCertified * limit + rounding) continue;
    --left;
    const Vector direction = working.direction(row);
    Index column = 0;
    if (excess > rounding * direction.cwiseAbs().maxCoeff(&column)) continue;
    basic -= sign_of(side) * excess / direction[column] *
             working.solve_transposed_for(Vector::Unit(model.columns, column));
  }
}

// `doubt` is what the caller knows to add to the duality gap.
Certificate check_conditions(const Model& model, const WeightedColumns& observations,
                             const Vector& multipliers, const std::vector<Status>& status,
                             const Vector& theta, Real lambda, const SmoothPart& smooth,
                             Real doubt) {
  Certificate proof;
  proof.residual = smooth.residual;
  proof.multipliers = multipliers;
  const auto note = [&proof](Real error, Real size) {
    if (error > 0) proof.violation = std::max(proof.violation, rounded(error) / rounded(size));
  };

  Vector imbalance = smooth.descent;
  const Sizes size(model, observations, theta, rounded(proof.residual.norm()));
  const double cancelled = kGapFloor * (kSquaresNoise / kDoubleTolerances.squares_noise);
  Vector column_size = Vector::Constant(model.columns, size.gradient);
  double largest_basic = 0;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    if (status[row] != kBasic) continue;
    largest_basic = std::max(largest_basic, abs(rounded(multipliers[row - model.first_penalty])));
  }
  const double multiplier_floor = size.gradient + cancelled * largest_basic;
  const RowSizes sizes(model, theta);
  Real objective = smooth.value;
  Real gap = doubt;
  bool is_feasible = true;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    const Real limit = lambda * price(model, row);
    Real& value = proof.multipliers[row - model.first_penalty];
    for_each_entry(model, row, [&](Index column, Real entry) {
      imbalance[column] += value * entry;
      column_size[column] += cancelled * abs(value * entry);
    });
    if (abs(value) > limit && has_bound(model, row, value > 0 ? kUpper : kLower)) {
      note(abs(value) - limit, limit + multiplier_floor);
      value = value > 0 ? limit : -limit;
    }

    const Real residual = residual_of(model, row, theta);
    if (sizes.is_tied(row, residual)) {
      // At a huge lambda, a jump that is taken for zero may be a real part of the objective.
      if (is_nonbasic(status[row])) gap += limit * abs(residual);
      continue;
    }
    if (!has_bound(model, row, residual > 0 ? kUpper : kLower)) {
      const double terms = term_size(model, row, theta) + kGapFloor * sizes.of_product(row);
      note(abs(residual), terms);
      is_feasible &= abs(residual) <= kFeasibility * terms;
    }
    objective += limit * abs(residual);
    gap += abs(limit * abs(residual) - value * residual);
  }
  for (Index column = 0; column < model.columns; ++column) {
    note(abs(imbalance[column]), column_size[column]);
  }
  gap += abs(imbalance.dot(theta));
  const double floor = kGapFloor * size.terms * (size.data + kResidualFloor * size.terms);
  proof.gap = gap == 0 ? 0 : rounded(gap) / (rounded(objective) + floor);
  if (!(is_feasible && proof.gap <= kCertified && proof.violation <= kCertified &&
        observations.term_size(theta) <= kTolerance.worst_cancellation * (size.data + 1))) {
    throw PrecisionFailure(Cause::kUnproved, "the multipliers do not prove the fit optimal");
  }
  return proof;
}

}  // namespace

Certificate verify(const Model& model, const WeightedColumns& observations, WorkingSet& working,
                   const std::vector<Status>& status, const Vector& theta, Real lambda) {
  return verify(model, observations, working, status, theta, lambda,
                squared_loss(observations, theta, lambda));
}

Certificate verify(const Model& model, const WeightedColumns& observations, WorkingSet& working,
                   const std::vector<Status>& status, const Vector& theta, Real lambda,
                   const SmoothPart& smooth) {
  Vector basic = working.solve_transposed_for(-smooth.descent - lambda * pull_of(model, status));
  if (kIsExtended && !working.is_diagonal()) {
    const double gradient = rounded(smooth.residual.norm()) * observations.norms.maxCoeff();
    undo_flat_violations(model, working, lambda, kRoundedEntry * gradient, basic);
  }
  Vector multipliers(end_of_terms(model) - model.first_penalty);
  Real doubt = 0;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    Real& value = multipliers[row - model.first_penalty];
    value = status[row] == kBasic ? basic[working.position(row)]
                                  : lambda * price(model, row) * sign_of(status[row]);
    // Double precision has rounded the divided differences, and this is what that can change.
    if (!kIsExtended && !model.plan.tails.empty()) {
      doubt += abs(value) * std::numeric_limits<double>::epsilon() * term_size(model, row, theta);
    }
  }
  return check_conditions(model, observations, multipliers, status, theta, lambda, smooth, doubt);
}

Certificate verify(const Model& model, const WeightedColumns& observations,
                   const Vector& multipliers, const std::vector<Status>& status,
                   const Vector& theta, Real lambda) {
  return check_conditions(model, observations, multipliers, status, theta, lambda,
                          squared_loss(observations, theta, lambda), 0);
}

// The intercept is worked out anew: in the user's units, centred columns cost it digits.
Vector theta_of(const Model& model, const WeightedColumns& observations, const VectorView& coef) {
  Vector theta = Vector::Zero(model.columns);
  for (Index column = 0; column < model.shape.features; ++column) {
    theta[column] = coef.values[column] / model.coefficient_unit(column);
  }
  if (model.has_intercept) {
    theta[model.columns - 1] =
        observations.root_weight.dot(observations.response - observations.times(theta)) /
        observations.root_weight.squaredNorm();
  }
  return theta;
}

void verify_same_fit(const WeightedColumns& observations, const Vector& theta,
                     const Vector& given) {
  const double allowed = kCertified * rounded(observations.response.norm()) +
                         kRoundedEntry * observations.term_size(given);
  if (!(observations.times(theta - given).norm() <= allowed)) {
    throw PrecisionFailure(Cause::kUnproved,
                           "the coefficients are not those of the least-squares optimum");
  }
}

Solution solution_of(const Model& model, const WeightedColumns& observations, const Vector& theta,
                     const Certificate& proof) {
  Solution solution;
  solution.gap = proof.gap;
  solution.violation = proof.violation;
  const double tie = observations.rounding_of_residual(theta) * (kSquaresTie / kSquaresNoise);
  for (Index row = 0; row < model.first_penalty; ++row) {
    const Real root = observations.root_weight[row];
    solution.observation_multipliers.push_back(rounded(root * proof.residual[row]) *
                                               model.loss_unit());
    if (root > 0 && abs(proof.residual[row]) <= tie) solution.interpolated.push_back(row);
  }
  const RowSizes sizes(model, theta);
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    const double value = rounded(proof.multipliers[row - model.first_penalty]) * model.loss_unit() /
                         model.design.row_unit(row);
    const bool is_tight = sizes.looks_tied(row, residual_of(model, row, theta));
    if (row < model.first_constraint) {
      solution.penalty_multipliers.push_back(-value);
      if (is_tight) solution.zero_penalty_rows.push_back(row - model.first_penalty);
    } else if (row < model.first_equality) {
      solution.inequality_multipliers.push_back(value);
      if (is_tight) solution.binding_inequalities.push_back(row - model.first_constraint);
    } else {
      solution.equality_multipliers.push_back(value);
    }
  }
  return solution;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
