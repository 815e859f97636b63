#include "qp/sparse/series.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

Series::Series(const Model& model) : mass(model.columns, Real{0}), moment(model.columns, Real{0}) {
  const SparseMatrix& entries = model.design.sparse;
  double least = kInfinity;
  double most = -kInfinity;
  for (Index row = 0; row < model.first_penalty; ++row) {
    if (model.weight[row] == 0) continue;
    least = std::min(least, model.target[row] / entries.values[model.begin(row)]);
    most = std::max(most, model.target[row] / entries.values[model.begin(row)]);
  }
  // The difference of two numbers within a factor of two is exact.
  if (most <= 2 * least || least >= 2 * most) origin = least;
  for (Index row = 0; row < model.first_penalty; ++row) {
    const Index column = entries.indices[model.begin(row)];
    const Real entry = entries.values[model.begin(row)];
    mass[column] += entry * model.weight[row] * entry;
    moment[column] += entry * model.weight[row] * (model.target[row] - entry * origin);
  }
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
