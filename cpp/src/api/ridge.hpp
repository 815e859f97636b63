#pragma once

#include "quantilepath/quantilepath.hpp"

namespace quantilepath::detail {

bool has_ridge(const Problem& problem);

// What `fit` does for a problem that has a ridge.
Solution fit_with_ridge(const Problem& problem, const FitOptions& options);

}  // namespace quantilepath::detail
