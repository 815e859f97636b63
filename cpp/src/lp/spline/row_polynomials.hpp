// What each row of a trend is to the two splines of a basis.
//
// The fit is a spline that has a knot at each jump without a basic row, and is held by each basic
// value row. The multipliers z make a spline too: the sum of z_j a_j over the rows so far, applied
// to (y - x)^order as a function of x. It has its knots where the fit is held, and is held at the
// fit's knots.
#pragma once

#include <cstdint>

#include "plan/model.hpp"
#include "rows/polynomial.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

enum class Side : std::uint8_t { kFit, kMultipliers };

inline Index first_point(const Model& model, Index row) {
  return model.design.sparse.indices[model.begin(row)];
}

// The next three give weights on the coefficients of a polynomial about `centre`.

// Applied to the fit, these weights give a value row's divided difference.
Polynomial difference_weights(const Model& model, Index row, double centre);
// Applied to the multipliers' spline, these give the sum of z_j a_j over the earlier rows, applied
// to the monic polynomial that vanishes at this row's inner points. If no other row straddles those
// points, the row's multiplier is that sum divided by its `sum_unit`.
Polynomial sum_weights(const Model& model, Index row, double centre);
// The weights of whichever spline is held at this key: `sum_weights` at a jump, and
// `difference_weights` at a value row.
inline Polynomial value_weights(const Model& model, Index key, double centre) {
  const TrendLayout::Station& station = model.plan.trend->stations[key];
  if (station.degree > model.plan.trend->order) return sum_weights(model, station.row, centre);
  if (station.degree > 0) return difference_weights(model, station.row, centre);
  const Real x = Real{station.centre} - centre;
  return {1, x, x * x, x * x * x};
}

// The monic polynomial whose multiple a knot at this key adds, about the key's centre.
Polynomial knot_polynomial(const Model& model, Index key);

// The row's product with the truncated polynomial that is zero up to its last inner point, and from
// there on is the monic polynomial that vanishes at its inner points.
Real sum_unit(const Model& model, Index row);
// The unit of each row from the first penalty on. A value row is its unit times its divided
// difference, and a jump row is its unit times its jump.
std::vector<Real> penalty_and_constraint_units(const Model& model);
// What a row's tie tolerance is multiplied by, given its unit and the resolution of the spline
// there. No row changes by more than the fit does, since its largest entry is about 1.
inline double tie_scale(Real unit, double resolution) {
  return std::min(std::abs(rounded(unit)) * resolution, 1.0);
}
// A value row with the multiplier 1 adds this factor times its unit times its knot polynomial to
// the multipliers' spline.
inline double knot_factor(Index order, Index degree) {
  const double binomial = degree == 0 || degree == order ? 1 : order;  // up to order 3
  return degree % 2 == 0 ? binomial : -binomial;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
