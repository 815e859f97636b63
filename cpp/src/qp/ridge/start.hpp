#pragma once

#include <vector>

#include "base/monitor.hpp"
#include "qp/ridge/iterate.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge {

// A first working set, at a feasible point or at one of less cost. Every direction without
// curvature is held by a row, unless no row moves along it; its column is then aliased, as are
// those in `aliased`. If the point is a guess at the optimum, its tight observations join too.
// Throws Unbounded if the linear term falls along an aliased direction.
Iterate first_iterate(const Data& data, const Vector& point, Real t, bool is_guess,
                      const std::vector<std::int64_t>& aliased, Monitor& monitor);

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::ridge
