#include "lp/basis/factored_basis.hpp"

#include "base/precision_failure.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

void FactoredBasis::refine(Vector& theta) {
  constexpr int kMostRounds = 6;
  Vector correction(model_.columns);
  for (int round = 0; round < kMostRounds; ++round) {
    for (Index position = 0; position < model_.columns; ++position) {
      const Index row = rows_[position];
      const Index column = model_.unit_column(row);
      correction[position] = 0;
      if (model_.is_artificial(row) || column < 0) continue;
      theta[column] = pinned_value(model_, row);
    }
    measure_general_rows(theta, correction);
    solve(correction);
    theta += correction;
    if (largest_magnitude(correction) <= tie_tolerance(largest_magnitude(theta))) return;
  }
  // Rounding in the residuals can keep the corrections from converging. In extended precision what
  // is left of them is far below the precision of the answer.
  if (!kIsExtended || !(largest_magnitude(correction) <= kRoundedData * largest_magnitude(theta))) {
    throw PrecisionFailure(Cause::kIllConditioned, "the basis is too ill-conditioned to solve");
  }
}

void FactoredBasis::measure_general_rows(const Vector& theta, Vector& residuals) {
  for (Index position = 0; position < model_.columns; ++position) {
    const Index row = rows_[position];
    if (model_.unit_column(row) < 0) {
      residuals[position] = model_.target[row] - dot(model_, row, theta);
    }
  }
}

Residual FactoredBasis::penalty_or_constraint_residual(Index row, const Vector& theta) const {
  return {model_.target[row] - dot(model_, row, theta)};
}

Vector FactoredBasis::multipliers(const Vector& gradient, const RowMultiplier& /*nonbasic*/) {
  Vector solution = -gradient;
  if (largest_magnitude(gradient) == 0) return solution;
  solve_transposed(solution);
  Vector correction = gradient;
  for (Index position = 0; position < model_.columns; ++position) {
    add_row(model_, rows_[position], solution[position], correction);
  }
  solve_transposed(correction);
  solution -= correction;
  return solution;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
