#pragma once

#include "cone/working_sets.hpp"

namespace quantilepath::detail::cone {

// An optimum in the user's units, with its sets and its degrees of freedom.
GroupSolution solution_of(const ConeProblem& problem, const Conditions& whole,
                          const Optimum& optimum, Monitor& monitor);

}  // namespace quantilepath::detail::cone
