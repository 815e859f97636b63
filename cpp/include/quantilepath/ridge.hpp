// The exact path of a `Problem` that has a ridge. `quantilepath::fit` solves it at one lambda.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "quantilepath/quantilepath.hpp"

namespace quantilepath::ridge {

/// The solution is linear in 1 / lambda from each knot to the next. Two knots have the same lambda
/// where the intercept, or a coefficient without a ridge, jumps. The first knot lies at
/// `lambda_max`, which may be infinite. A segment that ends at 0 is constant. It does not refer to
/// the data.
struct Knots {
  // One entry a knot, from the largest lambda down. All but `penalty` and `df` are linear between
  // knots.
  std::vector<double> lambdas;
  std::vector<double> loss;
  std::vector<double> linear;
  std::vector<double> penalty;
  std::vector<double> l1_penalty;  ///< ||D coef||_1, which is `penalty` without the ridge.
  std::vector<double> intercept;
  std::vector<std::int64_t> df;  ///< Between this knot and the one before.

  // The coefficients, as compressed sparse rows.
  std::vector<std::int64_t> coef_starts{0};
  std::vector<std::int32_t> coef_columns;
  std::vector<double> coef_values;
  std::vector<std::int64_t> aliased;
  /// Whether the last segment's line is also optimal at every lower lambda but 0, which has no
  /// minimum.
  bool goes_on = false;

  Statistics statistics;  ///< Its `pivots` are the rows that joined or left the working set.
};

/// Optimality could not be verified below the last of `knots`, which may be empty.
struct QUANTILEPATH_EXCEPTION PathFailure : NumericalFailure {
  PathFailure(const std::string& cause, Knots part)
      : NumericalFailure(cause), knots(std::move(part)) {}

  Knots knots;
};

/// With a linear term, the path ends at the least lambda that has an optimum. If every lambda but 0
/// has one, it ends at a millionth of its last knot, or at `lambda_min`. It runs on one thread.
Knots fit_path(const Problem& problem, const PathOptions& options = {});

/// The sets and the certificate of coefficients that are optimal at `lambda`, such as those of a
/// path. Throws NumericalFailure if they are not.
Solution certify(const Problem& problem, const VectorView& coef, double intercept, double lambda);

}  // namespace quantilepath::ridge
