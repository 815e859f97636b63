#pragma once

#include "plan/plan.hpp"

namespace quantilepath::detail {

// Finds the tails of the divided differences. Returns the faintest difference: the smallest value
// that any of these rows takes on a polynomial of its degree that changes by about 1 over its whole
// trend. The working precision must be able to tell that value from zero.
double complete_differences(const Design& design, std::vector<Tail>& tails);

// Sets `least_precision` and `has_fine_scales` in a plan whose basis and tails are settled.
// `parameter` is the lambda at which the work begins, in the model's units.
void choose_precision(const Programme& programme, Purpose purpose, double parameter,
                      double faintest_difference, Plan& plan);

}  // namespace quantilepath::detail
