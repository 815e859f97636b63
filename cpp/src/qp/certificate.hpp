#pragma once

#include <vector>

#include "qp/weighted_columns.hpp"
#include "qp/working_set.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The residuals and multipliers that prove a point optimal, in the model's units.
struct Certificate {
  Vector residual;
  Vector multipliers;  // from the first penalty on
  double gap = 0;
  double violation = 0;
};

// The differentiable part of an objective, at some point.
struct SmoothPart {
  Vector residual;  // the loss's slope in each weighted fitted value, with its sign changed
  Vector descent;   // the gradient, with its sign changed
  Real value;
};

// Works out the KKT conditions at theta from the data; throws PrecisionFailure unless they hold.
Certificate verify(const Model& model, const WeightedColumns& observations, WorkingSet& working,
                   const std::vector<Status>& status, const Vector& theta, Real lambda);
// The same, with another smooth part in the place of the squared loss.
Certificate verify(const Model& model, const WeightedColumns& observations, WorkingSet& working,
                   const std::vector<Status>& status, const Vector& theta, Real lambda,
                   const SmoothPart& smooth);
// The squared loss again, for a method that has worked out the multipliers itself.
Certificate verify(const Model& model, const WeightedColumns& observations,
                   const Vector& multipliers, const std::vector<Status>& status,
                   const Vector& theta, Real lambda);

// The user's coefficients in the model's units, with the best intercept for them.
Vector theta_of(const Model& model, const WeightedColumns& observations, const VectorView& coef);
// Throws PrecisionFailure unless `given` has the fitted values of theta, but for its rounding.
void verify_same_fit(const WeightedColumns& observations, const Vector& theta, const Vector& given);

// The sets and the certificate, in the user's units.
Solution solution_of(const Model& model, const WeightedColumns& observations, const Vector& theta,
                     const Certificate& proof);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
