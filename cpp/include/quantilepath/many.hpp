// Many fits on one design: several responses, weightings or lambdas.
#pragma once

#include <cstdint>
#include <exception>
#include <vector>

#include "quantilepath/quantilepath.hpp"

namespace quantilepath {

/// What differs from fit to fit. Each matrix has a row for each row of X and a column for each fit.
struct ManyOptions {
  VectorView lambdas;   ///< One for each fit. They may be infinite.
  DenseView responses;  ///< Unset: all fits have the problem's y.
  DenseView weights;    ///< Unset: all fits have the problem's weights.
  /// Coefficients near all the answers. If unset, a fit starts from the one before it where the
  /// two have the same response, like lambdas and most of their weight in common, as rolling
  /// windows do.
  VectorView start;
  double start_intercept = 0;
  Progress progress;  ///< Gets the number of fits that are done, and the present lambda.
};

struct FailedFit {
  std::int64_t position = 0;
  std::exception_ptr error;  ///< std::invalid_argument, Unbounded or NumericalFailure.
};

/// The fields of `Solution`, with an entry for each fit. A failed fit has NaN, and a df of -1.
struct ManyFits {
  std::vector<double> coef;  ///< Row-major, with a row for each fit.
  std::vector<double> intercept;
  std::vector<double> loss;
  std::vector<double> linear;
  std::vector<double> penalty;
  std::vector<std::int64_t> df;
  std::vector<std::int64_t> aliased_count;
  std::vector<FailedFit> failures;  ///< By rising position.
};

/// The optimum that `fit` gives, for each fit in turn. One that fails loses none of the others. A
/// fault of the problem itself, such as conflicting constraints, is thrown. To use several threads,
/// set `problem.design` and give each thread some of the columns.
ManyFits fit_many(const Problem& problem, const ManyOptions& options);

}  // namespace quantilepath
