// What the user gets: coefficients and an intercept, rounded to double precision, in the user's
// units. The solvers certify their own unrounded numbers, and these functions measure what the
// rounding changes.
#pragma once

#include <vector>

#include "plan/model.hpp"

namespace quantilepath::detail {

struct Returned {
  const std::vector<double>& coef;
  double intercept;
};

// The user's intercept, given `high + low`, which is that of the centred columns in the model's
// units. It is worked out from the rounded coefficients, and so makes up for their rounding.
double user_intercept(const Model& model, const std::vector<double>& coef, double high, double low);

// About the most by which rounding the numbers moves a fitted value, in the model's units.
double rounding_of_fit(const Model& model, const Returned& returned);

// The observations' residuals in the model's units, worked out with 31 digits.
std::vector<double> returned_residuals(const Model& model, const Returned& returned);

// The observations' fitted values in the user's units, likewise.
std::vector<double> returned_fitted_values(const Model& model, const Returned& returned);

// The largest amount by which the coefficients miss a constraint, relative to that row's terms. A
// miss of no more than `floor` times the row's entries, in the model's units, counts as none.
double returned_violation(const Model& model, const std::vector<double>& coef, double floor);

}  // namespace quantilepath::detail
