#pragma once

#include "base/monitor.hpp"
#include "cone/conditions.hpp"

namespace quantilepath::detail::cone {

// The Cholesky factor of a dense sum of outer products, which may be singular. A pivot that cancels
// is skipped, and solves then set its unknown to zero.
class Cholesky {
 public:
  // Starts again from a zero matrix.
  void reset(Index size) { lower_.setZero(size, size); }
  // An entry on or below the diagonal.
  double& operator()(Index row, Index column) { return lower_(row, column); }
  // Adds v v' for each column v of `vectors`.
  void add_outer_products(const Eigen::Ref<const Matrix>& vectors);

  // Returns the number of pivots above `least_pivot` times their diagonal entries.
  Index factorize(double least_pivot, Monitor& monitor);
  // Instead of the calls above, this adds v v' to the factor itself, by Givens rotations. That is
  // far slower, but it does not square the condition number. It overwrites v.
  void rotate_in(Vector& vector);

  void solve_in_place(Vector& side) const;

 private:
  Matrix lower_;
};

}  // namespace quantilepath::detail::cone
