#pragma once

#include <memory>
#include <vector>

#include "base/monitor.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail {

// The normal equations of an interior-point step, whose matrix is the sum of weights[k] a a' over
// rows[k]. They have a precision of their own. The arrays are plain pointers, because the wider
// precisions are built with an Eigen of their own.
class NormalEquations {
 public:
  enum class Factors : std::uint8_t { kSound, kInexact, kUseless };
  // The right side is `theta` plus the sum of (multipliers[k] + terms[k]) a. The solution replaces
  // `theta`, and its products with the rows replace `terms`. A rough solver may leave a part of
  // each product in `errors`, so that `terms` gives multipliers that balance.
  struct Step {
    const double* multipliers;
    double* theta;
    double* terms;
    double* errors;
    double gap;  // the duality gap, which says how rough is too rough
  };

  NormalEquations() = default;
  NormalEquations(const NormalEquations&) = delete;
  NormalEquations& operator=(const NormalEquations&) = delete;
  virtual ~NormalEquations() = default;

  virtual Factors factorize(const std::vector<Index>& rows, const double* weights,
                            Monitor& monitor) = 0;
  virtual void solve(const std::vector<Index>& rows, const Step& step) = 0;
};

// Makes the equations for any subset of `rows`, which are in rising order. The result is null if
// the factors would fill in, or take more than `products` products for each entry of the rows.
using SparseEquationsMaker = std::unique_ptr<NormalEquations>(const Model& model,
                                                              const std::vector<Index>& rows,
                                                              Offset products);
namespace standard {
SparseEquationsMaker sparse_equations;
}
namespace extended {
SparseEquationsMaker sparse_equations;
}
namespace widest {
SparseEquationsMaker sparse_equations;
}

namespace QUANTILEPATH_PRECISION {

// NormalEquations::solve, around a function that solves in place.
template <class Solve>
void solve_on_rows(const Model& model, const std::vector<Index>& rows,
                   const NormalEquations::Step& step, Solve solve) {
  Eigen::Map<Eigen::VectorXd> given(step.theta, model.columns);
  Vector solution = given.cast<Real>();
  for (Index k = 0; k < count(rows); ++k)
    add_row(model, rows[k], step.multipliers[k] + step.terms[k], solution);
  solve(solution);
  for (Index k = 0; k < count(rows); ++k) step.terms[k] = rounded(dot(model, rows[k], solution));
  given = solution.cast<double>();
}

}  // namespace QUANTILEPATH_PRECISION
}  // namespace quantilepath::detail
