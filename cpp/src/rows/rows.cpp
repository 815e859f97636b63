#include "rows/rows.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

Real dot_dense_row(const Model& model, Index row, const Vector& theta) {
  const Index size = model.shape.features;
  RowRoom room;
  return dense_row(model, row, room).dot(theta.head(size)) +
         (model.has_intercept ? theta[size] : 0);
}

void add_dense_row(const Model& model, Index row, Real factor, Vector& sum) {
  const Index size = model.shape.features;
  RowRoom room;
  sum.head(size) += dense_row(model, row, room) * factor;
  if (model.has_intercept) sum[size] += factor;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
