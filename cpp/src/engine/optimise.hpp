// The optimum at one value of the parameter.
#pragma once

#include "simplex/column_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// From a vertex that has just been started, feasible or not. Throws Infeasible.
void find_optimum(Simplex& simplex, ColumnScreen& screen);

// From any vertex of a problem that is known to be feasible.
void reoptimise(Simplex& simplex, ColumnScreen& screen);

// From a refreshed vertex, pivots until another refresh finds no row to leave.
void descend(Simplex& simplex, ColumnScreen& screen, Pricing pricing);

// More pivots than this without progress are a cycle.
inline Offset patience(const Model& model) { return 10000 + Offset{100} * model.rows; }

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
