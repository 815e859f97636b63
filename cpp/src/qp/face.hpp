#pragma once

#include <vector>

#include "qp/weighted_columns.hpp"
#include "qp/working_set.hpp"
#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A vector that is affine in lambda.
struct Line {
  [[nodiscard]] Vector at(Real lambda) const { return base + lambda * slope; }

  Vector base, slope;
};

// A direction that leaves the face, with fitted values orthogonal to those of every move within it.
struct Edge {
  Index row = -1;     // the row that it raises
  Index column = -1;  // the column whose artificial row would take that row's place
  Vector direction;
  Vector fitted;             // X direction; of norm 1 unless the edge is flat
  bool is_flat = false;      // by the rule of rows/data_rounding.hpp
  double uncertainty = 0;    // of a flat edge's direction, relative to its entries
  bool is_delicate = false;  // whether it lies so near the face that digits were lost
};

// The face is the set of points at which every row of the working set has a zero residual. This is
// the minimiser on that face, as a line in lambda.
//
// It keeps directions that span the face and have orthonormal fitted values. They are the columns
// of a factor J of the inverse reduced Hessian J J', as in the method of Goldfarb and Idnani. Each
// change of the working set adds or removes one direction, and moves the line along that one alone.
class Face {
 public:
  // The face starts as the one point `start`, with all artificial rows held. `sides` has no basic
  // rows.
  Face(const Model& problem, const WeightedColumns& data, const Vector& start,
       std::vector<Status> sides, WorkingSet rows);

  // Throws PrecisionFailure if the edge is not flat, yet too nearly so for this precision.
  [[nodiscard]] Edge edge(Index row);
  // Whether the loss falls along the edge, towards that side of its row, by more than rounding.
  [[nodiscard]] bool descends(const Edge& edge, Status side) const;
  // Whether the row's residual varies on the face.
  [[nodiscard]] bool can_move(Index row);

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
  // The rows outside the working set whose residual at `point` is zero but for rounding.
  [[nodiscard]] std::vector<Index> tied_rows(const Vector& point) const;
  // The dimension of the face that is left once all rows that are tight at `point` hold too.
  [[nodiscard]] Index degrees_of_freedom(Vector point);

  const Model& model;
  const WeightedColumns& observations;
  std::vector<Status> status;
  std::vector<Index> loose;  // the rows outside the working set, rising
  WorkingSet working;
  Line theta, residual;
  Vector pull;  // the penalty's part of the KKT conditions for lambda = 1; see `pull_of`

 private:
  // Products with J and its transpose.
  [[nodiscard]] Vector combine(const Vector& amounts) const;
  [[nodiscard]] Vector project(const Vector& slopes) const;
  [[nodiscard]] Vector reduced_correlations(const Vector& vector);

  [[nodiscard]] bool is_flat(const Edge& edge, double relative_length);
  void append(const Edge& edge, Status side);
  void remove(Index row, const Vector& slopes, const Vector& left, const Vector& right);
  void move(const Vector& direction, const Vector& fitted, Real base_step, Real slope_step);
  void set_status(Index row, Status side);

  DataRounding rounding_;
  Panel directions_;  // J: a column for each direction, a row for each coordinate
  Vector probe_;      // a random direction within the face; empty until it is needed
  bool is_fresh_ = false;
  Vector probe_error_;  // what rounding may have added to it; also empty until needed
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
