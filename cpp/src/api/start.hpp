// Where the pivots begin. A start is only a guess: any theta leads to the same optimal value.
#pragma once

#include "engine/engine.hpp"

namespace quantilepath::detail {

// Zero coefficients, and an intercept near the quantile of y.
Start cold_start(const Model& model, double tau);

// Near the optimum where the rows far outnumber the columns; otherwise a cold start.
Start smoothed_start(const Model& model, const Costs& costs, double parameter, Monitor& monitor);

Start warm_start(const Model& model, const VectorView& coef, double intercept);

}  // namespace quantilepath::detail
