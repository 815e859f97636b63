#pragma once

#include "problem/validate.hpp"

namespace quantilepath::detail {

// Every term of the problem is one kind of row. Row j has entries a_j, a target b_j and the
// residual b_j - a_j . theta, where theta is the scaled coefficients followed by the intercept.
//
// The rows come in this order:
//   observations     Those with a zero residual are the set 𝓔.
//   penalties        Those with a zero residual are the set 𝓐.
//   constraints      a_j . theta >= b_j. The inequalities come first, and those that bind are the
//                    set 𝓑. Then come the equalities, and the same again with their signs changed.
//   artificial rows  One unit row without cost for each column. It stands in the basis until a
//                    real row replaces it, as an artificial variable does in the simplex method.
//
// A basis is as many independent rows of 𝓔, 𝓐 and 𝓑, or artificial ones, as theta has entries.
struct RowLayout {
  RowLayout(const Shape& its_shape, bool fits_intercept)
      : shape(its_shape),
        has_intercept(fits_intercept),
        columns(shape.features + (has_intercept ? 1 : 0)),
        first_penalty(shape.observations),
        first_constraint(first_penalty + shape.penalties),
        first_equality(first_constraint + shape.inequalities),
        first_artificial(first_equality + 2 * shape.equalities),
        rows(first_artificial + columns) {}

  [[nodiscard]] bool is_observation(Index row) const { return row < first_penalty; }
  [[nodiscard]] bool is_constraint(Index row) const {
    return row >= first_constraint && row < first_artificial;
  }
  [[nodiscard]] bool is_artificial(Index row) const { return row >= first_artificial; }
  [[nodiscard]] bool is_penalty_or_constraint(Index row) const {
    return row >= first_penalty && row < first_artificial;
  }
  [[nodiscard]] bool has_constraints() const { return first_constraint < first_artificial; }

  Shape shape;
  bool has_intercept;
  Index columns;
  Index first_penalty, first_constraint, first_equality, first_artificial, rows;
  Index dense_rows = 0;  // all the observations if X is stored dense, else none
};

}  // namespace quantilepath::detail
