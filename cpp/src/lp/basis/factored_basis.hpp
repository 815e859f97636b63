#pragma once

#include "lp/basis/basis.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A basis with as many positions as columns, whose solves are polished by iterative refinement.
class FactoredBasis : public Basis {
 public:
  explicit FactoredBasis(const Model& model) : Basis(model, model.columns) {}

  void refine(Vector& theta) final;
  [[nodiscard]] Residual penalty_or_constraint_residual(Index row, const Vector& theta) const final;
  Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) override;

  // In place, over all positions: B x = vector, and B' x = vector.
  virtual void solve(Vector& vector) = 0;
  virtual void solve_transposed(Vector& vector) = 0;

 protected:
  // Writes the residuals of the basic rows that are not unit rows, by position.
  virtual void measure_general_rows(const Vector& theta, Vector& residuals);
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
