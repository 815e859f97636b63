#include "qp/sparse/crossover.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// A residual of a few roundings of the row's terms.
constexpr double kSettled = kSquaresNoise / 32;

// Returns false if the steps do not bring the tight rows down to rounding error.
bool solve_on_face(const Model& model, NewtonSystem& system, Real lambda, PrimalDual& point,
                   Monitor& monitor) {
  constexpr int kMostSteps = 12;
  const Index terms = count(point.multipliers);
  const Status* status = point.status.data() + model.first_penalty;
  Vector stiffness(terms);
  for (Index at = 0; at < terms; ++at) {
    stiffness[at] = status[at] == kBasic ? NewtonSystem::kGreatestStiffness : 0;
    if (status[at] == kBasic) continue;
    point.multipliers[at] = lambda * price(model, model.first_penalty + at) * sign_of(status[at]);
  }
  system.factorize(stiffness, monitor);
  Vector misses(terms);
  bool has_moved = true;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    monitor.look();
    const RowSizes sizes(model, point.theta);
    bool is_on_face = true;
    for (Index at = 0; at < terms; ++at) {
      const Index row = model.first_penalty + at;
      misses[at] = status[at] == kBasic ? residual_of(model, row, point.theta) : Real{0};
      // Dependent rows cannot all shed their rounding errors, and would trade multipliers for ever.
      if (abs(misses[at]) <= kSettled * sizes.of_residual(row)) misses[at] = 0;
      is_on_face &= misses[at] == 0;
    }
    if (is_on_face && !has_moved) return true;
    const Vector step = system.solve(system.imbalance(point.theta, point.multipliers), misses);
    point.theta += step;
    point.multipliers += misses;
    for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
      if (point.status[row] == kBasic) meet_unit_row(model, row, 1, point.theta);
    }
    flush_to_zero(model, point.theta);
    has_moved = !(largest_magnitude(step) <=
                  kDoubleTolerances.squares_tie * (1 + largest_magnitude(point.theta)));
  }
  return false;
}

// Returns the number of rows whose status has changed.
Index correct_statuses(const Model& model, Real lambda, PrimalDual& point) {
  const RowSizes sizes(model, point.theta);
  const double spare = kDoubleTolerances.squares_tie * (1 + largest_magnitude(point.multipliers));
  Index changes = 0;
  for (Index row = model.first_penalty; row < end_of_terms(model); ++row) {
    Status& status = point.status[row];
    const Status before = status;
    const Real limit = lambda * price(model, row);
    if (status == kBasic) {
      const Real multiplier = point.multipliers[row - model.first_penalty];
      const Status side = multiplier > 0 ? kUpper : kLower;
      if (has_bound(model, row, side) && abs(multiplier) > limit + spare) status = side;
    } else if (is_nonbasic(status) && -sign_of(status) * residual_of(model, row, point.theta) >
                                          kSquaresNoise * sizes.of_residual(row)) {
      status = kBasic;
    }
    changes += status != before ? 1 : 0;
  }
  return changes;
}

}  // namespace

bool cross_over(const Model& model, NewtonSystem& system, Real lambda, PrimalDual& point,
                Monitor& monitor) {
  constexpr int kMostRounds = 6;
  Index fewest = model.rows;
  for (int round = 0; round < kMostRounds; ++round) {
    if (!solve_on_face(model, system, lambda, point, monitor)) return false;
    const Index changes = correct_statuses(model, lambda, point);
    if (changes == 0) return true;
    if (changes > 2 * fewest) return false;
    fewest = std::min(fewest, changes);
  }
  return false;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
