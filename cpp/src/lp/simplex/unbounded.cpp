// Rays along which the objective falls without bound. Without a linear term there are none.
#include "base/precision_failure.hpp"
#include "lp/simplex/simplex.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Real Simplex::linear_rate() const {
  Real rate = 0;
  for (Index k = 0; k < direction_.size; ++k) {
    rate += direction_.values[k] * model_.linear[direction_.columns[k]];
  }
  return rate;
}

// The linear term is often a sum of rows of X, as mean returns are. It then has the rounding of
// those rows, even where they have cancelled.
double Simplex::noise_of_linear_rate() const {
  double terms = 0;
  for (Index k = 0; k < direction_.size; ++k) {
    terms += std::abs(model_.linear[direction_.columns[k]]) * direction_.largest;
  }
  return kLeastFall * terms + DataRounding(model_).of_direction(direction_.in_full()) *
                                  model_.mean_weight * model_.first_penalty;
}

// Far along the ray, each row's residual has the sign of its rate, whatever it is now. The slope of
// the objective there is worked out from the data, so that it does not depend on the multipliers.
bool Simplex::is_unbounded(Status side, Real parameter) const {
  if (!costs_.has_linear_term) return false;
  const double orientation = -static_cast<double>(side);
  const Vector ray = Real{orientation} * direction_.in_full();
  const double least_fall = noise_of_linear_rate();
  const double slowest = std::max(least_rate(), kRoundedData * direction_.largest);
  Real slope = orientation * linear_rate();
  for (Index row = 0; row < model_.first_artificial && slope < -least_fall; ++row) {
    const Real rate = -dot(model_, row, ray);
    if (abs(rate) <= slowest) continue;
    slope += rate * costs_.of<Real>(model_, row).bound(rate > 0 ? kUpper : kLower).at(parameter);
  }
  if (!(slope < -least_fall)) return false;
  if (!kIsExtended && slope > -kClearFall / kLeastFall * least_fall)
    throw PrecisionFailure(Cause::kBorderline, "the objective barely falls");
  return true;
}

bool Simplex::is_unbounded_along_aliased_columns() {
  for (Index position = 0; costs_.has_linear_term && position < model_.columns; ++position) {
    if (!model_.is_artificial(basis_->rows()[position])) continue;
    open_direction(position);
    if (is_unbounded(kUpper, parameter_) || is_unbounded(kLower, parameter_)) return true;
  }
  return false;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
