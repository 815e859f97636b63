// Exact fits and paths of the squared loss, under the penalty and constraints of a `Problem`:
//
//   minimise   sum_i w_i (y_i - intercept - x_i . coef)^2 / 2 + lambda ||D coef||_1
//
// `tau` plays no part.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "quantilepath/quantilepath.hpp"

namespace quantilepath::least_squares {

struct Options : PathOptions {
  /// Stop where lambda falls to this multiple of sqrt(RSS): there ends the square-root lasso.
  double lambda_per_residual = 0;
};

/// The solution is constant above the first knot, and linear in lambda between knots, where the
/// loss is linear in the square of lambda. It does not refer to the data.
struct Knots {
  // One entry a knot, from the largest lambda down.
  std::vector<double> lambdas;
  std::vector<double> loss;
  std::vector<double> penalty;
  std::vector<double> intercept;
  std::vector<std::int64_t> df;
  std::vector<std::int64_t> df_above;  ///< Between this knot and the one before.

  // The coefficients, as compressed sparse rows, unless the path is a log; see `coefficients`.
  std::vector<std::int64_t> coef_starts{0};
  std::vector<std::int32_t> coef_columns;
  std::vector<double> coef_values;
  std::vector<std::int64_t> aliased;

  // Each row's status at the start, and every change since; a change holds below its lambda.
  // Rows are those of D, C, E and -E, then one for each coefficient and the intercept.
  std::vector<std::int8_t> first_status;
  std::vector<double> log_lambda;
  std::vector<std::int32_t> log_row;
  std::vector<std::int8_t> log_status;
  /// The path of a fused lasso or a linear trend with no X is a log: it holds no coefficients, and
  /// numbers its rows in its own way. For each knot, this then counts the changes that lead to it.
  std::vector<std::int64_t> log_ends;

  Statistics statistics;  ///< Its `pivots` are the changes of status.
};

/// Optimality could not be verified below the last of `knots`, which may be empty.
struct PathFailure : NumericalFailure {
  PathFailure(const std::string& cause, Knots part)
      : NumericalFailure(cause), knots(std::move(part)) {}

  Knots knots;
};

/// The optimum at one lambda; of several, one of least penalty. `options.start` plays no part.
Solution fit(const Problem& problem, const FitOptions& options = {});

Knots fit_path(const Problem& problem, const Options& options = {});

/// Writes a row of coefficients for each of the `wanted` knots of this problem's path. From a log,
/// each takes a few passes over the data, and is verified. `poll` may throw to stop the work.
void coefficients(const Problem& problem, const Knots& knots,
                  const std::vector<std::int64_t>& wanted, double* rows,
                  const std::function<void()>& poll = {});

/// The status of each row at a lambda on the path.
std::vector<std::int8_t> status_at(const Knots& knots, double lambda);

/// The sets and the certificate of a path's coefficients at a finite lambda, given the rows'
/// status there. What the path itself holds, such as `loss` and `df`, is left unset.
Solution certify(const Problem& problem, const VectorView& coef, double lambda,
                 const std::vector<std::int8_t>& status);

}  // namespace quantilepath::least_squares
