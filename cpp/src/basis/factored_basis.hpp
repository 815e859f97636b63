#pragma once

#include "basis/basis.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// A basis with as many positions as columns, whose solves are polished by iterative refinement.
class FactoredBasis : public Basis {
 public:
  explicit FactoredBasis(const Model& model) : Basis(model, model.columns) {}

  void refine(Vector& theta) final;
  [[nodiscard]] Residual structural_residual(Index row, const Vector& theta) const final;
  Vector multipliers(const Vector& gradient, const RowMultiplier& nonbasic) final;

  // In place, over all positions: B x = vector, and B' x = vector.
  virtual void solve(Vector& vector) = 0;
  virtual void solve_transposed(Vector& vector) = 0;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
