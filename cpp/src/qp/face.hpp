#pragma once

#include <vector>

#include "qp/factored_face.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A vector that is affine in lambda.
struct Line {
  [[nodiscard]] Vector at(Real lambda) const { return base + lambda * slope; }

  Vector base, slope;
};

// The minimiser of the squared loss on a face, as a line in lambda. Each change of the working set
// moves the line along the one direction that the face gains or loses.
class Face : public FactoredFace {
 public:
  // The face starts as the one point `start`, with all artificial rows held. `sides` has no basic
  // rows.
  Face(const Model& problem, const WeightedColumns& data, const Vector& start,
       std::vector<Status> sides, WorkingSet rows);

  // Whether the loss falls along the edge, towards that side of its row, by more than rounding.
  [[nodiscard]] bool descends(const Edge& edge, Status side) const;

  // Each takes a row out of the working set, or puts one in, or both.
  void release(const Edge& edge, Status side);
  void bind(Index row);
  void swap(const Edge& flat_edge, Status side, Index entering);

  // Recomputes the line from the data, by a Newton step.
  void refine();
  [[nodiscard]] bool is_fresh() const { return is_fresh_; }

  // The working rows' multipliers, by position.
  [[nodiscard]] Line multipliers();
  // A multiplier's base below this is rounding. Above it, `descends` decides.
  [[nodiscard]] double multiplier_noise() const;

  Line theta, residual;

 private:
  void move(const Vector& direction, const Vector& fitted, Real base_step, Real slope_step);

  bool is_fresh_ = false;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
