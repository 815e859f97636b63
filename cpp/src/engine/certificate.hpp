#pragma once

#include "quantilepath/results.hpp"
#include "simplex/column_screen.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Describes a refreshed vertex in the user's terms. Throws Trouble unless its multipliers prove
// that it is optimal.
Solution certify(Simplex& simplex, ColumnScreen& screen);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
