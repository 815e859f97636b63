#pragma once

#include <cmath>

#include "problem/validate.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::detail {

// For a path under any loss.
inline void validate(const PathOptions& options) {
  constexpr int kMostThreads = 1024;
  require(options.lambda_min >= 0 && std::isfinite(options.lambda_min),
          "lambda_min must be finite, and zero or positive");
  require(options.lambda_max >= options.lambda_min, "lambda_max must be at least lambda_min");
  require(options.lambda_min_ratio >= 0 && options.lambda_min_ratio <= 1,
          "lambda_min_ratio must lie between 0 and 1");
  require(options.max_df >= 0, "max_df must be zero or positive");
  require(options.threads >= 1 && options.threads <= kMostThreads,
          "threads must lie between 1 and 1024");
}

}  // namespace quantilepath::detail
