// Guesses at the optimum. A guess changes how many pivots remain, never the optimal value. The plan
// says which are worth a try; one that then finds that it cannot help comes back empty.
#pragma once

#include <functional>
#include <optional>

#include "base/monitor.hpp"
#include "lp/simplex/start.hpp"
#include "plan/model.hpp"
#include "problem/costs.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail {

// Puts the coefficients at the penalty's center, and the intercept near the quantile of the
// residuals.
Start cold_start(const Model& model, double tau);

Start warm_start(const Model& model, const VectorView& coef, double intercept);

// With repeats in y and in a column, a subsample usually has the very same optimum, a vertex that
// interpolates many rows. Empty if the data are not like that.
using SolveAt = std::function<Solution(const Problem& problem, double lambda)>;
std::optional<Start> subsample_start(const Model& model, const Problem& problem, double lambda,
                                     const SolveAt& solve);

// Goes on from `start` to near the optimum by Newton steps on a smoothed loss.
Start smoothed_start(const Model& model, const Costs& costs, double parameter, Start start,
                     Monitor& monitor);

// About how many columns will have to move from `near`. It is all of them if there is no telling.
Index moving_columns(const Model& model, const Costs& costs, double parameter, const Start& near);

// Goes on from `near` to about the optimal basis, by an interior-point method. The result is empty
// if its steps are too dear, or fail.
std::optional<Start> interior_start(const Model& model, const Costs& costs, double parameter,
                                    const Start& near, Monitor& monitor);

// A start that passes through every observation, each of which must read one coefficient.
Start interpolating_start(const Model& model);

}  // namespace quantilepath::detail
