// Where the pivots begin. A start is only a guess: any theta leads to the same optimal value.
#pragma once

#include "engine/engine.hpp"

namespace quantilepath::detail {

// Zero coefficients, and an intercept near the quantile of y.
Start cold_start(const Model& model, double tau);

Start warm_start(const Model& model, const VectorView& coef, double intercept);

}  // namespace quantilepath::detail
