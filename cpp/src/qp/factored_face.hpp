#pragma once

#include <vector>

#include "qp/face_rows.hpp"
#include "qp/weighted_columns.hpp"
#include "rows/data_rounding.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// A direction that leaves the face, and is conjugate to every move within it.
struct Edge {
  Index row = -1;     // the row that it raises
  Index column = -1;  // the column whose artificial row would take that row's place
  Vector direction;
  Vector fitted;             // X direction; its curvature is 1 unless the edge is flat
  bool is_flat = false;      // by the rule of rows/data_rounding.hpp
  double uncertainty = 0;    // of a flat edge's direction, relative to its entries
  bool is_delicate = false;  // whether it lies so near the face that digits were lost
};

// The Hessian X' diag(rows) X + diag(columns). An empty `rows` is all ones, and an empty `columns`
// all zeros.
struct Curvature {
  Vector rows, columns;
};

// A face with directions that span it and are orthonormal under a Hessian. They are the columns of
// a factor J of the inverse reduced Hessian J J', as in the method of Goldfarb and Idnani. Each
// change of the working set adds or removes one direction.
class FactoredFace : public FaceRows {
 public:
  // All artificial rows start held, so the face is one point.
  FactoredFace(const Model& problem, const WeightedColumns& data, std::vector<Status> sides,
               WorkingSet rows);

  // Throws PrecisionFailure if the edge is not flat, yet too nearly so for this precision.
  [[nodiscard]] Edge edge(Index row);

  const WeightedColumns& observations;

 protected:
  // Products with J and its transpose.
  [[nodiscard]] Vector combine(const Vector& amounts) const;
  [[nodiscard]] Vector project(const Vector& slopes) const;
  [[nodiscard]] Vector reduced_correlations(const Vector& vector);
  // The Hessian times the edge's direction, along each coordinate.
  [[nodiscard]] Vector reduced_curvature(const Edge& edge);
  // Makes the edge's direction conjugate to those of J, and works out the rest of the edge.
  void orthogonalise(Edge& edge);

  // Takes the edge's row out of the working set.
  void append(const Edge& edge, Status side);
  // Puts a row into the working set, and returns the direction that the face has lost.
  Vector drop_direction(Index row);
  // Does both, along a flat edge.
  void exchange_direction(const Edge& flat_edge, Status side, Index entering);

  Curvature curvature_;
  Panel directions_;  // J: a column for each direction, a row for each coordinate

 private:
  [[nodiscard]] Real length_of(const Edge& edge) const;
  [[nodiscard]] bool is_flat(const Edge& edge, double relative_length);
  void remove(Index row, const Vector& slopes, const Vector& left, const Vector& right);

  DataRounding rounding_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
