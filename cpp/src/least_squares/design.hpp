#pragma once

#include <vector>

#include "model/model.hpp"
#include "numeric/kernels.hpp"

namespace quantilepath::detail::standard::squares {

std::vector<Index> nonzero_places(const Eigen::Ref<const Vector>& vector);

// The model's observations by columns, each row times the root of its weight.
class Design {
 public:
  explicit Design(const Model& model);

  [[nodiscard]] bool is_dense() const { return is_dense_; }
  [[nodiscard]] auto dense_column(Index column) const {
    return Eigen::Map<const Vector>(dense_.column(column), response.size());
  }

  [[nodiscard]] double correlation(Index column, const Vector& residual) const;
  [[nodiscard]] Vector correlations(const Vector& residual) const;
  [[nodiscard]] Vector times(const Vector& theta) const;
  // The size of the terms of a residual vector, on which its rounding error depends.
  [[nodiscard]] double term_size(const Vector& theta) const {
    return response.norm() + norms.dot(theta.cwiseAbs());
  }

  Vector root_weight, response;
  Vector norms;  // of the columns

 private:
  bool is_dense_;
  Panel dense_;
  SparseMatrix sparse_;
};

}  // namespace quantilepath::detail::standard::squares
