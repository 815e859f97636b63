#pragma once

#include <vector>

#include "qp/weighted_columns.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Part of X' diag(curvature) X. Entry (i, j - first) belongs to columns[i] and columns[j], and is
// set for all i <= j with j >= first.
Matrix curved_products(const Model& model, const WeightedColumns& observations,
                       const Vector& curvature, const std::vector<Index>& columns, Index first,
                       Monitor& monitor);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
