#pragma once

#include <memory>

#include "rows/normal_equations.hpp"

namespace quantilepath::detail {

// For large problems with a dense basis, and any of these rows, which rise. The equations are
// solved only roughly. Dense rows are copied in single precision, and the equations then have the
// size of the smaller side of that matrix.
std::unique_ptr<NormalEquations> iterative_equations(const Model& model,
                                                     const std::vector<Index>& rows,
                                                     Monitor& monitor);

}  // namespace quantilepath::detail
