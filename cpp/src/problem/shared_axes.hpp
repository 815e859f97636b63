// The points of trends that repeat each other but for rounding.
//
// Two trends over one x in different units have the same polynomials, so a polynomial can pass from
// one to the other at no cost. Once the points are rounded, the polynomials differ in their last
// digits, and a fit could follow that difference with coefficients of 1e12. A divided difference is
// the same, up to a factor, over any affine image of its points. So such trends take their
// differences over the very same numbers, and are then collinear exactly.
#pragma once

#include <vector>

#include "problem/design.hpp"

namespace quantilepath::detail {

// The points over which the design's divided differences are exact, by column. A trend beside other
// columns takes whole numbers if its points lie on a lattice, and the points of another trend if
// they are an affine image of those. Any other trend keeps its own.
std::vector<double> reconciled_points(const Design& design);

}  // namespace quantilepath::detail
