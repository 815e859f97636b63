#pragma once

#include <vector>

#include "qp/terms.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// Whether each observation reads one coefficient, as with no X. The Hessian is then diagonal.
inline bool is_series(const Model& model) {
  return model.design.reads_single_columns && !model.has_intercept;
}

// The loss of such a model: but for a constant, the sum of mass v^2 / 2 - moment v over the
// columns, where v = theta - origin.
struct Series {
  explicit Series(const Model& model);

  Real origin = 0;  // it is not zero only if taking it off the responses loses no digits
  std::vector<Real> mass, moment;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
