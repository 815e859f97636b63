#pragma once

#include "base/monitor.hpp"
#include "rows/rows.hpp"

namespace quantilepath::detail {

// The lower triangle of the sum of weights[k] a a' over rows[k], to the precision of `Number`.
template <class Number>
Eigen::MatrixXd weighted_gram(const Model& model, const std::vector<Index>& rows,
                              const double* weights, Monitor& monitor) {
  using Block = Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic>;
  constexpr Index kBatch = 256;
  Block sum = Block::Zero(model.columns, model.columns);
  Block batch(model.columns, kBatch);
  Eigen::VectorXd entries(model.columns);
  Index size = 0;
  for (Index k = 0; k < count(rows); ++k) {
    const Index row = rows[k];
    if (row < model.dense_rows || model.entries(row) > model.columns / 8) {
      standard::read_range(model, row, 0, entries);
      batch.col(size++) = (entries * std::sqrt(weights[k])).cast<Number>();
    } else {
      const Index* columns = model.design.sparse.indices.data() + model.begin(row);
      const double* values = model.design.sparse.values.data() + model.begin(row);
      for (Index first = 0, length = model.entries(row); first < length; ++first) {
        const double weighted = weights[k] * values[first];
        for (Index second = first; second < length; ++second) {
          sum(columns[second], columns[first]) += static_cast<Number>(weighted * values[second]);
        }
      }
    }
    if (size == kBatch || (size > 0 && k + 1 == count(rows))) {
      sum.template selfadjointView<Eigen::Lower>().rankUpdate(batch.leftCols(size));
      size = 0;
      monitor.look();
    }
  }
  return sum.template cast<double>();
}

}  // namespace quantilepath::detail
