#pragma once

#include <vector>

#include "cone/conditions.hpp"
#include "plan/model.hpp"
#include "quantilepath/groups.hpp"

namespace quantilepath::detail::cone {

// The whole problem in the model's units, for any lambda. It does not change once it is built.
class ConeProblem {
 public:
  ConeProblem(const Problem& problem, const SparseView& G, const Solution& its_anchor);

  [[nodiscard]] Conditions conditions(double lambda) const;
  // From the user's units. Multipliers that `solution` lacks are NaN, and directions are zero.
  [[nodiscard]] Point point_of(const Solution& solution) const;
  // What a row's multiplier is multiplied by to give the user's.
  [[nodiscard]] double multiplier_unit(Index row) const;

  Model model;
  Index rows;           // those of the model, without the equalities' negatives
  SparseMatrix groups;  // the factors at a lambda of 1, in the user's units of lambda
  Point anchor;         // it meets the constraints
  std::vector<std::int64_t> aliased;
  Index least_df;  // the dimension of the fits that no penalty or constraint sees
};

}  // namespace quantilepath::detail::cone
