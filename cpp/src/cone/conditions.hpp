// The check loss with group norms is a second-order cone programme:
//
//   minimise  sum_j max(lower_j r_j, upper_j r_j) + c . theta + theta' Q theta / 2 + sum_g |b_g|
//
// The rows and their residuals r are those of the linear programme, and Q is diagonal. A group's
// *members* are some columns, each with a factor, and b_g holds their products with theta. A row
// has a multiplier z in its box, and a group has a vector u in the unit ball, its *direction*. At
// the optimum u = b / |b| wherever b is not zero, and each column's *imbalance* is zero:
//
//   sum_j z_j a_j - c - Q theta - (the sum of factor * u over the column's memberships)
#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "base/sparse_matrix.hpp"

namespace quantilepath::detail::cone {

using Vector = Eigen::VectorXd;
using Array = Eigen::ArrayXd;
using Matrix = Eigen::MatrixXd;
using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

// The bound of a multiplier that has none. It is finite so that a constraint is a row like any
// other, and small enough to be squared.
inline constexpr double kNoBound = 1e100;

// Values of the primal and dual unknowns.
struct Point {
  Vector theta;
  Array multipliers;  // by row
  Array directions;   // by member
};

// The boxes of some rows' multipliers.
struct Boxes {
  Array lower, upper;

  [[nodiscard]] double clip(Index row, double multiplier) const {
    return std::clamp(multiplier, lower[row], upper[row]);
  }
  // The multiplier that goes with a residual; any will do for zero, and `present` is then kept.
  [[nodiscard]] double on_side(Index row, double residual, double present) const {
    if (residual == 0) return clip(row, present);
    const double bound = residual > 0 ? upper[row] : lower[row];
    return std::abs(bound) < kNoBound ? bound : 0;
  }
};

// The entries of `values` that belong to one group.
template <class Values>
auto members_of(const SparseMatrix& groups, Index group, Values& values) {
  return values.segment(groups.begin(group), groups.end(group) - groups.begin(group));
}

// Each member's factor times its entry of theta.
inline Array member_values(const SparseMatrix& groups, const Vector& theta) {
  Array values(groups.entries());
  for (Offset at = 0; at < groups.entries(); ++at) {
    values[at] = groups.values[at] * theta[groups.indices[at]];
  }
  return values;
}

// How well a point's multipliers prove it optimal. The objective less the dual objective is a sum
// of terms that are not negative, one for each row and group, plus theta . imbalance. Summing those
// avoids the cancellation of the difference.
struct Duality {
  [[nodiscard]] double error() const { return std::max({gap, imbalance, infeasibility}); }

  double size = 0;           // of the objective's parts
  double gap = 0;            // relative to that
  double imbalance = 0;      // the largest, relative to its terms
  double infeasibility = 0;  // the most that a constraint is missed by, relative to its terms
  // What rounding may hide of the gap. No step can lower it, so it is not a part of the error.
  double doubt = 0;
};

// The conditions of optimality at one lambda, of the whole problem or of a part. They know all but
// the entries of the dense rows, which come first.
struct Conditions {
  // For each row, the size of the terms in its residual, which sets its rounding error.
  [[nodiscard]] Array residual_terms(const Vector& theta) const;
  // The least that any one unknown is likely to add to a sparse row.
  [[nodiscard]] double finest_term(Index row) const;
  // The size of the observations' and c's terms in any column's imbalance.
  [[nodiscard]] double shared_terms(const Point& point) const;
  // For each column, the size of the terms in its imbalance.
  [[nodiscard]] Array imbalance_terms(const Point& point) const;
  // The size of a typical observation's multiplier. It is never zero.
  [[nodiscard]] double typical_multiplier(const Point& point) const;
  // Subtracts factor * direction from each member's column.
  void subtract_members(const Array& directions, Vector& sum) const;

  // The multipliers must be in their boxes and balls, and `residuals` without rounding. No residual
  // counts for more than `cap` in the size.
  [[nodiscard]] Duality measure(const Point& point, const Array& residuals, const Vector& imbalance,
                                double cap) const;

  Index first_sparse_row = 0;
  Index observations = 0;
  const SparseMatrix* sparse_rows = nullptr;
  Array targets;
  Boxes boxes;
  SparseMatrix groups;
  Array ridge;  // the diagonal of Q
  // The likely sizes of theta's entries and of the residuals. They are 1, unless a heavy penalty
  // keeps them far smaller, as on a column of X whose entries are tiny.
  Array column_units{}, row_units{};
  double linear_size = 0;  // of the terms in any entry of c
  double typical_weight = 1;
  double least_multiplier = 0;  // multipliers that are all below this are as good as zero
};

// The residuals, with zero for those that are only rounding error.
Array without_rounding(const Array& residuals, const Array& terms);

}  // namespace quantilepath::detail::cone
