#pragma once

#include <vector>

#include "linalg/sparse_ldl.hpp"
#include "qp/terms.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The equations of a Newton step in theta and in the multipliers z of the penalties and
// constraints, for a model with sparse observations:
//
//   H step - sum_j a_j change_j = imbalance,    a_j . step + change_j / stiffness_j = miss_j,
//
// where H is the Hessian of the loss, and the imbalance is what the KKT conditions lack. A row with
// no stiffness keeps its multiplier. A tight row has the greatest, which is finite, so rows may
// depend on one another, and repeated steps still converge (the proximal method of multipliers).
class NewtonSystem {
 public:
  // It leaves enough digits for H beside the stiffest rows.
  static constexpr double kGreatestStiffness =
      kPrecision == kStandard ? 1e11 : (kPrecision == kExtended ? 1e25 : 1e52);

  explicit NewtonSystem(const Model& model);

  // False if the factors would fill in.
  bool analyse();
  // Vectors over the rows begin with the first penalty.
  void factorize(Vector stiffness, Monitor& monitor);
  [[nodiscard]] Vector imbalance(const Vector& theta, const Vector& multipliers) const;
  // Returns the step, and replaces each miss by the change of that row's multiplier.
  Vector solve(Vector imbalance, Vector& misses);

 private:
  // A long row, such as a sum of all coefficients, would fill the factors. A few of them are left
  // out, and each then corrects the solution by a term of rank one (Sherman and Morrison).
  struct LongRow {
    Index row;
    Vector solved;   // the row, solved for with the factors and with the long rows before it
    Vector changes;  // of the long rows' multipliers, which go with that
    Real divisor;
  };

  // Solves in place. Only the first `long_rows` of those take part, each with its miss.
  // Returns the changes of the long rows' multipliers.
  Vector solve_with(Index long_rows, const Vector& misses, Vector& vector);

  const Model& model_;
  std::vector<Index> short_rows_;
  std::vector<LongRow> long_rows_;
  std::vector<Real> entries_;  // of the design's rows, with their tails
  SparseLdl factors_;
  Vector stiffness_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
