// The ways to choose a start.
#pragma once

#include <optional>

#include "engine/engine.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::detail {

// Zero coefficients, and an intercept near the quantile of y.
Start cold_start(const Model& model, double tau);

// Near the optimum where the rows far outnumber the columns; otherwise a cold start.
Start smoothed_start(const Model& model, const Costs& costs, double parameter, Monitor& monitor);

// Goes on from `near` to about the optimal basis, where many columns are free. Else empty.
std::optional<Start> interior_start(const Model& model, const Costs& costs, double parameter,
                                    const Start& near, Monitor& monitor);

// Where each observation reads one coefficient and the pieces will be short, pivots that join
// small pieces are cheaper than those that split large ones. Empty for other problems.
std::optional<Start> interpolating_start(const Model& model, double parameter);

// With counts and few distinct rows, a share of the rows usually has the very same optimum, one
// with many ties. Empty if the data are not like that.
std::optional<Start> tied_start(const Model& model, const Problem& problem,
                                const FitOptions& options);

Start warm_start(const Model& model, const VectorView& coef, double intercept);

}  // namespace quantilepath::detail
