#pragma once

#include "lp/simplex/column_screen.hpp"
#include "quantilepath/results.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Describes a recomputed vertex in the user's terms. Throws PrecisionFailure unless its multipliers
// prove that it is optimal at `wanted`, which is the simplex's parameter or slightly below it.
Solution certify(Simplex& simplex, ColumnScreen& screen, double wanted);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
