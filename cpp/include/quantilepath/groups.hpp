// The group lasso under the check loss. To the objective of problem.hpp it adds
//
//   lambda * sum_g sqrt(sum_j (G_gj coef_j)^2)
//
// G has a row for each group, with positive entries in its columns. Groups may overlap.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "quantilepath/quantilepath.hpp"

namespace quantilepath {

/// An optimum to within `gap`. It need not be a vertex, and `pivots` counts Newton steps.
struct GroupSolution : Solution {
  /// The subgradient of the norms, with an entry for each column. In the equation of the other
  /// multipliers it is added to c, as is the gradient of a ridge.
  std::vector<double> group_multipliers;
};

/// What is known at another lambda. Only `coef` and `intercept` must be set in `solution`.
struct Neighbour {
  double lambda = 0;
  const Solution* solution = nullptr;
};

/// It may read X where it lies, so X must outlive it. It is safe to share between threads.
class GroupSolver {
 public:
  GroupSolver() = default;
  GroupSolver(const GroupSolver&) = delete;
  GroupSolver& operator=(const GroupSolver&) = delete;
  virtual ~GroupSolver() = default;

  /// The optimum at a positive and finite lambda. The last two `neighbours` only change the time.
  /// Throws NumericalFailure if it proves no optimum, which includes the case that there is none.
  [[nodiscard]] virtual GroupSolution solve(double lambda, const std::vector<Neighbour>& neighbours,
                                            const Progress& progress) const = 0;
};

/// `anchor` is a quantile fit under the same constraints, with a penalty on the same columns. It
/// shows that the constraints can be met, and its aliased coefficients are held at zero.
std::unique_ptr<GroupSolver> group_solver(const Problem& problem, const SparseView& G,
                                          const Solution& anchor);

}  // namespace quantilepath
