#pragma once

#include "lp/simplex/simplex.hpp"
#include "results/returned.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

// The last check of a vertex, at the boundary of the library: on the doubles that the user gets.
//
// Rounding the coefficients to doubles moves each fitted value by some small amount. That changes
// the loss through the rows that are within this amount of the fit, and through the gradient of the
// others, which balances the penalties and constraints. Where that change could exceed
// kReturnedLoss, the loss is measured from the rounded coefficients.
class Boundary {
 public:
  explicit Boundary(Simplex& simplex);

  // Call this at a recomputed vertex. It throws PrecisionFailure unless the rounded coefficients
  // meet the constraints and give nearly the vertex's fitted values. It also updates `exposure_`.
  void check(const Returned& returned);

  // Whether rounding any coefficients as large as the present theta is sure to keep this loss.
  [[nodiscard]] bool is_safe(double loss) const;
  // The loss of the rounded coefficients, in the model's units. It is `loss` itself, unless the two
  // differ by more than the allowed error.
  [[nodiscard]] double loss_of(const Returned& returned, double loss, Real parameter) const;

 private:
  void confirm_feasibility(const std::vector<double>& coef);
  [[nodiscard]] bool loses_the_fit(const Returned& returned) const;
  [[nodiscard]] double allowed_error(double loss) const;

  Simplex& simplex_;
  const Model& model_;
  bool is_feasible_;  // the constraints are known to have a solution
  double total_weight_;
  double rounding_per_theta_;
  // Between recomputations, a theta that is extrapolated from nearly equal points can drift from
  // the loss that the pivots track. Only a measured loss shows that.
  bool may_drift_;
  double exposure_;  // bounds the change in the loss when each fitted value moves by 1
};

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
