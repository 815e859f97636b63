#pragma once

#include "quantilepath/results.hpp"
#include "simplex/column_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Describes a refreshed vertex in the user's terms. Throws Trouble unless its multipliers prove
// that it is optimal at `wanted`, which is the simplex's parameter or a shade below.
Solution certify(Simplex& simplex, ColumnScreen& screen, double wanted);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
