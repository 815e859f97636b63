#pragma once

#include "plan/plan.hpp"

namespace quantilepath::detail {

// Finds the tails of the divided differences. Returns the faintest difference: the least value that
// one of them takes on a polynomial of its degree that changes by about 1 over its whole trend.
double complete_differences(const Design& design, std::vector<Tail>& tails);

// Sets `least_precision` and `has_fine_scales` in a plan whose basis and tails are settled.
void choose_precision(const Programme& programme, double faintest_difference, Plan& plan);

}  // namespace quantilepath::detail
