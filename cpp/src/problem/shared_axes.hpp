// The points of trends that repeat each other but for rounding.
//
// Two trends over one x in different units have the same polynomials, so a polynomial can pass from
// one to the other at no cost. Once the points are rounded, the polynomials differ in their last
// digits, and a fit could follow that difference with coefficients of 1e12. A divided difference is
// the same, up to a factor, over any affine image of its points. So such trends take their
// differences over the very same numbers, and are then collinear exactly. The same goes for a trend
// beside a column that holds its x.
#pragma once

#include <vector>

#include "problem/design.hpp"

namespace quantilepath::detail {

// The points over which the design's divided differences are exact, by column. A trend beside other
// columns takes numbers of which its points are an affine image: the points of another trend, whole
// numbers, or the entries of a column of X. If there are none, it keeps its own points.
std::vector<double> reconciled_points(const Design& design);

}  // namespace quantilepath::detail
