// One lambda at a time, for the objectives whose paths are curved:
//
//   minimise   sum_i w_i loss(y_i, intercept + x_i . coef) + lambda * penalty
//
// with the penalty, its ridge and the constraints of a `Problem`. `tau` plays no part.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "quantilepath/quantilepath.hpp"

namespace quantilepath::smooth {

enum class Loss : std::uint8_t {
  kSquared,   ///< (y - f)^2 / 2
  kLogistic,  ///< log(1 + exp(-y f)), where y is -1 or 1
};

struct Options {
  double lambda = 0;  ///< It must be finite.
  Progress progress{};
  /// The logistic loss has no minimum if some direction that costs no penalty separates the
  /// classes. A fit rules that out itself, unless it gives some row's class a probability of nearly
  /// 1. Then it calls this, once, which must throw if there is no minimum. If it is unset, such a
  /// fit throws NumericalFailure.
  std::function<void()> confirm_minimum{};
};

struct Fit {
  Solution solution;  ///< With a ridge, X' observation has the further term lambda * ridge * coef.
  double df = 0;      ///< The trace of the hat matrix. Without a ridge it is `solution.df`.
};

/// Each solve starts from the one before it, and is quickest at a nearby lambda.
/// The problem's X must outlive it.
class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  /// Throws Unbounded if its own steps come to separate all rows, at lambda = 0.
  /// Where the optimum at lambda = 0 is not unique, this returns the limit of the path.
  virtual Fit solve(const Options& options) = 0;
};

/// The first solve starts from `coef`, which must meet the constraints. If it is unset, a point of
/// least penalty is found, and Infeasible is thrown if there is none.
std::unique_ptr<Solver> make_solver(const Problem& problem, Loss loss, const VectorView& coef = {},
                                    double intercept = 0, const Progress& progress = {});

}  // namespace quantilepath::smooth
