// Neighbouring entries that sum to 1 but for rounding, as a spline basis or proportions do, repeat
// the intercept. Made to sum to it exactly, they leave no rounding for a wide precision to fit.
// Entries change by a few roundings of 1 at most.
#pragma once

#include "model/sparse_matrix.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::detail {

// A copy by rows; empty if X has no such entries.
std::vector<double> with_even_shares(const DenseView& X);
void even_out_shares(SparseMatrix& rows, Index columns);

}  // namespace quantilepath::detail
