// A combination of columns that no penalty or constraint touches can be nearly zero without being
// flat, as a spline basis in float32 is beside the intercept. The fit then uses it with huge
// coefficients at every lambda, and every basis of the path is too ill-conditioned for doubles.
//
// Taking that combination v as a variable in the place of one column k gives the same rows in
// well-conditioned coordinates: coef = phi + phi_k (v - e_k). The pivots, losses and penalties of
// the path stay the same, so only its coefficients have to be converted.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "plan/model.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::detail {

// Whether the problem is of a kind that allows the change, and large enough to gain by it.
bool may_change_variables(const Model& model);

// The model's path, from the one that `trace` finds in the new variables. Empty if there is no such
// combination, or if the result cannot be proved on the model itself.
std::optional<Path> trace_in_new_variables(const std::shared_ptr<const Model>& model,
                                           const std::function<Path(const Problem&)>& trace,
                                           const Progress& progress);

}  // namespace quantilepath::detail
