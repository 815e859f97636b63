#pragma once

#include "lp/simplex/residuals.hpp"
#include "lp/spline/sweep.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The df of a trend: the dimension of the trends that keep every row of 𝓐 and 𝓑 at zero. They are
// the splines with a knot at each jump that no tight row forbids, held by each tight value row.
class SplineDegrees {
 public:
  explicit SplineDegrees(const Model& model);

  // `changed` holds every row that has become tight or loose since the last call.
  Index dimension(const Residuals& residuals, const std::vector<Index>& changed);

 private:
  const TrendLayout& layout_;
  Events events_;
  Sweep sweep_;
  std::vector<Index> toggled_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
