#pragma once

#include "least_squares/face.hpp"
#include "model/monitor.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::detail::standard::squares {

// A feasible point of least penalty, as a face of its own. Throws Infeasible if there is none.
Face least_penalty_point(const Problem& problem, const Model& model, const Design& design,
                         const Progress& progress);

// Moves to the face that is optimal for every large lambda: least penalty first, then least loss.
// Returns the aliased columns, whose anchors stay held.
std::vector<std::int64_t> optimise_at_infinity(Face& face, Monitor& monitor);

// More changes of the working set than this, with no change in lambda, are a cycle.
inline Offset most_pivots(const Model& model) {
  return 1000 + Offset{100} * (model.rows - model.first_penalty);
}

}  // namespace quantilepath::detail::standard::squares
