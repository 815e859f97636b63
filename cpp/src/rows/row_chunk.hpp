#pragma once

#include "base/kernels.hpp"
#include "plan/model.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// Every `stride`th observation, a few at a time, so that a pass can take their residuals, work on
// those with vector instructions, and add the rows to a gradient while they are still in cache.
class RowChunk {
 public:
  RowChunk(const Model& model, Index stride, const Vector& theta);

  // Moves on to the next rows and takes their residuals; false at the end.
  bool advance();

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index row(Index k) const { return first_ + k * stride_; }
  [[nodiscard]] auto residuals() const { return residuals_.head(size_).array(); }
  [[nodiscard]] auto weights() const { return weights_.head(size_).array(); }
  [[nodiscard]] auto levels() const { return levels_.head(size_).array(); }

  // Set these, then add that multiple of each row to a sum.
  auto factors() { return factors_.head(size_).array(); }
  void add_to(Vector& sum);

 private:
  void subtract_sparse_products();
  void add_columns(DenseDesign::Block block, Index left, Index right, Vector& sum) const;

  const Model& model_;
  const Vector& theta_;
  Index stride_, capacity_;
  Index first_ = 0;
  Index size_ = 0;
  Vector scaled_theta_, residuals_, weights_, levels_, factors_;
  // With many columns and few nonzeros in theta, the residuals read only the columns of those.
  bool is_theta_sparse_ = false;
  std::vector<Index> support_;
  RowRoom room_;
  DenseDesign::Block whole_rows_{};  // unless theta is sparse
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
