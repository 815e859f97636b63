#pragma once

#include <vector>

#include "least_squares/design.hpp"
#include "least_squares/working_set.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// In the model's units.
struct Certificate {
  Vector residual;
  Vector multipliers;  // from the first penalty on
  double gap = 0;
  double violation = 0;
};

// Works out the KKT conditions at theta from the data; throws Trouble unless they hold.
Certificate verify(const Model& model, const Design& design, WorkingSet& working,
                   const std::vector<Status>& status, const Vector& theta, Real lambda);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
