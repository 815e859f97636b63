#pragma once

#include <Eigen/Core>
#include <vector>

#include "plan/model.hpp"

namespace quantilepath::detail {

// Guesses at the optimum for many responses of one small design: least squares, then a few Newton
// steps on a smoothed loss. Their curvature is taken to be a multiple of X'WX, as it is if all rows
// have the same noise. So one factorisation serves every step of every response.
class ProjectedStart {
 public:
  // Whether the problem is one for which these guesses save time.
  static bool pays(const Model& model);

  // The model's responses play no part. It must outlive this object.
  explicit ProjectedStart(const Model& model);

  // Sets `coef` and `intercept`, in the user's units. Returns false if it has no guess, as with
  // collinear columns or with a penalty that is not a lasso.
  bool guess(const VectorView& y, double lambda);

  std::vector<double> coef;
  double intercept = 0;

 private:
  double sample_quantile(double level, bool of_magnitudes);
  [[nodiscard]] double objective(double lambda) const;
  void shrink(double amount);
  void descend(const Eigen::Map<const Eigen::VectorXd>& y, double lambda);

  const Model& model_;
  Eigen::ArrayXd weights_;
  Eigen::MatrixXd columns_, gram_;
  Eigen::MatrixXd inverse_;    // of gram_; empty if the columns are collinear
  Eigen::VectorXd penalties_;  // the lasso's weight on each column; empty for any other penalty
  // Theta is in the units of y here, and the columns are the model's.
  Eigen::VectorXd theta_, previous_, gradient_, residuals_, scores_;
  std::vector<double> sample_;
};

}  // namespace quantilepath::detail
