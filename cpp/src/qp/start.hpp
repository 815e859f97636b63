#pragma once

#include "base/monitor.hpp"
#include "qp/face.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A feasible point of least penalty, as a face of its own: `vertex`, or zero if that is null.
Face least_penalty_point(const Model& model, const WeightedColumns& observations,
                         const Solution* vertex);

// The whole face of a basis that a path has reached. The artificial rows of `aliased`, and any
// others whose edges are flat, stay held at their values in `point`.
Face restored_face(const Model& model, const WeightedColumns& observations,
                   std::vector<Status> status, const Vector& point,
                   const std::vector<std::int64_t>& aliased, Monitor& monitor);

// Moves to the face that is optimal for every large lambda: least penalty first, then least loss.
// Returns the aliased columns, whose artificial rows stay held.
std::vector<std::int64_t> optimise_at_infinity(Face& face, Monitor& monitor);

// More changes of the working set than this, with no change in lambda, are taken for cycling.
inline Offset most_pivots(const Model& model) {
  return 1000 + Offset{100} * (model.rows - model.first_penalty);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
