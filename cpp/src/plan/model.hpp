#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "plan/plan.hpp"

namespace quantilepath::detail {

// What the solvers read: a programme, the plan for it, and its rows indexed as that plan needs
// them. It does not change once it is built. All that changes during a solve is in the solver.
class Model : public Programme {
 public:
  // `lambda` is where the work will begin.
  Model(const Problem& problem, Purpose purpose, Monitor monitor = Monitor({}),
        double lambda = std::numeric_limits<double>::infinity(), const Overrides& overrides = {});
  Model(Programme programme, Plan its_plan);

  // Where a column's penalties and constraints begin in `by_column`.
  [[nodiscard]] Offset first_penalty_or_constraint_entry(Index column) const {
    if (screened_rows == first_penalty) return by_column.begin(column);
    const Index* indices = by_column.indices.data();
    return std::lower_bound(indices + by_column.begin(column), indices + by_column.end(column),
                            first_penalty) -
           indices;
  }

  Plan plan;
  Index screened_rows = 0;  // all the observations if they are screened, else none
  SparseMatrix by_column;   // all other rows but the artificial ones
  std::vector<Tail> tails_by_column;

 private:
  void index_by_column();
};

// The same model with a plan that finds the observations by column. X must be sparse.
Model without_row_screen(Model model);

}  // namespace quantilepath::detail
