#pragma once

#include <optional>

#include "base/monitor.hpp"
#include "qp/sparse/point.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// One fit of a feasible, sparse model at a finite lambda in the user's units, whatever its df.
//
// An interior-point method shows which rows are tight. The minimiser on their face is then solved
// for exactly, and its KKT conditions are verified, or else this throws PrecisionFailure. It gives
// nothing if the factors would fill in, or if only a path can choose among several optima.
std::optional<Solution> fit_by_interior_points(const Model& model, double lambda, Monitor& monitor);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
