#pragma once

#include "qp/weighted_columns.hpp"
#include "quantilepath/smooth.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {

// The loss as a function of the weighted fitted values, in units in which the squared loss has
// curvature 1.
class SmoothLoss {
 public:
  SmoothLoss(const Model& model, const WeightedColumns& observations, smooth::Loss kind);

  // Moves to these fitted values. The other calls refer to them.
  void evaluate(const Vector& fitted);

  [[nodiscard]] bool is_logistic() const { return margin_per_fitted_.size() > 0; }
  [[nodiscard]] double value() const;
  // The most by which this change of the fitted values moves a margin y f. The logarithm of a row's
  // curvature changes by no more. It is 0 for the squared loss, whose curvature is constant.
  [[nodiscard]] double reach(const Vector& change) const;
  // Whether every row with weight is clearly on the side of its class. The loss is logistic.
  [[nodiscard]] bool separates_classes() const;
  // The least magnitude of a residual, among the rows that have weight.
  [[nodiscard]] double least_residual() const;

  Vector residual;   // the first derivative by row, with its sign changed
  Vector curvature;  // the second

 private:
  const WeightedColumns& observations_;
  // These are zero for a row without weight, and empty under the squared loss.
  Eigen::ArrayXd signed_root_, margin_at_zero_, margin_per_fitted_;
  Array margins_, odds_;  // the odds of the less likely class
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
