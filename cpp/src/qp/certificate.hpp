#pragma once

#include <vector>

#include "qp/weighted_columns.hpp"
#include "qp/working_set.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The residuals and multipliers that prove a point optimal, in the model's units.
struct Certificate {
  Vector residual;
  Vector multipliers;  // from the first penalty on
  double gap = 0;
  double violation = 0;
};

// Works out the KKT conditions at theta from the data; throws PrecisionFailure unless they hold.
Certificate verify(const Model& model, const WeightedColumns& observations, WorkingSet& working,
                   const std::vector<Status>& status, const Vector& theta, Real lambda);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
