#include "lp/engine/certificate.hpp"

#include "base/precision_failure.hpp"
#include "lp/engine/boundary.hpp"
#include "lp/engine/coefficients.hpp"
#include "lp/engine/degrees_of_freedom.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// A vertex that is optimal at an infinite parameter is optimal from its breakpoint up, so twice
// that breakpoint can stand for infinity.
Real finite_parameter(Simplex& simplex, ColumnScreen& screen) {
  if (simplex.parameter() < kInfiniteParameter) return simplex.parameter();
  screen.price(Pricing::kBreakpoint, simplex.parameter());
  for (auto leaving = simplex.multipliers().best(); leaving;
       leaving = simplex.multipliers().best()) {
    if (simplex.open_edge(*leaving, 0) == Verdict::kLeaves) {
      return 2 * simplex.multipliers().score(leaving->position);
    }
  }
  return 1;
}

// A breakpoint is known only to rounding error, and a steep multiplier can pass its bound within
// that error. This finds a parameter next to the given one at which every multiplier is in its box.
Real feasible_parameter(Simplex& simplex, Real parameter) {
  Real found = parameter;
  for (Index position = 0; position < count(simplex.basis().rows()); ++position) {
    for (const Status side : {kLower, kUpper}) {
      const Affine<Real> excess = simplex.multipliers().towards(position, side).excess;
      const Real over = excess.at(parameter);
      if (over > simplex.multipliers().tolerance(parameter, position) &&
          over < kBlurredParameter * parameter * abs(excess.slope)) {
        const Real root = -excess.constant / excess.slope;
        if (abs(root - parameter) > abs(found - parameter)) found = root;
      }
    }
  }
  return found;
}

void store_multiplier(const Model& model, Index row, double multiplier, Solution& solution) {
  multiplier *= model.weight_unit;
  if (model.is_observation(row)) {
    solution.observation_multipliers[row] = multiplier;
    return;
  }
  multiplier /= model.design.row_unit(row);
  if (row < model.first_constraint) {
    solution.penalty_multipliers[row - model.first_penalty] = 0 - multiplier;
  } else if (row < model.first_equality) {
    solution.inequality_multipliers[row - model.first_constraint] = multiplier;
  } else {
    const Index index = row - model.first_equality;
    solution.equality_multipliers[index % model.shape.equalities] +=
        index < model.shape.equalities ? multiplier : -multiplier;
  }
}

// Fills in the multipliers, each within its box, and measures how well they prove optimality.
void prove(Simplex& simplex, Real parameter, Real wanted, Solution& solution) {
  // Scaling all the multipliers keeps them stationary, and brings them within the wanted boxes.
  const Real shrink = parameter > wanted ? wanted / parameter : 1;
  const Model& model = simplex.model();
  const Recomputation& recomputed = simplex.recomputed();
  solution.observation_multipliers.resize(model.shape.observations);
  solution.penalty_multipliers.resize(model.shape.penalties);
  solution.inequality_multipliers.resize(model.shape.inequalities);
  solution.equality_multipliers.resize(model.shape.equalities);

  Real dual = 0;
  double terms = recomputed.linear_terms;
  double total = 0;
  double largest = largest_magnitude(linear_gradient(model));
  const auto count_row = [&](Index row, Real multiplier) {
    multiplier *= shrink;
    const double size = std::abs(rounded(multiplier));
    dual += multiplier * model.target[row];
    terms += size * std::abs(model.target[row]);
    total += model.is_observation(row) ? model.weight[row] : 0;
    largest = std::max(largest, size);
    store_multiplier(model, row, rounded(multiplier), solution);
  };
  for (Index row = 0; row < model.first_artificial; ++row) {
    if (const Status status = simplex.states().status[row]; status != kBasic && status != kIdle) {
      count_row(row, simplex.nonbasic_multiplier(row).at(parameter));
    }
  }
  // Columns that repeat others but for rounding can be balanced only to that rounding.
  const Vector shift = simplex.gradient_shift(parameter);
  dual += shift.dot(simplex.theta());
  Vector stationarity =
      recomputed.gradient_constant + recomputed.gradient_slope * parameter + shift;
  double basic_loss = 0;
  double excess = 0;  // the most by which a multiplier had to be moved, beyond its own rounding
  for (Index position = 0; position < count(simplex.basis().rows()); ++position) {
    const Index row = simplex.basis().rows()[position];
    if (row == kVacant || model.is_artificial(row)) continue;
    const Box<Real> box = simplex.multipliers().box(position);
    const Real value = simplex.multipliers().value(position).at(parameter);
    const Real multiplier = std::clamp(value, box.lower.at(parameter), box.upper.at(parameter));
    excess = std::max(excess, rounded(abs(value - multiplier) - kCertified * abs(multiplier)) -
                                  simplex.multipliers().tolerance(parameter, position));
    count_row(row, multiplier);
    add_row(model, row, multiplier, stationarity);
    if (model.is_observation(row)) {
      basic_loss +=
          model.weight[row] * rounded(abs(model.target[row] - dot(model, row, simplex.theta())));
    }
  }

  const Real primal = recomputed.objective.at(wanted);
  // The loss shrinks with min(tau, 1 - tau), so below 0.01 the floor of the gap's denominator
  // shrinks with it.
  const double tau = simplex.costs().is_in_tau ? rounded(parameter) : model.tau;
  const double level_factor = std::clamp(100 * std::min(tau, 1 - tau), kLeastLevel, 1.0);
  const double floor =
      kGapFloor * (terms + level_factor * total * (1 + largest_magnitude(simplex.theta())));
  // A linear term can cancel the rest of the objective, so the gap is relative to both parts.
  const Real size = abs(primal - recomputed.linear_value) + abs(recomputed.linear_value);
  solution.gap = (rounded(abs(primal - dual)) + recomputed.degenerate_loss + basic_loss) /
                 (rounded(size) + floor);
  solution.violation =
      std::max(recomputed.infeasibility, largest_magnitude(stationarity) / (total + largest));
  // Under a heavy penalty the largest multiplier dwarfs those of the observations, and would hide
  // their imbalance in the violation.
  const bool is_balanced =
      excess <= kCertified * (total + largest_magnitude(linear_gradient(model)));
  if (!(solution.gap <= kCertified && solution.violation <= kCertified && is_balanced)) {
    throw PrecisionFailure(Cause::kUnproved, "the multipliers do not prove the solution optimal");
  }
}

// Lists 𝓔 (the interpolated observations), 𝓐 (the penalty rows at zero) and 𝓑 (the binding
// inequalities). The other rows add up to the loss and the penalty.
void list_sets(Simplex& simplex, Solution& solution) {
  const Model& model = simplex.model();
  const RowStates& states = simplex.states();
  Real loss = 0;
  solution.interpolated.reserve(simplex.basic_observations());
  for (Index row = 0; row < model.first_penalty; ++row) {
    if (simplex.residuals().is_tight(row)) {
      solution.interpolated.push_back(row);
    } else {
      loss += states.slack[row] * abs(simplex.nonbasic_multiplier(row).at(simplex.parameter()));
    }
  }
  Real penalty = 0;
  solution.penalty_by_row.resize(model.shape.penalties);
  for (Index row = model.first_penalty; row < model.first_constraint; ++row) {
    // An idle row is empty, or has no cost at lambda = 0.
    const Real size = states.status[row] == kIdle
                          ? abs(model.target[row] - dot(model, row, simplex.theta()))
                          : states.slack[row];
    if (states.status[row] == kIdle ? size <= states.tie : simplex.residuals().is_tight(row)) {
      solution.zero_penalty_rows.push_back(row - model.first_penalty);
    } else {
      penalty += size * model.design.row_unit(row);
      solution.penalty_by_row[row - model.first_penalty] =
          rounded(size) * model.design.row_unit(row) * model.response_unit;
    }
  }
  for (Index row = model.first_constraint; row < model.first_equality; ++row) {
    if (simplex.residuals().is_tight(row)) {
      solution.binding_inequalities.push_back(row - model.first_constraint);
    }
  }
  for (Index column = 0; column < model.shape.features; ++column) {
    if (states.status[model.first_artificial + column] == kBasic)
      solution.aliased.push_back(column);
  }
  solution.loss = rounded(loss) * model.loss_unit();
  solution.penalty = rounded(penalty) * model.response_unit;
}

}  // namespace

Solution certify(Simplex& simplex, ColumnScreen& screen, double wanted) {
  Solution solution;
  const Real parameter = finite_parameter(simplex, screen);
  if (simplex.multipliers().has_snapped()) simplex.recompute();
  simplex.require_no_hidden_penalty(parameter);
  simplex.cancel_flat_noise(parameter, kFeasibility * simplex.multipliers().constant_scale());
  prove(simplex, feasible_parameter(simplex, parameter), smaller(parameter, wanted), solution);
  list_sets(simplex, solution);
  Coefficients coefficients(simplex.model());
  coefficients.update(simplex.theta(), simplex.states().visible_tie, &simplex.residuals());
  solution.coef = coefficients.values();
  solution.intercept =
      intercept_of(simplex.model(), simplex.theta(), solution.coef, simplex.states().visible_tie);
  const Returned returned{solution.coef, solution.intercept};
  Boundary boundary(simplex);
  boundary.check(returned);
  const double unit = simplex.model().loss_unit();
  solution.loss = unit * boundary.loss_of(returned, solution.loss / unit, parameter);
  solution.linear = unit * rounded(simplex.linear_value());
  solution.df = DegreesOfFreedom(simplex).degrees();
  solution.pivots = simplex.pivots();
  return solution;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
