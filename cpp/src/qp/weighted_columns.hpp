#pragma once

#include <vector>

#include "base/kernels.hpp"
#include "qp/terms.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

std::vector<Index> nonzero_places(const Eigen::Ref<const Vector>& vector);

// The model's observations by columns, each row times the root of its weight.
class WeightedColumns {
 public:
  explicit WeightedColumns(const Model& model);

  [[nodiscard]] bool is_dense() const { return is_dense_; }
  [[nodiscard]] auto dense_column(Index column) const {
    return Eigen::Map<const Vector>(dense_.column(column), response.size());
  }

  [[nodiscard]] Real correlation(Index column, const Vector& residual) const;
  [[nodiscard]] Vector correlations(const Vector& residual) const;
  [[nodiscard]] Vector times(const Vector& theta) const;
  // The size of the terms of a residual vector, on which its rounding error depends.
  [[nodiscard]] double term_size(const Vector& theta) const {
    return response_norm + norms.dot(theta.cast<double>().cwiseAbs());
  }
  // A residual vector of this norm may be all rounding, of y itself or of the arithmetic.
  [[nodiscard]] double rounding_of_residual(const Vector& theta) const {
    return std::max(kDoubleTolerances.squares_noise * response_norm,
                    kSquaresNoise * term_size(theta));
  }

  Vector root_weight, response;
  double response_norm;
  Eigen::VectorXd norms;  // of the columns

 private:
  bool is_dense_;
  Panel dense_;
  Compressed<Real> sparse_;
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
