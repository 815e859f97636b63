#pragma once

#include "qp/sparse/newton_system.hpp"
#include "qp/sparse/point.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Turns a point near the optimum, with a guess at its statuses, into the exact one. It solves for
// the minimiser on the face, changes the status of every row that is then violated, and repeats
// that a few times (a primal-dual active-set method). Returns whether no violation is left.
bool cross_over(const Model& model, NewtonSystem& system, Real lambda, PrimalDual& point,
                Monitor& monitor);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
