// Exact paths for penalised, constrained quantile regression. Calls share no state, never print
// and never change the caller's arrays.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "quantilepath/errors.hpp"
#include "quantilepath/problem.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath {

/// Called about twenty times a second with the segments found and the parameter reached.
/// Whatever it throws stops the call and reaches the caller.
using Progress = std::function<void(std::int64_t segments, double parameter)>;

struct FitOptions {
  double lambda = 0;  ///< May be infinite.
  VectorView start;   ///< Coefficients near the answer, such as those of an earlier fit.
  double start_intercept = 0;
  Progress progress;
  Overrides overrides{};
};

struct PathOptions {
  double lambda_max = std::numeric_limits<double>::infinity();
  double lambda_min = 0;
  double lambda_min_ratio = 0;  ///< Stop at this fraction of the first breakpoint.
  double max_df = std::numeric_limits<double>::infinity();  ///< Stop before a segment above it.
  Progress progress;
  Overrides overrides{};
  /// More than one share the products of a large path, or walk stretches of any other side by side.
  /// `progress` is still called on the caller's thread. Where the optimum is not unique, runs may
  /// return different ones.
  int threads = 1;
};

/// Prepares the matrices for many problems that differ only in their vectors and levels, such as
/// folds, resamples and several responses.
SharedDesign share_design(const Problem& problem);

/// The optimum at one lambda; of several, the one of least penalty. Throws Unbounded if there is
/// none.
Solution fit(const Problem& problem, const FitOptions& options = {});

/// The path in lambda. With a linear term it ends at the least lambda that has an optimum, and
/// throws Unbounded if `lambda_max` has none.
Path fit_path(const Problem& problem, const PathOptions& options = {});

/// The path in tau, from 1 down to 0, at a finite lambda. `problem.tau` plays no part, and
/// `row_tau` is refused. With a linear term, levels near 0 and 1 may have no optimum, so that is
/// refused too.
Path fit_process(const Problem& problem, double lambda = 0, const Progress& progress = {});

}  // namespace quantilepath
