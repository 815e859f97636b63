#pragma once

#include <vector>

#include "qp/weighted_columns.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// What a method claims to be the optimum at one lambda, in the model's units.
struct PrimalDual {
  explicit PrimalDual(const Model& model)
      : theta(Vector::Zero(model.columns)),
        multipliers(Vector::Zero(end_of_terms(model) - model.first_penalty)),
        status(model.rows, kIdle) {}

  Vector theta;
  Vector multipliers;          // from the first penalty on
  std::vector<Status> status;  // a row's side, unless it is tight
};

// The point in the user's units, with all that a solution holds but df and the aliased columns.
// Throws PrecisionFailure unless the KKT conditions hold.
Solution proved_solution(const Model& model, const WeightedColumns& observations,
                         const PrimalDual& point, Real lambda);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
