// Neighbouring entries that sum to 1 but for rounding, as a spline basis or proportions do, repeat
// the intercept. Made to sum to it exactly, they leave no rounding for a wide precision to fit.
#pragma once

#include "model/sparse_matrix.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

// By a few rows.
bool has_shares(const DenseView& X);

// Changes entries by a few roundings of 1 at most.
void even_out_shares(SparseMatrix& rows, Index columns);

}  // namespace quantilepath::detail
