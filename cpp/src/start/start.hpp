// The ways to choose a start.
#pragma once

#include <optional>

#include "engine/engine.hpp"
#include "quantilepath/quantilepath.hpp"

namespace quantilepath::detail {

// Coefficients at the penalty's center, and an intercept near the quantile of the residuals.
Start cold_start(const Model& model, double tau);

// Goes on from `start` to near the optimum, where the rows far outnumber the columns.
Start smoothed_start(const Model& model, const Costs& costs, double parameter, Start start,
                     Monitor& monitor);

// Whether many columns may have to move from `near`, so that an interior start can pay.
bool suits_interior_start(const Model& model, const Costs& costs, double parameter,
                          const Start& near);

// Goes on from `near` to about the optimal basis. Empty if its steps are too dear, or fail.
std::optional<Start> interior_start(const Model& model, const Costs& costs, double parameter,
                                    const Start& near, Monitor& monitor);

// Where each observation reads one coefficient and the pieces will be short, pivots that join
// small pieces are cheaper than those that split large ones. Empty for other problems.
std::optional<Start> interpolating_start(const Model& model, double parameter);

// With repeats in y and in a column, a share of the rows usually has the very same optimum, one
// with many ties. Empty if the data are not like that.
std::optional<Start> tied_start(const Model& model, const Problem& problem,
                                const FitOptions& options);

Start warm_start(const Model& model, const VectorView& coef, double intercept);

}  // namespace quantilepath::detail
