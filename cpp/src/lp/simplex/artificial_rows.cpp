// Artificial rows fill the basis until real rows can replace them. Those that remain hold theta
// fixed along flat directions, and their columns are aliased.
#include "base/precision_failure.hpp"
#include "lp/simplex/simplex.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

void Simplex::release_artificial(Index position) {
  if (is_aliased_[basis_->rows()[position] - model_.first_artificial] != 0) return;
  open_direction(position);
  const Leaving up = multipliers_->towards(position, kUpper);
  Status first_side = multipliers_->descent(up, parameter_) > 0 ? kUpper : kLower;
  // A negligible pivot would leave a basis that magnifies rounding until no edge looks flat. Any
  // vertex will do here, so rows that slow are crossed, or the edge is followed the other way. If
  // both ways are futile, the shorter is taken.
  constexpr double kCrossedRates = 1e-6;
  bool has_refused = false;
  Real shortest_futile = kUnbounded;
  for (const bool takes_any_pivot : {false, true}) {
    if (takes_any_pivot && !has_refused) break;
    for (const Status side : {first_side, opposite(first_side)}) {
      const Leaving leaving = multipliers_->towards(position, side);
      const Real descent = multipliers_->descent(leaving, parameter_);
      const bool is_real = multipliers_->significance(leaving, parameter_) > kDoubtfulViolation &&
                           descent > kDataRounding * multipliers_->constant_scale();
      std::optional<Step> step = ratio_test(leaving, is_real ? descent : 0, takes_any_pivot);
      if (step && step->is_negligible && !takes_any_pivot) {
        has_refused = true;
        step = ratio_test(leaving, descent + kCrossedRates * direction_.largest, false);
      }
      // Only the rounding of the last precision could make a row so slow that it lies this far.
      if (!step ||
          (kPrecision == kWidest && step->length * direction_.largest > kTolerance.largest_theta)) {
        continue;
      }
      const bool is_too_far = is_futile(leaving, *step, parameter_);
      if (takes_any_pivot || !(step->is_negligible || is_too_far)) return pivot(leaving, *step);
      has_refused = true;
      if (is_too_far && step->length < shortest_futile) {
        shortest_futile = step->length;
        first_side = side;
      }
    }
  }
  // The ratio test passes over rates too slow for this precision, but those need not be rounding.
  if (residuals_->moves_an_observation(kRoundedEntry * direction_.largest) &&
      !flatness_.is_flat()) {
    throw PrecisionFailure(Cause::kNearlyRepeatedColumns,
                           "columns of X are distinct, but too close to tell apart");
  }
  hold_last_column(position);
  flat_rows_.clear();
}

// Of the columns that move together along a flat direction, the last is the one held at zero.
void Simplex::hold_last_column(Index position) {
  Index column = -1;
  Real rate = 0;
  for (Index k = 0; k < direction_.size; ++k) {
    if (direction_.columns[k] > column && direction_.columns[k] < model_.shape.features &&
        abs(direction_.values[k]) >
            kDoubleTolerances.smallest_degenerate_pivot * direction_.largest) {
      column = direction_.columns[k];
      rate = direction_.values[k];
    }
  }
  if (column < 0) return;
  move_theta(-theta_[column] / rate);
  theta_[column] = 0;
  const Index artificial = model_.first_artificial + column;
  is_aliased_[column] = 1;
  if (artificial == basis_->rows()[position]) {
    multipliers_->set_box(position, box_of(artificial));
    multipliers_->rescore(position);
    return;
  }
  set_status(basis_->rows()[position], kIdle);
  set_status(artificial, kBasic);
  exchange({position, kUpper, {}}, artificial, {});
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
