#pragma once

#include "base/monitor.hpp"
#include "qp/sparse/local_face.hpp"
#include "quantilepath/least_squares.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Follows a face that has been started down the path, and records the knots and the log of its
// statuses, but no coefficients. Each `loss` is only the excess over that of the last knot, and
// nothing has been verified yet.
void follow_locally(const Model& model, LocalFace& face, const PathOptions& options,
                    Monitor& monitor, least_squares::Knots& knots);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
