// The optimum at one value of the parameter, by the simplex method with the long steps of Barrodale
// and Roberts.
#pragma once

#include "lp/simplex/column_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// From a vertex that has just been started, feasible or not. Throws Infeasible or Unbounded. Each
// of these throws DistantStart once the simplex is likely to need more than its budget.
void find_optimum(Simplex& simplex, ColumnScreen& screen, const Budget& budget);

// Finds the optimum from any vertex of a problem that is known to be feasible.
void reoptimise(Simplex& simplex, ColumnScreen& screen, const Budget& budget = {});

// From a recomputed vertex, pivots until another recomputation finds no row to leave.
void descend(Simplex& simplex, ColumnScreen& screen, Pricing pricing, const Budget& budget = {});

// More pivots than this without progress are taken for cycling.
inline Offset patience(const Model& model) { return 10000 + Offset{100} * model.rows; }

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
