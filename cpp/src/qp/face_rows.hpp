#pragma once

#include <vector>

#include "qp/working_set.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Where a move ends. `row` is -1 if no row is in the way.
struct Block {
  Index row;
  Real step;
};

// A face is the set of points at which every row of the working set has a zero residual. This is
// all of it that the rows alone decide, whatever the loss.
class FaceRows {
 public:
  // `sides` has no basic rows.
  FaceRows(const Model& problem, std::vector<Status> sides, WorkingSet rows);

  // The artificial rows of the basis, in the order in which to free them. The intercept's is first,
  // so that it is never the one left aliased.
  [[nodiscard]] std::vector<Index> artificial_rows() const;
  // Whether the row's residual varies on the face.
  [[nodiscard]] bool can_move(Index row);
  // The first row that a move within the face meets; of several, the one of least index. A row
  // whose rate is within `least_rate` of its terms is taken not to move.
  [[nodiscard]] Block first_block(const Vector& point, const Vector& direction, double longest,
                                  double least_rate = kSquaresTie);
  // The same for an endless move off the face, whose direction has this relative uncertainty.
  [[nodiscard]] Block first_block_outside(const Vector& point, const Vector& direction,
                                          double uncertainty);
  // The rows outside the working set whose residual at `point` is zero but for rounding.
  [[nodiscard]] std::vector<Index> tied_rows(const Vector& point) const;
  // The dimension of the face that is left once all rows that are tight at `point` hold too.
  [[nodiscard]] Index degrees_of_freedom(Vector point);

  const Model& model;
  std::vector<Status> status;
  std::vector<Index> loose;  // the rows outside the working set, rising
  WorkingSet working;
  Vector pull;  // the penalty's part of the KKT conditions for lambda = 1; see `pull_of`

 protected:
  // Call this after each change of the working set.
  void set_status(Index row, Status side);

 private:
  Block ratio_test(const Vector& point, const Vector& direction, double longest, double least_rate,
                   bool is_within_face);

  Vector probe_;        // a random direction within the face; empty until it is needed
  Vector probe_error_;  // what rounding may have added to it; also empty until needed
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
