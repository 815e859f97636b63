#pragma once

#include <memory>
#include <vector>

#include "qp/curved_face.hpp"
#include "qp/smooth_point.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The state of a primal active-set method for a smooth objective: a feasible point, on a face.
// It changes the working set, and leaves the choice of moves within the face to its user.
class ActiveSet {
 public:
  ActiveSet(const Model& problem, smooth::Loss loss, const Returned& start);

  // Call this first. Lambda is in the model's units.
  void set_lambda(double value);
  // Works out the loss and its gradient from the data, free of the rounding of earlier moves.
  void recompute();
  // Gives the face the Hessian of the present point.
  void renew_hessian();

  [[nodiscard]] bool has_ridge() const { return !model.ridge.empty(); }
  // With the ridge. Tight rows count as exact zeros.
  [[nodiscard]] double penalty() const;
  // The gradient of the whole objective on the face, with its sign changed.
  [[nodiscard]] Vector descent() const;

  // Moves along a direction within the face, in which the objective falls at the rate `fall`. A row
  // that blocks the way joins the working set.
  void move(const Vector& direction, double fall);
  // Takes a batch of rows out of the working set, and returns whether it found any. Flat and
  // delicate edges wait until the face is solved.
  bool release_violated_rows(bool is_solved);

  const Model& model;
  const WeightedColumns observations;
  SmoothPoint point;
  std::unique_ptr<CurvedFace> face;
  double lambda = 0;
  Monitor monitor{{}};
  std::vector<std::int64_t> aliased;
  Offset pivots = 0;
  bool is_exact = false;  // whether the point has not moved since `recompute`

  // Newton's decrement is the length of the gradient under the inverse Hessian, and its square is
  // twice what is left to gain. A face is solved once that is within `tolerance`, and no slope is
  // above `negligible_slope`.
  double root_objective = 0;
  double tolerance = 0;
  double negligible_slope = 0;

 private:
  struct Violation {
    Index row;
    Status side;
    double excess;
  };

  void span_face();
  void measure();
  void arrive_at(Index row);
  bool slide(const Edge& edge, Status side);
  [[nodiscard]] bool can_leave(Index row, Status side) const;
  [[nodiscard]] std::vector<Violation> violations(double share, double doubt, bool by_index);
  [[nodiscard]] double fall_along(const Edge& edge, Status side) const;

  double residual_norm_ = 0;
  bool is_fully_correlated_ = false;  // otherwise only the free columns are
  Index stalls_ = 0;                  // searches for violated rows since the point last moved
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
