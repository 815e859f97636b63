// The one rule for columns that repeat others but for rounding.
//
// A direction v is flat if it moves no observation by more than the rounding of the data could:
//
//   |x_i . v| <= kRoundedEntry * (sum_j |x_ij v_j| + 4 max_j |v_j| typical_j)   for every row i.
//
// The entries are those that the user passed, before any centring. The second term stands for the
// digits that an entry near zero has lost by cancellation, as in a standardised column. Both
// solvers treat a flat direction as one that moves no observation at all.
#pragma once

#include <vector>

#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

class DataRounding {
 public:
  explicit DataRounding(const Model& model);

  // Upper estimates of the right-hand side of that rule for an ordinary row, which cost no pass
  // over the data. The first holds for every direction whose largest entry is 1.
  [[nodiscard]] double of_any_direction() const { return of_any_direction_; }
  [[nodiscard]] double of_direction(const Vector& direction) const;
  // The same for one row. A column in which it has no entry adds nothing, however fast it moves.
  [[nodiscard]] double of_observation(Index row, const Vector& direction) const;

  // The right-hand side, for each observation.
  [[nodiscard]] Eigen::VectorXd of_observations(const Vector& direction);
  // What the rounding of a row's own stored entries can do to its rate.
  [[nodiscard]] double of_own_terms(Index row, const Vector& direction) const;
  // The same for a penalty or constraint, but zero in a model with fine scales, where rates that
  // small have a meaning.
  [[nodiscard]] double of_penalty_or_constraint(Index row, const Vector& direction) const;

 private:
  void measure_typical_entries();

  const Model& model_;
  double of_any_direction_;
  std::vector<double> typical_;  // by column; empty until it is needed
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
