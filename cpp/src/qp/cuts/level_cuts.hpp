#pragma once

#include <optional>

#include "base/monitor.hpp"
#include "plan/model.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail::standard::squares {

// One fit of a network (qp/sparse/network.hpp) at a finite lambda in the user's units.
//
// The nodes whose optimal values lie above a level are the source side of a minimum cut. So a part
// of the graph is cut at the best value that it could share, until no part can be cut further
// (Hochbaum, 2001; Chambolle and Darbon, 2009). The flows are the multipliers.
//
// It gives nothing if the model is no network, or one that a path serves better. It throws
// PrecisionFailure if the result is not optimal, as when the constraints conflict.
std::optional<Solution> fit_by_cuts(const Model& model, double lambda, Monitor& monitor);

}  // namespace quantilepath::detail::standard::squares
