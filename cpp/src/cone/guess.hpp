#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "cone/central_path.hpp"

namespace quantilepath::detail::cone {

// A point near the optimum at `lambda`, and how near it should be. It lies on the line through the
// last two neighbours, if there are two.
std::pair<Point, Approach> guess_from(const ConeProblem& problem, double lambda,
                                      const std::vector<Neighbour>& neighbours);

// For a tall X, a far better guess than a cold one: the optimum on a random sample of the rows.
std::optional<std::pair<Point, Approach>> guess_by_sample(const ConeProblem& problem,
                                                          const Conditions& whole,
                                                          Monitor& monitor);

}  // namespace quantilepath::detail::cone
